package flow

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"sluice/templates"
)

// Delivery is what a merge lands or a pull request proposes, and what vouches for it.
type Delivery struct {
	// The change leads from BaseTree to Tree. Rebased is the commit that an earlier try brought in, if any.
	BaseTree, Tree, Rebased string
	// Checks are those that passed on Tree. Exposed says that they need a sandbox.
	Checks  []CheckResult
	Exposed bool
	// Repeats holds those checks and the builds, in the order in which a merge runs them again.
	Repeats []PastStep
	// StaleBuild names a build that the files have changed since. The checks then passed on an old build, even if the branch stands still.
	StaleBuild string
	// MayRebuild is set if a person has allowed the builds that are not idempotent to run once more.
	MayRebuild   bool
	Endorsements []Endorsement
	// HandsBack is set when a loop takes a failure, for which the combined files are left in the workspace.
	HandsBack bool
}

func (m *StateMachine) delivery(n *templates.Node) *Delivery {
	if !n.Kind.Delivers() {
		return nil
	}
	endorsements := slices.DeleteFunc(m.endorsements(true), func(e Endorsement) bool { return e.Tree != m.tree() })
	if grant := m.node(n).Grant; grant != nil {
		endorsements = append(endorsements, Endorsement{Node: n.ID, Tree: m.tree(), By: grant.By})
	}
	rebased := m.run().Rebased
	for _, caller := range m.world.Callers {
		rebased = cmp.Or(rebased, caller.run().Rebased)
	}
	delivery := &Delivery{
		BaseTree: m.run().BaseTree, Tree: m.tree(), Rebased: rebased, Exposed: m.FollowsAgent(n) || m.State.Origin.Untrusted, Endorsements: endorsements,
		Checks: slices.DeleteFunc(m.allProofs(), func(p CheckResult) bool { return p.On(m.tree()) != Passed }), HandsBack: m.loopsOnFailure(n, true),
		Repeats: m.stepsToRepeat(), MayRebuild: m.node(n).MayRebuild,
	}
	if i := slices.IndexFunc(delivery.Repeats, func(step PastStep) bool { return step.isStale(m.tree()) }); i >= 0 {
		delivery.StaleBuild = delivery.Repeats[i].Name
	}
	return delivery
}

// loopsOnFailure reports whether a loop takes a node's failure: its own, or that of a call which it fails.
func (m *StateMachine) loopsOnFailure(n *templates.Node, inThisWorkspace bool) bool {
	run := m
	for i := 0; ; i++ {
		if slices.ContainsFunc(n.Transitions, func(t *templates.Transition) bool { return t.Matches(templates.Failure) && t.IsLoop() }) {
			return true
		}
		if i == len(m.world.Callers) || n.Optional || inThisWorkspace && run.State.Origin.Workspace.Owner == run.State.Origin.ID {
			return false
		}
		run, n = m.world.Callers[i], m.world.Callers[i].Workflow.Nodes[run.State.Origin.Parent.Node]
	}
}

// handle takes the new base over, from a merge of the run's own or of a workflow that it called.
func (f Rebased) handle(m *StateMachine) error {
	m.emit(nil, f, "the merge failed, and its files are left to be put right")
	if origin := &m.State.Origin; origin.Parent != nil && origin.Workspace.Owner != origin.ID {
		m.order(ShareBase{Rebased: f})
	}
	return nil
}

// MergeBlocked is the rule that asks about what is in a merge's way and is no fault of the change.
const MergeBlocked = "merge/blocked"

// askToUnblock asks a person where a loop would send the work back to steps that cannot help.
func (m *StateMachine) askToUnblock(n *templates.Node, item int, result Result) {
	if result.FailureClass != FailureBlocked || m.node(n).Abort != nil || m.run().Ending != nil || !m.loopsOnFailure(n, false) {
		return
	}
	m.queue(n, StepQueued{TaskRef: TaskRef{item}, Refund: true}, result.Reason)
	lead := "Nothing was merged: "
	if n.Kind == templates.KindPullRequest {
		lead = "The pull request is not up to date: "
	}
	m.ask(n, Request{Kind: AskExhausted, Rule: MergeBlocked, Reason: lead + result.Reason + "."})
}

func passedWithEffects(check CheckResult) bool { return check.HasEffects && check.Finding == Passed }

// IsIdempotent reports whether all that this attempt of a merge may run again can be broken off and repeated unasked.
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

// commitMessage words a change by the task that the run was given.
func (m *StateMachine) commitMessage() string {
	origin := &m.State.Origin
	title, _ := origin.Inputs["title"].(string)
	task, _ := origin.Inputs["task"].(string)
	task = cmp.Or(title, task)
	for _, n := range m.Workflow.Order {
		if s := m.node(n); strings.TrimSpace(task) == "" && n.Kind == templates.KindAgent && !hasDuty(n, templates.Reviewer) && len(s.Tasks) > 0 {
			task = s.Tasks[0].Action.Prompt
		}
	}
	task = cmp.Or(strings.TrimSpace(task), strings.TrimSpace(m.Workflow.Description), "Apply the change of "+origin.Workflow)
	const longestSubject, longestBody = 72, 4000
	subject, body, _ := strings.Cut(task, "\n")
	if short := fmt.Sprintf("%.*s", longestSubject, subject); short != subject {
		subject, body = cmp.Or(short[:max(0, strings.LastIndexByte(short, ' '))], fmt.Sprintf("%.*s", longestSubject-1, short))+"…", task
	}
	return strings.TrimSpace(fmt.Sprintf("%s\n\n%.*s", strings.TrimSpace(subject), longestBody, strings.TrimSpace(body)))
}
