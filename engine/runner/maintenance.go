package runner

import (
	"context"
	"errors"
	"fmt"
	"time"

	"sluice/engine/background"
	"sluice/engine/driver"
)

const (
	maintainEvery = 100 * time.Millisecond
	// Runs that no driver here holds are looked at in every tenth round.
	roundsPerSweep = 10
)

// StartLoops starts all that a server or worker does to keep its runs going.
func (svc *Service) StartLoops(loops *background.Group) {
	loops.Start(svc.maintenanceLoop())
	loops.Start(svc.reserveLoop())
	if svc.store.IsShared() {
		loops.Start(svc.queueLoop(loops))
		// A long log must not hold up the taking of work, so this is a loop of its own.
		loops.Start(background.Loop{Name: "sending logs", Round: svc.sendLateLogs})
	}
}

// maintenanceLoop wakes runs when their time comes or a person signals them, and notices other processes that have died.
func (svc *Service) maintenanceLoop() background.Loop {
	svc.host.RelaysSignals.Store(true)
	rounds := 0
	round := func(ctx context.Context) error {
		isSweep := rounds%roundsPerSweep == 0
		rounds++
		wakeErr := svc.WakeDrivers(ctx)
		// An outage is reported once a second, and not ten times.
		if !isSweep {
			return nil
		}
		sweepErr := svc.Sweep(ctx)
		relayErr := svc.takeRelayedSignals(ctx)
		return errors.Join(wakeErr, sweepErr, relayErr)
	}
	return background.Loop{
		Name:   "tending runs",
		Delay:  maintainEvery,
		Round:  background.Every(maintainEvery, round),
		Finish: func() { svc.host.RelaysSignals.Store(false) },
	}
}

// reserveLoop keeps some disk space in reserve. The maintenance loop cannot do that: it may wait for a commit that waits for space.
func (svc *Service) reserveLoop() background.Loop {
	var warnedAt time.Time
	round := func(context.Context) error {
		isFull := svc.host.Home.MaintainReserve()
		if !isFull || time.Since(warnedAt) <= time.Minute {
			return nil
		}
		warnedAt = time.Now()
		return fmt.Errorf("the disk of %s is full; once its reserve is used up, runs wait until there is room", svc.host.Home)
	}
	return background.Loop{Name: "keeping room", Delay: maintainEvery, Round: background.Every(maintainEvery, round)}
}

func (svc *Service) sendLateLogs(ctx context.Context) (time.Duration, error) {
	if err := svc.host.Files.SendLate(ctx); err != nil {
		return 5 * time.Second, err
	}
	return time.Second, nil
}

// WakeDrivers wakes this process's drivers whose timer is due, or whose run has a signal.
func (svc *Service) WakeDrivers(ctx context.Context) error {
	if hasDrivers := svc.activateDue(); !hasDrivers {
		return nil
	}
	roots, err := svc.store.Signalled(ctx)
	if err != nil {
		return err
	}
	for _, root := range roots {
		svc.Wake(root)
	}
	return nil
}

// activateDue activates the parked drivers whose timer is due. It reports whether this process has any driver.
func (svc *Service) activateDue() bool {
	svc.mutex.Lock()
	defer svc.mutex.Unlock()
	for _, d := range svc.parked {
		if d.NextTimer().Sub(svc.host.Now()) < driver.Moment/2 {
			svc.activate(d)
		}
	}
	return len(svc.parked)+len(svc.active) > 0
}

// takeRelayedSignals gives a driver to the runs of this machine that were signalled on another.
func (svc *Service) takeRelayedSignals(ctx context.Context) error {
	roots, err := svc.store.Signalled(ctx)
	if err != nil {
		return err
	}
	for _, root := range roots {
		head, err := svc.store.Head(ctx, root)
		// The sender of a signal to a portable run has inserted a queue job for it.
		if err != nil || head.Lease.IsPortable() || !head.Lease.IsAt(svc.store.Machine) {
			continue
		}
		if signal := svc.awaitedSignal(ctx, root); signal != 0 {
			_ = svc.ensureDriver(ctx, root, signal) // The sender is told that nobody answers.
		}
	}
	return nil
}

// Sweep looks after the runs that no driver here holds: those whose process may have died, and those with an approval about to expire.
func (svc *Service) Sweep(ctx context.Context) error {
	roots, err := svc.store.RunsToReconcile(ctx, svc.host.Now().Add(time.Minute))
	if err != nil || len(roots) == 0 {
		return err
	}
	registry, err := svc.projects.Registry(ctx)
	if err != nil {
		return err
	}
	for _, root := range roots {
		if svc.holdsLease(root) {
			continue
		}
		// Errors are dropped. A damaged run says so to whoever opens it, and must not keep the others waiting.
		head, err := svc.store.Head(ctx, root)
		switch {
		case err != nil:
		case head.Lease.State.HasDriver() || registry.NameOf(head.Project) == "":
			_ = svc.reconcileRoot(ctx, root)
		case head.Lease.ExpiresAt.After(svc.host.Now()):
			_ = svc.ensureDriver(ctx, root, 0)
		default:
			_ = svc.resumeInterrupted(ctx, root)
		}
	}
	return nil
}
