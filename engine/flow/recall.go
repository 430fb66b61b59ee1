package flow

import (
	"slices"

	"sluice/policies"
	"sluice/templates"
)

// RebuildFacts returns the facts of a judgement in full, for a machine whose state has been replayed up to it. A record holds only
// what the rules of its day read, and only for the item that decided. callers are as they stood at the call.
func (m *StateMachine) RebuildFacts(callers []*StateMachine, n *templates.Node, stage policies.Stage, recorded *policies.Facts) []*policies.Facts {
	m.world = World{Now: recorded.Time, Callers: callers, CanSandbox: func() bool { return recorded.Step.Sandboxed }}
	change := m.Policies.ClassifyChange(recorded.Change.Files, recorded.Change.Deleted, recorded.Change.Lines)
	change.WeakenedTests = recorded.Change.WeakenedTests
	all := slices.Collect(m.factsOf(n, stage, change))
	for _, facts := range all {
		if facts.Budget = recorded.Budget; facts.Budget == nil && m.Policies.Reads("budget") {
			facts.Budget = m.budgetValues(Ledger{})
		}
	}
	return all
}

// addedRules are those whose verdicts the machine adds to policy's, from what only it knows.
var addedRules = []string{filesChanged, artifactsChanged, unjudgedChange, pullRequestSecret}

// Added returns the part of a recorded verdict that no edit of the rules takes away.
func (p PolicyDecided) Added() (verdict policies.Verdict) {
	for _, match := range p.Matches {
		if slices.Contains(addedRules, match.Rule) || policies.IsInvariant(match.Rule) {
			verdict = verdict.Join(policies.Verdict{Effect: p.Effect, Matches: []policies.Match{match}})
		}
	}
	return verdict
}
