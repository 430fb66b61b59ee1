package flow

import (
	"container/heap"
	"fmt"
	"time"

	"sluice/templates"
)

type timer struct {
	at   time.Time
	node *templates.Node
	item int
}

// timers is a heap, with the earliest timer first.
// A timer is not removed when its reason goes away. It is compared with the task's deadline when it comes up.
type timers []timer

func (t timers) Len() int           { return len(t) }
func (t timers) Less(i, j int) bool { return t[i].at.Before(t[j].at) }
func (t timers) Swap(i, j int)      { t[i], t[j] = t[j], t[i] }
func (t *timers) Push(entry any)    { *t = append(*t, entry.(timer)) }

func (t *timers) Pop() any {
	last := (*t)[len(*t)-1]
	*t = (*t)[:len(*t)-1]
	return last
}

// deadline returns when time alone moves a node's task on, or zero if it never does.
func (m *StateMachine) deadline(n *templates.Node, item int) time.Time {
	s := m.node(n)
	if s.Phase != Active || item >= len(s.Tasks) {
		return time.Time{}
	}
	task := s.Tasks[item]
	switch {
	case !n.Kind.HasAttempts():
		return s.Until
	case awaitedPullRequest(n, s) > 0 && !s.Until.IsZero():
		return m.nextPoll(n)
	case task.Status == TaskDelayed:
		return task.RetryAt
	case task.Status == TaskRunning && task.Child != nil && task.Child.isBusy() && !task.Child.TimedOut:
		return task.Child.BusySince.Add(n.AttemptTimeout() - task.Child.Spent)
	default:
		return time.Time{}
	}
}

// setTimer starts a timer for a task's deadline, if it has one.
func (m *StateMachine) setTimer(n *templates.Node, item int) {
	at := m.deadline(n, item)
	if at.IsZero() {
		return
	}
	queue := &m.workTimers
	if isApproval(n) {
		queue = &m.expiryTimers
	}
	heap.Push(queue, timer{at: at, node: n, item: item})
}

// nextTimer returns when the first timer is due, or zero. It drops the timers before it that no longer hold.
func (m *StateMachine) nextTimer(queue *timers) time.Time {
	for len(*queue) > 0 {
		if first := (*queue)[0]; m.deadline(first.node, first.item).Equal(first.at) {
			return first.at
		}
		heap.Pop(queue)
	}
	return time.Time{}
}

// NextWork returns when a wait, a retry or a called workflow's timeout is next due, or zero.
func (m *StateMachine) NextWork() time.Time {
	if m.isHalted() {
		return time.Time{}
	}
	return m.nextTimer(&m.workTimers)
}

// NextExpiry returns when an approval next expires, or zero.
func (m *StateMachine) NextExpiry() time.Time { return m.nextTimer(&m.expiryTimers) }

func (m *StateMachine) fireTimers() {
	m.fireDue(&m.expiryTimers)
	// Time without a driver must not count against a called workflow, so its timeout waits until the run has been recovered.
	if !m.world.Unattended {
		m.fireDue(&m.workTimers)
	}
}

func (m *StateMachine) fireDue(queue *timers) {
	for {
		at := m.nextTimer(queue)
		if at.IsZero() || at.After(m.world.Now) {
			return
		}
		due := heap.Pop(queue).(timer)
		m.fire(due.node, due.item)
	}
}

// fire acts on a task whose deadline has come.
func (m *StateMachine) fire(n *templates.Node, item int) {
	s := m.node(n)
	switch {
	case n.AwaitsCallback():
		m.finishVisit(n, Result{Outcome: templates.Timeout, Reason: fmt.Sprintf("no callback came within %s", n.Timeout)})
	case n.Kind == templates.KindWait:
		m.finishVisit(n, Result{Outcome: templates.Success})
	case isApproval(n):
		reason := fmt.Sprintf("nobody decided within %s", n.Timeout)
		m.closeRequest(n, RequestExpired, reason)
		m.finishVisit(n, Result{Outcome: templates.Timeout, Reason: reason})
	case awaitedPullRequest(n, s) > 0:
		m.poll(n)
	case s.Tasks[item].Status == TaskDelayed:
		m.queueAttempt(n, StepQueued{TaskRef: TaskRef{Item: item}}, "the delay is over")
	default:
		m.timeOutCall(n, item)
	}
}

// TimeoutReason words the end of an attempt that ran out of time.
func TimeoutReason(limit time.Duration) string {
	return fmt.Sprintf("timed out after %s", templates.Duration(limit))
}
