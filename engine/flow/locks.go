package flow

import "sluice/templates"

// hasLock reports whether a node may go on, and gets it in line if it may not.
func (m *StateMachine) hasLock(n *templates.Node) bool {
	if n.Lock != "" && m.node(n).Lock == "" {
		m.emit(n, LockChanged{n.Lock, LockWanted}, "")
	}
	return n.Lock == "" || m.node(n).Lock == LockHeld
}

func (m *StateMachine) unlock(n *templates.Node) {
	if m.node(n).Lock != "" {
		m.emit(n, LockChanged{Lock: n.Lock}, "")
		delete(m.cleared, n)
	}
}

func (f LockGranted) handle(m *StateMachine) error {
	if n := m.Workflow.Nodes[f.Node]; m.node(n).Lock == LockWanted {
		m.emit(n, LockChanged{n.Lock, LockHeld}, "")
		m.revisit(n)
	}
	return nil
}

// WantsLock reports whether a node is in line for a lock that can come free without anyone deciding a request of this run.
func (m *StateMachine) WantsLock() bool {
	for n := range m.locking {
		if m.node(n).Lock == LockWanted && !m.isHeldForRequest(n.Lock) {
			return true
		}
	}
	return false
}

func (m *StateMachine) isHeldForRequest(lock string) bool {
	for n := range m.asking {
		if n.Lock == lock && m.node(n).Lock == LockHeld {
			return true
		}
	}
	return false
}

// yieldLocks lets go of every claim that would hold others up while its node can do nothing,
// and reports whether there was one. The node gets in line again when it can start.
func (m *StateMachine) yieldLocks() (yielded bool) {
	if m.mayWork() && m.Busy() {
		return false
	}
	for _, n := range m.locking.sorted() {
		s := m.node(n)
		isInDoubt := s.tally.interrupted > 0 && !m.isIdempotent(n)
		inUse := s.tally.running > 0 || s.Request != nil || isInDoubt || s.Acting && n.Kind == templates.KindWait && m.mayWork()
		// With nothing at work, whatever keeps this node from a slot may itself be waiting for the lock.
		stuck := s.Lock == LockHeld && m.places[n.Index].inStarted
		if !inUse && (stuck || !m.mayWork()) {
			m.unlock(n)
			m.revisit(n)
			yielded = true
		}
	}
	return yielded
}
