package flow

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"time"

	"sluice/expr"
	"sluice/templates"
)

// Proposal is what a pull request says beside its change, and where it comes from.
type Proposal struct {
	// Branch is the same for every visit, node and called workflow of a run that deliver to one target, but for the items of a for_each.
	Branch string
	// Below is the pull request that this one is stacked on, if any.
	Below struct{ Branch, Commit string }
	// Since is when the run began, and so before it can have had a pull request.
	Since time.Time
	// Checks and Endorsements include those that are about other trees.
	Briefs, Reviews []Answer
	Checks          []CheckResult
	Endorsements    []Endorsement
}

func (m *StateMachine) proposal(n *templates.Node) *Proposal {
	if n.Kind != templates.KindPullRequest {
		return nil
	}
	origin := &m.State.Origin
	p := &Proposal{Branch: "sluice/" + origin.Root() + "-" + n.PullRequest, Checks: m.allProofs(), Endorsements: m.endorsements(true)}
	if origin.Item != "" {
		p.Branch += fmt.Sprintf("-%.4x", sha256.Sum256([]byte(origin.Item)))
	}
	if n.OnTopOf != "" {
		p.Branch += "-" + n.ID
		p.Below.Branch, p.Below.Commit = m.below(n)
	}
	if grant := m.node(n).Grant; grant != nil {
		p.Endorsements = append(p.Endorsements, Endorsement{Node: n.ID, Tree: m.tree(), By: grant.By})
	}
	for _, run := range append([]*StateMachine{m}, m.world.Callers...) {
		p.Since = run.run().StartedAt
		for _, other := range run.Workflow.Order {
			if answer := answerOf(other, run.node(other)); answer != nil && hasDuty(other, templates.Steward) {
				p.Briefs = append(p.Briefs, *answer)
			} else if answer != nil && hasDuty(other, templates.Reviewer) {
				p.Reviews = append(p.Reviews, *answer)
			}
		}
	}
	return p
}

// below returns what the nearest node under one in its stack has pushed. One that was skipped, or had nothing to deliver, is passed over.
func (m *StateMachine) below(n *templates.Node) (branch, commit string) {
	for lower := m.Workflow.Nodes[n.OnTopOf]; lower != nil && commit == ""; lower = m.Workflow.Nodes[lower.OnTopOf] {
		if last := m.node(lower).Last; last != nil {
			branch, _ = last.Outputs["branch"].(string)
			commit, _ = last.Outputs["commit"].(string)
		}
	}
	return branch, commit
}

// A pull request is looked at less often the longer it has been open. A look that brings no news is no event.
const (
	shortestLookAgain = 5 * time.Second
	longestLookAgain  = 2 * time.Minute
)

// PollPullRequest asks the forge what has become of the pull request that a step delivered.
type PollPullRequest struct {
	command
	Node   string
	Step   int
	Number int
}

// PullRequestPolled answers Look.
type PullRequestPolled struct {
	Node               string
	Step               int
	IsMerged, IsClosed bool
	MergeCommit        string
	// Problem says why the forge gave no answer.
	Problem string
}

// awaited returns the number of the pull request whose merge a node's visit has yet to see, or 0.
func (m *StateMachine) awaited(n *templates.Node) int {
	s := m.node(n)
	if n.WaitForMerge == nil || s.Phase != Active || s.Abort != nil || len(s.Tasks) == 0 || s.Tasks[0].Status != TaskDone {
		return 0
	}
	result := s.Tasks[0].Result
	if result.Outcome != templates.Success || result.Outputs["merged"] == true {
		return 0
	}
	number, _ := result.Outputs["number"].(int)
	return number
}

func (m *StateMachine) awaitMerge(n *templates.Node) {
	if m.node(n).Until.IsZero() {
		m.unlock(n)
		m.emit(n, WaitStarted{m.world.Now.Add(time.Duration(*n.WaitForMerge))}, fmt.Sprintf("until pull request #%d is merged", m.awaited(n)))
		m.lookAgain(n)
	}
}

// nextLook is at once for a machine that has not looked yet.
func (m *StateMachine) nextLook(n *templates.Node) time.Time {
	return cmp.Or(m.looks[n], m.node(n).StartedAt)
}

func (m *StateMachine) lookAgain(n *templates.Node) {
	s, now := m.node(n), m.world.Now
	if m.looks[n] = now.Add(min(max(now.Sub(s.StartedAt)/10, shortestLookAgain), longestLookAgain)); s.Until.Before(m.looks[n]) {
		m.looks[n] = s.Until
	}
	m.arm(n, 0)
}

// look keeps a timer going for the time that the forge takes, since a run with none would be left by its driver.
func (m *StateMachine) look(n *templates.Node) {
	m.looks[n] = m.world.Now.Add(longestLookAgain)
	m.arm(n, 0)
	m.order(PollPullRequest{Node: n.ID, Step: m.node(n).Tasks[0].Step, Number: m.awaited(n)})
}

// handle lets only a look end the wait, so that a merge counts even if no driver was there before the time ran out.
func (f PullRequestPolled) handle(m *StateMachine) error {
	n := m.Workflow.Nodes[f.Node]
	s, number := m.node(n), m.awaited(n)
	if number == 0 || s.Tasks[0].Step != f.Step || s.Until.IsZero() {
		return nil
	}
	result := m.visitResult(n)
	switch {
	case f.IsMerged:
		result.Outputs, result.Reason = maps.Clone(result.Outputs), fmt.Sprintf("pull request #%d was merged", number)
		maps.Copy(result.Outputs, expr.Values{"merged": true, "merge_commit": f.MergeCommit})
	case f.IsClosed:
		result.Outcome, result.Reason = templates.Failure, fmt.Sprintf("pull request #%d was closed, and not merged", number)
	case m.world.Now.Before(s.Until):
		m.lookAgain(n)
		return nil
	case f.Problem != "":
		result.Outcome, result.Reason = templates.Timeout, fmt.Sprintf("pull request #%d was not seen to be merged within %s: %s", number, n.WaitForMerge, f.Problem)
	default:
		result.Outcome, result.Reason = templates.Timeout, fmt.Sprintf("pull request #%d was not merged within %s", number, n.WaitForMerge)
	}
	m.finish(n, result)
	return nil
}
