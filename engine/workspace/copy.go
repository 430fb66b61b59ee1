package workspace

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"github.com/bmatcuk/doublestar/v4"
)

// copyMissing copies what the globs match in the project's folder to a worktree, leaving alone what is there already.
// The worktree may hold a step's work, so no link in it leads a copy anywhere else.
func (w *Workspace) copyMissing(globs []string) error {
	root, err := os.OpenRoot(w.repo.WorkTree)
	if err != nil {
		return err
	}
	defer root.Close()
	if err := root.MkdirAll(path.Join(".", w.Prefix), fs.ModePerm); err != nil {
		return err
	}
	if w.own.Source == nil {
		return nil
	}
	source := os.DirFS(w.home.Folder(w.project))
	for _, glob := range globs {
		matches, err := doublestar.Glob(source, path.Clean(glob), doublestar.WithNoFollow())
		// WalkDir follows a link that is the match itself, as a linked .env needs, and no link below it.
		for i := 0; i < len(matches) && err == nil; i++ {
			err = fs.WalkDir(source, matches[i], func(name string, entry fs.DirEntry, err error) error {
				if err != nil || entry.IsDir() {
					return err
				}
				return copyEntry(w.own.Source.WorkTree, root, path.Join(w.Prefix, name), entry)
			})
		}
		if err != nil {
			return fmt.Errorf("copy: %w", err)
		}
	}
	return nil
}

func copyEntry(checkout string, root *os.Root, name string, entry fs.DirEntry) error {
	if _, err := os.Lstat(filepath.Join(root.Name(), name)); err == nil {
		return nil
	}
	// Even within the worktree, a link could lead a key to a path that is not ignored.
	for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
		own, _ := os.Readlink(filepath.Join(checkout, dir))
		if target, err := root.Readlink(dir); err == nil && target != own {
			return fmt.Errorf("%s is a link in the workspace, and not the same one in your checkout", dir)
		}
	}
	from := filepath.Join(checkout, name)
	info, err := entry.Info()
	if err != nil {
		return err
	}
	if err := root.MkdirAll(path.Dir(name), fs.ModePerm); err != nil {
		return err
	}
	if info.Mode()&fs.ModeSymlink != 0 {
		target, err := os.Readlink(from)
		if err != nil {
			return err
		}
		return root.Symlink(target, name)
	}
	if !info.Mode().IsRegular() {
		return nil
	}
	in, err := os.Open(from)
	if err != nil {
		return err
	}
	defer in.Close()
	out, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode().Perm())
	if err != nil {
		return err
	}
	_, err = io.Copy(out, in)
	return errors.Join(err, out.Close())
}
