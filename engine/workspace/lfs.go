package workspace

import (
	"context"
	"fmt"
)

// provideContent comes before a checkout. It takes what Sluice's store lacks from the user's, and then downloads the rest.
// The filter of Git LFS would download by itself, but it gets no credential.
func (w *Workspace) provideContent(ctx context.Context, revision string) error {
	missing, err := w.own.MissingContent(ctx, revision)
	if err != nil || len(missing) == 0 {
		return err
	}
	if err := w.own.TakeContent(ctx, missing); err != nil || w.Download == nil {
		return err
	}
	if missing, err = w.own.MissingContent(ctx, revision); err != nil || len(missing) == 0 {
		return err
	}
	return w.Download(ctx, revision)
}

// CheckContent refuses a tree that adds a pointer of Git LFS with no content behind it. It leaves out the files of some other trees.
// Content that is missing from the store is first stored again from the workspace.
func (w *Workspace) CheckContent(ctx context.Context, tree string, others ...string) error {
	missing, err := w.own.MissingContent(ctx, tree, others...)
	if err != nil || len(missing) == 0 {
		return err
	}
	for _, file := range missing {
		_ = w.repo.StoreContent(ctx, file.Path) // A file that could not be stored is still missing below.
	}
	if err := w.provideContent(ctx, tree); err != nil {
		return err
	}
	missing, err = w.own.MissingContent(ctx, tree, others...)
	if err != nil || len(missing) == 0 {
		return err
	}
	return fmt.Errorf("the store of Git LFS does not have the content of %s, so nobody could check it out", missing[0].Path)
}
