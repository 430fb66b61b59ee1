package flow

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"sluice/expr"
	"sluice/templates"
)

// NodeStarted begins a visit.
type NodeStarted struct {
	Visit   int      `json:"visit"`
	Actions []Action `json:"actions,omitempty"`
	// Kept lists the items whose task goes on from the failed visit before.
	Kept   []int `json:"kept,omitempty"`
	Judged bool  `json:"judged,omitempty"`
	// Saw holds the values that the node's if read.
	Saw expr.Values `json:"saw,omitempty"`
}

func (p NodeStarted) apply(_ *State, n *Node, e *Event) {
	tasks := make([]*Task, len(p.Actions))
	for i, action := range p.Actions {
		tasks[i] = &Task{Status: TaskDue, Action: action}
	}
	for _, i := range p.Kept {
		if earlier := n.Tasks[i]; earlier.Status == TaskInterrupted || earlier.Result.Outcome == templates.Success {
			tasks[i] = earlier
		} else {
			tasks[i].Child = earlier.Child
		}
	}
	n.Phase = Active
	n.Visits = p.Visit
	n.Restarted = false
	n.Resumed = false
	n.AwaitedApprovals = nil
	n.Visit = Visit{StartedAt: e.Time, Judged: p.Judged}
	if len(p.Kept) > 0 && n.Deployment != nil {
		n.Continues = n.Deployment.ID
	}
	n.TaskCount = len(tasks)
	// The policies have yet to judge what the kept items changed.
	if len(p.Kept) > 0 && n.Unreviewed != "" {
		n.Before = n.Unreviewed
	}
	n.Restore(tasks)
}

// NodeAborted says that the visit ends as soon as its steps have.
type NodeAborted struct{ Abort }

func (p NodeAborted) apply(_ *State, n *Node, _ *Event) { n.Abort = &p.Abort }

// NodeFinished gives a visit its outcome. Where the run goes from there is a later event.
type NodeFinished struct{ Result }

func (p NodeFinished) apply(_ *State, n *Node, e *Event) {
	// A visit that a rewind carried over has its end already.
	n.Phase = Routing
	n.Last = &p.Result
	n.EndedAt = cmp.Or(n.EndedAt, e.Time)
	n.Comment = ""
	n.Abort = nil
	n.Finished++
	n.ActedAt = e.Seq
	n.Feedback = nil
}

// NodeSettled says that the node is done with, unless a loop is taken.
type NodeSettled struct {
	Status NodeStatus `json:"status"`
	Route  Route      `json:"way,omitzero"`
	// Saw holds the values that the deciding conditions read.
	Saw expr.Values `json:"saw,omitempty"`
	// Broken is set when no way on could be worked out, which fails the node whatever its outcome was.
	Broken bool `json:"broken,omitempty"`
}

func (p NodeSettled) apply(_ *State, n *Node, e *Event) {
	if n.Phase != Pending && n.Phase != Routing {
		n.EndedAt = e.Time
	}
	n.Phase = Settled
	n.Ended = p.Status
	n.Why = e.Reason
	n.Route = p.Route
	n.Restarted = false
	n.Resumed = false
	n.Abort = nil
	if p.Broken {
		failed := *n.Last
		failed.Outcome, failed.Reason = templates.Failure, e.Reason
		n.Last, n.Broken = &failed, true
	}
}

// LoopTaken counts a round of a loop.
type LoopTaken struct {
	Transition int         `json:"transition"`
	To         []string    `json:"to"`
	Round      int         `json:"round"`
	Max        int         `json:"max"`
	Saw        expr.Values `json:"saw,omitempty"`
	// Digest sums up the files and the result, in a loop where an agent is to change them.
	Digest string `json:"digest,omitempty"`
}

func (p LoopTaken) apply(_ *State, n *Node, _ *Event) {
	if n.Rounds = maps.Clone(n.Rounds); n.Rounds == nil {
		n.Rounds = map[int]int{}
	}
	n.Rounds[p.Transition], n.LastRound = p.Round, p.Digest
}

// NodeReset makes a node pending again. One with a visit under way is cut instead, and follows when that has ended.
type NodeReset struct {
	Restarted bool          `json:"restarted,omitempty"`
	Resumed   bool          `json:"resumed,omitempty"`
	Comment   string        `json:"comment,omitempty"`
	Feedback  *LoopFeedback `json:"sender,omitempty"`
	// Recount lists the loops whose counts start again.
	Recount []int `json:"recount,omitempty"`
	// AwaitedApprovals lists the approvals that are asked for again before the node starts, and that its needs would not wait for.
	AwaitedApprovals []string `json:"awaits,omitempty"`
	// Before is the tree that the visit before started on.
	Before string `json:"before,omitempty"`
	// TakenTransition is the transition, numbered from 1, that the visit before took.
	TakenTransition int `json:"took,omitempty"`
	// Later is set when the visit has yet to end.
	Later bool `json:"later,omitempty"`
}

func (p NodeReset) apply(_ *State, n *Node, e *Event) {
	n.Restarted = p.Restarted
	n.Resumed = p.Resumed
	n.Comment = p.Comment
	n.Feedback = p.Feedback
	n.FirstTree = cmp.Or(n.FirstTree, p.Before)
	if p.AwaitedApprovals != nil {
		n.AwaitedApprovals = p.AwaitedApprovals
	}
	if p.TakenTransition > 0 && !slices.Contains(n.EarlierTransitions, p.TakenTransition) {
		n.EarlierTransitions = append(slices.Clip(n.EarlierTransitions), p.TakenTransition)
	}
	for _, transition := range p.Recount {
		delete(n.Rounds, transition)
		n.LastRound = ""
	}
	if p.Later {
		n.Abort = &Abort{Outcome: AbortReset, Reason: e.Reason}
		return
	}
	n.Phase = Pending
	n.Ended = ""
	n.Why = ""
	n.Route = Route{}
	n.Visit = Visit{}
}

// WaitStarted begins a wait node's wait.
type WaitStarted struct {
	Until time.Time `json:"until"`
}

func (p WaitStarted) apply(_ *State, n *Node, _ *Event) { n.Acting, n.Until = true, p.Until }

// LockChanged says that a node wants its lock, holds it, or (with no state) has let go.
type LockChanged struct {
	Lock  string    `json:"lock"`
	State LockState `json:"state"`
}

func (p LockChanged) apply(_ *State, n *Node, _ *Event) { n.Lock = p.State }

// TaskRef names a node's task: 0, or the index of an item.
type TaskRef struct {
	Item int `json:"item"`
}

// Task returns the index of the task that an event changes.
func (r TaskRef) Task() int { return r.Item }

func (n *Node) change(ref TaskRef, edit func(*Task)) {
	task := n.Tasks[ref.Item]
	n.tally.add(task, -1)
	edit(task)
	n.tally.add(task, 1)
}

// StepStarted begins an attempt. It is stored before the process launches.
type StepStarted struct {
	TaskRef
	Snapshot
	Visit   int    `json:"visit"`
	Attempt int    `json:"attempt"`
	Child   string `json:"child,omitempty"`
	// Label is the item of a for_each, as text.
	Label string `json:"label,omitempty"`
	// Agent is set when the step is an agent, or calls one. Judged is set when one has started since the visit began.
	Agent     bool `json:"agent,omitempty"`
	Judged    bool `json:"judged,omitempty"`
	Sandboxed bool `json:"sandboxed,omitempty"`
	// Services names those that the step uses.
	Services []string `json:"services,omitempty"`
}

func (p StepStarted) apply(s *State, n *Node, e *Event) {
	s.Run.AgentRan = s.Run.AgentRan || p.Agent
	n.ActedAt = e.Seq
	if !n.Acting {
		n.Acting = true
		n.Before = p.Tree
		n.Judged = n.Judged || p.Judged
		if n.Unreviewed != "" {
			n.Before = n.Unreviewed
		}
	}
	n.change(p.TaskRef, func(task *Task) {
		task.Status = TaskRunning
		task.Step = e.Seq
		task.Attempts = p.Attempt
		task.Result = nil
		task.Child = nil
		task.From = ""
		if p.Child != "" {
			task.Child = &Child{ID: p.Child, Status: Running, BusySince: e.Time}
		}
	})
}

// StepEnded gives an attempt its result. One that was stopped has no outcome.
type StepEnded struct {
	TaskRef
	Step   int      `json:"step"`
	Result Result   `json:"result"`
	After  Snapshot `json:"after,omitzero"`
	Child  string   `json:"child,omitempty"`
}

func (p StepEnded) apply(_ *State, n *Node, _ *Event) {
	n.MayRebuild = false
	n.Dropped = p.Result.Dropped
	if p.Result.LeftFiles {
		n.HasLeftFiles = true
		n.HasLeftOutput = n.HasLeftOutput || !p.Result.LeftOnlyCaches
	}
	n.change(p.TaskRef, func(task *Task) { task.Status, task.Result = TaskDone, &p.Result })
}

// StepInterrupted says that an attempt has no result and that its processes are dead.
type StepInterrupted struct {
	TaskRef
	Step int `json:"step"`
}

func (p StepInterrupted) apply(_ *State, n *Node, _ *Event) {
	n.change(p.TaskRef, func(task *Task) { task.Status = TaskInterrupted })
}

// StepQueued asks for another attempt, at once or at a time.
type StepQueued struct {
	TaskRef
	// Retry numbers the extra attempt, when retry granted it.
	Retry int       `json:"retry,omitempty"`
	At    time.Time `json:"at,omitzero"`
	// Held is set when it waits for a budget or a quota, and Refund when the attempt before does not count.
	Held   bool `json:"held,omitempty"`
	Refund bool `json:"refund,omitempty"`
}

func (p StepQueued) apply(_ *State, n *Node, e *Event) {
	n.change(p.TaskRef, func(task *Task) {
		task.Hold = ""
		if p.Held {
			task.Hold = e.Reason
		}
		if p.Refund {
			task.Attempts--
			task.Waits++
		}
		task.Status = TaskDue
		task.RetryAt = p.At
		task.Retries = max(task.Retries, p.Retry)
		task.Child = nil
		if !p.At.IsZero() {
			task.Status = TaskDelayed
		}
	})
}

// ChildChanged records what a called workflow is doing.
type ChildChanged struct {
	TaskRef
	Child Child `json:"child"`
}

func (p ChildChanged) apply(_ *State, n *Node, _ *Event) {
	n.change(p.TaskRef, func(task *Task) { task.Child = &p.Child })
}
