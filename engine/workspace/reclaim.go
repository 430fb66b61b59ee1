package workspace

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"sluice/engine/git"
	"sluice/engine/home"
	"sluice/engine/sandbox"
	"sluice/engine/workspace/files"
	"sluice/engine/workspace/pool"
)

// Reclaim removes the workspace of a run that has ended. A worktree's files are snapshotted first, and stay reachable by Ref.
// Without isLatest, the files here are not the run's last, and are not snapshotted.
func (w *Workspace) Reclaim(ctx context.Context, isLatest bool) error {
	defer w.Unlock()
	if w.Hold() && isLatest {
		if err := w.remove(ctx, w.slot); err != nil {
			return err
		}
		w.Unlock()
	}
	if err := w.markReclaimed(); err != nil {
		return err
	}
	return w.removeFiles()
}

// removeFiles removes all that it can, even after an error.
func (w *Workspace) removeFiles() error {
	defer w.Unlock()
	var slotErr error
	if w.Hold() {
		slotErr = removeSlot(w.slot)
	}
	return errors.Join(slotErr,
		sandbox.RemoveAll(w.evictedDir()),
		sandbox.RemoveAll(w.home.Workspace(w.Owner)),
		sandbox.RemoveAll(w.home.ToolLayer(w.Owner)),
	)
}

// Forget removes the workspace of a run that is itself being removed, with the ref that keeps its snapshots.
func (w *Workspace) Forget(ctx context.Context) error {
	if err := w.removeFiles(); err != nil {
		return err
	}
	hasRepository := files.Exists(w.home.Repository(w.project)) || home.IsRemote(w.project) && files.Exists(w.home.Folder(w.project))
	if !hasRepository {
		return nil
	}
	if err := w.open(ctx); err != nil && !errors.Is(err, git.ErrNoSource) {
		return err
	}
	return w.own.DeleteRef(ctx, Ref(w.Owner))
}

func (w *Workspace) markReclaimed() error {
	if err := os.WriteFile(w.home.Reclaimed(w.Owner), nil, 0o600); err != nil {
		return err
	}
	return os.RemoveAll(w.home.Index(w.Owner))
}

func (w *Workspace) hasReclaimedMark() bool { return files.Exists(w.home.Reclaimed(w.Owner)) }

// IsReclaimed reports whether the files of a run that has ended are no longer in its workspace.
func (w *Workspace) IsReclaimed() bool {
	if w.hasReclaimedMark() {
		return true
	}
	if w.slotName() == "" {
		return false
	}
	slot := w.ownSlot()
	return slot == nil || isEmpty(slot.Dir)
}

// IsRestored reports whether the worktree has yet to be made again after a restore.
func (w *Workspace) IsRestored() bool { return files.Exists(w.home.Restored(w.Owner)) }

// Holders lists the runs that have files in a project's pool, and says of each whether its slot is free for the next run.
func Holders(dir home.Dir, project string) map[string]bool {
	slots := PoolOf(dir, project)
	isFree := map[string]bool{}
	for _, slot := range slots.All() {
		isFree[slot.Holder.Run] = slot.Use == pool.Free
	}
	entries, _ := os.ReadDir(slots.Dir) // Before the first run there is no pool.
	for _, entry := range entries {
		if run, isEvicted := strings.CutSuffix(entry.Name(), evictedSuffix); isEvicted {
			isFree[run] = false
		}
	}
	return isFree
}

// Tidy removes from a project's pool what belongs to no run, and packs Sluice's repository if that is due.
func Tidy(ctx context.Context, dir home.Dir, project string) error {
	w := &Workspace{home: dir, project: project}
	whileIdle(w.pool().All(), func(slot *pool.Slot) error {
		if w.holderOf(slot) != nil {
			return nil
		}
		return removeSlot(slot)
	})
	notes, _ := fs.Glob(os.DirFS(w.pool().Dir), "*"+commitSuffix) // The pattern is valid.
	for _, name := range notes {
		const longestDelay = 7 * 24 * time.Hour
		path := filepath.Join(w.pool().Dir, name)
		if info, err := os.Stat(path); err == nil && time.Since(info.ModTime()) > longestDelay {
			_ = os.Remove(path) // The next time will do.
		}
	}
	if !files.Exists(dir.Repository(project)) {
		return nil
	}
	if err := w.open(ctx); err != nil {
		return err
	}
	return w.own.Tidy(ctx)
}
