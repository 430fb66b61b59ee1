package flow

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"sluice/policies"
	"sluice/policies/hazards"
	"sluice/templates"
)

// The rules that are the machine's own.
const (
	filesChanged      = "approval/files-changed"
	artifactsChanged  = "approval/artifacts-changed"
	approvalSpent     = "approval/spent"
	unjudgedChange    = "guardrail/unjudged-change"
	pullRequestSecret = "guardrail/pull-request-secret"
)

// policyView gathers the facts about a node, and has the project's rules judge them.
type policyView struct{ *runView }

func (v policyView) modeOf(n *templates.Node) templates.Mode {
	return cmp.Or(n.Mode, v.State.Origin.Mode).Stricter(v.State.Origin.Floor)
}

func (v policyView) step(n *templates.Node) policies.Step {
	exposed := v.isExposed(n)
	step := policies.StepOf(n, v.Project, exposed, n.NeedsSandbox(exposed) && v.world.CanSandbox != nil && v.world.CanSandbox())
	step.AfterAgent = v.FollowsAgent(n)
	step.InApprovedDeployment = v.deployments().isCleared(n)
	if step.InApprovedDeployment {
		step.SensitiveSecrets = v.deployments().withoutEnvironmentSecrets(step.SensitiveSecrets)
	}
	isLimited := step.Sandboxed && n.Network().IsLimited()
	step.NetworkUnlimited = isLimited && v.world.LacksNetworkLimit != nil && v.world.LacksNetworkLimit()
	// No approval can stand in for this sandbox, so no rule is to ask for one. A step that cannot have it fails.
	if v.world.LacksHostAccess && n.NeedsSandbox(true) {
		step.NeedsSandbox = true
		step.Sandboxed = true
	}
	return step
}

// isJudgedLate reports whether an agent has started since a node's visit began, and before its first attempt.
func (v policyView) isJudgedLate(n *templates.Node) bool {
	s := v.node(n)
	return !s.Judged && !s.Acting && n.Kind.StartsProcess() && v.FollowsAgent(n)
}

func (v policyView) facts(n *templates.Node, action Action) *policies.Facts {
	facts := &policies.Facts{
		Mode: v.modeOf(n), Change: v.world.Change, Time: v.world.Now, Inputs: v.State.Origin.Inputs, Run: v.State.Origin.Values(),
		Step: v.step(n),
	}
	if command := n.Command(); command != nil {
		facts.Step.Command = CommandText(n, action)
		facts.Step.Hazard = hazards.Find(hazards.Command{
			Shell: n.Shell, Script: command.Script, Args: action.Args, Env: action.Variables(v.State.Origin.Inputs),
			Disposable: v.State.Origin.Workspace.Kind != templates.InPlace,
		})
	}
	facts.Step.Environment = action.Environment
	facts.Step.Dir = action.Dir
	facts.Step.Sources = action.Sources
	facts.Step.Matrix = action.matrixWithin(v.inherited().Outer)
	if n.Kind.StartsProcess() {
		v.addEquipment(&facts.Step, action.Equipment)
	}
	return facts
}

// mayBeJudged reports whether an after-rule could apply to a step. The built-in ones concern agents and what follows them.
func (v policyView) mayBeJudged(n *templates.Node, actions []Action) bool {
	return n.Kind.StartsProcess() && (v.Policies.HasAfterRules() || n.IsAgent() || v.FollowsAgent(n)) &&
		slices.ContainsFunc(actions, func(action Action) bool { return v.Policies.MayJudgeAfter(v.facts(n, action)) })
}

// factsOf yields the facts that the rules judge: before a step those of each unfinished task, and after it those of every task.
// change is what the rules read as change.
func (v policyView) factsOf(n *templates.Node, stage policies.Stage, change policies.Change) iter.Seq[*policies.Facts] {
	var checks policies.Checks
	if v.Policies.Reads("checks") || n.Kind.Delivers() {
		checks = v.evidence().sortedChecks()
	}
	isOfOtherFiles := func(e Endorsement) bool { return e.Tree != v.tree() }
	change.EditedAfterReview = n.Kind.Delivers() && slices.ContainsFunc(v.evidence().allEndorsements(), isOfOtherFiles)
	return func(yield func(*policies.Facts) bool) {
		for _, task := range v.node(n).Tasks {
			if stage == policies.Before && task.Status == TaskDone {
				continue
			}
			facts := v.facts(n, task.Action)
			facts.Change = change
			facts.Checks = checks
			if v.Metered && v.Policies.Reads("budget") {
				facts.Budget = v.budgets().values(v.world.Ledger)
			}
			if stage == policies.After {
				describeResult(&facts.Step, n, task.Result)
			}
			if !yield(facts) {
				return
			}
		}
	}
}

// describeResult fills in what the rules know only after a step. A task without an outcome counts as failed.
func describeResult(step *policies.Step, n *templates.Node, result *Result) {
	if result != nil {
		step.Hosts = result.Hosts
		step.BlockedHosts = result.BlockedHosts
	}
	if result == nil || result.Outcome == "" {
		step.Outcome = string(templates.Failure)
		return
	}
	step.Outcome = string(result.Outcome)
	step.Outputs = result.Outputs
	step.OpenQuestions = openQuestions(n, result)
	isSteward := n.IsAgent() && n.Role.BasedOn == templates.Steward
	step.Planned = isSteward && result.Outcome == templates.Success && (!n.Composes() || result.Outputs[templates.PlanValue] != "")
}

// judge evaluates one stage. The strictest verdict on a task stands for the node.
func (v policyView) judge(n *templates.Node, stage policies.Stage, change policies.Change) PolicyDecided {
	decided := PolicyDecided{Stage: stage}
	for facts := range v.factsOf(n, stage, change) {
		verdict := v.Policies.Judge(stage, facts)
		if verdict.Effect.StricterThan(decided.Effect) {
			decided.Facts = facts
		}
		decided.Verdict = decided.Join(verdict)
	}
	// The rules have seen the real names. The record must not, and an error can quote them.
	if decided.Facts != nil && len(change.Files) > 0 {
		decided.Facts.Change = v.exprs().masked(decided.Facts.Change)
		for i, match := range decided.Matches {
			decided.Matches[i].Reason = v.exprs().mask(match.Reason)
		}
	}
	for _, match := range decided.Matches {
		if decided.Effect == policies.Ask && match.Approvers != nil {
			decided.Approvers = append(decided.Approvers, v.Project.People(match.Approvers))
		}
	}
	return decided
}

// askAboutUnjudged makes a delivery ask while a rewind or a broken workspace has left it changes that the rules have yet to see.
func (v policyView) askAboutUnjudged(n *templates.Node, decided *PolicyDecided) {
	if !n.Kind.Delivers() {
		return
	}
	for _, run := range v.withCallers() {
		match := policies.Match{Rule: unjudgedChange, Reason: "The change was made before a rewind, and judged under other rules."}
		if i := slices.IndexFunc(run.Workflow.Order, func(other *templates.Node) bool { return run.node(other).Unreviewed != "" }); i >= 0 {
			match.Reason = "What " + run.Workflow.Order[i].ID + " changed has yet to be judged."
		} else if !run.run().Unjudged {
			continue
		}
		decided.Verdict = decided.Join(policies.Verdict{Effect: policies.Ask, Matches: []policies.Match{match}})
	}
}

// upholdInvariants denies a guarded node whose gates are not about the files as they are. The proof rules that out on
// every path of the workflow; a resume, a rewind, a person's retry or a step that was taken not to write can still bring it about.
func (v policyView) upholdInvariants(n *templates.Node, admitted *admission, decided *PolicyDecided) {
	if v.node(n).Acting {
		return
	}
	if admitted != nil {
		n = n.DeployingTo(admitted.deployment.Environment)
	}
	for _, invariant := range v.Policies.Guarding(v.Workflow, n) {
		for _, gate := range invariant.Require {
			isAboutToAsk := templates.Kind(gate) == templates.KindApproval && admitted.asksApprovers()
			if !isAboutToAsk && !v.evidence().hasPassedGate(templates.Kind(gate)) {
				decided.Verdict = decided.Join(invariant.Denial(gate))
			}
		}
	}
}

// denyWithheldSecrets denies the step and not the run, so that a workflow for pushes too can skip it by its if.
func (v policyView) denyWithheldSecrets(n *templates.Node, decided *PolicyDecided) {
	origin, match := &v.State.Origin, policies.Match{Rule: pullRequestSecret}
	if i := slices.IndexFunc(n.Secrets, func(name string) bool { return origin.Withholds(v.Project, name) }); i >= 0 {
		match.Reason = "This pull request's code may not have the secret " + n.Secrets[i] + "."
	} else if origin.PullRequest != nil && origin.PullRequest.IsFork && n.IsAgent() && n.Role.ExposesKey() {
		match.Reason = "A fork's code could read the key of the agent's runtime."
	} else {
		return
	}
	decided.Verdict = decided.Join(policies.Verdict{Effect: policies.Deny, Matches: []policies.Match{match}})
}

// RebuildFacts returns the full facts of a past judgement. The machine's state must have been replayed up to that judgement.
// The recorded facts hold only what the rules of that time read, and only for the item that decided.
// callers are the calling runs as they stood at the call.
func (m *StateMachine) RebuildFacts(
	callers []*StateMachine, n *templates.Node, stage policies.Stage, recorded *policies.Facts,
) []*policies.Facts {
	m.world = World{Now: recorded.Time, Callers: callers, CanSandbox: func() bool { return recorded.Step.Sandboxed }}
	m.world.LacksNetworkLimit = func() bool { return recorded.Step.NetworkUnlimited }
	m.world.LacksHostAccess = recorded.Step.Sandboxed
	change := m.Policies.ClassifyChange(recorded.Change.Files, recorded.Change.Deleted, recorded.Change.Lines)
	change.WeakenedTests = recorded.Change.WeakenedTests
	all := slices.Collect(m.policy().factsOf(n, stage, change))
	for _, facts := range all {
		facts.Budget = recorded.Budget
		if facts.Budget == nil && m.Policies.Reads("budget") {
			facts.Budget = m.budgets().values(Ledger{})
		}
	}
	return all
}

// addedRules are those whose verdicts the machine adds to policy's, from what only it knows.
var addedRules = []string{filesChanged, artifactsChanged, approvalSpent, unjudgedChange, pullRequestSecret, withheldCallback}

// Added returns the part of a recorded verdict that no edit of the rules takes away.
func (p PolicyDecided) Added() (verdict policies.Verdict) {
	for _, match := range p.Matches {
		if slices.Contains(addedRules, match.Rule) || policies.IsInvariant(match.Rule) || strings.HasPrefix(match.Rule, "environment/") {
			verdict = verdict.Join(policies.Verdict{Effect: p.Effect, Matches: []policies.Match{match}})
		}
	}
	return verdict
}

// judgeBefore returns the verdict on a node that is about to act: that of the rules, joined with the machine's own.
// The request holds the terms of any earlier approvals that must be renewed.
func (v policyView) judgeBefore(n *templates.Node, admitted *admission) (PolicyDecided, Request) {
	decided := v.judge(n, policies.Before, v.changeBefore(n))
	request := Request{Kind: AskPolicy, Stage: policies.Before}
	v.nameUnmetChecks(&decided)
	admitted.applyTo(&decided, &request)
	v.upholdInvariants(n, admitted, &decided)
	v.admissions().denyForeignSecrets(n, &decided)
	v.denyWithheldSecrets(n, &decided)
	v.denyWithheldCallbacks(n, &decided)
	if decided.Effect != policies.Deny {
		v.approvals().renewOutdated(n, &decided, &request)
		v.askAboutUnjudged(n, &decided)
	}
	return decided, request
}
