package flow

import (
	"errors"
	"fmt"
	"strings"

	"sluice/templates"
)

// This file deals with the named locks of nodes. The driver keeps the line for each lock, since several runs can be in it.

// LockOf returns the name of the lock that a node takes in its current visit, or "".
func (s *Node) LockOf(n *templates.Node) string {
	if len(s.Tasks) == 0 {
		return n.Lock
	}
	return s.Tasks[0].Action.LockOf(n)
}

// LockOf returns the name of the lock that a node takes for an action, or "".
func (a Action) LockOf(n *templates.Node) string {
	switch {
	case n.IsDeployment():
		return templates.EnvironmentLock(a.Environment)
	case n.ComputedLock != nil:
		return a.Lock
	default:
		return n.Lock
	}
}

// checkComputedLock finds the mistakes that the checker finds in a lock with a fixed name.
func (m *StateMachine) checkComputedLock(n *templates.Node, actions []Action) error {
	if n.Lock == "" || len(actions) == 0 {
		return nil
	}
	name := actions[0].LockOf(n)
	if strings.TrimSpace(name) == "" || len(name) > longestLock && n.ComputedLock != nil {
		return errBadLock
	}
	runs := m.withCallers()
	for i := 1; i < len(runs); i++ {
		if call := runs[i-1].callIn(runs[i]); runs[i].node(call).LockOf(call) == name {
			return fmt.Errorf("it would wait for ever for lock %q, which %s holds around it", name, call.ID)
		}
	}
	return nil
}

const longestLock = 256

var errBadLock = errors.New("lock: the name is empty, or longer than 256 bytes")

// acquireLock reports whether a node holds its lock, or has none. Otherwise it puts the node in line for the lock.
func (m *StateMachine) acquireLock(n *templates.Node) bool {
	if n.Lock == "" && !n.IsDeployment() {
		return true
	}
	if m.node(n).Lock == "" {
		m.emit(n, LockChanged{Lock: m.node(n).LockOf(n), State: LockWanted}, "")
	}
	return m.node(n).Lock == LockHeld
}

// releaseLock gives up a node's lock, or its place in line. A deployment that has started keeps its environment until it ends.
func (m *StateMachine) releaseLock(n *templates.Node) {
	if s := m.node(n); s.Lock != "" && !s.hasDeployment(DeploymentRunning) {
		m.emit(n, LockChanged{Lock: m.node(n).LockOf(n)}, "")
		delete(m.cleared, n)
	}
}

func (f LockGranted) handle(m *StateMachine) error {
	n := m.Workflow.Nodes[f.Node]
	if m.node(n).Lock == LockWanted {
		m.emit(n, LockChanged{Lock: m.node(n).LockOf(n), State: LockHeld}, "")
		m.revisit(n)
	}
	return nil
}

// WantsLock reports whether a node is in line for a lock that can come free without a decision on a request of this run.
func (m *StateMachine) WantsLock() bool {
	for n := range m.locking {
		if m.node(n).Lock == LockWanted && !m.isHeldForRequest(m.node(n).LockOf(n)) {
			return true
		}
	}
	return false
}

// isHeldForRequest reports whether a node of this run holds a lock while it waits for a decision.
func (m *StateMachine) isHeldForRequest(lock string) bool {
	for n := range m.asking {
		if m.node(n).LockOf(n) == lock && m.node(n).Lock == LockHeld {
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
	return s.tally.running > 0 || s.Request != nil || mayBeHalfDone || isWaitUnderWay || s.hasDeployment(DeploymentRunning)
}
