package git

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"
	"unicode/utf8"
)

// Branches returns the commit at the end of each branch whose name is valid UTF-8.
func (r Repo) Branches(ctx context.Context) (map[string]string, error) {
	out, err := r.run(ctx, "for-each-ref", "--format=%(objectname) %(refname)", r.BranchRef(""))
	if err != nil {
		return nil, err
	}
	branches := map[string]string{}
	for line := range strings.Lines(out) {
		commit, name, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		if utf8.ValidString(name) {
			branches[strings.TrimPrefix(name, r.BranchRef(""))] = commit
		}
	}
	return branches, nil
}

// RefsTouched returns when a branch or a tag can last have moved, without the cost of starting git.
// Git moves a ref by renaming a file, which changes the time of the file's folder.
func (r Repo) RefsTouched() (latest time.Time) {
	note := func(info fs.FileInfo, err error) {
		if err == nil && info.ModTime().After(latest) {
			latest = info.ModTime()
		}
	}
	note(os.Stat(filepath.Join(r.CommonDir, "packed-refs")))
	note(os.Stat(filepath.Join(r.CommonDir, "reftable")))
	for _, folder := range []string{r.BranchRef(""), tagRefs} {
		_ = filepath.WalkDir(filepath.Join(r.CommonDir, folder), func(_ string, entry fs.DirEntry, err error) error {
			if err == nil && entry.IsDir() {
				note(entry.Info())
			}
			return nil
		})
	}
	return latest
}

// Has reports whether the repository holds a commit.
func (r Repo) Has(ctx context.Context, commit string) bool { return r.Contains(ctx, commit, commit) }

// ChangedFiles lists the files below a folder that differ between two commits, by their paths from that folder.
// With no earlier commit, it lists every file.
func (r Repo) ChangedFiles(ctx context.Context, from, to, dir string) (files []string, err error) {
	args := diffTree(from, to, "-z", "--no-renames", "--name-only")
	if from == "" {
		args = []string{"ls-tree", "-r", "-z", "--full-tree", "--name-only", to}
	}
	out, err := r.run(ctx, args...)
	if err != nil {
		return nil, err
	}
	for _, file := range splitAtNul(out) {
		if inside, found := strings.CutPrefix(file, dir+"/"); found || dir == "" {
			files = append(files, inside)
		}
	}
	return files, nil
}

// Message returns the message of a commit.
func (r Repo) Message(ctx context.Context, commit string) (string, error) {
	return r.log(ctx, "-1", "--format=%B", commit, "--")
}
