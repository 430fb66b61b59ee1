package workspace

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"

	"sluice/engine/git"
	"sluice/engine/sandbox"
	"sluice/templates"
)

// Reclaim removes the workspace of a run that has ended. A worktree's files are snapshotted first, and stay reachable by Ref.
func (w *Workspace) Reclaim(ctx context.Context, wasPrepared bool) error {
	dir := w.home.Workspace(w.Owner)
	if w.Kind != templates.Worktree {
		return errors.Join(os.WriteFile(w.home.Reclaimed(w.Owner), nil, 0o600), sandbox.RemoveAll(dir))
	}
	// With the mark there, a removal was broken off, and what is left must not be taken for the run's files.
	if !w.IsReclaimed() {
		_, err := w.Snapshot(ctx)
		if _, gone := os.Stat(w.project); err != nil && wasPrepared && gone == nil && !errors.Is(err, git.ErrNoRepository) {
			return err
		}
		if err := os.WriteFile(w.home.Reclaimed(w.Owner), nil, 0o600); err != nil {
			return err
		}
	}
	if checkout, err := git.Find(ctx, w.project); err == nil {
		if err := w.unregister(checkout); err != nil {
			return err
		}
	}
	// All that can be removed is removed, even after an error.
	forgetErr := w.forgetLeftovers()
	return errors.Join(sandbox.RemoveAll(dir), forgetErr, os.RemoveAll(w.home.Index(w.Owner)))
}

func (w *Workspace) unregister(checkout git.Repo) error {
	guard := flock.New(w.home.WorktreeLock())
	if err := guard.Lock(); err != nil {
		return fmt.Errorf("locking the list of worktrees: %w", err)
	}
	return errors.Join(os.RemoveAll(filepath.Join(checkout.CommonDir, "worktrees", w.Owner)), guard.Close())
}

// Forget removes the workspace of a run that is itself being removed, with the ref that keeps its snapshots.
func (w *Workspace) Forget(ctx context.Context) error {
	if w.Kind != templates.NoWorkspace {
		// A repository that is gone has taken the ref with it.
		if checkout, err := git.Find(ctx, w.project); err == nil {
			if err := w.unregister(checkout); err != nil {
				return err
			}
			if err := checkout.DeleteRef(ctx, Ref(w.Owner)); err != nil {
				return err
			}
		}
	}
	forgetErr := w.forgetLeftovers()
	return errors.Join(sandbox.RemoveAll(w.home.Workspace(w.Owner)), forgetErr)
}

// IsReclaimed reports whether the worktree has been removed.
func (w *Workspace) IsReclaimed() bool {
	_, err := os.Stat(w.home.Reclaimed(w.Owner))
	return err == nil
}

// IsRestored reports whether the worktree has yet to be made again after a restore.
func (w *Workspace) IsRestored() bool {
	_, err := os.Stat(w.home.Restored(w.Owner))
	return err == nil
}
