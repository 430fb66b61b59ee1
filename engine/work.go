package engine

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"sluice/engine/cluster"
	"sluice/engine/driver"
	"sluice/engine/store"
)

const (
	// A machine with no free slot lets others have the job that it holds after this long.
	slotPatience = time.Second
	// Each of these many rounds of a second, a machine looks for jobs that were lost.
	roundsPerRedelivery = 5
	forgetMachinesAfter = 24 * time.Hour
)

// Announce tells the other machines that this one takes work. On SQLite there are none.
func (e *Engine) Announce(ctx context.Context) error {
	if !e.store.IsShared() || e.IsDraining() {
		return nil
	}
	about := e.about()
	var err error
	if about.Capabilities, err = e.holdings(ctx); err != nil {
		return err
	}
	if bucket := e.host.Files.Bucket; bucket != nil && e.others.Load() == nil {
		if err := bucket.Check(ctx); err != nil {
			return err
		}
	}
	err = e.host.Member.Announce(ctx, about)
	machines, listErr := e.store.Machines(ctx, false)
	if listErr == nil {
		e.others.Store(new(slices.DeleteFunc(machines, func(m store.Machine) bool { return m.ID == e.store.Machine })))
		e.host.Member.HasPeers.Store(len(*e.others.Load()) > 0)
	}
	return errors.Join(err, listErr)
}

// othersHave reports whether another machine took work with some wants, a moment ago.
func (e *Engine) othersHave(wants store.Requirements) bool {
	others := e.others.Load()
	return others != nil && slices.ContainsFunc(*others, func(m store.Machine) bool { return serves(m, wants) })
}

// Work takes runs from the queue, and those of machines that are lost, until ctx ends. It needs Tend beside it.
func (e *Engine) Work(ctx context.Context, report func(error)) {
	if !e.store.IsShared() {
		return
	}
	var inbox *store.Inbox
	closeInbox := func() {
		if inbox != nil {
			briefly, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
			defer cancel()
			inbox.Close(briefly)
		}
	}
	defer closeInbox()
	for round, wait := 0, time.Duration(0); pause(ctx, wait, e.drainBegun) == nil && !e.IsDraining(); round, wait = round+1, time.Second {
		err := e.Announce(ctx)
		if inbox == nil && err == nil {
			inbox, err = e.store.Receive(context.WithoutCancel(ctx), func(ctx context.Context, job store.Job) {
				if err := e.takeJob(ctx, job); err != nil {
					report(fmt.Errorf("run %s: %w", job.Root, err))
				}
			})
		}
		if err == nil {
			err = errors.Join(e.openQueues(ctx, inbox), e.rescue(ctx))
		}
		if err == nil && round%roundsPerRedelivery == 0 {
			err = errors.Join(e.redeliver(ctx), e.store.ForgetMachines(ctx, forgetMachinesAfter))
		}
		if err != nil && ctx.Err() == nil {
			report(err)
		}
	}
}

// sendLateLogs has a loop of its own, since a long log must not hold up the taking of work.
func (e *Engine) sendLateLogs(ctx context.Context, report func(error)) {
	for wait := time.Duration(0); e.store.IsShared() && pause(ctx, wait, nil) == nil; {
		wait = time.Second
		if err := e.host.Files.SendLate(ctx); err != nil && ctx.Err() == nil {
			wait = 5 * time.Second
			report(err)
		}
	}
}

// openQueues listens for each kind of run that waits, and that this machine could drive.
func (e *Engine) openQueues(ctx context.Context, inbox *store.Inbox) error {
	if !e.host.Member.TakesWork {
		return nil
	}
	backlogs, err := e.store.Backlogs(ctx)
	for _, backlog := range append(backlogs, store.Backlog{}) {
		if e.host.Member.Has(backlog.Requirements) {
			err = errors.Join(err, inbox.OpenFor(backlog.Requirements))
		}
	}
	return err
}

func (e *Engine) rescue(ctx context.Context) error {
	roots, err := e.store.RunsOfLostMachines(ctx, e.host.Now().Add(time.Second))
	for _, root := range roots {
		_, problem := e.store.RequeueRun(ctx, root)
		err = errors.Join(err, problem)
	}
	return err
}

func (e *Engine) redeliver(ctx context.Context) error {
	roots, err := e.store.Undelivered(ctx)
	for _, root := range roots {
		err = errors.Join(err, e.store.Redeliver(ctx, root))
	}
	return err
}

func (e *Engine) hasFreeSlot() bool {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	return e.slots() == AnyNumber || len(e.drivers)+e.arriving < e.slots()
}

// takeJob returns once the run is this machine's. What is left undone here is delivered again.
func (e *Engine) takeJob(ctx context.Context, job store.Job) error {
	for end := time.Now().Add(slotPatience); job.IsNew; {
		_, rested, _ := e.local(job.Root)
		if e.hasFreeSlot() {
			break
		}
		if pause(ctx, time.Until(end), rested) != nil || time.Now().After(end) {
			return e.store.Redeliver(ctx, job.Root)
		}
	}
	head, err := e.store.Head(ctx, job.Root)
	if err != nil || !head.Lease.IsReady {
		return err
	}
	if e.IsDraining() || head.Lease.IsOpen && !e.host.Member.Has(head.Lease.Requirements) {
		return nil
	}
	signal := e.liveSignal(ctx, job.Root)
	if _, _, failure := e.local(job.Root); failure != nil && !isPassing(failure) && signal == 0 {
		// Whatever stopped it here, such as a full disk, would stop it again.
		return e.store.SuspendRun(ctx, job.Root)
	}
	// This process's last driver of the run may still be letting go.
	claim, err := driver.Claim(ctx, e.host, job.Root)
	for end := time.Now().Add(slotPatience); errors.Is(err, driver.ErrDriven) && time.Now().Before(end) && pause(ctx, 10*time.Millisecond, nil) == nil; {
		e.wake(job.Root)
		claim, err = driver.Claim(ctx, e.host, job.Root)
	}
	if errors.Is(err, driver.ErrDriven) || errors.Is(err, ErrElsewhere) {
		return nil
	}
	if err != nil {
		return err
	}
	e.arrive(claim, signal)
	return nil
}

// isPassing reports whether a driver was stopped by something that says nothing about the next.
func isPassing(err error) bool {
	return store.IsOutage(err) || errors.Is(err, store.ErrFenced) || errors.Is(err, cluster.ErrLapsed)
}

// arrive opens a run beside the caller, since making its workspace can take long. Meanwhile it has a slot.
func (e *Engine) arrive(claim *driver.Claimed, signal int64) {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	e.arriving++
	e.working.Go(func() {
		d, err := claim.Open(e.life)
		if err == nil {
			if err = e.store.ForgetOthers(e.life, claim.Root, signal); err != nil {
				err = errors.Join(err, d.Abandon())
			}
		}
		if err != nil && e.config.Failed != nil {
			e.config.Failed(&Stopped{claim.Root, err})
		}
		e.mutex.Lock()
		defer e.mutex.Unlock()
		if e.arriving--; err != nil {
			e.failures[claim.Root] = &Stopped{claim.Root, err}
			return
		}
		d.ResumeInterrupted()
		e.launch(d)
	})
}

// liveSignal returns one whose sender still waits for the answer, or 0.
func (e *Engine) liveSignal(ctx context.Context, root string) int64 {
	signals, _ := e.store.Signals(ctx, root) // A damaged one is given up by its sender.
	if i := slices.IndexFunc(signals, func(signal store.Signal) bool { return signal.Until.After(time.Now()) }); i >= 0 {
		return signals[i].ID
	}
	return 0
}

// summonEvery is how often a sender makes sure that some machine is still to come for its signal.
const summonEvery = 250 * time.Millisecond

// attendOrSummon is attend for a run that roams. It leaves that to the machine which holds the run, or is fit for it, if there is one.
func (e *Engine) attendOrSummon(ctx context.Context, root string, signal int64, last time.Time) (time.Time, error) {
	if e.wake(root) || time.Since(last) < summonEvery {
		return last, nil
	}
	head, err := e.store.Head(ctx, root)
	at, comes := head.Lease.Placement, false
	if err == nil && !at.IsAt(e.store.Machine) {
		last = time.Now()
		at, err = e.store.RequeueRun(ctx, root)
		comes = !at.IsOpen
	}
	// One that has not begun would wait for a slot, and a cancel must not.
	if err == nil && at.IsOpen && at.Machine != "" {
		var machines []store.Machine
		machines, err = e.store.Machines(ctx, false)
		comes = slices.ContainsFunc(machines, func(m store.Machine) bool { return serves(m, at.Requirements) })
		if holdings, _ := e.holdings(ctx); !comes && slices.ContainsFunc(cluster.Lacking(at.Requirements, holdings), cluster.IsCapability) {
			return last, refuse("run %s needs a machine that has %s, and none is up", root, inWords(cluster.Lacking(at.Requirements, holdings, e.host.Member.Labels)))
		}
	}
	if err == nil && !comes {
		err = e.attend(ctx, root, signal)
	}
	if errors.Is(err, ErrElsewhere) {
		return last, nil
	}
	return last, err
}

// DriveRuns resumes what was interrupted here, so that nobody is shown a run as such that is about to go on. It then
// starts all that a machine does to drive runs, which ends with ctx.
func (e *Engine) DriveRuns(ctx context.Context, working *sync.WaitGroup, log *slog.Logger) {
	resumed, err := e.ResumeInterrupted(ctx)
	for _, run := range resumed {
		log.Info("run resumed", "run", run)
	}
	if err != nil {
		log.Error("resuming runs", "error", err.Error())
	}
	duties := map[string]func(context.Context, func(error)){
		"tending runs": e.Tend, "keeping room": e.tendReserve, "claiming goals": e.Dispatch, "taking work": e.Work, "sending logs": e.sendLateLogs,
	}
	for doing, duty := range duties {
		working.Go(func() { duty(ctx, func(err error) { log.Error(doing, "error", err.Error()) }) })
	}
}
