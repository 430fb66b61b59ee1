package flow

import (
	"sluice/policies"
	"sluice/templates"
)

// This file applies the after-rules to a visit whose attempts are over, and undoes a change that they refuse.

// concludeAttempts follows a visit's last attempt. The after-rules judge the visit, whatever its outcome.
func (m *StateMachine) concludeAttempts(n *templates.Node) {
	m.endDeployment(n)
	m.releaseLock(n)
	s := m.node(n)
	// A visit with no attempt of its own can still have a change to judge: that of the items which it kept.
	mayHaveChanged := s.Acting || s.Before != ""
	switch {
	case !s.Judged || !mayHaveChanged:
		m.endVisit(n)
	case s.Before == m.tree() && m.world.Fault == "":
		m.review(n, policies.Change{})
	default:
		m.emit(n, ReviewStarted{}, "")
		m.issue(Inspect{Node: n.ID, Since: s.Before})
	}
}

func (f Inspected) handle(m *StateMachine) error {
	n := m.Workflow.Nodes[f.Node]
	if m.node(n).Phase != Inspecting {
		return nil
	}
	if m.world.Fault != "" {
		m.abort(n, Abort{Outcome: AbortFailure, Reason: m.world.Fault}, EngineActor)
		m.endVisit(n)
		return nil
	}
	m.review(n, f.Change)
	return nil
}

// review acts on what the after-rules say about a visit's change.
func (m *StateMachine) review(n *templates.Node, change policies.Change) {
	s := m.node(n)
	decided := m.policy().judge(n, policies.After, change)
	m.recordVerdict(n, decided)
	switch {
	case decided.Effect == policies.Allow:
		m.endVisit(n)
	case decided.Effect == policies.Ask && !s.isAbandoned():
		m.ask(n, Request{
			Kind:      AskPolicy,
			Stage:     policies.After,
			Rule:      decided.Rule(),
			Reason:    decided.Reason(),
			Approvers: decided.Approvers,
			Answer:    answerOf(n, s),
			Since:     s.Before,
			Digest:    m.approvals().digest(n, s.actions(), policies.After, s.Before),
		})
	default:
		m.deny(n, decided)
		m.undoChange(n)
	}
}

// advanceReviewing goes on once the request about a change has closed without an approval.
func (m *StateMachine) advanceReviewing(n *templates.Node) {
	s := m.node(n)
	if s.Request != nil {
		return
	}
	if s.isAbandoned() {
		m.undoChange(n)
	} else {
		m.concludeAttempts(n)
	}
}

// undoChange takes back a change that a rule objected to and nobody approved.
// The user's own checkout is never touched. There the change stays, and the node's next visit is judged with it.
func (m *StateMachine) undoChange(n *templates.Node) {
	s := m.node(n)
	if !s.Changed || m.workspaceKind() == templates.InPlace {
		m.endVisit(n)
		return
	}
	m.restoreFiles(n, s.Abort.Reason)
}

// restoreFiles has the driver put back the files that a visit started on.
func (m *StateMachine) restoreFiles(n *templates.Node, reason string) {
	tree := m.node(n).Before
	m.emit(n, RestoreStarted{Tree: tree}, reason)
	m.issue(Restore{Node: n.ID, Tree: tree})
}

func (f Restored) handle(m *StateMachine) error {
	n := m.Workflow.Nodes[f.Node]
	s := m.node(n)
	if s.Phase != Restoring {
		return nil
	}
	if m.world.Fault == "" {
		m.emit(n, RestoreEnded{}, "")
	} else if s.Abort == nil {
		m.abort(n, Abort{Outcome: AbortFailure, Reason: m.world.Fault}, EngineActor)
	}
	// The node is active again if the files were put back for an interrupted step to start over.
	if s.Phase == Active {
		m.revisit(n)
	} else {
		m.endVisit(n)
	}
	return nil
}
