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

// Unhide clears the marks that keep git from noticing changes, on the files that are there. It reports whether it found any.
func (r Repo) Unhide(ctx context.Context) (bool, error) {
	out, err := r.run(ctx, "ls-files", "-z", "-v")
	if err != nil {
		return false, err
	}
	// hidden holds the files by the flag that clears their mark.
	hidden := map[string][]string{}
	for _, entry := range splitAtNul(out) {
		tag, name := entry[0], entry[2:]
		// A tag in lower case stands for assume-unchanged, and an S for skip-worktree.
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
		if err := r.updateIndex(ctx, names, flag); err != nil {
			return false, err
		}
	}
	return len(hidden) > 0, nil
}

// Scan lists the files in the index that may have changed, and those that are neither in it nor ignored.
// Repositories within the work tree are listed apart, as folders.
func (r Repo) Scan(ctx context.Context) (changed, untracked, nested []string, err error) {
	var background errgroup.Group
	background.Go(func() (err error) {
		changed, err = r.Changed(ctx)
		return err
	})
	untracked, nested, err = r.others(ctx)
	// The other git is waited for even after an error.
	changedErr := background.Wait()
	return changed, untracked, nested, errors.Join(err, changedErr)
}

// others lists the files that are neither in the index nor ignored, and apart from them the nested repositories.
func (r Repo) others(ctx context.Context, folders ...string) (files, nested []string, err error) {
	out, err := r.run(ctx, append([]string{"ls-files", "-z", "--others", "--exclude-standard", "--"}, folders...)...)
	if err != nil {
		return nil, nil, err
	}
	for _, name := range splitAtNul(out) {
		if strings.HasSuffix(name, "/") {
			nested = append(nested, name)
		} else {
			files = append(files, name)
		}
	}
	return files, nested, nil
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
	if err != nil {
		return nil, err
	}
	// Each round may find repositories that are nested deeper still.
	for unopened := nested; len(unopened) > 0; {
		entries := make([]string, len(unopened))
		for i, folder := range unopened {
			entries[i] = "100644 " + blob + "\t" + folder + rand.Text()
		}
		if err := r.stream(ctx, nulSeparated(entries), nil, "update-index", "-z", "--index-info"); err != nil {
			return nil, err
		}
		var deeper []string
		files, deeper, err = r.others(ctx, nested...)
		if err != nil {
			return nil, err
		}
		if slices.Equal(deeper, unopened) {
			return nil, fmt.Errorf("git cannot look into %s", deeper[0])
		}
		unopened = deeper
	}
	return files, nil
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
	if err := r.updateIndex(ctx, gone, "--force-remove"); err != nil {
		return "", err
	}
	if err := r.updateIndex(ctx, append(present, added...), "--add", "--remove", "--replace"); err != nil {
		return "", err
	}
	return r.run(ctx, "write-tree")
}

// updateIndex runs git update-index on some files, if there are any.
func (r Repo) updateIndex(ctx context.Context, names []string, flags ...string) error {
	if len(names) == 0 {
		return nil
	}
	args := slices.Concat([]string{"update-index"}, flags, []string{"-z", "--stdin"})
	return r.stream(ctx, nulSeparated(names), nil, args...)
}

// holds reports whether something is at a path, and not merely beyond a link that has taken a folder's place.
func (r Repo) holds(name string) bool {
	for at := name; at != "."; at = filepath.Dir(at) {
		info, err := os.Lstat(filepath.Join(r.WorkTree, at))
		if err != nil {
			return false
		}
		if at != name && !info.IsDir() {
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

// Changed lists the files in the index that may have changed.
func (r Repo) Changed(ctx context.Context) ([]string, error) {
	out, err := r.run(ctx, "diff-files", "-z", "--name-only", "--no-renames", "--ignore-submodules=dirty")
	return splitAtNul(out), err
}

// ReadTree makes the index that of a tree, and leaves the files. What it knows of the files that both have, it keeps.
func (r Repo) ReadTree(ctx context.Context, tree string) error {
	_, err := r.run(ctx, "read-tree", "--reset", "--no-recurse-submodules", tree)
	return err
}

// WriteFiles writes some files of the index into the work tree.
func (r Repo) WriteFiles(ctx context.Context, names []string) error {
	if len(names) == 0 {
		return nil
	}
	return r.stream(ctx, nulSeparated(names), nil, "checkout-index", "--force", "-z", "--stdin")
}

// ListIndex lists the paths in the index, and the files that are neither in it nor ignored. Of the index, it marks the submodules.
func (r Repo) ListIndex(ctx context.Context) (tracked []Listed, untracked []string, err error) {
	out, err := r.run(ctx, "ls-files", "-z", "--stage")
	if err != nil {
		return nil, nil, err
	}
	for _, entry := range splitAtNul(out) {
		// An entry is "MODE ID STAGE\tPATH".
		_, name, _ := strings.Cut(entry, "\t")
		tracked = append(tracked, Listed{Path: name, IsSubmodule: strings.HasPrefix(entry, submoduleMode)})
	}
	untracked, nested, err := r.others(ctx)
	if err != nil {
		return nil, nil, err
	}
	within, err := r.FilesIn(ctx, nested)
	return tracked, append(untracked, within...), err
}

const submoduleMode = "160000"

// Staged reports whether the index differs from a commit, which may be "", and lists the blobs that only the index has.
func (r Repo) Staged(ctx context.Context, commit string) (differs bool, blobs []string, err error) {
	if commit == "" {
		if commit, err = r.run(ctx, "hash-object", "-t", "tree", os.DevNull); err != nil {
			return false, nil, err
		}
	}
	out, err := r.run(ctx, "diff-index", "--cached", "-z", "--raw", "--no-renames", "--ignore-submodules=none", commit)
	if err != nil {
		return false, nil, err
	}
	// Each change is ":MODE MODE ID ID STATUS", and then its path.
	for fields := splitAtNul(out); len(fields) > 1; fields = fields[2:] {
		change := strings.Fields(fields[0])
		mode, id := change[1], change[3]
		if mode != submoduleMode && strings.Trim(id, "0") != "" {
			blobs = append(blobs, id)
		}
	}
	return out != "", blobs, nil
}

// TreeOfFiles writes a tree that holds only some files of another. It uses a scratch index, which it removes.
func (r Repo) TreeOfFiles(ctx context.Context, scratch string, files []Listed) (string, error) {
	r.Index = scratch
	defer os.RemoveAll(scratch)
	for _, leftover := range []string{scratch, scratch + ".lock"} {
		if err := os.RemoveAll(leftover); err != nil {
			return "", err
		}
	}
	entries := make([]string, len(files))
	for i, file := range files {
		entries[i] = file.Mode + " " + file.Blob + "\t" + file.Path
	}
	if err := r.stream(ctx, nulSeparated(entries), nil, "update-index", "-z", "--index-info"); err != nil {
		return "", err
	}
	return r.run(ctx, "write-tree")
}
