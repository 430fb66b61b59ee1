package artifacts

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"sluice/templates"
)

// MaxMatches bounds the files that one step's artifacts or reports may name.
const MaxMatches = 10_000

// matchFiles returns the files in a workspace that globs name, or that are in the folders they name, and the links to such files.
// A plain path must exist; a glob may match nothing. No link leads out of the workspace.
func matchFiles(root *os.Root, globs []string) ([]string, error) {
	names, err := matchArtifacts(root, globs)
	return slices.DeleteFunc(names, func(name string) bool {
		info, err := root.Stat(name)
		return err != nil || !info.Mode().IsRegular()
	}), err
}

// matchExisting is matchArtifacts for globs of which a plain path may be gone.
func matchExisting(root *os.Root, globs []string) ([]string, error) {
	return matchArtifacts(root, slices.DeleteFunc(slices.Clone(globs), func(glob string) bool {
		_, err := root.Stat(path.Clean(glob))
		return isPlainPath(glob) && errors.Is(err, fs.ErrNotExist)
	}))
}

func isPlainPath(glob string) bool { return !strings.ContainsAny(glob, `*?[{\`) }

func isNamedOutright(name string, globs []string) bool {
	return slices.ContainsFunc(globs, func(glob string) bool { return isPlainPath(glob) && path.Clean(glob) == name })
}

func isLink(root *os.Root, name string) bool {
	info, err := root.Lstat(name)
	return err == nil && info.Mode()&fs.ModeSymlink != 0
}

// leadsAmong reports whether a link leads to something that the globs match.
func leadsAmong(root *os.Root, name, target string, globs []string) bool {
	destination := path.Join(path.Dir(name), target)
	if path.IsAbs(target) || !templates.MatchesAny(globs, destination) {
		return false
	}
	// A target such as here/../file ends elsewhere than it reads, if here is a link too.
	reached, err := root.Stat(name)
	if err != nil {
		return false
	}
	named, err := root.Stat(destination)
	return err == nil && os.SameFile(reached, named)
}

// matchArtifacts is matchFiles with every link listed as itself, wherever it leads.
// Only a link that a plain path names, and that leads to a folder outside the matches, stands for that folder.
func matchArtifacts(root *os.Root, globs []string) (names []string, problem error) {
	found := map[string]bool{}
	add := func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.Name() == ".git" && entry.IsDir():
			return fs.SkipDir
		case name != ".git" && (entry.Type().IsRegular() || entry.Type()&fs.ModeSymlink != 0):
			found[name] = true
		}
		if len(found) > MaxMatches {
			return fmt.Errorf("more than %d files match", MaxMatches)
		}
		return nil
	}
	addGlob := func(glob string) error {
		matches, err := expand(root, glob)
		if err != nil {
			return err
		}
		for _, name := range matches {
			target, _ := root.Readlink(name) // Only a link has a target.
			if target != "" && (!isPlainPath(glob) || leadsAmong(root, name, target, globs)) {
				found[name] = true
				continue
			}
			if err := fs.WalkDir(root.FS(), name, add); err != nil {
				return err
			}
		}
		return nil
	}
	for _, glob := range globs {
		// The other globs are still matched after an error, so that a step which fails keeps what it can.
		err := addGlob(glob)
		problem = cmp.Or(problem, err)
	}
	return slices.Sorted(maps.Keys(found)), problem
}

func expand(root *os.Root, glob string) ([]string, error) {
	name := path.Clean(glob)
	if !isPlainPath(glob) {
		matches, err := doublestar.Glob(root.FS(), name, doublestar.WithNoFollow())
		if err != nil {
			return nil, fmt.Errorf("matching %s: %w", glob, err)
		}
		return matches, nil
	}
	_, err := root.Stat(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s was not created", glob)
	}
	return []string{name}, err
}
