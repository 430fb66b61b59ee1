package workspace

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"sluice/engine/git"
	"sluice/templates"
)

// stepRepo returns the worktree as the git of a step sees it, without trusting its .git file.
func (w *Workspace) stepRepo(ctx context.Context) (git.Repo, error) {
	dir, err := w.repo.Path(ctx, filepath.Join("worktrees", w.Owner))
	return git.Repo{GitDir: dir, WorkTree: w.repo.WorkTree, Index: filepath.Join(dir, "index"), Mark: w.repo.Mark}, err
}

// Mark remembers the worktree's HEAD and index before a step that may be undone, which could commit what it changes.
func (w *Workspace) Mark(ctx context.Context, step string) error {
	if w.Kind != templates.Worktree {
		return nil
	}
	own, err := w.stepRepo(ctx)
	if err != nil {
		return err
	}
	head, _, err := own.Resolve(ctx, "HEAD")
	if err != nil {
		return nil //nolint:nilerr // On a branch with no commit yet there is nothing to go back to.
	}
	mark := w.home.Mark(w.Owner, step)
	if err := (git.Repo{Index: mark + ".index"}).SeedIndex(own.Index); err != nil {
		return err
	}
	return os.WriteFile(mark, []byte(head), 0o600)
}

// A restored .gitignore can bring files to light that the next round removes.
const restoreRounds = 8

// Restore puts back the files of a tree, and what Mark remembered. What it replaces stays in a snapshot.
func (w *Workspace) Restore(ctx context.Context, tree, step string) error {
	if err := w.BringBack(ctx, tree); err != nil {
		return err
	}
	return w.returnToMark(ctx, step)
}

// Rebase switches to a tree, and has the git of a step see it as a change on top of a commit.
func (w *Workspace) Rebase(ctx context.Context, tree, onto string) error {
	own, err := w.stepRepo(ctx)
	if err != nil {
		return err
	}
	if err := w.Switch(ctx, tree); err != nil {
		return err
	}
	return own.ResetTo(ctx, onto)
}

// Switch makes the files those of a tree.
func (w *Workspace) Switch(ctx context.Context, tree string) error {
	for range restoreRounds {
		now, err := w.Snapshot(ctx)
		if err != nil {
			return err
		}
		if now.Tree == tree {
			return nil
		}
		if err := w.provideContent(ctx, tree); err != nil {
			return err
		}
		w.isIndexCurrent = false
		w.written = nil
		if err := w.repo.Restore(ctx, tree); err != nil {
			return err
		}
	}
	return errors.New("the files could not be put back as they were")
}

func (w *Workspace) returnToMark(ctx context.Context, step string) error {
	mark := w.home.Mark(w.Owner, step)
	head, err := os.ReadFile(mark)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	own, err := w.stepRepo(ctx)
	if err != nil {
		return err
	}
	if err := own.SeedIndex(mark + ".index"); err != nil {
		return err
	}
	return own.ReturnTo(ctx, string(head))
}
