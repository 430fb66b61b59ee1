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
	if err != nil {
		return nil, err
	}
	for _, entry := range splitAtNul(out) {
		about, name, _ := strings.Cut(entry, "\t")
		commit, isSubmodule := strings.CutPrefix(about, "160000 commit ")
		if isSubmodule && !r.isUnedited(ctx, filepath.Join(workTree, name), commit) {
			edited = append(edited, name)
		}
	}
	return edited, nil
}

// isUnedited reports whether the folder of a submodule is empty, or holds exactly the files of a commit.
// It borrows the submodule's objects and nothing else of its repository, whose settings a step could have written.
func (r Repo) isUnedited(ctx context.Context, dir, commit string) bool {
	if entries, _ := os.ReadDir(dir); len(entries) == 0 {
		return true
	}
	scratch, err := os.MkdirTemp("", "sluice-index-")
	if err != nil {
		return false
	}
	defer os.RemoveAll(scratch)
	r.WorkTree = dir
	r.Index = filepath.Join(scratch, "index")
	r.variables = []string{"GIT_ALTERNATE_OBJECT_DIRECTORIES=" + filepath.Join(submoduleGitDir(dir), "objects")}
	if _, err = r.run(ctx, "read-tree", commit); err != nil {
		return false
	}
	changed, err := r.run(ctx, "diff", "--name-only", "--no-ext-diff", "--ignore-submodules")
	if err != nil || changed != "" {
		return false
	}
	added, err := r.run(ctx, "ls-files", "--others", "--exclude-standard")
	return err == nil && added == ""
}

// submoduleGitDir returns the git folder of a submodule. Its .git is that folder, or a file that names it.
func submoduleGitDir(dir string) string {
	const longestPath = 4096
	dotGit := filepath.Join(dir, ".git")
	info, err := os.Lstat(dotGit)
	if err != nil || !info.Mode().IsRegular() || info.Size() >= longestPath {
		return dotGit
	}
	text, _ := os.ReadFile(dotGit) // Without it, the caller cannot read the commit.
	gitDir := strings.TrimSpace(strings.TrimPrefix(string(text), "gitdir:"))
	if filepath.IsAbs(gitDir) {
		return gitDir
	}
	return filepath.Join(dir, gitDir)
}
