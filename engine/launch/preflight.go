package launch

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"sluice/engine/doctor"
	"sluice/engine/errs"
	"sluice/engine/secrets"
	"sluice/engine/store"
	"sluice/expr"
	"sluice/expr/suggest"
	"sluice/templates"
)

// preflight refuses a run that lacks a runtime, a secret, a forge or a branch, before anything starts.
func (svc *Service) preflight(ctx context.Context, plan *PreparedRun) error {
	if err := svc.checkHostAccess(ctx, plan); err != nil {
		return err
	}
	origin := &plan.Origin
	problems := slices.Concat(plan.lackingCapabilities(), svc.lackingLabels(plan), svc.lackingEquipment(plan), svc.lackingServer(ctx, plan))
	roles := svc.rolesToCheck(plan)
	named := plan.namedSecrets()
	// A tick's note is Sluice's own, and a thousand ticks can be due at once.
	hasNote := origin.Meta != "" && !strings.HasPrefix(origin.Key, store.ScheduleKeyPrefix)
	canDeliver := plan.Version.Entry.Workflow.Target != ""
	// Most starts have nothing to check, and need not read the secrets.
	if len(problems)+len(roles)+len(named)+len(origin.Inputs) == 0 && !hasNote && !canDeliver {
		return nil
	}
	values, err := svc.Secrets.Values(ctx, origin.Project)
	if err != nil {
		return err
	}
	for _, name := range secrets.NamesIn(expr.Text(origin.Inputs)+origin.Meta, values) {
		const problem = "an input or the note holds the secret %s, and would be stored as it is; name it under secrets in the node"
		problems = append(problems, fmt.Sprintf(problem, name))
	}
	for _, name := range named {
		if problem := svc.checkSecret(ctx, plan, name, values); problem != "" {
			problems = append(problems, problem)
		}
	}
	setting := doctor.Setting{Project: plan.Version.Entry.Project, Secrets: values, LacksHostAccess: plan.lacksHostAccess}
	for _, name := range slices.Sorted(maps.Keys(roles)) {
		if health := svc.Doctor.CheckRole(ctx, name, roles[name], setting); health.Problem != "" {
			problems = append(problems, "role "+name+": "+health.Problem)
		}
	}
	problems = append(problems, plan.checkTargets(ctx, values)...)
	if len(problems) > 0 {
		return errs.Refusef("%s cannot run: %s", origin.Workflow, strings.Join(problems, "\n"))
	}
	return nil
}

// lackingServer says that a run would wait for a callback which nothing could take.
func (svc *Service) lackingServer(ctx context.Context, plan *PreparedRun) []string {
	wait := plan.Version.FirstCallback()
	if wait == nil {
		return nil
	}
	_, isUp, err := svc.Machines.ServerURL(ctx)
	switch {
	case err != nil:
		return []string{err.Error()}
	case !isUp:
		return []string{wait.ID + " waits for a callback, and no server is running to take it; start sluice serve, or use --server"}
	default:
		return nil
	}
}

// lackingEquipment says which programs this machine lacks for the run's tools and images. Another machine may have them.
func (svc *Service) lackingEquipment(plan *PreparedRun) []string {
	if svc.isPortable(plan) {
		return nil
	}
	entry := plan.Version.Entry
	return svc.Doctor.CheckEquipment(plan.Origin.Project, entry.Project.NeedsOf(entry.Workflow))
}

// rolesToCheck returns, by name, the roles of the agents that may run on this machine. What another has installed cannot be told from here.
func (svc *Service) rolesToCheck(plan *PreparedRun) map[string]*templates.Role {
	roles := map[string]*templates.Role{}
	for n := range plan.Version.Nodes() {
		if !n.IsAgent() {
			continue
		}
		isFit := svc.Machines.Member.TakesWork && svc.Machines.HasLabels(store.RequirementsOf(n.RunsOn...))
		if isFit || !svc.isPortable(plan) {
			roles[n.Agent] = n.Role
		}
	}
	return roles
}

// namedSecrets lists the secrets that the run's steps would get, sorted.
func (plan *PreparedRun) namedSecrets() (names []string) {
	for n := range plan.Version.Nodes() {
		for _, name := range n.Secrets {
			if !plan.Origin.Withholds(plan.Version.Entry.Project, name) {
				names = append(names, name)
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// checkSecret says why the run cannot have a secret, or returns "".
func (svc *Service) checkSecret(ctx context.Context, plan *PreparedRun, name string, values map[string]string) string {
	for _, stored := range plan.Version.Entry.Project.StoredSecretsFor(name) {
		if values[stored] != "" {
			continue
		}
		if svc.Secrets.IsSealedElsewhere(ctx, plan.Origin.Project, stored) {
			return fmt.Sprintf("the secret %s has no value that can be used: %s", stored, secrets.OtherKeyProblem)
		}
		return fmt.Sprintf("the secret %s has no value that can be used; sluice secrets set %[1]s stores one", stored)
	}
	return plan.checkSecretBranches(ctx, name)
}

// checkSecretBranches says why the code that the run would meet may not have a secret, or returns "".
func (plan *PreparedRun) checkSecretBranches(ctx context.Context, name string) string {
	const refusal = "the secret %s is only for code that is on %s%s; " +
		"list other branches in the project file, under secrets: {%[1]s: {branches: [...]}}"
	origin := &plan.Origin
	allowed := plan.Version.Entry.Project.Secrets[name]
	switch {
	case origin.PullRequest != nil: // A secret that a pull request may not have is withheld from the step.
		return ""
	case origin.Draft:
		return "a draft or an inline workflow gets no secrets, and this one names " + name
	case plan.isForeign(ctx) && !allowed.Covers(origin.Branch):
		return fmt.Sprintf(refusal, name, origin.TrackedBranch, "")
	}
	for _, target := range plan.foreignTargets() {
		if !allowed.Covers(target) {
			return fmt.Sprintf(refusal, name, origin.TrackedBranch, ", and a merge would run the code of "+target)
		}
	}
	return ""
}

// Check returns the refusal that a run would meet if it were started now, or nil.
func (svc *Service) Check(ctx context.Context, plan *PreparedRun) error {
	return svc.preflight(ctx, plan)
}

// RefusesAnyInputs reports whether a run would be refused whatever its inputs and its note were.
func (svc *Service) RefusesAnyInputs(ctx context.Context, plan PreparedRun) bool {
	plan.Origin.Inputs = nil
	plan.Origin.Meta = ""
	return svc.preflight(ctx, &plan) != nil
}

// lackingCapabilities says what the project file would need to have for the run's nodes.
func (plan *PreparedRun) lackingCapabilities() (problems []string) {
	lacks := func(n *templates.Node, name string) {
		hint := cmp.Or(suggest.Hint(name, plan.Version.Entry.Project.CapabilityNames()), "add it under capabilities")
		problems = append(problems, fmt.Sprintf("%s uses the capability %s, which the project file does not have; %s", n.ID, name, hint))
	}
	for n := range plan.Version.Nodes() {
		if n.Capability != "" && n.Offered == nil {
			lacks(n, n.Capability)
		}
		if project := plan.Version.Entry.Project; n.IsDeployment() && len(project.Environments) == 0 {
			_, hint := project.UnknownEnvironment(n.FixedEnvironment())
			problems = append(problems, fmt.Sprintf("%s deploys to an environment, and the project has none; %s", n.ID, hint))
		}
		if n.Plan == "" {
			continue
		}
		for _, name := range n.Planner.Lacking {
			lacks(n, name)
		}
		if len(n.Planner.Offered)+len(n.Planner.Lacking) == 0 {
			problems = append(problems, n.ID+" has no capability to plan with; add some under capabilities in the project file")
		}
	}
	return problems
}
