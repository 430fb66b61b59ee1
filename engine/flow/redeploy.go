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

// redeployKind says whether the run is a promotion or a rollback, or a part of the deployment of one. It is otherwise "".
func (o *Origin) redeployKind() DeploymentKind {
	switch {
	case o.Redeploy != nil:
		return o.Redeploy.Kind
	case o.Deployment != nil && o.Deployment.Kind != KindRelease:
		return o.Deployment.Kind
	default:
		return ""
	}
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
	plan.findUndecided(origin.Inputs)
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

// StepWithOutputsBefore returns a step before a node that makes something and hands it on as an output, or "".
func StepWithOutputsBefore(w *templates.Workflow, node string) string {
	makesOutputs := func(n *templates.Node) bool { return n.Kind.HasExecutor() && !n.Kind.Verifies() && len(n.Outputs) > 0 }
	for _, n := range w.Order {
		if w.Precedes(n, w.Nodes[node]) && n.IsOrCalls(makesOutputs) {
			return n.ID
		}
	}
	return ""
}
