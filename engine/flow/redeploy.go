package flow

import (
	"fmt"
	"slices"
	"time"

	"sluice/templates"
)

// This file starts a promotion or a rollback. Such a run takes over an earlier run's results, and goes on at one node.

// Redeploy says which node of a run deploys an earlier release again.
type Redeploy struct {
	Kind        DeploymentKind `json:"kind"`
	Environment string         `json:"environment"`
	// Source is the deployment whose Release is deployed again. Replaces is the one that was in place when a person asked.
	Source   string  `json:"source"`
	Release  Release `json:"release"`
	Replaces string  `json:"replaces,omitempty"`
	// Path leads from this run to the node.
	Path []Moment `json:"path"`
}

// redeployAt returns the run's Redeploy if it is for this very node, and otherwise nil.
func (o *Origin) redeployAt(n *templates.Node) *Redeploy {
	if r := o.Redeploy; r != nil && len(r.Path) == 1 && r.Path[0].Node == n.ID {
		return r
	}
	return nil
}

// within returns the Redeploy of the run that a node calls, or nil. r may be nil.
func (r *Redeploy) within(call *templates.Node) *Redeploy {
	if r == nil || len(r.Path) < 2 || r.Path[0].Node != call.ID {
		return nil
	}
	inner := *r
	inner.Path = r.Path[1:]
	return &inner
}

// onlyItsItem leaves out the items of a call that do not lead to the node. r may be nil.
func (r *Redeploy) onlyItsItem(call *templates.Node, actions []Action) []Action {
	if r.within(call) == nil {
		return actions
	}
	return slices.DeleteFunc(actions, func(action Action) bool { return action.itemName() != r.Path[0].Item })
}

// whyNotTheSame says how a deployment differs from what a person asked for, or returns "". r may be nil.
func (r *Redeploy) whyNotTheSame(d *Deployment) string {
	if r == nil {
		return ""
	}
	if d.Environment != r.Environment {
		return fmt.Sprintf("The %s is for %s, and the node would deploy to %s.", r.Kind, r.Environment, d.Environment)
	}
	kept := map[string]string{}
	for _, artifact := range r.Release.Artifacts {
		kept[artifact.Path] = artifact.SHA256
	}
	for _, artifact := range d.Release.Artifacts {
		if digest, wasThere := kept[artifact.Path]; wasThere && digest != artifact.SHA256 {
			return fmt.Sprintf("%s has been built again since %s was deployed.", artifact.Path, r.Release.Label)
		}
	}
	if r.Kind == KindRollback && d.Release.Digest() != r.Release.Digest() {
		return fmt.Sprintf("The files are no longer those of %s. The project's setup may have changed one.", r.Release.Label)
	}
	return ""
}

// checkNoRebuild keeps a loop or a retry from building again what a promotion or a rollback has taken over.
func (m *StateMachine) checkNoRebuild(n *templates.Node) error {
	r := m.State.Origin.Redeploy
	if r == nil || len(n.AllArtifacts()) == 0 || n.Kind.Verifies() {
		return nil
	}
	s := m.node(n)
	wasKept := s.CarriedVisits > 0 && s.Last != nil && s.Last.Outcome == templates.Success
	if wasKept && m.Workflow.Precedes(n, m.Workflow.Nodes[r.Path[0].Node]) {
		return fmt.Errorf("a %s deploys what was built, and never builds again", r.Kind)
	}
	return nil
}

// whyNotRedeployed says why a promotion or a rollback in which nothing has failed did not deploy, or returns "".
func whyNotRedeployed(run *runView) string {
	r := run.State.Origin.Redeploy
	if r == nil {
		return ""
	}
	s := run.State.Node(r.Path[0].Node)
	switch {
	case s.Ended != NodeSucceeded:
		return fmt.Sprintf("%s %s: %s", r.Path[0].Node, s.Ended.InWords(), s.Why)
	case len(s.Tasks) == 0:
		return r.Path[0].Node + " had no items"
	default:
		return ""
	}
}

// BeginRedeploy makes the run of a promotion or a rollback, or a run that it calls on the way to the node.
// then is the earlier run at the first moment of the origin's path. It is empty for a call that the earlier run never made.
// CheckRedeploy must have accepted it.
func BeginRedeploy(definition Definition, origin Origin, then *State, lineage LineageSpend, now time.Time) (*StateMachine, Output) {
	plan := newRedeployPlan(New(definition, then), origin.Redeploy.Kind, origin.Redeploy.Path[0].Node)
	m, begun := Begin(definition, origin, now)
	if origin.Parent == nil {
		was := &then.Run
		linked := RunRewound{First: then.FirstRun(), BaseTree: was.BaseTree, FirstTree: was.FirstTree, Rebased: was.Rebased, Lineage: lineage}
		r := origin.Redeploy
		m.emit(nil, linked, fmt.Sprintf("a %s of %s, from run %s", r.Kind, r.Release.Label, then.Origin.ID))
	}
	for _, n := range definition.Workflow.Order {
		m.emit(n, plan.carry(n), "")
	}
	return m, Output{Events: append(begun.Events, m.flush().Events...)}
}

// CheckRedeploy refuses to go on at a node of a run, if a node before that has failed or is still at work.
func CheckRedeploy(definition Definition, then *State, kind DeploymentKind, node string) error {
	return newRedeployPlan(New(definition, then), kind, node).check()
}

// redeployPlan says what becomes of each node of the earlier run.
type redeployPlan struct {
	then   *StateMachine
	kind   DeploymentKind
	target *templates.Node
	// approvals holds the latest before the target, which are asked again.
	approvals []*templates.Node
	// followers holds the nodes after the target that run too.
	followers nodeSet
}

func newRedeployPlan(then *StateMachine, kind DeploymentKind, target string) *redeployPlan {
	p := &redeployPlan{then: then, kind: kind, target: then.Workflow.Nodes[target]}
	for _, n := range slices.Backward(then.Workflow.Sorted()) {
		isOnTheWay := then.Workflow.Precedes(n, p.target) && then.node(n).Ended != NodeSkipped
		wasPassedBy := then.node(n).Ended == NodeNotReached && then.node(p.target).Visits > 0
		if isOnTheWay && !wasPassedBy && n.IsOrCalls(isApproval) && !precedesAny(then.Workflow, n, p.approvals) {
			p.approvals = append(p.approvals, n)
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
	isAskedAgain := onlyAsks(n) && (slices.Contains(p.approvals, n) || isBefore && s.Ended != NodeSucceeded)
	switch {
	case n == p.target || p.followers[n]:
		// Results from after the deployment would be taken for evidence about this one.
		*carried = NodeCarried{}
	case isBefore && (!hasResult || isAskedAgain):
		kept.reopen(false)
		kept.Resumed = false
	case isBefore || s.Ended == NodeSucceeded && n.Kind != templates.KindEnd:
		carried.spendApprovals()
	default:
		kept.reopen(false)
		kept.Phase = Settled
		kept.Ended = NodeNotReached
		kept.Why = fmt.Sprintf("it is no part of this %s", p.kind)
	}
	if n == p.target {
		// With a finished node between them, the edges alone would not make the target wait for an approval.
		kept.AwaitedApprovals = templates.IDs(slices.DeleteFunc(slices.Clone(p.approvals), func(n *templates.Node) bool { return !onlyAsks(n) }))
	}
	return *carried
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
