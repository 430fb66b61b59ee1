package git

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// checkout is a person's work tree that moves along with its branch.
// Sluice holds git's lock on the index, and has git work on a copy of it: the draft.
// So the index stays as it was until the branch has moved.
type checkout struct{ Repo }

// lockText tells Sluice's lock from that of a git, and tells whoever finds it after a crash what to do.
const lockText = "Sluice is updating this checkout. If it was killed, run sluice runs here, which puts the checkout right.\n"

func (c checkout) indexPath() string { return filepath.Join(c.GitDir, "index") }
func (c checkout) lockPath() string  { return filepath.Join(c.GitDir, "index.lock") }
func (c checkout) draftPath() string { return filepath.Join(c.GitDir, "sluice-index") }

func (c checkout) lock() error {
	file, err := os.OpenFile(c.lockPath(), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if errors.Is(err, fs.ErrExist) {
		return lockInTheWay(c.lockPath())
	}
	if err != nil {
		return err
	}
	_, err = file.WriteString(lockText)
	if err = errors.Join(err, file.Close()); err != nil {
		_ = os.Remove(c.lockPath()) // Nothing could tell it from git's own later.
	}
	return err
}

func (c checkout) isLocked() bool {
	text, _ := os.ReadFile(c.lockPath())
	return string(text) == lockText
}

// unlock removes the draft, and the lock if it is Sluice's.
func (c checkout) unlock() error {
	if err := errors.Join(os.RemoveAll(c.draftPath()), os.RemoveAll(c.draftPath()+".lock")); err != nil {
		return err
	}
	if !c.isLocked() {
		return nil
	}
	return os.Remove(c.lockPath())
}

// draft starts the draft afresh from the index, and returns the repository that works on it.
func (c checkout) draft() (Repo, error) {
	c.Index = c.draftPath()
	if err := os.RemoveAll(c.Index + ".lock"); err != nil {
		return Repo{}, err
	}
	return c.Repo, c.SeedIndex(c.indexPath())
}

// checkSwitch makes the draft, and refuses if going from one commit to another would disturb someone's work. It writes no file.
func (c checkout) checkSwitch(ctx context.Context, from, to string) error {
	if err := c.checkRoom(ctx, from, to); err != nil {
		return err
	}
	draft, err := c.draft()
	if err != nil {
		return err
	}
	// Without this, a file that was only touched would count as changed. It fails on files that really have changed.
	_, _ = draft.run(ctx, "update-index", "-q", "--refresh")
	_, err = draft.run(ctx, "read-tree", "--dry-run", "-m", "-u", "--no-recurse-submodules", from, to)
	return err
}

func (c checkout) switchFiles(ctx context.Context, from, to string) error {
	c.Index = c.draftPath()
	_, err := c.run(ctx, "read-tree", "-m", "-u", "--no-recurse-submodules", from, to)
	return err
}

// adoptDraft makes the draft the index, unless that is done already.
func (c checkout) adoptDraft(ctx context.Context, from, to string) error {
	if _, err := os.Stat(c.draftPath()); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if c.isLocked() {
		return os.Rename(c.draftPath(), c.indexPath())
	}
	// A person removed the lock after a crash, and may have staged work since.
	// Git refuses if that work is in the way, and the index is then left to the person.
	_, _ = c.run(ctx, "read-tree", "-m", "-i", from, to)
	return nil
}

// checkRoom refuses if a file that git does not track is at, above or below a path that is to be written.
// Git itself would remove one that is ignored.
func (r Repo) checkRoom(ctx context.Context, from, to string) error {
	changes, err := r.Changes(ctx, from, to)
	if err != nil {
		return err
	}
	tracked, err := r.Tracked(ctx)
	if err != nil {
		return err
	}
	for _, change := range changes {
		if change.IsDeleted {
			continue
		}
		if err := r.checkRoomFor(change, tracked); err != nil {
			return err
		}
	}
	return nil
}

// checkRoomFor is checkRoom for one path. tracked is sorted.
func (r Repo) checkRoomFor(change FileChange, tracked []string) error {
	checkTracked := func(name string) error {
		if _, found := slices.BinarySearch(tracked, name); !found {
			return fmt.Errorf("%s is there already, and is not committed", name)
		}
		return nil
	}
	name, info := r.occupant(change.Path)
	switch {
	case info == nil:
		return nil
	case !info.IsDir():
		return checkTracked(name)
	case change.IsSubmodule:
		return nil
	}
	return filepath.WalkDir(filepath.Join(r.WorkTree, name), func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		return checkTracked(strings.TrimPrefix(path, r.WorkTree+"/"))
	})
}

// occupant returns what is at a path, or the file or link that stands in the place of a folder above it.
// info is nil if nothing is there.
func (r Repo) occupant(path string) (name string, info fs.FileInfo) {
	for part := range strings.SplitSeq(path, "/") {
		name = filepath.Join(name, part)
		info, _ = os.Lstat(filepath.Join(r.WorkTree, name))
		if info == nil || !info.IsDir() {
			break
		}
	}
	return name, info
}
