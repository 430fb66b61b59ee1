package flow

import (
	"cmp"
	"maps"

	"sluice/expr"
	"sluice/templates"
)

// This file decides where the run goes after a visit. loops.go deals with the transitions that lead back.

// noTransition is the index of a transition when none matches.
const noTransition = -1

// finishVisit gives a visit its outcome, and then takes the first transition that matches.
func (m *StateMachine) finishVisit(n *templates.Node, result Result) {
	m.releaseLock(n)
	m.emit(n, NodeFinished{Result: result}, result.Reason)
	saw := expr.Values{}
	matched, err := m.matchTransition(n, result.Outcome, 0, saw)
	// A review is recorded even if a condition then cannot be evaluated.
	if n.IsAgent() && hasDuty(n, templates.Reviewer) && result.Outcome == templates.Success {
		sendsBack := matched != noTransition && n.Transitions[matched].IsLoop() && n.Transitions[matched].When != nil
		m.endorse(n, Endorsement{Objects: sendsBack || hasObjection(result.Outputs)})
	}
	switch {
	case err != nil:
		m.settleBroken(n, saw, "when: "+err.Error())
	case matched == noTransition:
		m.settle(n, storedRoute(n, n.RouteWithoutMatch(result.Outcome)), saw, "")
	case isExhausted(n, m.node(n), matched):
		m.leaveExhaustedLoop(n, matched, saw, result.Comment)
	default:
		m.takeTransition(n, matched, saw, result.Comment)
		m.doubtDeploymentsBefore(n)
	}
}

// matchTransition returns the index of the first transition that takes an outcome, looking from the index from on.
// It adds the values that the conditions read to saw. With an error, the index is that of the condition that failed.
func (m *StateMachine) matchTransition(n *templates.Node, outcome templates.Outcome, from int, saw expr.Values) (int, error) {
	for i := from; i < len(n.Transitions); i++ {
		t := n.Transitions[i]
		if !t.Matches(outcome) {
			continue
		}
		if t.When == nil {
			return i, nil
		}
		last := m.node(n).Last
		env := m.exprs().env(t.When.Program)
		bindResult(env, last, OutputsOf(n, last))
		maps.Copy(saw, t.When.Saw(env))
		if holds, err := m.exprs().holds(t.When, env); holds || err != nil {
			return i, err
		}
	}
	return noTransition, nil
}

// takeTransition goes where a transition leads. It asks first if the transition is a loop that is getting nowhere.
func (m *StateMachine) takeTransition(n *templates.Node, index int, saw expr.Values, comment string) {
	switch {
	case !n.Transitions[index].IsLoop():
		m.settle(n, storedRoute(n, templates.Route{Via: index + 1}), saw, "")
	case m.madeNoProgress(n, index):
		m.ask(n, noProgressRequest(n, index))
	default:
		m.takeLoop(n, index, saw, comment)
	}
}

// storedRoute returns a route as events store it, with the names of the nodes that it leads to.
func storedRoute(n *templates.Node, route templates.Route) Route {
	if t := n.TransitionOf(route); t != nil {
		return Route{To: t.To, Via: route.Via}
	}
	return Route{Open: route.Opens}
}

// NoItems is why a check with an empty for_each is skipped.
const NoItems = "its for_each or matrix has no items"

// settle settles a node with the outcome of its visit. The reason is the visit's own, unless one is given.
func (m *StateMachine) settle(n *templates.Node, route Route, saw expr.Values, reason string) {
	s := m.node(n)
	status := statusOf(s.Last.Outcome)
	// A check of nothing is no evidence, and must not look like some.
	if n.Kind.Verifies() && status == NodeSucceeded && len(s.Tasks) == 0 {
		status = NodeSkipped
		reason = cmp.Or(reason, NoItems)
	}
	m.emit(n, NodeSettled{Status: status, Route: route, Saw: saw}, cmp.Or(reason, s.Last.Reason))
}

// settleBroken fails a node whose route could not be worked out. A rejection stays a rejection, since a failure could be resumed.
func (m *StateMachine) settleBroken(n *templates.Node, saw expr.Values, reason string) {
	if m.node(n).Last.Outcome == templates.Rejected {
		m.settle(n, Route{}, saw, reason)
		return
	}
	m.emit(n, NodeSettled{Status: NodeFailed, Saw: saw, Broken: true}, reason)
}

// endorse records that the current files were reviewed or approved at a node. Files that nobody has changed need no record.
func (m *StateMachine) endorse(n *templates.Node, endorsement Endorsement) {
	if m.tree() == m.run().BaseTree {
		return
	}
	endorsement.Node = n.ID
	endorsement.Tree = m.tree()
	m.emit(n, endorsement, "")
}
