package flow

import (
	"fmt"
	"reflect"
	"slices"
	"time"

	"sluice/expr"
	"sluice/templates"
)

// testIf reports whether a node's if lets it run. If not, the node has been skipped, or has failed.
func (m *StateMachine) testIf(n *templates.Node) (saw expr.Values, runs bool) {
	if n.If == nil {
		return nil, true
	}
	env := m.env(n.If.Program)
	holds, err := m.holds(n.If, env)
	saw = n.If.Saw(env)
	switch {
	case err != nil:
		m.failAtOnce(n, saw, "if: "+err.Error())
	case !holds && m.State.Origin.From != nil && m.node(n).Unreviewed != "" && m.node(n).Unreviewed != m.tree():
		m.failAtOnce(n, saw, "it would be skipped, and what it changed before the rewind has yet to be judged")
	case !holds:
		m.emit(n, NodeSettled{Status: NodeSkipped, Route: wayOf(n, n.SkipRoute()), Saw: saw}, n.If.Program.Source+" is false")
	}
	return saw, err == nil && holds
}

func (m *StateMachine) failAtOnce(n *templates.Node, saw expr.Values, reason string) {
	m.emit(n, NodeStarted{Visit: m.node(n).Visits + 1, Saw: saw}, "")
	m.finish(n, Result{Outcome: templates.Failure, Reason: reason})
}

func (m *StateMachine) begin(n *templates.Node) {
	saw, runs := m.testIf(n)
	if !runs {
		return
	}
	actions, err := m.resolve(n)
	for i := 0; i < len(actions) && n.Offered != nil && err == nil; i++ {
		err = m.checkPrerequisites(n, actions[i])
	}
	if err != nil {
		m.failAtOnce(n, saw, err.Error())
		return
	}
	m.emit(n, NodeStarted{Visit: m.node(n).Visits + 1, Actions: actions, Kept: m.keptItems(n, actions), Judged: m.mayBeJudged(n, actions), Saw: saw}, "")
	m.places[n.Index].nextDue = 0
	delete(m.cleared, n)
	m.proceed(n)
}

// keptItems finds what a resumed node need not do again: the items that succeeded, and the called runs that can go on.
func (m *StateMachine) keptItems(n *templates.Node, actions []Action) (kept []int) {
	s := m.node(n)
	if !s.Resumed || len(actions) != len(s.Tasks) {
		return nil
	}
	for i, task := range s.Tasks {
		if !reflect.DeepEqual(canonical(task.Action), canonical(actions[i])) {
			continue
		}
		if task.Status != TaskDone {
			// Nobody has said yet whether it took effect.
			if task.Status == TaskInterrupted {
				kept = append(kept, i)
			}
			continue
		}
		// A check that passed stands only for the tree that it saw.
		succeeded := task.Result.Outcome == templates.Success && (!n.Kind.Verifies() || task.Result.Tree == m.tree())
		if succeeded || task.Child != nil && task.Child.Resumable {
			kept = append(kept, i)
		}
	}
	return kept
}

// proceed takes an active node as far as it can go.
func (m *StateMachine) proceed(n *templates.Node) {
	switch s := m.node(n); {
	case s.fate() == AbortReset && s.tally.interrupted > 0 && !m.isIdempotent(n):
		// The loop awaits this step, and only a person can say how it ended.
		if s.Request == nil {
			m.recoverSteps(n)
		}
	case s.Abort != nil:
		if s.tally.running == 0 {
			m.conclude(n)
		}
	case s.Request != nil:
	case !n.Kind.HasAttempts():
		m.act(n)
	case s.tally.interrupted > 0:
		m.recoverSteps(n)
	case m.awaited(n) > 0:
		m.awaitMerge(n)
	case s.tally.done == len(s.Tasks):
		m.conclude(n)
	case s.tally.due > 0:
		m.awaitSlot(n)
	}
}

// act carries out a node that needs no slot.
func (m *StateMachine) act(n *templates.Node) {
	s := m.node(n)
	switch {
	case s.Acting && n.Kind == templates.KindWait, s.Lock == LockWanted:
		return
	case !s.Acting && m.halted(), n.Lock != "" && !m.mayWork():
		m.held = append(m.held, n)
		return
	}
	verdict, passes := m.gate(n)
	if !passes || !m.hasLock(n) {
		return
	}
	switch n.Kind {
	case templates.KindApproval:
		m.askApproval(n, verdict)
	case templates.KindWait:
		m.emit(n, WaitStarted{m.world.Now.Add(time.Duration(*n.Wait))}, "")
		m.arm(n, 0)
	case templates.KindEnd:
		reason := s.Tasks[0].Action.Message
		if reason == "" && n.End != "succeeded" {
			reason = "it reached " + n.ID
		}
		m.finish(n, Result{Outcome: templates.Success, Reason: "it ends the run as " + string(n.End)})
		m.end(Ending{Status: RunStatus(n.End), Reason: reason}, EngineActor)
	default:
		m.finish(n, Result{Outcome: templates.Success})
	}
}

// launch starts the next attempt of a node that has a slot.
func (m *StateMachine) launch(n *templates.Node) {
	s, place := m.node(n), &m.places[n.Index]
	for s.Tasks[place.nextDue].Status != TaskDue {
		place.nextDue++
	}
	item := place.nextDue
	allowance, affordable := m.afford(n, item)
	if !affordable {
		return
	}
	if !m.cleared[n] {
		if _, passes := m.gate(n); !passes || !m.hasLock(n) {
			return
		}
		m.cleared[n] = true
	}
	task, isFirst := s.Tasks[item], !s.Acting
	started := StepStarted{
		TaskRef: TaskRef{item}, Snapshot: m.run().Snapshot, Visit: s.Visits, Attempt: task.Attempts + 1, Label: task.Action.Label(),
		Agent: n.HasAgent(), Judged: m.isJudgedLate(n), Sandboxed: m.step(n).Sandboxed,
	}
	if n.Kind.Calls() {
		resumes, afterAgent := task.Child != nil, m.FollowsAgent(n)
		if started.Child = m.nextID(); resumes {
			started.Child = task.Child.ID
		}
		m.emit(n, started, "")
		m.order(StartChild{Node: n, Item: item, Child: started.Child, Inputs: task.Action.With, Mode: m.modeOf(n), Resume: resumes, AfterAgent: afterAgent})
		m.arm(n, item)
	} else {
		launch := Launch{
			Node: n, Item: item, Visit: s.Visits, Attempt: started.Attempt, Action: task.Action, Comment: s.Comment,
			Sandboxed: started.Sandboxed, Allowance: allowance, Metered: m.Metered, AgentContext: m.briefing(n, task), Delivery: m.delivery(n), Proposal: m.proposal(n), Evidence: m.grounds(n),
			HasEffects: !m.isIdempotent(n), Ships: m.isPartOfShipping(n), Binding: m.binding(n, task.Action), BuildName: m.buildName(n), TracksLeftovers: m.tracksLeftovers(n),
		}
		m.emit(n, started, "")
		launch.Step, launch.MayBeUndone = task.Step, isFirst && (s.Judged || n.Kind == templates.KindMerge)
		m.order(launch)
	}
	m.proceed(n)
}

// runningTask returns the task that a fact is about, or nil if the fact comes too late or twice.
func (m *StateMachine) runningTask(id string, item int) (*templates.Node, *Task) {
	if s := m.State.Node(id); item < len(s.Tasks) && s.Tasks[item].Status == TaskRunning {
		return m.Workflow.Nodes[id], s.Tasks[item]
	}
	return nil, nil
}

func (f Exited) handle(m *StateMachine) error {
	n, task := m.runningTask(f.Node, f.Item)
	if task == nil || task.Step != f.Step {
		return nil
	}
	// An agent may be told why the run came back to it.
	if mayLoop := f.Result.Outcome.Failed() || len(n.Transitions) > 0; !n.LogIsRead && (!mayLoop || !m.FollowsAgent(n)) {
		f.Result.Log = ""
	}
	if m.charge(n, f.Result); f.Result.Rebase != nil {
		_ = f.Result.Rebase.handle(m) // It refuses nothing.
	}
	if n.Kind.Verifies() {
		f.Result.Tree, f.Result.IsStale = m.tree(), m.run().TreeSeq > task.Step || m.world.Fault != ""
		f.Result.OnOldBuild = m.followsOldBuild(n)
		// A run that delivers keeps the finding, since its merge builds and checks again.
		f.Result.IsStale = f.Result.IsStale || f.Result.OnOldBuild && !m.willDeliver()
	}
	if n.Kind.Builds() {
		m.noteBuild(n, task, &f.Result)
	}
	m.endStep(n, f.Item, f.Result)
	return nil
}

func (f ChildReport) handle(m *StateMachine) error {
	n, task := m.runningTask(f.Node, f.Item)
	if task == nil || task.Child.ID != f.Child {
		return nil
	}
	child := *task.Child
	if wasBusy := !child.BusySince.IsZero(); child.Status == f.Status && wasBusy == f.Busy {
		return nil
	}
	if child = child.restingAt(m.world.Now); f.Busy {
		child.BusySince = m.world.Now
	}
	child.Status, child.Resumable = f.Status, f.Resumable
	child.Steps, child.Endorsements = f.Steps, f.Endorsements
	child.Approvals, child.Artifacts = f.Approvals, f.Artifacts
	child.Rollback = f.Rollback
	if f.HasOwnWorkspace {
		child.Steps, child.Endorsements = m.stepsFromACopy(f.Steps), nil
		child.Approvals = m.adoptConsents(n, f.Approvals)
	}
	if f.IsApproved {
		child.ApprovedTree = new(m.tree())
	}
	m.emit(n, ChildChanged{TaskRef{f.Item}, child}, "")
	if m.arm(n, f.Item); f.Status.IsFinal() {
		result := f.result(n, child)
		if n.RunsPlan() {
			result.Outputs = m.withObservations(n, f.Observed)
		}
		m.endStep(n, f.Item, result)
	}
	return nil
}

func (c Child) restingAt(now time.Time) Child {
	if !c.BusySince.IsZero() {
		c.Spent, c.BusySince = c.Spent+max(0, now.Sub(c.BusySince)), time.Time{}
	}
	return c
}

func (f ChildReport) result(n *templates.Node, child Child) Result {
	result := Result{Outcome: templates.Failure, Log: f.Log, Reason: fmt.Sprintf("%s (run %s) %s: %s", n.Workflow, f.Child, NodeStatus(f.Status).InWords(), f.Reason)}
	switch {
	case f.Status == Rejected || f.Status == Failed && f.HasRejection:
		result.Outcome = templates.Rejected
	case f.Status == Cancelled && child.TimedOut:
		result.Outcome, result.Reason = templates.Timeout, TimeoutReason(n.AttemptTimeout())
	case f.Status != Succeeded:
	case n.CheckReturned(f.Outputs) != nil:
		result.Reason = n.CheckReturned(f.Outputs).Error()
	default:
		result = Result{Outcome: templates.Success, Outputs: f.Outputs}
	}
	return result
}

func (m *StateMachine) endStep(n *templates.Node, item int, result Result) {
	task := m.node(n).Tasks[item]
	result.Attempts = task.Attempts
	retry, err := m.shouldRetry(n, task, &result)
	if err != nil {
		result.Reason += "; retry.when: " + err.Error()
	}
	ended := StepEnded{TaskRef: TaskRef{item}, Step: task.Step, Result: result, After: m.run().Snapshot}
	if task.Child != nil {
		ended.Child = task.Child.ID
	}
	m.emit(n, ended, result.Reason)
	if m.revisit(n); m.waitOut(n, item, result) || m.askToRebuild(n, item, result) {
		return
	}
	if !retry {
		m.askToUnblock(n, item, result)
		return
	}
	queued := StepQueued{TaskRef: TaskRef{item}, Retry: task.Retries + 1}
	if delay := n.Retry.DelayAfter(queued.Retry); delay > 0 {
		queued.At = m.world.Now.Add(delay)
	}
	m.queue(n, queued, fmt.Sprintf("retry %d of %d", queued.Retry, n.Retry.Max))
}

func (m *StateMachine) shouldRetry(n *templates.Node, task *Task, result *Result) (bool, error) {
	if n.Retry == nil || !result.Outcome.Failed() || task.Retries >= n.Retry.Max || m.node(n).Abort != nil {
		return false, nil
	}
	// Another try would sign in no better, and a merge that is handed back is for an earlier node to put right.
	if result.FailureClass == FailureSignIn || result.FailureClass == FailureQuota || result.Rebase != nil {
		return false, nil
	}
	if n.Retry.When == nil {
		return true, nil
	}
	env := m.env(n.Retry.When.Program)
	bindItem(env, task.Action)
	bindResult(env, result, map[string]any(result.Outputs))
	return m.holds(n.Retry.When, env)
}

// queue asks for another attempt, which policy judges afresh.
func (m *StateMachine) queue(n *templates.Node, queued StepQueued, reason string) {
	m.emit(n, queued, reason)
	place := &m.places[n.Index]
	place.nextDue = min(place.nextDue, queued.Item)
	delete(m.cleared, n)
	m.arm(n, queued.Item)
	m.revisit(n)
}

// visitResult sums up the attempts of a visit.
func (m *StateMachine) visitResult(n *templates.Node) Result {
	s := m.node(n)
	result := Result{Outcome: templates.Success}
	if n.ForEach != nil {
		result = m.itemsResult(n)
	} else if len(s.Tasks) > 0 && s.Tasks[0].Result != nil {
		result = *s.Tasks[0].Result
	}
	result.Attempts = s.Attempts()
	// These stay with the attempt that made them.
	result.Artifacts, result.KeptAt = nil, time.Time{}
	result.Receipt = nil
	if s.Grant != nil {
		result.Comment = s.Grant.Comment
	}
	if s.fate() == AbortFailure || s.fate() == AbortRejected {
		result.Outcome = templates.Outcome(s.Abort.Outcome)
		result.Reason = s.Abort.Reason
		result.Comment = s.Abort.Comment
	}
	return result
}

// A rejection outranks a failure, so that neither optional nor on: failure leads past it.
var outcomeRank = []templates.Outcome{templates.Success, templates.Timeout, templates.Failure, templates.Rejected}

func (m *StateMachine) itemsResult(n *templates.Node) Result {
	tasks := m.node(n).Tasks
	sum := Result{Outcome: templates.Success, Items: make([]expr.Values, len(tasks))}
	if n.Kind.Verifies() {
		sum.Tree, sum.IsStale = m.tree(), len(tasks) == 0 // A check of nothing is no evidence.
	}
	for i, task := range tasks {
		result := task.Result
		if sum.Items[i] = (expr.Values{}); result == nil {
			continue
		}
		if result.Outputs != nil {
			sum.Items[i] = result.Outputs
		}
		sum.OnOldBuild = sum.OnOldBuild || result.OnOldBuild
		sum.IsStale = sum.IsStale || result.IsStale || result.Tree != sum.Tree
		if worse := slices.Index(outcomeRank, result.Outcome) > slices.Index(outcomeRank, sum.Outcome); worse {
			sum.Outcome = result.Outcome
			sum.ExitCode = result.ExitCode
			sum.Log = result.Log
			sum.Reason = fmt.Sprintf("item %s: %s", task.Action.Label(), result.Reason)
		} else if sum.Outcome == templates.Success {
			sum.ExitCode, sum.Log = result.ExitCode, result.Log
		}
	}
	return sum
}
