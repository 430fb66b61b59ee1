package workspace

import (
	"context"
	"fmt"
	"io"
	"slices"

	"sluice/engine/git"
	"sluice/engine/secrets"
)

// CheckForSecrets refuses a change that adds a secret. It reads whole files, binary ones too.
// What a file held on the branch already is not the change's doing.
func CheckForSecrets(ctx context.Context, repo git.Repo, masker *secrets.Masker, from, to string) error {
	if masker == nil {
		return nil
	}
	changes, err := repo.Changes(ctx, from, to)
	if err != nil {
		return err
	}
	var blobs []string
	for _, change := range changes {
		if change.IsAdded && masker.ForData().Find(change.Path) != nil {
			return fmt.Errorf("the change would commit a secret, in the name of %s", change.Path)
		}
		if change.After != "" {
			blobs = append(blobs, change.Before, change.After)
		}
	}
	found := map[string]int{}
	blobs = slices.DeleteFunc(blobs, func(id string) bool { return id == "" })
	err = repo.StreamFiles(ctx, blobs, func(id string, content io.Reader) error {
		masked := masker.ForData().Writer(io.Discard)
		if _, err := io.Copy(masked, content); err != nil {
			return fmt.Errorf("searching the change for secrets: %w", err)
		}
		err := masked.Flush()
		found[id] = masked.Found
		return err
	})
	for _, change := range changes {
		if found[change.After] > found[change.Before] {
			return fmt.Errorf("the change would commit a secret, in %s", change.Path)
		}
	}
	return err
}
