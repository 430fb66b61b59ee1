package workspace

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"sluice/engine/git"
	"sluice/engine/home"
	"sluice/engine/workspace/files"
	"sluice/engine/workspace/sources"
	"sluice/templates"
)

// Sources is what a workspace gives to the steps that run on declared sources. Its methods may be called while steps run.
type Sources struct{ w *Workspace }

// Sources returns that side of the workspace.
func (w *Workspace) Sources() Sources { return Sources{w} }

// lastListing holds the tree that was listed last, since the steps of a run mostly start from one.
type lastListing struct {
	sync.Mutex
	listing *sources.Listing
}

// Listing returns the files of one of the workspace's trees.
func (s Sources) Listing(ctx context.Context, tree string) (*sources.Listing, error) {
	last := &s.w.listed
	last.Lock()
	defer last.Unlock()
	if last.listing != nil && last.listing.Tree == tree {
		return last.listing, nil
	}
	entries, err := s.w.snapshots().ListTree(ctx, tree)
	if err != nil {
		return nil, err
	}
	last.listing = sources.NewListing(tree, s.w.Prefix, entries)
	return last.listing, nil
}

// Conversions returns a digest of the git settings that decide the bytes of a file, such as its line ends.
func (s Sources) Conversions() string {
	if s.w.slot == nil {
		return ""
	}
	return s.w.slot.Conversions
}

// SkippedFilters lists the content filters that the workspace's code may not have, such as the one that decrypts.
func (s Sources) SkippedFilters() []string {
	if s.w.slot == nil {
		return nil
	}
	return s.w.slot.Holder.SkippedFilters
}

// CacheVersion returns the paths of a declared cache, and a digest of what it depends on in a tree.
func (s Sources) CacheVersion(declared *templates.Cache, listing *sources.Listing) (paths []string, version string, err error) {
	cache, err := s.w.identify(declared, "", listing.All)
	return cache.Paths, cache.Name + cache.Version, err
}

// LeaseFolder locks a folder for a step or a group. The same name leads to the same path.
func (s Sources) LeaseFolder(name string) (*sources.Folder, error) {
	if err := s.w.home.CreatePools(); err != nil {
		return nil, err
	}
	// Tools compare the path with the one that the system reports.
	pools, err := filepath.EvalSymlinks(s.w.home.Pools())
	if err != nil {
		return nil, err
	}
	return sources.Lease(filepath.Join(pools, filepath.Base(s.w.home.Pool(s.w.project)), foldersDir), name)
}

// foldersDir, in a project's pool, holds the folders of its steps.
const foldersDir = "steps"

// RemoveFolders removes the folders of a project's steps that have not been used for some time.
func RemoveFolders(dir home.Dir, project string, unusedFor time.Duration) error {
	isExpired := func(state fs.FileInfo) bool { return time.Since(state.ModTime()) >= unusedFor }
	return sources.RemoveUnused(filepath.Join(dir.Pool(project), foldersDir), isExpired)
}

// Repo returns the repository with which to read and write a folder's files.
func (s Sources) Repo(folder *sources.Folder) git.Repo {
	repo := s.w.repo
	repo.WorkTree = folder.Root
	repo.Index = folder.Index()
	return repo
}

// In returns a folder as the workspace of a step. It is for starting processes and for finding files, and takes no snapshot.
func (s Sources) In(folder *sources.Folder) *Workspace {
	w := s.w
	within := &Workspace{Workspace: w.Workspace, home: w.home, project: w.project, own: w.own, slot: w.slot, whole: w}
	within.Kind = templates.Worktree
	within.repo = s.Repo(folder)
	within.Dir = filepath.Join(folder.Root, w.Prefix)
	return within
}

// NoteSetup calls setup, and notes what that has made outside the tree. The caches count as made by it, if they exist.
func (s Sources) NoteSetup(ctx context.Context, setup func()) error {
	w := s.w
	tracked, _, err := w.repo.ListIndex(ctx)
	if err != nil {
		return err
	}
	layout := files.NewLayout(tracked)
	before, err := layout.Strays(w.Root(), 0)
	if err != nil {
		return err
	}
	setup()
	after, err := layout.Strays(w.Root(), 0)
	if err != nil {
		return err
	}
	made := s.MadeBySetup()
	slices.Sort(before)
	for _, name := range after {
		if _, wasThere := slices.BinarySearch(before, name); !wasThere && path.Base(name) != files.GitDir {
			made = append(made, name)
		}
	}
	made = append(made, w.cachePaths()...)
	made = slices.DeleteFunc(made, func(name string) bool { return !files.Exists(filepath.Join(w.Root(), name)) })
	slices.Sort(made)
	data, _ := json.Marshal(slices.Compact(made)) // It is plain data.
	if err := os.WriteFile(w.home.SetupFiles(w.Owner), data, 0o600); err != nil {
		return fmt.Errorf("noting what setup made: %w", err)
	}
	return nil
}

// MadeBySetup lists the topmost entries that setup has made, by their paths in the repository.
func (s Sources) MadeBySetup() []string { return s.madeBySetupOf(s.w.Owner) }

func (s Sources) madeBySetupOf(owner string) (names []string) {
	data, _ := os.ReadFile(s.w.home.SetupFiles(owner)) // A project with no setup has no such file.
	_ = json.Unmarshal(data, &names)
	return slices.DeleteFunc(names, func(name string) bool { return !files.IsWithin(s.w.Root(), name) })
}

// DigestOfMade sums up the content of one of the entries that setup has made.
func (s Sources) DigestOfMade(name string) (string, error) {
	note := s.w.slot.Data(fmt.Sprintf("digest-%.12x", sha256.Sum256([]byte(name))))
	return sources.DigestOfMade(s.w.Root(), name, note)
}

// KeepOnly makes a copy of a run's workspace what the folder of one of its steps was. owner is the run that it is a copy of.
func (s Sources) KeepOnly(ctx context.Context, tree string, globs []string, owner string) error {
	listing, err := s.Listing(ctx, tree)
	if err != nil {
		return err
	}
	selection := listing.Select(globs)
	layout := files.NewLayout(selection.Files)
	for _, name := range selection.Beside(slices.Concat(s.MadeBySetup(), s.madeBySetupOf(owner))) {
		layout.AddOpaque(name)
	}
	strays, err := layout.Strays(s.w.Root(), 0)
	if err != nil {
		return err
	}
	for _, name := range append(strays, files.GitDir) {
		if err := files.Remove(s.w.Root(), name); err != nil {
			return err
		}
	}
	return nil
}
