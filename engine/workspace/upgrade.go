package workspace

import (
	"cmp"
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"sluice/engine/git"
	"sluice/engine/workspace/pool"
)

// Up to format 13, a run's snapshots were refs in the user's repository, and its worktree was a linked one of that repository,
// in the folder that home.Dir.Workspace names. This file moves both.

// TakeRefs moves the snapshots of some runs from the user's repository into Sluice's own.
func TakeRefs(ctx context.Context, own git.Copy, refs git.Refs) error {
	if len(refs) == 0 {
		return nil
	}
	if err := own.Sync(ctx, refs.IDs()...); err != nil {
		return err
	}
	_, unpublished, err := own.Source.UnpublishedContent(ctx, refs.IDs()...)
	if err != nil {
		return err
	}
	var content []git.LargeFile
	for _, id := range unpublished {
		content = append(content, git.LargeFile{ID: id})
	}
	if err := own.TakeContent(ctx, content); err != nil {
		return err
	}
	if err := own.AddRefs(ctx, refs); err != nil {
		return err
	}
	return own.Source.DeleteRefs(ctx, refs)
}

// Adopt makes a run's linked worktree a clone in a slot of its own. The files stay at their path, and no other run gets that slot.
// start says where the git of a step stands, if the worktree does not.
func (w *Workspace) Adopt(ctx context.Context, start Start, use pool.Use) error {
	if err := w.home.CreatePools(); err != nil {
		return err
	}
	if err := w.open(ctx); err != nil {
		return err
	}
	registration := filepath.Join(cmp.Or(w.own.Source, &w.own.Repo).CommonDir, "worktrees", w.Owner)
	slot, err := w.pool().Adopt("adopted-"+w.Owner, w.home.Workspace(w.Owner))
	if err != nil {
		return err
	}
	w.slot = slot
	defer w.Unlock()
	slot.Holder = pool.Holder{Run: w.Owner, Prefix: w.Prefix, Byproducts: w.byproducts, Ships: start.Ships}
	slot.Use = use
	slot.Clone = start.Clone
	// A step may have committed in the worktree.
	head, _ := os.ReadFile(filepath.Join(registration, "HEAD"))
	if commit := strings.TrimSpace(string(head)); w.own.Sync(ctx, commit) == nil && w.own.Has(ctx, commit) {
		slot.Clone.Head = commit
	}
	if slot.Clone.Staged, err = w.own.TreeOf(ctx, slot.Clone.Head); err != nil {
		return err
	}
	w.aim()
	if err := os.MkdirAll(slot.Data(""), fs.ModePerm); err != nil {
		return err
	}
	if err := w.writeClone(ctx); err != nil {
		return err
	}
	if err := os.WriteFile(w.home.Slot(w.Owner), []byte(slot.Name), 0o600); err != nil {
		return err
	}
	return os.RemoveAll(registration)
}
