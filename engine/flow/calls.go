package flow

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"sluice/expr"
	"sluice/templates"
)

// This file runs one workflow from another. Each attempt of a calling node is a child run, with a machine of its own.
// The driver carries a StartChild command from the caller to the child, and a ChildReport back.

// startCall records the start of an attempt, and has the driver start or resume the child run.
func (m *StateMachine) startCall(n *templates.Node, started StepStarted) {
	task := m.node(n).Tasks[started.Item]
	resumes := task.Child != nil
	if resumes {
		started.Child = task.Child.ID
	} else {
		started.Child = m.nextID()
	}
	// This is asked before the event, which notes any agent in the called workflow itself.
	afterAgent := m.FollowsAgent(n)
	m.emit(n, started, "")
	m.issue(StartChild{
		Node:       n,
		Item:       started.Item,
		Child:      started.Child,
		Inputs:     task.Action.With,
		Mode:       m.policy().modeOf(n),
		Resume:     resumes,
		AfterAgent: afterAgent,
	})
	m.setTimer(n, started.Item)
}

// Callee returns what the run of a called workflow begins with.
func (m *StateMachine) Callee(c StartChild) (Definition, Origin, error) {
	called := c.Node.Called
	if c.Node.RunsPlan() {
		plan, err := c.Node.Planner.Compile(expr.Text(c.Inputs[templates.PlanValue]))
		if err != nil {
			return Definition{}, Origin{}, err
		}
		called = plan
	}
	definition := m.Definition
	definition.Workflow = called

	caller := &m.State.Origin
	action := m.node(c.Node).Tasks[c.Item].Action
	origin := caller.withValuesOf(c.Node, action)
	origin.ID = c.Child
	origin.Parent = &Parent{Root: caller.Root(), Run: caller.ID, Node: c.Node.ID, Item: c.Item}
	origin.Workflow = called.Name
	origin.File = called.Path()
	origin.Key = ""
	origin.From = nil
	origin.IgnoredEdit = nil
	origin.AfterAgent = c.AfterAgent
	origin.Workspace = calleeWorkspace(m.State, c)
	origin.BarsStarter = caller.BarsStarter || c.Node.BarsStarter()
	// Nothing in a called workflow runs under a looser mode than the node that calls it.
	origin.Mode = c.Mode.Stricter(called.Mode)
	origin.Floor = c.Mode
	origin.Consumes = givenToCallee(caller, c.Node, action)
	origin.Equipment = action.Equipment.seenFromInside()
	origin.Deployment = m.deployments().scopeOf(c.Node)
	origin.Redeploy = caller.Redeploy.within(c.Node)
	if origin.Redeploy != nil && origin.Workspace.Owner == origin.ID {
		origin.Workspace.Base = cmp.Or(origin.Redeploy.Path[0].Snapshot, origin.Workspace.Base)
	}
	if action.Item != nil {
		origin.Item = strings.TrimPrefix(caller.Item+"/"+action.itemName(), "/")
	}
	return definition, origin, nil
}

// withValuesOf returns a copy of an origin with the values that the expressions of a called run read.
func (o *Origin) withValuesOf(call *templates.Node, action Action) Origin {
	origin := *o
	origin.Inputs = action.With
	origin.Group = nil
	if call.IsGroup() {
		origin.Inputs = o.Inputs
		origin.Group = &Group{Run: o.WorkflowRun(), Action: action}
	}
	return origin
}

// calleeWorkspace returns where a called workflow works. That is the caller's workspace, unless the call works on a copy,
// the workflow names another kind of workspace, or the caller is a fork's gate, whose workspace was not set up.
func calleeWorkspace(caller *State, c StartChild) Workspace {
	own := caller.Origin.Workspace
	kind := c.Node.CalledWorkspace(own.Kind)
	if kind == own.Kind && !c.Node.WorksOnACopy() && !caller.Origin.IsForkGate() {
		return own
	}
	return Workspace{Kind: kind, Owner: c.Child, Prefix: own.Prefix, Base: cmp.Or(caller.Run.Snapshot.Commit, own.Base)}
}

// Report returns what the caller of this run needs to know.
func (m *StateMachine) Report() ChildReport {
	origin := &m.State.Origin
	run := m.run()
	isUnhandledRejection := func(n *templates.Node) bool {
		return m.node(n).Ended == NodeRejected && !m.State.wasHandled(n.ID)
	}
	report := ChildReport{
		Node:         origin.Parent.Node,
		Item:         origin.Parent.Item,
		Child:        origin.ID,
		Status:       run.Status,
		Busy:         m.Busy(),
		Reason:       run.Reason,
		Outputs:      run.Outputs,
		Resumable:    m.CanReopen(),
		HasRejection: run.Status == Failed && slices.ContainsFunc(m.Workflow.Order, isUnhandledRejection),
	}
	if !run.Status.IsFinal() {
		return report
	}
	report.HasOwnWorkspace = m.ownsWorkspace()
	report.FailedTests = m.failedTests()
	report.Steps = m.builds().pastSteps()
	report.Endorsements = m.evidence().ownEndorsements()
	report.Approvals = m.approvals().forCaller()
	report.Fillers = m.refills().forCaller()
	report.Rollback = m.rollbacks().forCaller()
	report.Impact = m.deployments().impact()
	hasCallersFiles := !report.HasOwnWorkspace || m.tree() == run.FirstTree
	report.IsApproved = hasCallersFiles && m.approvals().hasApproved(m.tree())
	if !report.HasOwnWorkspace {
		report.Artifacts = m.artifacts().sets(func(*templates.Node) bool { return true })
	}
	report.ReusedFrom = m.reuse().ofWholeRun()
	report.Consumable = m.artifacts().consumable()
	if m.Workflow.IsPlan {
		report.Observed = Observe(m.Workflow, m.State)
	}
	if failed := slices.IndexFunc(m.Workflow.Order, m.failsTheRun); failed >= 0 {
		report.Log = m.node(m.Workflow.Order[failed]).Last.Log
	}
	return report
}

func (f ChildReport) handle(m *StateMachine) error {
	task := m.State.runningTask(f.Node, f.Item)
	if task == nil || task.Child.ID != f.Child {
		return nil
	}
	if task.Child.Status == f.Status && task.Child.isBusy() == f.Busy {
		return nil
	}
	n := m.Workflow.Nodes[f.Node]
	child := f.updated(*task.Child, m.world.Now)
	if f.HasOwnWorkspace {
		// The child's evidence is about a copy of the files, and only part of it counts here.
		child.Steps = stepsFromACopy(f.Steps, m.tree(), m.mayBeConsumed(n))
		child.Endorsements = nil
		child.Approvals = m.approvals().adoptFromCopy(n, f.Approvals)
	}
	if m.mayBeConsumed(n) {
		child.Consumable = f.Consumable
	}
	if f.IsApproved {
		child.ApprovedTree = new(m.tree())
	}
	m.emit(n, ChildChanged{TaskRef: TaskRef{Item: f.Item}, Child: child}, "")
	m.setTimer(n, f.Item)
	if !f.Status.IsFinal() {
		return nil
	}
	result := f.result(n, child)
	if n.RunsPlan() {
		result.Outputs = withObservations(m.node(n), f.Observed)
	}
	m.endAttempt(n, f.Item, result)
	return nil
}

// mayBeConsumed reports whether a node consumes a call, or a call around it.
func (m *StateMachine) mayBeConsumed(n *templates.Node) bool {
	return n.IsConsumed || slices.ContainsFunc(m.calls(), func(call *templates.Node) bool { return call.IsConsumed })
}

// updated returns a child's record with what the report says.
func (f ChildReport) updated(child Child, now time.Time) Child {
	child = child.idleSince(now)
	if f.Busy {
		child.BusySince = now
	}
	child.Status = f.Status
	child.Resumable = f.Resumable
	child.Steps = f.Steps
	child.Endorsements = f.Endorsements
	child.Approvals = f.Approvals
	child.Artifacts = f.Artifacts
	child.Fillers = f.Fillers
	child.Rollback = f.Rollback
	child.Impact = f.Impact
	return child
}

// result turns the end of a child run into the result of the calling node's attempt.
func (f ChildReport) result(n *templates.Node, child Child) Result {
	result := Result{
		Outcome:     templates.Failure,
		Log:         f.Log,
		FailedTests: f.FailedTests,
		Reason:      fmt.Sprintf("%s (run %s) %s: %s", n.Workflow, f.Child, f.Status.inWords(), f.Reason),
	}
	// To its readers a group is a part of the run, and no run of its own.
	if n.IsGroup() {
		result.Reason = f.Reason
	}
	switch {
	case f.Status == Rejected || f.Status == Failed && f.HasRejection:
		result.Outcome = templates.Rejected
	case f.Status == Cancelled && child.TimedOut:
		result.Outcome = templates.Timeout
		result.Reason = TimeoutReason(n.AttemptTimeout())
	case f.Status == Succeeded:
		if err := n.CheckReturned(f.Outputs); err != nil {
			result.Reason = err.Error()
			return result
		}
		return Result{Outcome: templates.Success, Outputs: f.Outputs, ReusedFrom: f.ReusedFrom}
	}
	return result
}

// timeOutCall cancels a child run that has worked for longer than the calling node allows.
func (m *StateMachine) timeOutCall(n *templates.Node, item int) {
	child := *m.node(n).Tasks[item].Child
	child.TimedOut = true
	reason := TimeoutReason(n.AttemptTimeout())
	m.emit(n, ChildChanged{TaskRef: TaskRef{Item: item}, Child: child}, reason)
	m.issue(stopChild(child.ID, StopSteps, reason))
}

func stopChild(id string, force Force, reason string) StopChild {
	return StopChild{Child: id, Cancel: Cancel{Actor: EngineActor, Reason: reason, Force: force, ByCaller: true}}
}
