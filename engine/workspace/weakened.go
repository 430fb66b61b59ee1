package workspace

import (
	"context"
	"slices"

	"sluice/engine/git"
	"sluice/policies"
	"sluice/policies/weakening"
)

// What is read of one change. A file that outgrows the first limit counts as emptied, and more files than the second ask by their lines.
const (
	largestTestFile = 1 << 20
	mostTestFiles   = 500
)

// WeakenedTests lists the files in which the change from one tree to another weakens tests, with paths from the project's folder.
func (w *Workspace) WeakenedTests(ctx context.Context, from, to string, diff git.Diff) ([]string, error) {
	files, err := WeakenedTests(ctx, w.snapshots(), from, to, diff)
	for i, file := range files {
		files[i] = relative(w.Prefix, file)
	}
	return files, err
}

// WeakenedTests reads the test files of a diff between two trees, and lists those that check less than before.
// A test file that is deleted is not among them, since rules have a list of those.
func WeakenedTests(ctx context.Context, repo git.Repo, from, to string, diff git.Diff) ([]string, error) {
	concernsTests := func(file string) bool { return weakening.Concerns(file, policies.IsTestFile(file)) }
	if !slices.ContainsFunc(diff.Files, concernsTests) {
		return nil, nil
	}
	changes, err := repo.Changes(ctx, from, to)
	if err != nil {
		return nil, err
	}
	changes = slices.DeleteFunc(changes, func(change git.FileChange) bool { return !concernsTests(change.Path) })
	changes = changes[:min(len(changes), mostTestFiles)]
	contents, err := contentsOf(ctx, repo, changes)
	if err != nil {
		return nil, err
	}
	var edits []weakening.Edit
	isDeletedTest := map[string]bool{}
	for _, change := range changes {
		edit := weakening.Edit{Path: change.Path, Before: contents[change.Before], After: contents[change.After]}
		edit.IsTestFile = policies.IsTestFile(change.Path)
		edits = append(edits, edit)
		isDeletedTest[change.Path] = change.IsDeleted && edit.IsTestFile
	}
	return slices.DeleteFunc(weakening.Find(edits), func(file string) bool { return isDeletedTest[file] }), nil
}

// contentsOf returns both sides of some changes, by blob. One that is too large is nil.
func contentsOf(ctx context.Context, repo git.Repo, changes []git.FileChange) (map[string][]byte, error) {
	var blobs []string
	for _, change := range changes {
		blobs = append(blobs, change.Before, change.After)
	}
	blobs = slices.DeleteFunc(blobs, func(id string) bool { return id == "" })
	contents := map[string][]byte{}
	err := repo.ReadObjects(ctx, blobs, largestTestFile, func(id string, content []byte) error {
		contents[id] = content
		return nil
	})
	return contents, err
}
