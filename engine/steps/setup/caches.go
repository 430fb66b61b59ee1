package setup

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/dustin/go-humanize"

	"sluice/engine/cache"
	"sluice/engine/flow"
	"sluice/engine/steps"
	"sluice/templates"
)

// CacheEntry is a declared cache as it is for one tree.
type CacheEntry struct {
	// ID is a digest of all that the archive depends on.
	ID string
	// Paths lead from the top of the workspace.
	Paths []string
}

// IdentifyCache returns the entry that a tree needs.
// Each item of a for_each has its own, since the item's inputs may choose other dependencies.
func IdentifyCache(ctx context.Context, env *steps.Env, declared *templates.Cache, tree string) (CacheEntry, error) {
	prefix := env.Workspace.Prefix
	files, err := env.Workspace.Checkout().Blobs(ctx, tree)
	if err != nil {
		return CacheEntry{}, err
	}
	keyFiles := map[string]any{}
	for file, blob := range files {
		name, _ := filepath.Rel(filepath.Join(".", prefix), file) // Both lead from the same folder.
		if templates.MatchesAny(declared.Paths, name) {
			return CacheEntry{}, fmt.Errorf("the repository has %s in its paths", name)
		}
		if templates.MatchesAny(declared.Files, name) {
			keyFiles[name] = blob
		}
	}
	if len(keyFiles) == 0 && len(declared.Files) > 0 {
		return CacheEntry{}, errors.New("the repository has none of its files")
	}
	var entry CacheEntry
	for _, name := range declared.Paths {
		entry.Paths = append(entry.Paths, path.Join(prefix, name))
	}
	entry.ID = steps.Digest([]any{declared.Key, entry.Paths, keyFiles, env.Origin.Item, runtime.GOOS, runtime.GOARCH})
	return entry, nil
}

func cacheStore(env *steps.Env) cache.Store {
	return cache.Store(env.Home.CacheStore(env.Origin.Project))
}

// restoreCaches fills a worktree in which nothing has run yet. A cache only saves time, so the run goes on without one.
func restoreCaches(ctx context.Context, x *steps.Execution, caches []*templates.Cache, commit string) {
	for _, declared := range caches {
		isRestored, err := restoreCache(ctx, &x.Env, declared, commit)
		switch {
		case err != nil:
			x.Logf("The cache %s is not used: %v.", declared.Key, err)
		case isRestored:
			x.Logf("Restored the cache %s.", declared.Key)
		default:
			x.Logf("There is no cache %s for these files yet.", declared.Key)
		}
	}
}

func restoreCache(ctx context.Context, env *steps.Env, declared *templates.Cache, commit string) (bool, error) {
	entry, err := IdentifyCache(ctx, env, declared, commit)
	if err != nil {
		return false, err
	}
	root, err := os.OpenRoot(env.Workspace.Root())
	if err != nil {
		return false, err
	}
	defer root.Close()
	return cacheStore(env).Restore(entry.ID, root, entry.Paths)
}

// SaveCaches archives each cache that has no archive yet, after a run has ended with a tree. It reports at the end of setup's log.
func SaveCaches(ctx context.Context, env steps.Env, caches []*templates.Cache, tree string) {
	var report strings.Builder
	for _, declared := range caches {
		size, err := saveCache(ctx, &env, declared, tree)
		switch {
		case errors.Is(err, errAlreadySaved):
		case err != nil:
			fmt.Fprintf(&report, "The cache %s was not written: %v.\n", declared.Key, err)
		default:
			fmt.Fprintf(&report, "Wrote the cache %s, of %s.\n", declared.Key, humanize.IBytes(uint64(size)))
		}
	}
	log, err := os.OpenFile(env.Home.Step(env.Origin.ID, flow.PrepareStep).Log(), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return // The run has ended, and is no worse off without these lines.
	}
	defer log.Close()
	fmt.Fprint(log, env.Masker.Text(report.String()))
}

var (
	errAlreadySaved = errors.New("the archive exists")
	errKeyChanged   = errors.New("the run changed its files")
)

// saveCache returns the size of the archive that it wrote.
func saveCache(ctx context.Context, env *steps.Env, declared *templates.Cache, tree string) (int64, error) {
	atStart, err := IdentifyCache(ctx, env, declared, env.Workspace.Base)
	if err != nil {
		return 0, err
	}
	if cacheStore(env).Has(atStart.ID) {
		return 0, errAlreadySaved
	}
	atEnd, err := IdentifyCache(ctx, env, declared, tree)
	if err != nil || atEnd.ID != atStart.ID {
		return 0, errors.Join(err, errKeyChanged)
	}
	root, err := os.OpenRoot(env.Workspace.Root())
	if err != nil {
		return 0, err
	}
	defer root.Close()
	private := cache.Private{Masker: env.Masker.ForData()}
	for _, glob := range env.Version.Entry.Project.Copy {
		private.Globs = append(private.Globs, path.Join(env.Workspace.Prefix, glob))
	}
	producer := cache.Producer{Run: env.Origin.ID, Workflow: env.Origin.Workflow}
	return cacheStore(env).Save(atStart.ID, root, atStart.Paths, private, producer)
}
