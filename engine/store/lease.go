package store

import (
	"slices"
	"time"
)

// Lease is the right to write a root run and the runs that it calls.
type Lease struct {
	Root string
	// Fence grows with each new driver, and every write checks it.
	Fence int64
	Placement
	// Idle and ExpiresAt are what the last driver expected of the run. They hold in every LeaseState.
	// Idle is set when nothing will happen soon without a person. ExpiresAt is when an approval next expires.
	Idle      bool
	ExpiresAt time.Time
}

// IsOverdue reports whether an approval is past its time.
func (l Lease) IsOverdue(now time.Time) bool { return !l.ExpiresAt.IsZero() && !l.ExpiresAt.After(now) }

// Placement is where a root run is, and where it may go.
type Placement struct {
	State LeaseState
	// Machine holds the run, or did last. It is "" on SQLite, and for a queued run that has not begun.
	Machine string
	// Requirements is what a machine must have to take the run over. It is nil for a run that cannot move.
	Requirements *Requirements
}

// IsPortable reports whether the run can move between machines.
func (p Placement) IsPortable() bool { return p.Requirements != nil }

// Required returns the requirements, which are empty for a run that cannot move.
func (p Placement) Required() Requirements {
	if p.Requirements == nil {
		return ""
	}
	return *p.Requirements
}

// IsAt reports whether a machine holds the run.
func (p Placement) IsAt(machine string) bool {
	return !p.State.IsOpen() && (p.Machine == machine || p.Machine == "")
}

// MayBeTakenBy reports whether a machine holds the run, or may take it over.
func (p Placement) MayBeTakenBy(machine string) bool { return p.State.IsOpen() || p.IsAt(machine) }

// LeaseState says who answers for a root run, and who is to drive it next.
// A run that cannot move is only ever LeaseDriven or LeaseReleased.
//
//	Create                 → Driven, or Queued for any machine
//	TakeLease   any        → Driven
//	Commit      Driven     → Released when the run ends, or its driver leaves
//	                       → Requeued when the driver leaves the run interrupted
//	                       → Queued when the next step needs another kind of machine
//	RequeueRun  Released   → Requeued, or Queued if its machine is lost
//	            Requeued   → Queued if its machine is lost
//	            Driven     → Orphaned if its machine is lost
//	SuspendRun  Requeued   → Released
//	            Queued     → Suspended, which RequeueRun undoes
//	            Orphaned   → OrphanedSuspended, which RequeueRun undoes
type LeaseState int

// The states of a lease.
const (
	// LeaseReleased is a run that rests on its machine with no driver. It waits, or has ended.
	LeaseReleased LeaseState = iota
	// LeaseDriven is a run that a process answers for. If that process is dead, the run was interrupted.
	LeaseDriven
	// LeaseRequeued is a released run with a job that asks its own machine to drive it.
	LeaseRequeued
	// LeaseQueued is a run with a job for any machine that meets its requirements.
	LeaseQueued
	// LeaseSuspended is a run that any such machine may take. It has no job until a person asks for a driver.
	LeaseSuspended
	// LeaseOrphaned is LeaseQueued for a run whose machine was lost while driving it. The next driver must recover the run.
	LeaseOrphaned
	// LeaseOrphanedSuspended is LeaseSuspended for such a run.
	LeaseOrphanedSuspended
	// LeaseDrivenRequeued is rare. The run failed and was requeued, and then the driver that was still there resumed it.
	LeaseDrivenRequeued
)

// leaseColumns is a LeaseState as the table of runs stores it. ready stands for ready_at > 0.
type leaseColumns struct{ driven, open, ready bool }

var columnsOfState = [...]leaseColumns{
	LeaseReleased:          {},
	LeaseDriven:            {driven: true},
	LeaseRequeued:          {ready: true},
	LeaseQueued:            {open: true, ready: true},
	LeaseSuspended:         {open: true},
	LeaseOrphaned:          {driven: true, open: true, ready: true},
	LeaseOrphanedSuspended: {driven: true, open: true},
	LeaseDrivenRequeued:    {driven: true, ready: true},
}

func (s LeaseState) columns() leaseColumns { return columnsOfState[s] }

func (c leaseColumns) state() LeaseState { return LeaseState(slices.Index(columnsOfState[:], c)) }

// HasDriver reports whether a driver took the run and has not released it. That driver may be dead.
func (s LeaseState) HasDriver() bool { return s.columns().driven }

// IsOpen reports whether any machine that meets the run's requirements may take it now.
func (s LeaseState) IsOpen() bool { return s.columns().open }

// HasJob reports whether the run needs a driver, and a job says so.
func (s LeaseState) HasJob() bool { return s.columns().ready }

// withJob returns the state once the run has a job.
func (s LeaseState) withJob() LeaseState {
	columns := s.columns()
	columns.ready = true
	return columns.state()
}

// afterMachineLoss returns the state once the run has been taken from a lost machine.
func (s LeaseState) afterMachineLoss() LeaseState {
	if s.HasDriver() {
		return LeaseOrphaned
	}
	return LeaseQueued
}

// lease reads the lease that a row holds.
func (row *run) lease() Lease {
	columns := leaseColumns{driven: row.Driven, open: row.IsOpen, ready: row.ReadyAt > 0}
	placement := Placement{State: columns.state(), Machine: row.Machine, Requirements: row.Requirements}
	lease := Lease{Root: row.RootID, Fence: row.Fence, Placement: placement, Idle: row.Idle}
	if row.ExpiresAt > 0 {
		lease.ExpiresAt = time.UnixMilli(row.ExpiresAt)
	}
	return lease
}

// setLease puts a lease into the row of a new run. ready_at is set with the run's job, and the first commit sets the rest.
func (row *run) setLease(lease Lease) {
	columns := lease.State.columns()
	row.Fence = lease.Fence
	row.Driven = columns.driven
	row.IsOpen = columns.open
	row.Machine = lease.Machine
	row.Requirements = lease.Requirements
}
