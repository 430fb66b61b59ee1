package git

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
)

const ownRefs = "refs/sluice/"

func refsIn(listing string) map[string]string {
	refs := map[string]string{}
	for line := range strings.Lines(listing) {
		if id, ref, _ := strings.Cut(strings.TrimSpace(line), " "); strings.HasPrefix(ref, ownRefs) {
			refs[ref] = id
		}
	}
	return refs
}

func (r Repo) ownRefs(ctx context.Context) (map[string]string, error) {
	listing, err := r.run(ctx, "for-each-ref", "--format=%(objectname) %(refname)", ownRefs)
	return refsIn(listing), err
}

// WriteBundle writes a git bundle that needs nothing else. It holds some refs, a mirror's branches, and those of some objects that exist.
// wanted gives each ref the commit that it stands for if the repository lacks the ref. It returns the commits and trees that the bundle holds.
func (r Repo) WriteBundle(ctx context.Context, out io.Writer, wanted map[string]string, objects []string) ([]string, error) {
	var found strings.Builder
	refs, err := r.ownRefs(ctx)
	format, formatErr := r.run(ctx, "rev-parse", "--show-object-format")
	if err = cmp.Or(err, formatErr, r.stream(ctx, strings.NewReader(strings.Join(objects, "\n")+"\n"), &found, "cat-file", "--batch-check=%(objectname)")); err != nil {
		return nil, err
	}
	revisions := map[string]bool{}
	for line := range strings.Lines(found.String()) {
		if !strings.Contains(line, " ") {
			revisions[strings.TrimSpace(line)] = true
		}
	}
	for ref, commit := range wanted {
		if refs[ref] == "" && revisions[commit] {
			refs[ref] = commit
		}
	}
	header := []byte("# v3 git bundle\n@object-format=" + format + "\n")
	for _, ref := range slices.Sorted(maps.Keys(refs)) {
		if _, isWanted := wanted[ref]; isWanted || r.isMirror && strings.HasPrefix(ref, mirroredBranches) {
			header, revisions[refs[ref]] = fmt.Appendln(header, refs[ref], ref), true
		}
	}
	if _, err := out.Write(append(header, '\n')); err != nil {
		return nil, err
	}
	held := slices.Collect(maps.Keys(revisions))
	var list strings.Builder
	for _, revision := range held {
		list.WriteString(revision + "\n")
	}
	return held, r.stream(ctx, strings.NewReader(list.String()), out, "pack-objects", "--quiet", "--revs", "--stdout", "--delta-base-offset")
}

// ReadBundle adds a bundle's objects, and those of its refs under refs/sluice/ that the repository lacks. It moves no ref.
func (r Repo) ReadBundle(ctx context.Context, path string) error {
	listing, err := r.run(ctx, "bundle", "unbundle", path)
	known, knownErr := r.ownRefs(ctx)
	if err = cmp.Or(err, knownErr); err != nil {
		return err
	}
	var orders strings.Builder
	for ref, id := range refsIn(listing) {
		if known[ref] == "" {
			fmt.Fprintln(&orders, "create", ref, id)
		}
	}
	return r.stream(ctx, strings.NewReader(orders.String()), io.Discard, "update-ref", "--stdin")
}
