package flow

import (
	"fmt"
	"slices"

	"sluice/expr"
	"sluice/templates"
)

// redeployPlan says what becomes of each node of the earlier run.
type redeployPlan struct {
	then   *StateMachine
	kind   DeploymentKind
	target *templates.Node
	// approvals holds those before the target, which are asked again. It leaves out those that were only for an earlier deployment.
	approvals []*templates.Node
	// followers holds the nodes after the target that run too.
	followers nodeSet
	// runsAgain holds the nodes before the target whose results do not stand in the new run.
	// routesAgain holds those that keep their results, and try their transitions again.
	runsAgain, routesAgain nodeSet
	// keepsValues holds the approvals whose values have gone into the release, and so must be given again as they were.
	keepsValues nodeSet
}

func newRedeployPlan(then *StateMachine, kind DeploymentKind, target string) *redeployPlan {
	p := &redeployPlan{then: then, kind: kind, target: then.Workflow.Nodes[target]}
	w := then.Workflow
	var earlierDeployments []*templates.Node
	for _, n := range slices.Backward(w.Sorted()) {
		isOnTheWay := w.Precedes(n, p.target) && then.node(n).Ended != NodeSkipped
		wasPassedBy := then.node(n).Ended == NodeNotReached && then.node(p.target).Visits > 0
		if !isOnTheWay || wasPassedBy {
			continue
		}
		wasForAnother := precedesAny(w, n, earlierDeployments) && precedesAny(w, n, p.approvals)
		if n.IsOrCalls(isApproval) && !wasForAnother {
			p.approvals = append(p.approvals, n)
		}
		if n.IsOrCalls((*templates.Node).IsDeployment) {
			earlierDeployments = append(earlierDeployments, n)
		}
	}
	p.followers = followersOf(then.Workflow, p.target)
	return p
}

// followersOf returns the nodes after a deployment that belong to it, such as its checks and their failure paths.
// It leaves out whatever ships next, all that follows that, and all but the checks on the way there.
func followersOf(w *templates.Workflow, target *templates.Node) nodeSet {
	following := slices.DeleteFunc(templates.Following(target), func(n *templates.Node) bool { return n == target })
	var nextShipments []*templates.Node
	for _, n := range following {
		isNeeded := slices.ContainsFunc(n.Before, func(edge templates.Edge) bool { return edge.Needed })
		if n.IsOrCalls((*templates.Node).IsDeployment) || ships(n) && isNeeded {
			nextShipments = append(nextShipments, n)
		}
	}
	isLater := setOf(templates.Following(nextShipments...))
	followers := nodeSet{}
	for _, n := range following {
		leadsOn := precedesAny(w, n, nextShipments) && !n.Kind.Verifies()
		followers.put(n, !isLater[n] && !leadsOn)
	}
	return followers
}

// findUndecided finds the nodes before the target that the new run cannot take over as they are, since it has other values.
// An approval that was skipped for one environment must not stay skipped for another.
func (p *redeployPlan) findUndecided(now *runView) {
	w := p.then.Workflow
	inputsDiffer := expr.Text(now.State.Origin.Inputs) != expr.Text(p.then.State.Origin.Inputs)
	mayDiffer := func(condition *templates.Condition) bool {
		return condition != nil && slices.ContainsFunc(condition.Reads, func(read expr.Read) bool {
			isRedeploy := read.Path[0] == "run" && (len(read.Path) == 1 || read.Path[1] == "redeploy")
			return isRedeploy || inputsDiffer && read.Path[0] == "inputs"
		})
	}
	var before, madeTheRelease []*templates.Node
	for _, n := range w.Sorted() {
		if w.Precedes(n, p.target) {
			before = append(before, n)
			if n.IsDeployment() || len(n.AllArtifacts()) > 0 && !n.Kind.Verifies() {
				madeTheRelease = append(madeTheRelease, n)
			}
		}
	}
	p.runsAgain = nodeSet{}
	p.routesAgain = nodeSet{}
	p.findReadersOfAnswers(now, before, madeTheRelease)
	for _, n := range before {
		s := p.then.node(n)
		mayRouteOtherwise := slices.ContainsFunc(n.Transitions, func(t *templates.Transition) bool { return mayDiffer(t.When) })
		// Every step can read every input, as a migration reads where to migrate.
		isOutdated := inputsDiffer && !slices.Contains(madeTheRelease, n) && !precedesAny(w, n, madeTheRelease)
		switch {
		case isOutdated || p.runsAgain.leadsTo(n) || p.routesAgain.leadsTo(n) || s.Ended == NodeSkipped && mayDiffer(n.If):
			p.runsAgain[n] = true
		case mayRouteOtherwise && s.hasRun():
			p.routesAgain[n] = true
		case mayRouteOtherwise:
			p.runsAgain[n] = true
		}
	}
}

// findReadersOfAnswers finds the nodes before the target that must run again, since an approver may fill in other values this time.
func (p *redeployPlan) findReadersOfAnswers(now *runView, before, madeTheRelease []*templates.Node) {
	w := p.then.Workflow
	isPartOfRelease := func(n *templates.Node) bool {
		return slices.Contains(madeTheRelease, n) || precedesAny(w, n, madeTheRelease)
	}
	p.keepsValues = nodeSet{}
	for _, approval := range p.approvals {
		if !onlyAsks(approval) || !approval.IsOrCalls(hasFields) {
			continue
		}
		readers := slices.DeleteFunc(slices.Clone(before), func(n *templates.Node) bool { return !dependsOnAnswer(w, n, approval) })
		if isApproval(approval) && p.then.node(approval).Ended == NodeSucceeded && slices.ContainsFunc(readers, isPartOfRelease) {
			p.keepsValues[approval] = true
			continue
		}
		for _, n := range readers {
			p.runsAgain[n] = true
		}
	}
	// In a group, the approval may lie in the workflow around it, and has then been answered already.
	if outputsAround(now) != outputsAround(&p.then.runView) {
		for _, n := range before {
			p.runsAgain.put(n, p.runsAgain[n] || !isPartOfRelease(n))
		}
	}
}

func hasFields(n *templates.Node) bool { return isApproval(n) && len(n.Outputs) > 0 }

// dependsOnAnswer reports whether what a later node does, or whether it is reached, depends on an approval's values.
func dependsOnAnswer(w *templates.Workflow, n, approval *templates.Node) bool {
	reads := func(condition *templates.Condition) bool {
		return condition != nil && readsNode(condition.Program, approval)
	}
	isChosenByIt := func(edge templates.Edge) bool {
		decides := func(t *templates.Transition) bool { return t.When != nil && (edge.From == approval || reads(t.When)) }
		return edge.Chosen && slices.ContainsFunc(edge.From.Transitions, decides)
	}
	decidesByIt := slices.ContainsFunc(n.Transitions, func(t *templates.Transition) bool { return reads(t.When) })
	usesIt := slices.Contains(n.Uses, approval) || reads(n.If)
	return w.Precedes(approval, n) && (usesIt || decidesByIt || slices.ContainsFunc(n.Before, isChosenByIt))
}

// outputsAround returns, as text, the outputs that a group reads from the nodes around it.
func outputsAround(run *runView) string {
	nodes, _ := run.inherited().Outer["nodes"].(map[string]any)
	outputs := map[string]any{}
	for id, node := range nodes {
		values, _ := node.(map[string]any)
		outputs[id] = values["outputs"]
	}
	return string(canonical(outputs))
}

// check refuses to go on past a node that failed, or that is still at work.
func (p *redeployPlan) check() error {
	then := p.then
	for _, n := range then.Workflow.Order {
		s := then.node(n)
		if !then.Workflow.Precedes(n, p.target) || onlyAsks(n) {
			continue
		}
		id := then.State.Origin.ID
		if s.Phase != Pending && s.Phase != Settled {
			return Refusal(fmt.Sprintf("run %s is still at %s, which comes before %s", id, n.ID, p.target.ID))
		}
		// Its address went with the earlier run, and the step that handed it out does not run again.
		if s.Callback != nil && s.Finished == 0 && s.Ended != NodeSkipped {
			return Refusal(fmt.Sprintf("%s has had no answer to its callback in run %s, and a %s passes no gate", n.ID, id, p.kind))
		}
		if (then.failsTheRun(n) || s.Ended == NodeRejected) && !p.leadsToTarget(s.Route) {
			return Refusal(fmt.Sprintf("%s %s in run %s, and a %s passes no gate", n.ID, s.Ended.InWords(), id, p.kind))
		}
	}
	return nil
}

func (p *redeployPlan) leadsToTarget(route Route) bool {
	w := p.then.Workflow
	return slices.ContainsFunc(route.To, func(id string) bool { return id == p.target.ID || w.Precedes(w.Nodes[id], p.target) })
}

// carry returns the state in which a node starts the new run.
func (p *redeployPlan) carry(n *templates.Node) NodeCarried {
	s := p.then.node(n)
	carried := copyNode(&p.then.runView, n, s)
	kept := &carried.State
	kept.CarriedVisits = kept.Visits
	kept.AwaitedApprovals = nil
	isBefore := p.then.Workflow.Precedes(n, p.target)
	hasResult := s.Phase == Settled && s.Ended != NodeNotReached && s.Ended != NodeCancelled
	isAskedAgain := onlyAsks(n) && (slices.Contains(p.approvals, n) || s.Ended != NodeSucceeded && s.Ended != NodeSkipped)
	switch {
	case n == p.target || p.followers[n] || isBefore && isAskedAgain:
		// Their earlier results would be taken for evidence about this deployment.
		*carried = NodeCarried{}
		if p.keepsValues[n] {
			kept.FixedOutputs = s.Last.Outputs
		}
	case isBefore && (!hasResult || p.runsAgain[n]):
		kept.reopen(false)
		kept.Resumed = false
	case p.routesAgain[n]:
		carried.spendApprovals()
		kept.Phase = Active
		kept.Judged = false
	case isBefore || s.Ended == NodeSucceeded && n.Kind != templates.KindEnd:
		carried.spendApprovals()
	default:
		kept.reopen(false)
		kept.Phase = Settled
		kept.Ended = NodeNotReached
		kept.Why = fmt.Sprintf("it is no part of this %s", p.kind)
	}
	if n == p.target || isBefore && kept.Phase == Pending {
		// With a finished node between them, the edges alone would not make this one wait for an approval.
		isNotAwaited := func(approval *templates.Node) bool {
			return !p.then.Workflow.Precedes(approval, n) || p.isReachedAfresh(approval)
		}
		kept.AwaitedApprovals = templates.IDs(slices.DeleteFunc(slices.Clone(p.approvals), isNotAwaited))
	}
	return *carried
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
