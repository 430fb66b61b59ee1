package workspace

import (
	"context"
	"slices"

	"sluice/engine/flow"
	"sluice/engine/git"
	"sluice/policies"
)

// PushedChange returns what the push that started a run has changed, with paths that lead from the project's folder.
// The repository must have the run's commit.
func PushedChange(ctx context.Context, repo git.Repo, origin *flow.Origin) (policies.Change, error) {
	from := origin.Base
	overwritten := origin.Push.Overwritten
	// Without the commit that a forced push overwrote, nobody can tell what the push took back. So every file counts.
	if overwritten != "" && !repo.Has(ctx, overwritten) {
		from = ""
		overwritten = ""
	}
	if from == "" {
		empty, err := repo.EmptyTree(ctx)
		if err != nil {
			return policies.Change{}, err
		}
		from = empty
	}
	diff, err := repo.Diff(ctx, from, origin.Commit)
	if err != nil {
		return policies.Change{}, err
	}
	weakened, err := WeakenedTests(ctx, repo, from, origin.Commit, diff)
	if err != nil {
		return policies.Change{}, err
	}
	var takenBack git.Diff
	if overwritten != "" {
		takenBack, err = repo.Diff(ctx, overwritten, origin.Commit)
		if err != nil {
			return policies.Change{}, err
		}
	}
	fromProject := func(lists ...[]string) []string {
		files := slices.Concat(lists...)
		for i, file := range files {
			files[i] = relative(origin.Workspace.Prefix, file)
		}
		slices.Sort(files)
		return slices.Compact(files)
	}
	return policies.Change{
		Files:         fromProject(diff.Files, takenBack.Files),
		Deleted:       fromProject(diff.Deleted, takenBack.Deleted),
		WeakenedTests: fromProject(weakened),
		Lines:         max(diff.Lines, takenBack.Lines),
	}, nil
}
