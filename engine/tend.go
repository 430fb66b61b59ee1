package engine

import (
	"context"
	"errors"
	"fmt"
	"time"

	"sluice/engine/driver"
	"sluice/engine/flow"
	"sluice/engine/store"
)

const (
	tendEvery = 100 * time.Millisecond
	// Runs that no driver here holds are looked at on every tenth round.
	roundsPerSweep = 10
	retainEvery    = 30 * time.Second
)

// ResumeInterrupted continues the runs of the registered projects that lost their driver. It passes no pause and no gate.
func (e *Engine) ResumeInterrupted(ctx context.Context) (resumed []string, err error) {
	registry, err := e.Registry(ctx)
	if err != nil {
		return nil, err
	}
	var problems []error
	for _, status := range []flow.RunStatus{flow.Paused, flow.NeedsHuman} {
		runs, err := e.Runs(ctx, store.Filter{Projects: registry.Paths(), Status: status, Called: true})
		problems = append(problems, err)
		for _, run := range runs {
			root := run.ID
			if run.Parent != nil {
				root = run.Parent.Root
			}
			if !run.Interrupted {
				continue
			}
			if head, err := e.store.Head(ctx, root); err == nil && !head.Lease.IsAt(e.store.Machine) {
				continue
			}
			err := e.takeUp(ctx, root)
			if _, refused := errors.AsType[Refusal](err); err == nil {
				resumed = append(resumed, root)
			} else if !refused && !errors.Is(err, driver.ErrElsewhere) {
				problems = append(problems, fmt.Errorf("run %s: %w", root, err))
			}
		}
	}
	return resumed, errors.Join(problems...)
}

// takeUp ends an interruption, and no pause.
func (e *Engine) takeUp(ctx context.Context, root string) error {
	return e.signal(ctx, root, store.Signal{Run: root, Resume: &flow.Resume{Actor: flow.EngineActor, KeepPause: true}})
}

// Tend does a server's waiting until ctx ends: it wakes runs when their time comes or a person signals them,
// takes on approvals that are about to expire, notices other processes that died, and applies retention.
func (e *Engine) Tend(ctx context.Context, report func(error)) {
	e.host.RelaysSignals.Store(true)
	defer e.host.RelaysSignals.Store(false)
	e.working.Go(func() {
		for pause(ctx, retainEvery, e.life.Done()) == nil && e.life.Err() == nil {
			if !e.ClaimRetention() {
				continue
			}
			if _, err := e.Retain(ctx); err != nil && ctx.Err() == nil {
				report(err)
			}
		}
	})
	if e.store.IsShared() {
		e.working.Go(func() { e.keepWitnessing(ctx, report) })
	}
	for round := 0; pause(ctx, tendEvery, nil) == nil; round++ {
		err := e.wakeDrivers(ctx)
		if round%roundsPerSweep == 0 {
			if err = errors.Join(err, e.sweep(ctx), e.takeRelayed(ctx)); err != nil {
				report(err)
			}
		}
	}
}

// tendReserve has a loop of its own, since Tend can wait for a commit that waits for room.
func (e *Engine) tendReserve(ctx context.Context, report func(error)) {
	var warnedAt time.Time
	for pause(ctx, tendEvery, nil) == nil {
		if e.config.Home.MaintainReserve() && time.Since(warnedAt) > time.Minute {
			warnedAt = time.Now()
			report(fmt.Errorf("the disk of %s is full; once its reserve is used up, runs wait until there is room", e.config.Home))
		}
	}
}

func (e *Engine) wakeDrivers(ctx context.Context) error {
	e.mutex.Lock()
	for _, d := range e.parked {
		if d.NextTimer().Sub(e.host.Now()) < driver.Moment/2 {
			e.launch(d)
		}
	}
	holdsAny := len(e.parked)+len(e.drivers) > 0
	e.mutex.Unlock()
	if !holdsAny {
		return nil
	}
	roots, err := e.store.Signalled(ctx)
	for _, root := range roots {
		e.wake(root)
	}
	return err
}

// takeRelayed gives a driver to the runs of this machine that were signalled on another.
func (e *Engine) takeRelayed(ctx context.Context) error {
	roots, err := e.store.Signalled(ctx)
	for _, root := range roots {
		// One that roams comes with a job.
		if head, err := e.store.Head(ctx, root); err != nil || head.Lease.IsPortable || !head.Lease.IsAt(e.store.Machine) {
			continue
		}
		if signal := e.liveSignal(ctx, root); signal != 0 {
			_ = e.attend(ctx, root, signal) // Its sender is told that nobody answers.
		}
	}
	return err
}

func (e *Engine) sweep(ctx context.Context) error {
	roots, err := e.store.RunsToReconcile(ctx, e.host.Now().Add(time.Minute))
	if len(roots) == 0 || err != nil {
		return err
	}
	registry, err := e.Registry(ctx)
	for _, root := range roots {
		if e.holds(root) {
			continue
		}
		// A damaged run says so to whoever opens it, and must not keep the others waiting.
		switch head, err := e.store.Head(ctx, root); {
		case err != nil:
		case head.Lease.Driven || registry.NameOf(head.Project) == "":
			_ = e.putStraight(ctx, root)
		case head.Lease.ExpiresAt.After(e.host.Now()):
			_ = e.attend(ctx, root, 0)
		default:
			_ = e.takeUp(ctx, root)
		}
	}
	return err
}

// Drain refuses new runs, lets the running steps finish and starts no more. It returns once they have, or ctx ends.
// Past Config.DrainGrace it waits only for steps that are not idempotent.
// Runs with work left are marked as interrupted, for the next server to resume.
func (e *Engine) Drain(ctx context.Context) error {
	for begun := time.Now(); ; {
		e.mutex.Lock()
		if !e.draining {
			close(e.drainBegun)
			e.working.Go(func() { e.host.Member.Withdraw(ctx) })
		}
		e.draining = true
		for _, d := range e.parked {
			e.launch(d)
		}
		mustFinish := false
		for _, d := range e.drivers {
			d.Drain()
			mustFinish = mustFinish || d.MustFinish()
		}
		left, rested := len(e.drivers)+e.arriving, e.rested
		e.mutex.Unlock()
		if left == 0 {
			return nil
		}
		if grace := e.config.DrainGrace; grace > 0 && time.Since(begun) > grace && !mustFinish {
			return errors.New("idempotent steps are still running")
		}
		if err := pause(ctx, time.Second, rested); err != nil {
			return err
		}
	}
}

// IsDraining reports whether Drain has been called.
func (e *Engine) IsDraining() bool {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	return e.draining
}

// Load counts the root runs that this process drives, and those that it only keeps a timer for.
func (e *Engine) Load() (driven, parked int) {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	return len(e.drivers), len(e.parked)
}
