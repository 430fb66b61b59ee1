package sandbox

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// giveLFSStore lets git compare files in Git LFS. Its filter stores all that it reads, and the repository's own store is read-only.
func (b *Sandbox) giveLFSStore() error {
	if _, err := os.Stat(filepath.Join(b.policy.GitDir, "lfs")); b.policy.GitDir == "" || err != nil {
		return nil //nolint:nilerr // A repository with no store has no such files.
	}
	settings, err := os.OpenFile(filepath.Join(b.Home, ".gitconfig"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(settings, "\n[lfs]\n\tstorage = %q\n", filepath.Join(b.policy.Scratch, "lfs"))
	return errors.Join(err, settings.Close())
}
