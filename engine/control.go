package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"sluice/engine/driver"
	"sluice/engine/flow"
	"sluice/engine/store"
)

// Decide answers a request, and returns what became of it. One whose files have changed is void, and is asked anew.
func (e *Engine) Decide(ctx context.Context, request store.OpenRequest, decision flow.Decision) (flow.RequestState, error) {
	if err := checkText("the comment", decision.Comment, MaxNoteBytes); err != nil {
		return "", err
	}
	if decision.Request = request.ID; decision.Choice.InWords() == "" {
		return "", invalid("%.80q is not a decision; choose from: approve, reject, retry", decision.Choice)
	}
	masker, err := e.masker(ctx, request.Project)
	if decision.Comment = masker.Text(decision.Comment); err != nil {
		return "", err
	}
	err = e.signal(ctx, request.Root, store.Signal{Run: request.Run, Decision: &decision})
	_, state, stateErr := e.store.RequestState(ctx, request.ID)
	// Say what became of a request that someone else was quicker with.
	if _, refused := errors.AsType[Refusal](err); refused && stateErr == nil && state != flow.RequestOpen {
		return state, e.closedRequest(ctx, request.Run, request.ID, state)
	}
	return state, cmp.Or(err, stateErr)
}

// Cancel ends a run, after its always nodes. Cancelling it again ends those too.
func (e *Engine) Cancel(ctx context.Context, id, actor, reason string) error {
	return e.cancel(ctx, id, actor, reason, false)
}

// CancelOnce is Cancel for a caller who may repeat itself. It never ends always nodes, and a run that was cancelled is no error.
func (e *Engine) CancelOnce(ctx context.Context, id, actor, reason string) error {
	if head, err := e.store.Head(ctx, id); err != nil || head.Status == flow.Cancelled {
		return err
	}
	return e.cancel(ctx, id, actor, reason, true)
}

func (e *Engine) cancel(ctx context.Context, id, actor, reason string, once bool) error {
	head, err := e.store.Head(ctx, id)
	if err = errors.Join(err, checkText("the reason", reason, MaxNoteBytes)); err != nil {
		return err
	}
	if reason != "" {
		masker, err := e.masker(ctx, head.Project)
		if err != nil {
			return err
		}
		reason = fmt.Sprintf("cancelled by %s: %s", actor, masker.Text(reason))
	}
	return e.signal(ctx, head.Lease.Root, store.Signal{Run: id, Cancel: &flow.Cancel{Actor: actor, Reason: reason, Force: flow.StopSteps, Once: once}})
}

// Pause lets the running steps of a root run finish, and starts no more.
func (e *Engine) Pause(ctx context.Context, root, actor string) error {
	return e.signal(ctx, root, store.Signal{Run: root, Pause: &flow.Pause{Actor: actor}})
}

// Resume continues an interrupted or paused root run, or a failed one from its failed nodes. It decides nothing.
// from, unless it is "", is an earlier node of a failed run to go on from.
func (e *Engine) Resume(ctx context.Context, root, actor, from string) error {
	if err := checkText("the node", from, MaxKeyBytes); err != nil {
		return err
	}
	// Only a run that the person could see had ended is reopened, not one whose approval turns out to have expired.
	head, err := e.store.Head(ctx, root)
	if err == nil && head.Status == flow.Failed {
		err = e.checkGoalOf(ctx, root)
	}
	if err != nil {
		return err
	}
	return e.signal(ctx, root, store.Signal{Run: root, Resume: &flow.Resume{Actor: actor, Reopen: head.Status.IsFinal(), From: from}})
}

// A driver answers within a poll, unless it is frozen or busy with a very large snapshot.
const answerTimeout = 2 * time.Minute

// A server looks each second for what is asked of its runs elsewhere.
const relayTimeout = 10 * time.Second

// signal leaves a signal for a run's driver, becoming that driver if there is none, and waits for the answer.
func (e *Engine) signal(ctx context.Context, root string, message store.Signal) error {
	// Why an earlier driver stopped says nothing about the one that answers now.
	_, _, earlier := e.local(root)
	head, err := e.store.Head(ctx, root)
	if err != nil {
		return err
	}
	if head.Lease.IsPortable {
		message.Until = time.Now().Add(answerTimeout)
	}
	id, err := e.store.Send(ctx, root, message)
	if err != nil {
		return err
	}
	// A signal that its sender has given up on must not take effect later.
	defer func() { _ = e.store.Forget(ctx, id) }()
	ctx, cancel := context.WithTimeoutCause(ctx, answerTimeout, fmt.Errorf("the process that drives run %s does not answer", root))
	defer cancel()
	var summonedAt time.Time
	for moment := time.Millisecond; ; moment = min(2*moment, 25*time.Millisecond) {
		answer, err := e.store.Answer(ctx, id)
		if errors.Is(err, store.ErrNotFound) {
			id, err = e.store.Send(ctx, root, message)
		}
		if err != nil || answer != nil && *answer == "" {
			return err
		}
		if answer != nil {
			return Refusal(*answer)
		}
		_, rested, failure := e.local(root)
		if failure != nil && !errors.Is(failure, earlier) && !errors.Is(failure, store.ErrFenced) {
			return failure
		}
		if head.Lease.IsPortable {
			summonedAt, err = e.attendOrSummon(ctx, root, id, summonedAt)
		} else {
			err = e.attend(ctx, root, id)
		}
		switch {
		case errors.Is(err, driver.ErrElsewhere) && message.Until.IsZero():
			// It is sent again, for the server that has the run's files.
			message.Until = time.Now().Add(relayTimeout)
			if err := e.store.Forget(ctx, id); err != nil {
				return err
			}
		case errors.Is(err, driver.ErrElsewhere) && time.Now().After(message.Until):
			return fmt.Errorf("%w, and no server that has them answers", err)
		case err != nil && !errors.Is(err, driver.ErrElsewhere):
			return err
		}
		if err := pause(ctx, moment, rested); err != nil {
			return err
		}
	}
}

// straighten makes a run's record true before it is read, and returns its head.
func (e *Engine) straighten(ctx context.Context, id string) (store.Head, error) {
	head, err := e.store.Head(ctx, id)
	if err != nil || head.Status.IsFinal() || e.holds(head.Lease.Root) {
		return head, err
	}
	if err := e.putStraight(ctx, head.Lease.Root); err != nil {
		return head, fmt.Errorf("run %s has lost its driver, and that could not be recorded: %w", id, err)
	}
	return e.store.Head(ctx, id)
}

// putStraight gives up waiting on a workspace that git is stuck in, and leaves the record to be read as it is.
func (e *Engine) putStraight(ctx context.Context, root string) error {
	const patience = 15 * time.Second
	done := make(chan error, 1)
	go func() { done <- driver.Reconcile(ctx, e.host, root) }()
	select {
	case err := <-done:
		return err
	case <-time.After(patience):
		return nil
	}
}

// straightenAll does so for every run before a list is read. A damaged run must not hide the others.
func (e *Engine) straightenAll(ctx context.Context) error {
	roots, err := e.store.RunsToReconcile(ctx, e.host.Now())
	for _, root := range roots {
		if !e.holds(root) {
			_ = e.putStraight(ctx, root)
		}
	}
	return err
}
