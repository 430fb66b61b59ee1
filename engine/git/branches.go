package git

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Author is the person behind a commit.
type Author struct{ Name, Email string }

// AuthorOf makes an author of a person's name or address.
func AuthorOf(person string) Author {
	name := strings.NewReplacer("<", "", ">", "").Replace(person)
	if strings.Contains(name, "@") {
		return Author{Name: name, Email: name}
	}
	return Author{Name: name, Email: strings.ReplaceAll(name, " ", ".") + "@localhost"}
}

// Identity returns the author in git's settings, with fallback for what they lack.
func (r Repo) Identity(ctx context.Context, fallback Author) Author {
	name, _ := r.run(ctx, "config", "--get", "user.name") // It fails if there is none.
	email, _ := r.run(ctx, "config", "--get", "user.email")
	return Author{Name: cmp.Or(name, fallback.Name), Email: cmp.Or(email, fallback.Email)}
}

func (r Repo) as(author Author) Repo {
	r.variables = append(slices.Clip(r.variables), "GIT_AUTHOR_NAME="+author.Name, "GIT_AUTHOR_EMAIL="+author.Email)
	return r
}

// CommitFiles makes a commit, on no branch, that differs from its parent in some files alone. Nil content removes a file.
func (r Repo) CommitFiles(ctx context.Context, parent string, files map[string][]byte, author Author, message string) (string, error) {
	tree, err := r.treeWith(ctx, parent, files)
	if err != nil {
		return "", err
	}
	return r.as(author).Commit(ctx, tree, parent, message)
}

// treeWith returns the tree that differs from a commit or tree in some files alone. Nil content removes a file.
func (r Repo) treeWith(ctx context.Context, parent string, files map[string][]byte) (string, error) {
	scratch, err := os.MkdirTemp("", "sluice-index-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(scratch)
	r.Index = filepath.Join(scratch, "index")
	if _, err := r.run(ctx, "read-tree", parent); err != nil {
		return "", err
	}
	var entries []string
	for name, data := range files {
		entry, err := r.indexEntry(ctx, parent, name, data)
		if err != nil {
			return "", err
		}
		entries = append(entries, entry)
	}
	if err := r.stream(ctx, nulSeparated(entries), nil, "update-index", "-z", "--index-info"); err != nil {
		return "", err
	}
	return r.run(ctx, "write-tree")
}

// indexEntry stores the content of a file, and returns its line for git update-index --index-info.
func (r Repo) indexEntry(ctx context.Context, parent, name string, data []byte) (string, error) {
	mode := "100644"
	// The index would quietly replace a link, at the file or above it, with what the link led to.
	for part := name; part != "."; part = filepath.Dir(part) {
		listed, err := r.run(ctx, "ls-tree", "--full-tree", parent, "--", part)
		if err != nil {
			return "", err
		}
		switch {
		case strings.HasPrefix(listed, "120000"):
			return "", fmt.Errorf("%s is a link; edit what it leads to, in a checkout", part)
		case strings.HasPrefix(listed, "100755"):
			mode = "100755"
		}
	}
	if data == nil {
		return "0 " + strings.Repeat("0", len(parent)) + "\t" + name, nil
	}
	blob, _, err := r.read(ctx, bytes.NewReader(data), longestHeader, "hash-object", "-w", "--no-filters", "--stdin")
	if err != nil {
		return "", err
	}
	return mode + " " + strings.TrimSpace(string(blob)) + "\t" + name, nil
}

// CheckNewBranch says why a branch cannot be made, or returns nil.
func (r Repo) CheckNewBranch(ctx context.Context, branch string) error {
	_, err := r.run(ctx, "check-ref-format", "refs/heads/"+branch)
	isMisleading := strings.HasPrefix(branch, "-") || branch == "HEAD" || strings.HasPrefix(branch, "refs/")
	if err != nil || isMisleading {
		return fmt.Errorf("%.200q is not a valid name for a branch", branch)
	}
	if _, err := r.Tip(ctx, branch); err == nil {
		return fmt.Errorf("there is a branch %s already; choose another name", branch)
	}
	others, err := r.Branches(ctx)
	if err != nil {
		return err
	}
	for other := range others {
		// Git keeps a branch as a file, so its name cannot also be a folder of branches.
		if strings.HasPrefix(branch, other+"/") || strings.HasPrefix(other, branch+"/") {
			return fmt.Errorf("git cannot have a branch %s beside the branch %s; choose another name", branch, other)
		}
	}
	return nil
}

// CreateBranch makes a branch that must not exist yet.
func (r Repo) CreateBranch(ctx context.Context, branch, commit string) error {
	if err := r.CheckNewBranch(ctx, branch); err != nil {
		return err
	}
	_, err := r.run(ctx, "update-ref", "refs/heads/"+branch, commit, "")
	return err
}

// MergeCommit makes a commit, on no branch, that merges two others. It fails on a conflict.
func (r Repo) MergeCommit(ctx context.Context, ours, theirs string, author Author, message string) (string, error) {
	out, err := r.mergeTree(ctx, "--name-only", "--no-messages", ours, theirs)
	// A conflict is an error too, so the output is read first.
	tree, conflicts, _ := strings.Cut(out, "\n")
	if conflicts != "" {
		return "", fmt.Errorf("both sides changed %s; pull and settle that in a checkout", strings.ReplaceAll(conflicts, "\n", ", "))
	}
	if err != nil {
		return "", err
	}
	return r.as(author).run(ctx, "commit-tree", "--no-gpg-sign", "-m", message, "-p", ours, "-p", theirs, tree)
}

// CommitFile makes a commit, on no branch, that adds one file to its parent. With no parent, the commit holds only that file.
func (r Repo) CommitFile(ctx context.Context, parent, name string, data []byte, message string) (string, error) {
	blob, err := r.WriteObject(ctx, "blob", data)
	if err != nil {
		return "", err
	}
	tree, err := r.treeAdding(ctx, parent, name, blob)
	if err != nil {
		return "", err
	}
	return r.Commit(ctx, tree, parent, message)
}

// treeAdding returns a tree with one more file. tree may be "".
// It reads only the folders above the file, where an index would have to hold every file of the tree.
func (r Repo) treeAdding(ctx context.Context, tree, name, blob string) (_ string, err error) {
	first, rest, isFolder := strings.Cut(name, "/")
	var listing string
	if tree != "" {
		listing, err = r.run(ctx, "ls-tree", "-z", "--full-tree", tree)
		if err != nil {
			return "", err
		}
	}
	entries := splitAtNul(listing)
	subtree := ""
	for i, entry := range parseListing(listing) {
		if entry.Path == first {
			subtree = entry.Blob
			entries = slices.Delete(entries, i, i+1)
			break
		}
	}
	added := "100644 blob " + blob
	if isFolder {
		subtree, err = r.treeAdding(ctx, subtree, rest, blob)
		if err != nil {
			return "", err
		}
		added = "040000 tree " + subtree
	}
	id, _, err := r.read(ctx, nulSeparated(append(entries, added+"\t"+first)), longestHeader, "mktree", "-z")
	return strings.TrimSpace(string(id)), err
}

// TipIfAny is Tip, with "" for a branch that does not exist.
func (r Repo) TipIfAny(ctx context.Context, branch string) (string, error) {
	listed, err := r.run(ctx, "for-each-ref", "--format=%(refname) %(objectname)", r.BranchRef(branch))
	if err != nil {
		return "", err
	}
	if tip, found := strings.CutPrefix(listed, r.BranchRef(branch)+" "); found {
		return tip, nil
	}
	return "", nil
}

// MoveOrCreateBranch is MoveBranch, but makes the branch if from is "".
func (r Repo) MoveOrCreateBranch(ctx context.Context, branch, from, to string) error {
	if from == "" {
		return r.CreateBranch(ctx, branch, to)
	}
	return r.MoveBranch(ctx, branch, from, to)
}
