package workspace

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"sluice/engine/flow"
	"sluice/engine/home"
	"sluice/engine/workspace/files"
)

// markedFiles are the parts of a .git folder that say where it stands.
var markedFiles = []string{"HEAD", "index", "packed-refs", "refs"}

// Mark remembers the worktree's HEAD, refs and index before a step that may be undone, which could commit what it changes.
func (w *Workspace) Mark(step string) error {
	if w.slot == nil {
		return nil
	}
	gitDir := filepath.Join(w.slot.Dir, files.GitDir)
	mark := w.home.Mark(w.Owner, step)
	if err := os.RemoveAll(mark); err != nil || !files.IsFolder(gitDir) {
		return err
	}
	return copyMarked(gitDir, mark)
}

func (w *Workspace) returnToMark(step string) error {
	mark := w.home.Mark(w.Owner, step)
	if w.slot == nil || !files.IsFolder(mark) {
		return nil
	}
	if err := files.MakeFolder(w.slot.Dir, files.GitDir); err != nil {
		return err
	}
	return copyMarked(mark, filepath.Join(w.slot.Dir, files.GitDir))
}

func copyMarked(from, to string) error {
	stamps, err := files.Scan(from, markedFiles)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(to, home.Private); err != nil {
		return err
	}
	for _, name := range markedFiles {
		if err := files.Remove(to, name); err != nil {
			return err
		}
	}
	return files.CopyAll(from, to, stamps)
}

// A restored .gitignore can bring files to light that the next round removes.
const restoreRounds = 8

// Restore puts back the files of a tree, and what Mark remembered. What it replaces stays in a snapshot.
func (w *Workspace) Restore(ctx context.Context, tree, step string) error {
	if err := w.BringBack(ctx, tree); err != nil {
		return err
	}
	return w.returnToMark(step)
}

// Rebase switches to a tree, and has the git of a step see it as a change on top of a commit.
func (w *Workspace) Rebase(ctx context.Context, tree string, onto flow.Snapshot) error {
	if err := w.Switch(ctx, tree); err != nil {
		return err
	}
	w.slot.Clone.Head = onto.Commit
	w.slot.Clone.Staged = onto.Tree
	return w.writeClone(ctx)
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
		if w.slot != nil && w.slot.IsCompact {
			if err := w.expand(ctx); err != nil {
				return err
			}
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
