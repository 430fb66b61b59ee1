// Package workspace makes the places where runs work, and snapshots them.
//
// A run with a worktree leases a slot of its project's pool (package pool). [Workspace.Create] brings that slot from the last run's
// files to this run's in place, so that unchanged files keep their times, and makes it an ordinary clone (package clone).
// Of the last run, only declared caches remain (caches.go).
//
// Snapshots are commits in Sluice's own repository, made with an index of Sluice's own (snapshot.go).
//
// When the pool is full, a run that has failed gives its slot up and has its ignored files set aside (evict.go).
// A run that waits keeps its path and its own files, and gives up only those that git can write again (compact.go).
package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"sync"
	"time"

	"sluice/engine/flow"
	"sluice/engine/git"
	"sluice/engine/home"
	"sluice/engine/proc"
	"sluice/engine/sandbox"
	"sluice/engine/workspace/pool"
	"sluice/templates"
)

// GitStep is the step number that marks the git processes of a workspace.
const GitStep = -1

// Workspace is where one run, and the workflows that share its files, work. It is not safe for concurrent use.
type Workspace struct {
	flow.Workspace
	// Spared lists the paths, from Dir, that SetAside leaves where they are.
	Spared []string
	// Dir is where steps start. For a worktree, it is "" until the run has its slot.
	Dir string
	// Download, if it is set, gets the content of the files that a tree or commit keeps in Git LFS.
	Download func(ctx context.Context, revision string) error

	home       home.Dir
	project    string
	byproducts []string

	// own holds the snapshots, and repo reads and writes the files.
	own  git.Copy
	repo git.Repo
	// slot is set while its lock is held.
	slot *pool.Slot

	last flow.Snapshot
	// isIndexCurrent is set once last is known to be what the index holds, and isUntouched while the files are known to be that too.
	isIndexCurrent, isUntouched bool
	generated                   generatedFiles
	written                     written
	// checkedOut is when the files were written, until the index has been written later.
	checkedOut time.Time
	guard      ignoredGuard
	// seedingTools is held while a step makes sure that the slot has a layer over the tool caches.
	seedingTools sync.Mutex
	listed       lastListing
	// whole is set if this is the folder of a step with sources. It is the run's own workspace.
	whole *Workspace
}

// New describes the workspace of a run. New files that match byproducts stay out of its tree.
func New(dir home.Dir, origin *flow.Origin, byproducts []string) *Workspace {
	w := &Workspace{Workspace: origin.Workspace, home: dir, project: origin.Project, byproducts: byproducts}
	switch w.Kind {
	case templates.InPlace:
		w.Dir = dir.Folder(origin.Project)
	case templates.NoWorkspace:
		w.Dir = dir.Workspace(w.Owner)
	case templates.Worktree:
	}
	return w
}

// Dir returns where the steps of a run start, or "" if the run's files are not there.
func Dir(dir home.Dir, origin *flow.Origin) string {
	w := New(dir, origin, nil)
	if slot := w.ownSlot(); slot != nil && !slot.IsCompact && !w.hasReclaimedMark() {
		return filepath.Join(slot.Dir, w.Prefix)
	}
	return w.Dir
}

// open finds Sluice's repository for the project.
func (w *Workspace) open(ctx context.Context) error {
	own, err := OpenRepository(ctx, w.home, w.project)
	if err != nil {
		return fmt.Errorf("%s: %w", w.project, err)
	}
	if w.Kind == templates.InPlace && own.Source == nil {
		return git.ErrNoSource
	}
	w.own = own
	// Only the run's driver, or whoever has evicted the run, comes here. So any lock is a dead process's.
	unlocker := own.Repo
	unlocker.Index = w.home.Index(w.Owner)
	return unlocker.Unlock(Ref(w.Owner))
}

// aim points git at the workspace's files, once it is known where those are.
func (w *Workspace) aim() {
	if w.Kind == templates.InPlace {
		w.repo = w.own.ForFiles(w.own.Source.WorkTree, w.home.Index(w.Owner))
	} else {
		w.repo = w.own.ForFiles(w.slot.Dir, w.home.Index(w.Owner)).WithoutFilters(w.slot.Holder.SkippedFilters)
		w.Dir = filepath.Join(w.slot.Dir, w.Prefix)
	}
	w.repo.Mark = proc.MarkOf(w.Owner, GitStep)
}

// snapshots returns Sluice's repository, with the mark by which recovery finds this workspace's git.
func (w *Workspace) snapshots() git.Repo {
	repo := w.own.Repo
	repo.Mark = proc.MarkOf(w.Owner, GitStep)
	return repo
}

// Repository returns Sluice's own for the project. A git that is started in it is never killed, which could leave it half changed.
func (w *Workspace) Repository() git.Copy { return w.own }

// CheckSandbox says why steps in this workspace cannot be confined, or returns nil.
func (w *Workspace) CheckSandbox() error {
	if state, _ := filepath.EvalSymlinks(string(w.home)); w.Kind == templates.InPlace && sandbox.Contains(w.Root(), state) {
		return errors.New("Sluice's state is within the checkout") //nolint:staticcheck // It starts with a name.
	}
	return sandbox.Check(w.Kind == templates.InPlace)
}

// Root returns the top of the workspace, which Dir is in.
func (w *Workspace) Root() string { return cmp.Or(w.repo.WorkTree, w.Dir) }

// Kept returns the commit of the workspace's last snapshot, which was taken as it was reclaimed. Without one, it returns known.
func (w *Workspace) Kept(ctx context.Context, known string) string {
	if err := w.open(ctx); err != nil {
		return known
	}
	kept, _ := w.own.SnapshotAt(ctx, Ref(w.Owner)) // A run that was on another machine has no ref here.
	return cmp.Or(kept.Commit, known)
}
