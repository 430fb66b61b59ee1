package flow

import (
	"encoding/json"
	"slices"

	"sluice/templates"
)

// Receipt is the signed statement that a step left.
type Receipt struct {
	// Commit is the one that carries it. A deploy has none.
	Commit   string          `json:"commit,omitempty"`
	Envelope json.RawMessage `json:"envelope"`
}

// Evidence is the evidence that a step starts on, whichever tree it is about.
type Evidence struct {
	Tree    string
	Checks  []CheckResult
	Reviews []Endorsement
}

func (m *StateMachine) grounds(n *templates.Node) *Evidence {
	if !n.Kind.Delivers() && !n.IsDeploy() {
		return nil
	}
	checks := m.allProofs()
	for i, check := range checks {
		// Only a merge builds again, and so only a merge can vouch for such a check.
		if check.OnOldBuild && check.Finding == Passed && n.Kind != templates.KindMerge {
			checks[i].Finding = Stale
		}
	}
	return &Evidence{m.tree(), checks, slices.DeleteFunc(m.endorsements(true), func(e Endorsement) bool { return e.By != nil })}
}
