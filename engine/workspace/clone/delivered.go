package clone

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"

	"sluice/engine/git"
	"sluice/engine/workspace/files"
)

// Receive gives the clone a commit that Sluice has made, and leaves all else as steps have left it. It may be called while they run.
func (c Clone) Receive(ctx context.Context, commit string) error {
	incoming := c.Slot.Data("incoming")
	defer os.RemoveAll(incoming)
	packs := filepath.Join(incoming, "pack")
	if err := os.MkdirAll(packs, fs.ModePerm); err != nil {
		return err
	}
	known, err := c.Own.Existing(ctx, c.readHistory().Tips)
	if err != nil {
		return err
	}
	if err := c.Own.CopyObjects(ctx, incoming, []string{commit}, slices.Collect(maps.Keys(known))); err != nil {
		return err
	}
	entries, err := os.ReadDir(packs)
	if err != nil {
		return err
	}
	// Git takes a pack for whole once it has an index, and .idx comes first by name.
	for _, entry := range slices.Backward(entries) {
		content, err := os.ReadFile(filepath.Join(packs, entry.Name()))
		if err != nil {
			return err
		}
		if err := c.replace("objects/pack/"+entry.Name(), content); err != nil {
			return err
		}
	}
	return nil
}

// MoveBranch points a branch of the clone at a commit that it has.
func (c Clone) MoveBranch(branch, commit string) error {
	if c.Own.IsMirror() {
		if err := c.replace(git.Tracking("origin", branch), []byte(commit+"\n")); err != nil {
			return err
		}
	}
	return c.replace(branches+branch, []byte(commit+"\n"))
}

// Detach takes HEAD off its branch, and leaves it at its commit.
func (c Clone) Detach() error {
	return c.replace("HEAD", []byte(cmp.Or(Head(c.Slot.Dir), c.Slot.Clone.Head)+"\n"))
}

// SetIndex gives the clone a copy of an index file.
func (c Clone) SetIndex(file string) error {
	content, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	return c.replace("index", content)
}

// replace writes a file of the .git folder. No link that a step has put there leads the write out of the workspace.
func (c Clone) replace(name string, content []byte) error {
	root, err := os.OpenRoot(c.Slot.Dir)
	if err != nil {
		return err
	}
	defer root.Close()
	name = path.Join(files.GitDir, name)
	if err := errors.Join(root.MkdirAll(path.Dir(name), fs.ModePerm), root.RemoveAll(name)); err != nil {
		return fmt.Errorf("making room for %s: %w", name, err)
	}
	if err := root.WriteFile(name, content, 0o666); err != nil {
		return fmt.Errorf("writing the workspace's repository: %w", err)
	}
	return nil
}
