package launch

import (
	"context"

	"sluice/engine/errs"
	"sluice/engine/projects"
	"sluice/engine/sandbox"
	"sluice/templates"
)

// checkHostAccess marks a run of a registered project as served. It refuses a run that needs host access which its project lacks.
// This only tells people early. The steps check again, since host access can be withdrawn while a run is under way.
func (svc *Service) checkHostAccess(ctx context.Context, plan *PreparedRun) error {
	origin := &plan.Origin
	if plan.project.Tip == nil && !origin.Served {
		return nil
	}
	hasAccess, err := svc.Projects.HasHostAccess(ctx, origin.Project)
	if err != nil {
		return err
	}
	origin.Served = true
	if hasAccess {
		return nil
	}
	registry, err := svc.Projects.Registry(ctx)
	if err != nil {
		return err
	}
	name := registry.NameOf(origin.Project)
	// The local command line can try a schedule of a repository that is not registered.
	if name == "" && !svc.Machines.Member.IsServer {
		origin.Served = false
		return nil
	}
	if registry.HasHostAccess(origin.Project) {
		return nil
	}
	plan.lacksHostAccess = true
	why := plan.whyNeedsHostAccess()
	if why == "" && !svc.isPortable(plan) {
		if problem := sandbox.Check(false); problem != nil {
			why = "this machine has no sandbox (" + problem.Error() + ")"
		}
	}
	if why == "" {
		return nil
	}
	return errs.Refusef("%s cannot run: %s, and %s has no host access; %s", origin.Workflow, why, name, projects.HowToGrantHostAccess(name))
}

// whyNeedsHostAccess says what the run asks for that only a project with host access gets, or returns "".
func (plan *PreparedRun) whyNeedsHostAccess() string {
	if plan.Uses(templates.InPlace) {
		return "it works in the project's checkout"
	}
	for n := range plan.Version.Nodes() {
		if why := n.WhyNeedsHostAccess(); why != "" {
			return why
		}
	}
	return ""
}
