package driver

import (
	"context"
	"fmt"
	"slices"

	"sluice/engine/flow"
	"sluice/engine/workspace"
	"sluice/engine/workspace/pool"
	"sluice/templates"
)

// cachesOf describes the caches of the worktree that a run owns, if it owns one that steps work in.
func cachesOf(r *run) workspace.Caches {
	if r.workspace.Kind != templates.Worktree || r.workspace.Owner != r.id() || r.State.Origin.IsForkGate() {
		return workspace.Caches{}
	}
	return workspace.Caches{Declared: r.Project.CachesFor(r.Workflow), Item: r.State.Origin.Item, Copies: r.Project.Copy}
}

// preservedPaths lists the ignored files that a fresh workspace would have too: those that the project copies in, and its caches.
func (d *Driver) preservedPaths() []string {
	entry := d.version.Entry
	paths := slices.Clone([]string(entry.Project.Copy))
	for _, cache := range entry.Project.CachesFor(entry.Workflow) {
		paths = append(paths, cache.Paths...)
	}
	return paths
}

// mayShip reports whether the run, or a workflow that it calls, has a step that ships.
func (d *Driver) mayShip() bool {
	for n := range d.version.Nodes() {
		if n.Ships() {
			return true
		}
	}
	return false
}

// The scopes of what a person runs on their own machine.
const (
	localBranchesScope pool.Scope = "local branches"
	uncommittedScope   pool.Scope = "uncommitted work"
)

// scope says with which earlier and later runs a run's workspace shares its caches. That follows from where its code came from.
func (d *Driver) scope(r *run) pool.Scope {
	root := &d.root.State.Origin
	isCommitted := root.Workspace.Base == root.Commit && !root.Version.Dirty
	// A pushed tag is untrusted unless its commit is on the tracked branch.
	isOfTrackedBranch := root.Branch == root.TrackedBranch || root.Tag != "" && root.Push != nil
	isTracked := isCommitted && !root.Untrusted && isOfTrackedBranch && root.PullRequest == nil
	switch {
	case d.root.Workflow.HasAgent || root.AfterAgent || root.Draft:
		return pool.ScopeOfRun(r.id())
	case isTracked && d.root.Workflow.Target == "":
		return pool.Tracked
	// A merge also checks the changes of other runs in its workspace.
	case isTracked:
		return "merges"
	// Nobody has seen the code of the earlier runs of any other scope, so what that left must not reach a receipt.
	case d.mayShip():
		return pool.ScopeOfRun(r.id())
	case root.Untrusted && root.PullRequest != nil:
		return pool.Scope(fmt.Sprint("pull request ", root.PullRequest.Number))
	case root.Untrusted && root.Branch != "":
		return pool.Scope("branch " + root.Branch)
	case root.Untrusted:
		return pool.ScopeOfRun(r.id())
	case isCommitted:
		return localBranchesScope
	default:
		return uncommittedScope
	}
}

// useWorkspace readies a run's workspace for a step. It holds up the driver only if the workspace was compacted.
func (d *Driver) useWorkspace(ctx context.Context, r *run, c flow.Launch) error {
	s := r.workspace
	isExposed := c.Node.IsAgent() || r.State.Origin.Untrusted || r.FollowsAgent(nil)
	// A merge confines the steps that it repeats, and a pull request runs none.
	isSandboxed := c.Sandboxed || c.Node.Kind.Delivers()
	if err := d.useServiceWorkspaces(ctx, r, c.Action.Equipment.Services); err != nil {
		return err
	}
	if err := d.useRefillWorkspaces(ctx, r, c.Refills); err != nil {
		return err
	}
	return d.use(ctx, s, isSandboxed, isExposed)
}

func (d *Driver) use(ctx context.Context, s *runWorkspace, isSandboxed, isExposed bool) error {
	needsSetup, err := s.Use(context.WithoutCancel(ctx), isSandboxed, isExposed)
	if err != nil || !needsSetup {
		return err
	}
	return d.newBuild(ctx, d.runs[s.Owner], true).refill(ctx)
}

// noteEnd keeps caches from later runs if a step has ended in a way that may have left them half written.
func (s *runWorkspace) noteEnd(n *templates.Node, fact flow.Fact) {
	exited, _ := fact.(flow.Exited)
	result := exited.Result
	if n.HasSources() {
		return // Its caches are in its own folder.
	}
	if result.Outcome == "" || result.Outcome == templates.Timeout || result.WasKilled() {
		s.SpoilCaches()
	} else if result.Outcome == templates.Failure && !n.Kind.Verifies() {
		s.SpoilNewCaches()
	}
}

// cleanUpAfterLostStep does what the end of a step would have done, had its driver lived.
func (s *runWorkspace) cleanUpAfterLostStep(ctx context.Context) {
	s.SpoilCaches()
	if err := s.UndoLostAgent(ctx); err != nil {
		s.missing = fmt.Errorf("the ignored files cannot be put back as they were before the agent: %w", err)
	}
}

// releaseEndedWorkspaces frees the slots of those of some runs that have ended.
func (d *Driver) releaseEndedWorkspaces(ctx context.Context, runs []*run) {
	for _, r := range runs {
		if r.State.Run.Status.IsFinal() {
			d.folders.Forget(r.id())
			release(ctx, r)
		}
	}
}

// releaseAllWorkspaces unlocks the slots of a driver that has no step at work, so that a full pool can make room.
// Services work in those slots, so they are stopped first.
func (d *Driver) releaseAllWorkspaces(ctx context.Context) {
	d.services.StopAll()
	d.folders.ForgetAll()
	d.machineFacts.ForgetAll()
	for _, r := range d.runs {
		release(ctx, r)
	}
}

func release(ctx context.Context, r *run) {
	if r.workspace.Owner != r.id() {
		return
	}
	ctx = context.WithoutCancel(ctx)
	use := pool.Leased
	if status := r.State.Run.Status; status.IsFinal() {
		r.workspace.SpoilChangedCaches(ctx, cachesOf(r))
		use = pool.Free
		if status == flow.Failed {
			use = pool.Kept
		}
	}
	r.workspace.Release(ctx, use)
	r.workspace.seen = false
	r.workspace.hadFolderStep = false
	r.workspace.setupFacts.ForgetAll()
}

// unlockAll is releaseAllWorkspaces for a driver that has failed, whose runs may be ahead of what is stored.
func (d *Driver) unlockAll() {
	d.services.StopAll()
	d.folders.ForgetAll()
	for _, s := range d.workspaces {
		s.Unlock()
		s.seen = false
	}
}
