// Package sources makes the folders in which the steps that declare sources run.
//
// A [Listing] picks a step's files from a git tree. A [Folder] is a stable path that holds those files, what setup made for them,
// and nothing else. It is brought from one run's files to the next in place, so that compilers find their caches valid.
package sources

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"sluice/engine/git"
	"sluice/templates"
)

const attributesFile = ".gitattributes"

// Listing is the files of a tree.
type Listing struct {
	Tree string
	// All is sorted by path, as git lists it.
	All []git.Listed
	// prefix is the project's folder within the repository.
	prefix     string
	attributes []git.Listed
}

// NewListing takes the entries of a tree in git's order.
func NewListing(tree, prefix string, entries []git.Listed) *Listing {
	l := &Listing{Tree: tree, All: entries, prefix: path.Clean(prefix)}
	for _, entry := range entries {
		if strings.HasSuffix(entry.Path, attributesFile) && path.Base(entry.Path) == attributesFile {
			l.attributes = append(l.attributes, entry)
		}
	}
	return l
}

// With returns a listing of other files in the same project.
func (l *Listing) With(entries []git.Listed) *Listing { return NewListing("", l.prefix, entries) }

// Selection is the files that a step gets, sorted by their paths in the repository.
type Selection struct {
	Files []git.Listed
	// Unmatched lists the globs that name a file or a folder which does not exist.
	Unmatched []string
}

// Select returns the files that match some globs from the project's folder. A glob that starts with ! takes files out again.
// The .gitattributes above them are added, since those decide the bytes that git writes.
func (l *Listing) Select(globs []string) (selection Selection) {
	for _, glob := range globs {
		if excluded, isExclusion := strings.CutPrefix(glob, "!"); isExclusion {
			selection.Files = slices.DeleteFunc(selection.Files, func(file git.Listed) bool { return l.matches(excluded, file) })
			continue
		}
		files, hasFolder := l.matching(glob)
		selection.Files = append(selection.Files, files...)
		if !hasFolder {
			selection.Unmatched = append(selection.Unmatched, glob)
		}
	}
	for _, attributes := range l.attributes {
		folder := strings.TrimSuffix(attributes.Path, attributesFile)
		if slices.ContainsFunc(selection.Files, func(file git.Listed) bool { return strings.HasPrefix(file.Path, folder) }) {
			selection.Files = append(selection.Files, attributes)
		}
	}
	slices.SortFunc(selection.Files, func(a, b git.Listed) int { return strings.Compare(a.Path, b.Path) })
	selection.Files = slices.Compact(selection.Files)
	return selection
}

// matching returns the files that a glob matches, and whether the folder exists that it starts with.
// It looks only below that folder, so that the steps of a monorepo together cost no more than its files.
func (l *Listing) matching(glob string) (files []git.Listed, hasFolder bool) {
	// A path that exists is no glob, though it may have brackets, as app/[id] does.
	if files = l.below(glob); len(files) > 0 || templates.IsPlainPath(glob) {
		return files, len(files) > 0
	}
	folder, _ := doublestar.SplitPattern(glob)
	candidates := l.below(folder)
	hasFolder = len(candidates) > 0
	return slices.DeleteFunc(candidates, func(file git.Listed) bool { return !l.matches(glob, file) }), hasFolder
}

// below returns the file at a path from the project's folder, or all files in the folder there.
func (l *Listing) below(name string) (files []git.Listed) {
	start := path.Join(l.prefix, name)
	if start == "." {
		return slices.Clone(l.All)
	}
	first, _ := slices.BinarySearchFunc(l.All, start, func(entry git.Listed, name string) int { return strings.Compare(entry.Path, name) })
	for _, entry := range l.All[first:] {
		rest, hasPrefix := strings.CutPrefix(entry.Path, start)
		if !hasPrefix {
			break
		}
		if rest == "" || rest[0] == '/' {
			files = append(files, entry)
		}
	}
	return files
}

func (l *Listing) matches(glob string, file git.Listed) bool {
	name := l.FromProject(file.Path)
	return strings.HasPrefix(name+"/", glob+"/") || templates.MatchesAny([]string{glob}, name)
}

// FromProject turns a path in the repository into one from the project's folder.
func (l *Listing) FromProject(name string) string { return strings.TrimPrefix(name, l.prefix+"/") }

// Has reports whether a path in the repository is one of the files.
func (s Selection) Has(name string) bool {
	_, isFound := slices.BinarySearchFunc(s.Files, name, func(file git.Listed, name string) int { return strings.Compare(file.Path, name) })
	return isFound
}

// Digest sums up the names, modes and contents of some files.
func Digest(files []git.Listed) string {
	hash := sha256.New()
	for _, file := range files {
		fmt.Fprint(hash, file.Mode+" "+file.Blob+" "+file.Path+"\x00")
	}
	return hex.EncodeToString(hash.Sum(nil))
}
