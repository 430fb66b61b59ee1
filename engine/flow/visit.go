package flow

import (
	"fmt"
	"reflect"
	"slices"
	"time"

	"sluice/expr"
	"sluice/templates"
)

// This file begins a visit, takes it through the Active phase and ends it.

// applyCondition reports whether a node's if lets it run. If it does not, the node has been skipped or has failed.
// saw holds the values that the condition read.
func (m *StateMachine) applyCondition(n *templates.Node) (saw expr.Values, runs bool) {
	if n.If == nil {
		return nil, true
	}
	env := m.exprs().env(n.If.Program)
	holds, err := m.exprs().holds(n.If, env)
	saw = n.If.Saw(env)
	if err != nil {
		m.failAtOnce(n, saw, "if: "+err.Error())
		return saw, false
	}
	if holds {
		return saw, true
	}
	unreviewed := m.node(n).Unreviewed
	if m.State.Origin.From != nil && unreviewed != "" && unreviewed != m.tree() {
		m.failAtOnce(n, saw, "it would be skipped, and what it changed before the rewind has yet to be judged")
		return saw, false
	}
	m.emit(n, NodeSettled{Status: NodeSkipped, Route: storedRoute(n, n.SkipRoute()), Saw: saw}, n.If.Program.Source+" is false")
	return saw, false
}

// failAtOnce gives a node a visit that fails with no attempt.
func (m *StateMachine) failAtOnce(n *templates.Node, saw expr.Values, reason string) {
	m.emit(n, NodeStarted{Visit: m.node(n).Visits + 1, Saw: saw}, "")
	m.finishVisit(n, Result{Outcome: templates.Failure, Reason: reason})
}

// beginVisit resolves a pending node's actions, and makes it active.
func (m *StateMachine) beginVisit(n *templates.Node) {
	saw, runs := m.applyCondition(n)
	if !runs {
		return
	}
	actions, err := m.exprs().resolve(n)
	if err != nil {
		m.failAtOnce(n, saw, err.Error())
		return
	}
	if err := checkPrerequisites(m.Workflow, m.State, n, actions); err != nil {
		m.failAtOnce(n, saw, err.Error())
		return
	}
	if err := m.checkNoRebuild(n); err != nil {
		m.failAtOnce(n, saw, err.Error())
		return
	}
	if err := m.checkComputedLock(n, actions); err != nil {
		m.failAtOnce(n, saw, err.Error())
		return
	}
	s := m.node(n)
	kept := keptItems(n, s, actions, m.tree())
	m.emit(n, NodeStarted{
		Visit:   s.Visits + 1,
		Actions: actions,
		Kept:    kept,
		Judged:  m.policy().mayBeJudged(n, actions),
		Saw:     saw,
	}, "")
	m.issueCallbacks(n, kept != nil)
	m.entries[n.Index].nextDue = 0
	delete(m.cleared, n)
	m.advanceActive(n)
}

// keptItems lists the items whose tasks a resumed node takes over from its failed visit.
func keptItems(n *templates.Node, s *Node, actions []Action, tree string) (kept []int) {
	if !s.Resumed || len(actions) != len(s.Tasks) {
		return nil
	}
	for i, task := range s.Tasks {
		if reflect.DeepEqual(canonical(task.Action), canonical(actions[i])) && isWorthKeeping(n, task, tree) {
			kept = append(kept, i)
		}
	}
	return kept
}

// isWorthKeeping reports whether a task succeeded, is a called run that can go on, or was interrupted.
// Nobody has said yet whether an interrupted task took effect, so it must not simply start again.
func isWorthKeeping(n *templates.Node, task *Task, tree string) bool {
	if task.Status != TaskDone {
		return task.Status == TaskInterrupted
	}
	if task.Child != nil && task.Child.Resumable {
		return true
	}
	// A check that passed stands only for the tree that it saw.
	return task.Result.Outcome == templates.Success && (!n.Kind.Verifies() || task.Result.Tree == tree)
}

// advanceActive takes an active node as far as it can go.
func (m *StateMachine) advanceActive(n *templates.Node) {
	s := m.node(n)
	switch {
	case s.abortOutcome() == AbortReset && s.tally.interrupted > 0 && !m.isIdempotent(n):
		// The loop waits for this step, and only a person can say how it ended.
		if s.Request == nil {
			m.recoverTasks(n)
		}
	case s.Abort != nil:
		if s.tally.running == 0 {
			m.concludeAttempts(n)
		}
	case s.Request != nil: // It waits for a decision.
	case !n.Kind.HasAttempts():
		m.actWithoutAttempt(n)
	case s.tally.interrupted > 0:
		m.recoverTasks(n)
	case awaitedPullRequest(n, s) > 0:
		m.awaitMerge(n)
	case s.tally.done == len(s.Tasks):
		m.concludeAttempts(n)
	case s.tally.due > 0:
		m.awaitSlot(n)
	}
}

// actWithoutAttempt carries out a node that needs no slot: an approval, a wait, an end or a decision.
func (m *StateMachine) actWithoutAttempt(n *templates.Node) {
	s := m.node(n)
	if s.Acting && n.Kind == templates.KindWait || s.Lock == LockWanted {
		return
	}
	if !s.Acting && m.isHalted() || n.Lock != "" && !m.mayWork() {
		m.held = append(m.held, n)
		return
	}
	decided, mayAct := m.passGate(n)
	if !mayAct || !m.acquireLock(n) {
		return
	}
	switch n.Kind { //nolint:exhaustive // The kinds that have attempts never come here, so a new one of those needs no case.
	case templates.KindApproval:
		m.askApproval(n, decided)
	case templates.KindWait:
		m.beginWait(n)
	case templates.KindEnd:
		m.reachEnd(n)
	case templates.KindDecision:
		m.finishVisit(n, Result{Outcome: templates.Success})
	default:
		panic("flow: a node of kind " + string(n.Kind) + " has no attempts, and nothing else to do")
	}
}

func (m *StateMachine) beginWait(n *templates.Node) {
	if n.AwaitsCallback() {
		m.awaitCallback(n)
		return
	}
	m.emit(n, WaitStarted{Until: m.world.Now.Add(time.Duration(n.Wait.Length))}, "")
	m.setTimer(n, 0)
}

// reachEnd carries out an end node.
func (m *StateMachine) reachEnd(n *templates.Node) {
	status := RunStatus(n.End)
	reason := m.node(n).Tasks[0].Action.Message
	if reason == "" && status != Succeeded {
		reason = "it reached " + n.ID
	}
	m.finishVisit(n, Result{Outcome: templates.Success, Reason: "it ends the run as " + string(status)})
	m.endRun(Ending{Status: status, Reason: reason}, EngineActor)
}

// abort ends a visit early, unless it has a stronger abort already. It does not stop the attempts that are running.
func (m *StateMachine) abort(n *templates.Node, abort Abort, actor string) {
	if abort.Outcome.strength() > m.node(n).abortOutcome().strength() {
		m.record(n, Event{Data: NodeAborted{Abort: abort}, Actor: actor, Reason: abort.Reason})
	}
	m.closeRequest(n, RequestWithdrawn, abort.Reason)
	m.revisit(n)
}

// endVisit ends a visit that has nothing left under way.
func (m *StateMachine) endVisit(n *templates.Node) {
	s := m.node(n)
	switch s.abortOutcome() {
	case AbortCancelled:
		m.emit(n, NodeSettled{Status: NodeCancelled}, s.Abort.Reason)
	case AbortReset:
		m.emit(n, NodeReset{Restarted: s.Restarted, Comment: s.Comment, Feedback: s.Feedback}, s.Abort.Reason)
		m.revisit(n)
	case AbortRedo:
		m.emit(n, NodeReset{Restarted: true, Comment: s.Abort.Comment, Feedback: s.Feedback}, s.Abort.Reason)
		m.revisit(n)
	case notAborted, AbortFailure, AbortRejected:
		m.finishVisit(n, visitResult(n, s, m.tree()))
	}
}

// visitResult sums up the attempts of a visit. tree is the current tree.
func visitResult(n *templates.Node, s *Node, tree string) Result {
	result := Result{Outcome: templates.Success}
	if n.FansOut() {
		result = itemsResult(n, s.Tasks, tree)
	} else if len(s.Tasks) > 0 && s.Tasks[0].Result != nil {
		result = *s.Tasks[0].Result
	}
	result.Attempts = s.Attempts()
	// Artifacts, receipts and tests stay with the attempt that made them.
	result.FailedTests = nil
	result.TestReport = ""
	result.Artifacts = nil
	result.KeptAt = time.Time{}
	result.Receipt = nil
	result.WhyRan = ""
	if s.Grant != nil {
		result.Comment = s.Grant.Comment
	}
	if aborted := s.abortOutcome(); aborted == AbortFailure || aborted == AbortRejected {
		result.Outcome = templates.Outcome(aborted)
		result.Reason = s.Abort.Reason
		result.Comment = s.Abort.Comment
	}
	return result
}

// outcomesByBadness puts a rejection after a failure, so that neither optional nor on: failure leads past a rejected item.
var outcomesByBadness = []templates.Outcome{templates.Success, templates.Timeout, templates.Failure, templates.Rejected}

// itemsResult sums up the tasks of a for_each. The worst outcome stands for all.
func itemsResult(n *templates.Node, tasks []*Task, tree string) Result {
	sum := Result{Outcome: templates.Success, Items: make([]expr.Values, len(tasks))}
	if n.Kind.Verifies() {
		sum.Tree = tree
		sum.IsStale = len(tasks) == 0 // A check of nothing is no evidence.
	}
	for i, task := range tasks {
		sum.Items[i] = expr.Values{}
		result := task.Result
		if result == nil {
			continue
		}
		if result.Outputs != nil {
			sum.Items[i] = result.Outputs
		}
		sum.OnOldBuild = sum.OnOldBuild || result.OnOldBuild
		sum.IsStale = sum.IsStale || result.IsStale || result.Tree != sum.Tree
		isWorse := slices.Index(outcomesByBadness, result.Outcome) > slices.Index(outcomesByBadness, sum.Outcome)
		if isWorse {
			sum.Outcome = result.Outcome
			sum.Reason = fmt.Sprintf("%s: %s", task.Action.Title(), result.Reason)
		}
		if isWorse || sum.Outcome == templates.Success {
			sum.ExitCode = result.ExitCode
			sum.Log = result.Log
		}
	}
	return sum
}
