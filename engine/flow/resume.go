package flow

import (
	"cmp"
	"fmt"
	"iter"
	"slices"

	"sluice/templates"
)

func (p Pause) handle(m *StateMachine) error {
	switch run := m.run(); {
	case run.Status.IsFinal():
		return Refusal(fmt.Sprintf("run %s has ended already: it %s", m.State.Origin.ID, NodeStatus(run.Status).InWords()))
	case !run.Paused:
		m.record(nil, Event{Data: RunPaused{}, Actor: p.Actor})
	}
	return nil
}

// DriverLost is the reason of an interruption that was noticed only later, so that its time is not when the work stopped.
const DriverLost = "the process that drove the run was lost"

func (f Recovered) handle(m *StateMachine) error {
	if m.run().Status.IsFinal() {
		return nil
	}
	reason := cmp.Or(f.Cause, DriverLost)
	m.interruption = f.Cause
	if m.run().Preparing {
		m.emit(nil, WorkspacePrepared{}, reason)
	}
	for _, n := range m.Workflow.Order {
		switch s := m.node(n); s.Phase {
		case Inspecting:
			m.order(Inspect{Node: n.ID, Since: s.Before})
		case Restoring:
			m.order(Restore{Node: n.ID, Tree: s.Before})
		case Active:
			for item, task := range s.Tasks {
				if task.Status == TaskRunning && task.Child == nil {
					m.emit(n, StepInterrupted{TaskRef{item}, task.Step}, reason)
					m.charge(n, Result{Spend: f.Spent[task.Step]})
				} else if task.Status == TaskRunning && !task.Child.BusySince.IsZero() {
					// Nobody knows when the child stopped working, so the stretch is not charged.
					m.emit(n, ChildChanged{TaskRef{item}, task.Child.restingAt(task.Child.BusySince)}, reason)
				}
			}
			m.revisit(n)
		}
	}
	return nil
}

func interruptedItems(s *Node) iter.Seq[int] {
	return func(yield func(int) bool) {
		for item, task := range s.Tasks {
			if task.Status == TaskInterrupted && !yield(item) {
				return
			}
		}
	}
}

// isIdempotent knows that an agent's work cannot be taken back from the user's own checkout, and that a merge repeats other steps.
func (m *StateMachine) isIdempotent(n *templates.Node) bool {
	if n.Kind == templates.KindMerge && (m.node(n).MayRebuild || slices.ContainsFunc(m.allProofs(), passedWithEffects)) {
		return false
	}
	return n.IsIdempotent() && (n.Idempotent != nil || !n.IsAgent() || m.State.Origin.Workspace.Kind != templates.InPlace)
}

// recoverSteps runs interrupted steps again if that is safe, and otherwise asks.
func (m *StateMachine) recoverSteps(n *templates.Node) {
	s := m.node(n)
	hasLeftFiles := s.Acting && s.Before != m.tree() && m.State.Origin.Workspace.Kind != templates.InPlace
	switch {
	// The combined files that a merge was checking are not the run's, whatever a person is going to say.
	case hasLeftFiles && (n.Kind == templates.KindMerge && s.Abort == nil || n.IsWritingAgent() && m.isIdempotent(n) && m.mayWork()):
		m.emit(n, RestoreStarted{s.Before}, "it was interrupted, and starts again from the same files")
		m.order(Restore{Node: n.ID, Tree: s.Before})
	case !m.isIdempotent(n):
		reason := "The step was interrupted, and may or may not have taken effect."
		if n.IsIdempotent() && n.Kind == templates.KindMerge {
			reason = "The merge was interrupted, and may have been running a step that is not idempotent."
		}
		if m.interruption != "" {
			reason += " The cause: " + m.interruption + "."
		}
		m.ask(n, Request{Kind: AskInterrupted, Rule: "no-effect-twice", Approvers: s.Approvers, Reason: reason})
	case !m.mayWork():
		m.held = append(m.held, n)
	default:
		for item := range interruptedItems(m.node(n)) {
			m.queue(n, StepQueued{TaskRef: TaskRef{item}}, "it was interrupted, and is idempotent")
		}
	}
}

// noticeInterruption marks a run that has work to do which its driver will not do.
func (m *StateMachine) noticeInterruption() {
	hasWork := !m.run().Prepared || len(m.started)+len(m.fresh)+len(m.held) > 0 || !m.NextWork().IsZero()
	if m.world.Unattended && !m.halted() && hasWork {
		m.emit(nil, RunInterrupted{}, "no process is driving the run")
	}
}

func (r Resume) handle(m *StateMachine) error {
	run := m.run()
	switch {
	case r.Reopen && (run.Status == Failed || m.CanReopen()):
		return m.reopen(r)
	case r.From != "" && !run.Status.IsFinal():
		return Refusal(fmt.Sprintf("run %s has not ended, and only a run that has failed is resumed from a node", m.State.Origin.ID))
	case run.Status.IsFinal() && r.Reopen:
		why := map[RunStatus]string{Rejected: ", and a resume never passes a gate"}[run.Status]
		return Refusal(fmt.Sprintf("run %s %s%s; start a new run", m.State.Origin.ID, NodeStatus(run.Status).InWords(), why))
	case run.Interrupted || run.Paused && !r.KeepPause:
		m.record(nil, Event{Data: RunResumed{StillPaused: run.Paused && r.KeepPause}, Actor: r.Actor})
	}
	return nil
}

// Report returns what the caller of this run needs to know.
func (m *StateMachine) Report() ChildReport {
	origin, run := &m.State.Origin, m.run()
	report := ChildReport{
		Node: origin.Parent.Node, Item: origin.Parent.Item, Child: origin.ID,
		Status: run.Status, Busy: m.Busy(), Reason: run.Reason, Outputs: run.Outputs, Resumable: m.CanReopen(),
		HasRejection: run.Status == Failed && slices.ContainsFunc(m.Workflow.Order, func(n *templates.Node) bool { return m.node(n).Ended == NodeRejected && !m.wasHandled(m.node(n)) }),
	}
	if run.Status.IsFinal() {
		report.Steps = m.pastSteps()
		report.Endorsements = m.endorsements(false)
		report.Approvals = m.reportedConsents()
		report.Rollback = m.reportedRollback()
		report.HasOwnWorkspace = m.ownsWorkspace()
		if !report.HasOwnWorkspace {
			report.Artifacts = m.artifactSets(func(*templates.Node) bool { return true })
		}
		report.IsApproved = m.hasApproved(m.tree()) && (!report.HasOwnWorkspace || m.tree() == run.FirstTree)
		if m.Workflow.IsPlan {
			report.Observed = Observe(m.Workflow, m.State)
		}
		if failed := slices.IndexFunc(m.Workflow.Order, m.failsTheRun); failed >= 0 {
			report.Log = m.node(m.Workflow.Order[failed]).Last.Log
		}
	}
	return report
}
