package workspace

import (
	"context"
	"fmt"
)

// provideContent comes before a checkout. The filter of Git LFS would download what is missing by itself, but it gets no credential.
func (w *Workspace) provideContent(ctx context.Context, revision string) error {
	if w.Download == nil {
		return nil
	}
	missing, err := w.checkout.MissingContent(ctx, revision)
	if err != nil || len(missing) == 0 {
		return err
	}
	return w.Download(ctx, revision)
}

// CheckContent refuses a tree that adds a pointer of Git LFS with no content behind it. It leaves out the files of some other trees.
// `git lfs prune` does not know that snapshots need their content, so what it removed is first stored again from the workspace.
func (w *Workspace) CheckContent(ctx context.Context, tree string, others ...string) error {
	missing, err := w.repo.MissingContent(ctx, tree, others...)
	if err != nil || len(missing) == 0 {
		return err
	}
	for _, file := range missing {
		_ = w.repo.StoreContent(ctx, file.Path) // A file that could not be stored is still missing below.
	}
	if err := w.provideContent(ctx, tree); err != nil {
		return err
	}
	missing, err = w.repo.MissingContent(ctx, tree, others...)
	if err != nil || len(missing) == 0 {
		return err
	}
	return fmt.Errorf("the store of Git LFS does not have the content of %s, so nobody could check it out", missing[0].Path)
}
