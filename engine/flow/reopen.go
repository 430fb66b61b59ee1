package flow

import (
	"fmt"
	"slices"

	"sluice/templates"
)

// This file resumes a run. To reopen a run is to resume it after it has failed. view_resume.go works out where it goes on.

func (r Resume) handle(m *StateMachine) error {
	run := m.run()
	id := m.State.Origin.ID
	switch {
	case r.Reopen && (run.Status == Failed || m.CanReopen()):
		return m.reopen(r)
	case r.From != "" && !run.Status.IsFinal():
		return Refusal(fmt.Sprintf("run %s has not ended, and only a run that has failed is resumed from a node", id))
	case r.Reopen && run.Status == Rejected:
		return Refusal(fmt.Sprintf("run %s %s, and a resume never passes a gate; start a new run", id, run.Status.inWords()))
	case r.Reopen && run.Status.IsFinal():
		return Refusal(fmt.Sprintf("run %s %s; start a new run", id, run.Status.inWords()))
	case run.Interrupted || run.Paused && !r.KeepPause:
		m.record(nil, Event{Data: RunResumed{StillPaused: run.Paused && r.KeepPause}, Actor: r.Actor})
	}
	return nil
}

// CanReopen reports whether the run has ended in a way that a plain resume continues from.
func (m *StateMachine) CanReopen() bool {
	run := m.run()
	hasEndedEarly := run.Status == Failed || run.Status == Cancelled && run.Ending.ByCaller
	if !hasEndedEarly {
		return false
	}
	resumes := m.resumes()
	return resumes.whyNotReopen(resumes.unfinished()) == "" && len(m.rollbacks().failedNodes()) == 0
}

// reopen continues a failed run from its failed nodes, or from the node that the resume names.
func (m *StateMachine) reopen(r Resume) error {
	plan, err := m.resumes().plan(r.From)
	if err != nil {
		return err
	}
	m.record(nil, Event{Data: RunResumed{Reopened: true, From: r.From, Reclaimed: m.world.Reclaimed}, Actor: r.Actor})
	m.observeWorld()
	for _, n := range m.Workflow.Order {
		// A node that was not reached is decided afresh, since the ending may have been all that kept it from starting.
		if plan.runsAgain[n] || m.node(n).Ended == NodeNotReached {
			m.reset(n, plan.resetOf(m.Workflow, n), r.Actor+" resumed the run")
		}
	}
	return nil
}

// reopenPlan says which nodes a failed run goes through again.
type reopenPlan struct {
	// chosen is the node that a person chose to go on from, or nil.
	chosen *templates.Node
	// starts holds the nodes that the run goes on from, and the approvals that are asked again for them.
	starts nodeSet
	// runsAgain holds those nodes, and all that follows the ones that the run goes on from.
	runsAgain nodeSet
	// approvalsBeforeChosen holds the latest approvals before the chosen node, however far back they lie.
	approvalsBeforeChosen []*templates.Node
}

// resetOf returns the event that resets a node under the plan.
func (p reopenPlan) resetOf(w *templates.Workflow, n *templates.Node) NodeReset {
	if !p.starts[n] {
		return NodeReset{}
	}
	// A node keeps the items that succeeded, unless it would stand on different work or a person has asked for it afresh.
	followsNewWork := slices.ContainsFunc(n.Before, func(edge templates.Edge) bool {
		return p.runsAgain[edge.From] && !isApproval(edge.From)
	})
	isWantedAfresh := n == p.chosen || slices.Contains(p.approvalsBeforeChosen, n)
	reset := NodeReset{Restarted: !p.runsAgain.leadsTo(n), Resumed: !followsNewWork && !isWantedAfresh}
	for _, approval := range p.approvalsBeforeChosen {
		if reset.Restarted && w.Precedes(approval, n) {
			reset.AwaitedApprovals = append(reset.AwaitedApprovals, approval.ID)
		}
	}
	return reset
}
