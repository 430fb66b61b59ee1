package flow

import (
	"iter"
	"slices"
	"time"

	"sluice/templates"
)

// inWords completes a sentence that starts with the name of a run that has ended.
func (s RunStatus) inWords() string { return NodeStatus(s).InWords() }

// InWords completes a sentence that starts with a settled node's name.
func (s NodeStatus) InWords() string {
	if s == NodeSucceeded || s == NodeFailed {
		return string(s)
	}
	if s == NodeNotReached {
		return "was not reached"
	}
	return "was " + string(s)
}

// statusOf returns the status of a node whose visit had an outcome.
func statusOf(outcome templates.Outcome) NodeStatus {
	if outcome == templates.Success {
		return NodeSucceeded
	}
	if outcome == templates.Rejected {
		return NodeRejected
	}
	return NodeFailed
}

// runningTask returns the task that a fact is about, or nil if the fact comes too late or twice.
func (s *State) runningTask(id string, item int) *Task {
	if tasks := s.Node(id).Tasks; item < len(tasks) && tasks[item].Status == TaskRunning {
		return tasks[item]
	}
	return nil
}

// wasHandled reports whether a node took a transition that the run then followed.
func (s *State) wasHandled(id string) bool {
	return slices.ContainsFunc(s.Node(id).Route.To, func(target string) bool {
		ended := s.Node(target).Ended
		return ended != NodeNotReached && ended != NodeCancelled
	})
}

// awaitsApproval reports whether an approval that is being asked again for a node has yet to settle.
func (s *State) awaitsApproval(id string) bool {
	return slices.ContainsFunc(s.Node(id).AwaitedApprovals, func(approval string) bool { return s.Node(approval).Phase != Settled })
}

// lacksApproval reports whether an approval that was asked again for a node has not been given.
func (s *State) lacksApproval(id string) bool {
	return slices.ContainsFunc(s.Node(id).AwaitedApprovals, func(approval string) bool {
		a := s.Node(approval)
		return a.Phase == Settled && a.Ended != NodeSucceeded && a.Ended != NodeSkipped
	})
}

var abortsByStrength = []AbortOutcome{notAborted, AbortFailure, AbortRejected, AbortRedo, AbortReset, AbortCancelled}

func (o AbortOutcome) strength() int { return slices.Index(abortsByStrength, o) }

func (n *Node) abortOutcome() AbortOutcome {
	if n.Abort == nil {
		return notAborted
	}
	return n.Abort.Outcome
}

// isAbandoned reports whether nobody is going to use what the visit made.
func (n *Node) isAbandoned() bool { return n.abortOutcome().strength() >= AbortRejected.strength() }

// wasPassedOver reports whether the node's latest visit was skipped or not reached.
func (n *Node) wasPassedOver() bool { return n.Ended == NodeSkipped || n.Ended == NodeNotReached }

// hasRun reports whether the node has settled after making an attempt.
func (n *Node) hasRun() bool {
	return n.Phase == Settled && n.Ended != NodeSkipped && n.Ended != NodeNotReached && n.Attempts() > 0
}

// actions returns the action of each task.
func (n *Node) actions() []Action {
	actions := make([]Action, len(n.Tasks))
	for i, task := range n.Tasks {
		actions[i] = task.Action
	}
	return actions
}

// interruptedItems yields the index of each task that was interrupted.
func (n *Node) interruptedItems() iter.Seq[int] {
	return func(yield func(int) bool) {
		for item, task := range n.Tasks {
			if task.Status == TaskInterrupted && !yield(item) {
				return
			}
		}
	}
}

func (t *Task) hasSucceeded() bool { return t.Result != nil && t.Result.Outcome == templates.Success }

// hasArtifacts reports whether the task's attempt, or the workflow that it called, kept any.
func (t *Task) hasArtifacts() bool {
	return t.Result != nil && len(t.Result.Artifacts) > 0 || t.Child != nil && len(t.Child.Artifacts) > 0
}

func (c Child) isBusy() bool { return !c.BusySince.IsZero() }

// idleSince returns the child as it is if it stops working at a time.
func (c Child) idleSince(at time.Time) Child {
	if c.isBusy() {
		c.Spent += max(0, at.Sub(c.BusySince))
		c.BusySince = time.Time{}
	}
	return c
}
