package steps

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"runtime"

	"github.com/dustin/go-humanize"

	"sluice/engine/cache"
	"sluice/engine/flow"
	"sluice/templates"
)

// cached is a cache as it is for some tree.
type cached struct {
	id string
	// paths lead from the top of the workspace.
	paths []string
}

// identify hashes all that an archive depends on. Each item of a for_each has its own, since its inputs may choose other dependencies.
func (s Site) identify(ctx context.Context, c *templates.Cache, tree string) (found cached, err error) {
	prefix := s.Workspace.Prefix
	files, err := s.Workspace.Checkout().Blobs(ctx, tree)
	hashed := map[string]any{}
	for file, blob := range files {
		name, _ := filepath.Rel(filepath.Join(".", prefix), file) // Both lead from the same folder.
		if templates.MatchesAny(c.Paths, name) {
			return found, fmt.Errorf("the repository has %s in its paths", name)
		}
		if templates.MatchesAny(c.Files, name) {
			hashed[name] = blob
		}
	}
	if len(hashed) == 0 && len(c.Files) > 0 && err == nil {
		return found, errors.New("the repository has none of its files")
	}
	for _, name := range c.Paths {
		found.paths = append(found.paths, path.Join(prefix, name))
	}
	found.id = digest([]any{c.Key, found.paths, hashed, s.Origin.Item, runtime.GOOS, runtime.GOARCH})
	return found, err
}

func (s Site) shelf() cache.Store { return cache.Store(s.Home.CacheStore(s.Origin.Project)) }

// restoreCaches fills a worktree in which nothing has run yet. A cache only saves time, so the run goes on without one.
func (a *attempt) restoreCaches(ctx context.Context, caches []*templates.Cache, commit string) {
	for _, c := range caches {
		switch found, err := a.restoreCache(ctx, c, commit); {
		case err != nil:
			a.say("The cache %s is not used: %v.", c.Key, err)
		case found:
			a.say("Restored the cache %s.", c.Key)
		default:
			a.say("There is no cache %s for these files yet.", c.Key)
		}
	}
}

func (a *attempt) restoreCache(ctx context.Context, c *templates.Cache, commit string) (bool, error) {
	wanted, err := a.identify(ctx, c, commit)
	if err != nil {
		return false, err
	}
	root, err := os.OpenRoot(a.Workspace.Root())
	if err != nil {
		return false, err
	}
	defer root.Close()
	return a.shelf().Restore(wanted.id, root, wanted.paths)
}

// SaveCaches archives what the run, which has ended with a tree, found no archive for. It says so at the end of the setup's log.
func (s Site) SaveCaches(ctx context.Context, caches []*templates.Cache, tree string) {
	var said string
	for _, c := range caches {
		if bytes, err := s.saveCache(ctx, c, tree); err != nil {
			said += fmt.Sprintf("The cache %s was not written: %v.\n", c.Key, err)
		} else if bytes >= 0 {
			said += fmt.Sprintf("Wrote the cache %s, of %s.\n", c.Key, humanize.IBytes(uint64(bytes)))
		}
	}
	// The run has ended, and is no worse off without these lines.
	if log, err := os.OpenFile(s.Home.Step(s.Origin.ID, flow.PrepareStep).Log(), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600); err == nil {
		defer log.Close()
		fmt.Fprint(log, s.Masker.Text(said))
	}
}

// saveCache returns the size of what it wrote, or -1 if the archive was there.
func (s Site) saveCache(ctx context.Context, c *templates.Cache, tree string) (int64, error) {
	first, err := s.identify(ctx, c, s.Workspace.Base)
	if err != nil || s.shelf().Has(first.id) {
		return -1, err
	}
	if last, err := s.identify(ctx, c, tree); err != nil || last.id != first.id {
		return 0, errors.Join(err, errors.New("the run changed its files"))
	}
	root, err := os.OpenRoot(s.Workspace.Root())
	if err != nil {
		return 0, err
	}
	defer root.Close()
	private := cache.Private{Masker: s.Masker.ForData()}
	for _, glob := range s.Version.Entry.Project.Copy {
		private.Globs = append(private.Globs, path.Join(s.Workspace.Prefix, glob))
	}
	return s.shelf().Save(first.id, root, first.paths, private, cache.Producer{Run: s.Origin.ID, Workflow: s.Origin.Workflow})
}
