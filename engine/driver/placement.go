package driver

import (
	"context"
	"errors"
	"slices"
	"time"

	"sluice/engine/cluster"
	"sluice/engine/flow"
	"sluice/engine/store"
	"sluice/engine/workspace"
)

// portability is what a driver keeps for a run that can move between machines.
type portability struct {
	// term is the machine's, as of the last time that the fence was seen to hold.
	term int
	// signalsOnly is set if this process may only pass on what a person has said, and start no step.
	signalsOnly bool
	// sent holds the last snapshot of each workspace that other machines can get.
	sent map[string]string
}

// checkLease makes sure that the run is still this driver's.
// It asks the database only after the machine's lease has lapsed, as when it was frozen.
func (d *Driver) checkLease(ctx context.Context) error {
	if !d.lease.IsPortable() {
		return nil
	}
	term, err := d.host.stillHolds(ctx, d.lease, d.term)
	if err != nil {
		return err
	}
	d.term = term.Number
	return nil
}

func (h *Host) stillHolds(ctx context.Context, lease store.Lease, since int) (cluster.Term, error) {
	term, err := h.Member.Term(ctx)
	if err != nil || term.Number == since {
		return term, err
	}
	head, err := h.Store.Head(ctx, lease.Root)
	if err == nil && head.Lease.Fence != lease.Fence {
		err = store.ErrFenced
	}
	return term, err
}

// permit returns what a step asks just before its process starts. A machine can freeze after any such look, so where
// there is another to take over, the process gets a time after which it must not start.
func (d *Driver) permit() func(context.Context) (time.Time, error) {
	if !d.lease.IsPortable() {
		return nil
	}
	host := d.host
	lease := d.lease
	since := d.term
	return func(ctx context.Context) (time.Time, error) {
		term, err := host.stillHolds(ctx, lease, since)
		if !host.Member.HasPeers.Load() {
			return time.Time{}, err
		}
		return term.Until, err
	}
}

// IsPortable reports whether another machine can take the run over.
func (d *Driver) IsPortable() bool { return d.isPortable }

// IsQueued reports whether the run was stored for any machine to take, so that this driver has nothing to do.
func (d *Driver) IsQueued() bool { return d.lock == nil }

func (d *Driver) fits(labels []string) bool {
	return !d.signalsOnly && cluster.Lacking(store.RequirementsOf(labels...), d.host.Member.Labels) == nil
}

// wantedElsewhere returns the labels of a step that waits for another machine, or nil.
func (d *Driver) wantedElsewhere() []string {
	var first *run
	for _, r := range d.runs {
		if r.WantedLabels() != nil && (first == nil || r.id() < first.id()) {
			first = r
		}
	}
	if first == nil {
		return nil
	}
	return first.WantedLabels()
}

// nextPlacement returns the placement of a run that is released with work to do, or nil.
func (d *Driver) nextPlacement() *store.Placement {
	next := d.lease.Placement
	if !next.IsPortable() || d.root.State.Run.Status.IsFinal() {
		return nil
	}
	if labels := d.wantedElsewhere(); labels != nil {
		next.State = store.LeaseQueued
		next.Requirements = new(cluster.WithLabels(next.Required(), labels))
		return &next
	}
	if slices.ContainsFunc(d.live(), func(r *run) bool { return r.State.Run.Interrupted }) {
		next.State = store.LeaseRequeued
		return &next
	}
	return nil
}

// ensureWorkspace makes the workspace of a run that was last on another machine, or was restored from a backup, from its latest snapshot.
// If that fails, so does the run, and a resume tries again.
func (d *Driver) ensureWorkspace(ctx context.Context, r *run) {
	here := flow.Placed{Machine: d.host.Store.Machine, Name: d.host.Name}
	if r.workspace.Owner != r.id() {
		return
	}
	if !d.lease.IsPortable() {
		if r.State.Run.Prepared && (r.workspace.IsRestored() || !r.State.Run.Status.IsFinal() && r.workspace.IsLost()) {
			d.rebuild(ctx, r)
		}
		return
	}
	d.sent[r.id()] = r.State.Run.Snapshot.Commit
	if r.State.Run.Placed.Machine == here.Machine || d.signalsOnly && !r.State.Run.Prepared {
		return
	}
	if !r.State.Run.Prepared || d.rebuild(ctx, r) {
		r.arrival = &here
	}
}

func (d *Driver) rebuild(ctx context.Context, r *run) bool {
	if problem := d.newBuild(ctx, r, true).prepare(ctx).Problem; problem != "" {
		r.workspace.missing = errors.New(problem)
	}
	return r.workspace.missing == nil
}

// sendSnapshots comes before a commit, so that no event names files which only this machine has.
func (d *Driver) sendSnapshots(ctx context.Context) error {
	mirror := workspace.Mirror(d.host.Home, d.root.State.Origin.Project, nil)
	for i := 0; d.lease.IsPortable() && mirror != nil && i < len(d.changed); i++ {
		r := d.changed[i]
		commit, earlier := r.State.Run.Snapshot.Commit, d.sent[r.workspace.Owner]
		if commit == "" || commit == earlier || commit == r.workspace.Base {
			continue
		}
		if earlier == "" {
			earlier = r.workspace.Base
		}
		if err := d.host.Files.SendSnapshot(context.WithoutCancel(ctx), d.lease, d.Root(), mirror, commit, earlier); err != nil {
			return err
		}
		d.sent[r.workspace.Owner] = commit
	}
	return nil
}
