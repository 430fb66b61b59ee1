package archive

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

const draftPrefix = ".sluice-backup-draft-"

// draft is an archive that is not whole yet. It holds the keys, so a backup that is killed must not leave it lying about.
type draft struct {
	*os.File
	// hasName is set where the file system cannot keep a file without a name.
	hasName bool
}

func newDraft(dir string) (draft, error) {
	removeAbandoned(dir)
	if file, err := createUnnamed(dir); err == nil {
		return draft{File: file}, nil
	}
	return newNamedDraft(dir)
}

// newNamedDraft locks the draft for as long as this process lives, which tells it from an abandoned one.
func newNamedDraft(dir string) (draft, error) {
	file, err := os.CreateTemp(dir, draftPrefix)
	if err != nil {
		return draft{}, err
	}
	_ = syscall.Flock(int(file.Fd()), syscall.LOCK_EX) // Where nothing can be locked, nothing is taken for abandoned.
	return draft{File: file, hasName: true}, nil
}

// removeAbandoned does what it can: a draft that stays is no reason to make no backup.
func removeAbandoned(dir string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), draftPrefix) || !entry.Type().IsRegular() {
			continue
		}
		file, err := os.OpenFile(filepath.Join(dir, entry.Name()), os.O_RDWR, 0)
		if err != nil {
			continue
		}
		if syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) == nil {
			_ = os.Remove(file.Name())
		}
		_ = file.Close()
	}
}

// publish gives the draft its final name.
func (d draft) publish(path string) error {
	if d.hasName {
		return os.Rename(d.Name(), path)
	}
	return linkUnnamed(d.File, path)
}

// discard leaves nothing of a draft that was not published.
func (d draft) discard() {
	if d.hasName {
		_ = os.Remove(d.Name()) // After publish, the name is gone already.
	}
	_ = d.Close()
}
