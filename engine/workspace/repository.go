package workspace

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"sluice/engine/git"
	"sluice/engine/home"
	"sluice/engine/workspace/files"
)

// RemoteCredential is the secret that a remote project is fetched with. No workflow can name it.
const RemoteCredential = "SLUICE_REMOTE_CREDENTIAL"

// Mirror returns the copy of a remote project, or nil for a local one.
func Mirror(dir home.Dir, project string, secrets map[string]string) *git.Mirror {
	if !home.IsRemote(project) {
		return nil
	}
	return &git.Mirror{Dir: dir.Folder(project), URL: project, Credential: secrets[RemoteCredential]}
}

// OpenRepository returns Sluice's own repository for a project. That of a remote project is its mirror.
func OpenRepository(ctx context.Context, dir home.Dir, project string) (git.Copy, error) {
	if !home.IsRemote(project) {
		return git.OpenCopy(ctx, dir.Repository(project), dir.Folder(project))
	}
	// Git would otherwise take a repository that the state directory lies in for the mirror.
	if !files.Exists(dir.Folder(project)) {
		return git.Copy{}, git.ErrNoRepository
	}
	mirror, err := git.Find(ctx, dir.Folder(project))
	return git.Copy{Repo: mirror}, err
}

// GitDir returns the git folder of that repository.
func GitDir(dir home.Dir, project string) string {
	if home.IsRemote(project) {
		return filepath.Join(dir.Folder(project), files.GitDir)
	}
	return dir.Repository(project)
}

// RunRefs is the folder of the refs that keep snapshots.
const RunRefs = "refs/sluice/runs/"

// Ref returns the ref that keeps the snapshots of a workspace.
func Ref(owner string) string { return RunRefs + owner }

// TakeBundle moves a project's snapshots from the bundle that a backup has left in the state directory into Sluice's repository.
func TakeBundle(ctx context.Context, dir home.Dir, project string) error {
	bundle := dir.Bundle(project)
	format, err := git.BundleFormat(bundle)
	if err != nil {
		return err
	}
	if mirror := Mirror(dir, project, nil); mirror != nil {
		err = mirror.Create(ctx)
	} else {
		err = git.CreateCopy(ctx, dir.Repository(project), format)
	}
	if err != nil {
		return err
	}
	own, err := OpenRepository(ctx, dir, project)
	if err != nil {
		return err
	}
	if err := own.TakeContentIn(ctx, dir.BundleContent(project)); err != nil {
		return err
	}
	// The history of a shallow clone is whole only once it is known where that ends.
	if err := own.Sync(ctx); err != nil {
		return err
	}
	if err := own.ReadBundle(ctx, bundle); err != nil {
		return err
	}
	return errors.Join(os.RemoveAll(dir.BundleContent(project)), os.Remove(bundle))
}
