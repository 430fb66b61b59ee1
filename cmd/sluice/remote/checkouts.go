package remote

import (
	"context"

	"sluice/engine/git"
	"sluice/server/api"
)

// Checkouts stands in for checkouts.Service.
type Checkouts service

// CopyTo gives a repository the commit with a run's files, and returns it.
func (s Checkouts) CopyTo(ctx context.Context, id string, to git.Repo, have []string) (string, error) {
	response, err := s.api.GetRunBundle(ctx, id, &api.GetRunBundleParams{Have: have})
	if err := check(response, err); err != nil {
		return "", err
	}
	defer response.Body.Close()
	return to.TakeBundleOf(ctx, response.Body)
}
