package flow

import (
	"cmp"
	"fmt"
	"strings"

	"sluice/policies"
	"sluice/templates"
)

// Choice is what a person can say to a request.
type Choice string

// The choices.
const (
	Approve Choice = "approve"
	Retry   Choice = "retry"
	Reject  Choice = "reject"
)

// InWords completes "it was".
func (c Choice) InWords() string {
	return map[Choice]string{Approve: "approved", Reject: "rejected", Retry: "sent back"}[c]
}

// refusalOf says why a request does not take a choice, or "".
func refusalOf(n *templates.Node, request *Request, choice Choice) string {
	switch {
	case choice == Approve && request.Budget == Unpriced:
		return "an unknown cost cannot be approved: retry to go on without counting it, or reject to fail the run"
	case choice == Approve && request.Budget != "":
		return "a budget that is used up cannot be approved: retry to raise it, or reject to fail the run"
	case choice == Approve && request.Rule == MergeBlocked:
		return "a delivery that is blocked cannot be approved: clear the way and retry, or reject to fail the run"
	case choice == Approve && request.Kind == AskInterrupted && n.Kind == templates.KindMerge:
		return "an interrupted merge finds out by itself whether it has landed: retry it, or reject it"
	case choice == Approve && request.Kind == AskExhausted:
		return "an exhausted loop cannot be approved: retry for one more round, or reject to fail the run"
	case choice == Approve && request.Kind == AskInterrupted && n.Kind.Verifies():
		return "an interrupted check cannot be taken as passed: retry it, or reject it"
	case choice == Approve && request.Kind == AskInterrupted && len(n.Outputs) > 0:
		return "the interrupted step left no outputs to go on with: retry it, or reject it"
	case choice == Retry && request.Stage == policies.Before:
		return "the step has not run yet, so there is nothing to retry: approve it, or reject it"
	case choice == Retry && request.Kind == AskApproval && len(request.Reruns) == 0:
		return "no step of this run comes before this approval, so there is nothing to retry: approve it, or reject it"
	case choice != Approve && choice != Retry && choice != Reject:
		return fmt.Sprintf("%q is not a decision", choice)
	default:
		return ""
	}
}

func (m *StateMachine) refusal(n *templates.Node, d Decision) string {
	request := m.node(n).Request
	if d.Choice == Retry && request.Kind != AskInterrupted && m.run().Ending != nil {
		return "the run is ending, so nothing runs again"
	}
	return cmp.Or(request.Excludes(d), refusalOf(n, request, d.Choice))
}

// Meaning says what a choice does to the request.
func (r *Request) Meaning(choice Choice) string {
	switch {
	case choice == Approve && r.Kind == AskInterrupted:
		return "it took effect: go on"
	case choice == Approve && r.Rule == MergeRebuild:
		return "build again, and merge if the checks pass"
	case choice == Approve:
		return "go on"
	case choice == Retry && r.Budget == Unpriced:
		return "go on, counting only the costs that are known"
	case choice == Retry && r.Budget != "":
		return "allow as much again"
	case choice == Retry && r.Rule == MergeBlocked:
		return "try the merge again"
	case choice == Retry && r.Kind == AskExhausted:
		return "one more round"
	case choice == Retry && r.Kind == AskApproval:
		return "run " + strings.Join(r.Reruns, ", ") + " again"
	case choice == Retry:
		return "run it again"
	case r.Kind == AskExhausted:
		return "fail the run"
	case r.Kind == AskInterrupted:
		return "count it as failed"
	case r.Stage == policies.After:
		return "refuse what it did"
	default:
		return "refuse it"
	}
}

func (d Decision) handle(m *StateMachine) error {
	var n *templates.Node
	for asking := range m.asking {
		if m.node(asking).Request.ID == d.Request {
			n = asking
		}
	}
	if n == nil {
		return Refusal(fmt.Sprintf("request %s is no longer open", d.Request))
	}
	if why := m.refusal(n, d); why != "" {
		return Refusal(why)
	}
	if m.world.Fault != "" && d.Choice != Reject {
		return Refusal(m.world.Fault)
	}
	asked := m.node(n).Request
	outputs, err := asked.AcceptOutputs(d)
	if err != nil {
		return Refusal(err.Error())
	}
	if why := asked.disagreement(outputs); why != "" {
		return Refusal(why)
	}
	// What the request showed has changed, so the approval is ignored. The request is about to be voided and opened anew.
	if d.Choice == Approve && m.isStale(n) {
		return nil
	}
	answered := RequestAnswered{
		Request: d.Request,
		Choice:  d.Choice,
		Comment: d.Comment,
		Digest:  asked.digestWith(outputs),
		Groups:  d.Groups,
		Outputs: outputs,
	}
	m.record(n, Event{Actor: d.Actor, Rule: asked.Rule, Reason: d.Comment, Data: answered})
	switch request := m.node(n).Request; d.Choice {
	case Approve:
		if request.isApproved() {
			m.approve(n, request, d)
		}
	case Retry:
		m.retry(n, request, d)
	case Reject:
		m.reject(n, request, d)
	}
	m.revisit(n)
	return nil
}

func (m *StateMachine) closeAsDecided(n *templates.Node, d Decision, state RequestState, grant *Grant) {
	m.record(n, Event{Actor: d.Actor, Rule: m.node(n).Request.Rule, Data: RequestClosed{d.Request, state, grant}})
}

// approve closes a request that has all the approvals it needs, and lets its node go on.
func (m *StateMachine) approve(n *templates.Node, request *Request, d Decision) {
	grant := &Grant{
		Request:   request.ID,
		Digest:    request.digestWith(request.Outputs),
		Outputs:   request.Outputs,
		By:        request.Approvals,
		As:        request.identities(),
		Comment:   request.Comment,
		Artifacts: digestsByProducer(request.Artifacts),
		Warnings:  request.Warnings,
	}
	for _, next := range request.Next {
		if grant.Covers == nil {
			grant.Covers = map[string]string{}
		}
		grant.Covers[next.Node] = next.Digest
	}
	grant.Renewed = m.approvals().afterRenewal(n, request)
	m.closeAsDecided(n, d, RequestApproved, grant)
	if m.isAboutTheChange(n, request) {
		m.endorse(n, Endorsement{By: request.Approvals})
	}
	switch {
	case request.Kind == AskApproval:
		m.finishVisit(n, Result{Outcome: templates.Success, Outputs: request.Outputs, Comment: request.Comment, Tree: request.Tree})
	case request.Kind == AskInterrupted:
		for item := range m.node(n).interruptedItems() {
			m.endAttempt(n, item, Result{Outcome: templates.Success, Reason: d.Actor + " confirmed that it took effect"})
		}
	case request.Stage == policies.After:
		m.endVisit(n)
	}
}

// isAboutTheChange reports whether whoever approves a request thereby endorses the files as they are.
func (m *StateMachine) isAboutTheChange(n *templates.Node, request *Request) bool {
	if request.Stage == policies.After && m.node(n).Changed {
		return true
	}
	approvals := m.approvals()
	return request.Kind == AskApproval && !approvals.isAboutAPlan(m.tree(), approvals.underReview(n))
}

func (m *StateMachine) retry(n *templates.Node, request *Request, d Decision) {
	reason := d.Actor + " asked for a retry"
	switch request.Kind {
	case AskInterrupted:
		// The request showed the action and the tree, so it answers the step's own ask too.
		grant := &Grant{Request: request.ID, Digest: request.Digest, By: []string{d.Actor}, As: identities(d.Actor, d.Groups)}
		m.closeAsDecided(n, d, RequestRetried, grant)
		for item := range m.node(n).interruptedItems() {
			m.queueAttempt(n, StepQueued{TaskRef: TaskRef{Item: item}}, reason)
		}
	case AskExhausted:
		m.closeAsDecided(n, d, RequestRetried, nil)
		switch {
		case request.Budget == Unpriced:
			m.allowUnpriced(d.Actor)
		case request.Budget != "":
			m.raiseBudget(n, request.Budget, d.Actor)
		case request.Rule != MergeBlocked:
			m.takeLoop(n, request.Transition, nil, d.Comment)
		}
	case AskApproval:
		m.closeAsDecided(n, d, RequestRetried, nil)
		steps := make([]*templates.Node, len(request.Reruns))
		for i, id := range request.Reruns {
			steps[i] = m.Workflow.Nodes[id]
		}
		m.restart(steps, nil, d.Comment, reason)
	case AskPolicy:
		m.closeAsDecided(n, d, RequestRetried, nil)
		m.abort(n, Abort{Outcome: AbortRedo, Reason: reason, Comment: d.Comment}, d.Actor)
	}
}

func (m *StateMachine) reject(n *templates.Node, request *Request, d Decision) {
	reason := "rejected by " + d.Actor
	if d.Comment != "" {
		reason += ": " + d.Comment
	}
	m.closeAsDecided(n, d, RequestRejected, nil)
	switch request.Kind {
	case AskExhausted:
		switch {
		case request.Budget == Unpriced:
			m.giveUp(n, "the cost was unknown", "going on was "+reason, d.Actor)
		case request.Budget != "":
			m.giveUp(n, "the budget was used up", "more was "+reason, d.Actor)
		case request.Rule == MergeBlocked:
			m.giveUp(n, "the way was blocked", "another try was "+reason, d.Actor)
		default:
			m.settle(n, Route{}, nil, reason)
			why := fmt.Sprintf("the loop at %s was exhausted, and another round was %s", n.ID, reason)
			m.endRun(Ending{Status: Failed, Reason: why}, d.Actor)
		}
	case AskInterrupted:
		m.abort(n, Abort{Outcome: AbortFailure, Reason: "interrupted, and " + reason, Comment: d.Comment}, d.Actor)
		for item := range m.node(n).interruptedItems() {
			m.endAttempt(n, item, Result{Outcome: templates.Failure, Reason: "interrupted, and " + reason})
		}
	case AskApproval, AskPolicy:
		m.abort(n, Abort{Outcome: AbortRejected, Reason: reason, Comment: d.Comment}, d.Actor)
	}
}

// giveUp fails a node, its run and every caller, so that no loop starts over what a person has refused.
func (m *StateMachine) giveUp(n *templates.Node, problem, refusal, actor string) {
	ending := Ending{Status: Failed, Reason: fmt.Sprintf("%s at %s, and %s", problem, n.ID, refusal)}
	m.abort(n, Abort{Outcome: AbortFailure, Reason: problem + ", and " + refusal}, actor)
	m.endRun(ending, actor)
	m.relay(Charge{Refused: &ending, Actor: actor})
}
