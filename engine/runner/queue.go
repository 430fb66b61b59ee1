package runner

import (
	"context"
	"errors"
	"fmt"
	"time"

	"sluice/engine/background"
	"sluice/engine/cluster"
	"sluice/engine/driver"
	"sluice/engine/store"
)

const (
	queueLoopName = "taking work"
	// A machine with no free slot holds a job for this long, and then lets other machines have it.
	slotTimeout = time.Second
	// A round takes a second. In every fifth, a machine looks for jobs that were lost.
	roundsPerRedelivery = 5
	forgetMachinesAfter = 24 * time.Hour
)

// consumer takes runs from the queue on PostgreSQL. A job there is only a hint that a run needs a driver: the lease decides.
type consumer struct {
	service *Service
	loops   *background.Group
	// inbox is nil until the database has been reached.
	inbox  *store.Inbox
	rounds int
}

// queueLoop takes runs from the queue, and requeues the runs of lost machines, until a drain begins.
func (svc *Service) queueLoop(loops *background.Group) background.Loop {
	c := &consumer{service: svc, loops: loops}
	round := func(ctx context.Context) (time.Duration, error) {
		if svc.IsDraining() {
			return background.Done, nil
		}
		return time.Second, c.round(ctx)
	}
	return background.Loop{Name: queueLoopName, Wake: svc.drainBegun, Round: round, Finish: c.close}
}

func (c *consumer) round(ctx context.Context) error {
	svc := c.service
	looksForLostJobs := c.rounds%roundsPerRedelivery == 0
	c.rounds++
	if err := svc.machines.Announce(ctx); err != nil {
		return err
	}
	if c.inbox == nil {
		inbox, err := svc.store.Receive(context.WithoutCancel(ctx), c.receive)
		if err != nil {
			return err
		}
		c.inbox = inbox
	}
	listenErr := c.listen(ctx)
	requeueErr := svc.requeueRunsOfLostMachines(ctx)
	if err := errors.Join(listenErr, requeueErr); err != nil || !looksForLostJobs {
		return err
	}
	redeliverErr := svc.redeliverLostJobs(ctx)
	forgetErr := svc.store.ForgetMachines(ctx, forgetMachinesAfter)
	return errors.Join(redeliverErr, forgetErr)
}

func (c *consumer) receive(ctx context.Context, job store.Job) {
	if err := background.Safely(func() error { return c.service.takeJob(ctx, job) }); err != nil {
		c.loops.Report(queueLoopName, fmt.Errorf("run %s: %w", job.Root, err))
	}
}

func (c *consumer) close() {
	if c.inbox == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(c.loops.Context()), 2*time.Second)
	defer cancel()
	c.inbox.Close(ctx)
}

// listen opens a queue for each set of requirements that waiting runs have and this machine meets.
func (c *consumer) listen(ctx context.Context) error {
	member := c.service.host.Member
	if !member.TakesWork {
		return nil
	}
	backlogs, err := c.service.store.Backlogs(ctx)
	problems := []error{err}
	// The queue of runs with no requirements is always open.
	for _, backlog := range append(backlogs, store.Backlog{}) {
		if member.Has(backlog.Requirements) {
			problems = append(problems, c.inbox.OpenFor(backlog.Requirements))
		}
	}
	return errors.Join(problems...)
}

func (svc *Service) requeueRunsOfLostMachines(ctx context.Context) error {
	roots, err := svc.store.RunsOfLostMachines(ctx, svc.host.Now().Add(time.Second))
	if err != nil {
		return err
	}
	var problems []error
	for _, root := range roots {
		_, err := svc.store.RequeueRun(ctx, root)
		problems = append(problems, err)
	}
	return errors.Join(problems...)
}

func (svc *Service) redeliverLostJobs(ctx context.Context) error {
	roots, err := svc.store.Undelivered(ctx)
	if err != nil {
		return err
	}
	var problems []error
	for _, root := range roots {
		problems = append(problems, svc.store.Redeliver(ctx, root))
	}
	return errors.Join(problems...)
}

// takeJob returns once the job's run is this machine's. A job that is left undone here is delivered again.
func (svc *Service) takeJob(ctx context.Context, job store.Job) error {
	if job.IsNew && !svc.awaitSlot(ctx) {
		return svc.store.Redeliver(ctx, job.Root)
	}
	head, err := svc.store.Head(ctx, job.Root)
	if err != nil || !head.Lease.State.HasJob() {
		return err
	}
	isForAnother := head.Lease.State.IsOpen() && !svc.host.Member.Has(head.Lease.Required())
	if isForAnother || svc.IsDraining() {
		return nil
	}
	signal := svc.awaitedSignal(ctx, job.Root)
	failure := svc.Local(job.Root).Failure
	// Whatever stopped the run here, such as a full disk, would stop it again. So it waits until a person asks for it.
	if failure != nil && !isTransient(failure) && signal == 0 {
		return svc.store.SuspendRun(ctx, job.Root)
	}
	claimed, err := svc.claimWhenFree(ctx, job.Root)
	if errors.Is(err, driver.ErrDriven) || errors.Is(err, store.ErrElsewhere) {
		return nil
	}
	if err != nil {
		return err
	}
	svc.admit(claimed, signal)
	return nil
}

// awaitSlot reports whether a slot is free, or comes free within slotTimeout.
func (svc *Service) awaitSlot(ctx context.Context) bool {
	deadline := time.Now().Add(slotTimeout)
	for {
		driverEnded := svc.Local("").Changed
		if svc.HasFreeSlot() {
			return true
		}
		if background.Sleep(ctx, time.Until(deadline), driverEnded) != nil || time.Now().After(deadline) {
			return false
		}
	}
}

// claimWhenFree tries for a moment to claim a run, since this process's last driver of it may still be letting go.
func (svc *Service) claimWhenFree(ctx context.Context, root string) (*driver.Claimed, error) {
	deadline := time.Now().Add(slotTimeout)
	for {
		claimed, err := driver.Claim(ctx, svc.host, root)
		if !errors.Is(err, driver.ErrDriven) || time.Now().After(deadline) || background.Sleep(ctx, 10*time.Millisecond, nil) != nil {
			return claimed, err
		}
		svc.Wake(root)
	}
}

// isTransient reports whether a driver was stopped by something that need not stop the next driver.
func isTransient(err error) bool {
	return store.IsOutage(err) || errors.Is(err, store.ErrFenced) || errors.Is(err, cluster.ErrLapsed)
}

// admit opens a claimed run in a goroutine, since making its workspace can take long. The run has a slot meanwhile.
func (svc *Service) admit(claimed *driver.Claimed, signal int64) {
	svc.mutex.Lock()
	defer svc.mutex.Unlock()
	svc.arriving++
	svc.tasks.Go("opening a run", func(ctx context.Context) error {
		var d *driver.Driver
		err := background.Safely(func() (err error) {
			d, err = svc.open(ctx, claimed, signal)
			return err
		})
		if err != nil {
			svc.reportFailure(claimed.Root, err)
		}
		svc.mutex.Lock()
		defer svc.mutex.Unlock()
		svc.arriving--
		if err != nil {
			svc.failures[claimed.Root] = &Stopped{Run: claimed.Root, Cause: err}
			return nil
		}
		d.ResumeInterrupted()
		svc.activate(d)
		return nil
	})
}
