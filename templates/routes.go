package templates

import "slices"

// Route is a way on from a visit. The zero Route is a dead end.
type Route struct {
	// Via is the transition that is taken, numbered from 1. With none, Opens lets the nodes that need this one start.
	Via   int
	Opens bool
}

// TransitionOf returns the transition that a route of the node takes, or nil.
func (n *Node) TransitionOf(route Route) *Transition {
	if route.Via == 0 {
		return nil
	}
	return n.Transitions[route.Via-1]
}

// RouteWithoutMatch returns the way on from an outcome that no transition takes.
func (n *Node) RouteWithoutMatch(outcome Outcome) Route {
	return Route{Opens: n.Kind != KindEnd && (outcome == Success || n.Optional && outcome.Failed())}
}

// SkipRoute returns the way on when the node's if is false.
func (n *Node) SkipRoute() Route {
	plain := slices.IndexFunc(n.Transitions, (*Transition).IsPlain)
	return Route{Via: plain + 1, Opens: plain < 0}
}

// Routes returns every way on that an outcome can have, whatever the conditions say and however often a loop was taken.
func (n *Node) Routes(outcome Outcome) (routes []Route) {
	mayLoop := false
	mayBreak := false
	try := func(outcome Outcome) (fallsThrough bool) {
		for i, t := range n.Transitions {
			if t.Matches(outcome) {
				routes = append(routes, Route{Via: i + 1})
				mayLoop = mayLoop || t.IsLoop()
				mayBreak = mayBreak || t.When != nil
				// An exhausted loop leaves the way to the next transition that matches exhausted.
				if t.When == nil && (!t.IsLoop() || outcome != Exhausted) {
					return false
				}
			}
		}
		return true
	}
	if try(outcome) {
		routes = append(routes, n.RouteWithoutMatch(outcome))
	}
	if mayLoop {
		try(Exhausted)
	}
	// A condition can fail to evaluate, and a loop can be refused.
	if (mayLoop || mayBreak) && !slices.Contains(routes, Route{}) {
		routes = append(routes, Route{})
	}
	return routes
}

// PossibleOutcomes returns those that a visit to the node can end in. Policy can deny any node.
func (n *Node) PossibleOutcomes() []Outcome {
	outcomes := []Outcome{Success}
	hasExpression := func(text *Text) bool { return text != nil && text.Template != nil && len(text.Programs) > 0 }
	if n.Kind.HasAttempts() || n.If != nil || n.AwaitsCallback() || hasExpression(n.Approval) || hasExpression(n.Message) {
		outcomes = append(outcomes, Failure)
	}
	if n.Kind.HasAttempts() || n.Timeout != nil {
		outcomes = append(outcomes, Timeout)
	}
	return append(outcomes, Rejected)
}

// Sorted returns the nodes of a valid workflow, each after all that lead to it.
func (w *Workflow) Sorted() []*Node {
	return slices.SortedStableFunc(slices.Values(w.Order), func(a, b *Node) int { return a.rank - b.rank })
}

// FirstLabels returns those of the step that is likely to start first.
func (w *Workflow) FirstLabels() Names {
	for _, n := range w.Order {
		if len(n.Before) == 0 && n.Kind.HasAttempts() {
			return n.RunsOn
		}
	}
	return w.RunsOn
}
