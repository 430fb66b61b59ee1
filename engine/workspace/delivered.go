package workspace

import (
	"context"

	"sluice/engine/flow"
)

// ShowCommit lets the git of later steps read a commit that the run has delivered.
func (w *Workspace) ShowCommit(ctx context.Context, commit string) error {
	if w.slot == nil {
		return nil
	}
	return w.clone().Receive(ctx, commit)
}

// ShowMerge also moves the clone's branch to the merge, so that a later step can tag it or push it.
func (w *Workspace) ShowMerge(ctx context.Context, branch string, merged flow.Snapshot) error {
	if w.slot == nil {
		return nil
	}
	// A clone that is written anew takes its branches from Sluice's repository.
	if err := w.own.Sync(ctx); err != nil {
		return err
	}
	if err := w.ShowCommit(ctx, merged.Commit); err != nil {
		return err
	}
	if w.slot.Clone.Branch == branch {
		if err := w.follow(merged); err != nil {
			return err
		}
	}
	if err := w.clone().MoveBranch(branch, merged.Commit); err != nil {
		return err
	}
	return w.slot.Save()
}

// follow readies HEAD for a move of its branch. The workspace keeps the run's own files.
// If the merge holds other people's work too, a commit on the branch would take that back, and so HEAD stays behind.
func (w *Workspace) follow(merged flow.Snapshot) error {
	at := &w.slot.Clone
	if merged.Tree != w.last.Tree {
		at.Branch = ""
		return w.clone().Detach()
	}
	at.Head = merged.Commit
	at.Staged = merged.Tree
	return w.clone().SetIndex(w.repo.Index)
}
