package driver

import (
	"context"
	"fmt"

	"sluice/engine/git"
	"sluice/engine/home"
	"sluice/engine/workspace"
	"sluice/policies"
)

// pushedChange returns the function that tells the state machine what the run's push changed, or nil if no push started the run.
// Most workflows never ask, so git is asked at the first call.
func (d *Driver) pushedChange(ctx context.Context) func() policies.Change {
	if d.root.State.Origin.Push == nil {
		return nil
	}
	return func() policies.Change {
		if d.pushed != nil {
			return *d.pushed
		}
		change, err := d.measurePush(context.WithoutCancel(ctx))
		if err != nil {
			// The driver then stores nothing that was decided on the empty change.
			d.fail(fmt.Errorf("reading what the push changed: %w", err))
			return policies.Change{}
		}
		d.pushed = &change
		return change
	}
}

func (d *Driver) measurePush(ctx context.Context) (policies.Change, error) {
	repo, err := d.repositoryWithPush(ctx)
	if err != nil {
		return policies.Change{}, err
	}
	return workspace.PushedChange(ctx, repo.Repo, &d.root.State.Origin)
}

// repositoryWithPush returns Sluice's own repository, once that has the pushed commit. A run with no worktree has not fetched it yet.
func (d *Driver) repositoryWithPush(ctx context.Context) (git.Copy, error) {
	origin := &d.root.State.Origin
	if home.IsRemote(origin.Project) {
		if err := d.loadSecrets(ctx, false); err != nil {
			return git.Copy{}, err
		}
		mirror := workspace.Mirror(d.host.Home, origin.Project, d.secrets)
		if err := d.host.Files.Gather(ctx, mirror, origin.ID, origin.Commit, origin.Push.Overwritten); err != nil {
			return git.Copy{}, err
		}
	}
	return workspace.OpenRepository(ctx, d.host.Home, origin.Project)
}
