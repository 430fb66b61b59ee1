package driver

import (
	"context"
	"fmt"
	"runtime/debug"
	"time"

	"sluice/engine/background"
	"sluice/engine/flow"
	"sluice/engine/home"
	"sluice/engine/store"
)

const (
	// pollEvery is how soon a driver sees a signal or a freed lock from another process.
	pollEvery = 50 * time.Millisecond
	// pingEvery is how often a driver whose signals are relayed makes sure of its database.
	pingEvery = 2 * time.Second
	// A database that is away for longer than this stops the run, even while no step ends.
	outageLimit = 10 * time.Second
	// A run that waits for a person is not worth staying for a timer that is further off than this.
	soon = 30 * time.Second
)

// IdlePolicy says how long Drive stays with a run that only has timers left.
type IdlePolicy int

// The idle policies.
const (
	// UntilIdle stays until the run waits for a person and has no timer that is due soon.
	UntilIdle IdlePolicy = iota
	// UntilNoTimer stays for every timer.
	UntilNoTimer
	// UntilQuiet stays only for a timer that is due within a Moment. Drive can be called again when it is.
	UntilQuiet
)

// Moment is the wait for which a quiet run keeps its goroutine.
const Moment = 2 * time.Second

// Drain has the driver start nothing more, and leave once its steps have ended. The run is then interrupted.
func (d *Driver) Drain() {
	d.draining.Store(true)
	d.Wake()
}

// MustFinish reports whether a step is under way that is not idempotent, and so should not be broken off.
func (d *Driver) MustFinish() bool { return d.withEffects.Load() > 0 }

// NextTimer returns when time alone next moves the run on, or zero.
func (d *Driver) NextTimer() time.Time { return earliest(d.nextTimers()) }

// mayLeave reports whether Drive is done, and whether a timer is then left for which the run needs a driver.
func (d *Driver) mayLeave(policy IdlePolicy) (leave, timerLeft bool) {
	work, expiry := d.nextTimers()
	switch next := earliest(work, expiry); {
	case d.unattended:
		return len(d.running) == 0, false
	case len(d.running) == 0 && d.wantedElsewhere() != nil:
		return true, false
	case policy == UntilIdle:
		return d.lease.Idle, !work.IsZero()
	case policy == UntilQuiet && !next.IsZero():
		return len(d.running) == 0 && !d.waitsForOthers() && !d.keepsServices() && next.Sub(d.host.Now()) > Moment, true
	default:
		return d.lease.Idle && next.IsZero(), false
	}
}

// Drive drives the run until it ends or waits. It reports whether a timer is left, for which the caller must find a driver.
// After an error, the steps are dead, the lock is free, and the next driver finds the run interrupted.
func (d *Driver) Drive(ctx context.Context, policy IdlePolicy) (timerLeft bool, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = &background.PanicError{Value: cause, Stack: debug.Stack()}
		}
		if err != nil {
			d.stopAll()
			d.noteFault(err)
			d.unlockAll()
			_ = Unlock(d.lock)
		}
		d.leaveQueue()
	}()
	poll := time.NewTicker(pollEvery)
	defer poll.Stop()
	alarm := time.NewTimer(0)
	defer alarm.Stop()
	d.lastPoll = time.Now()
	d.lastReview = d.lastPoll
	d.unattended = d.draining.Load()
	// Signals come first, so that a cancel is not beaten by the step that it is meant to prevent.
	if err := d.poll(ctx); err != nil {
		return false, err
	}
	if d.resumes && !d.unattended {
		d.feedAll(ctx, flow.Resume{Actor: flow.EngineActor, KeepPause: true})
	}
	d.resumes = false
	d.feedAll(ctx, flow.Tick{})
	for {
		if d.draining.Load() && !d.unattended {
			d.unattended = true
			d.feedAll(ctx, flow.Tick{})
		}
		if err := d.flush(ctx); err != nil {
			return false, err
		}
		if leave, timerLeft := d.mayLeave(policy); leave {
			d.releaseAllWorkspaces(ctx)
			return timerLeft, nil
		}
		isStopped, err := d.await(ctx, poll, alarm)
		if err != nil {
			return false, err
		}
		if isStopped {
			d.releaseAllWorkspaces(ctx)
			work, _ := d.nextTimers()
			return !work.IsZero(), nil
		}
	}
}

// await waits for the next thing to happen, and hands it to the runs. It reports whether ctx has ended while the run is idle.
func (d *Driver) await(ctx context.Context, poll *time.Ticker, alarm *time.Timer) (isStopped bool, err error) {
	alarm.Stop()
	if next := d.NextTimer(); !next.IsZero() {
		// The wall clock decides what is due, and it runs on while the machine sleeps.
		alarm.Reset(min(next.Sub(d.host.Now()), time.Second))
	}
	select {
	case done := <-d.finished:
		err = d.collect(ctx, done)
	case <-d.granted:
		d.startGranted(ctx)
	case <-alarm.C:
		d.tick(ctx)
	case <-poll.C:
		err = d.pollIfDue(ctx)
	case <-d.wake:
		err = d.poll(ctx)
		d.retryWithheld(ctx)
	case <-d.life.Done():
		err = context.Cause(d.life)
	case <-ctx.Done():
		if d.lease.Idle {
			return true, nil
		}
		err = context.Cause(ctx)
	}
	return false, err
}

// pollIfDue spares the database most polls where the process relays signals.
func (d *Driver) pollIfDue(ctx context.Context) error {
	if err := d.checkLease(ctx); err != nil {
		return err
	}
	d.forgetSnapshots()
	if !d.host.RelaysSignals.Load() || d.wantsLock() || time.Since(d.lastPoll) > pingEvery {
		if err := d.poll(ctx); err != nil {
			return err
		}
	}
	d.retryWithheld(ctx)
	d.reviewDeployments(ctx)
	return nil
}

func earliest(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

func (d *Driver) nextTimers() (work, expiry time.Time) {
	for _, r := range d.runs {
		work, expiry = earliest(work, r.NextWork()), earliest(expiry, r.NextExpiry())
	}
	return work, expiry
}

func (d *Driver) tick(ctx context.Context) {
	for _, r := range d.live() {
		if due := earliest(r.NextWork(), r.NextExpiry()); !due.IsZero() && !due.After(d.host.Now()) {
			d.feed(ctx, r, flow.Tick{})
		}
	}
}

func (d *Driver) wantsLock() bool {
	for _, r := range d.runs {
		if r.WantsLock() {
			return true
		}
	}
	return false
}

func (d *Driver) isIdle(nextWork time.Time) bool {
	status := d.root.State.Run.Status
	timerIsNear := !nextWork.IsZero() && nextWork.Sub(d.host.Now()) <= soon
	return status.IsFinal() || status.WaitsForPerson() && !timerIsNear && !d.waitsForOthers()
}

// commit keeps the batch, and the running steps, while the disk is full.
func (d *Driver) commit(ctx context.Context, batch store.Batch) error {
	for {
		err := d.host.Store.Commit(ctx, batch)
		if !store.IsFull(err) || !d.host.WaitsForRoom {
			return err
		}
		if !home.AwaitRoom(ctx) || d.life.Err() != nil {
			return err
		}
	}
}

// flush commits what has been decided and carries it out, until that leads to nothing more.
func (d *Driver) flush(ctx context.Context) error {
	for d.reportToParents(ctx); d.failure == nil; d.reportToParents(ctx) {
		d.passOnCapacity()
		work, expiry := d.nextTimers()
		progress := d.goalProgress()
		changed := d.changed
		d.stopEndedServices(changed)
		if err := d.sendSnapshots(ctx); err != nil {
			return err
		}
		batch := store.Batch{Lease: d.lease, Updates: d.takeChanges(), Answers: d.answers, Goal: progress, Reusable: d.results}
		batch.Lease.Idle = d.isIdle(work)
		batch.Lease.ExpiresAt = expiry
		batch.Lease.State = store.LeaseDriven
		if d.root.State.Run.Status.IsFinal() {
			batch.Lease.State = store.LeaseReleased
		}
		batch.KeepsLease = batch.Lease.State == d.lease.State && expiry.Equal(d.lease.ExpiresAt)
		d.noteStops()
		if len(batch.Updates)+len(batch.Answers) > 0 || batch.Lease.Idle != d.lease.Idle || !expiry.Equal(d.lease.ExpiresAt) {
			stored := d.launchAhead(ctx)
			if err := d.commit(ctx, batch); err != nil {
				return fmt.Errorf("storing the run: %w", err)
			}
			d.lease = batch.Lease
			d.withEffects.Add(-d.unstoredEnds)
			d.unstoredEnds = 0
			d.results = nil
			clear(d.answers)
			d.goalCommitted(progress)
			d.host.Committed(d.Root(), batch.Updates)
			d.releaseEndedWorkspaces(ctx, changed)
			close(stored)
		}
		commands := d.commands
		d.commands = nil
		d.forgetSnapshots()
		for _, next := range commands {
			if err := d.checkLease(ctx); err != nil {
				return err
			}
			d.execute(ctx, next)
		}
		if len(batch.Updates) > 0 && (d.wantsLock() || d.isWithheld()) {
			d.Wake()
		}
		if len(d.changed)+len(d.commands) == 0 {
			break
		}
	}
	d.passOnCapacity()
	return d.failure
}
