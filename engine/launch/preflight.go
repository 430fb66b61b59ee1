package launch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"sluice/engine/errs"
	"sluice/engine/git"
	"sluice/engine/sandbox"
	"sluice/engine/secrets"
	"sluice/engine/store"
	"sluice/expr"
	"sluice/expr/suggest"
	"sluice/templates"
)

// preflight refuses a run that lacks a runtime, a secret, a forge or a branch, before anything starts.
func (svc *Service) preflight(ctx context.Context, plan *PreparedRun) error {
	origin, settings := &plan.Origin, plan.Version.Entry.Project
	problems := append(plan.lackingCapabilities(), svc.lackingLabels(plan)...)
	roles := map[string]*templates.Role{}
	named := map[string]bool{}
	targets := plan.targets(templates.KindMerge, templates.KindPullRequest)
	for n := range plan.Version.Nodes() {
		// What another machine has installed cannot be told from here.
		if n.IsAgent() && (!svc.isPortable(plan) || svc.Machines.Member.TakesWork && svc.Machines.HasLabels(store.RequirementsOf(n.RunsOn...))) {
			roles[n.Agent] = n.Role
		}
		for _, name := range n.Secrets {
			if !origin.Withholds(settings, name) {
				named[name] = true
			}
		}
	}
	// A tick's note is Sluice's own, and a thousand ticks can be due at once.
	hasNote := origin.Meta != "" && !strings.HasPrefix(origin.Key, store.ScheduleKeyPrefix)
	if len(problems)+len(roles)+len(named)+len(targets)+len(origin.Inputs) == 0 && !hasNote {
		return nil
	}
	values, err := svc.Secrets.Values(ctx, origin.Project)
	if err != nil {
		return err
	}
	for _, name := range secrets.NamesIn(expr.Text(origin.Inputs)+origin.Meta, values) {
		problems = append(problems, fmt.Sprintf("an input or the note holds the secret %s, and would be stored as it is; name it under secrets in the node", name))
	}
	for _, name := range slices.Sorted(maps.Keys(named)) {
		if values[name] == "" && svc.Secrets.IsSealedElsewhere(ctx, origin.Project, name) {
			problems = append(problems, fmt.Sprintf("the secret %s has no value that can be used: %s", name, secrets.OtherKeyProblem))
		} else if values[name] == "" {
			problems = append(problems, fmt.Sprintf("the secret %s has no value that can be used; sluice secrets set %[1]s stores one", name))
		} else if problem := plan.checkSecret(ctx, name); problem != "" {
			problems = append(problems, problem)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(roles)) {
		if problem := svc.Doctor.CheckRole(ctx, name, roles[name], settings, values).Problem; problem != "" {
			problems = append(problems, "role "+name+": "+problem)
		}
	}
	problems = append(problems, plan.checkTargets(ctx, values)...)
	if len(targets) > 0 {
		if err := git.CheckVersion(ctx); err != nil {
			problems = append(problems, err.Error())
		}
	}
	if problems != nil {
		return errs.Refusef("%s cannot run: %s", origin.Workflow, strings.Join(problems, "\n"))
	}
	return nil
}

// checkSecret says why the code that the run would meet may not have a secret, or returns "".
func (plan *PreparedRun) checkSecret(ctx context.Context, name string) string {
	origin, terms := &plan.Origin, plan.Version.Entry.Project.Secrets[name]
	lacks := func(branch string) bool { return !terms.Covers(branch) }
	const refusal = "the secret %s is only for code that is on %s%s; list other branches in the project file, under secrets: {%[1]s: {branches: [...]}}"
	targets := plan.foreignTargets()
	switch target := slices.IndexFunc(targets, lacks); {
	case origin.PullRequest != nil: // What it may not have is withheld from the step.
		return ""
	case origin.Draft:
		return "a draft or an inline workflow gets no secrets, and this one names " + name
	case plan.isForeign(ctx) && lacks(origin.Branch):
		return fmt.Sprintf(refusal, name, origin.TrackedBranch, "")
	case target >= 0:
		return fmt.Sprintf(refusal, name, origin.TrackedBranch, ", and a merge would run the code of "+targets[target])
	default:
		return ""
	}
}

// isForeign reports whether the run's code has commits that the tracked branch lacks.
func (plan *PreparedRun) isForeign(ctx context.Context) bool {
	origin, repo := &plan.Origin, plan.project.Repo
	if origin.Commit == "" || origin.Workspace.Kind == templates.NoWorkspace && !plan.Uses(templates.Worktree) && !plan.Uses(templates.InPlace) {
		return plan.uncommitted
	}
	if tip := plan.project.Tip; tip != nil {
		return plan.uncommitted || !repo.Contains(ctx, tip.Commit, origin.Commit)
	}
	return !repo.Contains(ctx, repo.BranchRef(origin.TrackedBranch), origin.Commit) && !repo.Contains(ctx, git.Tracking("origin", origin.TrackedBranch), origin.Commit)
}

// checkDraft refuses a draft that reaches beyond the sandbox to all but an admin.
func (plan *PreparedRun) checkDraft(byAdmin bool) error {
	if !plan.Origin.Draft || byAdmin {
		return nil
	}
	if why := plan.checkConfined(); why != nil {
		return errs.Forbidden("only an admin may try this draft: " + why.Error())
	}
	return nil
}

// checkConfined says why some step of the run would reach more than a sandbox does by default, or returns nil.
func (plan *PreparedRun) checkConfined() error {
	if err := sandbox.Check(false); err != nil {
		return err
	}
	if plan.Uses(templates.InPlace) {
		return errors.New("it works in the project's checkout")
	}
	for n := range plan.Version.Nodes() {
		if own := n.Sandbox; own != nil && (own.Off || slices.ContainsFunc(slices.Concat(own.Read, own.Write), templates.IsOutside)) {
			return fmt.Errorf("%s widens its sandbox, or turns it off", n.ID)
		}
	}
	return nil
}

func (svc *Service) RefusesAnyInputs(ctx context.Context, plan PreparedRun) bool {
	plan.Origin.Inputs, plan.Origin.Meta = nil, ""
	return svc.preflight(ctx, &plan) != nil
}

// lackingCapabilities says what the project would need to have for the run's nodes.
func (plan *PreparedRun) lackingCapabilities() (problems []string) {
	lacks := func(n *templates.Node, name string) {
		hint := suggest.Hint(name, plan.Version.Entry.Project.CapabilityNames())
		problems = append(problems, fmt.Sprintf("%s uses the capability %s, which the project file does not have; %s", n.ID, name, cmp.Or(hint, "add it under capabilities")))
	}
	for n := range plan.Version.Nodes() {
		if n.Capability != "" && n.Offered == nil {
			lacks(n, n.Capability)
		} else if n.Plan != "" {
			for _, name := range n.Planner.Lacking {
				lacks(n, name)
			}
			if len(n.Planner.Offered)+len(n.Planner.Lacking) == 0 {
				problems = append(problems, n.ID+" has no capability to plan with; add some under capabilities in the project file")
			}
		}
	}
	return problems
}
