package driver

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"sluice/engine/flow"
	"sluice/engine/home"
	"sluice/engine/steps"
	"sluice/engine/steps/artifacts"
	"sluice/engine/steps/registry"
	"sluice/engine/steps/setup"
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
	project := r.Project
	start := cmp.Or(r.State.Run.Snapshot.Commit, r.site.Base)
	exposed := r.FollowsAgent(nil) || origin.Untrusted
	wasReclaimed := r.State.Run.Snapshot.Commit != "" && r.site.Kind == templates.Worktree && !hasMoved
	needed := []string{start, base, r.State.Run.Rebased, r.site.Base, origin.Commit}
	// What is copied is what the user keeps out of git, such as keys, and so is not for another branch's code.
	copies := project.Copy
	if origin.Untrusted {
		copies = nil
	}
	site, delivers := steps.Env{}, d.root.Workflow.Target != ""
	keepers := d.keepersOf(ctx, r.State, artifacts.Producer{})
	hasSetup, caches := project.Setup != nil && !origin.IsForkGate(), r.caches()
	if hasSetup || caches != nil || base != "" || d.lease.IsPortable() && home.IsRemote(origin.Project) {
		site = d.stepEnv(ctx, r, false)
	}
	return func(ctx context.Context) flow.Prepared {
		var setUp func() error
		if problem := registry.Default.CheckIsolation(nil); hasSetup && exposed && problem != nil {
			setUp = func() error { return fmt.Errorf("setup would run code that nobody has approved, and %w", problem) }
		} else if hasSetup || caches != nil {
			setUp = func() error { return setup.Prepare(ctx, site, caches, start, exposed) }
		}
		// Only setup is broken off: git, if killed, would leave a half-made worktree in the user's repository.
		steady := context.WithoutCancel(ctx)
		if wasReclaimed {
			start = r.site.Kept(steady, start)
		}
		var tree string
		var err error
		if r.site.Kind == templates.Worktree {
			err = site.Blobs.Gather(steady, workspace.Mirror(d.host.Home, origin.Project, site.Secrets), r.id(), needed...)
		}
		if err == nil {
			tree, err = r.site.Create(steady, start, copies, setUp)
		}
		// What setup changed in tracked files is not the run's work, and the checks must not see what will not be delivered.
		if err == nil && setUp != nil && (delivers || hasMoved) && r.site.Kind == templates.Worktree {
			err = r.site.Switch(steady, tree)
		}
		if err == nil && base == "" && origin.Fork != "" && tree != "" {
			tree, err = r.site.Checkout().TreeOf(steady, origin.Fork)
		}
		var gone []string
		if err == nil {
			gone, err = d.bringBack(steady, r, keepers)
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

// keeper is a finished step with artifacts, which no snapshot holds.
type keeper struct {
	artifacts.Producer
	// run and step say where the files are kept.
	run       string
	step      int
	artifacts []flow.Artifact
}

// keepersOf lists the keepers of a run, and of the workflows that it called in the same workspace. The latest come first.
// call is the node that called the run, if that was in the same workspace.
func (d *Driver) keepersOf(ctx context.Context, state *flow.State, call artifacts.Producer) (keepers []keeper) {
	makers := map[*flow.Task]artifacts.Producer{}
	for id, n := range state.Nodes {
		for item, task := range n.Tasks {
			if n.Phase != flow.Pending && (task.Child != nil || task.Result != nil && task.Result.Artifacts != nil) {
				makers[task] = d.makerAt(state, id, item, call)
			}
		}
	}
	latestFirst := func(a, b *flow.Task) int { return b.Step - a.Step }
	for _, task := range slices.SortedFunc(maps.Keys(makers), latestFirst) {
		if task.Child == nil {
			keepers = append(keepers, keeper{makers[task], cmp.Or(task.From, state.Origin.ID), task.Step, task.Result.Artifacts})
			continue
		}
		// A called run that is gone has left nothing to bring back.
		if called, err := d.host.Store.Load(ctx, task.Child.ID); err == nil && called.Origin.Workspace.Owner != called.Origin.ID {
			keepers = append(keepers, d.keepersOf(ctx, called, makers[task])...)
		}
	}
	return keepers
}

// makerAt describes a step of a run. After a rewind to a newer version, its node may be gone, and is then nil.
func (d *Driver) makerAt(state *flow.State, node string, item int, call artifacts.Producer) artifacts.Producer {
	maker := artifacts.Producer{File: state.Origin.File, Path: call.Path + "/" + node, Item: item, Ships: call.Ships}
	if definition, err := d.version.Definition(maker.File); err == nil {
		maker.Node = definition.Workflow.Nodes[node]
	}
	// In a call that merges, only the merge ships.
	if n := maker.Node; n != nil && n.Ships() && (n.Called == nil || n.Called.Target == "") {
		maker.Ships = true
	}
	return maker
}

// bringBack copies artifacts into a run's new workspace, and lists those of which no true copy is left.
func (d *Driver) bringBack(ctx context.Context, r *run, keepers []keeper) (gone []string, err error) {
	makers := artifacts.Producers{}
	for _, k := range keepers {
		if err := d.host.Files.ProvideArtifacts(ctx, k.run, k.step, k.artifacts...); err != nil {
			return nil, err
		}
		makers.Note(k.Producer, k.artifacts, r.site.Dir)
		lost, err := artifacts.BringBack(d.host.Home.Step(k.run, k.step), k.artifacts, r.site.Dir)
		if err != nil {
			return nil, err
		}
		gone = append(gone, lost...)
	}
	// Nothing is ever removed from the user's checkout.
	if r.site.Kind == templates.InPlace {
		return gone, nil
	}
	return gone, makers.Save(d.host.Home, r.site.Owner)
}
