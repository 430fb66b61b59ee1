package git

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
)

const ownRefs = "refs/sluice/"

// refsIn returns the commit of each of Sluice's own refs in a listing, whose lines are "ID REF".
func refsIn(listing string) map[string]string {
	refs := map[string]string{}
	for line := range strings.Lines(listing) {
		id, ref, _ := strings.Cut(strings.TrimSpace(line), " ")
		if strings.HasPrefix(ref, ownRefs) {
			refs[ref] = id
		}
	}
	return refs
}

func (r Repo) ownRefs(ctx context.Context) (map[string]string, error) {
	listing, err := r.run(ctx, "for-each-ref", "--format=%(objectname) %(refname)", ownRefs)
	if err != nil {
		return nil, err
	}
	return refsIn(listing), nil
}

// existing returns the set of those objects that the repository has.
func (r Repo) existing(ctx context.Context, objects []string) (map[string]bool, error) {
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
	refs, err := r.ownRefs(ctx)
	if err != nil {
		return nil, err
	}
	format, err := r.run(ctx, "rev-parse", "--show-object-format")
	if err != nil {
		return nil, err
	}
	revisions, err := r.existing(ctx, objects)
	if err != nil {
		return nil, err
	}
	for ref, commit := range wanted {
		if refs[ref] == "" && revisions[commit] {
			refs[ref] = commit
		}
	}

	header := []byte("# v3 git bundle\n@object-format=" + format + "\n")
	for _, ref := range slices.Sorted(maps.Keys(refs)) {
		_, isWanted := wanted[ref]
		isMirrored := r.isMirror && strings.HasPrefix(ref, mirroredBranches)
		if isWanted || isMirrored {
			header = fmt.Appendln(header, refs[ref], ref)
			revisions[refs[ref]] = true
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
	known, err := r.ownRefs(ctx)
	if err != nil {
		return err
	}
	var updates strings.Builder
	for ref, id := range refsIn(listing) {
		if known[ref] == "" {
			fmt.Fprintln(&updates, "create", ref, id)
		}
	}
	return r.stream(ctx, strings.NewReader(updates.String()), io.Discard, "update-ref", "--stdin")
}
