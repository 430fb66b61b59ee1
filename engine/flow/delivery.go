package flow

import (
	"sluice/policies"
	"sluice/templates"
)

// This file deals with a merge or a pull request that did not go through. view_launch.go says what such a step is given.

const (
	// MergeBlocked is the rule that asks about something in a merge's way that is no fault of the change.
	MergeBlocked = "merge/blocked"
	// MergeRebuild is the rule that asks before a merge repeats a build that is not idempotent.
	MergeRebuild = "merge/rebuild"
)

// handle takes over the new base from a called workflow that shares the workspace.
func (f Rebased) handle(m *StateMachine) error {
	m.adoptBase(f)
	return nil
}

// adoptBase records the commit that a failed merge has brought into the workspace, and tells a caller that shares the workspace.
func (m *StateMachine) adoptBase(base Rebased) {
	m.emit(nil, base, "the merge failed, and its files are left to be put right")
	if m.State.Origin.Parent != nil && !m.ownsWorkspace() {
		m.issue(ShareBase{Rebased: base})
	}
}

// askToUnblock asks a person about a blocked delivery, if a loop would otherwise send the work back to steps that cannot help.
func (m *StateMachine) askToUnblock(n *templates.Node, item int, result Result) {
	if result.FailureClass != FailureBlocked || m.node(n).Abort != nil || m.run().Ending != nil {
		return
	}
	if !loopsOnFailure(&m.runView, n, m.world.Callers) {
		return
	}
	m.queueAttempt(n, StepQueued{TaskRef: TaskRef{Item: item}, Refund: true}, result.Reason)
	lead := "Nothing was merged: "
	if n.Kind == templates.KindPullRequest {
		lead = "The pull request is not up to date: "
	}
	m.ask(n, Request{Kind: AskExhausted, Rule: MergeBlocked, Reason: lead + result.Reason + "."})
}

// askToRebuild asks whether a merge may repeat builds that are not idempotent, if the merge stopped for that. It reports whether it asked.
func (m *StateMachine) askToRebuild(n *templates.Node, item int, result Result) bool {
	s := m.node(n)
	if result.FailureClass != FailureRebuild || s.Abort != nil || m.run().Ending != nil {
		return false
	}
	m.queueAttempt(n, StepQueued{TaskRef: TaskRef{Item: item}, Refund: true}, result.Reason)
	reason := "Nothing is merged yet: " + result.Reason
	m.ask(n, Request{Kind: AskPolicy, Stage: policies.Before, Rule: MergeRebuild, Approvers: s.Approvers, Reason: reason})
	return true
}

// loopsOnFailure reports whether a node's failure would be taken by a loop: its own, or that of a call which the failure reaches.
// It looks only at the given callers, of which the nearest is first.
func loopsOnFailure(run *runView, n *templates.Node, callers []*StateMachine) bool {
	for _, t := range n.Transitions {
		if t.IsLoop() && t.Matches(templates.Failure) {
			return true
		}
	}
	if len(callers) == 0 || n.Optional {
		return false
	}
	caller := &callers[0].runView
	return loopsOnFailure(caller, run.callIn(caller), callers[1:])
}
