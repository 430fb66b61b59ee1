package flow

import (
	"bytes"
	"fmt"
	"slices"

	"sluice/policies"
	"sluice/templates"
)

// This file takes a deployment from waiting to its end. The environment is a lock, which a running deployment never gives up.

// joinLine records that an admitted node waits for its environment. It reports whether the node goes on, which a superseded one does not.
func (m *StateMachine) joinLine(n *templates.Node, a *admission) bool {
	if a == nil {
		return true
	}
	s := m.node(n)
	// The steps that a resume keeps have deployed nothing if another release has been there since.
	keepsSteps := slices.ContainsFunc(s.Tasks, func(task *Task) bool { return task.Status != TaskDue || task.Child != nil })
	if keepsSteps && a.Latest != s.Continues {
		const reason = "%s has had another deployment since, so this one cannot go on halfway; resume the run with --from %s"
		m.abort(n, Abort{Outcome: AbortFailure, Reason: fmt.Sprintf(reason, a.deployment.Environment, n.ID)}, EngineActor)
		return false
	}
	d := a.deployment
	if d.ID == "" {
		d.ID = m.nextID()
	}
	if !bytes.Equal(canonical(d), canonical(s.Deployment)) {
		m.emit(n, DeploymentChanged{Deployment: d}, "")
	}
	return !m.giveWayToNewer(n, a)
}

// giveWayToNewer ends a waiting deployment that a newer one supersedes, and reports whether it did.
// What a person has asked for by name is never superseded.
func (m *StateMachine) giveWayToNewer(n *templates.Node, a *admission) bool {
	d := *m.node(n).Deployment
	if a.Newer == nil || d.Kind != KindRelease {
		return false
	}
	reason := fmt.Sprintf("superseded by %s, in run %s", a.Newer.Release, a.Newer.Run)
	d.Status = DeploymentSuperseded
	m.emit(n, DeploymentChanged{Deployment: d}, reason)
	m.abort(n, Abort{Outcome: AbortRejected, Reason: reason}, EngineActor)
	return true
}

// waitingDeployments lists the nodes whose deployments wait for a person or for their turn.
func (m *StateMachine) waitingDeployments() []*templates.Node {
	nodes := setOf(slices.Concat(m.asking.sorted(), m.locking.sorted())).sorted()
	return slices.DeleteFunc(nodes, func(n *templates.Node) bool { return !m.node(n).hasDeployment(DeploymentWaiting) })
}

// HasWaitingDeployment reports whether what happens in an environment may concern the run. It is then to get a Tick now and again.
func (m *StateMachine) HasWaitingDeployment() bool {
	return len(m.asking)+len(m.locking) > 0 && len(m.waitingDeployments()) > 0
}

// reviewWaitingDeployments finds out whether a deployment has been superseded, or whether its request is out of date.
func (m *StateMachine) reviewWaitingDeployments() {
	if !m.HasWaitingDeployment() {
		return
	}
	for _, n := range m.waitingDeployments() {
		s := m.node(n)
		a := m.admissions().of(n, m.out.Events, true)
		// A denial can wait until the node is about to start. Until then, its cause may pass.
		if a.problem != "" || a.verdict.Effect == policies.Deny || m.giveWayToNewer(n, a) {
			continue
		}
		if s.Request == nil || s.Request.Kind != AskPolicy || !m.mayWork() {
			continue
		}
		if !slices.Equal(s.Request.Warnings, a.warnings) || !slices.Equal(s.Deployment.Approvers, a.deployment.Approvers) {
			m.closeRequest(n, RequestVoid, "the environment has changed since it was asked")
		}
	}
}

// startDeployment follows the last gate of a node that holds its environment.
func (m *StateMachine) startDeployment(n *templates.Node) {
	s := m.node(n)
	if !s.hasDeployment(DeploymentWaiting) {
		return
	}
	d := *s.Deployment
	d.Status = DeploymentRunning
	d.ApprovedBy = m.deployments().approvedBy(n)
	if grant := m.approvals().existingGrant(n, nil, false); grant != nil {
		d.ClearedBy = grant.By
	}
	d.Path = m.deployments().pathTo(n)
	d.Evidence = m.evidence().gather(n).withoutActions()
	m.emit(n, DeploymentChanged{Deployment: d}, "")
}

// endDeployment records what became of a node's deployment, once its attempts are over.
func (m *StateMachine) endDeployment(n *templates.Node) {
	s := m.node(n)
	if s.Deployment == nil || !s.Deployment.Status.IsOpen() {
		return
	}
	d := *s.Deployment
	reason := visitResult(n, s, m.tree()).Reason
	if s.Abort != nil {
		reason = s.Abort.Reason
	}
	hasFailedTask := slices.ContainsFunc(s.Tasks, func(task *Task) bool { return !task.hasSucceeded() })
	impact := m.deployments().impactAt(n)
	switch {
	case d.Status == DeploymentWaiting && s.abortOutcome() == AbortRejected:
		d.Status = DeploymentRejected
	case d.Status == DeploymentWaiting:
		d.Status = DeploymentCancelled
	case impact == impactRestored:
		d.Status = DeploymentRolledBack
	case !impact.hasActed() && visitResult(n, s, m.tree()).Outcome == templates.Rejected:
		d.Status = DeploymentRejected
	case !hasFailedTask && impact == impactSkipped:
		d.Status = DeploymentSkipped
		reason = "none of its steps that deploy has run"
	case hasFailedTask:
		d.Status = DeploymentFailed
		d.IsUncertain = impact == impactChanged
	default:
		d.Status = DeploymentSucceeded
		reason = ""
		if m.tree() != d.Release.Tree && m.deployments().hadOnlyOwnWriters(n) {
			d.TreeAfter = m.tree()
		}
	}
	if d.Path != nil {
		d.ApprovedBy = union(slices.Clone(d.ApprovedBy), m.deployments().approvedBy(n))
	}
	m.emit(n, DeploymentChanged{Deployment: d}, reason)
}

// doubtDeploymentsBefore takes back the success of the deployments before a node whose failure path may undo them.
// Those steps are no part of a deployment, so nothing says what they leave in the environment.
func (m *StateMachine) doubtDeploymentsBefore(failed *templates.Node) {
	s := m.node(failed)
	if s.Ended != NodeFailed || len(s.Route.To) == 0 || ships(failed) {
		return
	}
	mayUndo := func(n *templates.Node) bool { return !n.Always && n.MayChangeEnvironment() }
	path := m.rollbacks().failurePath(failed)
	i := slices.IndexFunc(path, mayUndo)
	if i < 0 {
		return
	}
	for _, n := range m.rollbacks().lastBefore(failed, ships, onlyAsks) {
		if !m.node(n).hasDeployment(DeploymentSucceeded) {
			continue
		}
		d := *m.node(n).Deployment
		d.Status = DeploymentFailed
		d.IsUncertain = true
		m.emit(n, DeploymentChanged{Deployment: d}, fmt.Sprintf("%s failed after it, and %s may have undone it", failed.ID, path[i].ID))
	}
}
