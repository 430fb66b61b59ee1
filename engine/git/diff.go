package git

import (
	"context"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// Diff sums up how two trees differ. A rename is a deletion and an addition, so that rules see both names.
type Diff struct {
	Files, Deleted []string
	Lines          int
}

// withoutAttributes keeps a .gitattributes that a step wrote from passing text off as binary.
func (r Repo) withoutAttributes() Repo {
	r.WorkTree = r.GitDir
	r.Index = filepath.Join(r.GitDir, "no-index")
	return r
}

// Diff compares two trees.
func (r Repo) Diff(ctx context.Context, from, to string) (diff Diff, err error) {
	out, err := r.withoutAttributes().run(ctx, diffTree(from, to, "-z", "--no-renames", "--raw", "--numstat")...)
	if err != nil {
		return Diff{}, err
	}
	// For each file, --raw prints ":MODES BLOBS STATUS" and then the path. After those, --numstat prints "ADDED\tREMOVED\tPATH".
	entries := splitAtNul(out)
	for i := 0; i < len(entries); i++ {
		if entry := entries[i]; entry[0] == ':' {
			i++
			diff.Files = append(diff.Files, entries[i])
			if strings.HasSuffix(entry, " D") {
				diff.Deleted = append(diff.Deleted, entries[i])
			}
			continue
		}
		for _, count := range strings.SplitN(entries[i], "\t", 3)[:2] {
			lines, _ := strconv.Atoi(count) // A binary file has a dash, and no lines.
			diff.Lines += lines
		}
	}
	return diff, nil
}

// Patch returns the difference between two trees for a person to read: a summary, and up to limit bytes of its lines.
func (r Repo) Patch(ctx context.Context, from, to string, limit int) (stat, patch string, truncated bool, err error) {
	r = r.withoutAttributes()
	diff := diffTree(from, to, "--no-ext-diff", "--no-textconv", "--no-color")
	stat, err = r.run(ctx, append(diff, "--stat=100,70,20")...)
	if err != nil {
		return "", "", false, err
	}
	lines, truncated, err := r.read(ctx, nil, limit, append(diff, "--patch")...)
	return stat + "\n", string(lines), truncated, err
}

// diffTree returns the arguments that compare two trees.
// They show a submodule that has moved even if the project's own .gitmodules says to ignore it.
func diffTree(from, to string, flags ...string) []string {
	return slices.Clip(slices.Concat([]string{"diff-tree", "-r", "--ignore-submodules=none"}, flags, []string{from, to}))
}

// FileChange is how one path differs between two trees. Before and After are blobs, or "" where there is no file.
type FileChange struct {
	Path, Before, After string
	// IsSubmodule is about what the path has become.
	IsAdded, IsDeleted, IsSubmodule bool
}

// Changes lists the paths that differ between two trees.
func (r Repo) Changes(ctx context.Context, from, to string) (changes []FileChange, err error) {
	const absent, submodule = "000000", "160000"
	blob := func(mode, id string) string {
		if mode == absent || mode == submodule {
			return ""
		}
		return id
	}
	out, err := r.run(ctx, diffTree(from, to, "-z", "--no-renames", "--raw")...)
	if err != nil {
		return nil, err
	}
	// For each file, git prints ":OLDMODE NEWMODE OLDBLOB NEWBLOB STATUS" and then the path.
	for entries := splitAtNul(out); len(entries) > 1; entries = entries[2:] {
		fields := strings.Fields(entries[0][1:])
		oldMode, newMode := fields[0], fields[1]
		changes = append(changes, FileChange{
			Path:        entries[1],
			Before:      blob(oldMode, fields[2]),
			After:       blob(newMode, fields[3]),
			IsAdded:     oldMode == absent,
			IsDeleted:   newMode == absent,
			IsSubmodule: newMode == submodule,
		})
	}
	return changes, nil
}
