package flow

import (
	"cmp"
	"fmt"
	"slices"

	"sluice/expr"
	"sluice/templates"
)

// This file ends a run. An Ending first keeps new nodes from starting. The run finishes once every node has settled.

const runWasEnding = "the run was ending"

// prevents reports whether an ending keeps a node from starting. A nil Ending prevents nothing.
func (e *Ending) prevents(n *templates.Node) bool {
	switch {
	case e == nil:
		return false
	case e.Force == StopEverything:
		return true
	case n.Kind == templates.KindEnd && e.Force == AwaitSteps:
		return false // A step that is still running may lead to a worse end.
	default:
		return !n.Always
	}
}

// endingsByPriority decides between two endings: the status that comes later in this list stands.
var endingsByPriority = []RunStatus{Succeeded, Rejected, Failed, Cancelled}

// after combines an ending with one that the run has already.
func (e Ending) after(earlier Ending) Ending {
	combined := e
	if slices.Index(endingsByPriority, e.Status) <= slices.Index(endingsByPriority, earlier.Status) {
		combined = earlier
		// Once a person has cancelled the run too, its caller may no longer resume it.
		isCancelledByPerson := e.Status == Cancelled && !e.ByCaller
		combined.ByCaller = earlier.ByCaller && !isCancelledByPerson
	}
	combined.Force = max(e.Force, earlier.Force)
	combined.Fault = e.Fault || earlier.Fault
	return combined
}

// endWithFault fails the run because of its workspace.
func (m *StateMachine) endWithFault(reason string) {
	m.endRun(Ending{Status: Failed, Reason: reason, Force: StopEverything, Fault: true}, EngineActor)
}

// endRun records an ending, and stops what its force reaches.
func (m *StateMachine) endRun(ending Ending, actor string) {
	if earlier := m.run().Ending; earlier != nil {
		ending = ending.after(*earlier)
		if ending == *earlier {
			return
		}
	}
	m.record(nil, Event{Data: RunEnding{Ending: ending}, Actor: actor, Reason: ending.Reason})
	if m.run().Preparing {
		m.issue(Stop{Step: PrepareStep})
	}
	for _, n := range m.Workflow.Order {
		m.windDown(n, ending)
	}
}

// windDown does to one node what an ending demands.
func (m *StateMachine) windDown(n *templates.Node, ending Ending) {
	s := m.node(n)
	if s.Phase == Routing {
		m.closeRequest(n, RequestWithdrawn, runWasEnding)
		m.settle(n, Route{}, nil, runWasEnding)
		return
	}
	if s.Phase == Settled || !ending.prevents(n) {
		return
	}
	awaitsSteps := ending.Force == AwaitSteps
	// A pending node will settle as not reached. A node that is failing already keeps that outcome.
	if s.Phase == Pending || awaitsSteps && s.abortOutcome() == AbortFailure {
		m.revisit(n)
		return
	}
	isAtWork := s.Acting && n.Kind.HasAttempts() && awaitedPullRequest(n, s) == 0
	if awaitsSteps && isAtWork {
		return
	}
	// A run can be resumed after a fault, so a fault must not leave it unknown whether a step took effect.
	force := ending.Force
	if ending.Fault && ending.Status != Cancelled {
		force = StopIdempotent
	}
	m.stopAttempts(n, force, "its caller was stopped")
	m.abort(n, Abort{Outcome: AbortCancelled, Reason: runWasEnding}, EngineActor)
}

// stopAttempts stops those of a node's running attempts that the force reaches. The reason is given to child runs.
func (m *StateMachine) stopAttempts(n *templates.Node, force Force, reason string) {
	for _, task := range m.node(n).Tasks {
		if task.Status != TaskRunning {
			continue
		}
		if task.Child != nil {
			m.issue(stopChild(task.Child.ID, force, reason))
		} else if force >= StopSteps || m.isIdempotent(n) {
			m.issue(Stop{Step: task.Step})
		}
	}
}

func (c Cancel) handle(m *StateMachine) error {
	run := m.run()
	if run.Status.IsFinal() {
		return alreadyEnded(m.State)
	}
	ending := Ending{Status: Cancelled, Reason: cmp.Or(c.Reason, "cancelled by "+c.Actor), Force: c.Force, ByCaller: c.ByCaller}
	isSecondCancel := run.Ending != nil && run.Ending.Force >= StopSteps && !c.ByCaller && !c.Once
	// Without a workspace, not even an always node can run.
	if isSecondCancel || !run.Prepared {
		ending.Force = StopEverything
	}
	if m.isHalted() {
		m.record(nil, Event{Data: RunResumed{}, Actor: c.Actor, Reason: "so that it can be cancelled"})
	}
	m.endRun(ending, c.Actor)
	return nil
}

func alreadyEnded(state *State) Refusal {
	return Refusal(fmt.Sprintf("run %s has ended already: it %s", state.Origin.ID, state.Run.Status.inWords()))
}

// finishRun records the final status of a run whose nodes have all settled.
func (m *StateMachine) finishRun() {
	status, reason := finalStatus(&m.runView)
	var outputs expr.Values
	if why := whyNotRedeployed(&m.runView); status == Succeeded && why != "" {
		status = Failed
		reason = why
	}
	// A promotion or a rollback leaves out nodes that the workflow's outputs may read.
	isPartial := m.State.Origin.Redeploy != nil && m.State.Origin.Parent == nil
	if status == Succeeded && !isPartial {
		var err error
		outputs, err = m.exprs().runOutputs()
		if err != nil {
			status = Failed
			reason = err.Error()
		}
	}
	m.emit(nil, RunFinished{Status: status, Outputs: outputs}, reason)
}

// finalStatus works out how a run has ended. A failed node outweighs a rejected one.
func finalStatus(run *runView) (status RunStatus, reason string) {
	ending := run.run().Ending
	if ending != nil && ending.Status != Succeeded {
		return ending.Status, ending.Reason
	}
	status = Succeeded
	if ending != nil {
		reason = ending.Reason
	}
	for _, n := range run.Workflow.Order {
		// An end node that says succeeded excuses the failures and rejections that a transition dealt with.
		if ending != nil && run.State.wasHandled(n.ID) {
			continue
		}
		s := run.node(n)
		if run.failsTheRun(n) {
			return Failed, fmt.Sprintf("%s failed: %s", n.ID, s.Last.Reason)
		}
		if s.Ended == NodeRejected && status == Succeeded {
			status = Rejected
			reason = fmt.Sprintf("%s: %s", n.ID, s.Last.Reason)
		}
	}
	return status, reason
}
