package workspace

import (
	"context"
	"fmt"
	"os"

	"golang.org/x/sync/errgroup"

	"sluice/engine/flow"
	"sluice/engine/git"
	"sluice/engine/home"
	"sluice/engine/workspace/clone"
	"sluice/engine/workspace/pool"
	"sluice/engine/workspace/sources"
	"sluice/templates"
)

// Start says what a worktree starts with.
type Start struct {
	// Commit has its files. Clone says where the git of a step stands; its staged tree is that of Commit.
	Commit string
	Clone  pool.Clone
	Scope  pool.Scope
	// Ships is set if the run has a step that ships. IsFork is set for the code of a fork, which gets files as git stores them.
	Ships, IsFork bool
	// IsReturn is set if the run has had a workspace before.
	IsReturn bool
	// MayHaveMerged is set if the run may have moved its own branch.
	MayHaveMerged bool
	// Copies are the globs of the files to copy from the user's checkout.
	Copies []string
	Caches Caches
	// Setup, if it is set, runs last. Its notes say what became of each cache.
	Setup func(notes []string) error
}

// Created describes a new workspace.
type Created struct {
	Tree string
	// HasLostFiles is set if the ignored files that the run had set aside could not come back.
	HasLostFiles bool
}

// Create makes the workspace afresh.
func (w *Workspace) Create(ctx context.Context, start Start) (Created, error) {
	if w.Kind == templates.NoWorkspace {
		if err := os.MkdirAll(w.Dir, home.Private); err != nil {
			return Created{}, err
		}
		return Created{}, os.RemoveAll(w.home.Reclaimed(w.Owner))
	}
	if err := w.open(ctx); err != nil {
		return Created{}, err
	}
	w.forgetSnapshot()
	if w.Kind == templates.InPlace {
		return w.createInPlace(ctx)
	}
	created, err := w.createWorktree(ctx, start)
	if err != nil {
		w.SpoilCaches()
	}
	return created, err
}

// forgetSnapshot drops what is known of the files, so that the next look reads it again.
func (w *Workspace) forgetSnapshot() {
	w.last = flow.Snapshot{}
	w.isIndexCurrent = false
	w.isUntouched = false
	w.written = nil
	w.generated = generatedFiles{file: w.home.GeneratedFiles(w.Owner)}
}

func (w *Workspace) createInPlace(ctx context.Context) (Created, error) {
	w.aim()
	first, err := Capture(ctx, w.own, w.repo.Index, w.Prefix, w.byproducts)
	if err != nil {
		return Created{}, err
	}
	w.last = first
	return Created{Tree: first.Tree}, w.snapshots().SetRef(ctx, Ref(w.Owner), first.Commit)
}

func (w *Workspace) createWorktree(ctx context.Context, start Start) (Created, error) {
	source, err := w.readSource(ctx, start)
	if err != nil {
		return Created{}, err
	}
	w.listed.listing = sources.NewListing(source.first.Tree, w.Prefix, source.tree)
	if err := w.lease(ctx, start.Scope); err != nil {
		return Created{}, err
	}
	notes, err := w.checkOut(ctx, start, source)
	if err != nil {
		return Created{}, err
	}
	hasLostFiles, err := w.bringBackEvicted()
	if err != nil {
		return Created{}, err
	}
	if err := os.RemoveAll(w.home.Reclaimed(w.Owner)); err != nil {
		return Created{}, err
	}
	if err := w.copyMissing(start.Copies); err != nil {
		return Created{}, err
	}
	if err := w.SetUp(ctx, start.Setup, notes); err != nil {
		return Created{}, err
	}
	w.isUntouched = !start.IsReturn
	return Created{Tree: source.first.Tree, HasLostFiles: hasLostFiles}, nil
}

// SetUp calls setup, if it is set. What that creates is no more the run's work than what a check creates.
func (w *Workspace) SetUp(ctx context.Context, setup func(notes []string) error, notes []string) error {
	if setup == nil {
		return nil
	}
	w.Enter(Checking)
	err := setup(notes)
	w.Leave(Checking)
	if err != nil {
		return err
	}
	_, err = w.Snapshot(ctx)
	return err
}

// source is what a worktree is made from.
type source struct {
	first flow.Snapshot
	tree  []git.Listed
	clone.Content
}

// readSource sees to it that Sluice's repository has the commit that a worktree starts at, and that the run's ref keeps it.
func (w *Workspace) readSource(ctx context.Context, start Start) (s source, err error) {
	ref := Ref(w.Owner)
	s.Refs, err = w.own.ListRefs(ctx, append([]string{ref}, git.PublicRefs...)...)
	if err != nil {
		return s, err
	}
	// The start of a root run has done this already.
	if s.Refs[ref].ID != start.Commit {
		if err := Keep(ctx, w.own, w.Owner, start.Commit, start.Clone.Head); err != nil {
			return s, err
		}
		if s.Refs, err = w.own.ListRefs(ctx, git.PublicRefs...); err != nil {
			return s, err
		}
	}
	delete(s.Refs, ref)
	w.own.Complete(ctx, start.Commit)
	var reading errgroup.Group
	reading.Go(func() (err error) {
		s.tree, err = w.own.ListTree(ctx, start.Commit)
		return err
	})
	reading.Go(func() (err error) {
		s.Settings, err = w.own.ForFiles(w.own.WorkTree, "").Settings(ctx)
		return err
	})
	reading.Go(func() error {
		first, err := w.own.SnapshotAt(ctx, start.Commit)
		s.first = flow.Snapshot(first)
		s.HeadTree = first.Tree
		if head := start.Clone.Head; err == nil && head != start.Commit {
			s.HeadTree, err = w.treeOf(ctx, head)
		}
		return err
	})
	if err := reading.Wait(); err != nil {
		return s, fmt.Errorf("reading the run's commit: %w", err)
	}
	return s, nil
}

// treeOf returns "" for the head of a branch with no commit.
func (w *Workspace) treeOf(ctx context.Context, commit string) (string, error) {
	if commit == "" {
		return "", nil
	}
	return w.own.TreeOf(ctx, commit)
}

// Keep has Sluice's repository take in a commit, and some others, and points a run's ref at the commit.
func Keep(ctx context.Context, own git.Copy, run, commit string, others ...string) error {
	if err := own.Sync(ctx, append(others, commit)...); err != nil {
		return err
	}
	return own.SetRef(ctx, Ref(run), commit)
}
