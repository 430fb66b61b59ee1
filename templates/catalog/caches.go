package catalog

import (
	"fmt"
	"slices"
	"strings"
)

// cache is what a workflow's cache key lists.
type cache struct{ files, paths []string }

// noCache is for Go, whose caches are in the user's home, and for Make, whose outputs can be anywhere.
func noCache(Repository) cache { return cache{} }

// Cargo notices by itself what has changed, so no file empties its folder.
func rustCache(Repository) cache { return cache{paths: []string{"target"}} }

// Without a lock file, a fresh clone could get newer packages than the cache has.
func nodeCache(r Repository) cache {
	for _, lock := range []string{"pnpm-lock.yaml", "yarn.lock", "bun.lock", "bun.lockb", "package-lock.json"} {
		if r.has(lock) {
			return cache{files: []string{"package.json", lock}, paths: []string{"node_modules"}}
		}
	}
	return cache{}
}

func pythonCache(r Repository) cache {
	if !r.has("uv.lock") {
		return cache{}
	}
	return cache{files: []string{"uv.lock"}, paths: []string{".venv"}}
}

func (c cache) plus(other cache) cache {
	return cache{files: slices.Concat(c.files, other.files), paths: slices.Concat(c.paths, other.paths)}
}

// Cache writes a workflow's cache key, after an empty line. It writes nothing if there is nothing to keep.
func (f fit) Cache() string {
	if f.cache.paths == nil {
		return ""
	}
	text := "\n\n# These folders stay in the workspace from one run to the next.\ncache:\n  key: build"
	if f.cache.files != nil {
		text += fmt.Sprintf("\n  files: [%s]", strings.Join(f.cache.files, ", "))
	}
	return text + fmt.Sprintf("\n  paths: [%s]", strings.Join(f.cache.paths, ", "))
}
