package proof

import (
	"math/big"
	"slices"

	"sluice/templates"
)

// ancestry is what a workflow's edges say about which nodes run together. Its slices go by a node's Index.
type ancestry struct {
	sorted []*templates.Node
	// isTarget marks the nodes that a loop leads to, and isJumpedTo those that it can start although the run had passed them by.
	isTarget, isJumpedTo []bool
	// dominators holds the nodes that must have started if this one does, itself included.
	dominators []*big.Int
	// resetBy holds the targets whose loops reset this node.
	resetBy []*big.Int

	// The rest hold, for each node, some of the suspects of the latest evaluation.
	is         []suspects // Those that are this node.
	requiredBy []suspects // Those that cannot start without it.
	enables    []suspects // Those that it can help to start.
	precedes   []suspects // Those that follow it.
}

func newAncestry(w *templates.Workflow) *ancestry {
	size := len(w.Order)
	a := &ancestry{
		sorted:     w.Sorted(),
		isTarget:   make([]bool, size),
		isJumpedTo: make([]bool, size),
		dominators: make([]*big.Int, size),
		resetBy:    make([]*big.Int, size),
		is:         make([]suspects, size),
		requiredBy: make([]suspects, size),
		enables:    make([]suspects, size),
		precedes:   make([]suspects, size),
	}
	// A new jump changes the dominators, which can reveal further jumps.
	a.findDominators()
	for a.markLoopTargets() {
		a.findDominators()
	}
	for _, n := range a.sorted {
		set := new(big.Int)
		for _, edge := range n.Before {
			set.Or(set, a.resetBy[edge.From.Index])
		}
		if a.isTarget[n.Index] {
			set.SetBit(set, n.Index, 1)
		}
		a.resetBy[n.Index] = set
	}
	return a
}

// markLoopTargets fills in isTarget and isJumpedTo, and reports whether it has found a new jump.
func (a *ancestry) markLoopTargets() (foundJump bool) {
	for _, n := range a.sorted {
		for _, t := range n.Transitions {
			if !t.IsLoop() {
				continue
			}
			for _, target := range t.Targets {
				a.isTarget[target.Index] = true
				if !a.isJumpedTo[target.Index] && a.dominators[n.Index].Bit(target.Index) == 0 {
					a.isJumpedTo[target.Index] = true
					foundJump = true
				}
			}
		}
	}
	return foundJump
}

func (a *ancestry) findDominators() {
	for _, n := range a.sorted {
		set := new(big.Int)
		var ofEverySource *big.Int
		for i := 0; i < len(n.Before) && !a.isJumpedTo[n.Index]; i++ {
			edge := n.Before[i]
			before := a.dominators[edge.From.Index]
			if edge.MustOpen() {
				set.Or(set, before)
			}
			if edge.Chosen && ofEverySource == nil {
				ofEverySource = new(big.Int).Set(before)
			} else if edge.Chosen {
				ofEverySource.And(ofEverySource, before)
			}
		}
		if ofEverySource != nil {
			set.Or(set, ofEverySource)
		}
		a.dominators[n.Index] = set.SetBit(set, n.Index, 1)
	}
}

// mayOutlast reports whether a loop can reset the edge's second node through another, and leave its first as it is.
func (a *ancestry) mayOutlast(edge templates.Edge) bool {
	others := new(big.Int).AndNot(a.resetBy[edge.To.Index], a.resetBy[edge.From.Index])
	return others.SetBit(others, edge.To.Index, 0).Sign() != 0
}

// suspect sets the questions for the next evaluation. A nil node stands for the start of the run.
func (a *ancestry) suspect(nodes []*templates.Node) {
	clear(a.is)
	clear(a.requiredBy)
	for bit, n := range nodes {
		if n == nil {
			continue
		}
		a.is[n.Index] |= 1 << bit
		for set, i := a.dominators[n.Index], 0; i < set.BitLen(); i++ {
			a.requiredBy[i] |= suspects(set.Bit(i)) << bit
		}
	}
	for _, n := range slices.Backward(a.sorted) {
		enables, precedes := a.is[n.Index], a.is[n.Index]
		for _, edge := range n.After {
			precedes |= a.precedes[edge.To.Index]
			if edge.Chosen || edge.MustOpen() {
				enables |= a.enables[edge.To.Index]
			}
		}
		a.enables[n.Index], a.precedes[n.Index] = enables, precedes
	}
}

// allows returns the suspects that can still start once a node has taken a route.
func (a *ancestry) allows(n *templates.Node, route templates.Route) suspects {
	allowed := ^a.requiredBy[n.Index]
	for i := 0; route.Opens && i < len(n.After); i++ {
		if edge := n.After[i]; edge.MustOpen() {
			allowed |= a.enables[edge.To.Index]
		}
	}
	if t := n.TransitionOf(route); t != nil && !t.IsLoop() {
		for _, target := range t.Targets {
			allowed |= a.enables[target.Index]
		}
	}
	return allowed
}
