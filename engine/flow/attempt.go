package flow

import (
	"fmt"

	"sluice/templates"
)

// This file starts the attempts of a visit, takes their results and queues further ones.

// startAttempt starts the next due task of a node that has a slot, if its budget, policy and its lock allow that.
func (m *StateMachine) startAttempt(n *templates.Node) {
	s := m.node(n)
	entry := &m.entries[n.Index]
	for s.Tasks[entry.nextDue].Status != TaskDue {
		entry.nextDue++
	}
	item := entry.nextDue
	allowance, mayStart := m.applyLimits(n, item)
	if !mayStart {
		return
	}
	task := s.Tasks[item]
	refills := m.refills().neededBy(n, task.Action)
	if m.askAboutEmptyServices(n, refills) {
		return
	}
	if !m.cleared[n] {
		if _, mayAct := m.passGate(n); !mayAct || !m.acquireLock(n) {
			return
		}
		m.cleared[n] = true
		m.startDeployment(n)
	}
	started := StepStarted{
		TaskRef:   TaskRef{Item: item},
		Snapshot:  m.run().Snapshot,
		Visit:     s.Visits,
		Attempt:   task.Attempts + 1,
		Label:     task.Action.Label(),
		Agent:     n.HasAgent(),
		Judged:    m.policy().isJudgedLate(n),
		Sandboxed: m.policy().step(n).Sandboxed,
	}
	if n.Kind.Calls() {
		m.startCall(n, started)
	} else {
		started.Services = task.Action.Equipment.ServiceNames()
		m.startExecutor(n, started, allowance, refills)
	}
	m.advanceActive(n)
}

// startExecutor records the start of an attempt, and has the driver launch it.
func (m *StateMachine) startExecutor(n *templates.Node, started StepStarted, allowance Allowance, refills []Refill) {
	s := m.node(n)
	isFirstOfVisit := !s.Acting
	// The command describes the state from before the event, which clears the task's last result.
	launch := m.launches().command(n, started, allowance)
	m.emit(n, started, "")
	launch.Step = s.Tasks[started.Item].Step
	launch.Tree = started.Tree
	launch.Refills = refills
	launch.MayBeUndone = isFirstOfVisit && (s.Judged || n.Kind.Rechecks())
	m.issue(launch)
}

func (f Exited) handle(m *StateMachine) error {
	task := m.State.runningTask(f.Node, f.Item)
	if task == nil || task.Step != f.Step {
		return nil
	}
	n := m.Workflow.Nodes[f.Node]
	result := f.Result
	// The log is stored only if an expression reads it, or if it may tell an agent why the run came back to it.
	mayLoop := result.Outcome.Failed() || len(n.Transitions) > 0
	mayReachAgent := mayLoop && m.FollowsAgent(n)
	if !n.LogIsRead && !mayReachAgent {
		result.Log = ""
	}
	m.charge(n, result.Spend)
	if result.Rebase != nil {
		m.adoptBase(*result.Rebase)
	}
	if n.Kind.Verifies() {
		m.builds().completeCheckResult(n, task, &result)
	}
	if n.Kind.Builds() {
		m.builds().completeBuildResult(n, task, &result)
	}
	m.endAttempt(n, f.Item, result)
	return nil
}

// endAttempt records the result of a task's attempt, and queues another attempt if there is a reason to.
func (m *StateMachine) endAttempt(n *templates.Node, item int, result Result) {
	task := m.node(n).Tasks[item]
	result.Attempts = task.Attempts
	retries, err := m.shouldRetry(n, task, &result)
	if err != nil {
		result.Reason += "; retry.when: " + err.Error()
	}
	ended := StepEnded{TaskRef: TaskRef{Item: item}, Step: task.Step, Result: result, After: m.run().Snapshot}
	if task.Child != nil {
		ended.Child = task.Child.ID
	}
	m.emit(n, ended, result.Reason)
	m.revisit(n)

	if m.requeueAfterLimit(n, item, result) || m.askToRebuild(n, item, result) {
		return
	}
	if retries {
		m.queueRetry(n, item)
	} else {
		m.askToUnblock(n, item, result)
	}
}

func (m *StateMachine) shouldRetry(n *templates.Node, task *Task, result *Result) (bool, error) {
	if n.Retry == nil || !result.Outcome.Failed() || task.Retries >= n.Retry.Max || m.node(n).Abort != nil {
		return false, nil
	}
	// Another attempt would not sign in any better, and a quota is waited out instead.
	if result.FailureClass == FailureSignIn || result.FailureClass == FailureQuota {
		return false, nil
	}
	// A merge that has left the combined files behind wants an earlier node to put them right.
	if result.Rebase != nil {
		return false, nil
	}
	if n.Retry.When == nil {
		return true, nil
	}
	env := m.exprs().env(n.Retry.When.Program)
	bindItem(env, task.Action)
	bindResult(env, result, map[string]any(result.Outputs))
	return m.exprs().holds(n.Retry.When, env)
}

func (m *StateMachine) queueRetry(n *templates.Node, item int) {
	queued := StepQueued{TaskRef: TaskRef{Item: item}, Retry: m.node(n).Tasks[item].Retries + 1}
	if delay := n.Retry.DelayAfter(queued.Retry); delay > 0 {
		queued.At = m.world.Now.Add(delay)
	}
	m.queueAttempt(n, queued, fmt.Sprintf("retry %d of %d", queued.Retry, n.Retry.Max))
}

// queueAttempt asks for another attempt of a task. Policy judges it afresh.
func (m *StateMachine) queueAttempt(n *templates.Node, queued StepQueued, reason string) {
	m.emit(n, queued, reason)
	entry := &m.entries[n.Index]
	entry.nextDue = min(entry.nextDue, queued.Item)
	delete(m.cleared, n)
	m.setTimer(n, queued.Item)
	m.revisit(n)
}
