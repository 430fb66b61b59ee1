package driver

import (
	"context"

	"sluice/engine/flow"
	"sluice/engine/git"
	"sluice/engine/home"
	"sluice/engine/workspace"
)

// downloader returns how a workspace gets the content of files in Git LFS. It is nil where the user's own git settings do that.
func (d *Driver) downloader(origin *flow.Origin) func(ctx context.Context, revision string) error {
	host, forge := d.host, d.version.Entry.Project.Forge
	isFromForge := origin.PullRequest != nil && forge != nil
	if !home.IsRemote(origin.Project) && !isFromForge {
		return nil
	}
	return func(ctx context.Context, revision string) error {
		secrets, err := host.Secrets(ctx, origin.Project)
		if err != nil {
			return err
		}
		// A pull request does not choose which server is called: the branch that it is for does.
		settings := revision
		if isFromForge && origin.Fork != "" {
			settings = origin.Fork
		}
		if mirror := workspace.Mirror(host.Home, origin.Project, secrets); mirror != nil {
			return mirror.DownloadContent(ctx, revision, settings)
		}
		own, err := workspace.OpenRepository(ctx, host.Home, origin.Project)
		if err != nil {
			return err
		}
		return git.Upstream{Repo: own.Repo, URL: forge.CloneURL(), Token: secrets[forge.Token]}.DownloadContent(ctx, revision, settings)
	}
}
