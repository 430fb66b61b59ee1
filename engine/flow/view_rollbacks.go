package flow

import (
	"fmt"
	"slices"

	"sluice/templates"
)

// Rollback says that a node failed, and that its failure path then ran a step with effects.
// That step may have undone earlier steps, so running only the failed node again would prove nothing about them.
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

// RolledBack returns the rollback that keeps a failed run from a plain resume, or nil.
// from is the node to resume it from instead, if there is one.
func (m *StateMachine) RolledBack() (rollback *Rollback, from string) {
	if m.run().Status != Failed {
		return nil, ""
	}
	rollbacks := m.rollbacks()
	failed := rollbacks.failedNodes()
	if len(failed) == 0 {
		return nil, ""
	}
	if n := rollbacks.restartPoint(failed[0]); n != nil {
		from = n.ID
	}
	return rollbacks.after(failed[0]), from
}

// HasShipped reports whether a step that ships has succeeded, and has not been reset since.
func (m *StateMachine) HasShipped() bool {
	return slices.ContainsFunc(m.Workflow.Order, func(n *templates.Node) bool { return hasShipped(n, m.node(n)) })
}

func hasShipped(n *templates.Node, s *Node) bool {
	return ships(n) && s.Phase != Pending && slices.ContainsFunc(s.Tasks, (*Task).hasSucceeded)
}

// CheckRewind refuses to go back to a moment at which something had shipped, if a rollback in this run has undone that since.
// A rewind brings back files and nothing else, so the new run would pass its checks against the old release.
func (m *StateMachine) CheckRewind(then *StateMachine) error {
	rollbacks := m.rollbacks()
	for _, failed := range m.Workflow.Order {
		rollback := rollbacks.after(failed)
		// A run that starts after the failure does the rollback too.
		if rollback == nil || then.State.Node(failed.ID).Ended == NodeFailed {
			continue
		}
		for _, undone := range rollbacks.undoneAfter(failed) {
			n := then.Workflow.Nodes[undone.ID]
			if n == nil || !hasShipped(n, then.node(n)) {
				continue
			}
			if shippedAfterFailure := then.node(n).StartedAt.After(m.node(failed).EndedAt); !shippedAfterFailure {
				return TooLate{Why: fmt.Sprintf("%s, and may have undone %s", rollback, n.ID), Node: n.ID}
			}
		}
	}
	return nil
}

// rollbackView finds the rollbacks of a run, and the steps that they may have undone.
type rollbackView struct{ *runView }

// hasEffects reports whether a node ships, or runs a step that is not safe to run twice.
// Within a deployment, even a step that is safe to repeat changes which release is there.
func (v rollbackView) hasEffects(n *templates.Node) bool {
	if v.State.Origin.Deployment != nil && n.MayChangeEnvironment() {
		return true
	}
	return n.IsOrCalls(func(step *templates.Node) bool {
		return step.Ships() || step.Kind.StartsProcess() && !step.IsIdempotent()
	})
}

// failedNodes lists the nodes whose failure was followed by a rollback, of those that a plain resume would run again.
func (v rollbackView) failedNodes() []*templates.Node {
	runsAgain := templates.Following(v.resumes().unfinished()...)
	return slices.DeleteFunc(runsAgain, func(n *templates.Node) bool { return v.after(n) == nil })
}

// after returns the rollback that followed a node's failure, or nil. The rollback may lie in a workflow that the node called.
func (v rollbackView) after(n *templates.Node) *Rollback {
	s := v.node(n)
	if s.Ended != NodeFailed && s.Ended != NodeCancelled {
		return nil
	}
	for _, task := range s.Tasks {
		if task.Child != nil && task.Child.Rollback != nil {
			inner := *task.Child.Rollback
			return &Rollback{Failed: n.ID + "/" + inner.Failed, Step: n.ID + "/" + inner.Step, UndoesOwnWork: inner.UndoesOwnWork}
		}
	}
	for _, step := range v.failurePath(n) {
		if !step.Always && v.node(step).hasRun() && v.hasEffects(step) {
			return &Rollback{Failed: n.ID, Step: step.ID}
		}
	}
	return nil
}

// failurePath lists the nodes that a failed node's transition led to, and all that follow those.
// It stops at always nodes, which run whatever has happened.
func (v rollbackView) failurePath(failed *templates.Node) []*templates.Node {
	var path []*templates.Node
	for _, id := range v.node(failed).Route.To {
		path = append(path, v.Workflow.Nodes[id])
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

// forCaller returns the first rollback of a called run, or nil.
func (v rollbackView) forCaller() *Rollback {
	failed := v.failedNodes()
	if len(failed) == 0 {
		return nil
	}
	rollback := v.after(failed[0])
	rollback.UndoesOwnWork = v.undoesFailedNode(failed[0]) || len(v.lastBefore(failed[0], v.hasEffects, nil)) > 0
	return rollback
}

// undoesFailedNode reports whether the rollback after a failed node undid that node's own work, and not that of earlier nodes.
func (v rollbackView) undoesFailedNode(failed *templates.Node) bool {
	if ships(failed) || v.after(failed).UndoesOwnWork {
		return true
	}
	// Where nothing is marked as shipping, the first step with effects after an approval is what that approval let out.
	followsApproval := len(v.resumes().latestApprovalsBefore(failed)) > 0
	isFirstAfterApproval := followsApproval && len(v.lastBefore(failed, v.hasEffects, onlyAsks)) == 0
	return v.hasEffects(failed) && isFirstAfterApproval && len(v.lastBefore(failed, ships, nil)) == 0
}

// lastBefore goes back from a node along every path, and returns the first node on each that has run and matches.
// It does not go past a node for which stopsAt is true. stopsAt may be nil.
func (v rollbackView) lastBefore(n *templates.Node, matches, stopsAt func(*templates.Node) bool) (found []*templates.Node) {
	seen := nodeSet{}
	for queue := []*templates.Node{n}; len(queue) > 0; queue = queue[1:] {
		for _, edge := range queue[0].Before {
			before := edge.From
			if seen[before] || v.node(before).Ended == NodeNotReached {
				continue
			}
			seen[before] = true
			if v.node(before).hasRun() && matches(before) {
				found = append(found, before)
			} else if stopsAt == nil || !stopsAt(before) {
				queue = append(queue, before)
			}
		}
	}
	return found
}

// undoneAfter lists the steps that the rollback after a failed node may have undone. They must run again before that node does.
func (v rollbackView) undoneAfter(failed *templates.Node) []*templates.Node {
	if v.undoesFailedNode(failed) {
		return []*templates.Node{failed}
	}
	// The last step with effects may only announce a deploy, so the last step that ships is taken as well.
	// What shipped before the latest approval was another release.
	steps := append(v.lastBefore(failed, v.hasEffects, nil), v.lastBefore(failed, ships, onlyAsks)...)
	if len(steps) == 0 {
		return []*templates.Node{failed}
	}
	// Of two steps on one path only the later one counts, unless the earlier one ships.
	return slices.DeleteFunc(slices.Clone(steps), func(n *templates.Node) bool { return !ships(n) && precedesAny(v.Workflow, n, steps) })
}

// rerunsAll reports whether a resume from a node runs all the given nodes again.
func (v rollbackView) rerunsAll(from *templates.Node, nodes []*templates.Node) bool {
	for _, n := range nodes {
		if n != from && !v.Workflow.Precedes(from, n) {
			return false
		}
	}
	return true
}

// restartPoint returns the latest node from which a resume redoes all that the rollback after a failed node may have undone, or nil.
func (v rollbackView) restartPoint(failed *templates.Node) *templates.Node {
	undone := v.undoneAfter(failed)
	for _, n := range slices.Backward(v.Workflow.Sorted()) {
		if v.rerunsAll(n, undone) && v.resumes().whyNotFrom(n) == "" {
			return n
		}
	}
	return nil
}

// checkResume refuses a resume that would pass over a rollback. chosen is the node that a person chose to go on from, or nil.
func (v rollbackView) checkResume(chosen *templates.Node, runsAgain nodeSet) error {
	for _, failed := range v.failedNodes() {
		redoesUndoneSteps := chosen != nil && v.rerunsAll(chosen, v.undoneAfter(failed))
		if runsAgain[failed] && !redoesUndoneSteps {
			return v.refusal(failed)
		}
		// A rollback that has worked is not run again by itself.
		if !runsAgain[failed] && slices.Contains(v.failurePath(failed), chosen) && v.node(chosen).Ended == NodeSucceeded {
			return v.refusal(failed)
		}
	}
	return nil
}

// refusal says why a resume must not run a failed node again, and what can be done instead.
func (v rollbackView) refusal(failed *templates.Node) Refusal {
	id := v.State.Origin.ID
	advice := "start a new run"
	if v.workspaceKind() == templates.Worktree {
		advice = fmt.Sprintf("rewind it with sluice resume %s --from-snapshot SNAPSHOT", id)
	}
	if from := v.restartPoint(failed); from != nil {
		advice = fmt.Sprintf("run that again with sluice resume %s --from %s, or %s", id, from.ID, advice)
	}
	return Refusal(fmt.Sprintf("in run %s, %s, and may have undone earlier work; %s", id, v.after(failed), advice))
}
