package git

import (
	"context"
	"fmt"
)

// AheadAndBehind counts the commits that a commit has and a tip lacks, and the other way round.
func (r Repo) AheadAndBehind(ctx context.Context, commit, tip string) (ahead, behind int, err error) {
	out, err := r.run(ctx, "rev-list", "--count", "--left-right", commit+"..."+tip, "--")
	if err != nil {
		return 0, 0, err
	}
	if _, err := fmt.Sscan(out, &ahead, &behind); err != nil {
		return 0, 0, fmt.Errorf("reading git's count of commits: %w", err)
	}
	return ahead, behind, nil
}
