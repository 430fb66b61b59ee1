package driver

import (
	"context"
	"fmt"
	"time"

	"sluice/engine/flow"
	"sluice/engine/store"
)

// poll looks for what other processes have done: signals from people, and locks that came free.
func (d *Driver) poll(ctx context.Context) error {
	d.forgetSnapshots()
	err := d.takeSignalsAndLocks(ctx)
	if err == nil {
		d.lastPoll = time.Now()
	} else if time.Since(d.lastPoll) > outageLimit {
		return fmt.Errorf("reading the database: %w", err)
	}
	return nil
}

func (d *Driver) takeSignalsAndLocks(ctx context.Context) error {
	if err := d.takeSignals(ctx); err != nil {
		return err
	}
	if len(d.changed) > 0 || !d.wantsLock() {
		return nil
	}
	return d.takeLocks(ctx)
}

func (d *Driver) takeSignals(ctx context.Context) error {
	signals, err := d.host.Store.Signals(ctx, d.Root())
	for _, signal := range signals {
		d.answers[signal.ID] = ""
		if refusal := d.obey(ctx, signal); refusal != nil {
			d.answers[signal.ID] = refusal.Error()
		}
		d.reportToParents(ctx)
	}
	return err
}

// obey applies a signal to the run that it names, and then what follows from it to the rest of the runs.
func (d *Driver) obey(ctx context.Context, signal store.Signal) error {
	target, ok := d.runs[signal.Run]
	if !ok {
		return flow.Refusal(fmt.Sprintf("run %s has ended already", signal.Run))
	}
	var fact, forAll flow.Fact
	switch {
	case signal.Decision != nil:
		fact, forAll = *signal.Decision, flow.Resume{Actor: signal.Decision.Actor, KeepPause: true}
	case signal.Cancel != nil:
		fact, forAll = *signal.Cancel, flow.Resume{Actor: signal.Cancel.Actor, KeepPause: target != d.root}
	case signal.Callback != nil:
		// Whoever calls back is no person of the project's, and so ends neither a pause nor an interruption.
		fact, forAll = *signal.Callback, flow.Tick{}
	case signal.Pause != nil:
		fact, forAll = *signal.Pause, *signal.Pause
	case signal.Resume != nil:
		if run := target.State.Run; !run.Status.IsFinal() && !run.Status.WaitsForPerson() && !run.Paused {
			const refusal = "run %s is %s, so there is nothing to resume; sluice logs %[1]s --follow follows it"
			return flow.Refusal(fmt.Sprintf(refusal, signal.Run, run.Status))
		}
		fact, forAll = *signal.Resume, flow.Resume{Actor: signal.Resume.Actor, KeepPause: signal.Resume.KeepPause}
	default:
		return flow.Refusal("this version of Sluice does not know the operation")
	}
	if refusal := d.offer(ctx, target, fact); refusal != nil {
		return refusal
	}
	d.feedAll(ctx, forAll)
	return nil
}

func (d *Driver) takeLocks(ctx context.Context) error {
	fronts, err := d.host.Store.Fronts(ctx, d.Root())
	for _, claim := range fronts {
		if claim.RootID != d.Root() {
			// If the run in front has lost its driver, this frees its locks. If it is damaged, that is not this run's fault.
			_ = Reconcile(ctx, d.host, claim.RootID)
		} else if r, ok := d.runs[claim.RunID]; ok && r.State.Node(claim.Node).Lock == flow.LockWanted {
			d.feed(ctx, r, flow.LockGranted{Node: claim.Node})
		}
	}
	return err
}
