package flow

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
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
	// By holds those who approved. IsSpent is set if they did so for an earlier run, which a promotion or a rollback repeats.
	By      []string `json:"by,omitempty"`
	IsSpent bool     `json:"spent,omitempty"`
}

func (c ApprovalRecord) key() string { return c.Run + "/" + c.Node }

// covering returns the record with the artifacts that it stands for.
func (c ApprovalRecord) covering(artifacts Binding) ApprovalRecord {
	c.Globs = artifacts.Globs
	c.Artifacts = artifacts.digestWithin(c.Globs)
	return c
}

// approvalView works out what people have approved, and whether that still holds for the files as they are now.
type approvalView struct{ *runView }

func (v approvalView) recordOf(approval *templates.Node) ApprovalRecord {
	s := v.node(approval)
	terms := v.termsOf(approval, s.Approvers)
	return ApprovalRecord{
		Run: v.State.Origin.ID, Node: approval.ID, Tree: s.Last.Tree, By: cmp.Or(s.Grant, &Grant{}).By,
		Approvers: terms.Approvers, Quorum: Quorum{terms.Quorum, terms.Voters}, Barred: v.barred(approval),
	}
}

// givenAt returns what people approved at a node that has settled: at an approval, in a called workflow, or by renewing an approval.
func (v approvalView) givenAt(n *templates.Node) []ApprovalRecord {
	s := v.node(n)
	if s.Phase != Settled || s.Ended == NodeSkipped || s.Ended == NodeNotReached {
		return nil
	}
	if isApproval(n) {
		if s.Ended != NodeSucceeded || v.isAboutAPlan(s.Last.Tree, v.underReview(n)) {
			return nil
		}
		return []ApprovalRecord{v.recordOf(n).covering(v.artifacts().before(n))}
	}
	var records []ApprovalRecord
	for _, task := range s.Tasks {
		if task.Child != nil {
			records = append(records, task.Child.Approvals...)
		}
	}
	if records == nil && s.Grant != nil {
		return s.Grant.Renewed
	}
	return records
}

// latestOwn returns the latest approvals before a node in this workflow, or with nil those before its end.
// There are several if they were given side by side.
func (v approvalView) latestOwn(before *templates.Node) []ApprovalRecord {
	var latest []*templates.Node
	var records []ApprovalRecord
	for _, n := range slices.Backward(v.inRunningOrder(v.nodes.approved)) {
		isSuperseded := func(later *templates.Node) bool { return v.Workflow.Precedes(n, later) }
		if before != nil && !v.Workflow.Precedes(n, before) || slices.ContainsFunc(latest, isSuperseded) {
			continue
		}
		if found := v.givenAt(n); len(found) > 0 {
			latest = append(latest, n)
			records = append(records, found...)
		}
	}
	return records
}

// latestBefore returns the latest approvals before a node. With none in this workflow, they are those before the call.
// callers lists the runs that led to this one, the nearest first.
func (v approvalView) latestBefore(n *templates.Node, callers []*StateMachine) []ApprovalRecord {
	if n.Kind.HasAttempts() && len(v.nodes.approved) > 0 {
		if own := v.latestOwn(n); own != nil {
			return own
		}
	}
	if len(callers) == 0 {
		return nil
	}
	caller, call := callers[0], v.callIn(&callers[0].runView)
	records := caller.approvals().latestBefore(call, callers[1:])
	if grant := caller.node(call).Grant; grant != nil && grant.Renewed != nil {
		records = slices.Clone(grant.Renewed)
	}
	if !v.ownsWorkspace() {
		return records
	}
	// A workspace of its own starts out as a copy of the caller's tree, without the caller's artifacts.
	for i, record := range records {
		if record.Tree == caller.tree() {
			records[i].Tree = v.run().FirstTree
		}
		records[i] = records[i].covering(Binding{})
	}
	return records
}

// forCaller returns the approvals that still count for the caller once this run has ended.
// In a workspace of its own, only those that were given on the files as they came from the caller do.
func (v approvalView) forCaller() []ApprovalRecord {
	records := v.latestOwn(nil)
	if !v.ownsWorkspace() {
		return records
	}
	return slices.DeleteFunc(records, func(c ApprovalRecord) bool { return c.Tree != v.run().FirstTree })
}

// adoptFromCopy makes approvals that were given in a copy of this run's files stand for the files themselves.
func (v approvalView) adoptFromCopy(call *templates.Node, records []ApprovalRecord) (adopted []ApprovalRecord) {
	for _, record := range records {
		record.Tree = v.tree()
		adopted = append(adopted, record.covering(v.artifacts().before(call)))
	}
	return adopted
}

// renewOutdated makes a step ask again, on the terms of an approval before it, if what was approved has changed since.
func (v approvalView) renewOutdated(n *templates.Node, decided *PolicyDecided, request *Request) {
	if !n.Kind.HasAttempts() {
		return
	}
	v.renewForNextStep(n, decided, request)
	v.renewForLateArtifacts(n, decided, request)
	if !n.Ships() {
		return
	}
	for _, record := range v.latestBefore(n, v.world.Callers) {
		switch {
		case record.IsSpent:
			reason := "The approval at " + record.Node + " was for an earlier deployment."
			renew(record, policies.Match{Rule: approvalSpent, Reason: reason}, decided, request)
		case record.Tree != v.tree():
			renewForFiles(record, decided, request)
		case n.ShipsArtifacts() && record.Artifacts != v.artifacts().before(n).digestWithin(record.Globs):
			reason := "The artifacts have changed since " + record.Node + " was approved."
			renew(record, policies.Match{Rule: artifactsChanged, Reason: reason}, decided, request)
		}
	}
}

// renewForNextStep is for any step that directly follows an approval, whether it ships or not.
// A step that also waits for what followed the approval was never going to see the approved files.
func (v approvalView) renewForNextStep(n *templates.Node, decided *PolicyDecided, request *Request) {
	for _, approval := range v.freshApprovals(n) {
		if v.node(approval).Last.Tree == v.tree() {
			continue
		}
		comesFromAFollower := func(edge templates.Edge) bool { return v.Workflow.Precedes(approval, edge.From) }
		if !slices.ContainsFunc(n.Before, comesFromAFollower) {
			renewForFiles(v.recordOf(approval), decided, request)
		}
	}
}

// renewForLateArtifacts makes a step ask if it would get artifacts that an approval before it did not show, because their node
// ran beside the approval. Those of a node that comes after the approval were never going to be shown.
func (v approvalView) renewForLateArtifacts(n *templates.Node, decided *PolicyDecided, request *Request) {
	producers := v.artifacts().producersFor(n)
	if len(producers) == 0 {
		return
	}
	now := digestsByProducer(v.artifacts().shownFor(n))
	for _, approval := range v.inRunningOrder(v.nodes.approved) {
		s := v.node(approval)
		if !isApproval(approval) || s.Ended != NodeSucceeded || !v.Workflow.Precedes(approval, n) {
			continue
		}
		for _, producer := range producers {
			if v.Workflow.Precedes(producer, approval) || v.Workflow.Precedes(approval, producer) || now[producer.ID] == "" {
				continue
			}
			// A rewind carries no grant over, so nothing is then known to have been shown.
			if s.Grant == nil || s.Grant.Artifacts[producer.ID] != now[producer.ID] {
				reason := fmt.Sprintf("The artifacts of %s were made after %s was asked.", producer.ID, approval.ID)
				renew(v.recordOf(approval), policies.Match{Rule: artifactsChanged, Reason: reason}, decided, request)
				break
			}
		}
	}
}

func renewForFiles(record ApprovalRecord, decided *PolicyDecided, request *Request) {
	match := policies.Match{Rule: filesChanged, Reason: "The files have changed since " + record.Node + " was approved."}
	renew(record, match, decided, request)
}

// renew makes a step ask, and adds the terms of an approval to its request.
func renew(record ApprovalRecord, why policies.Match, decided *PolicyDecided, request *Request) {
	if slices.Contains(request.Renews, record.key()) {
		return
	}
	decided.Verdict = decided.Join(policies.Verdict{Effect: policies.Ask, Matches: []policies.Match{why}})
	decided.Approvers = append(decided.Approvers, record.Approvers...)
	request.Renews = append(request.Renews, record.key())
	request.Barred = cmp.Or(request.Barred, record.Barred)
	request.require(record.Quorum)
}

// afterRenewal returns the approvals before a node as they stand once its request has been approved, or nil if that renews none.
// With these, the next step that ships the same files does not ask a third time.
func (v approvalView) afterRenewal(n *templates.Node, request *Request) []ApprovalRecord {
	if len(request.Renews) == 0 {
		return nil
	}
	records := v.latestBefore(n, v.world.Callers)
	for i, record := range records {
		if !slices.Contains(request.Renews, record.key()) {
			continue
		}
		records[i].Tree = request.Tree
		records[i].By = request.Approvals
		records[i].IsSpent = false
		if shipsArtifacts(n) {
			records[i] = records[i].covering(v.artifacts().before(n))
		}
	}
	return records
}

// freshApprovals returns the approval nodes right before a node that have approved since it last acted.
func (v approvalView) freshApprovals(n *templates.Node) (approvals []*templates.Node) {
	for _, edge := range n.Before {
		if s := v.node(edge.From); edge.From.Kind == templates.KindApproval && s.Ended == NodeSucceeded && s.ActedAt > v.node(n).ActedAt {
			approvals = append(approvals, edge.From)
		}
	}
	return approvals
}

// existingGrant finds an approval that already answers a rule's ask. That is the node's own approval or,
// unless onlyOwn is set, that of an approval node right before it.
func (v approvalView) existingGrant(n *templates.Node, approvers [][]string, onlyOwn bool) *Grant {
	s := v.node(n)
	digest := v.digest(n, s.actions())
	if s.Grant != nil && s.Grant.Digest == digest && meets(s.Grant.As, approvers) {
		return s.Grant
	}
	if onlyOwn {
		return nil
	}
	for _, approval := range v.freshApprovals(n) {
		grant := v.node(approval).Grant
		wasShown := grant.Covers[n.ID] == digest || v.coversFilledIn(approval, n)
		if wasShown && meets(grant.As, approvers) && !slices.Contains(grant.By, v.barred(n)) {
			return &Grant{Request: grant.Request, Digest: digest, By: grant.By, As: grant.As}
		}
	}
	return nil
}

// digest names what a person approves: the pinned version, the node, its action, the inputs and the tree.
func (v approvalView) digest(n *templates.Node, shown ...any) string {
	origin := &v.State.Origin
	sum := sha256.Sum256(canonical([]any{origin.Version.Digest, origin.File, n.ID, shown, origin.Inputs, v.tree()}))
	return hex.EncodeToString(sum[:])
}

// hasApproved reports whether an approval node was granted on a tree, in this run or one that it has called.
func (v approvalView) hasApproved(tree string) bool {
	return slices.ContainsFunc(v.Workflow.Order, func(n *templates.Node) bool {
		s := v.node(n)
		if isApproval(n) {
			return s.Finished > 0 && s.Last.Outcome == templates.Success && s.Last.Tree == tree
		}
		return slices.ContainsFunc(s.Tasks, func(task *Task) bool {
			return task.Child != nil && task.Child.ApprovedTree != nil && *task.Child.ApprovedTree == tree
		})
	})
}

// barred returns the person who may not approve a node, or "".
func (v approvalView) barred(n *templates.Node) string {
	if n.BarsStarter() || v.State.Origin.BarsStarter {
		return v.State.Origin.Actor
	}
	return ""
}

// termsOf returns who must approve an approval node, given those whom the rules name.
func (v approvalView) termsOf(approval *templates.Node, byRules [][]string) Request {
	terms := Request{Quorum: max(1, approval.Quorum), Approvers: byRules}
	if len(approval.Approvers) > 0 {
		terms.Voters = v.Project.People(approval.Approvers)
		terms.Approvers = append([][]string{terms.Voters}, byRules...)
	}
	return terms
}

// preview resolves the nodes that an approval's success can lead straight to.
func (v approvalView) preview(approval *templates.Node) (previews []Preview) {
	onSuccess := nodeSet{}
	for _, t := range approval.Transitions {
		for _, target := range t.Targets {
			onSuccess[target] = onSuccess[target] || t.Matches(templates.Success)
		}
	}
	for _, edge := range approval.After {
		n := edge.To
		if n.Kind == templates.KindApproval || !edge.Needed && !onSuccess[n] {
			continue
		}
		// On a resume, a follower that has had its visit does not get another.
		if v.node(n).Phase == Pending {
			preview := v.previewOf(approval, n)
			preview.Environment, preview.Release = v.deployments().foresee(approval, n)
			previews = append(previews, preview)
		}
	}
	return previews
}

func (v approvalView) previewOf(approval, n *templates.Node) Preview {
	if takesValuesOf(approval, n) {
		return v.previewWithBlanks(approval, n)
	}
	if v.haveSettled(n.Uses) {
		if actions, err := v.exprs().resolve(n); err == nil {
			return Preview{Node: n.ID, Action: Describe(n, actions), Digest: v.digest(n, actions)}
		}
	}
	return Preview{Node: n.ID}
}

func (v approvalView) haveSettled(nodes []*templates.Node) bool {
	return !slices.ContainsFunc(nodes, func(n *templates.Node) bool { return v.node(n).Phase != Settled })
}

// underReview finds the steps whose work an approval is about: going back from it, every step up to
// and including the first that can write or plan. It stops at other approvals, which have judged what came before.
func (v approvalView) underReview(approval *templates.Node) []*templates.Node {
	steps, seen := nodeSet{}, nodeSet{}
	for queue := []*templates.Node{approval}; len(queue) > 0; queue = queue[1:] {
		for _, edge := range queue[0].Before {
			n, s := edge.From, v.node(edge.From)
			if seen[n] || n.Kind == templates.KindApproval || s.Ended == NodeNotReached {
				continue
			}
			ran := n.Kind.HasAttempts() && s.Ended != NodeSkipped
			seen[n] = true
			steps.put(n, ran)
			if !ran || n.Kind.Verifies() || hasDuty(n, templates.Reviewer) {
				queue = append(queue, n)
			}
		}
	}
	return steps.sorted()
}

// reruns returns the steps that a retry of an approval runs again.
// A promotion or a rollback leaves alone what it has taken over, which would build again or deploy to another environment.
func (v approvalView) reruns(approval *templates.Node) []*templates.Node {
	steps := v.underReview(approval)
	if v.State.Origin.Redeploy == nil {
		return steps
	}
	return slices.DeleteFunc(steps, func(n *templates.Node) bool { return v.node(n).Visits == v.node(n).CarriedVisits })
}

// isAboutAPlan reports whether all that an approval has before it is a Steward's work, with no file changed yet.
func (v approvalView) isAboutAPlan(tree string, underReview []*templates.Node) bool {
	first := v.run().FirstTree
	for _, caller := range v.world.Callers {
		first = cmp.Or(caller.run().FirstTree, first)
	}
	return tree == first && len(underReview) > 0 &&
		!slices.ContainsFunc(underReview, func(n *templates.Node) bool { return !hasDuty(n, templates.Steward) })
}
