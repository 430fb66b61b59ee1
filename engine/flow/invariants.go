package flow

import (
	"slices"

	"sluice/templates"
)

// upholdInvariants denies a guarded node whose gates are not about the files as they are. The proof rules that out on
// every path of the workflow; a resume, a rewind, a person's retry or a step that was taken not to write can still bring it about.
func (m *StateMachine) upholdInvariants(n *templates.Node, decided *PolicyDecided) {
	if m.node(n).Acting {
		return
	}
	for _, invariant := range m.Policies.Guarding(m.Workflow, n) {
		for _, gate := range invariant.Require {
			if !m.standsBehind(templates.Kind(gate)) {
				decided.Verdict = decided.Join(invariant.Denial(gate))
			}
		}
	}
}

// standsBehind reports whether a gate of a kind has been passed on the current files, here or in a caller.
func (m *StateMachine) standsBehind(gate templates.Kind) bool {
	tree, runs := m.tree(), append([]*StateMachine{m}, m.world.Callers...)
	for i, run := range runs {
		if gate == templates.KindApproval && run.hasApproved(tree) ||
			gate == templates.KindCheck && slices.ContainsFunc(run.proofs(), func(p CheckResult) bool { return p.On(tree) == Passed }) {
			return true
		}
		// A workspace of its own stands for the caller's only while nothing in it has changed.
		if run.ownsWorkspace() && i+1 < len(runs) {
			if tree != run.run().FirstTree {
				return false
			}
			tree = runs[i+1].tree()
		}
	}
	return false
}

func (m *StateMachine) ownsWorkspace() bool {
	return m.State.Origin.Workspace.Owner == m.State.Origin.ID
}

// hasApproved reports whether an approval node was granted on a tree, in this run or one that it has called.
func (m *StateMachine) hasApproved(tree string) bool {
	return slices.ContainsFunc(m.Workflow.Order, func(n *templates.Node) bool {
		s := m.node(n)
		if isApproval(n) {
			return s.Finished > 0 && s.Last.Outcome == templates.Success && s.Last.Tree == tree
		}
		return slices.ContainsFunc(s.Tasks, func(task *Task) bool {
			return task.Child != nil && task.Child.ApprovedTree != nil && *task.Child.ApprovedTree == tree
		})
	})
}
