package environments

import (
	"context"

	"sluice/engine/errs"
	"sluice/engine/git"
)

// mostCommits bounds each list of a Diff.
const mostCommits = 200

// Diff is the commits that lie between two environments, or between one and the tracked branch.
type Diff struct {
	Environment Side `json:"environment"`
	Other       Side `json:"other"`
	// IsSameRelease is set if both have the same commit and the same bytes.
	IsSameRelease bool `json:"same_release"`
}

// Side is one of the two, with what only it has.
type Side struct {
	Name string `json:"name"`
	// IsBranch is set if Name is that of the tracked branch. It then has no Release.
	IsBranch bool   `json:"branch,omitempty"`
	Release  string `json:"release,omitempty"`
	Commit   string `json:"commit"`
	// Commits holds the newest of the Count commits that the other side lacks.
	Commits []git.CommitSummary `json:"commits"`
	Count   int                 `json:"count"`

	digest string
}

// Diff compares an environment with another. With "", that is the one before it or, if there is none, the tracked branch.
func (svc *Service) Diff(ctx context.Context, project, name, other string) (diff Diff, err error) {
	names := []string{name}
	if other != "" {
		names = append(names, other)
	}
	s, err := svc.siteWith(ctx, project, names...)
	if err != nil {
		return diff, err
	}
	if terms := s.settings.Environments[name]; other == "" && terms != nil {
		other = terms.After
	}
	diff.Environment, err = svc.sideOf(ctx, s, name)
	if err != nil {
		return diff, err
	}
	diff.Other, err = svc.sideOf(ctx, s, other)
	if err != nil {
		return diff, err
	}
	diff.IsSameRelease = diff.Environment.digest == diff.Other.digest
	if err := diff.Environment.listCommits(ctx, s.Repo, diff.Other); err != nil {
		return diff, err
	}
	return diff, diff.Other.listCommits(ctx, s.Repo, diff.Environment)
}

// sideOf returns what an environment has, or with "" the tracked branch.
func (svc *Service) sideOf(ctx context.Context, s site, name string) (Side, error) {
	if name == "" {
		return Side{Name: s.Tip.Branch, IsBranch: true, Commit: s.Tip.Commit}, nil
	}
	state, err := svc.Store.Environment(ctx, s.key(name))
	if err != nil {
		return Side{}, err
	}
	if state.Current == nil {
		return Side{}, errs.Refusef("nothing has been deployed to %s yet", name)
	}
	release := state.Current.Release
	if !s.Repo.Has(ctx, release.Commit) {
		return Side{}, errs.Refusef("the repository no longer has %.12s, the commit in %s", release.Commit, name)
	}
	return Side{Name: name, Release: release.Label, Commit: release.Commit, digest: release.Digest()}, nil
}

func (side *Side) listCommits(ctx context.Context, repo git.Repo, other Side) (err error) {
	side.Commits, side.Count, err = repo.SummariesBetween(ctx, other.Commit, side.Commit, mostCommits)
	return err
}
