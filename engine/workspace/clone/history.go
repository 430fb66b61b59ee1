package clone

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"sluice/engine/workspace/files"
)

const (
	// stagingDir, among a slot's data, is a folder of objects that git may trust. Packs lie there while the clone is written.
	stagingDir = "objects"
	packsDir   = files.GitDir + "/objects/pack"
	// Each new commit adds a pack of three files at most. Beyond this many files, one pack replaces them all.
	mostPackFiles = 150
)

// history lists the packs that hold a clone's copy of the project's history.
type history struct {
	clone Clone
	// Tips are the objects whose history the packs hold, as of a generation of Sluice's repository.
	Tips       []string            `json:"tips"`
	Generation string              `json:"generation"`
	Packs      map[string]packFile `json:"packs"`
}

type packFile struct {
	Stamp files.Stamp `json:"stamp"`
	Sum   []byte      `json:"sum"`
}

func (h *history) file() string    { return h.clone.Slot.Data("history.json") }
func (h *history) staging() string { return filepath.Join(h.clone.Slot.Data(stagingDir), "pack") }
func (h *history) inClone() string { return filepath.Join(h.clone.Slot.Dir, packsDir) }

func (c Clone) readHistory() *history {
	h := &history{clone: c, Packs: map[string]packFile{}}
	data, _ := os.ReadFile(h.file())
	_ = json.Unmarshal(data, h) // Without its list, the history is copied again.
	return h
}

func (h *history) save() error {
	data, _ := json.Marshal(h) // It is plain data.
	return os.WriteFile(h.file(), data, 0o600)
}

// isIntact reports whether the clone has the packs as they were written. Git touches a pack when a step stores what that holds.
func (h *history) isIntact() bool {
	if len(h.Packs) == 0 || !files.IsWithin(h.clone.Slot.Dir, packsDir+"/") {
		return false
	}
	for name, pack := range h.Packs {
		path := filepath.Join(h.inClone(), name)
		stamp, err := files.StampOf(path)
		if err != nil || stamp != pack.Stamp && (stamp.Mode != pack.Stamp.Mode || !bytes.Equal(files.Sum(path), pack.Sum)) {
			return false
		}
	}
	return true
}

// takeHistory moves the packs out of the clone. If they are not all as they should be, the history has none.
func (c Clone) takeHistory() (*history, error) {
	h := c.readHistory()
	if err := os.RemoveAll(c.Slot.Data(stagingDir)); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(h.staging(), fs.ModePerm); err != nil {
		return nil, err
	}
	if !h.isIntact() || h.Generation != c.Own.Generation() || len(h.Packs) > mostPackFiles {
		clear(h.Packs)
	}
	for name := range h.Packs {
		// A step may have closed the folder.
		if os.Rename(filepath.Join(h.inClone(), name), filepath.Join(h.staging(), name)) != nil {
			clear(h.Packs)
			return h, h.discard()
		}
	}
	return h, nil
}

// discard removes the packs that have been taken.
func (h *history) discard() error {
	clear(h.Packs)
	if err := os.RemoveAll(h.staging()); err != nil {
		return err
	}
	return os.Mkdir(h.staging(), fs.ModePerm)
}

// extend adds the history of some objects to the packs that have been taken.
func (h *history) extend(ctx context.Context, tips []string) error {
	slices.Sort(tips)
	tips = slices.DeleteFunc(slices.Compact(tips), func(id string) bool { return id == "" })
	known := h.Tips
	if len(h.Packs) == 0 {
		known = nil
	}
	wanted := slices.DeleteFunc(slices.Clone(tips), func(id string) bool {
		_, isKnown := slices.BinarySearch(known, id)
		return isKnown
	})
	if len(wanted) == 0 {
		return nil
	}
	err := h.clone.Own.CopyObjects(ctx, h.clone.Slot.Data(stagingDir), wanted, known)
	if err != nil {
		return fmt.Errorf("copying the history: %w", err)
	}
	h.Tips = tips
	h.Generation = h.clone.Own.Generation()
	entries, err := os.ReadDir(h.staging())
	for _, entry := range entries {
		if _, isKnown := h.Packs[entry.Name()]; !isKnown {
			h.Packs[entry.Name()] = packFile{Sum: files.Sum(filepath.Join(h.staging(), entry.Name()))}
		}
	}
	return err
}

// giveBack moves all that is in the staging folder into the clone.
func (h *history) giveBack() error {
	if err := files.MakeFolder(h.clone.Slot.Dir, packsDir); err != nil {
		return err
	}
	entries, err := os.ReadDir(h.staging())
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if err := files.Move(h.staging(), h.inClone(), entry.Name()); err != nil {
			return err
		}
	}
	for name, pack := range h.Packs {
		if pack.Stamp, err = files.StampOf(filepath.Join(h.inClone(), name)); err != nil {
			return err
		}
		h.Packs[name] = pack
	}
	return h.save()
}

// HistoryFiles lists the paths of the packs that hold the project's history.
func (c Clone) HistoryFiles() (names []string) {
	for name := range c.readHistory().Packs {
		names = append(names, packsDir+"/"+name)
	}
	return names
}

// DropHistory removes those packs, and leaves what steps have stored.
func (c Clone) DropHistory() error {
	h, err := c.takeHistory()
	if err != nil {
		return err
	}
	if err := h.discard(); err != nil {
		return err
	}
	return h.save()
}

// RepairHistory brings those packs back, if they have been removed or changed.
func (c Clone) RepairHistory(ctx context.Context) error {
	if c.readHistory().isIntact() {
		return nil
	}
	for _, name := range c.HistoryFiles() {
		if err := files.Remove(c.Slot.Dir, name); err != nil {
			return err
		}
	}
	h, err := c.takeHistory()
	if err != nil {
		return err
	}
	// A branch that was rewritten long ago is no longer in Sluice's repository.
	exists, err := c.Own.Existing(ctx, h.Tips)
	if err != nil {
		return err
	}
	if err := h.extend(ctx, slices.Collect(maps.Keys(exists))); err != nil {
		return err
	}
	return h.giveBack()
}

// Exchange lets a function move the .git folder away, or put another in its place. The project's history stays.
func (c Clone) Exchange(move func() error) error {
	h, err := c.takeHistory()
	if err != nil {
		return err
	}
	if err := move(); err != nil {
		return err
	}
	return h.giveBack()
}
