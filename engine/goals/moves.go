package goals

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"sluice/engine/auth/access"
	"sluice/engine/errs"
	"sluice/engine/flow"
	"sluice/engine/goals/backlog"
	"sluice/engine/phrase"
	"sluice/engine/store"
	"sluice/engine/usertext"
	"sluice/expr/suggest"
)

// Move is a request to move a goal.
type Move struct {
	To backlog.State `json:"to"`
	// From and Request are what the person saw, if given. The move is refused if they no longer hold.
	From    backlog.State `json:"from,omitempty"`
	Request string        `json:"request,omitempty"`
	// Comment goes to the next round after a decline or a retry, and is the reason of a cancel.
	Comment string `json:"comment,omitempty"`
}

func checkState(state backlog.State) error {
	if !slices.Contains(backlog.States, state) {
		return errs.Invalidf("there is no state %.80q; %s", state, suggest.Hint(string(state), state.Choices()))
	}
	return nil
}

// Move makes one of the moves that are a person's to make.
func (svc *Service) Move(ctx context.Context, by access.Caller, name string, move Move) (*Page, error) {
	g, err := svc.moveGoal(ctx, by, name, move)
	if err != nil {
		return nil, err
	}
	if move.To == backlog.Cancelled {
		svc.awaitCancel(ctx, g.ID)
	}
	return svc.goalPage(ctx, by, g.ID)
}

// moveGoal returns the goal as it was before the move.
func (svc *Service) moveGoal(ctx context.Context, by access.Caller, name string, move Move) (backlog.Goal, error) {
	return retryIfChanged(func() (backlog.Goal, error) {
		g, _, err := svc.findGoal(ctx, by, name, access.Operator)
		if err != nil {
			return g, err
		}
		return g, svc.applyMove(ctx, by, &g, move)
	})
}

func (svc *Service) applyMove(ctx context.Context, by access.Caller, g *backlog.Goal, move Move) error {
	from := cmp.Or(move.From, g.State)
	mistakes := []error{checkState(move.To), checkState(from), usertext.Check("the comment", move.Comment, usertext.MaxNoteBytes)}
	if err := errors.Join(mistakes...); err != nil {
		return err
	}
	action, refusal := g.State.ActionTo(move.To)
	switch {
	case from != g.State:
		return errs.Refusef("%s is in %s, not in %s", g.ID, g.State, move.From)
	case refusal != nil:
		return errs.Refusef("%s cannot move to %s: %v", g.ID, move.To, refusal)
	case action == backlog.Accept || action == backlog.Decline:
		return svc.review(ctx, by, g, action, move)
	case move.Request != "":
		return errs.Refusef("%s is in %s, and no request decides that move", g.ID, g.State)
	case action != backlog.Cancel && g.Splitting != "":
		return errs.Refusef("%s is being split; first decide on that, or cancel run %s", g.ID, g.Splitting)
	case g.State.IsClaimed() || g.Splitting != "":
		return svc.cancelRunOf(ctx, by, g, move.Comment)
	default:
		return svc.moveIdle(ctx, by, g, move)
	}
}

// moveIdle moves a goal that has no run under way.
func (svc *Service) moveIdle(ctx context.Context, by access.Caller, seen *backlog.Goal, move Move) error {
	masker, err := svc.Secrets.Masker(ctx, seen.Project)
	if err != nil {
		return err
	}
	step := backlog.Step{To: move.To, Actor: by.Person, At: svc.Now.Stamp(), Comment: masker.Text(move.Comment)}
	if move.To == backlog.Cancelled {
		step.Reason = fmt.Sprintf("%.500s", "cancelled by "+by.Person+phrase.Because(step.Comment))
	}
	return svc.Limits.ChangeGoals(ctx, func(tx *store.GoalTx) error {
		g, _ := tx.Goal(seen.ID)
		if g.Revision != seen.Revision {
			return backlog.ErrChanged
		}
		if g.State.HasEnded() {
			g.Streak = 0
		}
		if move.To == backlog.Todo && step.Comment != "" {
			brief := tx.Brief(g.ID)
			brief.Comment = step.Comment
			tx.SaveBrief(&g, brief)
		}
		g.Take(tx, step)
		return nil
	})
}

// cancelRunOf cancels the run of a goal's round, which cancels the goal, or the run of its split.
// It returns ErrChanged if the goal itself has yet to be cancelled: after a split, or if the run had just ended.
func (svc *Service) cancelRunOf(ctx context.Context, by access.Caller, g *backlog.Goal, reason string) error {
	run := cmp.Or(g.Splitting, g.Run)
	err := svc.Control.CancelOnce(ctx, run, by.Person, reason)
	if errs.IsRefusal(err) {
		if head, err := svc.Store.Head(ctx, run); err == nil && head.Status.IsFinal() {
			return backlog.ErrChanged
		}
	}
	if err != nil || g.Splitting == "" {
		return err
	}
	svc.awaitCancel(ctx, g.ID)
	return backlog.ErrChanged
}

// awaitCancel gives a goal's run some time to end, so that the answer to a cancel has the goal's last state. It returns the goal.
func (svc *Service) awaitCancel(ctx context.Context, id backlog.ID) (g backlog.Goal) {
	svc.Control.AwaitCancel(ctx, func() bool {
		err := svc.Store.ReadGoals(ctx, func(tx *store.GoalTx) error {
			g, _ = tx.Goal(id)
			return nil
		})
		return err != nil || !g.State.IsClaimed() && g.Splitting == ""
	})
	return g
}

// review decides the request of a goal's review, as any other is decided.
func (svc *Service) review(ctx context.Context, by access.Caller, g *backlog.Goal, action backlog.Action, move Move) error {
	requests, err := svc.reviewsOf(ctx, g)
	if move.Request != "" {
		requests = slices.DeleteFunc(requests, func(r flow.OpenRequest) bool { return r.ID != move.Request })
	}
	switch {
	case err != nil:
		return err
	case len(requests) == 0:
		return errs.Refusef("%s has no such review open; sluice status %s says what its run does", g.ID, g.Run)
	case len(requests) > 1:
		return errs.Refusef("%s has %d reviews open; decide each with sluice approvals", g.ID, len(requests))
	}
	state, err := svc.Control.Decide(ctx, requests[0], reviewDecision(by, action, move.Comment))
	if state == flow.RequestVoid && err == nil {
		return svc.Runs.ClosedRequestError(ctx, requests[0].Run, requests[0].ID, state)
	}
	return err
}

func reviewDecision(by access.Caller, action backlog.Action, comment string) flow.Decision {
	choice := map[backlog.Action]flow.Choice{backlog.Accept: flow.Approve, backlog.Decline: flow.Reject}[action]
	return flow.Decision{Choice: choice, Actor: by.Person, Groups: by.Groups, Comment: comment}
}

// reviewsOf returns the open requests of a goal's run that are its review.
func (svc *Service) reviewsOf(ctx context.Context, g *backlog.Goal) (reviews []flow.OpenRequest, err error) {
	open, err := svc.Store.OpenRequests(ctx, store.RequestFilter{Run: g.Run})
	if err != nil {
		return nil, err
	}
	for _, request := range open {
		_, definition, err := svc.Projects.Pinned(ctx, request.Run)
		if err != nil {
			return nil, err
		}
		if request.Kind == flow.AskApproval && backlog.IsReview(definition.Workflow.Nodes[request.Node]) {
			reviews = append(reviews, request)
		}
	}
	return reviews, nil
}
