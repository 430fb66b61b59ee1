package workspace

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"sluice/engine/home"
	"sluice/engine/sandbox"
	"sluice/engine/workspace/files"
	"sluice/engine/workspace/pool"
)

// removedFile is a file that git can write again. It gets its time back, or a build tool would take all that was built for stale.
type removedFile struct {
	Name     string
	Modified int64
}

func (w *Workspace) removedList() string { return w.slot.Data("removed") }

// compact removes the files of a waiting run that are as they were checked out, and the clone's history. All else stays where it is.
// The slot stays the run's, so that no path which the run has stored ever leads to another run's files.
func (w *Workspace) compact(ctx context.Context) error {
	if _, err := w.Snapshot(ctx); err != nil || w.slot.Tree == "" {
		return err
	}
	removable, err := w.unchangedFiles(ctx)
	if err != nil {
		return err
	}
	if err := w.writeRemovedList(removable); err != nil {
		return err
	}
	w.slot.IsCompact = true
	w.slot.Remainder = ""
	if err := w.slot.Save(); err != nil {
		return err
	}
	for _, file := range removable {
		// The folder goes with its last file.
		for name := file.Name; name != "." && os.Remove(filepath.Join(w.slot.Dir, name)) == nil; {
			name = filepath.Dir(name)
		}
	}
	if err := w.clone().DropHistory(); err != nil {
		return err
	}
	for _, path := range []string{w.repo.Index, w.slotRepo().Index, w.slot.Data(cachesDir), w.slot.Data(toolsDir)} {
		if err := sandbox.RemoveAll(path); err != nil {
			return err
		}
	}
	w.slot.Remainder = remainderOf(w.slot)
	return w.slot.Save()
}

func (w *Workspace) unchangedFiles(ctx context.Context) (unchanged []removedFile, err error) {
	tree, err := w.own.ListTree(ctx, w.slot.Tree)
	if err != nil {
		return nil, err
	}
	changed, err := w.slotRepo().Changed(ctx)
	if err != nil || !files.Exists(w.slotRepo().Index) {
		return nil, err
	}
	slices.Sort(changed)
	for _, entry := range tree {
		// The attributes stay, since a file must be written again under the attributes that it had.
		if _, hasChanged := slices.BinarySearch(changed, entry.Path); hasChanged || !entry.IsRegular || isAttributesFile(entry) {
			continue
		}
		stamp, err := files.StampOf(filepath.Join(w.slot.Dir, entry.Path))
		if err != nil {
			return nil, err
		}
		unchanged = append(unchanged, removedFile{Name: entry.Path, Modified: stamp.Modified})
	}
	return unchanged, nil
}

// writeRemovedList waits for the disk, since without the list those files would count as deleted.
func (w *Workspace) writeRemovedList(removed []removedFile) error {
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	encodeErr := gob.NewEncoder(packer).Encode(removed)
	if err := errors.Join(encodeErr, packer.Close(), os.RemoveAll(w.removedList())); err != nil {
		return err
	}
	return home.WriteOnce(w.removedList(), packed.Bytes())
}

func (w *Workspace) readRemovedList() (removed []removedFile, err error) {
	packed, err := os.ReadFile(w.removedList())
	if err != nil {
		return nil, err
	}
	unpacker, err := gzip.NewReader(bytes.NewReader(packed))
	if err == nil {
		err = gob.NewDecoder(unpacker).Decode(&removed)
	}
	if err != nil {
		return nil, fmt.Errorf("reading the list of removed files: %w", err)
	}
	return removed, nil
}

// remainderOf returns a digest of what a compact slot holds outside its caches and .git. It is "" if that cannot be read.
func remainderOf(slot *pool.Slot) string {
	elsewhere := files.NewLayout(nil)
	for _, cache := range slot.Caches {
		for _, name := range cache.Paths {
			elsewhere.AddOpaque(name)
		}
	}
	names, err := elsewhere.Strays(slot.Dir, 0)
	if err != nil {
		return ""
	}
	stamps, err := files.Scan(slot.Dir, names)
	if err != nil {
		return ""
	}
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, stamps)))
}

func (w *Workspace) isAsCompacted() bool {
	return w.slot.Remainder != "" && w.slot.Remainder == remainderOf(w.slot)
}

// expand undoes compact.
func (w *Workspace) expand(ctx context.Context) error {
	removed, err := w.readRemovedList()
	if err != nil {
		return err
	}
	// A file that is there again is a person's work, unless an earlier try was cut off and may have left it half written.
	if w.slot.Remainder != "" {
		removed = slices.DeleteFunc(removed, func(file removedFile) bool { return files.Exists(filepath.Join(w.slot.Dir, file.Name)) })
		if err := w.writeRemovedList(removed); err != nil {
			return err
		}
		w.slot.Remainder = ""
		if err := w.slot.Save(); err != nil {
			return err
		}
	}
	if err := w.writeAgain(ctx, removed); err != nil {
		return err
	}
	if err := w.repo.SeedIndex(w.slotRepo().Index); err != nil {
		return err
	}
	if err := w.repo.ReadTree(ctx, w.last.Tree); err != nil {
		return err
	}
	if err := w.clone().RepairHistory(ctx); err != nil {
		return err
	}
	w.isIndexCurrent = false
	w.slot.IsCompact = false
	return w.slot.Save()
}

func (w *Workspace) writeAgain(ctx context.Context, removed []removedFile) error {
	repo := w.slotRepo()
	if err := errors.Join(os.RemoveAll(repo.Index), os.RemoveAll(repo.Index+".lock")); err != nil {
		return err
	}
	if err := repo.ReadTree(ctx, w.slot.Tree); err != nil {
		return err
	}
	names := make([]string, len(removed))
	for i, file := range removed {
		names[i] = file.Name
	}
	if err := repo.WriteFiles(ctx, names); err != nil {
		return err
	}
	for _, file := range removed {
		if err := os.Chtimes(filepath.Join(w.slot.Dir, file.Name), time.Time{}, time.Unix(0, file.Modified)); err != nil {
			return err
		}
	}
	return repo.Refresh(ctx)
}

// dropCaches removes the cache paths of a compact slot.
func dropCaches(slot *pool.Slot) error {
	wasAsCompacted := slot.Remainder == remainderOf(slot)
	slot.HasLostCaches = true
	if err := slot.Save(); err != nil {
		return err
	}
	if err := dropCachesFromBackup(slot); err != nil {
		return err
	}
	for _, cache := range slot.Caches {
		for _, name := range cache.Paths {
			if err := files.Remove(slot.Dir, name); err != nil {
				return err
			}
		}
	}
	slot.Caches = nil
	if wasAsCompacted {
		slot.Remainder = remainderOf(slot)
	}
	return slot.Save()
}
