package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"sluice/engine/background"
	"sluice/engine/cluster"
	"sluice/engine/errs"
	"sluice/engine/machines"
	"sluice/engine/store"
)

const (
	// A driver answers within a poll, unless it is frozen or busy with a very large snapshot.
	answerTimeout = 2 * time.Minute
	// A server looks each second for the signals that other machines have left for its runs.
	relayTimeout = 10 * time.Second
	// requeueEvery is how often a sender makes sure that some machine is still to come for its signal.
	requeueEvery = 250 * time.Millisecond
	// A sender looks for the answer after a millisecond at first, and then less and less often.
	longestAnswerPoll = 25 * time.Millisecond
)

// sender is one signal on its way to a run's driver.
type sender struct {
	service    *Service
	root       string
	isPortable bool
	signal     store.Signal
	// id is that of the signal's row.
	id int64
	// earlierFailure is why a driver stopped before the signal was sent. It says nothing about the driver that answers now.
	earlierFailure error
	requeuedAt     time.Time
}

// Signal leaves a signal for a root run's driver, and waits for the answer. If the run has no driver, this process becomes it.
func (svc *Service) Signal(ctx context.Context, root string, signal store.Signal) error {
	s := &sender{service: svc, root: root, signal: signal, earlierFailure: svc.Local(root).Failure}
	head, err := svc.store.Head(ctx, root)
	if err != nil {
		return err
	}
	if err := svc.projects.Follow(ctx, head.Project); err != nil {
		return err
	}
	s.isPortable = head.Lease.IsPortable()
	if s.isPortable {
		s.signal.Until = time.Now().Add(answerTimeout)
	}
	s.id, err = svc.store.Send(ctx, root, s.signal)
	if err != nil {
		return err
	}
	// A signal that its sender has given up on must not take effect later, also when ctx is why it gave up.
	defer func() { _ = svc.store.Forget(ctx, s.id) }()
	ctx, cancel := context.WithTimeoutCause(ctx, answerTimeout, fmt.Errorf("the process that drives run %s does not answer", root))
	defer cancel()
	return s.awaitAnswer(ctx)
}

func (s *sender) awaitAnswer(ctx context.Context) error {
	svc := s.service
	for wait := time.Millisecond; ; wait = min(2*wait, longestAnswerPoll) {
		refusal, err := svc.store.Answer(ctx, s.id)
		// A new driver drops the signals of other senders, since it cannot tell whether those are alive.
		if errors.Is(err, store.ErrNotFound) {
			s.id, err = svc.store.Send(ctx, s.root, s.signal)
		}
		switch {
		case err != nil:
			return err
		case refusal != nil && *refusal == "":
			return nil
		case refusal != nil:
			return errs.Refusal(*refusal)
		}
		local := svc.Local(s.root)
		isNewFailure := local.Failure != nil && !errors.Is(local.Failure, s.earlierFailure)
		if isNewFailure && !errors.Is(local.Failure, store.ErrFenced) {
			return local.Failure
		}
		if err := s.findDriver(ctx); err != nil {
			return err
		}
		if err := background.Sleep(ctx, wait, local.Changed); err != nil {
			return err
		}
	}
}

// findDriver sees to it that a driver will read the signal.
func (s *sender) findDriver(ctx context.Context) error {
	if s.isPortable {
		err := s.findMachine(ctx)
		if errors.Is(err, store.ErrElsewhere) {
			return nil
		}
		return err
	}
	err := s.service.ensureDriver(ctx, s.root, s.id)
	switch {
	case !errors.Is(err, store.ErrElsewhere):
		return err
	case s.signal.Until.IsZero():
		// The server that has the run's files takes only a signal with a deadline. Forgetting this one has it sent again with one.
		s.signal.Until = time.Now().Add(relayTimeout)
		return s.service.store.Forget(ctx, s.id)
	case time.Now().After(s.signal.Until):
		return fmt.Errorf("%w, and no server that has them answers", err)
	default:
		return nil
	}
}

// findMachine leaves a portable run to the machine that holds it, or that is fit for it. With no such machine, this one drives it.
func (s *sender) findMachine(ctx context.Context) error {
	svc := s.service
	if svc.Wake(s.root) || time.Since(s.requeuedAt) < requeueEvery {
		return nil
	}
	head, err := svc.store.Head(ctx, s.root)
	if err != nil {
		return err
	}
	if head.Lease.IsAt(svc.store.Machine) {
		return svc.ensureDriver(ctx, s.root, s.id)
	}
	s.requeuedAt = time.Now()
	placement, err := svc.store.RequeueRun(ctx, s.root)
	if err != nil {
		return err
	}
	isComing, err := svc.willBeTaken(ctx, s.root, placement)
	if err != nil || isComing {
		return err
	}
	return svc.ensureDriver(ctx, s.root, s.id)
}

// willBeTaken reports whether another machine will come for a run that has been requeued.
// It refuses a run that needs a capability which neither this machine nor any other has.
func (svc *Service) willBeTaken(ctx context.Context, root string, placement store.Placement) (bool, error) {
	if !placement.State.IsOpen() {
		return true, nil
	}
	// A run that has not begun would wait for a slot, and a cancel must not wait.
	if placement.Machine == "" {
		return false, nil
	}
	all, err := svc.store.Machines(ctx, false)
	if err != nil {
		return false, err
	}
	if slices.ContainsFunc(all, func(machine store.Machine) bool { return machines.CanDrive(machine, placement.Required()) }) {
		return true, nil
	}
	capabilities, err := svc.machines.Capabilities(ctx)
	if err != nil {
		return false, err
	}
	lacking := cluster.Lacking(placement.Required(), capabilities, svc.host.Member.Labels)
	if slices.ContainsFunc(lacking, cluster.IsCapability) {
		return false, errs.Refusef("run %s needs a machine that has %s, and none is up", root, machines.DescribeRequirements(lacking))
	}
	return false, nil
}

// awaitedSignal returns the id of a run's signal whose sender still waits for the answer, or 0.
func (svc *Service) awaitedSignal(ctx context.Context, root string) int64 {
	signals, _ := svc.store.Signals(ctx, root) // The sender of a damaged signal gives up by itself.
	for _, signal := range signals {
		if signal.Until.After(time.Now()) {
			return signal.ID
		}
	}
	return 0
}
