package flow

import "sluice/templates"

// This file deals with the named locks of nodes. The driver keeps the line for each lock, since several runs can be in it.

// acquireLock reports whether a node holds its lock, or has none. Otherwise it puts the node in line for the lock.
func (m *StateMachine) acquireLock(n *templates.Node) bool {
	if n.Lock == "" {
		return true
	}
	if m.node(n).Lock == "" {
		m.emit(n, LockChanged{Lock: n.Lock, State: LockWanted}, "")
	}
	return m.node(n).Lock == LockHeld
}

// releaseLock gives up a node's lock, or its place in line.
func (m *StateMachine) releaseLock(n *templates.Node) {
	if m.node(n).Lock != "" {
		m.emit(n, LockChanged{Lock: n.Lock}, "")
		delete(m.cleared, n)
	}
}

func (f LockGranted) handle(m *StateMachine) error {
	n := m.Workflow.Nodes[f.Node]
	if m.node(n).Lock == LockWanted {
		m.emit(n, LockChanged{Lock: n.Lock, State: LockHeld}, "")
		m.revisit(n)
	}
	return nil
}

// WantsLock reports whether a node is in line for a lock that can come free without a decision on a request of this run.
func (m *StateMachine) WantsLock() bool {
	for n := range m.locking {
		if m.node(n).Lock == LockWanted && !m.isHeldForRequest(n.Lock) {
			return true
		}
	}
	return false
}

// isHeldForRequest reports whether a node of this run holds a lock while it waits for a decision.
func (m *StateMachine) isHeldForRequest(lock string) bool {
	for n := range m.asking {
		if n.Lock == lock && m.node(n).Lock == LockHeld {
			return true
		}
	}
	return false
}

// yieldLocks releases the locks of nodes that can do nothing now, so that they hold nobody up. It reports whether there were any.
// Such a node gets in line again when it can start.
func (m *StateMachine) yieldLocks() (yielded bool) {
	if m.mayWork() && m.Busy() {
		return false
	}
	for _, n := range m.locking.sorted() {
		// With nothing at work, whatever keeps this node from a slot may itself be waiting for the lock.
		// Capacity is the exception: no step holds any while it waits for a lock.
		isStuck := m.node(n).Lock == LockHeld && m.entries[n.Index].inToLaunch && !m.WaitsForCapacity(n)
		if !m.isUsingLock(n) && (isStuck || !m.mayWork()) {
			m.releaseLock(n)
			m.revisit(n)
			yielded = true
		}
	}
	return yielded
}

func (m *StateMachine) isUsingLock(n *templates.Node) bool {
	s := m.node(n)
	mayBeHalfDone := s.tally.interrupted > 0 && !m.isIdempotent(n)
	isWaitUnderWay := n.Kind == templates.KindWait && s.Acting && m.mayWork()
	return s.tally.running > 0 || s.Request != nil || mayBeHalfDone || isWaitUnderWay
}
