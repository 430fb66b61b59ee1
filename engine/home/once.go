package home

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// WriteOnce makes a file that only its owner can read, whole or not at all, unless it exists. Of two that do so at once, one wins.
func WriteOnce(file string, data []byte) error {
	draft, err := os.CreateTemp(filepath.Dir(file), "key-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(draft.Name())
	defer draft.Close()
	if _, err := draft.Write(data); err != nil {
		return err
	}
	if err := draft.Sync(); err != nil {
		return err
	}
	if err := os.Link(draft.Name(), file); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	// A key must be on disk before anything that is sealed or signed with it.
	dir, err := os.Open(filepath.Dir(file))
	if err != nil {
		return err
	}
	defer dir.Close()
	return dir.Sync()
}
