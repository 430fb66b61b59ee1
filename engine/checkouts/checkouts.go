// Package checkouts hands the files of a run to another repository, as one commit on top of the commit that the run stands on.
//
// The run's earlier snapshots stay in Sluice's own repository, since they can hold files that the run has since removed.
package checkouts

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"

	"sluice/engine/errs"
	"sluice/engine/flow"
	"sluice/engine/git"
	"sluice/engine/projects"
	"sluice/engine/secrets"
	"sluice/engine/store"
	"sluice/engine/workspace"
)

// Service copies the files of runs.
type Service struct {
	Store    *store.Store
	Secrets  *secrets.Service
	Projects *projects.Service
}

// Export is the commit with a run's files, ready to be copied.
type Export struct {
	repo   git.Repo
	commit string
	// shared lists the commits that the receiver has too.
	shared []string
}

// Export makes the commit. have lists commits that the receiver has, whose history need not be copied.
func (svc *Service) Export(ctx context.Context, id string, have []string) (Export, error) {
	state, err := svc.Store.Load(ctx, id)
	if err != nil {
		return Export{}, err
	}
	origin := &state.Origin
	tree := state.Run.Snapshot.Tree
	if tree == "" {
		return Export{}, errs.Refusef("run %s has no files: it has not started, or its workflow has workspace: none", id)
	}
	parent := cmp.Or(state.Run.Rebased, origin.Commit)
	own, err := svc.Projects.RepositoryWith(ctx, origin.Project, id, tree, parent)
	if err != nil {
		return Export{}, err
	}
	existing, err := own.ExistingCommits(ctx, have)
	if err != nil {
		return Export{}, err
	}
	if len(have) > 0 && len(existing) == 0 && parent != "" {
		return Export{}, errs.Refusef("this repository shares no recent commit with run %s; go to a clone of its project, or run git fetch", id)
	}
	// A workspace gets one more snapshot as it is reclaimed, with what a person has done there.
	if state.Run.Status.IsFinal() && origin.Workspace.Owner == id {
		if kept, missing := own.SnapshotAt(ctx, workspace.Ref(id)); missing == nil && own.Contains(ctx, kept.Commit, state.Run.Snapshot.Commit) {
			tree = kept.Tree
		}
	}
	export := Export{repo: own.Repo, shared: slices.Sorted(maps.Keys(existing))}
	export.commit, err = svc.commit(ctx, own.Repo, state, tree, parent)
	return export, err
}

// commit returns the parent itself if the run has changed nothing.
func (svc *Service) commit(ctx context.Context, repo git.Repo, state *flow.State, tree, parent string) (string, error) {
	base := state.Run.BaseTree
	if parent != "" {
		var err error
		if base, err = repo.TreeOf(ctx, parent); err != nil || base == tree {
			return parent, err
		}
	}
	masker, err := svc.Secrets.MaskerOfRun(ctx, state.Origin.Project, state.Origin.ID)
	if err != nil {
		return "", err
	}
	if err := workspace.CheckForSecrets(ctx, repo, masker, base, tree); err != nil {
		return "", errs.Refusal(masker.Text(err.Error()))
	}
	return repo.Commit(ctx, tree, parent, fmt.Sprintf("The files of run %s of %s", state.Origin.ID, state.Origin.Workflow))
}

// BundleRef is the name that the commit has in a bundle.
const BundleRef = "refs/heads/run"

// WriteBundle writes the commit as a git bundle.
func (e Export) WriteBundle(ctx context.Context, out io.Writer) error {
	return e.repo.WriteBundleOf(ctx, out, BundleRef, e.commit, e.shared)
}

// CopyTo gives a repository on this machine the commit, with its content in Git LFS, and returns it.
func (svc *Service) CopyTo(ctx context.Context, id string, to git.Repo, have []string) (string, error) {
	export, err := svc.Export(ctx, id, have)
	if err != nil {
		return "", err
	}
	return export.commit, export.repo.Give(ctx, to, export.commit, export.shared...)
}
