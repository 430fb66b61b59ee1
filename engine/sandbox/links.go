package sandbox

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// resolved returns a path without links, or as it is if it does not exist.
func resolved(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil && path != "" {
		return target
	}
	return path
}

// follow resolves an absolute path, and lists where the links on its way lie. It returns "" if nothing is there.
func follow(path string) (target string, via []string) {
	const mostLinks = 40
	target = "/"
	for rest := strings.Split(path, "/"); len(rest) > 0; {
		next := filepath.Join(target, rest[0])
		rest = rest[1:]
		if next == target {
			continue
		}
		info, err := os.Lstat(next)
		if err != nil || len(via) > mostLinks {
			return "", nil
		}
		if info.Mode()&os.ModeSymlink == 0 {
			target = next
			continue
		}
		link, _ := os.Readlink(next) // One that is gone leads to its folder, and is listed.
		via = append(via, next)
		rest = append(strings.Split(link, "/"), rest...)
		if filepath.IsAbs(link) {
			target = "/"
		}
	}
	return target, via
}

// dropUntrustedLinks takes back what was opened through a link that an earlier step could have made.
func (u *userFiles) dropUntrustedLinks() {
	writable := []string{u.policy.State, u.policy.Pools, resolved(u.policy.Workspace)}
	for _, name := range u.policy.Opened {
		writable = append(writable, resolved(u.expand(name)))
	}
	for _, g := range u.grants {
		if g.write || g.isCache {
			writable = append(writable, g.path)
		}
	}
	u.grants = slices.DeleteFunc(u.grants, func(g grant) bool {
		return slices.ContainsFunc(g.via, func(link string) bool {
			// A link that stays within such a folder opens nothing new.
			return slices.ContainsFunc(writable, func(dir string) bool { return Contains(dir, link) && !Contains(dir, g.path) })
		})
	})
}
