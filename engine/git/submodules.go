package git

import (
	"context"
	"os"
	"path/filepath"
	"strings"
)

// EditedSubmodules lists the submodules of a tree whose files, in a work tree, are not those of the commit that it names.
func (r Repo) EditedSubmodules(ctx context.Context, tree, workTree string) (edited []string, err error) {
	if _, err := os.Lstat(filepath.Join(workTree, ".gitmodules")); err != nil {
		return nil, nil //nolint:nilerr // Without that file, none can have been checked out.
	}
	out, err := r.run(ctx, "ls-tree", "-r", "-z", "--full-tree", tree)
	for _, entry := range splitAtNul(out) {
		about, name, _ := strings.Cut(entry, "\t")
		if commit, isSubmodule := strings.CutPrefix(about, "160000 commit "); isSubmodule && !r.holdsJust(ctx, filepath.Join(workTree, name), commit) {
			edited = append(edited, name)
		}
	}
	return edited, err
}

// holdsJust borrows a submodule's objects and nothing else of its repository, whose settings a step could have written.
func (r Repo) holdsJust(ctx context.Context, dir, commit string) bool {
	if entries, _ := os.ReadDir(dir); len(entries) == 0 {
		return true
	}
	own := filepath.Join(dir, ".git")
	if info, err := os.Lstat(own); err == nil && info.Mode().IsRegular() && info.Size() < 4096 {
		pointer, _ := os.ReadFile(own) // Without it, the commit cannot be read below.
		if own = strings.TrimSpace(strings.TrimPrefix(string(pointer), "gitdir:")); !filepath.IsAbs(own) {
			own = filepath.Join(dir, own)
		}
	}
	scratch, err := os.MkdirTemp("", "sluice-index-")
	if err != nil {
		return false
	}
	defer os.RemoveAll(scratch)
	r.WorkTree = dir
	r.Index = filepath.Join(scratch, "index")
	r.variables = []string{"GIT_ALTERNATE_OBJECT_DIRECTORIES=" + filepath.Join(own, "objects")}
	if _, err = r.run(ctx, "read-tree", commit); err != nil {
		return false
	}
	changed, err := r.run(ctx, "diff", "--name-only", "--no-ext-diff", "--ignore-submodules")
	added, addedErr := r.run(ctx, "ls-files", "--others", "--exclude-standard")
	return err == nil && addedErr == nil && changed+added == ""
}
