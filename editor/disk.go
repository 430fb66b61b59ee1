package editor

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"
	"github.com/gofrs/flock"

	"sluice/editor/splice"
	"sluice/templates"
	"sluice/templates/yamldoc"
)

// EditFile edits a file on disk, whole or not at all, and returns the lines that changed.
func EditFile(file string, edit func(*splice.Document) (*splice.Document, error)) (patch string, err error) {
	if file, err = filepath.EvalSymlinks(file); err != nil {
		return "", err
	}
	// Lock the folder: the file itself is about to be replaced, and a lock on it would be lost.
	lock := flock.New(filepath.Dir(file), flock.SetFlag(os.O_RDONLY))
	if err := lock.Lock(); err != nil {
		return "", fmt.Errorf("locking the folder of %s: %w", file, err)
	}
	defer lock.Close()
	data, err := templates.Dir("").Read(file)
	if err != nil {
		return "", err
	}
	if err := yamldoc.CheckText(file, data); err != nil {
		return "", err
	}
	text, _ := splice.Decode(data) // It has been checked.
	before, err := splice.Open(file, text)
	if err != nil {
		return "", err
	}
	if err := checkNative(before); err != nil {
		return "", err
	}
	after, err := edit(before)
	if err != nil || after.Text == before.Text {
		return "", err
	}
	_, patch, _ = strings.Cut(udiff.Unified("", "", before.Text, after.Text), "+++ \n")
	return patch, replaceFile(file, splice.Encode(after.Text, data))
}

// RenameOnDisk renames a node of a workflow's file, and follows the name into the tests and policies of the project at root.
// It returns the lines that changed in the workflow, and then each other file's name and lines.
func RenameOnDisk(root, file, node, name string) (patch string, err error) {
	project := templates.Dir(root)
	var followers map[string][]byte
	patch, err = EditFile(file, func(doc *splice.Document) (*splice.Document, error) {
		renamed, err := Rename(doc, node, name)
		// Tests and policies know only the project's own workflows.
		if err != nil || filepath.Dir(file) != filepath.Join(root, templates.WorkflowsDir) {
			return renamed, err
		}
		followers, err = Renames{Workflow: templates.NameOf(file), Nodes: map[string]string{node: name}}.Follow(project)
		return renamed, err
	})
	if err != nil {
		return "", err
	}
	for _, other := range slices.Sorted(maps.Keys(followers)) {
		patch += patchOf(project, templates.Overlay{Source: project, Files: followers}, other, other)
		target, err := filepath.EvalSymlinks(filepath.Join(root, other))
		if err != nil {
			return "", err
		}
		if err := replaceFile(target, followers[other]); err != nil {
			return "", err
		}
	}
	return patch, nil
}

// replaceFile writes a temporary file and renames it, so that a crash leaves either the old content or the new.
func replaceFile(file string, data []byte) error {
	info, err := os.Stat(file)
	if err != nil {
		return err
	}
	next, err := os.CreateTemp(filepath.Dir(file), ".edit-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(next.Name())
	defer next.Close()
	if _, err := next.Write(data); err != nil {
		return err
	}
	if err := next.Chmod(info.Mode().Perm()); err != nil {
		return err
	}
	if err := next.Sync(); err != nil {
		return err
	}
	if err := next.Close(); err != nil {
		return err
	}
	return os.Rename(next.Name(), file)
}
