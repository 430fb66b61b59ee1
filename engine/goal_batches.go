package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"sluice/engine/auth/access"
	"sluice/engine/goals/backlog"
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

// GoalResult is what a bulk operation did to one goal.
type GoalResult struct {
	ID     string `json:"id"`
	Result string `json:"result"`
	// State is the goal's afterwards, and Reason says why it was left alone.
	State  backlog.State `json:"state,omitempty"`
	Reason string        `json:"reason,omitempty"`
}

// The results. A goal is stopping while its run's last steps end.
const (
	GoalChanged   = "changed"
	GoalCancelled = "cancelled"
	GoalStopping  = "stopping"
	GoalUnchanged = "unchanged"
	GoalRefused   = "refused"
)

func checkBatch(names []string) error {
	if len(names) == 0 || len(names) > backlog.MaxGoalsInOneBatch {
		return invalid("name from 1 to %d goals", backlog.MaxGoalsInOneBatch)
	}
	return nil
}

// resultOf reports a refusal as one goal's result. Any other error is the whole operation's.
func (e *Engine) resultOf(ctx context.Context, by access.Caller, name, result string, cause error) (GoalResult, error) {
	g, _, _ := e.findGoal(ctx, by, name, access.Viewer) // One that cannot be read has no state.
	if cause == nil {
		return GoalResult{ID: name, Result: result, State: g.State}, nil
	}
	if isRefusal(cause) || errors.As(cause, new(Forbidden)) || errors.Is(cause, ErrElsewhere) {
		return GoalResult{ID: name, Result: GoalRefused, State: g.State, Reason: cause.Error()}, nil
	}
	return GoalResult{}, cause
}

func protectFromBulk(g *backlog.Goal) error {
	if g.State.IsClaimed() {
		return refuse("%s is claimed and in %s, so a bulk change leaves it alone", g.ID, g.State)
	}
	if g.Splitting != "" {
		return refuse("%s is being split, so a bulk change leaves it alone", g.ID)
	}
	return nil
}

// ChangeGoals changes each goal that has no run under way and is not done. It decides no review.
func (e *Engine) ChangeGoals(ctx context.Context, by access.Caller, bulk BulkChange) (results []GoalResult, err error) {
	switch err := checkBatch(bulk.Goals); {
	case err != nil:
		return nil, err
	case bulk.To != "" && bulk.To != backlog.Backlog && bulk.To != backlog.Todo:
		return nil, invalid("a bulk change moves goals only to backlog or todo")
	case bulk.To == "" && bulk.Set == backlog.Patch{}:
		return nil, invalid("the change sets no field")
	}
	results = make([]GoalResult, len(bulk.Goals))
	for i, name := range bulk.Goals {
		result, cause := e.changeOne(ctx, by, name, bulk)
		if results[i], err = e.resultOf(ctx, by, name, result, cause); err != nil {
			return nil, err
		}
	}
	return results, nil
}

func (e *Engine) changeOne(ctx context.Context, by access.Caller, name string, bulk BulkChange) (result string, err error) {
	g, _, err := e.findGoal(ctx, by, name, access.Operator)
	if result, err = GoalUnchanged, cmp.Or(err, protectFromBulk(&g)); err == nil && bulk.Set != (backlog.Patch{}) {
		result = GoalChanged
		g, err = e.editGoal(ctx, by, name, GoalEdit{Patch: bulk.Set}, protectFromBulk)
	}
	if err == nil && bulk.To != "" && bulk.To != g.State {
		result = GoalChanged
		_, err = e.moveGoal(ctx, by, name, GoalMove{From: g.State, To: bulk.To})
	}
	return result, err
}

// CancelGoals cancels each goal that is not done, with its run.
func (e *Engine) CancelGoals(ctx context.Context, by access.Caller, bulk BulkCancel) ([]GoalResult, error) {
	if err := errors.Join(checkBatch(bulk.Goals), checkText("the reason", bulk.Reason, MaxNoteBytes)); err != nil {
		return nil, err
	}
	results, found := make([]GoalResult, len(bulk.Goals)), make([]backlog.Goal, len(bulk.Goals))
	var idle, claimed []int
	for i, name := range bulk.Goals {
		if found[i], _, _ = e.findGoal(ctx, by, name, access.Operator); found[i].State.IsClaimed() { // The cancel meets any error again.
			claimed = append(claimed, i)
		} else {
			idle = append(idle, i)
		}
	}
	// A cancel frees a slot, and lets the next goal of a feature go. So that none of these is claimed for it, the last go first.
	slices.SortStableFunc(idle, func(a, b int) int {
		return cmp.Or(cmp.Compare(found[b].Order, found[a].Order), cmp.Compare(found[b].ID, found[a].ID))
	})
	var err error
	for _, i := range idle {
		if results[i], err = e.cancelOne(ctx, by, bulk.Goals[i], bulk.Reason); err != nil {
			return nil, err
		}
	}
	var stopping errgroup.Group
	stopping.SetLimit(linesAtOnce)
	for _, i := range claimed {
		stopping.Go(func() (err error) {
			results[i], err = e.cancelOne(ctx, by, bulk.Goals[i], bulk.Reason)
			return err
		})
	}
	return results, stopping.Wait()
}

func (e *Engine) cancelOne(ctx context.Context, by access.Caller, name, reason string) (GoalResult, error) {
	g, err := e.moveGoal(ctx, by, name, GoalMove{To: backlog.Cancelled, Comment: reason})
	switch {
	case g.State == backlog.Done || g.State == backlog.Cancelled:
		return GoalResult{ID: name, Result: GoalUnchanged, State: g.State, Reason: "it is " + string(g.State)}, nil
	case err == nil && e.awaitCancel(ctx, g.ID, time.Now().Add(cancelPatience)).State.IsClaimed():
		return e.resultOf(ctx, by, name, GoalStopping, nil)
	default:
		return e.resultOf(ctx, by, name, GoalCancelled, err)
	}
}
