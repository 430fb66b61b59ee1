package workspace

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"sluice/engine/flow"
	"sluice/engine/git"
	"sluice/templates"
)

// without drops the files that match globs. It is only ever given new files: a glob must not hide changes to the code.
func without(files []string, prefix string, globs []string) []string {
	return slices.DeleteFunc(files, func(file string) bool { return templates.MatchesAny(globs, relative(prefix, file)) })
}

// relative turns a path in the repository into one from the project's folder.
func relative(prefix, file string) string {
	if name, err := filepath.Rel(filepath.Join(".", prefix), file); err == nil {
		return name
	}
	return file
}

// Snapshot records the workspace as it is. When nothing has changed, it only looks.
func (w *Workspace) Snapshot(ctx context.Context) (flow.Snapshot, error) {
	if w.Kind == templates.NoWorkspace {
		return flow.Snapshot{}, nil
	}
	err := w.attach(ctx)
	if err != nil {
		return w.last, err
	}
	if w.isUntouched {
		w.isUntouched = false
		return w.last, nil
	}
	if w.slot != nil && w.slot.IsCompact {
		// A person may have edited one of the files that remain.
		if w.isAsCompacted() {
			return w.last, nil
		}
		if err := w.expand(ctx); err != nil {
			return w.last, err
		}
	}
	// Git gives up on a file that a running step removes or shortens while it reads. On a full disk, a server soon makes room.
	for pause := 10 * time.Millisecond; ; pause *= 2 {
		if err = w.snapshot(ctx); err == nil {
			w.generated.settle()
		}
		if err == nil || w.generated.active == [2]int{} && !strings.Contains(err.Error(), "No space left") || pause > time.Second {
			return w.last, err
		}
		time.Sleep(pause)
	}
}

// attach picks up a workspace that an earlier driver made.
func (w *Workspace) attach(ctx context.Context) error {
	if w.last.Tree != "" {
		return nil
	}
	if err := w.open(ctx); err != nil {
		return err
	}
	if w.Kind == templates.Worktree && !w.Hold() {
		return errors.New("its folder is gone")
	}
	w.aim()
	last, err := w.own.SnapshotAt(ctx, Ref(w.Owner))
	if err != nil {
		return err
	}
	if err := w.generated.load(w.home.GeneratedFiles(w.Owner)); err != nil {
		return err
	}
	w.last = flow.Snapshot(last)
	return nil
}

func (w *Workspace) snapshot(ctx context.Context) error {
	// Git compares times by the second.
	if !w.checkedOut.IsZero() && time.Now().Unix() > w.checkedOut.Unix() {
		if err := w.repo.Refresh(ctx); err != nil {
			return err
		}
		w.checkedOut = time.Time{}
	}
	changed, untracked, err := w.scan(ctx)
	if err != nil {
		return err
	}
	w.takeSetupFiles()
	added, err := w.generated.sift(w.repo.WorkTree, without(untracked, w.Prefix, w.byproducts))
	if err != nil || w.isIndexCurrent && len(changed)+len(added) == 0 {
		return err
	}
	w.isIndexCurrent = false
	w.written.add(changed, added)
	if w.slot != nil && w.slot.HasFilters {
		if err := w.repo.DecodeStored(ctx, w.snapshots(), slices.Concat(changed, added)); err != nil {
			return err
		}
	}
	tree, err := w.repo.WriteTree(ctx, changed, added)
	if err != nil {
		return err
	}
	if tree != w.last.Tree {
		commit, err := w.snapshots().Commit(ctx, tree, w.last.Commit, "Snapshot of run "+w.Owner)
		if err != nil {
			return err
		}
		if err := w.snapshots().SetRef(ctx, Ref(w.Owner), commit); err != nil {
			return err
		}
		w.last = flow.Snapshot{Tree: tree, Commit: commit}
	}
	w.isIndexCurrent = true
	return nil
}

// scan counts a repository that a step made in a worktree as plain files: checks see them, and there is no other copy.
func (w *Workspace) scan(ctx context.Context) (changed, untracked []string, err error) {
	changed, untracked, nested, err := w.repo.Scan(ctx)
	if err != nil || w.Kind != templates.Worktree {
		return changed, untracked, err
	}
	within, err := w.repo.FilesIn(ctx, nested)
	return changed, append(untracked, within...), err
}

// Diff compares two trees, with paths from the project's folder.
func (w *Workspace) Diff(ctx context.Context, from, to string) (git.Diff, error) {
	if from == to {
		return git.Diff{}, nil
	}
	diff, err := w.snapshots().Diff(ctx, from, to)
	for _, files := range [][]string{diff.Files, diff.Deleted} {
		for i, file := range files {
			files[i] = relative(w.Prefix, file)
		}
	}
	return diff, err
}
