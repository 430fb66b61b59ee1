package flow

import (
	"cmp"
	"fmt"
	"slices"

	"sluice/templates"
)

func (m *StateMachine) halted() bool { return m.run().Paused || m.run().Interrupted }

// mayWork reports whether processes may be started and locks claimed.
func (m *StateMachine) mayWork() bool { return !m.halted() && !m.world.Unattended }

func (m *StateMachine) prepare() {
	if run := m.run(); !run.Prepared && !run.Preparing && run.Ending == nil && m.mayWork() && !m.withholdsSetup() && !m.needsAnother(m.Workflow.FirstLabels()) {
		m.emit(nil, WorkspaceWanted{}, "")
		m.order(Prepare{})
	}
}

func (f Prepared) handle(m *StateMachine) error {
	if !m.run().Preparing {
		return nil
	}
	m.emit(nil, WorkspacePrepared{Ready: f.Problem == "", BaseTree: f.BaseTree}, cmp.Or(f.Problem, f.Note))
	if f.Problem != "" {
		m.end(Ending{Status: Failed, Reason: f.Problem, Force: StopEverything, Fault: true}, EngineActor)
	}
	return nil
}

// consider decides what becomes of a pending node, if that can be told yet.
func (m *StateMachine) consider(n *templates.Node) {
	if why := m.whyNotReached(n); why != "" {
		m.emit(n, NodeSettled{Status: NodeNotReached}, why)
		return
	}
	switch place := &m.places[n.Index]; {
	case place.start.IsWaiting() || m.awaitsApproval(n):
	case m.isHeld(n):
		m.held = append(m.held, n)
	case n.Kind == templates.KindEnd:
		m.ends = append(m.ends, n)
	case !n.Kind.HasAttempts():
		m.begin(n)
	case !place.inFresh:
		// A node that is skipped need not wait for a slot.
		if _, runs := m.testIf(n); runs {
			place.inFresh = true
			m.fresh = append(m.fresh, n)
		}
	}
}

func (m *StateMachine) whyNotReached(n *templates.Node) string {
	place := m.places[n.Index]
	switch {
	case m.isEndedFor(n):
		return "the run was ending"
	case !n.Always && m.lacksApproval(n):
		return "an approval before it was asked for again, and not given"
	case m.node(n).Restarted:
		return ""
	case place.start.HasClosedNeed():
		return m.explainClosedNeed(n)
	case place.start.IsPassedOver():
		return "no transition chose it"
	default:
		return ""
	}
}

func (m *StateMachine) explainClosedNeed(n *templates.Node) string {
	for _, edge := range n.Before {
		switch s := m.node(edge.From); {
		case !edge.MustOpen() || s.Phase != Settled || s.Route.Open:
		case len(s.Route.To) > 0:
			return fmt.Sprintf("it needs %s, which took a transition", edge.From.ID)
		default:
			return fmt.Sprintf("it needs %s, which %s", edge.From.ID, s.Ended.InWords())
		}
	}
	panic("flow: the count of closed needs is wrong")
}

// InWords completes a sentence that starts with a settled node's name.
func (s NodeStatus) InWords() string {
	switch s {
	case NodeSucceeded, NodeFailed:
		return string(s)
	case NodeNotReached:
		return "was not reached"
	default:
		return "was " + string(s)
	}
}

func (m *StateMachine) isHeld(n *templates.Node) bool {
	return m.halted() || !m.run().Prepared || m.draining > 0 && m.node(n).Restarted
}

// releaseHeld looks again at the held nodes if what held them has gone, and reports whether it did.
func (m *StateMachine) releaseHeld() bool {
	if len(m.held) == 0 || m.halted() || !m.run().Prepared {
		return false
	}
	before := len(m.held)
	m.held = slices.DeleteFunc(m.held, func(n *templates.Node) bool {
		if m.node(n).Phase == Pending && m.isHeld(n) || m.node(n).Phase == Active && m.world.Unattended {
			return false
		}
		m.revisit(n)
		return true
	})
	return len(m.held) < before
}

// dispatch gives one free slot to a node, and reports whether it did. Nodes with a visit go first.
func (m *StateMachine) dispatch() bool {
	if !m.mayWork() || m.tasks.running >= m.Workflow.Concurrency {
		return false
	}
	for i, n := range m.started {
		wants := m.wantsSlot(n)
		if wants && (m.withholds(n) || m.needsAnother(n.RunsOn) || !m.mayEnter(n)) {
			continue
		}
		if m.places[n.Index].inStarted = false; i == 0 {
			m.started = m.started[1:]
		} else {
			m.started = slices.Delete(m.started, i, i+1)
		}
		if wants {
			m.launch(n)
		}
		return true
	}
	// Whatever is left in started waits for the workspace, and later nodes do not overtake it.
	if len(m.started) > 0 || len(m.fresh) == 0 {
		return false
	}
	n := m.fresh[0]
	m.fresh, m.places[n.Index].inFresh = m.fresh[1:], false
	m.beginIfStillReady(n)
	return true
}

func (m *StateMachine) beginEnd() bool {
	if len(m.ends) == 0 {
		return false
	}
	n := m.ends[0]
	m.ends = m.ends[1:]
	m.beginIfStillReady(n)
	return true
}

func (m *StateMachine) beginIfStillReady(n *templates.Node) {
	if m.node(n).Phase == Pending && !m.places[n.Index].start.IsWaiting() && !m.awaitsApproval(n) && !m.isHeld(n) && m.whyNotReached(n) == "" {
		m.begin(n)
	} else {
		m.revisit(n)
	}
}

func (m *StateMachine) wantsSlot(n *templates.Node) bool {
	s := m.node(n)
	// Items that ran side by side could pass on each other's reports.
	if n.Report != nil && s.tally.running > 0 {
		return false
	}
	return s.Phase == Active && s.tally.due > 0 && s.tally.interrupted == 0 && s.Request == nil && s.Abort == nil && s.Lock != LockWanted
}

func (m *StateMachine) awaitSlot(n *templates.Node) {
	place := &m.places[n.Index]
	if place.inStarted {
		return
	}
	if place.inStarted = true; m.cleared[n] || m.node(n).Lock == LockHeld {
		m.started = slices.Insert(m.started, 0, n)
	} else {
		m.started = append(m.started, n)
	}
}
