// Package control holds what people do to a run that exists: decide a request, cancel, pause and resume.
// Each operation checks and masks its input, and then signals the run's driver, whose state machine has the last word.
package control

import (
	"context"
	"errors"
	"fmt"
	"time"

	"sluice/engine/background"
	"sluice/engine/callbacks"
	"sluice/engine/errs"
	"sluice/engine/flow"
	"sluice/engine/projects"
	"sluice/engine/runner"
	"sluice/engine/runs"
	"sluice/engine/secrets"
	"sluice/engine/store"
	"sluice/engine/usertext"
	"sluice/expr"
)

// cancelTimeout is how long AwaitCancel waits. Always nodes can take longer.
const cancelTimeout = 10 * time.Second

// AwaitCancel gives runs that were cancelled some time to end their steps. It returns once hasEnded is true, or that time is over.
func (svc *Service) AwaitCancel(ctx context.Context, hasEnded func() bool) {
	deadline := time.Now().Add(cancelTimeout)
	for {
		driverEnded := svc.Runner.Local("").Changed
		if hasEnded() || time.Now().After(deadline) || background.Sleep(ctx, runs.WatchEvery, driverEnded) != nil {
			return
		}
	}
}

// Service passes people's operations on to runs.
type Service struct {
	Store     *store.Store
	Secrets   *secrets.Service
	Projects  *projects.Service
	Runner    *runner.Service
	Runs      *runs.Service
	Callbacks *callbacks.Service
}

// Decide answers a request, and returns the request's state after that. If its files have changed, it is void, and is asked anew.
func (svc *Service) Decide(ctx context.Context, request flow.OpenRequest, decision flow.Decision) (flow.RequestState, error) {
	if err := usertext.Check("the comment", decision.Comment, usertext.MaxNoteBytes); err != nil {
		return "", err
	}
	if decision.Choice.InWords() == "" {
		return "", errs.Invalidf("%.80q is not a decision; choose from: approve, reject, retry", decision.Choice)
	}
	masker, err := svc.Secrets.MaskerOfRun(ctx, request.Project, request.Root)
	if err != nil {
		return "", fmt.Errorf("loading the project's secrets: %w", err)
	}
	if decision.Outputs, err = acceptOutputs(request, decision, masker); err != nil {
		return "", err
	}
	if decision.Choice == flow.Approve {
		if err := svc.Projects.CheckCanMerge(ctx, request.Project, request.Root); err != nil {
			return "", err
		}
	}
	decision.Request = request.ID
	decision.Comment = masker.Text(decision.Comment)
	signalErr := svc.Runner.Signal(ctx, request.Root, store.Signal{Run: request.Run, Decision: &decision})
	_, state, stateErr := svc.Store.RequestState(ctx, request.ID)
	// If someone else was quicker, say what became of the request.
	if errors.As(signalErr, new(errs.Refusal)) && stateErr == nil && state != flow.RequestOpen {
		return state, svc.Runs.ClosedRequestError(ctx, request.Run, request.ID, state)
	}
	if signalErr != nil {
		return state, signalErr
	}
	return state, stateErr
}

// acceptOutputs refuses the values of a decision before they are stored with its signal.
// A value that holds a secret is refused and not masked, because a later step would get the mask.
func acceptOutputs(request flow.OpenRequest, decision flow.Decision, masker *secrets.Masker) (expr.Values, error) {
	if found := masker.ForData().Find(map[string]any(decision.Outputs)); found != nil {
		return nil, errs.Invalidf("the values hold %s, and would be stored as they are", secrets.Describe(found))
	}
	outputs, err := request.AcceptOutputs(decision)
	if err != nil {
		return nil, errs.Invalid(err.Error())
	}
	return outputs, nil
}

// Cancel ends a run, after its always nodes. Cancelling it again ends those nodes too.
func (svc *Service) Cancel(ctx context.Context, id, actor, reason string) error {
	return svc.cancel(ctx, id, flow.Cancel{Actor: actor, Reason: reason})
}

// CancelOnce is Cancel for a caller who may repeat itself. It never ends always nodes, and a run that was cancelled is no error.
func (svc *Service) CancelOnce(ctx context.Context, id, actor, reason string) error {
	head, err := svc.Store.Head(ctx, id)
	if err != nil || head.Status == flow.Cancelled {
		return err
	}
	return svc.cancel(ctx, id, flow.Cancel{Actor: actor, Reason: reason, Once: true})
}

func (svc *Service) cancel(ctx context.Context, id string, cancel flow.Cancel) error {
	head, err := svc.Store.Head(ctx, id)
	if err != nil {
		return err
	}
	if err := usertext.Check("the reason", cancel.Reason, usertext.MaxNoteBytes); err != nil {
		return err
	}
	if cancel.Reason != "" {
		masker, err := svc.Secrets.MaskerOfRun(ctx, head.Project, id)
		if err != nil {
			return fmt.Errorf("loading the project's secrets: %w", err)
		}
		cancel.Reason = fmt.Sprintf("cancelled by %s: %s", cancel.Actor, masker.Text(cancel.Reason))
	}
	cancel.Force = flow.StopSteps
	return svc.Runner.Signal(ctx, head.Lease.Root, store.Signal{Run: id, Cancel: &cancel})
}

// Pause lets the running steps of a root run finish, and starts no more.
func (svc *Service) Pause(ctx context.Context, root, actor string) error {
	return svc.Runner.Signal(ctx, root, store.Signal{Run: root, Pause: &flow.Pause{Actor: actor}})
}

// Resume continues a root run that is interrupted or paused, or a failed run from its failed nodes. It decides no request.
// from, unless it is "", is an earlier node of a failed run to go on from.
func (svc *Service) Resume(ctx context.Context, root, actor, from string) error {
	if err := usertext.Check("the node", from, usertext.MaxKeyBytes); err != nil {
		return err
	}
	head, err := svc.Store.Head(ctx, root)
	if err != nil {
		return err
	}
	if head.Status == flow.Failed {
		if err := svc.checkGoalOf(ctx, root); err != nil {
			return err
		}
	}
	// A run is reopened only if the person could see that it had ended. Its approval may turn out to have expired just now.
	resume := &flow.Resume{Actor: actor, Reopen: head.Status.IsFinal(), From: from}
	return svc.Runner.Signal(ctx, root, store.Signal{Run: root, Resume: resume})
}

// checkGoalOf refuses to reopen the run of a goal that has moved on.
func (svc *Service) checkGoalOf(ctx context.Context, run string) error {
	return svc.Store.ReadGoals(ctx, func(tx *store.GoalTx) error {
		round, isRound := tx.Round(run)
		goal, _ := tx.Goal(round.Goal)
		switch {
		case !isRound || !round.Status.IsFinal() || round.MayResume(&goal):
			return nil
		case round.IsSplit():
			return errs.Refusef("run %s was a split of %s; sluice goals split %[2]s starts another", run, goal.ID)
		default:
			return errs.Refusef("run %s was round %d of %s, which has moved on: it is in %s", run, round.Number, goal.ID, goal.State)
		}
	})
}
