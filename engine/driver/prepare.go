package driver

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"sluice/engine/flow"
	"sluice/engine/home"
	"sluice/engine/sandbox"
	"sluice/engine/steps"
	"sluice/engine/workspace"
	"sluice/templates"
)

// baseOf returns the tree that a run's change is measured from, if that is not the one it starts on.
// A run that is rewound, or whose worktree was reclaimed, has it already. A called workflow's
// change includes its caller's, or a call would hide that from the rules.
func (d *Driver) baseOf(r *run) string {
	if caller := d.callerOf(r); caller != nil && r.site.Kind != templates.NoWorkspace {
		return cmp.Or(r.State.Run.BaseTree, caller.State.Run.BaseTree)
	}
	return r.State.Run.BaseTree
}

// prepareAtOnce saves a commit where the workspace is an empty folder, which a crash can leave behind with no harm.
func (d *Driver) prepareAtOnce(ctx context.Context, r *run) bool {
	isEmpty := r == d.root && r.site.Kind == templates.NoWorkspace && len(r.State.Nodes) == 0
	if isEmpty {
		d.feed(ctx, r, d.builder(ctx, r, false)(ctx))
	}
	return isEmpty
}

func (d *Driver) prepare(ctx context.Context, r *run) {
	if r.site.Owner != r.id() {
		d.feed(ctx, r, flow.Prepared{BaseTree: d.baseOf(r)})
		return
	}
	build := d.builder(ctx, r, false)
	d.spawn(ctx, outcome{run: r, step: flow.PrepareStep}, func(ctx context.Context) (flow.Fact, error) { return build(ctx), nil })
}

// builder returns what makes a run's workspace, which may run beside the driver. With hasMoved, the run was under way on another machine.
func (d *Driver) builder(ctx context.Context, r *run, hasMoved bool) func(context.Context) flow.Prepared {
	base, origin := d.baseOf(r), &r.State.Origin
	project, start, exposed := r.Project, cmp.Or(r.State.Run.Snapshot.Commit, r.site.Base), r.FollowsAgent(nil) || origin.Untrusted
	wasReclaimed := r.State.Run.Snapshot.Commit != "" && r.site.Kind == templates.Worktree && !hasMoved
	needed := []string{start, base, r.State.Run.Rebased, r.site.Base, origin.Commit}
	// What is copied is what the user keeps out of git, such as keys, and so is not for another branch's code.
	copies := project.Copy
	if origin.Untrusted {
		copies = nil
	}
	site, artifacts, delivers := steps.Site{}, d.artifactsOf(ctx, r.State), d.root.Workflow.Target != ""
	hasSetup, caches := project.Setup != nil && !origin.IsForkGate(), r.caches()
	if hasSetup || caches != nil || base != "" || d.lease.Roams && home.IsRemote(origin.Project) {
		site = d.stepSite(ctx, r, false)
	}
	return func(ctx context.Context) flow.Prepared {
		var setup func() error
		if problem := sandbox.Check(false); hasSetup && exposed && problem != nil {
			setup = func() error { return fmt.Errorf("setup would run code that nobody has approved, and %w", problem) }
		} else if hasSetup || caches != nil {
			setup = func() error { return site.Setup(ctx, caches, start, exposed) }
		}
		// Only setup is broken off: git, if killed, would leave a half-made worktree in the user's repository.
		steady := context.WithoutCancel(ctx)
		if wasReclaimed {
			start = r.site.Kept(steady, start)
		}
		var tree string
		var err error
		if r.site.Kind == templates.Worktree {
			err = site.Files.Gather(steady, workspace.Mirror(d.host.Home, origin.Project, site.Secrets), r.id(), needed...)
		}
		if err == nil {
			tree, err = r.site.Create(steady, start, copies, setup)
		}
		// What setup changed in tracked files is not the run's work, and the checks must not see what will not be delivered.
		if err == nil && setup != nil && (delivers || hasMoved) && r.site.Kind == templates.Worktree {
			err = r.site.Switch(steady, tree)
		}
		if err == nil && delivers && r.site.Kind == templates.Worktree {
			err = r.site.RecordBaseline(steady)
		}
		if err == nil && base == "" && origin.Fork != "" && tree != "" {
			tree, err = r.site.Checkout().TreeOf(steady, origin.Fork)
		}
		var gone []string
		for i := 0; i < len(artifacts) && err == nil; i++ {
			var more []string
			more, err = artifacts[i](steady, r.site.Dir)
			gone = append(gone, more...)
		}
		if err == nil {
			err = os.RemoveAll(d.host.Home.Restored(origin.ID))
		}
		prepared := flow.Prepared{BaseTree: cmp.Or(base, tree)}
		if err != nil {
			prepared = flow.Prepared{Problem: site.Masker.Text("preparing the workspace: " + err.Error())}
		} else if gone != nil {
			prepared.Note = fmt.Sprintf("these artifacts have been removed with the logs or held a secret, and are not in the workspace: %.500s", strings.Join(gone, ", "))
		}
		return prepared
	}
}

// artifactsOf returns how to bring back what a run's finished steps kept, which no snapshot holds. The latest come first.
func (d *Driver) artifactsOf(ctx context.Context, state *flow.State) (copies []func(ctx context.Context, dir string) (gone []string, err error)) {
	var tasks []*flow.Task
	for _, n := range state.Nodes {
		for _, task := range n.Tasks {
			if n.Phase != flow.Pending && (task.Child != nil || task.Result != nil && task.Result.Artifacts != nil) {
				tasks = append(tasks, task)
			}
		}
	}
	slices.SortFunc(tasks, func(a, b *flow.Task) int { return b.Step - a.Step })
	for _, task := range tasks {
		if task.Child != nil {
			// A called run that is gone has left nothing to bring back.
			if called, err := d.host.Store.Load(ctx, task.Child.ID); err == nil && called.Origin.Workspace.Owner != called.Origin.ID {
				copies = append(copies, d.artifactsOf(ctx, called)...)
			}
			continue
		}
		run, step, kept := cmp.Or(task.From, state.Origin.ID), task.Step, task.Result.Artifacts
		copies = append(copies, func(ctx context.Context, dir string) ([]string, error) {
			if err := d.host.Files.ProvideArtifacts(ctx, run, step, kept...); err != nil {
				return nil, err
			}
			return steps.BringBack(d.host.Home.Step(run, step), kept, dir)
		})
	}
	return copies
}
