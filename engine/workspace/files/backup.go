package files

import (
	"bytes"
	"encoding/gob"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"sluice/engine/sandbox"
)

// Backup is a copy of some entries of a workspace, from which they can be put back as they were.
type Backup struct {
	// Root is the workspace, and Dir the folder that the backup has to itself.
	Root, Dir string
}

func (b Backup) copies() string   { return filepath.Join(b.Dir, "files") }
func (b Backup) manifest() string { return filepath.Join(b.Dir, "stamps") }

// Save makes the backup one of the stamped entries. It copies only those that have changed since the last time.
func (b Backup) Save(now Stamps) error {
	saved, err := b.Saved()
	// Without its manifest, a backup is one that was cut off.
	if err != nil {
		saved = Stamps{}
		if err := sandbox.RemoveAll(b.Dir); err != nil {
			return err
		}
	}
	if err := errors.Join(os.MkdirAll(b.copies(), 0o700), os.RemoveAll(b.manifest())); err != nil {
		return err
	}
	for name := range saved {
		if _, remains := now[name]; !remains {
			if err := Remove(b.copies(), name); err != nil {
				return err
			}
		}
	}
	changed := maps.Clone(now)
	maps.DeleteFunc(changed, func(name string, stamp Stamp) bool { return saved[name] == stamp })
	if err := CopyAll(b.Root, b.copies(), changed); err != nil {
		return err
	}
	var encoded bytes.Buffer
	if err := gob.NewEncoder(&encoded).Encode(now); err != nil {
		return fmt.Errorf("listing the files of the backup: %w", err)
	}
	return os.WriteFile(b.manifest(), encoded.Bytes(), 0o600)
}

// Update is Save for some paths only. The backup keeps what it has of all others.
func (b Backup) Update(now Stamps, isUpdated func(name string) bool) error {
	wanted, err := b.Saved()
	if err != nil {
		return err
	}
	maps.DeleteFunc(wanted, func(name string, _ Stamp) bool { return isUpdated(name) })
	for name := range now {
		if !isUpdated(name) {
			continue
		}
		for ; name != "."; name = filepath.Dir(name) {
			if stamp, isStamped := now[name]; isStamped {
				wanted[name] = stamp
			}
		}
	}
	return b.Save(wanted)
}

// Saved returns the stamps of what the backup holds. It fails if there is no backup, or if its making was cut off.
func (b Backup) Saved() (saved Stamps, err error) {
	encoded, err := os.ReadFile(b.manifest())
	if err != nil {
		return nil, err
	}
	if err := gob.NewDecoder(bytes.NewReader(encoded)).Decode(&saved); err != nil {
		return nil, fmt.Errorf("reading the list of the backup's files: %w", err)
	}
	return saved, nil
}

// Restore undoes all that has happened since Save, given the stamps as they are now. It leaves alone the paths that stay.
// It lists the files that it has removed or put back.
func (b Backup) Restore(now Stamps, stays func(name string) bool) (undone []string, err error) {
	saved, err := b.Saved()
	if err != nil {
		return nil, err
	}
	undone, err = b.removeNew(saved, now, stays)
	if err != nil {
		return nil, err
	}
	for _, name := range saved.Names() {
		stamp := saved[name]
		// If the folder of an entry has gone from the tree, a fresh clone would not have the entry either.
		if stamp == now[name] || stays(name) || !IsWithin(b.Root, name) {
			continue
		}
		if err := Copy(b.copies(), b.Root, name, stamp); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		if !stamp.Mode.IsDir() {
			undone = append(undone, name)
		}
	}
	slices.Sort(undone)
	return undone, nil
}

func (b Backup) removeNew(saved, now Stamps, stays func(name string) bool) (removed []string, err error) {
	needed := NewLayout(nil)
	for name, stamp := range now {
		if stays(name) {
			needed.AddFile(name)
		} else if stamp.Mode.IsDir() && stamp.Mode&0o200 == 0 {
			_ = os.Chmod(filepath.Join(b.Root, name), stamp.Mode|0o700) // If this fails, so does a removal in the folder.
		}
	}
	for _, name := range now.Names() {
		if _, wasThere := saved[name]; wasThere || needed.Has(name) {
			continue
		}
		if err := Remove(b.Root, name); err != nil {
			return nil, err
		}
		if !now[name].Mode.IsDir() {
			removed = append(removed, name)
		}
	}
	return removed, nil
}
