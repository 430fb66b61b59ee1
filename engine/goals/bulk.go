package goals

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"sluice/engine/auth/access"
	"sluice/engine/background"
	"sluice/engine/errs"
	"sluice/engine/goals/backlog"
	"sluice/engine/store"
	"sluice/engine/usertext"
)

// BulkChange is one change to many goals.
type BulkChange struct {
	Goals []string      `json:"goals"`
	Set   backlog.Patch `json:"set,omitzero"`
	// To moves them to backlog or todo.
	To backlog.State `json:"to,omitempty"`
}

// BulkCancel is a request to cancel many goals.
type BulkCancel struct {
	Goals  []string `json:"goals"`
	Reason string   `json:"reason,omitempty"`
}

// Result is what a bulk operation did to one goal.
type Result struct {
	ID     string `json:"id"`
	Result string `json:"result"`
	// State is the goal's afterwards, and Reason says why it was left alone.
	State  backlog.State `json:"state,omitempty"`
	Reason string        `json:"reason,omitempty"`
}

// The results. A goal is stopping while its run's last steps end.
const (
	ResultChanged   = "changed"
	ResultCancelled = "cancelled"
	ResultStopping  = "stopping"
	ResultUnchanged = "unchanged"
	ResultRefused   = "refused"
)

// cancelsAtOnce is how many goals with a run under way are cancelled side by side.
const cancelsAtOnce = 64

func checkBatch(names []string) error {
	if len(names) == 0 || len(names) > backlog.MaxGoalsInOneBatch {
		return errs.Invalidf("name from 1 to %d goals", backlog.MaxGoalsInOneBatch)
	}
	return nil
}

// resultOf reports a refusal as one goal's result. Any other error is the whole operation's.
func (svc *Service) resultOf(ctx context.Context, by access.Caller, name, result string, cause error) (Result, error) {
	g, _, _ := svc.findGoal(ctx, by, name, access.Viewer) // One that cannot be read has no state.
	if cause == nil {
		return Result{ID: name, Result: result, State: g.State}, nil
	}
	if errs.IsRefusal(cause) || errors.As(cause, new(errs.Forbidden)) || errors.Is(cause, store.ErrElsewhere) {
		return Result{ID: name, Result: ResultRefused, State: g.State, Reason: cause.Error()}, nil
	}
	return Result{}, cause
}

func protectFromBulk(g *backlog.Goal) error {
	if g.State.IsClaimed() {
		return errs.Refusef("%s is claimed and in %s, so a bulk change leaves it alone", g.ID, g.State)
	}
	if g.Splitting != "" {
		return errs.Refusef("%s is being split, so a bulk change leaves it alone", g.ID)
	}
	return nil
}

// ChangeMany changes each goal that has no run under way and is not done. It decides no review.
func (svc *Service) ChangeMany(ctx context.Context, by access.Caller, bulk BulkChange) ([]Result, error) {
	if err := checkBatch(bulk.Goals); err != nil {
		return nil, err
	}
	if bulk.To != "" && bulk.To != backlog.Backlog && bulk.To != backlog.Todo {
		return nil, errs.Invalid("a bulk change moves goals only to backlog or todo")
	}
	if bulk.To == "" && bulk.Set == (backlog.Patch{}) {
		return nil, errs.Invalid("the change sets no field")
	}
	var results []Result
	for _, name := range bulk.Goals {
		outcome, cause := svc.changeOne(ctx, by, name, bulk)
		result, err := svc.resultOf(ctx, by, name, outcome, cause)
		if err != nil {
			return nil, err
		}
		results = append(results, result)
	}
	return results, nil
}

// changeOne returns ResultChanged or ResultUnchanged.
func (svc *Service) changeOne(ctx context.Context, by access.Caller, name string, bulk BulkChange) (string, error) {
	g, _, err := svc.findGoal(ctx, by, name, access.Operator)
	if err != nil {
		return "", err
	}
	if err := protectFromBulk(&g); err != nil {
		return "", err
	}
	outcome := ResultUnchanged
	if bulk.Set != (backlog.Patch{}) {
		if g, err = svc.editGoal(ctx, by, name, Edit{Patch: bulk.Set}, protectFromBulk); err != nil {
			return "", err
		}
		outcome = ResultChanged
	}
	if bulk.To == "" || bulk.To == g.State {
		return outcome, nil
	}
	_, err = svc.moveGoal(ctx, by, name, Move{From: g.State, To: bulk.To})
	return ResultChanged, err
}

// CancelMany cancels each goal that is not done, with its run.
func (svc *Service) CancelMany(ctx context.Context, by access.Caller, bulk BulkCancel) ([]Result, error) {
	if err := checkBatch(bulk.Goals); err != nil {
		return nil, err
	}
	if err := usertext.Check("the reason", bulk.Reason, usertext.MaxNoteBytes); err != nil {
		return nil, err
	}
	results := make([]Result, len(bulk.Goals))
	cancel := func(i int) (err error) {
		results[i], err = svc.cancelOne(ctx, by, bulk.Goals[i], bulk.Reason)
		return err
	}
	idle, claimed := svc.orderForCancel(ctx, by, bulk.Goals)
	for _, i := range idle {
		if err := cancel(i); err != nil {
			return nil, err
		}
	}
	var stopping errgroup.Group
	stopping.SetLimit(cancelsAtOnce)
	for _, i := range claimed {
		stopping.Go(func() error { return background.Safely(func() error { return cancel(i) }) })
	}
	if err := stopping.Wait(); err != nil {
		return nil, fmt.Errorf("cancelling the goals under way: %w", err)
	}
	return results, nil
}

// orderForCancel returns the indexes of the goals with no run under way, and of those with one.
// A cancel frees a slot, and lets the next goal of a feature go.
// The idle goals come last to first, so that none of them is claimed for that.
func (svc *Service) orderForCancel(ctx context.Context, by access.Caller, names []string) (idle, claimed []int) {
	found := make([]backlog.Goal, len(names))
	for i, name := range names {
		found[i], _, _ = svc.findGoal(ctx, by, name, access.Operator) // The cancel meets any error again.
		if found[i].State.IsClaimed() {
			claimed = append(claimed, i)
		} else {
			idle = append(idle, i)
		}
	}
	slices.SortStableFunc(idle, func(a, b int) int {
		return cmp.Or(cmp.Compare(found[b].Order, found[a].Order), cmp.Compare(found[b].ID, found[a].ID))
	})
	return idle, claimed
}

func (svc *Service) cancelOne(ctx context.Context, by access.Caller, name, reason string) (Result, error) {
	g, err := svc.moveGoal(ctx, by, name, Move{To: backlog.Cancelled, Comment: reason})
	// g is the goal as it was before the move.
	if g.State == backlog.Done || g.State == backlog.Cancelled {
		return Result{ID: name, Result: ResultUnchanged, State: g.State, Reason: "it is " + string(g.State)}, nil
	}
	if err == nil && svc.awaitCancel(ctx, g.ID).State.IsClaimed() {
		return svc.resultOf(ctx, by, name, ResultStopping, nil)
	}
	return svc.resultOf(ctx, by, name, ResultCancelled, err)
}
