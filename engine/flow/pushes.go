package flow

import (
	"slices"

	"sluice/policies"
	"sluice/templates"
	"sluice/templates/yamldoc"
)

// Push marks a run that the push of a branch or a tag started. The push leads from the origin's Base to its Commit.
type Push struct {
	// Overwritten is where the branch was before a forced push. What the push took back counts as changed too.
	Overwritten string `json:"overwritten,omitempty"`
}

// IgnoredEdit says that a run's commit has edited the workflow, and that the run uses the tracked branch's version instead.
type IgnoredEdit struct {
	// Files lists the edited files that the workflow is made of.
	Files []string `json:"files"`
	// Mistakes holds the first mistakes of the edited version.
	Mistakes yamldoc.Diagnostics `json:"mistakes,omitempty"`
}

// changeWithPush returns what the run has changed, together with what the push that started it changed.
func (v *runView) changeWithPush() policies.Change {
	own := v.world.Change
	if v.world.Pushed == nil {
		return own
	}
	pushed := v.world.Pushed()
	lines := pushed.Lines + own.Lines
	// A run that delivers to another branch measures its own change from there, so that change has the pushed lines already.
	if v.State.Origin.Fork != "" {
		lines = max(pushed.Lines, own.Lines)
	}
	both := v.Policies.ClassifyChange(sortedUnion(pushed.Files, own.Files), sortedUnion(pushed.Deleted, own.Deleted), lines)
	both.WeakenedTests = sortedUnion(pushed.WeakenedTests, own.WeakenedTests)
	return both
}

// changeBefore returns what rules read as change before a node. A merge or a pull request is judged only by what it would deliver.
func (v *runView) changeBefore(n *templates.Node) policies.Change {
	if n.Kind.Delivers() || v.world.Pushed == nil || !v.Policies.Reads("change") {
		return v.world.Change
	}
	return v.changeWithPush()
}

func sortedUnion(a, b []string) []string {
	both := slices.Concat(a, b)
	slices.Sort(both)
	return slices.Compact(both)
}
