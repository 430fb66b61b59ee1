package flow

import (
	"cmp"
	"time"

	"sluice/expr"
	"sluice/policies"
	"sluice/templates"
)

// RequestKind is why a person is needed.
type RequestKind string

// The kinds of request.
const (
	AskApproval    RequestKind = "approval"
	AskPolicy      RequestKind = "policy"
	AskExhausted   RequestKind = "exhausted"
	AskInterrupted RequestKind = "interrupted"
)

func (k RequestKind) isProblem() bool { return k == AskExhausted || k == AskInterrupted }

// RequestState is what became of a request.
type RequestState string

// The states of a request.
const (
	RequestOpen      RequestState = "open"
	RequestApproved  RequestState = "approved"
	RequestRejected  RequestState = "rejected"
	RequestRetried   RequestState = "retried"
	RequestVoid      RequestState = "void"
	RequestWithdrawn RequestState = "withdrawn"
	RequestExpired   RequestState = "expired"
)

// RequestPrefix starts every request's id, and no run's.
const RequestPrefix = "req-"

// Request is a question to people.
type Request struct {
	ID     string         `json:"id"`
	Run    string         `json:"run"`
	Node   string         `json:"node"`
	Kind   RequestKind    `json:"kind"`
	Stage  policies.Stage `json:"stage,omitempty"`
	Reason string         `json:"reason"`
	Rule   string         `json:"rule"`
	Digest string         `json:"digest"`
	Action string         `json:"action,omitempty"`
	// Choices lists the decisions that the request takes.
	Choices []Choice `json:"choices"`
	// The diff under review leads from Since to Tree.
	Since  string          `json:"since,omitempty"`
	Tree   string          `json:"tree,omitempty"`
	Checks policies.Checks `json:"checks,omitzero"`
	// Artifacts are those that the node consumes or may ship, or that the nodes after an approval will.
	Artifacts []Consumed `json:"artifacts,omitempty"`
	// Next holds what directly follows an approval, and Reruns what a retry would run again.
	Next   []Preview `json:"next,omitempty"`
	Reruns []string  `json:"reruns,omitempty"`
	// Renews names the earlier approvals, as RUN/NODE, that the request asks for again because of a change.
	Renews []string `json:"renews,omitempty"`
	// Warnings names what the environment warned of. An approval stands only for as long as there is no other warning.
	Warnings []string `json:"warnings,omitempty"`
	// Transition is the loop that was exhausted.
	Transition int `json:"transition,omitempty"`
	// Budget names the budget that is used up, in place of a loop.
	Budget string `json:"budget,omitempty"`
	// Answer is what the agent under review said.
	Answer *Answer `json:"answer,omitempty"`
	// Fields are what an approver fills in. Outputs holds the values that the approvals so far were given for.
	Fields  templates.Fields `json:"fields,omitempty"`
	Outputs expr.Values      `json:"outputs,omitempty"`
	// Fixed holds the values that cannot be chosen freely, in a promotion or a rollback.
	Fixed expr.Values `json:"fixed,omitempty"`

	// Approvers holds lists of people, and one of each list must approve. With none, anyone may.
	Approvers [][]string `json:"approvers,omitempty"`
	// Voters are those who count towards Quorum. With none, anyone does.
	Voters []string `json:"voters,omitempty"`
	// FurtherQuorums must be reached too, when the request stands in for several approvals.
	FurtherQuorums []Quorum `json:"further_quorums,omitempty"`
	// Barred is the person who started the run, if the node forbids that they approve.
	Barred    string   `json:"barred,omitempty"`
	Quorum    int      `json:"quorum"`
	Approvals []string `json:"approvals,omitempty"`
	// Groups holds the groups that those who approved signed in with.
	Groups    map[string][]string `json:"groups,omitempty"`
	Comment   string              `json:"comment,omitempty"`
	OpenedAt  time.Time           `json:"opened_at"`
	ExpiresAt time.Time           `json:"expires_at,omitzero"`
}

// Preview is the action of a node that follows an approval. It has no digest if it cannot be resolved yet.
type Preview struct {
	Node   string `json:"node"`
	Action string `json:"action,omitempty"`
	Digest string `json:"digest,omitempty"`
	// Environment and Release say what the node would deploy, if that is known.
	Environment string `json:"environment,omitempty"`
	Release     string `json:"release,omitempty"`
}

// Grant is an approval that was given.
type Grant struct {
	Request string `json:"request"`
	// Digest covers what the request showed, and Outputs.
	Digest  string      `json:"digest"`
	Outputs expr.Values `json:"outputs,omitempty"`
	By      []string    `json:"by"`
	// As holds the people in By, and their groups.
	As      []string `json:"as"`
	Comment string   `json:"comment,omitempty"`
	// Covers holds, by node, the digests of the actions that an approval node showed.
	Covers map[string]string `json:"covers,omitempty"`
	// Artifacts holds, by the node that made them, a digest of those that were shown.
	Artifacts map[string]string `json:"artifacts,omitempty"`
	// Warnings are those of the request.
	Warnings []string `json:"warnings,omitempty"`
	// Renewed holds the approvals before the node as they stand now, if the request renewed one.
	Renewed []ApprovalRecord `json:"consents,omitempty"`
}

// ask opens a request. It fills in all that follows from the node and the workspace.
func (m *StateMachine) ask(n *templates.Node, request Request) {
	s := m.node(n)
	// An interrupted step may have left its work half done, so nothing else starts under its lock until a person has looked.
	if s.tally.running == 0 && request.Kind != AskApproval && request.Kind != AskInterrupted {
		m.releaseLock(n)
	}
	actions := s.actions()
	request.ID = RequestPrefix + m.nextID()
	request.Run = m.State.Origin.ID
	request.Node = n.ID
	request.Since = cmp.Or(request.Since, m.run().BaseTree)
	request.Tree = m.tree()
	request.Checks = m.evidence().sortedChecks()
	request.Action = Describe(n, actions)
	request.Quorum = max(1, request.Quorum)
	request.OpenedAt = m.world.Now
	if request.Kind != AskApproval {
		request.Artifacts = m.artifacts().shownFor(n)
	}
	request.Barred = cmp.Or(request.Barred, m.approvals().barred(n))
	if request.Digest == "" {
		request.Digest = m.approvals().digest(n, actions)
	}
	for _, choice := range []Choice{Approve, Retry, Reject} {
		if refusalOf(n, &request, choice) == "" {
			request.Choices = append(request.Choices, choice)
		}
	}
	m.record(n, Event{Data: RequestOpened{request}, Rule: request.Rule, Reason: request.Reason})
}

func (m *StateMachine) askApproval(n *templates.Node, decided PolicyDecided) {
	s, request := m.node(n), m.approvals().termsOf(n, decided.Approvers)
	request.Kind = AskApproval
	request.Rule = "approval"
	request.Reason = s.Tasks[0].Action.Message
	request.ExpiresAt = s.Until
	request.Fields = n.Fields()
	request.Fixed = s.FixedOutputs
	if request.Fixed != nil {
		request.Reason += "\n" + fixedInWords(request.Fixed)
	}
	request.Next = m.approvals().preview(n)
	request.Reruns = templates.IDs(m.approvals().reruns(n))
	for _, edge := range n.Before {
		request.Answer = cmp.Or(request.Answer, answerOf(edge.From, m.node(edge.From)))
	}
	// A request that replaces a void one keeps its deadline.
	if n.Timeout != nil && s.Until.IsZero() {
		request.ExpiresAt = m.world.Now.Add(time.Duration(*n.Timeout))
	}
	request.Artifacts = m.artifacts().shownByApproval(n)
	request.Digest = m.approvals().digest(n, s.actions(), request.Next, request.Artifacts)
	m.ask(n, request)
	m.setTimer(n, 0)
}

func (m *StateMachine) closeRequest(n *templates.Node, state RequestState, reason string) {
	if request := m.node(n).Request; request != nil {
		m.emit(n, RequestClosed{Request: request.ID, State: state}, reason)
		m.revisit(n)
	}
}

// isStale reports whether a request is about a tree that is gone.
func (m *StateMachine) isStale(n *templates.Node) bool {
	s := m.node(n)
	aboutTheTree := !s.Request.Kind.isProblem() && (s.Request.Stage != policies.After || s.Changed)
	return aboutTheTree && s.Request.Tree != m.tree()
}

func (m *StateMachine) voidStaleRequests() {
	if !m.mayHaveStaleRequests {
		return
	}
	m.mayHaveStaleRequests = false
	for _, n := range m.asking.sorted() {
		if m.isStale(n) {
			m.closeRequest(n, RequestVoid, "the files changed after it was asked")
		}
	}
}

// Requests returns the open requests, in the order of their nodes.
func (m *StateMachine) Requests() (requests []*Request) {
	for _, n := range m.asking.sorted() {
		requests = append(requests, m.node(n).Request)
	}
	return requests
}
