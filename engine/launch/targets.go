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

// foreignTargets lists the branches, other than the tracked one, that the run may merge into.
// A merge brings such a branch's code into the workspace, and runs it.
func (plan *PreparedRun) foreignTargets() []string {
	return slices.DeleteFunc(plan.targets(templates.KindMerge), func(branch string) bool { return branch == plan.Origin.TrackedBranch })
}

// distrustTargets has a server confine a run that would run another branch's code in a merge.
func (plan *PreparedRun) distrustTargets() {
	if plan.project.Tip != nil && len(plan.foreignTargets()) > 0 {
		plan.Origin.Untrusted = true
	}
}

// targetTip returns the tip of the branch that a node delivers to.
// For a pull request that is the forge's tip as last fetched, since the local branch can be ahead of it.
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

// targetTips returns the tips of the branches that the run may deliver to, and what is wrong with the branches that have none.
func (plan *PreparedRun) targetTips(ctx context.Context) (commits, problems []string) {
	type target struct{ merge, pullRequest string }
	isSeen := map[target]bool{}
	for n := range plan.Version.Nodes() {
		key := target{merge: n.Merge, pullRequest: n.PullRequest}
		if !n.Kind.Delivers() || isSeen[key] {
			continue
		}
		isSeen[key] = true
		commit, err := plan.targetTip(ctx, n)
		if err != nil {
			problems = append(problems, err.Error())
			continue
		}
		commits = append(commits, commit)
	}
	return commits, problems
}

// findFork measures the run's change from where its commit left the target branches, so that people approve all that would land.
func (plan *PreparedRun) findFork(ctx context.Context) {
	origin := &plan.Origin
	tips, _ := plan.targetTips(ctx) // The preflight reports a branch that is missing.
	isAtEveryTip := !slices.ContainsFunc(tips, func(tip string) bool { return tip != origin.Commit })
	if origin.Commit == "" || isAtEveryTip {
		return
	}
	if fork := plan.project.Repo.Fork(ctx, append(tips, origin.Commit)...); fork != origin.Commit {
		origin.Fork = fork
	}
}

// checkTargets says what keeps the run's merges and pull requests from working. values holds the project's secrets.
func (plan *PreparedRun) checkTargets(ctx context.Context, values map[string]string) []string {
	if plan.Version.Entry.Workflow.Target == "" {
		return nil
	}
	_, problems := plan.targetTips(ctx)
	problems = append(problems, plan.deliveriesWithoutWorktree()...)
	if plan.targets(templates.KindPullRequest) != nil {
		if _, err := forge.New(plan.Version.Entry.Project.Forge, values); err != nil {
			problems = append(problems, err.Error())
		}
	}
	if err := git.CheckVersion(ctx); err != nil {
		problems = append(problems, err.Error())
	}
	return problems
}

// deliveriesWithoutWorktree names the merges and pull requests that would run in another kind of workspace.
func (plan *PreparedRun) deliveriesWithoutWorktree() (problems []string) {
	type use struct {
		workflow  string
		workspace templates.Workspace
	}
	isVisited := map[use]bool{}
	var visit func(*templates.Workflow, templates.Workspace)
	visit = func(w *templates.Workflow, kind templates.Workspace) {
		key := use{workflow: w.Path(), workspace: kind}
		if isVisited[key] {
			return
		}
		isVisited[key] = true
		for _, n := range w.Order {
			if n.Kind.Delivers() && kind != templates.Worktree {
				const problem = "%s of %s would %s from workspace: %s, and that takes a worktree"
				problems = append(problems, fmt.Sprintf(problem, n.ID, w.Name, n.DeliveryVerb(), kind))
			} else if n.Called != nil {
				visit(n.Called, n.CalledWorkspace(kind))
			}
		}
	}
	visit(plan.Version.Entry.Workflow, plan.Origin.Workspace.Kind)
	return problems
}
