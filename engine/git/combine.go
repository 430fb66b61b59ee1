package git

import (
	"context"
	"errors"
	"os/exec"
	"slices"
	"strings"
)

// Fork returns the last commit that some others all share, or "".
func (r Repo) Fork(ctx context.Context, commits ...string) string {
	fork, _ := r.run(ctx, append([]string{"merge-base", "--octopus"}, commits...)...) // It fails if there is none.
	return fork
}

// Side says which of the two trees that are combined.
type Side int

// The sides.
const (
	Neither Side = iota
	Onto
	Changed
	Both
)

// Conflict is a path on which two sides disagree.
type Conflict struct {
	Path string
	// Lacking is the side that has no file there. Kept is the side whose file the result has as it is; with neither, it has markers.
	Lacking, Kept Side
}

// Combine applies the change between two trees to a third.
func (r Repo) Combine(ctx context.Context, base, changed, onto string) (tree string, conflicts []Conflict, err error) {
	switch base {
	case onto:
		return changed, nil, nil
	case changed:
		return onto, nil, nil
	}
	// Git takes the base of a merge only from history, so it is given one.
	sides := make([]string, 2)
	root, err := r.Commit(ctx, base, "", "Base")
	for i, side := range []string{onto, changed} {
		if err == nil {
			sides[i], err = r.Commit(ctx, side, root, "Side")
		}
	}
	if err != nil {
		return "", nil, err
	}
	out, err := r.withoutAttributes().mergeTree(ctx, "--no-messages", "-z", sides[0], sides[1])
	switch fields := splitAtNul(out); {
	case len(fields) > 1:
		conflicts, err = r.conflicts(ctx, onto, fields[0], fields[1:])
		if err != nil {
			return "", nil, err
		}
		tree, err = r.keepPointersWhole(ctx, onto, fields[0], conflicts)
		return tree, conflicts, err
	case len(fields) == 1 && err == nil:
		return fields[0], nil, nil
	default:
		return "", nil, err
	}
}

// conflicts works out what became of each path, from the entries that git lists for its sides.
func (r Repo) conflicts(ctx context.Context, onto, result string, entries []string) (conflicts []Conflict, err error) {
	ours := map[string]string{}
	theirs := map[string]string{}
	combined := map[string]string{}
	for _, entry := range entries {
		about, path, _ := strings.Cut(entry, "\t")
		if fields := strings.Fields(about); fields[2] == "2" {
			ours[path] = fields[1]
		} else if fields[2] == "3" {
			theirs[path] = fields[1]
		}
		conflicts = append(conflicts, Conflict{Path: path})
	}
	changes, err := r.Changes(ctx, onto, result)
	for _, change := range changes {
		combined[change.Path] = change.After
	}
	conflicts = slices.Compact(conflicts)
	for i := range conflicts {
		c := &conflicts[i]
		switch now, differs := combined[c.Path]; {
		case ours[c.Path] == "" && theirs[c.Path] == "":
			c.Lacking = Both
		case ours[c.Path] == "":
			c.Lacking, c.Kept = Onto, Changed
		case theirs[c.Path] == "":
			c.Lacking, c.Kept = Changed, Onto
		case !differs || now == ours[c.Path]:
			c.Kept = Onto
		case now == theirs[c.Path]:
			c.Kept = Changed
		}
	}
	return conflicts, err
}

// CommitAs makes a commit, on no branch, with an author.
func (r Repo) CommitAs(ctx context.Context, author Author, tree, message string, parents ...string) (string, error) {
	args := []string{"commit-tree", "--no-gpg-sign", tree}
	for _, parent := range parents {
		args = append(args, "-p", parent)
	}
	commit, _, err := r.as(author).read(ctx, strings.NewReader(message), longestHeader, args...)
	return strings.TrimSpace(string(commit)), err
}

// WithTrailer returns the latest commit after since, up to tip, that has a trailer; and the value of another of its trailers.
func (r Repo) WithTrailer(ctx context.Context, since, tip, key, value, other string) (commit, otherValue string, err error) {
	format := "--format=%H %(trailers:key=" + key + ",valueonly,separator=%x2C) %(trailers:key=" + other + ",valueonly,separator=%x2C)"
	out, err := r.run(ctx, "-c", "log.showSignature=false", "log", "--fixed-strings", "--grep", key+": "+value, format, tip, "^"+since, "--")
	for line := range strings.Lines(out) {
		if fields := strings.Fields(line); len(fields) == 3 && fields[1] == value {
			return fields[0], fields[2], err
		}
	}
	return "", "", err
}

// StepThatBrought returns the commit of a tip's first-parent history with which another came into it. That may be the other itself.
func (r Repo) StepThatBrought(ctx context.Context, commit, tip string) (string, error) {
	out, err := r.run(ctx, "rev-list", "--first-parent", "--parents", tip, "^"+commit, "--")
	if oldest := strings.Fields(out[strings.LastIndexByte(out, '\n')+1:]); len(oldest) > 1 && oldest[1] != commit {
		return oldest[0], err
	}
	return commit, err
}

// Mentions reports whether a file of a tree, outside some folder, has a match for a regular expression.
func (r Repo) Mentions(ctx context.Context, tree, pattern, outside string) (bool, error) {
	var listed strings.Builder
	err := r.withoutAttributes().stream(ctx, nil, &listed, "grep", "-z", "-l", "-a", "-E", "-e", pattern, tree)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == 1 {
		return false, nil
	}
	return slices.ContainsFunc(splitAtNul(listed.String()), func(file string) bool { return !strings.HasPrefix(file, tree+":"+outside+"/") }), err
}
