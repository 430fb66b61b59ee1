package flow

import (
	"fmt"
	"slices"

	"sluice/expr/suggest"
	"sluice/templates"
)

// CanReopen reports whether the run has ended in a way that a plain resume continues from.
func (m *StateMachine) CanReopen() bool {
	return m.hasEndedEarly() && m.whyNotReopen(m.unfinished()) == "" && len(m.rolledBack()) == 0
}

func (m *StateMachine) hasEndedEarly() bool {
	run := m.run()
	return run.Status == Failed || run.Status == Cancelled && run.Ending.ByCaller
}

// unfinished returns the nodes that a plain resume starts from.
func (m *StateMachine) unfinished() []*templates.Node {
	return slices.DeleteFunc(slices.Clone(m.Workflow.Order), func(n *templates.Node) bool {
		return !m.failsTheRun(n) && m.node(n).Ended != NodeCancelled
	})
}

// whyNotReopen says why the run cannot go on from some nodes, or "".
func (m *StateMachine) whyNotReopen(targets []*templates.Node) string {
	run := m.run()
	wasStopped := run.Ending != nil && (run.Ending.Fault || run.Ending.ByCaller)
	if !wasStopped && !slices.ContainsFunc(m.Workflow.Order, m.failsTheRun) {
		return fmt.Sprintf("has no failed node to resume from (%s)", run.Reason)
	}
	again := setOf(templates.Following(targets...))
	for _, n := range m.Workflow.Order {
		if n.Kind == templates.KindEnd && m.node(n).Ended == NodeSucceeded && !again[n] {
			return fmt.Sprintf("was ended by %s, which no failed node leads to", n.ID)
		}
	}
	return ""
}

// reopen continues a failed run from its failed nodes, or with r.From from that node.
func (m *StateMachine) reopen(r Resume) error {
	targets := m.unfinished()
	var from *templates.Node
	if r.From != "" {
		var err error
		if from, err = m.nodeToResumeFrom(r.From); err != nil {
			return err
		}
		targets = m.targetsWith(from)
	}
	again := setOf(templates.Following(targets...))
	for _, failed := range m.rolledBack() {
		isCovered := from != nil && m.isAtOrBefore(from, m.undoneBy(failed))
		if again[failed] && !isCovered {
			return m.refuseAfterRollback(failed)
		}
		// A rollback that has worked is not run again by itself.
		if !again[failed] && slices.Contains(m.failurePath(failed), from) && m.node(from).Ended == NodeSucceeded {
			return m.refuseAfterRollback(failed)
		}
	}
	if why := m.whyNotReopen(targets); why != "" {
		return Refusal(fmt.Sprintf("run %s %s; start a new run", m.State.Origin.ID, why))
	}
	m.restartFrom(targets, from, r)
	return nil
}

func (m *StateMachine) nodeToResumeFrom(name string) (*templates.Node, error) {
	n := m.Workflow.Nodes[name]
	if n == nil {
		return nil, Refusal(fmt.Sprintf("run %s has no node %.80q; %s", m.State.Origin.ID, name, suggest.Hint(name, templates.IDs(m.Workflow.Order))))
	}
	if why := m.whyNotFrom(n); why != "" {
		return nil, Refusal(fmt.Sprintf("run %s cannot be resumed from %s: %s", m.State.Origin.ID, n.ID, why))
	}
	return n, nil
}

// whyNotFrom says why a resume cannot start at a node, or "".
func (m *StateMachine) whyNotFrom(n *templates.Node) string {
	s := m.node(n)
	if s.Ended != NodeSucceeded && s.Ended != NodeFailed && s.Ended != NodeCancelled {
		return "it " + s.Ended.InWords() + ", and a resume starts only where the run has been"
	}
	for _, gate := range m.gatesBefore(n) {
		if !onlyAsks(gate) {
			return fmt.Sprintf("the approval before it is part of %s, and cannot be asked for alone; resume from %[1]s", gate.ID)
		}
	}
	return ""
}

// gatesBefore lists the latest approvals before a node, and the calls that hold one.
func (m *StateMachine) gatesBefore(n *templates.Node) []*templates.Node {
	if n.IsOrCalls(isApproval) {
		return nil
	}
	var latest []*templates.Node
	for _, gate := range slices.Backward(m.Workflow.Sorted()) {
		if m.node(gate).Ended != NodeSucceeded || !gate.IsOrCalls(isApproval) || !m.Workflow.Precedes(gate, n) {
			continue
		}
		if !slices.ContainsFunc(latest, func(later *templates.Node) bool { return m.Workflow.Precedes(gate, later) }) {
			latest = append(latest, gate)
		}
	}
	return latest
}

// targetsWith returns a chosen node, and the unfinished nodes that go on with it.
// A failure that led to that node stands, and so does one that was rolled back apart from it.
func (m *StateMachine) targetsWith(from *templates.Node) []*templates.Node {
	stands := nodeSet{}
	for _, failed := range m.rolledBack() {
		stands[failed] = true
		for _, n := range m.failurePath(failed) {
			stands[n] = true
		}
	}
	others := slices.DeleteFunc(m.unfinished(), func(n *templates.Node) bool { return n == from || stands[n] || m.Workflow.Precedes(n, from) })
	return append(others, from)
}

// restartFrom reopens the run, and resets the targets and all that follows them. from is the target that a person chose, if any.
func (m *StateMachine) restartFrom(targets []*templates.Node, from *templates.Node, r Resume) {
	again := setOf(templates.Following(targets...))
	restarts := setOf(targets)
	// An approval is for one run of what it covers, so it is asked again. What else followed it stays done.
	var gates []*templates.Node
	for _, n := range targets {
		for _, edge := range n.Before {
			if isApproval(edge.From) && m.node(edge.From).Ended == NodeSucceeded {
				gates = append(gates, edge.From)
			}
		}
	}
	var distantGates []*templates.Node
	if from != nil {
		distantGates = m.gatesBefore(from)
	}
	for _, gate := range slices.Concat(gates, distantGates) {
		again[gate], restarts[gate] = true, true
	}
	m.record(nil, Event{Data: RunResumed{Reopened: true, From: r.From, Reclaimed: m.world.Reclaimed}, Actor: r.Actor})
	m.observe()
	for _, n := range m.Workflow.Order {
		if !again[n] && m.node(n).Ended != NodeNotReached {
			continue
		}
		// What follows a node that runs again is done afresh, since it would stand on different work. So is a node that a person chose.
		followsWork := slices.ContainsFunc(n.Before, func(edge templates.Edge) bool { return again[edge.From] && !isApproval(edge.From) })
		reset := NodeReset{Restarted: restarts[n] && !followsAny(n, again)}
		reset.Resumed = restarts[n] && !followsWork && n != from && !slices.Contains(distantGates, n)
		for _, gate := range distantGates {
			if restarts[n] && m.Workflow.Precedes(gate, n) && !followsAny(n, again) {
				reset.AwaitedApprovals = append(reset.AwaitedApprovals, gate.ID)
			}
		}
		m.reset(n, reset, r.Actor+" resumed the run")
	}
}
