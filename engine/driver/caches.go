package driver

import (
	"context"
	"slices"

	"sluice/engine/flow"
	"sluice/engine/steps/setup"
	"sluice/templates"
)

// caches returns those of the worktree that the run owns, if it owns one that steps work in.
func (r *run) caches() []*templates.Cache {
	if r.workspace.Kind != templates.Worktree || r.workspace.Owner != r.id() || r.State.Origin.IsForkGate() {
		return nil
	}
	return r.Project.CachesFor(r.Workflow)
}

// mayWriteCaches reports whether only the tracked branch's code, as it is committed, has run in a workspace.
// A merge would have run that of other changes there.
func (d *Driver) mayWriteCaches(r *run) bool {
	root := &d.root.State.Origin
	isTracked := root.Branch == root.TrackedBranch && root.Workspace.Base == root.Commit && !root.Version.Dirty
	return isTracked && !root.Untrusted && root.From == nil && !r.FollowsAgent(nil) && d.root.Workflow.Target == ""
}

// saveCaches holds up the driver, whose lock keeps the worktree from being removed meanwhile.
func (d *Driver) saveCaches(ctx context.Context, ended []*run) {
	for _, r := range ended {
		if r.State.Run.Status != flow.Succeeded || !d.mayWriteCaches(r) {
			continue
		}
		if caches := r.caches(); caches != nil {
			ctx := context.WithoutCancel(ctx)
			env := d.stepEnv(ctx, r, true)
			if d.failure == nil {
				setup.SaveCaches(ctx, env, caches, r.State.Run.Snapshot.Tree)
			}
		}
	}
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
