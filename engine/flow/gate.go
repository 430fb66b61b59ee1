package flow

import (
	"sluice/policies"
	"sluice/templates"
)

// passGate applies policy to a node that is about to act, and reports whether it may.
// If it may not, the visit has been aborted or a request has been opened.
func (m *StateMachine) passGate(n *templates.Node) (decided PolicyDecided, mayAct bool) {
	admitted := m.admissions().of(n, m.out.Events, false)
	if admitted != nil && admitted.problem != "" {
		m.abort(n, Abort{Outcome: AbortFailure, Reason: admitted.problem}, EngineActor)
		return decided, false
	}
	decided, request := m.policy().judgeBefore(n, admitted)
	if decided.Effect != policies.Deny && !m.joinLine(n, admitted) {
		return decided, false
	}
	// An approval node is let through with an ask, since it is about to put a question anyway.
	asks := decided.Effect == policies.Ask && !isApproval(n)
	if asks {
		renewsApproval := request.Quorum > 0
		decided.Answer = m.approvals().existingGrant(n, decided.Approvers, renewsApproval)
	}
	if decided.Answer != nil && !decided.Answer.acknowledges(request.Warnings) {
		decided.Answer = nil
	}
	m.recordVerdict(n, decided)
	if decided.Effect == policies.Deny {
		m.deny(n, decided)
		return decided, false
	}
	if !asks || decided.Answer != nil {
		return decided, true
	}
	if grant := m.node(n).Grant; grant != nil {
		m.emit(n, RequestClosed{Request: grant.Request, State: RequestVoid}, "what was approved is no longer what would run")
	}
	request.Rule = decided.Rule()
	request.Reason = decided.Reason()
	request.Approvers = decided.Approvers
	m.ask(n, request)
	return decided, false
}

func (m *StateMachine) recordVerdict(n *templates.Node, decided PolicyDecided) {
	m.record(n, Event{Data: decided, Rule: decided.Rule(), Reason: decided.Reason()})
}

// deny aborts a visit as rejected by policy.
func (m *StateMachine) deny(n *templates.Node, decided PolicyDecided) {
	m.abort(n, Abort{Outcome: AbortRejected, Reason: "denied by " + decided.Rule() + ": " + decided.Reason()}, EngineActor)
}
