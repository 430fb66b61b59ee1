package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// Head is where a checkout stands.
type Head struct {
	// Commit is empty before the first commit, and Branch when HEAD is detached.
	Commit, Branch string
	// Dirty says that one of the paths that were asked about differs from Commit.
	Dirty bool
}

// Head returns where the checkout stands. paths are relative to the work tree.
func (r Repo) Head(ctx context.Context, paths ...string) (head Head, err error) {
	status := []string{"status", "--porcelain=v2", "-z", "--branch", "--no-ahead-behind", "--ignored", "-uall", "--"}
	out, err := r.run(ctx, append(status, paths...)...)
	if err != nil {
		return Head{}, err
	}
	for _, entry := range splitAtNul(out) {
		if commit, ok := strings.CutPrefix(entry, "# branch.oid "); ok && commit != "(initial)" {
			head.Commit = commit
		} else if branch, ok := strings.CutPrefix(entry, "# branch.head "); ok && branch != "(detached)" {
			head.Branch = branch
		} else if !strings.HasPrefix(entry, "# ") {
			head.Dirty = true
		}
	}
	return head, nil
}

// DefaultBranch returns the branch that origin's HEAD names, or else main or master, or "".
func (r Repo) DefaultBranch(ctx context.Context) (string, error) {
	out, err := r.run(ctx, "for-each-ref", "--format=%(refname) %(symref)",
		"refs/remotes/origin/HEAD", "refs/heads/main", "refs/heads/master")
	if err != nil {
		return "", err
	}
	var remote, local string
	for line := range strings.Lines(out) {
		name, target, _ := strings.Cut(strings.TrimSpace(line), " ")
		if branch, ok := strings.CutPrefix(target, "refs/remotes/origin/"); ok {
			remote = branch
		} else if name == "refs/heads/main" || name == "refs/heads/master" {
			local = cmp.Or(local, strings.TrimPrefix(name, "refs/heads/"))
		}
	}
	return cmp.Or(remote, local), nil
}

// BranchRef returns the ref of a branch. A mirror keeps the remote's branches apart from any that a step makes or checks out.
func (r Repo) BranchRef(branch string) string {
	if r.isMirror {
		return mirroredBranches + branch
	}
	return "refs/heads/" + branch
}

// Resolve returns the commit that a name stands for, and the branch if it is one.
func (r Repo) Resolve(ctx context.Context, ref string) (commit, branch string, err error) {
	if r.isMirror {
		mirrored := strings.TrimPrefix(ref, "refs/heads/")
		if tip, err := r.Tip(ctx, mirrored); err == nil {
			return tip, mirrored, nil
		}
	}
	commit, err = r.run(ctx, "rev-parse", "--verify", "--quiet", "--end-of-options", ref+"^{commit}")
	if err != nil || strings.HasPrefix(commit, "^") {
		return "", "", fmt.Errorf("%q is not a branch, tag or commit of this repository", ref)
	}
	name, err := r.run(ctx, "rev-parse", "--verify", "--symbolic-full-name", "--end-of-options", ref)
	if err != nil {
		return commit, "", err
	}
	if branch, ok := strings.CutPrefix(name, r.BranchRef("")); ok {
		return commit, branch, nil
	}
	return commit, "", nil
}

// Tip returns the commit at the end of a local branch.
func (r Repo) Tip(ctx context.Context, branch string) (string, error) {
	commit, err := r.run(ctx, "show-ref", "--verify", "--hash", r.BranchRef(branch))
	if says(err, "not a valid ref") {
		return "", fmt.Errorf("the repository has no branch %q with a commit on it", branch)
	}
	return commit, err
}

// IsStillAt reports, without starting git, whether a branch is at a commit. It is false for a branch that git has packed.
func (r Repo) IsStillAt(branch, commit string) bool {
	text, _ := os.ReadFile(filepath.Join(r.CommonDir, r.BranchRef(branch)))
	return string(text) == commit+"\n"
}

// Contains reports whether git confirms that a commit is in the history of another.
func (r Repo) Contains(ctx context.Context, tip, commit string) bool {
	_, err := r.run(ctx, "merge-base", "--is-ancestor", commit, tip)
	return err == nil
}

// TreeOf returns the tree of a commit.
func (r Repo) TreeOf(ctx context.Context, commit string) (string, error) {
	return r.run(ctx, "rev-parse", "--verify", commit+"^{tree}")
}

// Commit makes a commit that is on no branch. parent may be empty.
func (r Repo) Commit(ctx context.Context, tree, parent, message string) (string, error) {
	args := []string{"commit-tree", "--no-gpg-sign", "-m", message, tree}
	if parent != "" {
		args = append(args, "-p", parent)
	}
	return r.run(ctx, args...)
}

// SetRef points a ref at a commit.
func (r Repo) SetRef(ctx context.Context, ref, commit string) error {
	_, err := r.run(ctx, "update-ref", ref, commit)
	return err
}

// Unlock removes the locks that a killed git left on the private index and on a ref that only the caller writes.
func (r Repo) Unlock(ref string) error {
	return errors.Join(os.RemoveAll(r.Index+".lock"), os.RemoveAll(filepath.Join(r.CommonDir, ref)+".lock"))
}

// DeleteRef removes a ref, if it exists.
func (r Repo) DeleteRef(ctx context.Context, ref string) error {
	_, err := r.run(ctx, "update-ref", "--no-deref", "-d", ref)
	return err
}

// IsAmbiguous reports whether a revision has a name that git could read in two ways, as when a tag is named like a branch or a commit.
func (r Repo) IsAmbiguous(ctx context.Context, revision string) bool {
	var warnings strings.Builder
	cmd := r.command(ctx, "-c", "core.warnAmbiguousRefs=true", "rev-parse", "--verify", "--end-of-options", revision)
	cmd.Stderr = &warnings
	_ = r.startAndWait(cmd) // A name that is unknown is for Resolve to report.
	return strings.Contains(warnings.String(), "' is ambiguous")
}

// CommitAndTree is a commit with its tree.
type CommitAndTree struct{ Tree, Commit string }

// SnapshotAt returns the commit that a name stands for, with its tree.
func (r Repo) SnapshotAt(ctx context.Context, name string) (CommitAndTree, error) {
	out, err := r.run(ctx, "rev-parse", name+"^{commit}", name+"^{tree}", "--")
	if err != nil {
		return CommitAndTree{}, err
	}
	ids := strings.Fields(out)
	return CommitAndTree{Commit: ids[0], Tree: ids[1]}, nil
}

// AddRefs makes those of some refs that the repository lacks. It moves none.
func (r Repo) AddRefs(ctx context.Context, refs Refs) error {
	known, err := r.ListRefs(ctx, ownRefs)
	if err != nil {
		return err
	}
	var commands strings.Builder
	for name, ref := range refs {
		if known[name].ID == "" {
			fmt.Fprintln(&commands, "create", name, ref.ID)
		}
	}
	return r.stream(ctx, strings.NewReader(commands.String()), nil, "update-ref", "--stdin")
}

// DeleteRefs removes some refs.
func (r Repo) DeleteRefs(ctx context.Context, refs Refs) error {
	var commands strings.Builder
	for name := range refs {
		fmt.Fprintln(&commands, "delete", name)
	}
	return r.stream(ctx, strings.NewReader(commands.String()), nil, "update-ref", "--no-deref", "--stdin")
}

// RecentCommits lists the newest commits of all branches.
func (r Repo) RecentCommits(ctx context.Context, most int) ([]string, error) {
	out, err := r.run(ctx, "rev-list", fmt.Sprint("--max-count=", most), "--branches", "--remotes")
	return strings.Fields(out), err
}
