package workspace

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"sluice/engine/git"
	"sluice/engine/home"
	"sluice/engine/sandbox"
	"sluice/engine/secrets"
	"sluice/engine/workspace/files"
	"sluice/engine/workspace/pool"
	"sluice/templates"
)

// A cache stays in the slot where it was written. When the next run takes the slot, it is renamed out of the way ("parked"),
// and renamed back if that run declares it too. So no run sees a cache that it does not declare.
const (
	cachesDir = "caches"
	// A parked cache is a folder with its files, and a file with its version.
	parkedFiles   = "files"
	parkedVersion = "version"
	// A cache that has been parked for this long is removed.
	longestParked = 14 * 24 * time.Hour
)

// Caches describes the caches that a run declares.
type Caches struct {
	Declared []*templates.Cache
	// Item names the item of a for_each. Each has caches of its own, since its inputs may choose other dependencies.
	Item string
	// Masker knows the secrets, and Copies the globs of the project's files to copy. No cache with one of those is copied.
	Masker *secrets.Masker
	Copies []string
}

// IdentifyCache returns a declared cache as it is for a tree.
func (w *Workspace) IdentifyCache(ctx context.Context, declared *templates.Cache, item, tree string) (pool.Cache, error) {
	listing, err := w.own.ListTree(ctx, tree)
	if err != nil {
		return pool.Cache{}, err
	}
	return w.identify(declared, item, listing)
}

func (w *Workspace) identify(declared *templates.Cache, item string, tree []git.Listed) (pool.Cache, error) {
	var cache pool.Cache
	for _, name := range declared.Paths {
		cache.Paths = append(cache.Paths, path.Join(w.Prefix, name))
	}
	version := sha256.New()
	hasFiles := false
	for _, entry := range tree {
		for _, name := range cache.Paths {
			if sandbox.Contains(name, entry.Path) || sandbox.Contains(entry.Path, name) {
				return cache, fmt.Errorf("the repository has %s in its paths", relative(w.Prefix, entry.Path))
			}
		}
		if len(declared.Files) > 0 && templates.MatchesAny(declared.Files, relative(w.Prefix, entry.Path)) {
			version.Write(fmt.Appendln(nil, entry.Path, entry.Blob))
			hasFiles = true
		}
	}
	if !hasFiles && len(declared.Files) > 0 {
		return cache, errors.New("the repository has none of its files")
	}
	cache.Name = fmt.Sprintf("%.12x", sha256.Sum256(fmt.Appendf(nil, "%q %q %q", declared.Key, cache.Paths, item)))
	cache.Version = hex.EncodeToString(version.Sum(nil))
	cache.Paths = withNestedModules(cache.Paths, tree)
	return cache, nil
}

const nodeModules = "node_modules"

var nodeLockFiles = []string{"package-lock.json", "npm-shrinkwrap.json", "yarn.lock", "pnpm-lock.yaml", "bun.lock", "bun.lockb"}

// withNestedModules adds the node_modules of each package below a cached one. One install fills them all, and a package that
// lost its own would silently load another version from the top. A package with a lock file of its own is installed apart.
func withNestedModules(paths []string, tree []git.Listed) []string {
	isModules := func(name string) bool { return path.Base(name) == nodeModules }
	if !slices.ContainsFunc(paths, isModules) {
		return paths
	}
	var packages []string
	isApart := map[string]bool{}
	for _, entry := range tree {
		folder, name := path.Split(entry.Path)
		owner, _, isInModules := strings.Cut(entry.Path, nodeModules+"/")
		switch {
		case isInModules:
			isApart[owner] = true
		case slices.Contains(nodeLockFiles, name):
			isApart[folder] = true
		case name == "package.json":
			packages = append(packages, folder)
		}
	}
	all := slices.Clone(paths)
	for _, folder := range packages {
		isBelow := func(cached string) bool {
			return isModules(cached) && strings.HasPrefix(folder, strings.TrimSuffix(cached, nodeModules))
		}
		if !isApart[folder] && slices.ContainsFunc(paths, isBelow) && !slices.Contains(paths, folder+nodeModules) {
			all = append(all, folder+nodeModules)
		}
	}
	return all
}

// cachePaths lists the paths of the caches that the workspace has, from its top.
func (w *Workspace) cachePaths() (paths []string) {
	if w.slot == nil {
		return nil
	}
	for _, cache := range w.slot.Caches {
		paths = append(paths, cache.Paths...)
	}
	return paths
}

// parkCaches takes the former holder's caches out of the workspace. Those of a run that did not end in order are left as strays.
func (w *Workspace) parkCaches() error {
	slot := w.slot
	for _, cache := range slot.Caches {
		if cache.IsSpoiled || slot.Use == pool.Leased || !hasAny(slot.Dir, cache) {
			continue
		}
		parked := filepath.Join(slot.Data(cachesDir), cache.Name)
		if err := sandbox.RemoveAll(parked); err != nil {
			return err
		}
		if err := os.MkdirAll(filepath.Join(parked, parkedFiles), home.Private); err != nil {
			return err
		}
		if err := moveAll(slot.Dir, filepath.Join(parked, parkedFiles), cache.Paths); err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(parked, parkedVersion), []byte(cache.Version), 0o600); err != nil {
			return err
		}
	}
	slot.Caches = nil
	entries, _ := os.ReadDir(slot.Data(cachesDir)) // Most slots have no caches.
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > longestParked {
			_ = files.Remove(slot.Data(cachesDir), entry.Name()) // The next run tries again.
		}
	}
	return nil
}

func hasAny(root string, cache pool.Cache) bool {
	return slices.ContainsFunc(cache.Paths, func(name string) bool {
		return files.IsWithin(root, name) && files.Exists(filepath.Join(root, name))
	})
}

// parkedIn returns the folder under which a slot has a cache parked, or "".
func parkedIn(slot *pool.Slot, cache pool.Cache) string {
	parked := filepath.Join(slot.Data(cachesDir), cache.Name)
	if version, _ := os.ReadFile(filepath.Join(parked, parkedVersion)); string(version) != cache.Version {
		return ""
	}
	return filepath.Join(parked, parkedFiles)
}

// provideCaches puts the run's caches into a cleared slot. It says what became of each, and whether one came from another slot.
func (w *Workspace) provideCaches(start Start, tree []git.Listed) (notes []string, wasCopied bool, err error) {
	for _, declared := range start.Caches.Declared {
		cache, problem := w.identify(declared, start.Caches.Item, tree)
		parked := parkedIn(w.slot, cache)
		note := "There is no cache %s for these files yet."
		switch {
		case problem != nil:
		case start.IsReturn && start.Ships:
			// A step that ships must not get what another run has left where this run's own build was.
			note = "The cache %s is not taken from other runs, since this run is resumed and may ship."
		case parked != "":
			note = "The cache %s is in place."
			err = w.unpark(parked, cache, start.Caches.Copies)
		default:
			var isCopied bool
			if isCopied, problem = w.copyCache(cache, start); isCopied {
				note = "Copied the cache %s from another workspace."
				wasCopied = true
			}
		}
		if err != nil {
			return nil, false, err
		}
		if problem != nil {
			notes = append(notes, fmt.Sprintf("The cache %s is not used: %v.", declared.Key, problem))
		} else {
			notes = append(notes, fmt.Sprintf(note, declared.Key))
		}
		if cache.Name != "" {
			cache.WasEmpty = !hasAny(w.slot.Dir, cache)
			w.slot.Caches = append(w.slot.Caches, cache)
		}
	}
	return notes, wasCopied, nil
}

// unpark leaves out the files that were copied from the user's checkout, which may have changed there since.
func (w *Workspace) unpark(parked string, cache pool.Cache, copies []string) error {
	if err := os.Remove(filepath.Join(filepath.Dir(parked), parkedVersion)); err != nil {
		return err
	}
	for _, glob := range copies {
		matches, _ := doublestar.Glob(os.DirFS(parked), path.Join(w.Prefix, glob), doublestar.WithNoFollow()) // It has been validated.
		for _, name := range matches {
			if err := files.Remove(parked, name); err != nil {
				return err
			}
		}
	}
	return moveAll(parked, w.slot.Dir, cache.Paths)
}

// SpoilCaches keeps the run's caches from later runs, since a step that was cut off may have left them half written.
func (w *Workspace) SpoilCaches() { w.spoil(func(pool.Cache) bool { return true }) }

// SpoilNewCaches is SpoilCaches for the caches that the run started without. A step that failed may have been filling them.
func (w *Workspace) SpoilNewCaches() { w.spoil(func(cache pool.Cache) bool { return cache.WasEmpty }) }

// SpoilChangedCaches is SpoilCaches for the caches whose files the run has changed.
func (w *Workspace) SpoilChangedCaches(ctx context.Context, caches Caches) {
	if w.slot == nil || len(w.slot.Caches) == 0 || w.last.Tree == w.slot.Tree {
		return
	}
	versions := map[string]string{}
	tree, _ := w.own.ListTree(ctx, w.last.Tree) // If the tree cannot be read, no version matches.
	for _, declared := range caches.Declared {
		cache, _ := w.identify(declared, caches.Item, tree)
		versions[cache.Name] = cache.Version
	}
	w.spoil(func(cache pool.Cache) bool { return versions[cache.Name] != cache.Version })
}

func (w *Workspace) spoil(isAffected func(pool.Cache) bool) {
	if !w.Hold() || len(w.slot.Caches) == 0 {
		return
	}
	for i, cache := range w.slot.Caches {
		w.slot.Caches[i].IsSpoiled = cache.IsSpoiled || isAffected(cache)
	}
	_ = w.slot.Save() // If this fails, Release cannot free the slot either.
}
