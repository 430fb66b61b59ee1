// Package files finds, copies and restores the files of a workspace that git does not track.
//
// A step may have left anything in a workspace, so nothing here follows a link. Paths lead from the top of the workspace.
package files

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"sluice/engine/git"
	"sluice/engine/sandbox"
)

// GitDir is the folder in which the git of a step keeps its repository.
const GitDir = ".git"

// Layout holds the paths that belong in a workspace.
type Layout struct {
	// opaque holds the paths at which anything belongs.
	files, folders, opaque map[string]bool
}

// NewLayout returns the layout of a tree. The folder of a submodule belongs in it, but nothing within that.
func NewLayout(tree []git.Listed) Layout {
	layout := Layout{files: make(map[string]bool, len(tree)), folders: map[string]bool{}, opaque: map[string]bool{GitDir: true}}
	for _, entry := range tree {
		if entry.IsSubmodule {
			layout.addFolder(entry.Path)
		} else {
			layout.AddFile(entry.Path)
		}
	}
	return layout
}

// AddFile adds a file or a link, with the folders above it.
func (l Layout) AddFile(name string) {
	l.files[name] = true
	l.addFolder(parentOf(name))
}

// AddOpaque adds a path at which anything belongs, with the folders above it.
func (l Layout) AddOpaque(name string) {
	l.opaque[name] = true
	l.addFolder(parentOf(name))
}

func (l Layout) addFolder(name string) {
	for ; name != "" && !l.folders[name]; name = parentOf(name) {
		l.folders[name] = true
	}
}

// parentOf returns "" for a path at the top.
func parentOf(name string) string { return name[:max(0, strings.LastIndexByte(name, '/'))] }

// Has reports whether a file or a folder belongs at a path.
func (l Layout) Has(name string) bool { return l.files[name] || l.folders[name] }

// HasFile reports whether a file or a link belongs at a path.
func (l Layout) HasFile(name string) bool { return l.files[name] }

// Strays lists the topmost entries under root that do not belong there, but for GitDir.
// Unlike git, it also finds empty folders, pipes, repositories within, and the files of submodules.
// If folderMode is not 0, each folder that belongs gets that mode.
func (l Layout) Strays(root string, folderMode fs.FileMode) (strays []string, err error) {
	for queue := []string{""}; len(queue) > 0; queue = queue[1:] {
		prefix := queue[0]
		entries, err := readFolder(filepath.Join(root, prefix), folderMode)
		if err != nil {
			return nil, err
		}
		for _, entry := range entries {
			name := prefix + entry.Name()
			switch {
			case isFileOrLink(entry.Type()) && l.files[name], l.opaque[name]:
			case entry.IsDir() && l.folders[name]:
				queue = append(queue, name+"/")
			default:
				strays = append(strays, name)
			}
		}
	}
	return strays, nil
}

func isFileOrLink(mode fs.FileMode) bool { return mode.IsRegular() || mode&fs.ModeSymlink != 0 }

// readFolder lists a folder in no order, even if a step has closed it. If mode is not 0, the folder gets that mode.
func readFolder(dir string, mode fs.FileMode) ([]fs.DirEntry, error) {
	const ownerMayDoAll = 0o700
	info, err := os.Lstat(dir)
	if err != nil {
		return nil, err
	}
	if mode == 0 && info.Mode()&0o500 != 0o500 {
		mode = info.Mode() | ownerMayDoAll
	}
	if mode != 0 && mode != info.Mode() {
		if err := os.Chmod(dir, mode); err != nil {
			return nil, err
		}
	}
	folder, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	return folder.ReadDir(-1)
}

// IsFolder reports whether a path is a folder, and no link to one.
func IsFolder(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.IsDir()
}

// Exists reports whether anything is at a path.
func Exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// IsWithin reports whether only real folders lead from root to a path. A step could have aimed a link anywhere.
func IsWithin(root, name string) bool {
	for folder := parentOf(name); folder != ""; folder = parentOf(folder) {
		if !IsFolder(filepath.Join(root, folder)) {
			return false
		}
	}
	return true
}

// MakeFolder makes a folder under root, with those above it. It removes a file or a link that is in the place of one.
func MakeFolder(root, name string) error {
	dir := root
	for part := range strings.SplitSeq(name, "/") {
		dir = filepath.Join(dir, part)
		if IsFolder(dir) {
			continue
		}
		if err := os.RemoveAll(dir); err != nil {
			return err
		}
		if err := os.Mkdir(dir, fs.ModePerm); err != nil {
			return err
		}
	}
	return nil
}

// Move moves an entry, if it exists, from under one folder to the same path under another. It replaces what is there.
func Move(from, to, name string) error {
	source := filepath.Join(from, name)
	if !IsWithin(from, name) || !Exists(source) {
		return nil
	}
	if err := MakeFolder(to, parentOf(name)); err != nil {
		return err
	}
	target := filepath.Join(to, name)
	if err := sandbox.RemoveAll(target); err != nil {
		return err
	}
	// A folder can be moved only by someone who may write it.
	if info, err := os.Lstat(source); err == nil && info.IsDir() && info.Mode()&0o200 == 0 {
		if err := os.Chmod(source, info.Mode()|0o700); err != nil {
			return err
		}
	}
	return os.Rename(source, target)
}

// Remove removes an entry under root, with all that it holds.
func Remove(root, name string) error {
	if !IsWithin(root, name) {
		return nil
	}
	return sandbox.RemoveAll(filepath.Join(root, name))
}
