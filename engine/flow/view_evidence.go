package flow

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"sluice/expr"
	"sluice/policies"
	"sluice/templates"
)

// Finding is what a check says about a tree.
type Finding string

// The findings. A check that has begun and never finished has none.
const (
	Passed       Finding = "passed"
	CheckFailed  Finding = "failed"
	NoTests      Finding = "no_tests"
	CheckSkipped Finding = "skipped"
	Stale        Finding = "stale"
)

// CheckResult is a check that the run reached, with all that it takes to run it again.
type CheckResult struct {
	// Name is the node's path from the run that holds the result, such as call/node.
	Name     string      `json:"name"`
	File     string      `json:"file"`
	Node     string      `json:"node"`
	Inputs   expr.Values `json:"inputs,omitempty"`
	Actions  []Action    `json:"actions,omitempty"`
	Optional bool        `json:"optional,omitempty"`
	// HasEffects is set on a check that is not idempotent.
	HasEffects bool `json:"has_effects,omitempty"`
	// OnOldBuild is set if the check had artifacts that a fresh clone of Tree would not give.
	OnOldBuild bool `json:"on_old_build,omitempty"`
	// Reuse holds that of each action of a step with sources, and ReusedFrom the runs whose results it took over.
	Reuse      []*Reuse `json:"reuse,omitempty"`
	ReusedFrom []string `json:"reused_from,omitempty"`
	// Finding is about Tree.
	Finding Finding `json:"finding,omitempty"`
	Tree    string  `json:"tree,omitempty"`
	Tests   *Tests  `json:"tests,omitempty"`
}

// On returns what the check says about a tree. A pass on another tree is stale.
func (c CheckResult) On(tree string) Finding {
	if c.Finding == Passed && c.Tree != tree {
		return Stale
	}
	return c.Finding
}

func passedWithEffects(check CheckResult) bool { return check.HasEffects && check.Finding == Passed }

// FindingOf returns what a check found on the tree that it saw.
func FindingOf(n *templates.Node, s *Node) Finding {
	hadNoItems := s.Ended == NodeSucceeded && n.FansOut() && len(s.Tasks) == 0
	switch {
	case s.Ended == NodeSkipped || hadNoItems:
		return CheckSkipped
	case s.Finished == 0:
		return ""
	case s.Last.Outcome == templates.Failure && s.Last.Tests != nil && s.Last.Tests.Total == s.Last.Tests.Skipped:
		return NoTests
	case s.Last.Outcome != templates.Success:
		return CheckFailed
	case s.Last.IsStale:
		return Stale
	default:
		return Passed
	}
}

// StepName names a node, with its item if it has one.
func StepName(node, item string) string {
	if item == "" {
		return node
	}
	return node + "[" + item + "]"
}

// Endorsement says that a change was reviewed by an agent, or approved by people.
type Endorsement struct {
	Node string `json:"node"`
	Tree string `json:"tree"`
	// By names the people. It is empty for an agent's review.
	By []string `json:"by,omitempty"`
	// Objects is set when the reviewer did not accept the change.
	Objects bool `json:"objects,omitempty"`
}

func (p Endorsement) apply(_ *State, n *Node, _ *Event) { n.Endorsed = &p }

var acceptingVerdicts = []string{"accept", "accepted", "approve", "approved", "pass", "passed", "ok", "lgtm", "yes", "true"}

// hasObjection reports whether a reviewer's answer has a verdict that does not accept the change.
func hasObjection(answer expr.Values) bool {
	verdict, isGiven := answer["verdict"]
	return isGiven && !slices.Contains(acceptingVerdicts, strings.ToLower(expr.Text(verdict)))
}

// Receipt is the signed statement that a step left.
type Receipt struct {
	// Commit is the commit that carries the receipt. A deploy has none.
	Commit   string          `json:"commit,omitempty"`
	Envelope json.RawMessage `json:"envelope"`
}

// Evidence is what a step's receipt is made from: the checks and reviews before the step, whichever tree they are about.
type Evidence struct {
	Tree    string        `json:"tree,omitempty"`
	Checks  []CheckResult `json:"checks,omitempty"`
	Reviews []Endorsement `json:"reviews,omitempty"`
}

// withoutActions leaves out what it takes to run the checks again, which a receipt does not need.
func (e *Evidence) withoutActions() *Evidence {
	for i := range e.Checks {
		e.Checks[i].Inputs = nil
		e.Checks[i].Actions = nil
		e.Checks[i].Reuse = nil
	}
	return e
}

// Checks sorts the checks of the run and its callers by what they say about the current tree.
func (m *StateMachine) Checks() policies.Checks { return m.evidence().sortedChecks() }

// evidenceView gathers the checks, reviews and approvals that vouch for a run's files.
type evidenceView struct{ *runView }

// stepsAt lists a node's check if the run has reached it, or the checks and builds of the workflows that the node called.
func (v evidenceView) stepsAt(n *templates.Node) (steps []PastStep) {
	s := v.node(n)
	if n.Kind.Verifies() && (s.Visits > 0 || s.Ended == NodeSkipped) {
		last := cmp.Or(s.Last, &Result{})
		check := v.howToRepeat(n)
		check.HasEffects = !n.IsIdempotent()
		check.Finding = FindingOf(n, s)
		check.Tree = last.Tree
		check.Tests = last.Tests
		check.OnOldBuild = last.OnOldBuild
		steps = append(steps, PastStep{CheckResult: check})
	}
	for _, task := range s.Tasks {
		if task.Child == nil {
			continue
		}
		for _, step := range task.Child.Steps {
			// What a call that ships has built is part of what it shipped, and is never repeated.
			if step.IsBuild && isShippingCall(n) {
				continue
			}
			step.Name = StepName(n.ID, task.Action.Label()) + "/" + step.Name
			step.Optional = step.Optional || n.Optional
			steps = append(steps, step)
		}
	}
	return steps
}

// howToRepeat returns what it takes to run a node's latest visit again.
func (v evidenceView) howToRepeat(n *templates.Node) CheckResult {
	origin := &v.State.Origin
	step := CheckResult{Name: n.ID, File: origin.File, Node: n.ID, Inputs: origin.Inputs, Actions: v.node(n).actions(), Optional: n.Optional}
	if n.HasSources() {
		step.ReusedFrom = reusedFrom(v.node(n).Tasks)
		for _, action := range step.Actions {
			step.Reuse = append(step.Reuse, v.reuse().of(n, action))
		}
	}
	return step
}

// ownChecks lists the checks that the run, and the workflows that it called, have reached.
func (v evidenceView) ownChecks() (checks []CheckResult) {
	for _, n := range v.nodes.mayCheck {
		for _, step := range v.stepsAt(n) {
			if !step.IsBuild {
				checks = append(checks, step.CheckResult)
			}
		}
	}
	return checks
}

// allChecks lists the checks of the run's callers, and then its own.
func (v evidenceView) allChecks() (checks []CheckResult) {
	for _, caller := range v.world.Callers {
		checks = append(checks, caller.evidence().ownChecks()...)
	}
	return append(checks, v.ownChecks()...)
}

func (v evidenceView) sortedChecks() (sorted policies.Checks) {
	for _, check := range v.allChecks() {
		finding := check.On(v.tree())
		switch finding {
		case Passed:
			sorted.Passed = append(sorted.Passed, check.Name)
		case CheckFailed:
			sorted.Failed = append(sorted.Failed, check.Name)
		case NoTests:
			sorted.Failed = append(sorted.Failed, check.Name)
			sorted.NoTests = append(sorted.NoTests, check.Name)
		case CheckSkipped:
			sorted.Skipped = append(sorted.Skipped, check.Name)
		case Stale:
			sorted.Stale = append(sorted.Stale, check.Name)
		}
		if finding != Passed && !check.Optional {
			sorted.Unmet = append(sorted.Unmet, check.Name)
		}
	}
	return sorted
}

// ownEndorsements lists the endorsements of the run, and of the workflows that it called.
func (v evidenceView) ownEndorsements() (all []Endorsement) {
	for _, n := range v.Workflow.Order {
		s := v.node(n)
		if s.Endorsed != nil {
			all = append(all, *s.Endorsed)
		}
		for _, task := range s.Tasks {
			if task.Child != nil {
				all = append(all, task.Child.Endorsements...)
			}
		}
	}
	return all
}

// allEndorsements lists the endorsements of the run's callers, and then its own.
func (v evidenceView) allEndorsements() (all []Endorsement) {
	for _, caller := range v.world.Callers {
		all = append(all, caller.evidence().ownEndorsements()...)
	}
	return append(all, v.ownEndorsements()...)
}

// hasPassedGate reports whether a gate of a kind has been passed on the current files, in this run or in a caller.
func (v evidenceView) hasPassedGate(kind templates.Kind) bool {
	tree := v.tree()
	if kind == templates.KindApproval && v.deployments().isApprovedOn(tree) {
		return true
	}
	passedOnTree := func(check CheckResult) bool { return check.On(tree) == Passed }
	runs := v.withCallers()
	for i, run := range runs {
		if kind == templates.KindApproval && run.approvals().hasApproved(tree) {
			return true
		}
		if kind == templates.KindCheck && slices.ContainsFunc(run.evidence().ownChecks(), passedOnTree) {
			return true
		}
		// A workspace of its own stands for the caller's only while nothing in it has changed.
		if run.ownsWorkspace() && i+1 < len(runs) {
			if tree != run.run().FirstTree {
				return false
			}
			tree = runs[i+1].tree()
		}
	}
	return false
}

// forReceipt returns the evidence for a step that gets a receipt, and nil for any other step.
func (v evidenceView) forReceipt(n *templates.Node) *Evidence {
	if !n.Kind.Delivers() && !n.IsDeploy() {
		return nil
	}
	return v.gather(n)
}

func (v evidenceView) gather(n *templates.Node) *Evidence {
	checks := v.allChecks()
	for i, check := range checks {
		// Only a merge builds again, so only a merge can vouch for a check that passed on an old build.
		if check.OnOldBuild && check.Finding == Passed && !n.Kind.Rechecks() {
			checks[i].Finding = Stale
		}
	}
	reviews := slices.DeleteFunc(v.allEndorsements(), func(e Endorsement) bool { return e.By != nil })
	return &Evidence{Tree: v.tree(), Checks: checks, Reviews: reviews}
}
