package backup

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"sluice/engine/git"
)

// saveContent adds the content in Git LFS that a project's bundle names, and that no remote is known to have.
func (s *saving) saveContent(ctx context.Context, project string, repo git.Repo, revisions []string) error {
	contents, ids, err := repo.UnpublishedContent(ctx, revisions...)
	if err != nil {
		return err
	}
	saved := git.LFSStore(s.service.Home.BundleContent(project))
	for _, id := range ids {
		if err := s.out.Copy(ctx, s.nameOf(saved.Path(id)), contents.Path(id), nil); err != nil {
			return err
		}
	}
	return nil
}

// restoreContent moves the content in Git LFS that came with a project's bundle into its repository.
func (r *restoring) restoreContent(ctx context.Context, project string, repo git.Repo) error {
	contents, err := repo.LFSStore(ctx)
	if err != nil {
		return err
	}
	saved := r.target.Home.BundleContent(project)
	err = filepath.WalkDir(saved, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		defer file.Close()
		return contents.Add(entry.Name(), file)
	})
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return os.RemoveAll(saved)
}
