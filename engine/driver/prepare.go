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
	"sluice/engine/workspace/pool"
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
		d.feed(ctx, r, d.newBuild(ctx, r, false).prepare(ctx))
	}
	return isEmpty
}

func (d *Driver) prepare(ctx context.Context, r *run) {
	if r.workspace.Owner != r.id() {
		d.feed(ctx, r, flow.Prepared{BaseTree: d.baseOf(r)})
		return
	}
	build := d.newBuild(ctx, r, false)
	d.spawn(ctx, outcome{run: r, step: flow.PrepareStep}, func(ctx context.Context) (flow.Fact, error) { return build.prepare(ctx), nil })
}

// workspaceBuild is all that making a run's workspace needs. The driver gathers it, so that the work can run beside the driver.
type workspaceBuild struct {
	driver *Driver
	run    *run
	env    steps.Env
	start  workspace.Start
	// base is the tree that the run's change is measured from.
	base string
	// needed lists the commits and trees that this machine must have.
	needed   []string
	sources  []artifactSource
	hasSetup bool
	// isExposed is set if the files may hold code that nobody has approved.
	isExposed    bool
	wasReclaimed bool
	// undoesSetup is set if what setup changes in tracked files is put back.
	undoesSetup bool
}

// newBuild gathers what making a run's workspace needs. With hasMoved, the run is under way, and its files are not on this machine.
func (d *Driver) newBuild(ctx context.Context, r *run, hasMoved bool) *workspaceBuild {
	origin := &r.State.Origin
	isWorktree := r.workspace.Kind == templates.Worktree
	b := &workspaceBuild{
		driver:       d,
		run:          r,
		base:         d.baseOf(r),
		sources:      d.artifactSources(ctx, r.State, artifacts.Producer{}),
		hasSetup:     r.Project.Setup != nil && !origin.IsForkGate(),
		isExposed:    r.FollowsAgent(nil) || origin.Untrusted,
		wasReclaimed: isWorktree && r.State.Run.Snapshot.Commit != "" && !hasMoved,
		undoesSetup:  isWorktree && (d.root.Workflow.Target != "" || hasMoved),
	}
	if isWorktree {
		b.start = d.startOf(ctx, r)
	}
	b.needed = []string{b.start.Commit, b.base, r.State.Run.Rebased, r.workspace.Base, origin.Commit}
	mayFetch := b.base != "" || d.lease.IsPortable() && home.IsRemote(origin.Project)
	if b.hasSetup || b.start.Caches.Declared != nil || mayFetch {
		b.env = d.stepEnv(ctx, r, false)
		b.start.Caches.Masker = b.env.Masker.ForData()
	}
	return b
}

// startOf says what a run's worktree starts with.
func (d *Driver) startOf(ctx context.Context, r *run) workspace.Start {
	origin := &r.State.Origin
	snapshot := r.State.Run.Snapshot.Commit
	start := workspace.Start{
		Commit:   cmp.Or(snapshot, r.workspace.Base),
		Clone:    pool.Clone{Branch: origin.Branch, Head: cmp.Or(r.State.Run.Rebased, origin.Commit), Tracked: origin.TrackedBranch},
		Scope:    d.scope(r),
		Ships:    d.mayShip(),
		IsFork:   origin.PullRequest != nil && origin.PullRequest.IsFork,
		IsReturn: snapshot != "",
		Caches:   cachesOf(r),
	}
	start.MayHaveMerged = start.IsReturn && d.root.Workflow.Target != ""
	// What is copied is what the user keeps out of git, such as keys, and so is not for another branch's code.
	// Nor is it for a project that may not read the host's files.
	if !origin.Untrusted && !d.hostAccessCheck(ctx)() {
		start.Copies = r.Project.Copy
	}
	return start
}

func (b *workspaceBuild) prepare(ctx context.Context) flow.Prepared {
	// Only setup is broken off. Git, if killed, would leave the slot for the next run to write anew.
	b.start.Setup = b.setUp(ctx)
	prepared, err := b.build(context.WithoutCancel(ctx))
	if err != nil {
		return flow.Prepared{Problem: b.env.Masker.Text("preparing the workspace: " + err.Error())}
	}
	return prepared
}

// setUp returns the function that logs what became of the caches, and runs the project's setup. It is nil if there is neither.
func (b *workspaceBuild) setUp(ctx context.Context) func(notes []string) error {
	if problem := registry.Default.CheckIsolation(nil); b.hasSetup && b.isExposed && problem != nil {
		return func([]string) error {
			return fmt.Errorf("setup would run code that nobody has approved, and %w", problem)
		}
	}
	if !b.hasSetup && b.start.Caches.Declared == nil {
		return nil
	}
	return func(notes []string) error { return setup.Prepare(ctx, b.env, notes, b.isExposed) }
}

// refill runs setup again in a workspace whose cache paths have been removed, and brings back the artifacts that were in those.
func (b *workspaceBuild) refill(ctx context.Context) error {
	s := b.run.workspace
	steady := context.WithoutCancel(ctx)
	notes := []string{"The cache paths were removed while the run waited, since many runs were waiting."}
	if err := s.SetUp(steady, b.setUp(ctx), notes); err != nil {
		return err
	}
	if err := s.Switch(steady, b.run.State.Run.Snapshot.Tree); err != nil {
		return err
	}
	_, err := b.driver.restoreArtifacts(steady, b.run, b.sources)
	return err
}

func (b *workspaceBuild) build(ctx context.Context) (flow.Prepared, error) {
	created, err := b.checkOut(ctx)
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
	var notes []string
	if created.HasLostFiles {
		notes = append(notes, "another run has the path that this run had, so its ignored files have not come back")
	}
	if gone != nil {
		const note = "these artifacts have been removed with the logs or held a secret, and are not in the workspace: %.500s"
		notes = append(notes, fmt.Sprintf(note, strings.Join(gone, ", ")))
	}
	return flow.Prepared{BaseTree: cmp.Or(b.base, created.Tree), Note: strings.Join(notes, "; ")}, nil
}

// checkOut makes the workspace's files. The tree that it returns is the one that a run with no base is measured from.
func (b *workspaceBuild) checkOut(ctx context.Context) (created workspace.Created, err error) {
	r := b.run
	origin := &r.State.Origin
	if b.wasReclaimed {
		b.start.Commit = r.workspace.Kept(ctx, b.start.Commit)
	}
	if r.workspace.Kind == templates.Worktree {
		mirror := workspace.Mirror(b.driver.host.Home, origin.Project, b.env.Secrets)
		if err := b.env.Blobs.Gather(ctx, mirror, r.id(), b.needed...); err != nil {
			return created, err
		}
	}
	created, err = r.workspace.Create(ctx, b.start)
	if err != nil {
		return created, err
	}
	// What setup changed in tracked files is not the run's work, and the checks must not see what will not be delivered.
	if b.start.Setup != nil && b.undoesSetup {
		if err := r.workspace.Switch(ctx, created.Tree); err != nil {
			return created, err
		}
	}
	if b.base == "" && origin.Fork != "" && created.Tree != "" {
		created.Tree, err = r.workspace.Repository().TreeOf(ctx, origin.Fork)
	}
	return created, err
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
