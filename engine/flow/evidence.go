package flow

import (
	"cmp"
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
	// Name is the node's path from the run that holds the proof.
	Name     string      `json:"name"`
	File     string      `json:"file"`
	Node     string      `json:"node"`
	Inputs   expr.Values `json:"inputs,omitempty"`
	Actions  []Action    `json:"actions,omitempty"`
	Optional bool        `json:"optional,omitempty"`
	// HasEffects is set on a check that is not idempotent.
	HasEffects bool `json:"has_effects,omitempty"`
	// OnOldBuild is set if it had artifacts that a fresh clone of Tree would not give.
	OnOldBuild bool `json:"on_old_build,omitempty"`
	// Finding is about Tree.
	Finding Finding `json:"finding,omitempty"`
	Tree    string  `json:"tree,omitempty"`
	Tests   *Tests  `json:"tests,omitempty"`
}

// On returns what the check says about a tree.
func (p CheckResult) On(tree string) Finding {
	if p.Finding == Passed && p.Tree != tree {
		return Stale
	}
	return p.Finding
}

// FindingOf returns what a check found on the tree that it saw.
func FindingOf(n *templates.Node, s *Node) Finding {
	switch {
	case s.Ended == NodeSkipped || s.Ended == NodeSucceeded && n.ForEach != nil && len(s.Tasks) == 0:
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

// evidenceAt lists a node's check if the run has reached it, or the checks and builds of the workflows that the node called.
func (m *StateMachine) evidenceAt(n *templates.Node) (steps []PastStep) {
	s := m.node(n)
	if n.Kind.Verifies() && (s.Visits > 0 || s.Ended == NodeSkipped) {
		last := cmp.Or(s.Last, &Result{})
		steps = append(steps, PastStep{CheckResult: CheckResult{
			Name: n.ID, File: m.State.Origin.File, Node: n.ID, Inputs: m.State.Origin.Inputs, Actions: actionsOf(s),
			Optional: n.Optional, HasEffects: !n.IsIdempotent(), Finding: FindingOf(n, s), Tree: last.Tree, Tests: last.Tests, OnOldBuild: last.OnOldBuild,
		}})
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

// proofs lists the checks that the run, and the workflows that it called, have reached.
func (m *StateMachine) proofs() (proofs []CheckResult) {
	for _, n := range m.witnesses {
		for _, step := range m.evidenceAt(n) {
			if !step.IsBuild {
				proofs = append(proofs, step.CheckResult)
			}
		}
	}
	return proofs
}

// StepName names a node, with its item if it has one.
func StepName(node, item string) string {
	if item == "" {
		return node
	}
	return node + "[" + item + "]"
}

// allProofs takes in those of the run's callers.
func (m *StateMachine) allProofs() (proofs []CheckResult) {
	for _, caller := range m.world.Callers {
		proofs = append(proofs, caller.proofs()...)
	}
	return append(proofs, m.proofs()...)
}

// Checks sorts the checks by what they say about the current tree.
func (m *StateMachine) Checks() (checks policies.Checks) {
	lists := map[Finding]*[]string{Passed: &checks.Passed, CheckFailed: &checks.Failed, NoTests: &checks.NoTests, CheckSkipped: &checks.Skipped, Stale: &checks.Stale, "": new([]string)}
	for _, proof := range m.allProofs() {
		finding := proof.On(m.tree())
		if *lists[finding] = append(*lists[finding], proof.Name); finding == NoTests {
			checks.Failed = append(checks.Failed, proof.Name)
		}
		if finding != Passed && !proof.Optional {
			checks.Unmet = append(checks.Unmet, proof.Name)
		}
	}
	return checks
}

// Endorsement says that a change was reviewed by an agent, or approved by people.
type Endorsement struct {
	Node string   `json:"node"`
	Tree string   `json:"tree"`
	By   []string `json:"by,omitempty"`
	// Objects is set when the Reviewer did not accept the change.
	Objects bool `json:"objects,omitempty"`
}

func (p Endorsement) apply(_ *State, n *Node, _ *Event) { n.Endorsed = &p }

func (m *StateMachine) endorse(n *templates.Node, endorsement Endorsement) {
	if endorsement.Node, endorsement.Tree = n.ID, m.tree(); m.tree() != m.run().BaseTree {
		m.emit(n, endorsement, "")
	}
}

var acceptingVerdicts = strings.Fields("accept accepted approve approved pass passed ok lgtm yes true")

// objects reports whether a Reviewer's answer has a verdict that does not accept.
func objects(answer expr.Values) bool {
	verdict, given := answer["verdict"]
	return given && !slices.Contains(acceptingVerdicts, strings.ToLower(expr.Text(verdict)))
}

// isAboutAPlan reports whether all that an approval has before it is a Steward's work, with no file changed yet.
func (m *StateMachine) isAboutAPlan(tree string, underReview []*templates.Node) bool {
	first := m.run().FirstTree
	for _, caller := range m.world.Callers {
		first = cmp.Or(caller.run().FirstTree, first)
	}
	return tree == first && len(underReview) > 0 &&
		!slices.ContainsFunc(underReview, func(n *templates.Node) bool { return !hasDuty(n, templates.Steward) })
}

func (m *StateMachine) endorsements(withCallers bool) (all []Endorsement) {
	for i := 0; withCallers && i < len(m.world.Callers); i++ {
		all = append(all, m.world.Callers[i].endorsements(false)...)
	}
	for _, n := range m.Workflow.Order {
		s := m.node(n)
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
