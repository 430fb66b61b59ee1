package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"sluice/engine/auth/access"
	"sluice/engine/flow"
	"sluice/engine/goals/backlog"
	"sluice/engine/store"
	"sluice/expr/suggest"
)

// GoalMove is a request to move a goal.
type GoalMove struct {
	To backlog.State `json:"to"`
	// From and Request are what the person saw, if given. The move is refused if they no longer hold.
	From    backlog.State `json:"from,omitempty"`
	Request string        `json:"request,omitempty"`
	// Comment goes to the next round after a decline or a retry, and is the reason of a cancel.
	Comment string `json:"comment,omitempty"`
}

func checkState(state backlog.State) error {
	if !slices.Contains(backlog.States, state) {
		return invalid("there is no state %.80q; %s", state, suggest.Hint(string(state), state.Choices()))
	}
	return nil
}

// MoveGoal makes one of the moves that are a person's.
func (e *Engine) MoveGoal(ctx context.Context, by access.Caller, name string, move GoalMove) (*GoalPage, error) {
	g, err := e.moveGoal(ctx, by, name, move)
	if err == nil && move.To == backlog.Cancelled {
		e.awaitCancel(ctx, g.ID, time.Now().Add(cancelPatience))
	} else if err != nil {
		return nil, err
	}
	return e.goalPage(ctx, by, g.ID)
}

func (e *Engine) moveGoal(ctx context.Context, by access.Caller, name string, move GoalMove) (g backlog.Goal, err error) {
	for range mostTries {
		if g, _, err = e.findGoal(ctx, by, name, access.Operator); err != nil {
			return g, err
		}
		if err := errors.Join(checkState(move.To), checkState(cmp.Or(move.From, g.State)), checkText("the comment", move.Comment, MaxNoteBytes)); err != nil {
			return g, err
		}
		action, refusal := g.State.ActionTo(move.To)
		switch {
		case cmp.Or(move.From, g.State) != g.State:
			return g, refuse("%s is in %s, not in %s", g.ID, g.State, move.From)
		case refusal != nil:
			return g, refuse("%s cannot move to %s: %v", g.ID, move.To, refusal)
		case action == backlog.Accept || action == backlog.Decline:
			return g, e.review(ctx, by, &g, action, move)
		case move.Request != "":
			return g, refuse("%s is in %s, and no request decides that move", g.ID, g.State)
		case action != backlog.Cancel && g.Splitting != "":
			return g, refuse("%s is being split; first decide on that, or cancel run %s", g.ID, g.Splitting)
		case g.State.IsClaimed() || g.Splitting != "":
			err = e.cancelRunOf(ctx, by, &g, move.Comment)
		default:
			err = e.moveIdle(ctx, by, &g, move)
		}
		if !errors.Is(err, backlog.ErrChanged) {
			return g, err
		}
	}
	return g, refuse("%s keeps changing; try again", g.ID)
}

// moveIdle moves a goal that has no run under way.
func (e *Engine) moveIdle(ctx context.Context, by access.Caller, seen *backlog.Goal, move GoalMove) error {
	masker, err := e.masker(ctx, seen.Project)
	if err != nil {
		return err
	}
	step := backlog.Step{To: move.To, Actor: by.Person, At: e.now(), Comment: masker.Text(move.Comment)}
	if move.To == backlog.Cancelled {
		step.Reason = fmt.Sprintf("%.500s", "cancelled by "+by.Person+because(step.Comment))
	}
	return e.changeGoals(ctx, func(book *store.GoalTx) error {
		g, _ := book.Goal(seen.ID)
		if g.Revision != seen.Revision {
			return backlog.ErrChanged
		}
		if g.State.HasEnded() {
			g.Streak = 0
		}
		if move.To == backlog.Todo && step.Comment != "" {
			brief := book.Brief(g.ID)
			brief.Comment = step.Comment
			book.SaveBrief(&g, brief)
		}
		g.Take(book, step)
		return nil
	})
}

// cancelRunOf cancels a goal's round, which cancels the goal, or its split, after which the goal has yet to be.
func (e *Engine) cancelRunOf(ctx context.Context, by access.Caller, g *backlog.Goal, reason string) error {
	run := cmp.Or(g.Splitting, g.Run)
	err := e.CancelOnce(ctx, run, by.Person, reason)
	if head, headErr := e.store.Head(ctx, run); isRefusal(err) && headErr == nil && head.Status.IsFinal() {
		return backlog.ErrChanged
	}
	if err != nil || g.Splitting == "" {
		return err
	}
	e.awaitCancel(ctx, g.ID, time.Now().Add(cancelPatience))
	return backlog.ErrChanged
}

// A cancel waits this long for a goal's steps to end, so that its answer is the goal's last state. Always nodes can take longer.
const cancelPatience = 10 * time.Second

func (e *Engine) awaitCancel(ctx context.Context, id backlog.ID, deadline time.Time) (g backlog.Goal) {
	for {
		_, rested, _ := e.local("")
		err := e.store.ReadGoals(ctx, func(book *store.GoalTx) error {
			g, _ = book.Goal(id)
			return nil
		})
		if err != nil || !g.State.IsClaimed() && g.Splitting == "" || time.Now().After(deadline) || pause(ctx, watchEvery, rested) != nil {
			return g
		}
	}
}

// review decides the request of a goal's review, as any other is decided.
func (e *Engine) review(ctx context.Context, by access.Caller, g *backlog.Goal, action backlog.Action, move GoalMove) error {
	requests, err := e.reviewsOf(ctx, g)
	if move.Request != "" {
		requests = slices.DeleteFunc(requests, func(r store.OpenRequest) bool { return r.ID != move.Request })
	}
	switch {
	case err != nil:
		return err
	case len(requests) == 0:
		return refuse("%s has no such review open; sluice status %s says what its run does", g.ID, g.Run)
	case len(requests) > 1:
		return refuse("%s has %d reviews open; decide each with sluice approvals", g.ID, len(requests))
	}
	state, err := e.Decide(ctx, requests[0], reviewDecision(by, action, move.Comment))
	if state == flow.RequestVoid && err == nil {
		return e.closedRequest(ctx, requests[0].Run, requests[0].ID, state)
	}
	return err
}

func reviewDecision(by access.Caller, action backlog.Action, comment string) flow.Decision {
	choice := map[backlog.Action]flow.Choice{backlog.Accept: flow.Approve, backlog.Decline: flow.Reject}[action]
	return flow.Decision{Choice: choice, Actor: by.Person, Groups: by.Groups, Comment: comment}
}

// reviewsOf returns the open requests of a goal's run that are its review.
func (e *Engine) reviewsOf(ctx context.Context, g *backlog.Goal) (reviews []store.OpenRequest, err error) {
	open, err := e.store.OpenRequests(ctx, store.RequestFilter{Run: g.Run})
	for _, request := range open {
		_, definition, err := e.pinned(ctx, request.Run)
		if err != nil {
			return nil, err
		}
		if request.Kind == flow.AskApproval && backlog.IsReview(definition.Workflow.Nodes[request.Node]) {
			reviews = append(reviews, request)
		}
	}
	return reviews, err
}
