package launch

import (
	"context"
	"fmt"
	"slices"

	"sluice/engine/forge"
	"sluice/engine/git"
	"sluice/templates"
)

// targets lists the branches that the run may deliver to, with nodes of some kinds.
func (plan *PreparedRun) targets(kinds ...templates.Kind) (branches []string) {
	for n := range plan.Version.Nodes() {
		if slices.Contains(kinds, n.Kind) {
			branches = append(branches, n.Target())
		}
	}
	slices.Sort(branches)
	return slices.Compact(branches)
}

// foreignTargets leaves out the tracked branch. A merge brings the code of the others into the workspace, and runs it.
func (plan *PreparedRun) foreignTargets() []string {
	return slices.DeleteFunc(plan.targets(templates.KindMerge), func(branch string) bool { return branch == plan.Origin.TrackedBranch })
}

func (plan *PreparedRun) distrustTargets() {
	plan.Origin.Untrusted = plan.Origin.Untrusted || plan.project.Tip != nil && len(plan.foreignTargets()) > 0
}

// targetTip returns where the branch that a node delivers to is known to stand. A pull request's is the forge's, which a local branch can be ahead of.
func (plan *PreparedRun) targetTip(ctx context.Context, n *templates.Node) (string, error) {
	p := plan.project
	if n.Kind == templates.KindPullRequest && p.URL == "" {
		remote, _ := p.Repo.RemoteOf(ctx, n.PullRequest) // With none, the local branch has to do.
		if commit, _, err := p.Repo.Resolve(ctx, git.Tracking(remote, n.PullRequest)); err == nil {
			return commit, nil
		}
	}
	if p.Tip != nil && n.Target() == p.Tip.Branch {
		return p.Tip.Commit, nil
	}
	return p.Repo.Tip(ctx, n.Target())
}

// targetTips returns those of the branches that are there, and what is wrong with the others.
func (plan *PreparedRun) targetTips(ctx context.Context) (commits, problems []string) {
	asked := map[[2]string]bool{}
	for n := range plan.Version.Nodes() {
		if key := [2]string{n.Merge, n.PullRequest}; n.Kind.Delivers() && !asked[key] {
			asked[key] = true
			if commit, err := plan.targetTip(ctx, n); err != nil {
				problems = append(problems, err.Error())
			} else {
				commits = append(commits, commit)
			}
		}
	}
	return commits, problems
}

// findFork makes the run's change all that any branch which it delivers to lacks, so that people approve all that lands.
func (plan *PreparedRun) findFork(ctx context.Context) {
	origin := &plan.Origin
	if tips, _ := plan.targetTips(ctx); origin.Commit != "" && slices.ContainsFunc(tips, func(tip string) bool { return tip != origin.Commit }) {
		if fork := plan.project.Repo.Fork(ctx, append(tips, origin.Commit)...); fork != origin.Commit {
			origin.Fork = fork
		}
	}
}

func (plan *PreparedRun) checkTargets(ctx context.Context, secrets map[string]string) []string {
	if plan.Version.Entry.Workflow.Target == "" {
		return nil
	}
	_, problems := plan.targetTips(ctx)
	var visit func(w *templates.Workflow, kind templates.Workspace)
	visited := map[[2]string]bool{}
	visit = func(w *templates.Workflow, kind templates.Workspace) {
		if visited[[2]string{w.Name, string(kind)}] {
			return
		}
		visited[[2]string{w.Name, string(kind)}] = true
		for _, n := range w.Order {
			if n.Kind.Delivers() && kind != templates.Worktree {
				problems = append(problems, fmt.Sprintf("%s of %s would %s from workspace: %s, and that takes a worktree", n.ID, w.Name, n.DeliveryVerb(), kind))
			} else if n.Called != nil {
				visit(n.Called, n.CalledWorkspace(kind))
			}
		}
	}
	visit(plan.Version.Entry.Workflow, plan.Origin.Workspace.Kind)
	if plan.targets(templates.KindPullRequest) != nil {
		if _, err := forge.New(plan.Version.Entry.Project.Forge, secrets); err != nil {
			problems = append(problems, err.Error())
		}
	}
	return problems
}
