package flow

import (
	"cmp"
	"fmt"
	"slices"

	"sluice/policies"
	"sluice/templates"
)

// ApprovalRecord is an approval that was given, as the steps that ship after it need to know it: what it covers, and who must renew it.
type ApprovalRecord struct {
	// Run and Node name the approval node.
	Run  string `json:"run"`
	Node string `json:"node"`
	Tree string `json:"tree,omitempty"`
	// Globs say where the artifacts of the nodes before it lie, and Artifacts is the digest of those files.
	Globs     []string `json:"globs,omitempty"`
	Artifacts string   `json:"artifacts,omitempty"`

	Approvers [][]string `json:"approvers,omitempty"`
	Quorum    Quorum     `json:"quorum"`
	Barred    string     `json:"barred,omitempty"`
}

func (c ApprovalRecord) key() string { return c.Run + "/" + c.Node }

// covering returns the consent with the artifacts that it stands for.
func (c ApprovalRecord) covering(artifacts Binding) ApprovalRecord {
	c.Globs = artifacts.Globs
	c.Artifacts = artifacts.digestWithin(c.Globs)
	return c
}

func (m *StateMachine) consentOf(approval *templates.Node) ApprovalRecord {
	s := m.node(approval)
	terms := m.termsOf(approval, s.Approvers)
	return ApprovalRecord{
		Run: m.State.Origin.ID, Node: approval.ID, Tree: s.Last.Tree,
		Approvers: terms.Approvers, Quorum: Quorum{terms.Quorum, terms.Voters}, Barred: m.barred(approval),
	}
}

// consentsAt returns what people approved at a node that has settled: at an approval, in a called workflow, or by renewing an approval.
func (m *StateMachine) consentsAt(n *templates.Node) []ApprovalRecord {
	s := m.node(n)
	if s.Phase != Settled || s.Ended == NodeSkipped || s.Ended == NodeNotReached {
		return nil
	}
	if isApproval(n) {
		if s.Ended != NodeSucceeded || m.isAboutAPlan(s.Last.Tree, m.underReview(n)) {
			return nil
		}
		return []ApprovalRecord{m.consentOf(n).covering(m.artifactsBefore(n))}
	}
	var consents []ApprovalRecord
	for _, task := range s.Tasks {
		if task.Child != nil {
			consents = append(consents, task.Child.Approvals...)
		}
	}
	if consents == nil && s.Grant != nil {
		return s.Grant.Renewed
	}
	return consents
}

// ownConsents returns the latest approvals before a node in this workflow, or with nil those before its end.
// There are several if they were given side by side.
func (m *StateMachine) ownConsents(before *templates.Node) []ApprovalRecord {
	var latest []*templates.Node
	var consents []ApprovalRecord
	for _, n := range slices.Backward(m.inRunningOrder(m.consenting)) {
		isSuperseded := func(later *templates.Node) bool { return m.Workflow.Precedes(n, later) }
		if before != nil && !m.Workflow.Precedes(n, before) || slices.ContainsFunc(latest, isSuperseded) {
			continue
		}
		if found := m.consentsAt(n); len(found) > 0 {
			latest = append(latest, n)
			consents = append(consents, found...)
		}
	}
	return consents
}

// consentsBefore returns the latest approvals before a node. With none in this workflow, they are those before the call.
// callers lists the runs that led to this one, the nearest first.
func (m *StateMachine) consentsBefore(n *templates.Node, callers []*StateMachine) []ApprovalRecord {
	if n.Kind.HasAttempts() && len(m.consenting) > 0 {
		if own := m.ownConsents(n); own != nil {
			return own
		}
	}
	if len(callers) == 0 {
		return nil
	}
	caller, call := callers[0], m.callIn(callers[0])
	consents := caller.consentsBefore(call, callers[1:])
	if grant := caller.node(call).Grant; grant != nil && grant.Renewed != nil {
		consents = slices.Clone(grant.Renewed)
	}
	if !m.ownsWorkspace() {
		return consents
	}
	// A workspace of its own starts out as a copy of the caller's tree, without the caller's artifacts.
	for i, consent := range consents {
		if consent.Tree == caller.tree() {
			consents[i].Tree = m.run().FirstTree
		}
		consents[i] = consents[i].covering(Binding{})
	}
	return consents
}

// callIn returns the node of a caller that started this run.
func (m *StateMachine) callIn(caller *StateMachine) *templates.Node {
	return caller.Workflow.Nodes[m.State.Origin.Parent.Node]
}

// reportedConsents returns the approvals that still count for the caller once this run has ended.
// In a workspace of its own, only those that were given on the files as they came from the caller do.
func (m *StateMachine) reportedConsents() []ApprovalRecord {
	consents := m.ownConsents(nil)
	if !m.ownsWorkspace() {
		return consents
	}
	return slices.DeleteFunc(consents, func(c ApprovalRecord) bool { return c.Tree != m.run().FirstTree })
}

// adoptConsents makes approvals that were given in a copy of this run's files stand for the files themselves.
func (m *StateMachine) adoptConsents(call *templates.Node, consents []ApprovalRecord) (adopted []ApprovalRecord) {
	for _, consent := range consents {
		consent.Tree = m.tree()
		adopted = append(adopted, consent.covering(m.artifactsBefore(call)))
	}
	return adopted
}

// renewApprovals makes a step ask again, on the terms of an approval before it, if what was approved has changed since.
func (m *StateMachine) renewApprovals(n *templates.Node, decided *PolicyDecided, request *Request) {
	if !n.Kind.HasAttempts() {
		return
	}
	m.renewForNextStep(n, decided, request)
	m.renewForLateArtifacts(n, decided, request)
	if !n.Ships() {
		return
	}
	for _, consent := range m.consentsBefore(n, m.world.Callers) {
		switch {
		case consent.Tree != m.tree():
			renewForFiles(consent, decided, request)
		case n.ShipsArtifacts() && consent.Artifacts != m.artifactsBefore(n).digestWithin(consent.Globs):
			reason := "The artifacts have changed since " + consent.Node + " was approved."
			renew(consent, policies.Match{Rule: artifactsChanged, Reason: reason}, decided, request)
		}
	}
}

// renewForNextStep is for any step that directly follows an approval, whether it ships or not.
// A step that also waits for what followed the approval was never going to see the approved files.
func (m *StateMachine) renewForNextStep(n *templates.Node, decided *PolicyDecided, request *Request) {
	for _, approval := range m.freshApprovals(n) {
		if m.node(approval).Last.Tree == m.tree() {
			continue
		}
		waitsForAFollower := slices.ContainsFunc(n.Before, func(edge templates.Edge) bool { return m.Workflow.Precedes(approval, edge.From) })
		if !waitsForAFollower {
			renewForFiles(m.consentOf(approval), decided, request)
		}
	}
}

// renewForLateArtifacts makes a step ask if it would get artifacts that an approval before it did not show, because their node
// ran beside the approval. Those of a node that comes after the approval were never going to be shown.
func (m *StateMachine) renewForLateArtifacts(n *templates.Node, decided *PolicyDecided, request *Request) {
	producers := m.producersFor(n)
	if len(producers) == 0 {
		return
	}
	now := digestsByProducer(m.artifactsShown(n))
	for _, approval := range m.inRunningOrder(m.consenting) {
		s := m.node(approval)
		if !isApproval(approval) || s.Ended != NodeSucceeded || !m.Workflow.Precedes(approval, n) {
			continue
		}
		for _, producer := range producers {
			if m.Workflow.Precedes(producer, approval) || m.Workflow.Precedes(approval, producer) || now[producer.ID] == "" {
				continue
			}
			// A rewind carries no grant over, so nothing is then known to have been shown.
			if s.Grant == nil || s.Grant.Artifacts[producer.ID] != now[producer.ID] {
				reason := fmt.Sprintf("The artifacts of %s were made after %s was asked.", producer.ID, approval.ID)
				renew(m.consentOf(approval), policies.Match{Rule: artifactsChanged, Reason: reason}, decided, request)
				break
			}
		}
	}
}

func renewForFiles(consent ApprovalRecord, decided *PolicyDecided, request *Request) {
	renew(consent, policies.Match{Rule: filesChanged, Reason: "The files have changed since " + consent.Node + " was approved."}, decided, request)
}

// renew makes a step ask, and adds the terms of an approval to its request.
func renew(consent ApprovalRecord, why policies.Match, decided *PolicyDecided, request *Request) {
	if slices.Contains(request.Renews, consent.key()) {
		return
	}
	decided.Verdict = decided.Join(policies.Verdict{Effect: policies.Ask, Matches: []policies.Match{why}})
	decided.Approvers = append(decided.Approvers, consent.Approvers...)
	request.Renews = append(request.Renews, consent.key())
	request.Barred = cmp.Or(request.Barred, consent.Barred)
	request.require(consent.Quorum)
}

// renewedConsents returns the approvals before a node as they stand once its request has been approved, or nil if that renews none.
// With these, the next step that ships the same files does not ask a third time.
func (m *StateMachine) renewedConsents(n *templates.Node, request *Request) []ApprovalRecord {
	if len(request.Renews) == 0 {
		return nil
	}
	consents := m.consentsBefore(n, m.world.Callers)
	for i, consent := range consents {
		if !slices.Contains(request.Renews, consent.key()) {
			continue
		}
		consents[i].Tree = request.Tree
		if n.IsOrCalls((*templates.Node).ShipsArtifacts) {
			consents[i] = consents[i].covering(m.artifactsBefore(n))
		}
	}
	return consents
}
