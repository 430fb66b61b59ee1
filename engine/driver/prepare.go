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
	if caller := d.callerOf(r); caller != nil && r.workspace.Kind != templates.NoWorkspace {
		return cmp.Or(r.State.Run.BaseTree, caller.State.Run.BaseTree)
	}
	return r.State.Run.BaseTree
}

// prepareAtOnce saves a commit where the workspace is an empty folder, which a crash can leave behind with no harm.
func (d *Driver) prepareAtOnce(ctx context.Context, r *run) bool {
	isEmpty := r == d.root && r.workspace.Kind == templates.NoWorkspace && len(r.State.Nodes) == 0
	if isEmpty {
		d.feed(ctx, r, d.builder(ctx, r, false)(ctx))
	}
	return isEmpty
}

func (d *Driver) prepare(ctx context.Context, r *run) {
	if r.workspace.Owner != r.id() {
		d.feed(ctx, r, flow.Prepared{BaseTree: d.baseOf(r)})
		return
	}
	build := d.builder(ctx, r, false)
	d.spawn(ctx, outcome{run: r, step: flow.PrepareStep}, func(ctx context.Context) (flow.Fact, error) { return build(ctx), nil })
}

// workspaceBuild is all that making a run's workspace needs. The driver gathers it, so that the work can run beside the driver.
type workspaceBuild struct {
	driver *Driver
	run    *run
	env    steps.Env
	// start is the commit that the workspace starts on, and base the tree that its change is measured from.
	start, base string
	// needed lists the commits and trees that this machine must have.
	needed   []string
	copies   []string
	caches   []*templates.Cache
	sources  []artifactSource
	hasSetup bool
	// isExposed is set if the files may hold code that nobody has approved.
	isExposed    bool
	wasReclaimed bool
	// undoesSetup is set if what setup changes in tracked files is put back.
	undoesSetup bool
}

// builder returns the function that makes a run's workspace. With hasMoved, the run was under way on another machine.
func (d *Driver) builder(ctx context.Context, r *run, hasMoved bool) func(context.Context) flow.Prepared {
	origin := &r.State.Origin
	snapshot := r.State.Run.Snapshot.Commit
	isWorktree := r.workspace.Kind == templates.Worktree
	b := &workspaceBuild{
		driver:       d,
		run:          r,
		start:        cmp.Or(snapshot, r.workspace.Base),
		base:         d.baseOf(r),
		caches:       r.caches(),
		sources:      d.artifactSources(ctx, r.State, artifacts.Producer{}),
		hasSetup:     r.Project.Setup != nil && !origin.IsForkGate(),
		isExposed:    r.FollowsAgent(nil) || origin.Untrusted,
		wasReclaimed: isWorktree && snapshot != "" && !hasMoved,
		undoesSetup:  isWorktree && (d.root.Workflow.Target != "" || hasMoved),
	}
	b.needed = []string{b.start, b.base, r.State.Run.Rebased, r.workspace.Base, origin.Commit}
	// What is copied is what the user keeps out of git, such as keys, and so is not for another branch's code.
	// Nor is it for a project that may not read the host's files.
	if !origin.Untrusted && !d.hostAccessCheck(ctx)() {
		b.copies = r.Project.Copy
	}
	mayFetch := b.base != "" || d.lease.IsPortable() && home.IsRemote(origin.Project)
	if b.hasSetup || b.caches != nil || mayFetch {
		b.env = d.stepEnv(ctx, r, false)
	}
	return b.prepare
}

func (b *workspaceBuild) prepare(ctx context.Context) flow.Prepared {
	// Only setup is broken off: git, if killed, would leave a half-made worktree in the user's repository.
	prepared, err := b.build(context.WithoutCancel(ctx), b.setUp(ctx))
	if err != nil {
		return flow.Prepared{Problem: b.env.Masker.Text("preparing the workspace: " + err.Error())}
	}
	return prepared
}

// setUp returns the function that restores the caches and runs the project's setup. It is nil if there is neither.
func (b *workspaceBuild) setUp(ctx context.Context) func() error {
	if problem := registry.Default.CheckIsolation(nil); b.hasSetup && b.isExposed && problem != nil {
		return func() error { return fmt.Errorf("setup would run code that nobody has approved, and %w", problem) }
	}
	if !b.hasSetup && b.caches == nil {
		return nil
	}
	return func() error { return setup.Prepare(ctx, b.env, b.caches, b.start, b.isExposed) }
}

func (b *workspaceBuild) build(ctx context.Context, setUp func() error) (flow.Prepared, error) {
	tree, err := b.checkOut(ctx, setUp)
	if err != nil {
		return flow.Prepared{}, err
	}
	gone, err := b.driver.restoreArtifacts(ctx, b.run, b.sources)
	if err != nil {
		return flow.Prepared{}, err
	}
	if err := os.RemoveAll(b.driver.host.Home.Restored(b.run.id())); err != nil {
		return flow.Prepared{}, err
	}
	prepared := flow.Prepared{BaseTree: cmp.Or(b.base, tree)}
	if gone != nil {
		const note = "these artifacts have been removed with the logs or held a secret, and are not in the workspace: %.500s"
		prepared.Note = fmt.Sprintf(note, strings.Join(gone, ", "))
	}
	return prepared, nil
}

// checkOut makes the workspace's files. It returns the tree that a run with no base is measured from.
func (b *workspaceBuild) checkOut(ctx context.Context, setUp func() error) (string, error) {
	r := b.run
	origin := &r.State.Origin
	if b.wasReclaimed {
		b.start = r.workspace.Kept(ctx, b.start)
	}
	if r.workspace.Kind == templates.Worktree {
		mirror := workspace.Mirror(b.driver.host.Home, origin.Project, b.env.Secrets)
		if err := b.env.Blobs.Gather(ctx, mirror, r.id(), b.needed...); err != nil {
			return "", err
		}
	}
	tree, err := r.workspace.Create(ctx, b.start, b.copies, setUp)
	if err != nil {
		return "", err
	}
	// What setup changed in tracked files is not the run's work, and the checks must not see what will not be delivered.
	if setUp != nil && b.undoesSetup {
		if err := r.workspace.Switch(ctx, tree); err != nil {
			return "", err
		}
	}
	if b.base == "" && origin.Fork != "" && tree != "" {
		return r.workspace.Checkout().TreeOf(ctx, origin.Fork)
	}
	return tree, nil
}

// artifactSource is a finished step with artifacts, which no snapshot holds.
type artifactSource struct {
	artifacts.Producer
	// run and step say where the files are kept.
	run       string
	step      int
	artifacts []flow.Artifact
}

// artifactSources lists the steps with artifacts of a run, and of the workflows that it called in the same workspace.
// The latest come first. call is the node that called the run, if that was in the same workspace.
func (d *Driver) artifactSources(ctx context.Context, state *flow.State, call artifacts.Producer) (sources []artifactSource) {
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
			keptBy := cmp.Or(task.From, state.Origin.ID)
			sources = append(sources, artifactSource{Producer: makers[task], run: keptBy, step: task.Step, artifacts: task.Result.Artifacts})
			continue
		}
		// A called run that is gone has left nothing to bring back.
		if called, err := d.host.Store.Load(ctx, task.Child.ID); err == nil && called.Origin.Workspace.Owner != called.Origin.ID {
			sources = append(sources, d.artifactSources(ctx, called, makers[task])...)
		}
	}
	return sources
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

// restoreArtifacts copies artifacts into a run's new workspace, and lists those of which no true copy is left.
func (d *Driver) restoreArtifacts(ctx context.Context, r *run, sources []artifactSource) (gone []string, err error) {
	makers := artifacts.Producers{}
	for _, k := range sources {
		if err := d.host.Files.ProvideArtifacts(ctx, k.run, k.step, k.artifacts...); err != nil {
			return nil, err
		}
		makers.Note(k.Producer, k.artifacts, r.workspace.Dir)
		lost, err := artifacts.BringBack(d.host.Home.Step(k.run, k.step), k.artifacts, r.workspace.Dir)
		if err != nil {
			return nil, err
		}
		gone = append(gone, lost...)
	}
	// Nothing is ever removed from the user's checkout.
	if r.workspace.Kind == templates.InPlace {
		return gone, nil
	}
	return gone, makers.Save(d.host.Home, r.workspace.Owner)
}
