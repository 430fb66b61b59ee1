package flow

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	"sluice/templates"
)

// Delivery is what a merge lands or a pull request proposes, and what vouches for it.
type Delivery struct {
	// The change leads from BaseTree to Tree. Rebased is the commit that an earlier attempt brought in, if any.
	BaseTree, Tree, Rebased string
	// Checks are those that passed on Tree. Exposed says that they need a sandbox.
	Checks  []CheckResult
	Exposed bool
	// Repeats holds those checks and the builds, in the order in which a merge runs them again.
	Repeats []PastStep
	// StaleBuild names a build that the files have changed since.
	// The checks then passed on an old build, even if the branch has not moved.
	StaleBuild string
	// HasOldLeftovers is set if a check may have seen files, in caches too, that an earlier version of an agent's code wrote.
	HasOldLeftovers bool
	// MayRebuild is set if a person has allowed the builds that are not idempotent to run once more.
	MayRebuild   bool
	Endorsements []Endorsement
	// HandsBack is set if a loop takes the step's failure. The combined files are then left in the workspace, to be put right.
	HandsBack bool
}

// IsIdempotent reports whether all that this attempt of a merge may run again can be stopped and repeated without asking.
func (d *Delivery) IsIdempotent() bool {
	return !d.MayRebuild && !slices.ContainsFunc(d.Checks, passedWithEffects)
}

// BuildsWithEffects names the builds that run again only if a person says so.
func (d *Delivery) BuildsWithEffects() (names []string) {
	for _, step := range d.Repeats {
		if step.IsBuild && step.HasEffects {
			names = append(names, step.Name)
		}
	}
	return names
}

// Proposal is what a pull request says beside its change, and which branch it comes from.
type Proposal struct {
	// Branch is shared by all visits, nodes and called workflows of a run that deliver to one target.
	// Each item of a for_each, and each layer of a stack, has a branch of its own.
	Branch string
	// Below is the pull request that this one is stacked on, if any.
	Below struct{ Branch, Commit string }
	// Since is when the run began. No pull request of the run can be older.
	Since           time.Time
	Briefs, Reviews []Answer
	// Checks and Endorsements include those that are about other trees.
	Checks       []CheckResult
	Endorsements []Endorsement
}

// launchView gathers all that an executor is given for an attempt.
type launchView struct{ *runView }

// command returns the Launch for an attempt that is about to start. Step and MayBeUndone are left to the caller.
func (v launchView) command(n *templates.Node, started StepStarted, allowance Allowance) Launch {
	s := v.node(n)
	task := s.Tasks[started.Item]
	return Launch{
		Node:            n,
		Item:            started.Item,
		Visit:           started.Visit,
		Attempt:         started.Attempt,
		Action:          task.Action,
		Comment:         s.Comment,
		Callbacks:       v.callbacksFor(n, task.Action),
		Sandboxed:       started.Sandboxed,
		HasOpenNetwork:  started.Sandboxed && !n.NeedsSandbox(v.isExposed(n)),
		IsAfterAgent:    v.FollowsAgent(n),
		HasEffects:      !v.isIdempotent(n),
		Allowance:       allowance,
		Metered:         v.Metered,
		AgentContext:    v.agentContext(n, task),
		Delivery:        v.delivery(n),
		Proposal:        v.proposal(n),
		Evidence:        v.evidence().forReceipt(n),
		Ships:           v.artifacts().isPartOfShipping(n),
		Deployment:      v.deployments().scopeOf(n),
		Binding:         v.artifacts().binding(n, task.Action),
		Reuse:           v.reuse().of(n, task.Action),
		BuildName:       v.artifacts().buildName(n),
		TracksLeftovers: v.builds().tracksLeftovers(n),
	}
}

// agentContext returns nil for a node that is no agent.
func (v launchView) agentContext(n *templates.Node, task *Task) *AgentContext {
	if !n.IsAgent() {
		return nil
	}
	told := &AgentContext{Dropped: v.node(n).Dropped, LastStanding: v.lastStanding()}
	// Running out of quota or budget is nothing that the agent could do better.
	if last := task.Result; last != nil && last.FailureClass != FailureQuota && last.FailureClass != FailureBudget {
		told.Failure = last.Reason
	}
	if n.Composes() {
		told.Planning = planningOf(v.State, n)
	} else {
		told.Feedback = v.node(n).Feedback
	}
	if hasDuty(n, templates.Reviewer) {
		v.addWorkToReview(told)
	}
	return told
}

// addWorkToReview tells a reviewer what was asked for, what has changed and what the checks say.
func (v launchView) addWorkToReview(told *AgentContext) {
	told.BaseTree = v.run().BaseTree
	told.Tree = v.tree()
	told.Checks = v.evidence().allChecks()
	told.Dropped = nil
	callers := v.withCallers()[1:]
	for _, run := range append(callers, v.runView) {
		for _, n := range run.Workflow.Order {
			s := run.node(n)
			told.Dropped = append(told.Dropped, s.Dropped...)
			answer := answerOf(n, s)
			switch {
			case answer != nil && hasDuty(n, templates.Steward):
				told.Briefs = append(told.Briefs, *answer)
			case answer != nil && hasDuty(n, templates.Builder):
				told.Tasks = append(told.Tasks, s.Tasks[0].Action.Prompt)
			}
		}
	}
}

// endorsementsFor lists all endorsements, and then the approval that a node itself holds.
func (v launchView) endorsementsFor(n *templates.Node) []Endorsement {
	endorsements := v.evidence().allEndorsements()
	if grant := v.node(n).Grant; grant != nil {
		endorsements = append(endorsements, Endorsement{Node: n.ID, Tree: v.tree(), By: grant.By})
	}
	return endorsements
}

func (v launchView) lastStanding() (last time.Time) {
	for _, run := range v.withCallers() {
		for _, n := range run.Workflow.Order {
			runsCode := n.Kind.StartsProcess() && !n.IsAgent() || n.Kind.Calls()
			if s := run.node(n); runsCode && s.Ended == NodeSucceeded && s.EndedAt.After(last) {
				last = s.EndedAt
			}
		}
	}
	return last
}

// delivery returns nil for a node that does not deliver.
func (v launchView) delivery(n *templates.Node) *Delivery {
	if !n.Kind.Delivers() {
		return nil
	}
	tree := v.tree()
	callersInWorkspace := v.world.Callers[:len(v.callStack(n))-1]
	delivery := &Delivery{
		BaseTree:     v.run().BaseTree,
		Tree:         tree,
		Checks:       slices.DeleteFunc(v.evidence().allChecks(), func(c CheckResult) bool { return c.On(tree) != Passed }),
		Exposed:      v.isExposed(n),
		Repeats:      v.builds().stepsToRepeat(),
		MayRebuild:   v.node(n).MayRebuild,
		Endorsements: slices.DeleteFunc(v.endorsementsFor(n), func(e Endorsement) bool { return e.Tree != tree }),
		HandsBack:    loopsOnFailure(v.runView, n, callersInWorkspace),
	}
	for _, run := range v.withCallers() {
		delivery.Rebased = cmp.Or(delivery.Rebased, run.run().Rebased)
	}
	if i := slices.IndexFunc(delivery.Repeats, func(step PastStep) bool { return step.isStale(tree) }); i >= 0 {
		delivery.StaleBuild = delivery.Repeats[i].Name
	}
	isOnOldBuild := func(check CheckResult) bool { return check.OnOldBuild }
	delivery.HasOldLeftovers = v.FollowsAgent(n) && slices.ContainsFunc(delivery.Checks, isOnOldBuild)
	return delivery
}

// proposal returns nil for a node that opens no pull request.
func (v launchView) proposal(n *templates.Node) *Proposal {
	if n.Kind != templates.KindPullRequest {
		return nil
	}
	origin := &v.State.Origin
	p := &Proposal{
		Branch:       "sluice/" + origin.Root() + "-" + n.PullRequest,
		Since:        v.rootRun().run().StartedAt,
		Checks:       v.evidence().allChecks(),
		Endorsements: v.endorsementsFor(n),
	}
	if origin.Item != "" {
		p.Branch += fmt.Sprintf("-%.4x", sha256.Sum256([]byte(origin.Item)))
	}
	if n.OnTopOf != "" {
		p.Branch += "-" + n.ID
		p.Below.Branch, p.Below.Commit = v.layerBelow(n)
	}
	for _, run := range v.withCallers() {
		for _, other := range run.Workflow.Order {
			answer := answerOf(other, run.node(other))
			switch {
			case answer != nil && hasDuty(other, templates.Steward):
				p.Briefs = append(p.Briefs, *answer)
			case answer != nil && hasDuty(other, templates.Reviewer):
				p.Reviews = append(p.Reviews, *answer)
			}
		}
	}
	return p
}

// layerBelow returns what the nearest node under n in its stack has pushed.
// It passes over a node that was skipped, or had nothing to deliver.
func (v launchView) layerBelow(n *templates.Node) (branch, commit string) {
	for lower := v.Workflow.Nodes[n.OnTopOf]; lower != nil && commit == ""; lower = v.Workflow.Nodes[lower.OnTopOf] {
		if last := v.node(lower).Last; last != nil {
			branch, _ = last.Outputs["branch"].(string)
			commit, _ = last.Outputs["commit"].(string)
		}
	}
	return branch, commit
}
