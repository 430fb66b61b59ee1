package flow

import (
	"cmp"
	"maps"
	"slices"

	"sluice/templates"
)

// index holds totals over the nodes. count keeps it true across every event.
type index struct {
	tasks tally
	// draining counts visits that a loop has reset and that have yet to end.
	unsettled, draining, withDriver, sleeping int
	approvalsOpen, troubleOpen                int
	access                                    [accessKinds]int
	asking, locking, judgedReaders            nodeSet
	// awaiting holds the nodes that wait for an approval which is not among their needs.
	awaiting   nodeSet
	mayBeStale bool
}

func newIndex() index {
	return index{asking: nodeSet{}, locking: nodeSet{}, judgedReaders: nodeSet{}, awaiting: nodeSet{}, mayBeStale: true}
}

// count adds a node's share to the index, or with -1 takes it out.
func (m *StateMachine) count(n *templates.Node, sign int) {
	s := m.node(n)
	add := func(total *int, holds bool) {
		if holds {
			*total += sign
		}
	}
	if s.Phase == Active {
		m.tasks.merge(s.tally, sign)
	}
	add(&m.unsettled, s.Phase != Settled)
	add(&m.draining, s.fate() == AbortReset)
	add(&m.withDriver, s.Phase == Inspecting || s.Phase == Restoring)
	add(&m.sleeping, s.Phase == Active && s.Acting && (n.Kind == templates.KindWait || n.Kind == templates.KindPullRequest && !s.Until.IsZero()))
	add(&m.approvalsOpen, s.Request != nil && !s.Request.Kind.isTrouble())
	add(&m.troubleOpen, s.Request != nil && s.Request.Kind.isTrouble())
	holding := m.holding(n)
	m.access[holding] += sign
	if sign > 0 {
		m.asking.put(n, s.Request != nil)
		m.awaiting.put(n, len(s.AwaitedApprovals) > 0)
		m.locking.put(n, s.Lock != "")
		m.judgedReaders.put(n, holding == judgedReader)
	}
}

// Busy reports whether a process of the run, or of a workflow that it called, is at work.
func (m *StateMachine) Busy() bool { return m.tasks.busy > 0 || m.withDriver > 0 || m.run().Preparing }

func (m *StateMachine) status() RunStatus {
	switch run := m.run(); {
	case m.Busy():
		return Running
	case run.Paused:
		return Paused
	case m.troubleOpen > 0 || m.tasks.stuckChildren > 0:
		return NeedsHuman
	case run.Interrupted || m.tasks.pausedChildren > 0:
		return Paused
	case m.approvalsOpen > 0 || m.tasks.askingChildren > 0:
		return WaitingApproval
	case m.tasks.delayed > 0:
		return Retrying
	case m.sleeping == 0 && m.tasks.idleChildren == 0:
		return Queued
	default:
		return Running
	}
}

// noteSettled enters a node in the sets of those that later steps look back at.
func (m *StateMachine) noteSettled(n *templates.Node) {
	s := m.node(n)
	if isApproval(n) || s.Grant != nil && s.Grant.Renewed != nil {
		m.consenting[n] = true
	}
	for _, task := range s.Tasks {
		child := cmp.Or(task.Child, &Child{})
		if len(child.Approvals) > 0 {
			m.consenting[n] = true
		}
		if len(child.Artifacts) > 0 || task.Result != nil && len(task.Result.Artifacts) > 0 {
			m.keepers[n] = true
		}
		if task.Result.isOfABuild() || hasBuiltFromSource(n, task) {
			m.builders[n] = true
		}
	}
}

// inRunningOrder lists some nodes, each after those that lead to it.
func (m *StateMachine) inRunningOrder(nodes nodeSet) []*templates.Node {
	if len(nodes) > 1 && m.ranks == nil {
		m.ranks = make([]int, len(m.Workflow.Order))
		for rank, n := range m.Workflow.InRunningOrder() {
			m.ranks[n.Index] = rank
		}
	}
	return slices.SortedFunc(maps.Keys(nodes), func(a, b *templates.Node) int { return m.ranks[a.Index] - m.ranks[b.Index] })
}
