package runs

import (
	"fmt"

	"sluice/engine/flow"
	"sluice/engine/phrase"
)

// IgnoredEdit says that a run's commit has edited the workflow, and that the tracked branch's version was used.
type IgnoredEdit struct {
	flow.IgnoredEdit
	Summary string `json:"summary"`
}

func ignoredEditOf(origin *flow.Origin) *IgnoredEdit {
	edit := origin.IgnoredEdit
	if edit == nil {
		return nil
	}
	const words = "This run used the workflow from the tracked branch, %s. The edit to %s takes effect once it is on %[1]s"
	summary := fmt.Sprintf(words, origin.TrackedBranch, phrase.List(edit.Files))
	if len(edit.Mistakes) > 0 {
		summary += ", and it has mistakes"
	}
	return &IgnoredEdit{IgnoredEdit: *edit, Summary: summary + "."}
}
