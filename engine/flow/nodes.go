package flow

import (
	"maps"
	"slices"

	"sluice/templates"
)

// This file holds what can be said of a workflow's nodes without a run.

type nodeSet map[*templates.Node]bool

func setOf(nodes []*templates.Node) nodeSet {
	set := make(nodeSet, len(nodes))
	for _, n := range nodes {
		set[n] = true
	}
	return set
}

// put adds a node or removes it.
func (set nodeSet) put(n *templates.Node, isMember bool) {
	if isMember {
		set[n] = true
	} else {
		delete(set, n)
	}
}

// sorted returns the nodes in the order of their file.
func (set nodeSet) sorted() []*templates.Node {
	return slices.SortedFunc(maps.Keys(set), func(a, b *templates.Node) int { return a.Index - b.Index })
}

// leadsTo reports whether a node of the set has an edge to n.
func (set nodeSet) leadsTo(n *templates.Node) bool {
	return slices.ContainsFunc(n.Before, func(edge templates.Edge) bool { return set[edge.From] })
}

// precedesAny reports whether a path leads from n to one of the others.
func precedesAny(w *templates.Workflow, n *templates.Node, others []*templates.Node) bool {
	return slices.ContainsFunc(others, func(other *templates.Node) bool { return w.Precedes(n, other) })
}

func isApproval(n *templates.Node) bool { return n.Kind == templates.KindApproval }

// onlyAsks reports whether a node is an approval, or a call that has an approval and does no work.
// Such a node can be run again just to ask again.
func onlyAsks(n *templates.Node) bool {
	doesWork := func(step *templates.Node) bool { return step.Kind.HasAttempts() && step.Called == nil }
	return n.IsOrCalls(isApproval) && !n.IsOrCalls(doesWork)
}

// mustNotBeBypassed reports whether a node has a gate, or a high-risk step, which always asks. No loop may jump past it.
func mustNotBeBypassed(n *templates.Node) bool {
	return n.IsOrCalls(func(step *templates.Node) bool { return step.Kind.IsGate() || step.Risk == templates.RiskHigh })
}

// hasDuty reports whether a node is an agent whose role is based on a built-in one, such as the reviewer.
func hasDuty(n *templates.Node, duty templates.Duty) bool {
	return n.Role != nil && n.Role.BasedOn == duty
}

// ships reports whether a node sends work out of the run, by itself or in a workflow that it calls.
func ships(n *templates.Node) bool { return n.IsOrCalls((*templates.Node).Ships) }

// shipsArtifacts reports whether a node may send artifacts out of the run, by itself or in a workflow that it calls.
func shipsArtifacts(n *templates.Node) bool { return n.IsOrCalls((*templates.Node).ShipsArtifacts) }

// isShippingCall reports whether a node is a call that is marked as shipping, so that all its steps are part of that.
// A call that merges is left out: its steps build and check the change, and only the merge ships.
func isShippingCall(n *templates.Node) bool {
	return n.Called != nil && n.Ships() && n.Called.Target == ""
}
