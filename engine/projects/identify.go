package projects

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"sluice/engine/home"
	"sluice/engine/store"
)

// This file decides which project a folder is. A local project's key is the path that it first had, and never changes,
// since signed events and sealed secrets hold it. home.Dir.Folder says where the project is now.

// Checkout is Find, for a caller that needs the project's key.
func (svc *Service) Checkout(ctx context.Context, dir string) (*Project, error) {
	p, err := Find(ctx, dir)
	if err != nil || !p.Exists() {
		return p, err
	}
	return p, svc.Identify(ctx, p)
}

// Identify gives its key to a project that Find has returned.
// That is the key of the project at its path, else of the project whose folder was moved here, else a new key.
func (svc *Service) Identify(ctx context.Context, p *Project) (err error) {
	for p.key == "" {
		p.key, err = svc.keyAt(ctx, p.Root)
		// With ErrTaken, another process has recorded or moved a project meanwhile.
		if err != nil && !errors.Is(err, store.ErrTaken) {
			return fmt.Errorf("looking up the project in %s: %w", p.Root, err)
		}
	}
	if p.URL == "" && svc.Home.Folder(p.key) != p.Root {
		return svc.LoadMoves(ctx)
	}
	return nil
}

func (svc *Service) keyAt(ctx context.Context, path string) (string, error) {
	here, err := svc.Store.FoldersAt(ctx, path)
	if err != nil {
		return "", err
	}
	if len(here) > 0 {
		return here[0].Project, svc.updateIdentity(ctx, here[0])
	}
	same, err := svc.Store.FoldersWithIdentity(ctx, identityOf(path))
	if err != nil {
		return "", err
	}
	for _, folder := range same {
		if !svc.isOnThisHost(folder) || !isMissingFolder(folder.Path) && !leadsTo(folder.Path, path) {
			continue
		}
		if err := svc.move(ctx, follower, folder, path); err != nil {
			return "", err
		}
		return folder.Project, nil
	}
	return svc.addFolder(ctx, path)
}

// leadsTo reports whether a link has taken the place of a folder that was moved to path.
func leadsTo(old, path string) bool {
	target, err := filepath.EvalSymlinks(old)
	return err == nil && target == path
}

// addFolder records a new project. Its key is its path, with a number if a project that has moved away has that key.
func (svc *Service) addFolder(ctx context.Context, path string) (string, error) {
	folder := store.ProjectFolder{Project: path, Path: path, Identity: identityOf(path), Host: svc.host()}
	for number := 2; ; number++ {
		taken, err := svc.Store.FolderOf(ctx, folder.Project)
		if errors.Is(err, store.ErrNotFound) {
			break
		}
		if err != nil {
			return "", err
		}
		// Another process has just recorded this same folder.
		if taken.Path == path {
			return taken.Project, nil
		}
		folder.Project = fmt.Sprintf("%s#%d", path, number)
	}
	if err := svc.Store.AddFolder(ctx, folder); err != nil {
		return "", err
	}
	return folder.Project, nil
}

// updateIdentity notes which folder is at a project's path, which changes when the user clones afresh in the same place.
func (svc *Service) updateIdentity(ctx context.Context, folder store.ProjectFolder) error {
	identity := identityOf(folder.Path)
	if identity == folder.Identity || !svc.isOnThisHost(folder) {
		return nil
	}
	folder.Identity = identity
	folder.Host = svc.host()
	return svc.Store.SetFolderIdentity(ctx, folder)
}

// host names this computer, if others share the database. A clone at the same path on one of those must not take a project away.
func (svc *Service) host() string {
	if !svc.Store.IsShared() {
		return ""
	}
	name, _ := os.Hostname() // Computers with no name count as one.
	return name
}

func (svc *Service) isOnThisHost(folder store.ProjectFolder) bool {
	own := svc.host()
	return own == "" || folder.Host == "" || folder.Host == own
}

// Follow looks for a project's folder if it is gone, and follows it if it or a folder above it was renamed.
// It is for the moment when someone needs the folder. Any sooner, and it would follow "mv shop old" just before "git clone … shop".
func (svc *Service) Follow(ctx context.Context, project string) error {
	if home.IsRemote(project) || !isMissingFolder(svc.Home.Folder(project)) {
		return nil
	}
	folder, err := svc.Store.FolderOf(ctx, project)
	if errors.Is(err, store.ErrNotFound) {
		return nil
	}
	if err != nil {
		return err
	}
	if renamed := findRenamed(folder); renamed != "" {
		if _, err := svc.Checkout(ctx, renamed); err != nil {
			return err
		}
	}
	return svc.LoadMoves(ctx)
}

// findRenamed tries every other name for the topmost part of a folder's path that is missing. It returns "" if none leads to the folder.
func findRenamed(folder store.ProjectFolder) string {
	if folder.Identity == "" {
		return ""
	}
	missing := folder.Path
	for isMissingFolder(filepath.Dir(missing)) {
		missing = filepath.Dir(missing)
	}
	parent := filepath.Dir(missing)
	below := strings.TrimPrefix(folder.Path, missing)
	entries, _ := os.ReadDir(parent) // Nothing is found in a folder that cannot be read.
	for _, entry := range entries {
		candidate := filepath.Join(parent, entry.Name(), below)
		if entry.IsDir() && identityOf(candidate) == folder.Identity {
			return candidate
		}
	}
	return ""
}

// noteFolder keeps the identity of a served project's folder up to date, since no command may ever be run in it.
func (svc *Service) noteFolder(ctx context.Context, project string) error {
	folder, err := svc.Store.FolderOf(ctx, project)
	if errors.Is(err, store.ErrNotFound) {
		return nil
	}
	if err != nil {
		return err
	}
	return svc.updateIdentity(ctx, folder)
}
