package flow

import (
	"fmt"
	"slices"

	"sluice/templates"
)

// Rollback says that a node failed, and that its failure path then ran a step with effects.
// That step may have undone earlier ones, so to run the failed node again would prove nothing about them.
type Rollback struct {
	Failed string `json:"failed"`
	Step   string `json:"step"`
	// UndoesOwnWork is set if a step with effects comes before the failure in the same workflow.
	UndoesOwnWork bool `json:"undoes_own_work,omitempty"`
}

// String implements fmt.Stringer.
func (r Rollback) String() string {
	return fmt.Sprintf("%s ran after %s failed", r.Step, r.Failed)
}

// hasEffects reports whether a node's step changes something that running it once more would not leave as it is, or ships.
func hasEffects(n *templates.Node) bool {
	return n.IsOrCalls(func(step *templates.Node) bool {
		return step.Ships() || step.Kind.StartsProcess() && !step.IsIdempotent()
	})
}

func (m *StateMachine) hasRun(n *templates.Node) bool {
	s := m.node(n)
	return s.Phase == Settled && s.Ended != NodeSkipped && s.Ended != NodeNotReached && s.Attempts() > 0
}

// failurePath lists the nodes that a failed node's transition led to, and all that follow those. It stops at always nodes,
// which run whatever has happened.
func (m *StateMachine) failurePath(failed *templates.Node) []*templates.Node {
	var path []*templates.Node
	for _, id := range m.node(failed).Route.To {
		path = append(path, m.Workflow.Nodes[id])
	}
	seen := setOf(path)
	for i := 0; i < len(path); i++ {
		for _, edge := range path[i].After {
			if !seen[edge.To] && !edge.To.Always {
				seen[edge.To] = true
				path = append(path, edge.To)
			}
		}
	}
	return path
}

// rollbackAt returns the rollback that followed a node's failure, in this workflow or in one that the node called; or nil.
func (m *StateMachine) rollbackAt(n *templates.Node) *Rollback {
	s := m.node(n)
	if s.Ended != NodeFailed && s.Ended != NodeCancelled {
		return nil
	}
	for _, task := range s.Tasks {
		if task.Child != nil && task.Child.Rollback != nil {
			inner := *task.Child.Rollback
			return &Rollback{Failed: n.ID + "/" + inner.Failed, Step: n.ID + "/" + inner.Step, UndoesOwnWork: inner.UndoesOwnWork}
		}
	}
	for _, step := range m.failurePath(n) {
		if !step.Always && m.hasRun(step) && hasEffects(step) {
			return &Rollback{Failed: n.ID, Step: step.ID}
		}
	}
	return nil
}

// rolledBack lists the nodes whose failure was followed by a rollback, of those that a plain resume would run again.
func (m *StateMachine) rolledBack() []*templates.Node {
	again := templates.Following(m.unfinished()...)
	return slices.DeleteFunc(again, func(n *templates.Node) bool { return m.rollbackAt(n) == nil })
}

// reportedRollback returns the first rollback of a called run, for its caller.
func (m *StateMachine) reportedRollback() *Rollback {
	failed := m.rolledBack()
	if len(failed) == 0 {
		return nil
	}
	rollback := m.rollbackAt(failed[0])
	rollback.UndoesOwnWork = m.undoesItself(failed[0]) || len(m.lastBefore(failed[0], hasEffects, nil)) > 0
	return rollback
}

func ships(n *templates.Node) bool { return n.IsOrCalls((*templates.Node).Ships) }

// undoesItself reports whether the work that a node's rollback undid is the node's own.
func (m *StateMachine) undoesItself(failed *templates.Node) bool {
	if ships(failed) || m.rollbackAt(failed).UndoesOwnWork {
		return true
	}
	// Where nothing is marked as shipping, the first step with effects after an approval is what that approval let out.
	isFirstAfterApproval := len(m.gatesBefore(failed)) > 0 && len(m.lastBefore(failed, hasEffects, onlyAsks)) == 0
	return hasEffects(failed) && isFirstAfterApproval && len(m.lastBefore(failed, ships, nil)) == 0
}

// lastBefore goes back from a node along every path, and returns the first node on each that matches and has run.
// It does not go past a node that stops it.
func (m *StateMachine) lastBefore(n *templates.Node, matches, stops func(*templates.Node) bool) (found []*templates.Node) {
	seen := nodeSet{}
	for queue := []*templates.Node{n}; len(queue) > 0; queue = queue[1:] {
		for _, edge := range queue[0].Before {
			before := edge.From
			if seen[before] || m.node(before).Ended == NodeNotReached {
				continue
			}
			seen[before] = true
			if m.hasRun(before) && matches(before) {
				found = append(found, before)
			} else if stops == nil || !stops(before) {
				queue = append(queue, before)
			}
		}
	}
	return found
}

// undoneBy lists the steps that the rollback after a failed node may have undone. They must run again before that node does.
func (m *StateMachine) undoneBy(failed *templates.Node) []*templates.Node {
	if m.undoesItself(failed) {
		return []*templates.Node{failed}
	}
	// A step that only announces a deploy must not stand in for it. What shipped before the latest approval was another release.
	steps := append(m.lastBefore(failed, hasEffects, nil), m.lastBefore(failed, ships, onlyAsks)...)
	if len(steps) == 0 {
		return []*templates.Node{failed}
	}
	// Of two steps on one path only the later is the last, unless the earlier one ships.
	all := slices.Clone(steps)
	return slices.DeleteFunc(steps, func(n *templates.Node) bool {
		return !ships(n) && slices.ContainsFunc(all, func(later *templates.Node) bool { return m.Workflow.Precedes(n, later) })
	})
}

func (m *StateMachine) isAtOrBefore(from *templates.Node, nodes []*templates.Node) bool {
	return !slices.ContainsFunc(nodes, func(n *templates.Node) bool { return n != from && !m.Workflow.Precedes(from, n) })
}

// restartFor returns the latest node from which a resume runs again all that a failed node's rollback may have undone, or nil.
func (m *StateMachine) restartFor(failed *templates.Node) *templates.Node {
	undone := m.undoneBy(failed)
	for _, n := range slices.Backward(m.Workflow.Sorted()) {
		if m.isAtOrBefore(n, undone) && m.whyNotFrom(n) == "" {
			return n
		}
	}
	return nil
}

// RolledBack returns the rollback that keeps a failed run from a plain resume, and the node to resume it from, if there is one.
func (m *StateMachine) RolledBack() (rollback *Rollback, from string) {
	if m.run().Status != Failed {
		return nil, ""
	}
	failed := m.rolledBack()
	if len(failed) == 0 {
		return nil, ""
	}
	if n := m.restartFor(failed[0]); n != nil {
		from = n.ID
	}
	return m.rollbackAt(failed[0]), from
}

// refuseAfterRollback says why a resume must not run a failed node again, and what can be done instead.
func (m *StateMachine) refuseAfterRollback(failed *templates.Node) Refusal {
	id := m.State.Origin.ID
	ways := "start a new run"
	if m.State.Origin.Workspace.Kind == templates.Worktree {
		ways = fmt.Sprintf("rewind it with sluice resume %s --from-snapshot SNAPSHOT", id)
	}
	if from := m.restartFor(failed); from != nil {
		ways = fmt.Sprintf("run that again with sluice resume %s --from %s, or %s", id, from.ID, ways)
	}
	return Refusal(fmt.Sprintf("in run %s, %s, and may have undone earlier work; %s", id, m.rollbackAt(failed), ways))
}

// HasShipped reports whether a step that ships has succeeded, and has not been reset since.
func (m *StateMachine) HasShipped() bool {
	return slices.ContainsFunc(m.Workflow.Order, m.hasShippedAt)
}

func (m *StateMachine) hasShippedAt(n *templates.Node) bool {
	s := m.node(n)
	return ships(n) && s.Phase != Pending && slices.ContainsFunc(s.Tasks, func(task *Task) bool {
		return task.Result != nil && task.Result.Outcome == templates.Success
	})
}

// CheckRewind refuses to go back to a moment at which something had shipped that a rollback in this run has undone since.
// A rewind brings back files and nothing else, so the new run would pass its checks against the old release.
func (m *StateMachine) CheckRewind(then *StateMachine) error {
	for _, failed := range m.Workflow.Order {
		rollback := m.rollbackAt(failed)
		// A run that starts after the failure rolls back too.
		if rollback == nil || then.State.Node(failed.ID).Ended == NodeFailed {
			continue
		}
		for _, undone := range m.undoneBy(failed) {
			n := then.Workflow.Nodes[undone.ID]
			if n != nil && then.hasShippedAt(n) && !m.node(failed).EndedAt.Before(then.node(n).StartedAt) {
				return TooLate{fmt.Sprintf("%s, and may have undone %s", rollback, n.ID), n.ID}
			}
		}
	}
	return nil
}
