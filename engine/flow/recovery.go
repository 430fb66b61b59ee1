package flow

import (
	"cmp"
	"slices"
	"time"

	"sluice/templates"
)

// This file deals with pauses, and with the loss of a driver. reopen.go resumes a run that has failed.

func (p Pause) handle(m *StateMachine) error {
	if m.run().Status.IsFinal() {
		return alreadyEnded(m.State)
	}
	if !m.run().Paused {
		m.record(nil, Event{Data: RunPaused{}, Actor: p.Actor})
	}
	return nil
}

// RestoreActor is the actor that pauses the runs which a backup brings back.
const RestoreActor = "restore"

// PauseRestored pauses an unfinished run that a backup has brought back.
// Its next steps may have run since the backup was taken, so only a person resumes it.
// Unlike Step, it decides nothing else, and so needs no workspace.
func (m *StateMachine) PauseRestored(now time.Time) Output {
	m.world = World{Now: eventTime(now)}
	m.record(nil, Event{Data: RunPaused{Restored: true}, Actor: RestoreActor})
	m.updateStatus()
	return m.flush()
}

// DriverLost is the reason for an interruption that was noticed only later. The event's time is then not when the work stopped.
const DriverLost = "the process that drove the run was lost"

func (f Recovered) handle(m *StateMachine) error {
	if m.run().Status.IsFinal() {
		return nil
	}
	reason := cmp.Or(f.Cause, DriverLost)
	m.interruptionCause = f.Cause
	if m.run().Preparing {
		m.emit(nil, WorkspacePrepared{}, reason)
	}
	for _, n := range m.Workflow.Order {
		s := m.node(n)
		switch s.Phase {
		case Inspecting:
			m.issue(Inspect{Node: n.ID, Since: s.Before})
		case Restoring:
			m.issue(Restore{Node: n.ID, Tree: s.Before})
		case Active:
			m.interruptTasks(n, f.Spent, reason)
			m.revisit(n)
		case Pending, Reviewing, Routing, Settled: // The driver had no work in hand for these.
		}
	}
	return nil
}

// interruptTasks records that a node's running attempts have lost their processes. spent holds what each had cost, by step.
func (m *StateMachine) interruptTasks(n *templates.Node, spent map[int]Spend, reason string) {
	for item, task := range m.node(n).Tasks {
		if task.Status != TaskRunning {
			continue
		}
		ref := TaskRef{Item: item}
		if task.Child == nil {
			m.emit(n, StepInterrupted{TaskRef: ref, Step: task.Step}, reason)
			m.charge(n, spent[task.Step])
		} else if task.Child.isBusy() {
			// Nobody knows when the child stopped working, so none of that stretch counts towards its timeout.
			m.emit(n, ChildChanged{TaskRef: ref, Child: task.Child.idleSince(task.Child.BusySince)}, reason)
		}
	}
}

// isIdempotent reports whether a node's attempt may be stopped, or run again, without asking.
// Unlike the node's own IsIdempotent, it takes the run into account.
func (v *runView) isIdempotent(n *templates.Node) bool {
	// A merge repeats other steps, and is only as safe as those are.
	if n.Kind.Rechecks() && (v.node(n).MayRebuild || slices.ContainsFunc(v.evidence().allChecks(), passedWithEffects)) {
		return false
	}
	// An agent's work cannot be taken back from the user's own checkout. There it is idempotent only if its node says so.
	cannotBeUndone := n.Idempotent == nil && n.IsAgent() && v.workspaceKind() == templates.InPlace
	return n.IsIdempotent() && !cannotBeUndone
}

// recoverTasks runs a node's interrupted tasks again if that is safe, and otherwise asks.
func (m *StateMachine) recoverTasks(n *templates.Node) {
	switch {
	case m.mustRestoreFirst(n):
		m.restoreFiles(n, "it was interrupted, and starts again from the same files")
	case !m.isIdempotent(n):
		m.askAboutInterruption(n)
	case !m.mayWork():
		m.held = append(m.held, n)
	default:
		m.requeueInterrupted(n, "it was interrupted, and is idempotent")
	}
}

// mustRestoreFirst reports whether an interrupted attempt has left changes that must be undone before anything else happens.
func (m *StateMachine) mustRestoreFirst(n *templates.Node) bool {
	s := m.node(n)
	if !s.Acting || s.Before == m.tree() || m.workspaceKind() == templates.InPlace {
		return false
	}
	// The combined files that a merge was checking are not the run's, whatever a person is going to say.
	if n.Kind.Rechecks() && s.Abort == nil {
		return true
	}
	return n.IsWritingAgent() && m.isIdempotent(n) && m.mayWork()
}

func (m *StateMachine) askAboutInterruption(n *templates.Node) {
	reason := "The step was interrupted, and may or may not have taken effect."
	if n.IsIdempotent() && n.Kind.Rechecks() {
		reason = "The merge was interrupted, and may have been running a step that is not idempotent."
	}
	if m.interruptionCause != "" {
		reason += " The cause: " + m.interruptionCause + "."
	}
	m.ask(n, Request{Kind: AskInterrupted, Rule: "no-effect-twice", Approvers: m.node(n).Approvers, Reason: reason})
}

func (m *StateMachine) requeueInterrupted(n *templates.Node, reason string) {
	for item := range m.node(n).interruptedItems() {
		m.queueAttempt(n, StepQueued{TaskRef: TaskRef{Item: item}}, reason)
	}
}

// noticeInterruption marks a run as interrupted if it has work to do, and its driver is not going to do that work.
func (m *StateMachine) noticeInterruption() {
	hasQueuedNodes := len(m.toLaunch)+len(m.toBegin)+len(m.held) > 0
	hasWork := !m.run().Prepared || hasQueuedNodes || !m.NextWork().IsZero()
	if m.world.Unattended && !m.isHalted() && hasWork {
		m.emit(nil, RunInterrupted{}, "no process is driving the run")
	}
}
