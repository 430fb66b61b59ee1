package workspace

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"sluice/engine/home"
	"sluice/engine/sandbox"
	"sluice/engine/workspace/files"
	"sluice/templates"
)

// Leftovers are the files in a worktree that are not in its tree: ignored files, artifacts, and what only a check made.
// A fresh clone would lack them, so a merge sets them aside while it builds and checks the combined files.
// The baseline lists those that stay because no merge can make them again: an agent's artifacts, and the files of a step that ships.

// Stamps holds the size and time of each leftover, by its path from the top of the worktree.
type Stamps map[string]string

// Differences lists the files that have been made, changed or removed by the time of other stamps.
func (s Stamps) Differences(later Stamps) (names []string) {
	for name, stamp := range later {
		if s[name] != stamp {
			names = append(names, name)
		}
	}
	for name := range s {
		if later[name] == "" {
			names = append(names, name)
		}
	}
	return names
}

// AreSpared reports whether some files, by their paths from the top of the worktree, all lie in the spared paths.
func (w *Workspace) AreSpared(names []string) bool {
	return !slices.ContainsFunc(names, func(name string) bool { return !w.isSpared(name) })
}

func (w *Workspace) isSpared(name string) bool {
	isInCache := slices.ContainsFunc(w.cachePaths(), func(cached string) bool { return sandbox.Contains(cached, name) })
	return isInCache || templates.MatchesAny(w.Spared, relative(w.Prefix, name))
}

// StampLeftovers notes how the ignored files and the artifacts stand. It may be called while steps run.
func (w *Workspace) StampLeftovers(ctx context.Context) (Stamps, error) {
	names, err := w.repo.Ignored(ctx)
	if err != nil {
		return nil, err
	}
	if len(w.byproducts) > 0 {
		_, untracked, _, err := w.repo.Scan(ctx)
		if err != nil {
			return nil, err
		}
		for _, name := range untracked {
			if templates.MatchesAny(w.byproducts, relative(w.Prefix, name)) {
				names = append(names, name)
			}
		}
	}
	stamps := make(Stamps, len(names))
	for _, name := range names {
		// A step beside this one may have removed the file just now.
		if info, err := os.Lstat(filepath.Join(w.repo.WorkTree, name)); err == nil {
			stamps[path.Clean(name)] = fmt.Sprint(info.Size(), info.ModTime().UnixNano(), info.Mode())
		}
	}
	return stamps, nil
}

// AddToBaseline keeps some leftovers, by their paths from the top of the worktree, from being set aside.
// It may be called while steps run.
func (w *Workspace) AddToBaseline(names []string) error {
	return appendToList(w.home.Baseline(w.Owner), names)
}

// appendToList adds paths to a file that parts them with NUL.
func appendToList(list string, names []string) error {
	file, err := os.OpenFile(list, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = file.WriteString(strings.Join(names, "\x00") + "\x00")
	return errors.Join(err, file.Close())
}

// readList returns the paths that appendToList added. A file that is missing lists none.
func readList(list string) ([]string, error) {
	data, err := os.ReadFile(list)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	return strings.FieldsFunc(string(data), func(r rune) bool { return r == 0 }), nil
}

// readBaseline returns the paths that stay, with the folders that lead to them.
func (w *Workspace) readBaseline() (map[string]bool, error) {
	names, err := readList(w.home.Baseline(w.Owner))
	if err != nil {
		return nil, err
	}
	stays := map[string]bool{}
	for _, name := range names {
		addWithFolders(stays, name)
	}
	return stays, nil
}

func addWithFolders(paths map[string]bool, name string) {
	for name = path.Clean(name); name != "." && name != "/" && !paths[name]; name = path.Dir(name) {
		paths[name] = true
	}
}

// leftoversToClear lists the topmost leftovers that are not in the baseline, and that hold nothing of it or of the spared paths.
func (w *Workspace) leftoversToClear(ctx context.Context) (found []string, err error) {
	// The index says which files are in the tree, so it must be up to date.
	if _, err := w.Snapshot(ctx); err != nil {
		return nil, err
	}
	stays, err := w.readBaseline()
	if err != nil {
		return nil, err
	}
	for _, name := range w.Spared {
		addWithFolders(stays, path.Join(w.Prefix, name))
	}
	for _, name := range w.cachePaths() {
		addWithFolders(stays, name)
	}
	queue, err := w.repo.Untracked(ctx)
	if err != nil {
		return nil, err
	}
	for ; len(queue) > 0; queue = queue[1:] {
		name := queue[0]
		if w.isSpared(name) {
			continue
		}
		if !stays[name] {
			found = append(found, name)
			continue
		}
		if !files.IsFolder(filepath.Join(w.repo.WorkTree, name)) {
			continue
		}
		entries, err := os.ReadDir(filepath.Join(w.repo.WorkTree, name))
		if err != nil {
			return nil, err
		}
		for _, entry := range entries {
			queue = append(queue, path.Join(name, entry.Name()))
		}
	}
	return found, nil
}

// The folder for what is set aside has two names, so that after a crash it is known whose the worktree's leftovers are.
// Under the first, files are being moved and the worktree's are the run's own. Under the second, those are all a merge's.
func (w *Workspace) asideFolders() (moving, settled string) {
	settled = w.slot.Dir + ".aside"
	return settled + "-moving", settled
}

// SetAside clears the worktree of leftovers, but for the baseline and the spared paths.
// The first call keeps them for BringBack. Later ones discard what has been built since.
func (w *Workspace) SetAside(ctx context.Context) error {
	moving, settled := w.asideFolders()
	if files.IsFolder(settled) {
		return w.discardLeftovers(ctx)
	}
	names, err := w.leftoversToClear(ctx)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(moving, home.Private); err != nil {
		return err
	}
	for _, name := range names {
		if err := files.Move(w.slot.Dir, moving, name); err != nil {
			return err
		}
	}
	return os.Rename(moving, settled)
}

// asideCaches names the list of the cache paths that are set aside. What the worktree has at those paths is a merge's.
func (w *Workspace) asideCaches() string { return w.slot.Dir + ".aside-caches" }

// SetCacheAside treats the paths of a cache, from the top of the worktree, as other leftovers until BringBack. It follows SetAside.
func (w *Workspace) SetCacheAside(paths []string) error {
	done, err := readList(w.asideCaches())
	if err != nil {
		return err
	}
	_, settled := w.asideFolders()
	for _, name := range paths {
		if slices.Contains(done, name) {
			continue
		}
		if err := files.Move(w.slot.Dir, settled, name); err != nil {
			return err
		}
		if err := appendToList(w.asideCaches(), []string{name}); err != nil {
			return err
		}
	}
	return nil
}

func (w *Workspace) discardLeftovers(ctx context.Context) error {
	names, err := w.leftoversToClear(ctx)
	if err != nil {
		return err
	}
	caches, err := readList(w.asideCaches())
	if err != nil {
		return err
	}
	for _, name := range append(names, caches...) {
		if err := files.Remove(w.slot.Dir, name); err != nil {
			return err
		}
	}
	return nil
}

// BringBack makes the files those of a tree, with the leftovers that SetAside took away, if it did, in place of what a merge built.
func (w *Workspace) BringBack(ctx context.Context, tree string) error {
	if err := w.Switch(ctx, tree); err != nil || w.slot == nil {
		return err
	}
	moving, settled := w.asideFolders()
	if files.IsFolder(settled) {
		if err := w.discardLeftovers(ctx); err != nil {
			return err
		}
		if err := os.RemoveAll(w.asideCaches()); err != nil {
			return err
		}
		if err := os.Rename(settled, moving); err != nil {
			return err
		}
	}
	if !files.IsFolder(moving) {
		return nil
	}
	// The files come back as a check's do, and so stay out of the tree.
	w.Enter(Checking)
	err := moveInto(moving, w.repo.WorkTree)
	w.Leave(Checking)
	if err != nil {
		return err
	}
	if _, err := w.Snapshot(ctx); err != nil {
		return err
	}
	return sandbox.RemoveAll(moving)
}

// moveInto moves what one folder holds into another, and joins the folders that both have.
func moveInto(from, to string) error {
	entries, err := os.ReadDir(from)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		source := filepath.Join(from, entry.Name())
		target := filepath.Join(to, entry.Name())
		if entry.IsDir() && files.IsFolder(target) {
			err = moveInto(source, target)
		} else if err = sandbox.RemoveAll(target); err == nil {
			err = os.Rename(source, target)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// asidePaths lists all that a merge may have left beside the slot.
func (w *Workspace) asidePaths() []string {
	moving, settled := w.asideFolders()
	return []string{moving, settled, w.asideCaches()}
}
