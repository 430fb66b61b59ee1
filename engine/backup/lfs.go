package backup

import (
	"context"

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
