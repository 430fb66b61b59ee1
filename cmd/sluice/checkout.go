package main

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"

	"sluice/engine/errs"
	"sluice/engine/git"
)

// checkedOut is the branch that sluice checkout has made.
type checkedOut struct {
	Branch string `json:"branch"`
	Commit string `json:"commit"`
}

func (a *app) checkoutCommand() *cobra.Command {
	var branch string
	cmd := a.onRun("checkout", "Put a run's files on a new branch of this repository", func(ctx context.Context, id string) error {
		made, err := a.checkOut(ctx, id, cmp.Or(branch, "run/"+id))
		if err != nil {
			return err
		}
		return a.show(made, func() { a.out.CheckedOut(id, made.Branch) })
	})
	cmd.Flags().StringVar(&branch, "branch", "", "the branch's `name` (default run/RUN)")
	return cmd
}

func (a *app) checkOut(ctx context.Context, id, branch string) (checkedOut, error) {
	repo, err := git.Find(ctx, ".")
	if err != nil {
		return checkedOut{}, err
	}
	have, err := a.sharedCommits(ctx, repo, id)
	if err != nil {
		return checkedOut{}, err
	}
	commit, err := a.backend.Checkouts.CopyTo(ctx, id, repo, have)
	if err != nil {
		return checkedOut{}, err
	}
	taken, missing := repo.SnapshotAt(ctx, repo.BranchRef(branch))
	if missing != nil {
		return checkedOut{Branch: branch, Commit: commit}, repo.CreateBranch(ctx, branch, commit)
	}
	tree, err := repo.TreeOf(ctx, commit)
	if err == nil && tree != taken.Tree {
		err = errs.Refusef("the branch %s exists, and has other files; name a new one with --branch", branch)
	}
	return checkedOut{Branch: branch, Commit: taken.Commit}, err
}

// sharedCommits lists commits of a repository that a run's project is likely to have too.
func (a *app) sharedCommits(ctx context.Context, repo git.Repo, id string) ([]string, error) {
	run, err := a.backend.Runs.Get(ctx, id)
	if err != nil {
		return nil, err
	}
	if run.Commit != "" && repo.Has(ctx, run.Commit) {
		return []string{run.Commit}, nil
	}
	const fitsInAnAddress = 40
	return repo.RecentCommits(ctx, fitsInAnAddress)
}
