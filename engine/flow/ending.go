package flow

import (
	"fmt"
	"maps"
	"slices"

	"sluice/expr"
	"sluice/templates"
)

// Of two endings, the later one in this list stands.
var endingRank = []RunStatus{Succeeded, Rejected, Failed, Cancelled}

// isEndedFor reports whether the run's ending keeps a node from starting.
func (m *StateMachine) isEndedFor(n *templates.Node) bool {
	ending := m.run().Ending
	switch {
	case ending == nil:
		return false
	case ending.Force == StopEverything:
		return true
	default:
		// A step that is awaited may yet lead to a worse end.
		return !n.Always && (n.Kind != templates.KindEnd || ending.Force != AwaitSteps)
	}
}

func (m *StateMachine) end(ending Ending, actor string) {
	if earlier := m.run().Ending; earlier != nil {
		force := max(ending.Force, earlier.Force)
		if slices.Index(endingRank, ending.Status) <= slices.Index(endingRank, earlier.Status) {
			ending.Status, ending.Reason, ending.ByCaller = earlier.Status, earlier.Reason, earlier.ByCaller && (ending.ByCaller || ending.Status != Cancelled)
		}
		if ending.Force, ending.Fault = force, ending.Fault || earlier.Fault; ending == *earlier {
			return
		}
	}
	m.record(nil, Event{Data: RunEnding{ending}, Actor: actor, Reason: ending.Reason})
	if m.run().Preparing {
		m.order(Stop{Step: PrepareStep})
	}
	// A fault is resumed from, so it must not leave it unknown whether a step took effect.
	force := ending.Force
	if ending.Fault && ending.Status != Cancelled {
		force = StopIdempotent
	}
	for _, n := range m.Workflow.Order {
		switch s := m.node(n); {
		case s.Phase == Routing:
			m.closeRequest(n, RequestWithdrawn, "the run was ending")
			m.settleAs(n, Route{}, nil, "the run was ending")
		case s.Phase == Settled || !m.isEndedFor(n):
		case s.Phase == Pending || s.fate() == AbortFailure && ending.Force == AwaitSteps:
			m.revisit(n)
		case ending.Force > AwaitSteps || !s.Acting || !n.Kind.HasAttempts() || m.awaited(n) > 0:
			m.stopSteps(n, force, "its caller was stopped")
			m.cut(n, Abort{Outcome: AbortCancelled, Reason: "the run was ending"}, EngineActor)
		}
	}
}

func (c Cancel) handle(m *StateMachine) error {
	run := m.run()
	if run.Status.IsFinal() {
		return Refusal(fmt.Sprintf("run %s has ended already: it %s", m.State.Origin.ID, NodeStatus(run.Status).InWords()))
	}
	ending := Ending{Status: Cancelled, Reason: c.Reason, Force: c.Force, ByCaller: c.ByCaller}
	if ending.Reason == "" {
		ending.Reason = "cancelled by " + c.Actor
	}
	if again := run.Ending != nil && run.Ending.Force >= StopSteps && !c.ByCaller && !c.Once; again || !run.Prepared {
		ending.Force = StopEverything
	}
	if m.halted() {
		m.record(nil, Event{Data: RunResumed{}, Actor: c.Actor, Reason: "so that it can be cancelled"})
	}
	m.end(ending, c.Actor)
	return nil
}

func (m *StateMachine) finishRun() {
	status, reason := m.verdict()
	var outputs expr.Values
	if status == Succeeded && len(m.Workflow.Outputs) > 0 {
		outputs = expr.Values{}
		for _, name := range slices.Sorted(maps.Keys(m.Workflow.Outputs)) {
			value := m.Workflow.Outputs[name]
			var err error
			if outputs[name], err = value.Resolve(m.env(value.Programs()...)); err != nil {
				status = Failed
				reason = fmt.Sprintf("output %s: %v", name, err)
				outputs = nil
				break
			}
		}
	}
	m.emit(nil, RunFinished{status, outputs}, reason)
}

func (m *StateMachine) verdict() (RunStatus, string) {
	ending := m.run().Ending
	if ending != nil && ending.Status != Succeeded {
		return ending.Status, ending.Reason
	}
	status, reason := Succeeded, ""
	if ending != nil {
		reason = ending.Reason
	}
	for _, n := range m.Workflow.Order {
		switch s := m.node(n); {
		case ending != nil && m.wasHandled(s):
		case m.failsTheRun(n):
			return Failed, fmt.Sprintf("%s failed: %s", n.ID, s.Last.Reason)
		case s.Ended == NodeRejected && status == Succeeded:
			status, reason = Rejected, fmt.Sprintf("%s: %s", n.ID, s.Last.Reason)
		}
	}
	return status, reason
}

func (m *StateMachine) failsTheRun(n *templates.Node) bool {
	s := m.node(n)
	return s.Ended == NodeFailed && (!n.Optional || s.Broken)
}

// wasHandled reports whether a node took a transition that the run then followed.
func (m *StateMachine) wasHandled(s *Node) bool {
	return slices.ContainsFunc(s.Route.To, func(id string) bool {
		ended := m.State.Node(id).Ended
		return ended != NodeNotReached && ended != NodeCancelled
	})
}
