package runner

import (
	"context"
	"errors"
	"time"

	"sluice/engine/background"
)

// Drain refuses new runs, lets the running steps finish and starts no more. It returns once they have finished, or ctx ends.
// Past Options.DrainGrace it waits only for steps that are not idempotent.
// Runs with work left are marked as interrupted, for the next server to resume.
func (svc *Service) Drain(ctx context.Context) error {
	begun := time.Now()
	for {
		progress := svc.drainDrivers(ctx)
		if progress.runsLeft == 0 {
			return nil
		}
		grace := svc.options.DrainGrace
		if grace > 0 && time.Since(begun) > grace && !progress.mustFinish {
			return errors.New("idempotent steps are still running")
		}
		if err := background.Sleep(ctx, time.Second, progress.changed); err != nil {
			return err
		}
	}
}

type drainProgress struct {
	runsLeft int
	// mustFinish is set while a step that is not idempotent is running.
	mustFinish bool
	changed    <-chan struct{}
}

// drainDrivers tells every driver to start no more steps.
func (svc *Service) drainDrivers(ctx context.Context) drainProgress {
	svc.mutex.Lock()
	defer svc.mutex.Unlock()
	if !svc.isDraining {
		svc.isDraining = true
		close(svc.drainBegun)
		svc.tasks.Go("withdrawing the machine", func(context.Context) error {
			svc.host.Member.Withdraw(ctx)
			return nil
		})
	}
	for _, d := range svc.parked {
		svc.activate(d)
	}
	progress := drainProgress{runsLeft: len(svc.active) + svc.arriving, changed: svc.driverEnded}
	for _, d := range svc.active {
		d.Drain()
		progress.mustFinish = progress.mustFinish || d.MustFinish()
	}
	return progress
}

// IsDraining reports whether Drain has been called.
func (svc *Service) IsDraining() bool {
	svc.mutex.Lock()
	defer svc.mutex.Unlock()
	return svc.isDraining
}
