package flow

import (
	"slices"

	"sluice/policies"
	"sluice/templates"
)

var fateRank = []AbortOutcome{"", AbortFailure, AbortRejected, AbortRedo, AbortReset, AbortCancelled}

// cut ends a visit early. Steps that are running are left to the caller.
func (m *StateMachine) cut(n *templates.Node, cut Abort, actor string) {
	if slices.Index(fateRank, cut.Outcome) > slices.Index(fateRank, m.node(n).fate()) {
		m.record(n, Event{Data: NodeAborted{cut}, Actor: actor, Reason: cut.Reason})
	}
	m.closeRequest(n, RequestWithdrawn, cut.Reason)
	m.revisit(n)
}

// isAbandoned reports whether nobody is going to use what the visit made.
func (n *Node) isAbandoned() bool {
	return slices.Index(fateRank, n.fate()) >= slices.Index(fateRank, AbortRejected)
}

// conclude follows a visit's last attempt: the after-rules judge it, whatever its outcome.
func (m *StateMachine) conclude(n *templates.Node) {
	m.unlock(n)
	switch s := m.node(n); {
	case !s.Judged || !s.Acting && s.Before == "":
		m.leave(n)
	case s.Before == m.tree() && m.world.Fault == "":
		m.review(n, policies.Change{})
	default:
		m.emit(n, ReviewStarted{}, "")
		m.order(Inspect{Node: n.ID, Since: s.Before})
	}
}

func (f Inspected) handle(m *StateMachine) error {
	switch n := m.Workflow.Nodes[f.Node]; {
	case m.node(n).Phase != Inspecting:
	case m.world.Fault != "":
		m.cut(n, Abort{Outcome: AbortFailure, Reason: m.world.Fault}, EngineActor)
		m.leave(n)
	default:
		m.review(n, f.Change)
	}
	return nil
}

func (m *StateMachine) review(n *templates.Node, change policies.Change) {
	s := m.node(n)
	decided := m.judge(n, policies.After, change)
	m.recordVerdict(n, decided)
	switch {
	case decided.Effect == policies.Allow:
		m.leave(n)
	case decided.Effect == policies.Ask && !s.isAbandoned():
		m.ask(n, Request{
			Answer: answerOf(n, s), Kind: AskPolicy, Stage: policies.After, Rule: decided.Rule(), Reason: decided.Reason(), Approvers: decided.Approvers,
			Since: s.Before, Digest: m.digest(n, actionsOf(s), policies.After, s.Before),
		})
	default:
		m.cut(n, Abort{Outcome: AbortRejected, Reason: "denied by " + decided.Rule() + ": " + decided.Reason()}, EngineActor)
		m.undo(n)
	}
}

// continueReview goes on once an after-request has closed without an approval.
func (m *StateMachine) continueReview(n *templates.Node) {
	switch s := m.node(n); {
	case s.Request != nil:
	case s.isAbandoned():
		m.undo(n)
	default:
		m.conclude(n)
	}
}

// undo takes back changes that a rule objected to and nobody approved. The user's own checkout is
// never touched: there they stay, and the node's next visit is judged with them.
func (m *StateMachine) undo(n *templates.Node) {
	s := m.node(n)
	if !s.Changed || m.State.Origin.Workspace.Kind == templates.InPlace {
		m.leave(n)
		return
	}
	m.emit(n, RestoreStarted{s.Before}, s.Abort.Reason)
	m.order(Restore{Node: n.ID, Tree: s.Before})
}

func (f Restored) handle(m *StateMachine) error {
	if n := m.Workflow.Nodes[f.Node]; m.node(n).Phase == Restoring {
		if m.world.Fault == "" {
			m.emit(n, RestoreEnded{}, "")
		} else if m.node(n).Abort == nil {
			m.cut(n, Abort{Outcome: AbortFailure, Reason: m.world.Fault}, EngineActor)
		}
		if m.node(n).Phase == Active {
			m.revisit(n)
		} else {
			m.leave(n)
		}
	}
	return nil
}

// leave ends a visit that has nothing left under way.
func (m *StateMachine) leave(n *templates.Node) {
	switch s := m.node(n); s.fate() {
	case AbortCancelled:
		m.emit(n, NodeSettled{Status: NodeCancelled}, s.Abort.Reason)
	case AbortReset:
		m.emit(n, NodeReset{Restarted: s.Restarted, Comment: s.Comment, Feedback: s.Feedback}, s.Abort.Reason)
		m.revisit(n)
	case AbortRedo:
		m.emit(n, NodeReset{Restarted: true, Comment: s.Abort.Comment, Feedback: s.Feedback}, s.Abort.Reason)
		m.revisit(n)
	default:
		m.finish(n, m.visitResult(n))
	}
}
