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

// timers is a heap. An entry is not removed when its reason goes; it is checked when it comes up.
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

// deadline returns when time alone moves a node's task on, or zero.
func (m *StateMachine) deadline(n *templates.Node, item int) time.Time {
	s := m.node(n)
	if s.Phase != Active || item >= len(s.Tasks) {
		return time.Time{}
	}
	switch task := s.Tasks[item]; {
	case !n.Kind.HasAttempts():
		return s.Until
	case m.awaited(n) > 0 && !s.Until.IsZero():
		return m.nextLook(n)
	case task.Status == TaskDelayed:
		return task.RetryAt
	case task.Status == TaskRunning && task.Child != nil && !task.Child.BusySince.IsZero() && !task.Child.TimedOut:
		return task.Child.BusySince.Add(n.AttemptTimeout() - task.Child.Spent)
	default:
		return time.Time{}
	}
}

func (m *StateMachine) arm(n *templates.Node, item int) {
	at := m.deadline(n, item)
	if at.IsZero() {
		return
	}
	if n.Kind == templates.KindApproval {
		heap.Push(&m.expiries, timer{at, n, item})
	} else {
		heap.Push(&m.workDue, timer{at, n, item})
	}
}

func (m *StateMachine) rearm(n *templates.Node) {
	for item := range m.node(n).Tasks {
		m.arm(n, item)
	}
}

func (m *StateMachine) next(t *timers) time.Time {
	for len(*t) > 0 {
		if first := (*t)[0]; m.deadline(first.node, first.item).Equal(first.at) {
			return first.at
		}
		heap.Pop(t)
	}
	return time.Time{}
}

// NextWork returns when a wait, a retry or a called workflow's timeout is next due, or zero.
func (m *StateMachine) NextWork() time.Time {
	if m.halted() {
		return time.Time{}
	}
	return m.next(&m.workDue)
}

// NextExpiry returns when an approval next expires, or zero.
func (m *StateMachine) NextExpiry() time.Time { return m.next(&m.expiries) }

func (m *StateMachine) fireTimers() {
	for _, t := range []*timers{&m.expiries, &m.workDue} {
		// Time without a driver must not count against a called workflow, so recovery comes first.
		if t == &m.workDue && m.world.Unattended {
			continue
		}
		for at := m.next(t); !at.IsZero() && !at.After(m.world.Now); at = m.next(t) {
			due := heap.Pop(t).(timer)
			m.fire(due.node, due.item)
		}
	}
}

func (m *StateMachine) fire(n *templates.Node, item int) {
	switch s := m.node(n); {
	case n.Kind == templates.KindWait:
		m.finish(n, Result{Outcome: templates.Success})
	case n.Kind == templates.KindApproval:
		reason := fmt.Sprintf("nobody decided within %s", n.Timeout)
		m.closeRequest(n, RequestExpired, reason)
		m.finish(n, Result{Outcome: templates.Timeout, Reason: reason})
	case m.awaited(n) > 0:
		m.look(n)
	case s.Tasks[item].Status == TaskDelayed:
		m.queue(n, StepQueued{TaskRef: TaskRef{item}}, "the delay is over")
	default:
		child := *s.Tasks[item].Child
		child.TimedOut = true
		reason := TimeoutReason(n.AttemptTimeout())
		m.emit(n, ChildChanged{TaskRef{item}, child}, reason)
		m.order(StopChild{Child: child.ID, Cancel: Cancel{Actor: EngineActor, Reason: reason, Force: StopSteps, ByCaller: true}})
	}
}

// TimeoutReason words the end of an attempt that ran out of time.
func TimeoutReason(limit time.Duration) string {
	return fmt.Sprintf("timed out after %s", templates.Duration(limit))
}
