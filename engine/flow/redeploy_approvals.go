package flow

import (
	"slices"

	"sluice/expr"
	"sluice/templates"
)

// This file says which approvals a promotion or a rollback asks for again, and with which values.

// findApprovals returns those on the way to the target. It leaves out those that were only for an earlier deployment.
func (p *redeployPlan) findApprovals() (approvals []*templates.Node) {
	w := p.then.Workflow
	// leadsStraight holds the nodes with a path to the target that passes no other deployment.
	leadsStraight := nodeSet{p.target: true}
	for _, n := range slices.Backward(w.Sorted()) {
		if !w.Precedes(n, p.target) {
			continue
		}
		isForTarget := slices.ContainsFunc(n.After, func(edge templates.Edge) bool { return leadsStraight[edge.To] })
		leadsStraight.put(n, isForTarget && !n.IsOrCalls((*templates.Node).IsDeployment))
		wasForAnother := !isForTarget && precedesAny(w, n, approvals)
		if n.IsOrCalls(isApproval) && !wasForAnother && p.canAskAgain(n) {
			approvals = append(approvals, n)
		}
	}
	return approvals
}

func (p *redeployPlan) canAskAgain(approval *templates.Node) bool {
	ended := p.then.node(approval).Ended
	wasPassedBy := ended == NodeNotReached && p.then.node(p.target).Visits > 0
	// An approval in a call cannot be held to its values from here. The deployment asks in its place.
	isCallInUse := !isApproval(approval) && len(p.valuesInUse(approval)) > 0
	return ended != NodeSkipped && !wasPassedBy && !p.wasOverruled(approval) && !isCallInUse
}

// wasOverruled reports whether an approval was rejected or timed out, and another one further on was given in its place.
func (p *redeployPlan) wasOverruled(approval *templates.Node) bool {
	s := p.then.node(approval)
	w := p.then.Workflow
	standsIn := func(n *templates.Node) bool {
		return isApproval(n) && p.then.node(n).Ended == NodeSucceeded && w.Precedes(approval, n) && w.Precedes(n, p.target)
	}
	return s.Ended != NodeSucceeded && p.leadsToTarget(s.Route) && slices.ContainsFunc(w.Order, standsIn)
}

// valuesInUse returns the values of an approval on which the results rest that the new run takes over.
// The approver must give these again as they were. To run their readers again could rebuild the release, or repeat a migration.
func (p *redeployPlan) valuesInUse(approval *templates.Node) (values expr.Values) {
	s := p.then.node(approval)
	w := p.then.Workflow
	if !onlyAsks(approval) || s.Ended != NodeSucceeded || !w.Precedes(approval, p.target) {
		return nil
	}
	for _, use := range approval.OutputUses {
		reader := use.Reader
		// A target that is no deployment itself is a group or a call, in which some steps are taken over too.
		isTakenOver := reader != nil && !reader.IsDeployment() && (reader == p.target || w.Precedes(reader, p.target))
		for name, value := range s.Last.Outputs {
			if isTakenOver && (use.Name == "" || use.Name == name) {
				if values == nil {
					values = expr.Values{}
				}
				values[name] = value
			}
		}
	}
	return values
}

// isReachedAfresh reports whether the edges alone decide if an approval is asked, and make the target wait for it.
func (p *redeployPlan) isReachedAfresh(approval *templates.Node) bool {
	hasResult := p.then.node(approval).Ended == NodeSucceeded
	return !onlyAsks(approval) || !hasResult || p.runsAgain[approval]
}

// spendApprovals marks the approvals within a call that also did work. They cannot be asked alone, so the deployment asks in their place.
func (p *NodeCarried) spendApprovals() {
	for i, task := range p.Tasks {
		if task.Child == nil {
			continue
		}
		child := *task.Child
		child.Approvals = slices.Clone(child.Approvals)
		for j := range child.Approvals {
			child.Approvals[j].IsSpent = true
			child.Approvals[j].By = nil
		}
		p.Tasks[i].Child = &child
	}
}
