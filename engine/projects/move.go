package projects

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/gofrs/flock"

	"sluice/engine/audit/auditlog"
	"sluice/engine/auth/access"
	"sluice/engine/cluster"
	"sluice/engine/errs"
	"sluice/engine/home"
	"sluice/engine/store"
	"sluice/engine/usertext"
)

// follower is the actor of a move that Sluice has noticed by itself.
const follower = "sluice"

// Moved is a project in its new folder.
type Moved struct {
	// Name is "" for a project that is not registered.
	Name   string `json:"name,omitempty"`
	Folder string `json:"folder"`
}

// Move says that a local project is now in another folder, which thereby gets its runs, its secrets and its host access.
// The project is given by its name, or by its old path. No file is moved.
func (svc *Service) Move(ctx context.Context, by access.Caller, nameOrPath, path string) (Moved, error) {
	if !by.Grants.Allow(access.Admin, "") {
		return Moved{}, errs.Forbidden("only an admin of every project may move a project")
	}
	registry, err := svc.Registry(ctx)
	if err != nil {
		return Moved{}, err
	}
	folder, err := svc.folderToMove(ctx, registry, nameOrPath)
	if err != nil {
		return Moved{}, err
	}
	target, err := findAbsolute(ctx, path)
	if err != nil {
		return Moved{}, err
	}
	if err := svc.checkTarget(ctx, registry, folder.Project, target); err != nil {
		return Moved{}, err
	}
	err = svc.move(ctx, by.Person, folder, target.Root)
	if errors.Is(err, store.ErrTaken) {
		return Moved{}, errs.Refusal("the project has just been moved by someone else; try again")
	}
	return Moved{Name: registry.NameOf(folder.Project), Folder: target.Root}, err
}

// folderToMove finds a local project by its name, by its path, or else by a path that it had.
func (svc *Service) folderToMove(ctx context.Context, registry Registry, nameOrPath string) (store.ProjectFolder, error) {
	if !filepath.IsAbs(nameOrPath) {
		project, err := registry.Find(nameOrPath)
		if err != nil {
			return store.ProjectFolder{}, err
		}
		if home.IsRemote(project.Path) {
			return store.ProjectFolder{}, errs.Refusef("%s is a remote, and has no folder to move", project.Name)
		}
		return svc.Store.FolderOf(ctx, project.Path)
	}
	path := usertext.Storable(resolveLinks(filepath.Clean(nameOrPath)))
	found, err := svc.Store.FoldersAt(ctx, path)
	if err == nil && len(found) == 0 {
		found, err = svc.Store.FoldersOnceAt(ctx, path)
	}
	if err != nil {
		return store.ProjectFolder{}, err
	}
	if len(found) == 0 {
		return store.ProjectFolder{}, errs.NotFoundf("no project has been in %.200s; give the path of its top folder", path)
	}
	return found[0], nil
}

// resolveLinks resolves the links that lead to a folder which may be gone, or may have a link in its place.
func resolveLinks(path string) string {
	parent := filepath.Dir(path)
	if parent == path {
		return path
	}
	resolved, err := filepath.EvalSymlinks(parent)
	if err != nil {
		resolved = resolveLinks(parent)
	}
	return filepath.Join(resolved, filepath.Base(path))
}

// checkTarget refuses a folder that another registered project has, or in which a server could not read this project.
func (svc *Service) checkTarget(ctx context.Context, registry Registry, key string, target *Project) error {
	if !target.Exists() {
		return errs.Invalidf("%s is no repository, and has no workflows", target.Root)
	}
	for _, other := range registry {
		if other.Path != key && svc.Home.Folder(other.Path) == target.Root {
			return errs.Refusef("%s is the folder of project %s; remove that project first", target.Root, other.Name)
		}
	}
	if err := svc.checkNothingIsHidden(ctx, key, target.Root); err != nil {
		return err
	}
	i := slices.Index(registry.Paths(), key)
	if i < 0 {
		return nil
	}
	if target.RepoErr != nil {
		return errs.Invalidf("%s cannot be served: %v", target.Root, target.RepoErr)
	}
	if _, err := target.Repo.Tip(ctx, registry[i].Branch); err != nil {
		return errs.Refusef("%s cannot be read in %s: %v", registry[i].Name, target.Root, err)
	}
	return nil
}

// checkNothingIsHidden refuses a folder that has secrets or open runs of its own, which the project would take the place of.
func (svc *Service) checkNothingIsHidden(ctx context.Context, key, path string) error {
	here, err := svc.Store.FoldersAt(ctx, path)
	if err != nil || len(here) == 0 || here[0].Project == key {
		return err
	}
	secrets, err := svc.Store.Secrets(ctx, here[0].Project)
	if err != nil {
		return err
	}
	if len(secrets) > 0 {
		return errs.Refusef("%s has secrets of its own, such as %s; remove them there first, with sluice secrets", path, secrets[0].Name)
	}
	open, err := svc.Store.Unfinished(ctx, here[0].Project, "")
	if err != nil {
		return err
	}
	if len(open) > 0 {
		return errs.Refusef("%s has runs of its own that have not ended, such as %s; finish or cancel them first", path, open[0].ID)
	}
	return nil
}

// CheckCanMerge refuses to let a run go on that would merge into a folder which is gone.
func (svc *Service) CheckCanMerge(ctx context.Context, project, root string) error {
	if err := svc.Follow(ctx, project); err != nil {
		return err
	}
	// With a shared database, the folder may be on another machine.
	folder := svc.Home.Folder(project)
	if home.IsRemote(project) || svc.Store.IsShared() || !isMissingFolder(folder) {
		return nil
	}
	_, definition, err := svc.Pinned(ctx, root)
	if err != nil || definition.Workflow.Target == "" {
		return err
	}
	return errs.Refusef("the run merges into %s, which is gone; if it has moved, run sluice projects move %[1]s NEW_PATH", folder)
}

func (svc *Service) move(ctx context.Context, actor string, folder store.ProjectFolder, path string) error {
	registry, err := svc.Registry(ctx)
	if err != nil {
		return err
	}
	entry := auditlog.NewEntry(svc.Now.Stamp(), "project_moved", actor, registry.Label(folder.Project), path)
	entry.Project = folder.Project
	folder.PreviousPath = folder.Path
	folder.Path = path
	folder.Identity = identityOf(path)
	folder.Host = svc.host()
	require := func(required store.Requirements) store.Requirements {
		return cluster.WithRepository(required, folder.Project, path)
	}
	if err := svc.Store.MoveFolder(ctx, folder, require, entry); err != nil {
		return err
	}
	return svc.LoadMoves(ctx)
}

// LoadMoves tells the state directory where the projects that have moved are, as the database has that now.
func (svc *Service) LoadMoves(ctx context.Context) error {
	moves, err := svc.storedMoves(ctx)
	if err != nil || svc.Home.HasMoves(moves) {
		return err
	}
	lock := flock.New(svc.Home.MovesLock())
	defer lock.Close()
	if err := lock.Lock(); err != nil {
		return fmt.Errorf("waiting for another process that moves a project: %w", err)
	}
	// They are read again under the lock, so that older moves never replace newer ones.
	moves, err = svc.storedMoves(ctx)
	if err != nil {
		return err
	}
	return svc.Home.SetMoves(moves)
}

func (svc *Service) storedMoves(ctx context.Context) (home.Moves, error) {
	moved, err := svc.Store.MovedFolders(ctx)
	if err != nil {
		return nil, fmt.Errorf("reading which projects have moved: %w", err)
	}
	moves := home.Moves{}
	for _, folder := range moved {
		moves[folder.Project] = folder.Path
	}
	return moves, nil
}
