package artifacts

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"sluice/engine/home"
	"sluice/templates"
)

// An addition is a file that a step puts among another node's artifacts without declaring it, such as a checksum.
// It is an artifact of that one attempt. If it stayed while steps run again, a build would keep it as its own, or nobody would
// and the step that ships would refuse it. So each step lists its additions, and they are removed before they can go out of date.

// additionsList is the same file whenever a step runs in the workspace of one owner.
func additionsList(dir home.Dir, owner, workflow, node string, item int) string {
	step := fmt.Sprintf("%s %s %d", workflow, node, item)
	return filepath.Join(dir.Additions(owner), fmt.Sprintf("%x", sha256.Sum256([]byte(step))))
}

func (a attempt) ownAdditionsList() string {
	return additionsList(a.Home, a.Origin.Workspace.Owner, a.Origin.File, a.Node.ID, a.Item)
}

// noteAdditions returns the files that the step has added since some stamps were taken, and lists them for later attempts.
func (a attempt) noteAdditions(before map[string]string) ([]string, error) {
	root, err := a.OpenProjectDir()
	if err != nil {
		return nil, err
	}
	defer root.Close()
	added, err := a.unknownFiles(root)
	if err != nil {
		return nil, err
	}
	added = slices.DeleteFunc(added, func(name string) bool {
		return templates.MatchesAny(a.Node.Artifacts, name) || before[name] == stampOf(root, name)
	})
	// A checkout is the user's, and what a step that ships writes may be its only record of what it did. Neither is ever removed.
	if len(added) == 0 || a.Ships || a.Origin.Workspace.Kind == templates.InPlace {
		return added, nil
	}
	return added, writeList(a.ownAdditionsList(), added)
}

// removeOwnAdditions removes what the step added when it last ran.
func (a attempt) removeOwnAdditions() error {
	return a.removeAdditions(a.ownAdditionsList(), a.Binding.Globs)
}

// removeLaterAdditions removes what the steps after a build added among its artifacts.
func (a attempt) removeLaterAdditions() error {
	folder := a.Home.Additions(a.Origin.Workspace.Owner)
	lists, err := os.ReadDir(folder)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for _, list := range lists {
		if err := a.removeAdditions(filepath.Join(folder, list.Name()), a.Node.Artifacts); err != nil {
			return err
		}
	}
	return nil
}

// removeAdditions removes the listed files that match some globs. Those that a node before this step has kept stay.
func (a attempt) removeAdditions(list string, globs []string) error {
	names, err := readList(list)
	if err != nil || len(names) == 0 {
		return err
	}
	root, err := a.OpenProjectDir()
	if err != nil {
		return err
	}
	defer root.Close()
	known := a.knownPaths()
	names = slices.DeleteFunc(names, func(name string) bool { return known[name] || !templates.MatchesAny(globs, name) })
	return removeFiles(root, names)
}
