package flow

import (
	"cmp"
	"fmt"
	"slices"

	"sluice/templates"
)

// This file decides when pending nodes begin, and which node gets the next free slot.

func (m *StateMachine) isHalted() bool { return m.run().Paused || m.run().Interrupted }

// mayWork reports whether processes may be started and locks claimed.
func (m *StateMachine) mayWork() bool { return !m.isHalted() && !m.world.Unattended }

// prepareWorkspace has the driver make the workspace, unless it is there already or the run may not start yet.
func (m *StateMachine) prepareWorkspace() {
	run := m.run()
	if run.Prepared || run.Preparing || run.Ending != nil || !m.mayWork() {
		return
	}
	if m.withholdSetup() || m.waitForOtherMachine(m.Workflow.FirstLabels()) || m.waitToPrepare() {
		return
	}
	m.emit(nil, WorkspaceWanted{}, "")
	m.issue(Prepare{})
}

func (f Prepared) handle(m *StateMachine) error {
	if !m.run().Preparing {
		return nil
	}
	m.emit(nil, WorkspacePrepared{Ready: f.Problem == "", BaseTree: f.BaseTree}, cmp.Or(f.Problem, f.Note))
	if f.Problem != "" {
		m.endWithFault(f.Problem)
	}
	return nil
}

// advancePending decides what becomes of a pending node, if that can be told yet.
func (m *StateMachine) advancePending(n *templates.Node) {
	if why := m.whyNotReached(n); why != "" {
		m.emit(n, NodeSettled{Status: NodeNotReached}, why)
		return
	}
	if m.waitsForOthers(n) {
		return
	}
	entry := &m.entries[n.Index]
	switch {
	case m.isHeld(n):
		m.held = append(m.held, n)
	case n.Kind == templates.KindEnd:
		m.readyEnds = append(m.readyEnds, n)
	case !n.Kind.HasAttempts():
		m.beginVisit(n)
	case !entry.inToBegin:
		// The condition is tested now, so that a node which is skipped need not wait for a slot.
		if _, runs := m.applyCondition(n); runs {
			entry.inToBegin = true
			m.toBegin = append(m.toBegin, n)
		}
	}
}

// waitsForOthers reports whether a node before n has yet to settle. That may be a distant approval which is being asked again.
func (m *StateMachine) waitsForOthers(n *templates.Node) bool {
	return m.entries[n.Index].start.IsWaiting() || m.State.awaitsApproval(n.ID)
}

// whyNotReached says why a pending node will never start. It returns "" if the node still may.
func (m *StateMachine) whyNotReached(n *templates.Node) string {
	start := &m.entries[n.Index].start
	switch {
	case m.run().Ending.prevents(n):
		return runWasEnding
	case !n.Always && m.State.lacksApproval(n.ID):
		return "an approval before it was asked for again, and not given"
	case m.node(n).Restarted:
		return ""
	case start.HasClosedNeed():
		return explainClosedNeed(m.State, n)
	case start.IsPassedOver():
		return "no transition chose it"
	default:
		return ""
	}
}

func explainClosedNeed(state *State, n *templates.Node) string {
	for _, edge := range n.Before {
		need := state.Node(edge.From.ID)
		if !edge.MustOpen() || need.Phase != Settled || need.Route.Open {
			continue
		}
		if len(need.Route.To) > 0 {
			return fmt.Sprintf("it needs %s, which took a transition", edge.From.ID)
		}
		return fmt.Sprintf("it needs %s, which %s", edge.From.ID, need.Ended.InWords())
	}
	panic("flow: the count of closed needs is wrong")
}

// isHeld reports whether a pending node that is ready must wait all the same.
func (m *StateMachine) isHeld(n *templates.Node) bool {
	// A loop's target starts again only once the visits that the loop has reset are over.
	waitsForResets := m.resetting > 0 && m.node(n).Restarted
	return m.isHalted() || !m.run().Prepared || waitsForResets
}

// releaseHeld revisits the held nodes that nothing holds any more, and reports whether there were any.
func (m *StateMachine) releaseHeld() bool {
	if len(m.held) == 0 || m.isHalted() || !m.run().Prepared {
		return false
	}
	wereHeld := len(m.held)
	stillHeld := m.held[:0]
	for _, n := range m.held {
		phase := m.node(n).Phase
		if phase == Pending && m.isHeld(n) || phase == Active && m.world.Unattended {
			stillHeld = append(stillHeld, n)
		} else {
			m.revisit(n)
		}
	}
	m.held = stillHeld
	return len(stillHeld) < wereHeld
}

// fillSlot offers one free slot to a node, and reports whether it took a node off a queue. Active nodes go before pending ones.
func (m *StateMachine) fillSlot() bool {
	clear(m.unadmitted) // Each node that still waits is asked about again below.
	if !m.mayWork() || m.tasks.running >= m.Workflow.Concurrency {
		return false
	}
	for i, n := range m.toLaunch {
		stillWantsSlot := m.wantsSlot(n)
		if stillWantsSlot && m.isKeptFromStarting(n) {
			continue
		}
		m.removeFromToLaunch(i)
		if stillWantsSlot {
			m.startAttempt(n)
		}
		return true
	}
	// Whatever is left in toLaunch is blocked, and pending nodes must not overtake it.
	if len(m.toLaunch) > 0 || len(m.toBegin) == 0 {
		return false
	}
	n := m.toBegin[0]
	m.toBegin = m.toBegin[1:]
	m.entries[n.Index].inToBegin = false
	m.beginIfStillReady(n)
	return true
}

// isKeptFromStarting reports whether something other than the node itself keeps its next attempt from starting.
// Capacity is asked for last, since asking takes a place in the machine's queue.
func (m *StateMachine) isKeptFromStarting(n *templates.Node) bool {
	return m.withholdStep(n) || m.waitForOtherMachine(n.RunsOn) || !m.canGetAccess(n) || m.waitForCapacity(n)
}

func (q *queues) removeFromToLaunch(i int) {
	q.entries[q.toLaunch[i].Index].inToLaunch = false
	if i == 0 {
		q.toLaunch = q.toLaunch[1:] // This is the usual case, and copies nothing.
	} else {
		q.toLaunch = slices.Delete(q.toLaunch, i, i+1)
	}
}

// beginEnd begins the first end node that is ready, and reports whether there was one.
func (m *StateMachine) beginEnd() bool {
	if len(m.readyEnds) == 0 {
		return false
	}
	n := m.readyEnds[0]
	m.readyEnds = m.readyEnds[1:]
	m.beginIfStillReady(n)
	return true
}

// beginIfStillReady begins a node that has waited in a queue. A loop, a pause or an ending may have come meanwhile.
func (m *StateMachine) beginIfStillReady(n *templates.Node) {
	if m.node(n).Phase == Pending && !m.waitsForOthers(n) && !m.isHeld(n) && m.whyNotReached(n) == "" {
		m.beginVisit(n)
	} else {
		m.revisit(n)
	}
}

// wantsSlot reports whether a node has a task that is due, and nothing of its own keeps that task from starting.
func (m *StateMachine) wantsSlot(n *templates.Node) bool {
	s := m.node(n)
	// Items that ran side by side could pass on each other's reports.
	if n.Report != nil && n.Sources == nil && s.tally.running > 0 {
		return false
	}
	isBlocked := s.tally.interrupted > 0 || s.Request != nil || s.Abort != nil || s.Lock == LockWanted
	return s.Phase == Active && s.tally.due > 0 && !isBlocked
}

// awaitSlot puts an active node in line for a slot. A node that policy has cleared, or that holds a lock, goes to the front.
func (m *StateMachine) awaitSlot(n *templates.Node) {
	entry := &m.entries[n.Index]
	if entry.inToLaunch {
		return
	}
	entry.inToLaunch = true
	if m.cleared[n] || m.node(n).Lock == LockHeld {
		m.toLaunch = slices.Insert(m.toLaunch, 0, n)
	} else {
		m.toLaunch = append(m.toLaunch, n)
	}
}
