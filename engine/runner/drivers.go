package runner

import (
	"context"
	"errors"

	"sluice/engine/background"
	"sluice/engine/cluster"
	"sluice/engine/driver"
	"sluice/engine/flow"
	"sluice/engine/goals/backlog"
	"sluice/engine/machines"
	"sluice/engine/pin"
	"sluice/engine/store"
)

// NewRun is a run that has been checked and is ready to be stored.
type NewRun struct {
	Version *pin.Version
	// StateMachine has taken the run's first events, which Output holds.
	StateMachine *flow.StateMachine
	Output       flow.Output
	Placement    store.Placement
	// Claim is set if the run is a goal's. It is stored in the same transaction.
	Claim *backlog.Claim
}

// Create stores a run. It returns the run's driver, which the caller must pass to Drive.
func (svc *Service) Create(ctx context.Context, run NewRun) (*driver.Driver, error) {
	return driver.Create(ctx, svc.host, run.Version, run.StateMachine, run.Output, run.Placement, run.Claim)
}

// Drive sets a driver to work, here or in a background process.
func (svc *Service) Drive(d *driver.Driver) error {
	if d.IsQueued() {
		return nil
	}
	if svc.options.Detach {
		return d.HandOver(svc.options.Background)
	}
	svc.mutex.Lock()
	defer svc.mutex.Unlock()
	svc.activate(d)
	return nil
}

// activate gives a driver a goroutine. The caller holds the mutex.
func (svc *Service) activate(d *driver.Driver) {
	root := d.Root()
	svc.active[root] = d
	delete(svc.parked, root)
	delete(svc.failures, root)
	if svc.isDraining {
		d.Drain()
	}
	svc.tasks.Go("driving a run", func(ctx context.Context) error {
		shouldPark, err := svc.driveUntilIdle(ctx, d)
		svc.deactivate(d, shouldPark, err)
		return nil
	})
}

// driveUntilIdle drives a run for as long as this process stays with it. Unless the driver is to be parked, it lets the run go.
func (svc *Service) driveUntilIdle(ctx context.Context, d *driver.Driver) (shouldPark bool, err error) {
	hasTimer, err := d.Drive(ctx, svc.idlePolicy())
	if err != nil {
		svc.reportFailure(d.Root(), err)
		return false, err
	}
	if hasTimer && svc.options.Serving {
		return true, nil
	}
	return false, background.Safely(func() error { return svc.release(d, hasTimer) })
}

func (svc *Service) idlePolicy() driver.IdlePolicy {
	switch {
	case svc.options.Serving:
		return driver.UntilQuiet
	case svc.options.Stay || svc.options.Background == nil:
		return driver.UntilNoTimer
	default:
		return driver.UntilIdle
	}
}

// release gives up a run's lease, or passes it to a background process if the run has a timer left.
func (svc *Service) release(d *driver.Driver, hasTimer bool) error {
	switch {
	case !hasTimer:
		return d.Release(svc.tasks.Context())
	case svc.options.Background != nil:
		return d.HandOver(svc.options.Background)
	default:
		return d.Abandon()
	}
}

func (svc *Service) reportFailure(root string, cause error) {
	if svc.options.Failed != nil {
		svc.options.Failed(&Stopped{Run: root, Cause: cause})
	}
}

// deactivate records that a driver's goroutine is ending.
func (svc *Service) deactivate(d *driver.Driver, shouldPark bool, failure error) {
	svc.mutex.Lock()
	defer svc.mutex.Unlock()
	root := d.Root()
	// The lease is free already, so the run may have a new driver.
	if svc.active[root] == d {
		delete(svc.active, root)
	}
	if shouldPark {
		svc.parked[root] = d
	} else if failure != nil {
		svc.failures[root] = &Stopped{Run: root, Cause: failure}
	}
	close(svc.driverEnded)
	svc.driverEnded = make(chan struct{})
}

// LocalStatus is what this process knows of a root run's driver.
type LocalStatus struct {
	IsActive, IsParked bool
	// Failure is why the run's last driver here stopped, if that was an error.
	Failure error
	// Changed is closed when any driver of this process ends.
	Changed <-chan struct{}
}

// Local returns what this process knows of a root run's driver.
func (svc *Service) Local(root string) LocalStatus {
	svc.mutex.Lock()
	defer svc.mutex.Unlock()
	return LocalStatus{
		IsActive: svc.active[root] != nil,
		IsParked: svc.parked[root] != nil,
		Failure:  svc.failures[root],
		Changed:  svc.driverEnded,
	}
}

// holdsLease reports whether this process has a root run's lease.
func (svc *Service) holdsLease(root string) bool {
	local := svc.Local(root)
	return local.IsActive || local.IsParked
}

// Load counts the root runs that this process drives, and those that it only keeps a timer for.
func (svc *Service) Load() (active, parked int) {
	svc.mutex.Lock()
	defer svc.mutex.Unlock()
	return len(svc.active), len(svc.parked)
}

// HasFreeSlot reports whether this machine may begin another run.
func (svc *Service) HasFreeSlot() bool {
	svc.mutex.Lock()
	defer svc.mutex.Unlock()
	slots := svc.machines.Self.Slots
	return slots == machines.AnyNumber || len(svc.active)+svc.arriving < slots
}

// Wake has this process's driver of a run look for signals. It reports whether there is such a driver.
func (svc *Service) Wake(root string) bool {
	svc.mutex.Lock()
	defer svc.mutex.Unlock()
	if d := svc.parked[root]; d != nil {
		svc.activate(d)
	} else if d := svc.active[root]; d != nil {
		d.Wake()
	}
	return svc.active[root] != nil
}

// ensureDriver makes sure that some process drives a run. signal is the id of the caller's own signal, or 0.
func (svc *Service) ensureDriver(ctx context.Context, root string, signal int64) error {
	if svc.Wake(root) {
		return nil
	}
	claimed, err := driver.Claim(ctx, svc.host, root)
	if errors.Is(err, driver.ErrDriven) {
		return nil
	}
	if err != nil {
		return err
	}
	d, err := svc.open(ctx, claimed, signal)
	if err != nil {
		return err
	}
	if claimed.State.HasJob() {
		d.ResumeInterrupted()
	}
	return svc.Drive(d)
}

// open loads a claimed run, and drops all its signals but one.
// A decision whose sender was killed must not take effect under someone's later resume. A sender that is alive sends again.
func (svc *Service) open(ctx context.Context, claimed *driver.Claimed, signal int64) (*driver.Driver, error) {
	d, err := claimed.Open(ctx)
	if err != nil {
		return nil, err
	}
	if err := svc.store.ForgetOthers(ctx, claimed.Root, signal); err != nil {
		abandonErr := d.Abandon()
		return nil, errors.Join(err, abandonErr)
	}
	return d, nil
}

// Adopt drives a run whose lock another process has handed over, until the run needs no driver or ctx ends.
func (svc *Service) Adopt(ctx context.Context, root string, descriptor uintptr) error {
	lock, err := driver.InheritLock(svc.host.Home, root, descriptor)
	if err != nil {
		return err
	}
	claimed, err := driver.Inherit(ctx, svc.host, root, lock)
	if err != nil {
		return err
	}
	d, err := claimed.Open(ctx)
	if err != nil {
		return err
	}
	hasTimer, err := d.Drive(ctx, driver.UntilNoTimer)
	if err != nil {
		return &Stopped{Run: root, Cause: err}
	}
	return svc.release(d, hasTimer)
}

// HaltPortable stops the steps of every run that another machine may take over. It is called when this machine's lease lapses.
func (svc *Service) HaltPortable() {
	svc.mutex.Lock()
	defer svc.mutex.Unlock()
	for _, d := range svc.active {
		if d.IsPortable() {
			d.Halt(cluster.ErrLapsed)
		}
	}
}
