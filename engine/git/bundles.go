package git

import (
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	"sluice/lazy"
)

const ownRefs = "refs/sluice/"

// Existing returns the set of those objects that the repository has.
func (r Repo) Existing(ctx context.Context, objects []string) (map[string]bool, error) {
	var listing strings.Builder
	if err := r.stream(ctx, lineSeparated(objects), &listing, "cat-file", "--batch-check=%(objectname)"); err != nil {
		return nil, err
	}
	found := map[string]bool{}
	for line := range strings.Lines(listing.String()) {
		// The line of any other object is "NAME missing".
		if !strings.Contains(line, " ") {
			found[strings.TrimSpace(line)] = true
		}
	}
	return found, nil
}

// WriteBundle writes a git bundle that needs nothing else, and returns the commits and trees that it holds.
// The bundle holds the wanted refs, a mirror's branches, and those of the objects that exist.
// wanted gives each ref the commit that it stands for if the repository lacks the ref.
func (r Repo) WriteBundle(ctx context.Context, out io.Writer, wanted map[string]string, objects []string) ([]string, error) {
	refs, err := r.ListRefs(ctx, ownRefs)
	if err != nil {
		return nil, err
	}
	format, err := r.ObjectFormat(ctx)
	if err != nil {
		return nil, err
	}
	revisions, err := r.Existing(ctx, objects)
	if err != nil {
		return nil, err
	}
	for ref, commit := range wanted {
		if refs[ref].ID == "" && revisions[commit] {
			refs[ref] = Ref{ID: commit}
		}
	}

	header := fmt.Appendf(nil, bundleHeader, format)
	for _, ref := range slices.Sorted(maps.Keys(refs)) {
		_, isWanted := wanted[ref]
		isMirrored := r.isMirror && strings.HasPrefix(ref, mirroredBranches)
		if isWanted || isMirrored {
			header = fmt.Appendln(header, refs[ref].ID, ref)
			revisions[refs[ref].ID] = true
		}
	}
	if _, err := out.Write(append(header, '\n')); err != nil {
		return nil, fmt.Errorf("writing the bundle's header: %w", err)
	}

	held := slices.Collect(maps.Keys(revisions))
	var list strings.Builder
	for _, revision := range held {
		list.WriteString(revision + "\n")
	}
	err = r.stream(ctx, strings.NewReader(list.String()), out, "pack-objects", "--quiet", "--revs", "--stdout", "--delta-base-offset")
	return held, err
}

// ReadBundle adds a bundle's objects, and those of its refs under refs/sluice/ that the repository lacks. It moves no ref.
func (r Repo) ReadBundle(ctx context.Context, path string) error {
	listing, err := r.run(ctx, "bundle", "unbundle", path)
	if err != nil {
		return err
	}
	refs := Refs{}
	for line := range strings.Lines(listing) {
		id, name, _ := strings.Cut(strings.TrimSpace(line), " ")
		if strings.HasPrefix(name, ownRefs) {
			refs[name] = Ref{ID: id}
		}
	}
	return r.AddRefs(ctx, refs)
}

// BundleFormat returns the name of the hash that the objects of a bundle go by.
func BundleFormat(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	var format string
	if _, err := fmt.Fscanf(file, bundleHeader, &format); err != nil {
		return "", fmt.Errorf("reading the header of %s: %w", path, err)
	}
	return format, nil
}

const bundleHeader = "# v3 git bundle\n@object-format=%s\n"

// WriteBundleOf writes a git bundle with one ref, for a repository that has the known commits.
func (r Repo) WriteBundleOf(ctx context.Context, out io.Writer, ref, commit string, known []string) error {
	format, err := r.ObjectFormat(ctx)
	if err != nil {
		return err
	}
	header := fmt.Appendf(nil, bundleHeader, format)
	revisions := []string{commit}
	for _, id := range known {
		header = fmt.Appendf(header, "-%s \n", id)
		revisions = append(revisions, "^"+id)
	}
	header = fmt.Appendf(header, "%s %s\n\n", commit, ref)
	if _, err := out.Write(header); err != nil {
		return fmt.Errorf("writing the bundle's header: %w", err)
	}
	return r.stream(ctx, lineSeparated(revisions), out, "pack-objects", "--quiet", "--revs", "--stdout", "--delta-base-offset")
}

// TakeBundleOf adds the objects of a bundle with one ref, and returns the commit of that ref.
func (r Repo) TakeBundleOf(ctx context.Context, bundle io.Reader) (string, error) {
	var listing strings.Builder
	err := r.stream(ctx, bundle, &listing, "bundle", "unbundle", "/dev/stdin")
	commit, _, _ := strings.Cut(listing.String(), " ")
	return commit, err
}

var objectID = lazy.Regexp(`\A[0-9a-f]{40,64}\z`)

// ExistingCommits is Existing for the ids of commits that come from outside. Any other text is left out.
func (r Repo) ExistingCommits(ctx context.Context, ids []string) (map[string]bool, error) {
	var commits []string
	for _, id := range ids {
		if objectID().MatchString(id) {
			commits = append(commits, id+"^{commit}")
		}
	}
	return r.Existing(ctx, commits)
}
