package templates

import (
	"iter"
	"slices"
)

// This file states the start rule. The scheduler, the prover, the checker and the texts that explain a run all take it from here.
// A node is settled once it has ended or has been passed by. A pending node may start when three things hold:
//
//  1. Every node before it has settled.
//  2. Every node that it needs has opened the way. An always node is excused from this.
//  3. If transitions lead to it, at least one of them was taken.
//
// As soon as 2 or 3 can no longer hold, the node is not reached. routes.go says which outcomes open the way or take a transition.
// A loop is not an edge: it restarts its target, whatever this rule says.

// MustOpen reports whether To can start only if From opens the way.
func (e Edge) MustOpen() bool { return e.Needed && !e.To.Always }

// IsChosenBy reports whether a route of From takes a transition to To.
func (e Edge) IsChosenBy(route Route) bool {
	t := e.From.TransitionOf(route)
	return t != nil && t.LeadsTo(e.To)
}

// Transitions yields the transitions of From that lead to To, loops aside. Each comes with its number, counted from 1.
func (e Edge) Transitions() iter.Seq2[int, *Transition] {
	return func(yield func(int, *Transition) bool) {
		for i, t := range e.From.Transitions {
			if !t.IsLoop() && t.LeadsTo(e.To) && !yield(i+1, t) {
				return
			}
		}
	}
}

// NeededNodes returns the nodes that the node needs.
func (n *Node) NeededNodes() (needed []*Node) {
	for _, edge := range n.Before {
		if edge.Needed {
			needed = append(needed, edge.From)
		}
	}
	return needed
}

// Choosers returns the nodes that have a transition to the node, loops aside.
func (n *Node) Choosers() (choosers []*Node) {
	for _, edge := range n.Before {
		if edge.Chosen {
			choosers = append(choosers, edge.From)
		}
	}
	return choosers
}

// ApprovalsRightBefore returns the approval nodes that have an edge to the node.
// Such an approval shows the node's action, so it can also answer a rule that asks about the node.
func (n *Node) ApprovalsRightBefore() (approvals []*Node) {
	for _, edge := range n.Before {
		if edge.From.Kind == KindApproval {
			approvals = append(approvals, edge.From)
		}
	}
	return approvals
}

// StartTally applies the start rule to one node of a run. It counts what the nodes before that node have done,
// so that no question needs a pass over them.
type StartTally struct {
	unsettled         int
	closedNeeds       int
	hasChoosers       bool
	unsettledChoosers int
	choices           int
}

// NewStartTally returns the tally of a node before which nothing has settled.
func NewStartTally(n *Node) StartTally {
	tally := StartTally{unsettled: len(n.Before)}
	for _, edge := range n.Before {
		if edge.Chosen {
			tally.hasChoosers = true
			tally.unsettledChoosers++
		}
	}
	return tally
}

// CountSettled notes that the edge's From has settled, and whether it opened the way.
// sign is 1, or -1 to take that back when a loop resets From.
func (t *StartTally) CountSettled(edge Edge, opens bool, sign int) {
	t.unsettled -= sign
	if edge.Chosen {
		t.unsettledChoosers -= sign
	}
	if edge.MustOpen() && !opens {
		t.closedNeeds += sign
	}
}

// CountChoice notes that a transition to the node was taken. sign is 1, or -1 to take that back.
func (t *StartTally) CountChoice(sign int) { t.choices += sign }

// IsWaiting reports whether a node before this one has yet to settle.
func (t *StartTally) IsWaiting() bool { return t.unsettled > 0 }

// HasClosedNeed reports whether a node that had to open the way has settled without doing so.
func (t *StartTally) HasClosedNeed() bool { return t.closedNeeds > 0 }

// IsPassedOver reports whether transitions lead to the node, and none of them was or can still be taken.
func (t *StartTally) IsPassedOver() bool {
	return t.hasChoosers && t.unsettledChoosers == 0 && t.choices == 0
}

// IsWellOrdered reports whether the graph has no cycle, and every loop leads back. That holds in every valid workflow.
// It lets a path analysis take a draft that has other mistakes.
func (w *Workflow) IsWellOrdered() bool {
	for _, n := range w.Order {
		if slices.ContainsFunc(n.Before, func(edge Edge) bool { return !w.Precedes(edge.From, n) }) {
			return false
		}
		liesAhead := func(target *Node) bool { return target != n && !w.Precedes(target, n) }
		for _, t := range n.Transitions {
			if t.IsLoop() && slices.ContainsFunc(t.Targets, liesAhead) {
				return false
			}
		}
	}
	return true
}
