package workspace

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"golang.org/x/sync/errgroup"

	"sluice/engine/flow"
	"sluice/engine/git"
)

// Capture commits the user's checkout as it stands, uncommitted work included, into Sluice's repository.
// It touches neither the checkout nor its index, and uses the file index. A clean checkout gives its own HEAD.
func Capture(ctx context.Context, own git.Copy, index, prefix string, leaveOut []string) (flow.Snapshot, error) {
	if own.Source == nil {
		return flow.Snapshot{}, git.ErrNoSource
	}
	// Before the first commit there is no HEAD, and the snapshot has no parent.
	head, _ := own.Source.SnapshotAt(ctx, "HEAD")
	checkout := *own.Source
	checkout.Index = index
	if err := checkout.SeedIndex(filepath.Join(checkout.GitDir, "index")); err != nil {
		return flow.Snapshot{}, err
	}
	var syncing errgroup.Group
	syncing.Go(func() error { return own.Sync(ctx, head.Commit) })
	work, workErr := findUncommitted(ctx, checkout, head.Commit)
	if err := errors.Join(syncing.Wait(), workErr); err != nil {
		return flow.Snapshot{}, err
	}
	added := without(work.untracked, prefix, leaveOut)
	if head.Commit != "" && !work.isStaged && len(work.changed)+len(added) == 0 {
		return flow.Snapshot(head), nil
	}
	if err := own.Take(ctx, work.stagedBlobs); err != nil {
		return flow.Snapshot{}, err
	}
	tree, err := own.ForFiles(checkout.WorkTree, index).WriteTree(ctx, work.changed, added)
	if err != nil || tree == head.Tree {
		return flow.Snapshot(head), err
	}
	commit, err := own.Commit(ctx, tree, head.Commit, "Uncommitted work at the start of a run")
	return flow.Snapshot{Tree: tree, Commit: commit}, err
}

// uncommitted is how a checkout differs from its commit.
type uncommitted struct {
	changed, untracked []string
	isStaged           bool
	stagedBlobs        []string
}

// findUncommitted runs its git commands side by side, since every start waits for them.
func findUncommitted(ctx context.Context, checkout git.Repo, head string) (work uncommitted, err error) {
	var hadHidden bool
	var reading errgroup.Group
	reading.Go(func() (err error) {
		work.isStaged, work.stagedBlobs, err = checkout.Staged(ctx, head)
		return err
	})
	reading.Go(func() (err error) {
		hadHidden, err = checkout.Unhide(ctx)
		return err
	})
	reading.Go(func() (err error) {
		work.changed, work.untracked, _, err = checkout.Scan(ctx)
		return err
	})
	if err := reading.Wait(); err != nil {
		return work, fmt.Errorf("looking for uncommitted work: %w", err)
	}
	if hadHidden {
		work.changed, err = checkout.Changed(ctx)
	}
	return work, err
}
