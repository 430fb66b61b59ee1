package git

import (
	"context"
	"slices"
	"strings"
)

// Fork returns the last commit that the given commits all share, or "".
func (r Repo) Fork(ctx context.Context, commits ...string) string {
	fork, _ := r.run(ctx, append([]string{"merge-base", "--octopus"}, commits...)...) // It fails if there is none.
	return fork
}

// Side names one of the two trees that Combine joins, or both, or neither.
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
	// Lacking is the side that has no file there.
	Lacking Side
	// Kept is the side whose file the result has unchanged. With Neither, the file has conflict markers.
	Kept Side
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
	root, err := r.Commit(ctx, base, "", "Base")
	if err != nil {
		return "", nil, err
	}
	ours, err := r.Commit(ctx, onto, root, "Side")
	if err != nil {
		return "", nil, err
	}
	theirs, err := r.Commit(ctx, changed, root, "Side")
	if err != nil {
		return "", nil, err
	}

	// Git prints the merged tree, and then the entries that are in conflict. A conflict is an error too.
	out, err := r.withoutAttributes().mergeTree(ctx, "--no-messages", "-z", ours, theirs)
	fields := splitAtNul(out)
	if len(fields) == 0 {
		return "", nil, err
	}
	merged, entries := fields[0], fields[1:]
	if len(entries) == 0 {
		if err != nil {
			return "", nil, err
		}
		return merged, nil, nil
	}
	conflicts, err = r.conflicts(ctx, onto, merged, entries)
	if err != nil {
		return "", nil, err
	}
	tree, err = r.keepPointersWhole(ctx, onto, merged, conflicts)
	return tree, conflicts, err
}

// conflicts works out what became of each path, from the entries that git lists for its sides.
func (r Repo) conflicts(ctx context.Context, onto, result string, entries []string) (conflicts []Conflict, err error) {
	const ourStage, theirStage = "2", "3"
	ours := map[string]string{}
	theirs := map[string]string{}
	for _, entry := range entries {
		// An entry is "MODE BLOB STAGE\tPATH".
		about, path, _ := strings.Cut(entry, "\t")
		fields := strings.Fields(about)
		blob, stage := fields[1], fields[2]
		switch stage {
		case ourStage:
			ours[path] = blob
		case theirStage:
			theirs[path] = blob
		}
		conflicts = append(conflicts, Conflict{Path: path})
	}
	conflicts = slices.Compact(conflicts)

	changes, err := r.Changes(ctx, onto, result)
	if err != nil {
		return nil, err
	}
	combined := map[string]string{}
	for _, change := range changes {
		combined[change.Path] = change.After
	}
	for i := range conflicts {
		c := &conflicts[i]
		now, differs := combined[c.Path]
		switch {
		case ours[c.Path] == "" && theirs[c.Path] == "":
			c.Lacking = Both
		case ours[c.Path] == "":
			c.Lacking = Onto
			c.Kept = Changed
		case theirs[c.Path] == "":
			c.Lacking = Changed
			c.Kept = Onto
		case !differs || now == ours[c.Path]:
			c.Kept = Onto
		case now == theirs[c.Path]:
			c.Kept = Changed
		}
	}
	return conflicts, nil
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

// WithTrailer returns the latest commit after since, up to tip, that has the trailer "key: value", or "".
// It also returns the value of that commit's trailer other.
func (r Repo) WithTrailer(ctx context.Context, since, tip, key, value, other string) (commit, otherValue string, err error) {
	trailer := func(key string) string { return "%(trailers:key=" + key + ",valueonly,separator=%x2C)" }
	format := "--format=%H " + trailer(key) + " " + trailer(other)
	out, err := r.log(ctx, "--fixed-strings", "--grep", key+": "+value, format, tip, "^"+since, "--")
	if err != nil {
		return "", "", err
	}
	for line := range strings.Lines(out) {
		if fields := strings.Fields(line); len(fields) == 3 && fields[1] == value {
			return fields[0], fields[2], nil
		}
	}
	return "", "", nil
}

// StepThatBrought returns the commit of a tip's first-parent history that brought a commit in: a merge, or that commit itself.
func (r Repo) StepThatBrought(ctx context.Context, commit, tip string) (string, error) {
	out, err := r.run(ctx, "rev-list", "--first-parent", "--parents", tip, "^"+commit, "--")
	if err != nil {
		return "", err
	}
	// The last line has the oldest commit, followed by its parents.
	oldest := strings.Fields(out[strings.LastIndexByte(out, '\n')+1:])
	if len(oldest) > 1 && oldest[1] != commit {
		return oldest[0], nil
	}
	return commit, nil
}

// Mentions reports whether a file of a tree, outside some folder, has a match for a regular expression.
func (r Repo) Mentions(ctx context.Context, tree, pattern, outside string) (bool, error) {
	var listed strings.Builder
	err := r.withoutAttributes().stream(ctx, nil, &listed, "grep", "-z", "-l", "-a", "-E", "-e", pattern, tree)
	if foundNothing(err) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	isOutside := func(file string) bool { return !strings.HasPrefix(file, tree+":"+outside+"/") }
	return slices.ContainsFunc(splitAtNul(listed.String()), isOutside), nil
}
