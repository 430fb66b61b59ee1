package git

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
)

// SeedIndex starts the private index as a copy of another, whose record of file times saves reading every file.
func (r Repo) SeedIndex(from string) error {
	info, err := os.Stat(from)
	if errors.Is(err, fs.ErrNotExist) {
		return os.RemoveAll(r.Index)
	}
	if err != nil {
		return err
	}
	data, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	if err := os.WriteFile(r.Index, data, 0o600); err != nil {
		return err
	}
	// Git distrusts entries that are as new as the index, and a later time would hide those.
	return os.Chtimes(r.Index, info.ModTime(), info.ModTime())
}

// Unhide clears the marks that keep git from noticing changes, on the files that are there.
func (r Repo) Unhide(ctx context.Context) error {
	out, err := r.run(ctx, "ls-files", "-z", "-v")
	hidden := map[string][]string{}
	for _, entry := range splitAtNul(out) {
		tag, name := entry[0], entry[2:]
		if tag >= 'a' {
			hidden["--no-assume-unchanged"] = append(hidden["--no-assume-unchanged"], name)
		}
		if tag == 'S' || tag == 's' {
			if _, err := os.Lstat(filepath.Join(r.WorkTree, name)); err == nil {
				hidden["--no-skip-worktree"] = append(hidden["--no-skip-worktree"], name)
			}
		}
	}
	for flag, names := range hidden {
		err = errors.Join(err, r.stream(ctx, nulSeparated(names), nil, "update-index", flag, "-z", "--stdin"))
	}
	return err
}

// Scan lists the files in the index that may have changed, and those that are neither in it nor ignored.
// Repositories within the work tree are listed apart, as folders.
func (r Repo) Scan(ctx context.Context) (changed, untracked, nested []string, err error) {
	var both errgroup.Group
	both.Go(func() error {
		out, err := r.run(ctx, "diff-files", "-z", "--name-only", "--no-renames", "--ignore-submodules=dirty")
		changed = splitAtNul(out)
		return err
	})
	untracked, nested, err = r.others(ctx)
	err = errors.Join(err, both.Wait())
	return changed, untracked, nested, err
}

func (r Repo) others(ctx context.Context, folders ...string) (files, nested []string, err error) {
	out, err := r.run(ctx, append([]string{"ls-files", "-z", "--others", "--exclude-standard", "--"}, folders...)...)
	for _, name := range splitAtNul(out) {
		if strings.HasSuffix(name, "/") {
			nested = append(nested, name)
		} else {
			files = append(files, name)
		}
	}
	return files, nested, err
}

// FilesIn lists the files of nested repositories that are not ignored, as if those were plain folders.
func (r Repo) FilesIn(ctx context.Context, nested []string) (files []string, err error) {
	if len(nested) == 0 {
		return nil, nil
	}
	// Git looks into any folder that has an entry in the index, so each gets one, in an index that is thrown away.
	r.Index += "." + rand.Text()
	defer os.RemoveAll(r.Index)
	blob, err := r.run(ctx, "hash-object", "--stdin")
	for folders := nested; len(nested) > 0 && err == nil; {
		entries := make([]string, len(nested))
		for i, folder := range nested {
			entries[i] = "100644 " + blob + "\t" + folder + rand.Text()
		}
		if err = r.stream(ctx, nulSeparated(entries), nil, "update-index", "-z", "--index-info"); err != nil {
			break
		}
		opened := nested
		if files, nested, err = r.others(ctx, folders...); slices.Equal(nested, opened) {
			return nil, fmt.Errorf("git cannot look into %s", nested[0])
		}
	}
	return files, err
}

// Refresh writes the index anew. Git reads every file that is no older than the index, each time that it looks.
func (r Repo) Refresh(ctx context.Context) error {
	_, err := r.run(ctx, "update-index", "-q", "--unmerged", "--ignore-submodules", "--refresh", "--force-write-index")
	return err
}

// WriteTree brings the index up to date with changed and new files, and returns its tree.
// It does not use git add, which would run git in each submodule, under settings that a step can write.
func (r Repo) WriteTree(ctx context.Context, changed, added []string) (string, error) {
	var gone, present []string
	for _, name := range slices.Compact(changed) {
		if r.holds(name) {
			present = append(present, name)
		} else {
			gone = append(gone, name)
		}
	}
	for _, update := range []struct{ names, flags []string }{{gone, []string{"--force-remove"}}, {append(present, added...), []string{"--add", "--remove", "--replace"}}} {
		if len(update.names) == 0 {
			continue
		}
		if err := r.stream(ctx, nulSeparated(update.names), nil, slices.Concat([]string{"update-index"}, update.flags, []string{"-z", "--stdin"})...); err != nil {
			return "", err
		}
	}
	return r.run(ctx, "write-tree")
}

// holds reports whether something is at a path, and not merely beyond a link that has taken a folder's place.
func (r Repo) holds(name string) bool {
	for at := name; at != "."; at = filepath.Dir(at) {
		if info, err := os.Lstat(filepath.Join(r.WorkTree, at)); err != nil || at != name && !info.IsDir() {
			return false
		}
	}
	return true
}

// Restore makes the index, and the files in it, those of a tree.
func (r Repo) Restore(ctx context.Context, tree string) error {
	_, err := r.run(ctx, "read-tree", "--reset", "-u", "--no-recurse-submodules", tree)
	return err
}
