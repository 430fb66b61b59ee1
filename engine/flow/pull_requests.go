package flow

import (
	"cmp"
	"fmt"
	"maps"
	"time"

	"sluice/templates"
)

// This file lets a node wait until its pull request is merged. A poll that brings no news leaves no event.

// A pull request is polled less often the longer it has been open, within these bounds.
const (
	shortestPollInterval = 5 * time.Second
	longestPollInterval  = 2 * time.Minute
)

// awaitedPullRequest returns the number of the pull request whose merge a node's visit has yet to see, or 0.
func awaitedPullRequest(n *templates.Node, s *Node) int {
	if n.WaitForMerge == nil || s.Phase != Active || s.Abort != nil {
		return 0
	}
	if len(s.Tasks) == 0 || s.Tasks[0].Status != TaskDone {
		return 0
	}
	result := s.Tasks[0].Result
	if result.Outcome != templates.Success || result.Outputs["merged"] == true {
		return 0
	}
	number, _ := result.Outputs["number"].(int)
	return number
}

// awaitMerge begins the wait, unless it has begun already.
func (m *StateMachine) awaitMerge(n *templates.Node) {
	s := m.node(n)
	if !s.Until.IsZero() {
		return
	}
	m.releaseLock(n)
	until := m.world.Now.Add(time.Duration(*n.WaitForMerge))
	m.emit(n, WaitStarted{Until: until}, fmt.Sprintf("until pull request #%d is merged", awaitedPullRequest(n, s)))
	m.schedulePoll(n)
}

// nextPoll returns when to poll. For a run that has just been loaded, that is a time in the past, so it polls at once.
func (m *StateMachine) nextPoll(n *templates.Node) time.Time {
	return cmp.Or(m.nextPolls[n], m.node(n).StartedAt)
}

func (m *StateMachine) schedulePoll(n *templates.Node) {
	s := m.node(n)
	openFor := m.world.Now.Sub(s.StartedAt)
	interval := min(max(openFor/10, shortestPollInterval), longestPollInterval)
	at := m.world.Now.Add(interval)
	if s.Until.Before(at) {
		at = s.Until
	}
	m.nextPolls[n] = at
	m.setTimer(n, 0)
}

func (m *StateMachine) poll(n *templates.Node) {
	// A driver leaves a run that has no timer, so one is kept going while the forge answers.
	m.nextPolls[n] = m.world.Now.Add(longestPollInterval)
	m.setTimer(n, 0)
	s := m.node(n)
	m.issue(PollPullRequest{Node: n.ID, Step: s.Tasks[0].Step, Number: awaitedPullRequest(n, s)})
}

// handle is the only way in which the wait ends, even by a timeout.
// So a merge counts even if no driver was there to see it before the time ran out.
func (f PullRequestPolled) handle(m *StateMachine) error {
	n := m.Workflow.Nodes[f.Node]
	s := m.node(n)
	number := awaitedPullRequest(n, s)
	if number == 0 || s.Tasks[0].Step != f.Step || s.Until.IsZero() {
		return nil
	}
	result := visitResult(n, s, m.tree())
	switch {
	case f.IsMerged:
		result.Reason = fmt.Sprintf("pull request #%d was merged", number)
		result.Outputs = maps.Clone(result.Outputs)
		result.Outputs["merged"] = true
		result.Outputs["merge_commit"] = f.MergeCommit
	case f.IsClosed:
		result.Outcome = templates.Failure
		result.Reason = fmt.Sprintf("pull request #%d was closed, and not merged", number)
	case m.world.Now.Before(s.Until):
		m.schedulePoll(n)
		return nil
	case f.Problem != "":
		result.Outcome = templates.Timeout
		result.Reason = fmt.Sprintf("pull request #%d was not seen to be merged within %s: %s", number, n.WaitForMerge, f.Problem)
	default:
		result.Outcome = templates.Timeout
		result.Reason = fmt.Sprintf("pull request #%d was not merged within %s", number, n.WaitForMerge)
	}
	m.finishVisit(n, result)
	return nil
}
