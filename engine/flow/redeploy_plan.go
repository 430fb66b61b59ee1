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
}

func newRedeployPlan(then *StateMachine, kind DeploymentKind, target string) *redeployPlan {
	p := &redeployPlan{then: then, kind: kind, target: then.Workflow.Nodes[target]}
	p.approvals = p.findApprovals()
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
func (p *redeployPlan) findUndecided(inputs expr.Values) {
	w := p.then.Workflow
	inputsDiffer := expr.Text(inputs) != expr.Text(p.then.State.Origin.Inputs)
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
	wasGiven := s.Ended == NodeSucceeded || s.Ended == NodeSkipped || p.wasOverruled(n)
	isAskedAgain := onlyAsks(n) && (slices.Contains(p.approvals, n) || !wasGiven)
	switch {
	case n == p.target || p.followers[n] || isBefore && isAskedAgain:
		// Their earlier results would be taken for evidence about this deployment.
		*carried = NodeCarried{}
		kept.FixedOutputs = p.valuesInUse(n)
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
