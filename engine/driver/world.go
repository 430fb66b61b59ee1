package driver

import (
	"context"
	"time"

	"sluice/engine/flow"
	"sluice/engine/sandbox"
	"sluice/engine/steps"
	"sluice/engine/steps/registry"
	"sluice/engine/workspace"
	"sluice/policies"
	"sluice/templates"
)

// runWorkspace is a workspace, with its snapshot for as long as one round of decisions lasts.
type runWorkspace struct {
	*workspace.Workspace
	seen     bool
	snapshot flow.Snapshot
	// missing is set if the workspace could not be made on this machine.
	fault, missing error
	// lent is set while a merge has the workspace, and puts other files in it for a time.
	lent bool
	// quietUntil is how long the snapshot may stand. hadFolderStep is set if a step that stays in its folder has started or ended since.
	quietUntil    time.Time
	hadFolderStep bool
	// atWork counts the other steps that are running, and hasWorked is set if one has since the snapshot.
	atWork    int
	hasWorked bool
	// setupFacts holds the digests of what setup made, which the steps with sources share.
	setupFacts steps.Memo
}

func (s *runWorkspace) enter(n *templates.Node) {
	if staysInFolder(n) {
		s.hadFolderStep = true
		return
	}
	s.atWork++
	s.hasWorked = true
	s.lent = n.Kind.Rechecks()
	if !s.lent {
		s.Enter(activityOf(n))
	}
}

func (s *runWorkspace) leave(n *templates.Node) {
	if staysInFolder(n) {
		s.hadFolderStep = true
		return
	}
	s.atWork--
	s.lent = false
	if !n.Kind.Rechecks() {
		s.Leave(activityOf(n))
	}
}

// activityOf says how the files count that a node's step creates.
func activityOf(n *templates.Node) workspace.Activity {
	if n.Kind.Verifies() || n.Kind.Delivers() {
		return workspace.Checking
	}
	// An agent that cannot write must not make the files of a check beside it part of the tree.
	if n.IsAgent() && !n.IsWritingAgent() && registry.Default.WouldIsolate(n, true) {
		return workspace.Checking
	}
	return workspace.Editing
}

type measuredChange struct {
	from, to string
	policies.Change
}

func (d *Driver) workspaceOf(origin *flow.Origin) *runWorkspace {
	owner := origin.Workspace.Owner
	if d.workspaces[owner] == nil {
		d.workspaces[owner] = &runWorkspace{Workspace: workspace.New(d.host.Home, origin, d.version.Byproducts)}
		d.workspaces[owner].Spared = d.preservedPaths()
		d.workspaces[owner].Download = d.downloader(origin)
	}
	return d.workspaces[owner]
}

func (s *runWorkspace) canSandbox() bool { return s.CheckSandbox() == nil }

func (f *runTree) forgetSnapshots() {
	for _, s := range f.workspaces {
		s.seen = false
	}
}

// world looks at a run's workspace, so that every decision is made on the files as they are.
func (d *Driver) world(ctx context.Context, r *run, fact flow.Fact) flow.World {
	r.withheld = d.withheld(ctx)
	world := flow.World{Now: d.host.Now(), Unattended: d.unattended, Withheld: r.withheld, CanSandbox: r.workspace.canSandbox}
	world.LacksHostAccess = d.hostAccessCheck(ctx)()
	world.Pushed = d.pushedChange(ctx)
	world.Environment = func(query flow.EnvironmentQuery) (flow.EnvironmentFacts, error) {
		return d.lookAtEnvironment(ctx, query)
	}
	world.CommittedSettings = func() *templates.Project { return d.host.Admission.Settings(ctx, r.State.Origin.Project) }
	world.Admit = func(n *templates.Node) string { return d.admit(r, n) }
	world.ServicesHold = d.services.Hold
	world.LacksNetworkLimit = func() bool { return sandbox.CheckNamespaces() != nil }
	if d.lease.IsPortable() {
		world.Fits = d.fits
	}
	if r.Metered {
		world.Ledger, world.Lineage = d.ledger(ctx, r, world.Now), d.lineageSpend(ctx, r)
	}
	world.Mask = func(text string) string {
		d.fail(d.loadSecrets(context.WithoutCancel(ctx), false))
		return d.masker.Text(text)
	}
	for caller := d.callerOf(r); caller != nil; caller = d.callerOf(caller) {
		world.Callers = append(world.Callers, caller.StateMachine)
	}
	base, exists := r.State.Run.BaseTree, r.State.Run.Prepared
	if prepared, ok := fact.(flow.Prepared); ok {
		base, exists = prepared.BaseTree, prepared.Problem == ""
	}
	if exited, ok := fact.(flow.Exited); ok && exited.Result.Rebase != nil {
		base = exited.Result.Rebase.Tree
	} else if rebased, ok := fact.(flow.Rebased); ok {
		base = rebased.Tree
	}
	s := r.workspace
	isFinal := r.State.Run.Status.IsFinal()
	if isFinal && s.Owner == r.id() {
		// With the lock held, no other run can take the slot after this look.
		s.Hold()
		world.Reclaimed = s.IsReclaimed()
	}
	needsLook := !s.seen && !s.lent && !s.isQuiet()
	if owner := d.runs[s.Owner]; r.State.Run.Prepared && !isFinal && needsLook && s.missing == nil && owner != nil && s.IsLost() {
		d.rebuild(ctx, owner)
	}
	if s.missing != nil {
		world.Fault = s.missing.Error()
		return world
	}
	if !exists || s.Kind == templates.NoWorkspace || world.Reclaimed {
		return world
	}
	// A snapshot that is broken off would read as a broken workspace.
	ctx = context.WithoutCancel(ctx)
	if !s.seen && !s.lent && !s.isQuiet() {
		s.seen = true
		begun := time.Now()
		s.hadFolderStep = false
		s.hasWorked = s.atWork > 0
		s.snapshot, s.fault = s.Snapshot(ctx)
		s.quietUntil = time.Now().Add(quietFor(time.Since(begun)))
	}
	if tree := s.snapshot.Tree; s.fault == nil && (r.change.from != base || r.change.to != tree) {
		var change policies.Change
		if change, s.fault = r.measure(ctx, base, tree); s.fault == nil {
			r.change = measuredChange{from: base, to: tree, Change: change}
		}
	}
	world.Change = r.change.Change
	if s.fault != nil {
		world.Fault = "the workspace cannot be snapshotted: " + world.Mask(s.fault.Error())
	} else {
		world.Snapshot = s.snapshot
	}
	return world
}

func (r *run) measure(ctx context.Context, from, to string) (policies.Change, error) {
	diff, err := r.workspace.Diff(ctx, from, to)
	if err != nil {
		return policies.Change{}, err
	}
	change := r.Policies.ClassifyChange(diff.Files, diff.Deleted, diff.Lines)
	change.WeakenedTests, err = r.workspace.WeakenedTests(ctx, from, to, diff)
	return change, err
}
