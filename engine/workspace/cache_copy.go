package workspace

import (
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"sluice/engine/secrets"
	"sluice/engine/workspace/files"
	"sluice/engine/workspace/pool"
	"sluice/templates"
)

// copyCache fills a cache from another slot of the run's scope, or of the tracked branch. It reports whether one had it.
func (w *Workspace) copyCache(cache pool.Cache, start Start) (isCopied bool, problem error) {
	for _, other := range slices.Backward(w.pool().InUse()) {
		if other.Name == w.slot.Name || cacheIn(other, cache, start.Scope) == "" || !other.TryLock() {
			continue
		}
		from := cacheIn(other, cache, start.Scope)
		if from != "" {
			problem = w.copyCacheFrom(from, cache, start.Caches)
		}
		other.Unlock()
		if from != "" {
			return problem == nil, problem
		}
	}
	return false, nil
}

// cacheIn returns the folder under which a slot has a cache that a scope may read, or "".
func cacheIn(slot *pool.Slot, wanted pool.Cache, scope pool.Scope) string {
	if slot.Scope != scope && slot.Scope != pool.Tracked {
		return ""
	}
	for _, cache := range slot.Caches {
		isWhole := !cache.IsSpoiled && slot.Use != pool.Leased
		if isWhole && cache.Name == wanted.Name && cache.Version == wanted.Version && hasAny(slot.Dir, cache) {
			return slot.Dir
		}
	}
	return parkedIn(slot, wanted)
}

// copyCacheFrom leaves nothing behind after an error.
func (w *Workspace) copyCacheFrom(from string, cache pool.Cache, caches Caches) error {
	names := slices.DeleteFunc(slices.Clone(cache.Paths), func(name string) bool { return !files.IsWithin(from, name) })
	stamps, err := files.Scan(from, names)
	if err != nil {
		return err
	}
	for name, stamp := range stamps {
		if templates.MatchesAny(caches.Copies, relative(w.Prefix, name)) {
			return fmt.Errorf("%s is one of the project's files to copy", name)
		}
		if err := checkShareable(from, name, stamp, caches.Masker); err != nil {
			return err
		}
	}
	err = files.CopyAll(from, w.slot.Dir, stamps)
	if err == nil {
		return nil
	}
	for _, name := range names {
		_ = files.Remove(w.slot.Dir, name) // The first error says more.
	}
	return err
}

// checkShareable refuses a file that holds a secret, and a link that may lead out of the workspace.
func checkShareable(root, name string, stamp files.Stamp, masker *secrets.Masker) error {
	if masker.Text(name) != name {
		return fmt.Errorf("%s has a secret in its name", name)
	}
	if target, err := os.Readlink(filepath.Join(root, name)); err == nil {
		return checkLink(name, target)
	}
	if masker == nil || !stamp.Mode.IsRegular() {
		return nil
	}
	file, err := files.Open(filepath.Join(root, name))
	if err != nil {
		return err
	}
	defer file.Close()
	masked := masker.Writer(io.Discard)
	if _, err := io.Copy(masked, file); err != nil {
		return fmt.Errorf("searching %s for secrets: %w", name, err)
	}
	err = masked.Flush()
	if masked.Found > 0 {
		return fmt.Errorf("%s holds a secret", name)
	}
	return err
}

// checkLink lets a link climb only at its start, through real folders. A later .. could follow another link, and end up anywhere.
func checkLink(name, target string) error {
	rest := strings.TrimPrefix(target, "./")
	for strings.HasPrefix(rest, "../") {
		rest = rest[len("../"):]
	}
	climbsLater := rest != ".." && slices.Contains(strings.Split(rest, "/"), "..")
	if path.IsAbs(target) || !filepath.IsLocal(path.Join(path.Dir(name), target)) || climbsLater {
		return fmt.Errorf("the link %s may lead out of the workspace", name)
	}
	return nil
}
