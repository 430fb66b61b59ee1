package flow

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"iter"
	"slices"

	"sluice/policies"
	"sluice/policies/hazards"
	"sluice/templates"
)

// The rules that are the machine's own.
const (
	filesChanged      = "approval/files-changed"
	artifactsChanged  = "approval/artifacts-changed"
	unjudgedChange    = "guardrail/unjudged-change"
	pullRequestSecret = "guardrail/pull-request-secret"
)

func (m *StateMachine) modeOf(n *templates.Node) templates.Mode {
	return cmp.Or(n.Mode, m.State.Origin.Mode).Stricter(m.State.Origin.Floor)
}

// FollowsAgent reports whether a node may meet an agent's work. With nil, it is asked of the workspace as it is.
func (m *StateMachine) FollowsAgent(n *templates.Node) bool {
	return n != nil && n.AfterAgent || m.run().AgentRan || m.State.Origin.AfterAgent
}

func (m *StateMachine) step(n *templates.Node) policies.Step {
	exposed := m.FollowsAgent(n) || m.State.Origin.Untrusted
	step := policies.StepOf(n, m.Project, exposed, n.NeedsSandbox(exposed) && m.world.CanSandbox != nil && m.world.CanSandbox())
	step.AfterAgent = m.FollowsAgent(n)
	return step
}

// isJudgedLate reports whether an agent has started since a node's visit began, and before its first attempt.
func (m *StateMachine) isJudgedLate(n *templates.Node) bool {
	s := m.node(n)
	return !s.Judged && !s.Acting && n.Kind.StartsProcess() && m.FollowsAgent(n)
}

func (m *StateMachine) facts(n *templates.Node, action Action) *policies.Facts {
	facts := &policies.Facts{
		Mode: m.modeOf(n), Change: m.world.Change, Time: m.world.Now, Inputs: m.State.Origin.Inputs, Run: m.State.Origin.Values(),
		Step: m.step(n),
	}
	if command := n.Command(); command != nil {
		facts.Step.Command = CommandText(n, action)
		facts.Step.Hazard = hazards.Find(hazards.Command{
			Shell: n.Shell, Script: command.Script, Args: action.Args, Env: action.Variables(m.State.Origin.Inputs),
			Disposable: m.State.Origin.Workspace.Kind != templates.InPlace,
		})
	}
	return facts
}

// mayBeJudged reports whether an after-rule could apply to a step. The built-in ones concern agents and what follows them.
func (m *StateMachine) mayBeJudged(n *templates.Node, actions []Action) bool {
	return n.Kind.StartsProcess() && (m.Policies.HasAfterRules() || n.IsAgent() || m.FollowsAgent(n)) &&
		slices.ContainsFunc(actions, func(action Action) bool { return m.Policies.MayJudgeAfter(m.facts(n, action)) })
}

// factsOf yields the facts of each task that has yet to succeed, or of all once they have run. change is what the rules see as change.
func (m *StateMachine) factsOf(n *templates.Node, stage policies.Stage, change policies.Change) iter.Seq[*policies.Facts] {
	var checks policies.Checks
	if m.Policies.Reads("checks") || n.Kind.Delivers() {
		checks = m.Checks()
	}
	change.EditedAfterReview = n.Kind.Delivers() && slices.ContainsFunc(m.endorsements(true), func(e Endorsement) bool { return e.Tree != m.tree() })
	return func(yield func(*policies.Facts) bool) {
		for _, task := range m.node(n).Tasks {
			if stage == policies.Before && task.Status == TaskDone {
				continue
			}
			facts := m.facts(n, task.Action)
			if facts.Change, facts.Checks = change, checks; m.Metered && m.Policies.Reads("budget") {
				facts.Budget = m.budgetValues(m.world.Ledger)
			}
			if stage == policies.After {
				facts.Step.Outcome = string(templates.Failure)
				if result := task.Result; result != nil && result.Outcome != "" {
					facts.Step.Outcome, facts.Step.Outputs = string(result.Outcome), result.Outputs
					facts.Step.Planned = n.IsAgent() && n.Role.BasedOn == templates.Steward && result.Outcome == templates.Success && (!n.Composes() || result.Outputs[templates.PlanValue] != "")
					facts.Step.OpenQuestions = openQuestions(n, result)
				}
			}
			if !yield(facts) {
				return
			}
		}
	}
}

// judge evaluates one stage. The strictest verdict on a task stands for the node.
func (m *StateMachine) judge(n *templates.Node, stage policies.Stage, change policies.Change) PolicyDecided {
	decided := PolicyDecided{Stage: stage}
	for facts := range m.factsOf(n, stage, change) {
		verdict := m.Policies.Judge(stage, facts)
		if verdict.Effect.StricterThan(decided.Effect) {
			decided.Facts = facts
		}
		decided.Verdict = decided.Join(verdict)
	}
	// The rules have seen the real names. The record must not, and an error can quote them.
	if decided.Facts != nil && len(change.Files) > 0 {
		decided.Facts.Change = m.masked(decided.Facts.Change)
		for i, match := range decided.Matches {
			decided.Matches[i].Reason = m.mask(match.Reason)
		}
	}
	for _, match := range decided.Matches {
		if decided.Effect == policies.Ask && match.Approvers != nil {
			decided.Approvers = append(decided.Approvers, m.Project.People(match.Approvers))
		}
	}
	return decided
}

func (m *StateMachine) recordVerdict(n *templates.Node, decided PolicyDecided) {
	m.record(n, Event{Data: decided, Rule: decided.Rule(), Reason: decided.Reason()})
}

// gate judges a node that is about to act, and reports whether it may. If not, it has been cut or has asked.
// An approval passes with an ask, since it is about to put a question anyway.
func (m *StateMachine) gate(n *templates.Node) (decided PolicyDecided, passes bool) {
	decided = m.judge(n, policies.Before, m.world.Change)
	request := Request{Kind: AskPolicy, Stage: policies.Before}
	m.upholdInvariants(n, &decided)
	if m.withholdSecrets(n, &decided); decided.Effect != policies.Deny {
		m.renewApprovals(n, &decided, &request)
		m.recallUnjudged(n, &decided)
	}
	asks := decided.Effect == policies.Ask && n.Kind != templates.KindApproval
	if asks {
		decided.Answer = m.answerTo(n, decided.Approvers, request.Quorum > 0)
	}
	m.recordVerdict(n, decided)
	switch s := m.node(n); {
	case decided.Effect == policies.Deny:
		m.cut(n, Abort{Outcome: AbortRejected, Reason: "denied by " + decided.Rule() + ": " + decided.Reason()}, EngineActor)
	case asks && decided.Answer == nil:
		if s.Grant != nil {
			m.emit(n, RequestClosed{Request: s.Grant.Request, State: RequestVoid}, "what was approved is no longer what would run")
		}
		request.Rule = decided.Rule()
		request.Reason = decided.Reason()
		request.Approvers = decided.Approvers
		m.ask(n, request)
	default:
		return decided, true
	}
	return decided, false
}

// recallUnjudged makes a delivery ask while a rewind or a broken workspace has left it changes that the rules have yet to see.
func (m *StateMachine) recallUnjudged(n *templates.Node, decided *PolicyDecided) {
	if !n.Kind.Delivers() {
		return
	}
	for _, run := range append([]*StateMachine{m}, m.world.Callers...) {
		match := policies.Match{Rule: unjudgedChange, Reason: "The change was made before a rewind, and judged under other rules."}
		if i := slices.IndexFunc(run.Workflow.Order, func(other *templates.Node) bool { return run.node(other).Unreviewed != "" }); i >= 0 {
			match.Reason = "What " + run.Workflow.Order[i].ID + " changed has yet to be judged."
		} else if !run.run().Unjudged {
			continue
		}
		decided.Verdict = decided.Join(policies.Verdict{Effect: policies.Ask, Matches: []policies.Match{match}})
	}
}

// freshApprovals returns the approval nodes right before a node that have approved since it last acted.
func (m *StateMachine) freshApprovals(n *templates.Node) (approvals []*templates.Node) {
	for _, edge := range n.Before {
		if s := m.node(edge.From); edge.From.Kind == templates.KindApproval && s.Ended == NodeSucceeded && s.ActedAt > m.node(n).ActedAt {
			approvals = append(approvals, edge.From)
		}
	}
	return approvals
}

// answerTo finds an approval that already answers an ask: the node's own, or unless onlyOwn that of an approval node right before it.
func (m *StateMachine) answerTo(n *templates.Node, approvers [][]string, onlyOwn bool) *Grant {
	s := m.node(n)
	digest := m.digest(n, actionsOf(s))
	if s.Grant != nil && s.Grant.Digest == digest && meets(s.Grant.As, approvers) {
		return s.Grant
	}
	for _, approval := range m.freshApprovals(n) {
		if grant := m.node(approval).Grant; !onlyOwn && grant.Covers[n.ID] == digest && meets(grant.As, approvers) && !slices.Contains(grant.By, m.barred(n)) {
			return &Grant{Request: grant.Request, Digest: digest, By: grant.By, As: grant.As}
		}
	}
	return nil
}

func actionsOf(s *Node) []Action {
	actions := make([]Action, len(s.Tasks))
	for i, task := range s.Tasks {
		actions[i] = task.Action
	}
	return actions
}

// digest names what a person approves: the pinned version, the node, its action, the inputs and the tree.
func (m *StateMachine) digest(n *templates.Node, shown ...any) string {
	origin := &m.State.Origin
	sum := sha256.Sum256(canonical([]any{origin.Version.Digest, origin.File, n.ID, shown, origin.Inputs, m.tree()}))
	return hex.EncodeToString(sum[:])
}
