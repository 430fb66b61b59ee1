package flow

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"sluice/expr"
	"sluice/templates"
)

// finish gives a visit its outcome and finds the way on.
func (m *StateMachine) finish(n *templates.Node, result Result) {
	m.unlock(n)
	m.emit(n, NodeFinished{result}, result.Reason)
	saw := expr.Values{}
	index, err := m.match(n, result.Outcome, 0, saw)
	if n.IsAgent() && hasDuty(n, templates.Reviewer) && result.Outcome == templates.Success {
		sendsBack := index >= 0 && n.Transitions[index].IsLoop() && n.Transitions[index].When != nil
		m.endorse(n, Endorsement{Objects: sendsBack || objects(result.Outputs)})
	}
	firstLoop := index
	for from := 0; err == nil && index >= 0 && m.isExhausted(n, index); from = index + 1 {
		index, err = m.match(n, templates.Exhausted, from, saw)
	}
	switch {
	case err != nil:
		m.settleBroken(n, saw, "when: "+err.Error())
	case firstLoop < 0:
		m.settleAs(n, wayOf(n, n.RouteWithoutMatch(result.Outcome)), saw, "")
	case index >= 0 && !n.Transitions[index].IsLoop():
		m.settleAs(n, wayOf(n, templates.Route{Via: index + 1}), saw, "")
	case index >= 0 && m.isStalled(n, index):
		loop := n.Transitions[index]
		m.ask(n, Request{
			Kind: AskExhausted, Rule: NoProgress, Transition: index, Reruns: loop.To,
			Reason: fmt.Sprintf("The last round from %s changed no file, and %s ended the same way as before.", strings.Join(loop.To, ", "), n.ID),
		})
	case index >= 0:
		m.takeLoop(n, index, saw, result.Comment)
	case m.run().Ending != nil:
		m.settleAs(n, Route{}, saw, "the run was ending")
	default:
		loop := n.Transitions[firstLoop]
		m.ask(n, Request{
			Kind: AskExhausted, Rule: "loop", Transition: firstLoop, Reruns: loop.To,
			Reason: fmt.Sprintf("The loop from %s to %s has been taken %s, and its limit is %d.", n.ID, strings.Join(loop.To, ", "), times(m.node(n).Rounds[firstLoop]), loop.Max),
		})
	}
}

func times(count int) string {
	if count == 1 {
		return "once"
	}
	return fmt.Sprintf("%d times", count)
}

func (m *StateMachine) isExhausted(n *templates.Node, transition int) bool {
	t := n.Transitions[transition]
	return t.IsLoop() && m.node(n).Rounds[transition] >= t.Max
}

// match returns the first transition, from the given one on, that takes an outcome; or -1.
func (m *StateMachine) match(n *templates.Node, outcome templates.Outcome, from int, saw expr.Values) (int, error) {
	for i := from; i < len(n.Transitions); i++ {
		t := n.Transitions[i]
		if !t.Matches(outcome) {
			continue
		}
		if t.When == nil {
			return i, nil
		}
		last := m.node(n).Last
		env := m.env(t.When.Program)
		bindResult(env, last, OutputsOf(n, last))
		maps.Copy(saw, t.When.Saw(env))
		if holds, err := m.holds(t.When, env); holds || err != nil {
			return i, err
		}
	}
	return -1, nil
}

func wayOf(n *templates.Node, route templates.Route) Route {
	if route.Via == 0 {
		return Route{Open: route.Opens}
	}
	return Route{To: n.Transitions[route.Via-1].To, Via: route.Via}
}

// NoItems is why a check with an empty for_each is skipped.
const NoItems = "its for_each has no items"

func (m *StateMachine) settleAs(n *templates.Node, way Route, saw expr.Values, reason string) {
	last := m.node(n).Last
	status := statusOf(last.Outcome)
	// A check of nothing is no evidence, and must not look like some.
	if n.Kind.Verifies() && status == NodeSucceeded && len(m.node(n).Tasks) == 0 {
		status, reason = NodeSkipped, cmp.Or(reason, NoItems)
	}
	m.emit(n, NodeSettled{Status: status, Route: way, Saw: saw}, cmp.Or(reason, last.Reason))
}

func statusOf(outcome templates.Outcome) NodeStatus {
	switch outcome {
	case templates.Success:
		return NodeSucceeded
	case templates.Rejected:
		return NodeRejected
	default:
		return NodeFailed
	}
}

// settleBroken fails closed. A rejection stays one, since a failure could be resumed.
func (m *StateMachine) settleBroken(n *templates.Node, saw expr.Values, reason string) {
	if m.node(n).Last.Outcome == templates.Rejected {
		m.settleAs(n, Route{}, saw, reason)
		return
	}
	m.emit(n, NodeSettled{Status: NodeFailed, Saw: saw, Broken: true}, reason)
}

func (m *StateMachine) takeLoop(n *templates.Node, transition int, saw expr.Values, comment string) {
	t := n.Transitions[transition]
	if slices.ContainsFunc(t.Targets, m.isEndedFor) {
		m.settleAs(n, Route{}, saw, "the run was ending")
		return
	}
	for _, target := range t.Targets {
		if closed := m.closedGateBefore(target, nodeSet{}); closed != nil && !slices.Contains(t.Targets, closed) {
			m.settleBroken(n, saw, fmt.Sprintf("the loop cannot start %s, because %s did not let the run through", target.ID, closed.ID))
			return
		}
	}
	round := m.node(n).Rounds[transition] + 1
	reason := fmt.Sprintf("%s looped back to %s", n.ID, strings.Join(t.To, ", "))
	m.emit(n, LoopTaken{Transition: transition, To: t.To, Round: round, Max: t.Max, Saw: saw, Digest: m.roundDigest(n, transition)}, reason)
	m.restart(t.Targets, n, cmp.Or(comment, m.node(n).Last.Comment), reason)
}

// closedGateBefore finds what forbids a loop to start a node that the run never reached. A branch
// that went another way does not; a failure, a rejection, or an approval or check that never ran, does.
func (m *StateMachine) closedGateBefore(n *templates.Node, seen nodeSet) *templates.Node {
	if s := m.node(n); seen[n] || s.Phase != Pending && s.Ended != NodeNotReached {
		return nil
	}
	seen[n] = true
	for _, edge := range n.Before {
		before, s := edge.From, m.node(edge.From)
		switch {
		case s.Route.Open && edge.Needed || slices.Contains(s.Route.To, n.ID) || s.Ended == NodeSucceeded || s.Ended == NodeSkipped:
		case s.Ended != NodeNotReached || isGate(before):
			return before
		default:
			if closed := m.closedGateBefore(before, seen); closed != nil {
				return closed
			}
		}
	}
	return nil
}

func isGate(n *templates.Node) bool {
	return n.IsOrCalls(func(n *templates.Node) bool {
		return n.Kind.IsGate() || n.Risk == templates.RiskHigh
	})
}

// restart starts the targets again and resets all that follows them. sender is the node whose loop it is, if any.
func (m *StateMachine) restart(targets []*templates.Node, sender *templates.Node, comment, reason string) {
	nodes := templates.Following(targets...)
	within, isTarget := setOf(nodes), setOf(targets)
	for _, n := range nodes {
		reset := NodeReset{Restarted: isTarget[n] && !followsAny(n, within), Comment: comment}
		if sender != nil && n.IsAgent() && (isTarget[n] || !hasDuty(n, templates.Reviewer)) {
			reset.Feedback = senderOf(sender, m.node(sender).Last)
		}
		// Only a loop to an earlier target restarts a count, or two loops could keep each other going for ever.
		for _, i := range slices.Sorted(maps.Keys(m.node(n).Rounds)) {
			if !slices.ContainsFunc(n.Transitions[i].Targets, func(t *templates.Node) bool { return !within[t] || !followsAny(t, within) }) {
				reset.Recount = append(reset.Recount, i)
			}
		}
		m.reset(n, reset, reason)
	}
}

func setOf(nodes []*templates.Node) nodeSet {
	set := make(nodeSet, len(nodes))
	for _, n := range nodes {
		set[n] = true
	}
	return set
}

func followsAny(n *templates.Node, set nodeSet) bool {
	return slices.ContainsFunc(n.Before, func(edge templates.Edge) bool { return set[edge.From] })
}

func (m *StateMachine) reset(n *templates.Node, reset NodeReset, reason string) {
	s := m.node(n)
	if s.Phase == Pending && !s.Restarted && !reset.Restarted && reset.Recount == nil && reset.Comment == "" && reset.Feedback == nil {
		return
	}
	m.closeRequest(n, RequestWithdrawn, reason)
	reset.TakenTransition, reset.Before = s.Route.Via, s.Before
	if reset.Later = s.Phase != Pending && s.Phase != Routing && s.Phase != Settled; reset.Later {
		m.stopSteps(n, StopIdempotent, reason)
	}
	if s.fate() != AbortCancelled {
		m.emit(n, reset, reason)
	}
	m.revisit(n)
}

// stopSteps stops those of a node's running steps that the force reaches.
func (m *StateMachine) stopSteps(n *templates.Node, force Force, reason string) {
	for _, task := range m.node(n).Tasks {
		switch {
		case task.Status != TaskRunning:
		case task.Child != nil:
			m.order(StopChild{Child: task.Child.ID, Cancel: Cancel{Actor: EngineActor, Reason: reason, Force: force, ByCaller: true}})
		case force >= StopSteps || m.isIdempotent(n):
			m.order(Stop{Step: task.Step})
		}
	}
}
