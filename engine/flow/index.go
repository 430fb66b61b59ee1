package flow

import "sluice/templates"

// index holds totals over all nodes. Around every event, the node's old state is counted out and its new state is counted in.
type index struct {
	// tasks counts the tasks of the active nodes.
	tasks     tally
	unsettled int
	// resetting counts the visits that a loop has reset, and that have yet to end.
	resetting int
	// withDriver counts the nodes whose files the driver is inspecting or restoring.
	withDriver int
	// sleeping counts the nodes that wait for a time, or for a pull request to be merged.
	sleeping int
	// openApprovals counts the requests that ask for permission, and openProblems those that report a problem.
	openApprovals, openProblems int
	// access counts the nodes that have each kind of access to the workspace. judgedReaders lists those with that kind.
	access        [accessKinds]int
	judgedReaders nodeSet
	// asking holds the nodes with an open request, and locking those that hold or want a lock.
	asking, locking nodeSet
	// queued holds the nodes that wait for capacity.
	queued nodeSet
	// awaitingApproval holds the nodes that wait for an approval which is not among their needs.
	awaitingApproval nodeSet
	// mayHaveStaleRequests is set if the files may have changed since the open requests were last compared with them.
	mayHaveStaleRequests bool
}

func newIndex() index {
	return index{
		judgedReaders:        nodeSet{},
		asking:               nodeSet{},
		queued:               nodeSet{},
		locking:              nodeSet{},
		awaitingApproval:     nodeSet{},
		mayHaveStaleRequests: true,
	}
}

// count adds a node's share to the totals, or with a sign of -1 takes it out.
func (x *index) count(n *templates.Node, s *Node, held access, sign int) {
	add := func(total *int, counts bool) {
		if counts {
			*total += sign
		}
	}
	if s.Phase == Active {
		x.tasks.merge(s.tally, sign)
	}
	add(&x.unsettled, s.Phase != Settled)
	add(&x.resetting, s.abortOutcome() == AbortReset)
	add(&x.withDriver, s.Phase == Inspecting || s.Phase == Restoring)
	add(&x.sleeping, isSleeping(n, s))
	add(&x.openApprovals, s.Request != nil && !s.Request.Kind.isProblem())
	add(&x.openProblems, s.Request != nil && s.Request.Kind.isProblem())
	x.access[held] += sign
	if sign > 0 {
		x.asking.put(n, s.Request != nil)
		x.awaitingApproval.put(n, len(s.AwaitedApprovals) > 0)
		x.queued.put(n, s.Queued != "")
		x.locking.put(n, s.Lock != "")
		x.judgedReaders.put(n, held == judgedReader)
	}
}

func isSleeping(n *templates.Node, s *Node) bool {
	if s.Phase != Active || !s.Acting {
		return false
	}
	return n.Kind == templates.KindWait || n.Kind == templates.KindPullRequest && !s.Until.IsZero()
}

// Busy reports whether a process of the run, or of a workflow that it called, is at work.
func (m *StateMachine) Busy() bool { return m.tasks.busy > 0 || m.withDriver > 0 || m.run().Preparing }

// updateStatus records the status of a run that has not ended, if it has changed.
func (m *StateMachine) updateStatus() {
	if status := m.status(); status != m.run().Status {
		m.emit(nil, StatusChanged{Status: status}, "")
	}
}

func (m *StateMachine) status() RunStatus {
	run := m.run()
	switch {
	case m.Busy():
		return Running
	case run.Paused:
		return Paused
	case m.openProblems > 0 || m.tasks.stuckChildren > 0:
		return NeedsHuman
	case run.Interrupted || m.tasks.pausedChildren > 0:
		return Paused
	case m.openApprovals > 0 || m.tasks.askingChildren > 0:
		return WaitingApproval
	case m.tasks.delayed > 0:
		return Retrying
	case m.sleeping == 0 && m.tasks.idleChildren == 0:
		return Queued
	default:
		return Running
	}
}
