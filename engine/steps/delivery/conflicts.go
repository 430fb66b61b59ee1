package delivery

import (
	"context"
	"fmt"
	"strings"

	"sluice/engine/flow"
	"sluice/engine/git"
	"sluice/engine/steps"
)

// handBack leaves the combined files in the workspace, if a loop is going to have them put right.
func (m *merger) handBack(ctx context.Context, tree string, tip flow.Snapshot, result flow.Result) (flow.Result, error) {
	if !m.Delivery.HandsBack {
		return result, nil
	}
	if err := m.returnToOwnFiles(ctx); err != nil {
		return result, err
	}
	result.Rebase = &flow.Rebased{Snapshot: tip}
	m.Logf("The workspace now holds the change on top of %s.", m.branch)
	return result, m.Workspace.Rebase(ctx, tree, tip)
}

// explain logs each conflict, with what a hand-back leaves of it, and returns the failure that they are.
func (m *merger) explain(conflicts []git.Conflict, tip string) flow.Result {
	m.Logf("%s has moved to %.12s, and conflicts with the change:", m.branch, tip)
	paths := make([]string, len(conflicts))
	for i, conflict := range conflicts {
		cause, left := m.describe(conflict)
		paths[i] = conflict.Path
		if m.Delivery.HandsBack {
			cause += "; " + left
		}
		m.Logf("  %s: %s", conflict.Path, cause)
	}
	return steps.Failure("the change conflicts with %s in %.500s", m.branch, m.Masker.Text(strings.Join(paths, ", ")))
}

func (m *merger) describe(c git.Conflict) (cause, left string) {
	names := map[git.Side]string{git.Onto: m.branch, git.Changed: "the change"}
	kept := fmt.Sprintf("the file is as %s has it", names[c.Kept])
	switch {
	case c.Lacking == git.Both:
		return "both sides moved or deleted it", "it is gone"
	case c.Lacking != git.Neither:
		return names[c.Lacking] + " deleted it, or has it under another name", kept + ", with no markers"
	case c.Kept != git.Neither:
		return "both sides changed it, and it cannot be merged by lines", kept + ", with no markers and nothing of the other side"
	default:
		return "both sides changed it", "the file has markers, with the lines from " + m.branch + " first"
	}
}
