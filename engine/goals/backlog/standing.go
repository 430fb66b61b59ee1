package backlog

import (
	"sluice/engine/flow"
	"sluice/templates"
)

// RunProgress is what a goal needs to know of its run.
type RunProgress struct {
	Status flow.RunStatus
	State  State
	// AtRest says that all that is active is an approval in review.
	AtRest bool
}

// Observer works out the standing of one run. It looks only at the nodes that have a goal_state, unless one of those is in review.
type Observer struct {
	marked map[*templates.Workflow][]*templates.Node
}

// IsReview reports whether a person's decision at a node accepts or declines a goal.
func IsReview(n *templates.Node) bool {
	return n.Kind == templates.KindApproval && State(n.GoalState) == Review
}

func isActive(s *flow.Node) bool { return s.Phase != flow.Pending && s.Phase != flow.Settled }

// RunProgress takes the root run first, and then those that it called. Of several states, the furthest counts.
func (o *Observer) RunProgress(family []*flow.StateMachine) RunProgress {
	standing := RunProgress{Status: family[0].State.Run.Status, State: InProgress}
	for _, m := range family {
		for _, n := range o.markedIn(m.Workflow) {
			if state := State(n.GoalState); isActive(m.State.Node(n.ID)) && state.isAfter(standing.State) {
				standing.State = state
			}
		}
	}
	standing.AtRest = standing.State == Review && onlyAsks(family)
	return standing
}

func (o *Observer) markedIn(w *templates.Workflow) []*templates.Node {
	marked, known := o.marked[w]
	if known {
		return marked
	}
	if o.marked == nil {
		o.marked = map[*templates.Workflow][]*templates.Node{}
	}
	for _, n := range w.Order {
		if n.GoalState != "" {
			marked = append(marked, n)
		}
	}
	o.marked[w] = marked
	return marked
}

func onlyAsks(family []*flow.StateMachine) (asks bool) {
	for _, m := range family {
		for _, n := range m.Workflow.Order {
			if !isActive(m.State.Node(n.ID)) || n.Kind == templates.KindWorkflow {
				continue
			}
			if asks = IsReview(n); !asks {
				return false
			}
		}
	}
	return asks
}

// Declined finds the rejection of a review among some events of a workflow.
func Declined(w *templates.Workflow, events []flow.Event) *Verdict {
	for _, e := range events {
		if answer, ok := e.Data.(flow.RequestAnswered); ok && answer.Choice == flow.Reject && IsReview(w.Nodes[e.Node]) {
			return &Verdict{By: e.Actor, Comment: answer.Comment}
		}
	}
	return nil
}

// Mover returns the person who caused some events, or "".
func Mover(events []flow.Event) string {
	for _, e := range events {
		if e.Actor != flow.EngineActor {
			return e.Actor
		}
	}
	return ""
}
