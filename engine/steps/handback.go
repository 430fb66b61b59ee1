package steps

import (
	"context"
	"fmt"
	"strings"

	"sluice/engine/flow"
	"sluice/engine/git"
)

// handBack leaves the combined files in the workspace, if a loop is going to have them put right.
func (l *landing) handBack(ctx context.Context, tree string, tip flow.Snapshot, result flow.Result) (flow.Result, error) {
	if !l.Delivery.HandsBack {
		return result, nil
	}
	if err := l.returnToOwnFiles(ctx); err != nil {
		return result, err
	}
	result.Rebase = &flow.Rebased{Snapshot: tip}
	l.say("The workspace now holds the change on top of %s.", l.branch)
	return result, l.Workspace.Rebase(ctx, tree, tip.Commit)
}

// explain logs each conflict, with what a hand-back leaves of it, and returns the failure that they are.
func (l *landing) explain(conflicts []git.Conflict, tip string) flow.Result {
	l.say("%s has moved to %.12s, and conflicts with the change:", l.branch, tip)
	paths := make([]string, len(conflicts))
	for i, conflict := range conflicts {
		cause, left := l.describe(conflict)
		if paths[i] = conflict.Path; l.Delivery.HandsBack {
			cause += "; " + left
		}
		l.say("  %s: %s", conflict.Path, cause)
	}
	return failure("the change conflicts with %s in %.500s", l.branch, l.Masker.Text(strings.Join(paths, ", ")))
}

func (l *landing) describe(c git.Conflict) (cause, left string) {
	names := map[git.Side]string{git.Onto: l.branch, git.Changed: "the change"}
	kept := fmt.Sprintf("the file is as %s has it", names[c.Kept])
	switch {
	case c.Lacking == git.Both:
		return "both sides moved or deleted it", "it is gone"
	case c.Lacking != git.Neither:
		return names[c.Lacking] + " deleted it, or has it under another name", kept + ", with no markers"
	case c.Kept != git.Neither:
		return "both sides changed it, and it cannot be merged by lines", kept + ", with no markers and nothing of the other side"
	default:
		return "both sides changed it", "the file has markers, with the lines from " + l.branch + " first"
	}
}
