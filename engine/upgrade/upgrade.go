// Package upgrade brings the files that an earlier release left on this machine up to date. Package store does so for the database.
//
// Up to format 13, snapshots were refs in the user's repository, and a worktree was a linked worktree of that repository.
// The first command of a newer release moves them, one project at a time. A project whose repository is not there, or one of
// whose runs is being driven, is left for a later command.
package upgrade

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"

	"sluice/engine/driver"
	"sluice/engine/flow"
	"sluice/engine/git"
	"sluice/engine/home"
	"sluice/engine/projects"
	"sluice/engine/store"
	"sluice/engine/workspace"
	"sluice/engine/workspace/files"
	"sluice/engine/workspace/pool"
	"sluice/templates"
)

// Upgrade is what moving the files takes.
type Upgrade struct {
	Home     home.Dir
	Store    *store.Store
	Projects *projects.Service
	// Report is told why a project had to be left.
	Report func(doing string, err error)
}

// Do moves what is still to be moved. That costs one look at a file once it is done.
func (u Upgrade) Do(ctx context.Context) error {
	if left, err := os.ReadFile(u.Home.Upgraded()); err == nil && len(left) == 0 {
		return nil
	}
	lock := flock.New(u.Home.Upgraded() + ".lock")
	defer lock.Close()
	if err := lock.Lock(); err != nil {
		return fmt.Errorf("waiting for another upgrade: %w", err)
	}
	pending, err := u.pendingProjects(ctx)
	if err != nil {
		return err
	}
	var left []string
	for _, project := range pending {
		isDone, err := u.moveProject(ctx, project)
		if err != nil {
			u.Report("moving the snapshots of "+project, err)
		}
		if !isDone {
			left = append(left, project)
		}
	}
	// These held the archives of caches, and a lock.
	for _, name := range []string{"shelves", "worktrees.lock"} {
		if err := os.RemoveAll(filepath.Join(string(u.Home), name)); err != nil {
			return err
		}
	}
	draft := u.Home.Upgraded() + ".new"
	if err := os.WriteFile(draft, []byte(strings.Join(left, "\x00")), 0o600); err != nil {
		return err
	}
	return os.Rename(draft, u.Home.Upgraded())
}

func (u Upgrade) pendingProjects(ctx context.Context) ([]string, error) {
	if left, err := os.ReadFile(u.Home.Upgraded()); err == nil {
		return strings.FieldsFunc(string(left), func(r rune) bool { return r == 0 }), nil
	}
	// A machine that has had no run has nothing to move.
	if !files.Exists(u.Home.Run("")) {
		return nil, nil
	}
	return u.Store.ProjectsWithRuns(ctx)
}

func (u Upgrade) moveProject(ctx context.Context, project string) (isDone bool, err error) {
	// A restore left the bundle there if the repository was missing.
	if files.Exists(u.Home.Bundle(project)) {
		if err := workspace.TakeBundle(ctx, u.Home, project); err != nil {
			return false, err
		}
	}
	if !files.Exists(u.Home.Folder(project)) {
		return home.IsRemote(project), nil
	}
	own, err := workspace.OpenRepository(ctx, u.Home, project)
	if errors.Is(err, git.ErrNoRepository) {
		return true, nil
	}
	if err != nil {
		return false, err
	}
	refs, err := cmp.Or(own.Source, &own.Repo).ListRefs(ctx, workspace.RunRefs)
	if err != nil {
		return false, err
	}
	runs, areIdle, err := u.idleRuns(ctx, project, refs)
	if err != nil {
		return false, err
	}
	maps.DeleteFunc(refs, func(name string, _ git.Ref) bool { return runs[path.Base(name)] == nil })
	// The worktrees come first, since the refs are what tells a later try that there is work left.
	if err := u.adoptWorktrees(ctx, own, runs, refs); err != nil {
		return false, err
	}
	if own.Source != nil {
		err = workspace.TakeRefs(ctx, own, refs)
	}
	return err == nil && areIdle, err
}

// idleRuns loads the runs that some refs belong to. It leaves out those of other projects or installations, and those that are driven.
func (u Upgrade) idleRuns(ctx context.Context, project string, refs git.Refs) (runs map[string]*flow.State, areAllIdle bool, err error) {
	runs = map[string]*flow.State{}
	areAllIdle = true
	for name := range refs {
		id := path.Base(name)
		if !files.Exists(u.Home.Run(id)) {
			continue
		}
		// A run that is gone or damaged keeps its ref where it is.
		state, err := u.Store.Load(ctx, id)
		if store.IsOutage(err) {
			return nil, false, err
		}
		if err != nil || state.Origin.Project != project {
			continue
		}
		lock, err := driver.TryLock(u.Home, state.Origin.Root())
		if err != nil {
			areAllIdle = false
			continue
		}
		_ = driver.Unlock(lock) // It was only a look.
		runs[id] = state
	}
	return runs, areAllIdle, nil
}

func (u Upgrade) adoptWorktrees(ctx context.Context, own git.Copy, runs map[string]*flow.State, refs git.Refs) error {
	if err := own.Sync(ctx, refs.IDs()...); err != nil {
		return err
	}
	for id, state := range runs {
		origin := &state.Origin
		if origin.Workspace.Kind != templates.Worktree || files.Exists(u.Home.Slot(id)) || files.Exists(u.Home.Reclaimed(id)) {
			continue
		}
		if err := u.adopt(ctx, state); err != nil {
			return fmt.Errorf("the worktree of run %s: %w", id, err)
		}
	}
	return nil
}

func (u Upgrade) adopt(ctx context.Context, state *flow.State) error {
	origin := &state.Origin
	// Without its files, a run is made again from its snapshot.
	if !files.IsFolder(u.Home.Workspace(origin.ID)) {
		return os.WriteFile(u.Home.Reclaimed(origin.ID), nil, 0o600)
	}
	// What is no part of the tree is the root's to say.
	root, err := u.Store.Origin(ctx, origin.Root())
	if err != nil {
		return err
	}
	version, err := u.Projects.Version(ctx, root)
	if err != nil {
		return err
	}
	use := pool.Leased
	if state.Run.Status.IsFinal() {
		use = pool.Kept
	}
	at := pool.Clone{Branch: origin.Branch, Head: cmp.Or(state.Run.Rebased, origin.Workspace.Base), Tracked: origin.TrackedBranch}
	return workspace.New(u.Home, origin, version.Byproducts).Adopt(ctx, workspace.Start{Clone: at}, use)
}
