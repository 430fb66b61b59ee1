package flow

import (
	"fmt"
	"slices"

	"sluice/expr/suggest"
	"sluice/templates"
)

// resumeView works out whether a failed run can go on, and from which nodes.
type resumeView struct{ *runView }

// plan returns what a resume runs again, or a Refusal. from names the node to go on from, or is "" for the failed nodes.
func (v resumeView) plan(from string) (reopenPlan, error) {
	var plan reopenPlan
	targets := v.unfinished()
	if from != "" {
		chosen, err := v.chosenNode(from)
		if err != nil {
			return plan, err
		}
		plan.chosen = chosen
		plan.approvalsBeforeChosen = v.latestApprovalsBefore(chosen)
		targets = v.targetsWith(chosen)
	}
	plan.starts = setOf(targets)
	plan.runsAgain = setOf(templates.Following(targets...))
	if err := v.rollbacks().checkResume(plan.chosen, plan.runsAgain); err != nil {
		return plan, err
	}
	if why := v.whyNotReopen(targets); why != "" {
		return plan, Refusal(fmt.Sprintf("run %s %s; start a new run", v.State.Origin.ID, why))
	}
	// An approval is for one run of what it covers, so it is asked again. Whatever else followed it stays done.
	for _, approval := range slices.Concat(v.approvalsRightBefore(targets), plan.approvalsBeforeChosen) {
		plan.starts[approval] = true
		plan.runsAgain[approval] = true
	}
	return plan, nil
}

// unfinished returns the nodes that a plain resume starts from: those that failed the run or were cancelled.
func (v resumeView) unfinished() (nodes []*templates.Node) {
	for _, n := range v.Workflow.Order {
		if v.failsTheRun(n) || v.node(n).Ended == NodeCancelled {
			nodes = append(nodes, n)
		}
	}
	return nodes
}

// whyNotReopen says why the run cannot go on from some nodes. It returns "" if it can.
func (v resumeView) whyNotReopen(targets []*templates.Node) string {
	run := v.run()
	wasStopped := run.Ending != nil && (run.Ending.Fault || run.Ending.ByCaller)
	if !wasStopped && !slices.ContainsFunc(v.Workflow.Order, v.failsTheRun) {
		return fmt.Sprintf("has no failed node to resume from (%s)", run.Reason)
	}
	runsAgain := setOf(templates.Following(targets...))
	for _, n := range v.Workflow.Order {
		if n.Kind == templates.KindEnd && v.node(n).Ended == NodeSucceeded && !runsAgain[n] {
			return fmt.Sprintf("was ended by %s, which no failed node leads to", n.ID)
		}
	}
	return ""
}

// chosenNode returns the node that a person wants to go on from, or a Refusal.
func (v resumeView) chosenNode(name string) (*templates.Node, error) {
	id := v.State.Origin.ID
	n := v.Workflow.Nodes[name]
	if n == nil {
		hint := suggest.Hint(name, templates.IDs(v.Workflow.Order))
		return nil, Refusal(fmt.Sprintf("run %s has no node %.80q; %s", id, name, hint))
	}
	if why := v.whyNotFrom(n); why != "" {
		return nil, Refusal(fmt.Sprintf("run %s cannot be resumed from %s: %s", id, n.ID, why))
	}
	return n, nil
}

// whyNotFrom says why a resume cannot start at a node. It returns "" if it can.
func (v resumeView) whyNotFrom(n *templates.Node) string {
	s := v.node(n)
	if s.Ended != NodeSucceeded && s.Ended != NodeFailed && s.Ended != NodeCancelled {
		return "it " + s.Ended.InWords() + ", and a resume starts only where the run has been"
	}
	for _, approval := range v.latestApprovalsBefore(n) {
		if !onlyAsks(approval) {
			return fmt.Sprintf("the approval before it is part of %s, and cannot be asked for alone; resume from %[1]s", approval.ID)
		}
	}
	return ""
}

// approvalsRightBefore lists the granted approvals that have an edge to one of the nodes.
func (v resumeView) approvalsRightBefore(nodes []*templates.Node) (granted []*templates.Node) {
	for _, n := range nodes {
		for _, approval := range n.ApprovalsRightBefore() {
			if v.node(approval).Ended == NodeSucceeded {
				granted = append(granted, approval)
			}
		}
	}
	return granted
}

// latestApprovalsBefore lists the last granted approval on each path to a node. A call that has an approval counts as one.
// The list is empty for a node that asks for an approval itself.
func (v resumeView) latestApprovalsBefore(n *templates.Node) (latest []*templates.Node) {
	if n.IsOrCalls(isApproval) {
		return nil
	}
	for _, earlier := range slices.Backward(v.Workflow.Sorted()) {
		wasApproved := v.node(earlier).Ended == NodeSucceeded && earlier.IsOrCalls(isApproval)
		if wasApproved && v.Workflow.Precedes(earlier, n) && !precedesAny(v.Workflow, earlier, latest) {
			latest = append(latest, earlier)
		}
	}
	return latest
}

// targetsWith returns the unfinished nodes that go on together with a chosen node, and then that node.
// A failure that led to the chosen node stays a failure. So does a failure that was rolled back.
func (v resumeView) targetsWith(chosen *templates.Node) []*templates.Node {
	isRolledBack := nodeSet{}
	for _, failed := range v.rollbacks().failedNodes() {
		isRolledBack[failed] = true
		for _, n := range v.rollbacks().failurePath(failed) {
			isRolledBack[n] = true
		}
	}
	others := slices.DeleteFunc(v.unfinished(), func(n *templates.Node) bool {
		return n == chosen || isRolledBack[n] || v.Workflow.Precedes(n, chosen)
	})
	return append(others, chosen)
}
