package proof

import (
	"cmp"
	"math/big"
	"slices"

	"sluice/templates"
)

// Gates says which gates of one kind must have succeeded before each node of a workflow can start.
// A call counts as a gate if its workflow cannot succeed without passing one.
type Gates struct {
	order []*templates.Node
	// passed holds, for each node, a bit for each gate before it. Both go by Index.
	passed []big.Int
}

// FindGates works out the gates before each node, with the model of a run that proves claims. It ignores what steps write.
// The workflow may have mistakes. FindGates returns nil if one of them is a cycle, since the paths then mean nothing.
func FindGates(w *templates.Workflow, kind templates.Kind) *Gates {
	if slices.ContainsFunc(w.WithCalled(), func(part *templates.Workflow) bool { return !part.IsWellOrdered() }) {
		return nil
	}
	claim := Claim{
		Gate:     kind,
		Guards:   func(*templates.Workflow, *templates.Node) bool { return false },
		Harmless: func(*templates.Workflow, *templates.Node) bool { return true },
	}
	p := prover{Claim: claim, known: map[called]*findings{}}
	e := newExamination()
	workspace := cmp.Or(w.Workspace, templates.Worktree)

	// One evaluation asks about up to 64 gates. Each gate is passed only in the question that is about it.
	askedAbout := make([]suspects, len(w.Order))
	roles := make([]role, len(w.Order))
	var gates []*templates.Node
	for _, n := range w.Order {
		roles[n.Index].guard = new(unguarded)
		if p.roleOf(w, n, workspace, e).passes {
			roles[n.Index].passesIn = func() suspects { return askedAbout[n.Index] }
			gates = append(gates, n)
		}
	}
	found := &Gates{order: w.Order, passed: make([]big.Int, len(w.Order))}
	if len(gates) == 0 {
		return found
	}
	m := newModel(w, roles, kind, false)
	for batch := range slices.Chunk(gates, 64) {
		clear(askedAbout)
		for bit, gate := range batch {
			askedAbout[gate.Index] = 1 << bit
		}
		m.ask(make([]*templates.Node, len(batch))) // Every question begins at the start of the run.
		found.add(m, batch)
	}
	return found
}

// add notes, for each node, those of a batch of gates that the latest evaluation found no way around.
func (g *Gates) add(m *model, batch []*templates.Node) {
	for i := range g.passed {
		bypassed := m.values[m.now[i].start[unguarded]] | m.values[m.later[i].start[unguarded]]
		for bit, gate := range batch {
			if bypassed>>bit&1 == 0 {
				g.passed[i].SetBit(&g.passed[i], gate.Index, 1)
			}
		}
	}
}

// IsBefore reports whether a gate must have succeeded before a node can start.
func (g *Gates) IsBefore(gate, n *templates.Node) bool { return g.passed[n.Index].Bit(gate.Index) == 1 }

// Before lists the gates that must have succeeded before a node can start, in the order of the file.
func (g *Gates) Before(n *templates.Node) (gates []*templates.Node) {
	for _, gate := range g.order[:g.passed[n.Index].BitLen()] {
		if g.IsBefore(gate, n) {
			gates = append(gates, gate)
		}
	}
	return gates
}
