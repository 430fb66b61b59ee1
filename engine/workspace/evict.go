package workspace

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"sluice/engine/home"
	"sluice/engine/sandbox"
	"sluice/engine/workspace/files"
	"sluice/engine/workspace/pool"
)

const evictedSuffix = ".evicted"

// evictedDir holds the files outside a failed run's tree, from its eviction until it is resumed.
func (w *Workspace) evictedDir() string { return filepath.Join(w.pool().Dir, w.Owner+evictedSuffix) }

// The folder holds the files, the name of the slot that they come from, and a mark if an agent has worked on them.
const (
	evictedFiles = "files"
	evictedFrom  = "slot"
	evictedAgent = "agent"
)

// evict frees a locked slot whose holder has ended. The holder's edits are snapshotted, and its other files are set aside.
func (w *Workspace) evict(ctx context.Context, slot *pool.Slot) error {
	if holder := w.holderOf(slot); holder != nil && !isEmpty(slot.Dir) {
		if err := holder.setOwnFilesAside(ctx); err != nil {
			return err
		}
	}
	slot.Use = pool.Free
	return slot.Save()
}

func (w *Workspace) setOwnFilesAside(ctx context.Context) error {
	if err := w.giveUpFiles(ctx); err != nil {
		return err
	}
	tree, err := w.own.ListTree(ctx, w.last.Tree)
	if err != nil {
		return err
	}
	if !w.slot.Holder.Ships {
		if err := w.parkCaches(); err != nil {
			return err
		}
	}
	w.slot.Caches = nil
	strays, err := files.NewLayout(tree).Strays(w.slot.Dir, 0)
	if err != nil {
		return err
	}
	aside := filepath.Join(w.evictedDir(), evictedFiles)
	if err := os.MkdirAll(aside, home.Private); err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(w.evictedDir(), evictedFrom), []byte(w.slot.Name), 0o600); err != nil {
		return err
	}
	if w.hasMark(notesFile) {
		if err := os.WriteFile(filepath.Join(w.evictedDir(), evictedAgent), nil, 0o600); err != nil {
			return err
		}
	}
	// Code that nobody has approved may have written .git, and so a run that comes back gets a new one.
	if !w.slot.IsTainted && !files.Exists(filepath.Join(aside, files.GitDir)) {
		strays = append(strays, files.GitDir)
	}
	return w.clone().Exchange(func() error { return moveAll(w.slot.Dir, aside, strays) })
}

func moveAll(from, to string, names []string) error {
	for _, name := range names {
		if err := files.Move(from, to, name); err != nil {
			return err
		}
	}
	return nil
}

// giveUpFiles takes the last snapshot, and marks the workspace as reclaimed.
// If the mark is there already, a removal was cut off, and what is left must not be taken for the run's files.
func (w *Workspace) giveUpFiles(ctx context.Context) error {
	if w.hasReclaimedMark() {
		return w.attach(ctx)
	}
	if _, err := w.Snapshot(ctx); err != nil {
		return err
	}
	return w.markReclaimed()
}

// bringBackEvicted gives a run the files that were set aside at its eviction. It reports whether there were some that it cannot have.
// Such files can hold the path of their workspace, and at another path they would lead to the files of another run.
func (w *Workspace) bringBackEvicted() (areLost bool, err error) {
	aside := filepath.Join(w.evictedDir(), evictedFiles)
	from, _ := os.ReadFile(filepath.Join(w.evictedDir(), evictedFrom)) // Most runs have never been evicted.
	if string(from) != w.slot.Name {
		entries, _ := os.ReadDir(aside)
		areLost = slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return entry.Name() != files.GitDir })
		return areLost, errors.Join(os.RemoveAll(w.generated.file), os.RemoveAll(w.home.Baseline(w.Owner)))
	}
	err = w.clone().Exchange(func() error {
		if err := files.Move(aside, w.slot.Dir, files.GitDir); err != nil {
			return err
		}
		return moveInto(aside, w.slot.Dir)
	})
	if err != nil {
		return false, err
	}
	if err := w.generated.load(w.generated.file); err != nil {
		return false, err
	}
	// Notes with no backup tell the next agent that it is not the first.
	if files.Exists(filepath.Join(w.evictedDir(), evictedAgent)) {
		if err := os.MkdirAll(w.slot.Data(backupDir), home.Private); err != nil {
			return false, err
		}
		if err := writeNotes(w.slot, backupNotes{}); err != nil {
			return false, err
		}
	}
	return false, sandbox.RemoveAll(w.evictedDir())
}

// remove deletes a locked slot whose holder has ended, with its caches. The holder's edits are snapshotted first.
func (w *Workspace) remove(ctx context.Context, slot *pool.Slot) error {
	if holder := w.holderOf(slot); holder != nil && !holder.hasReclaimedMark() && !isEmpty(slot.Dir) {
		if err := holder.giveUpFiles(ctx); err != nil {
			return err
		}
	}
	return removeSlot(slot)
}

func removeSlot(slot *pool.Slot) error {
	for _, path := range (&Workspace{slot: slot}).asidePaths() {
		if err := sandbox.RemoveAll(path); err != nil {
			return err
		}
	}
	return slot.Remove()
}
