package editor

import (
	"bytes"
	"cmp"
	"context"
	"maps"
	"slices"

	"sluice/editor/splice"
	"sluice/templates"
)

// Proposal is the branch, other than the tracked one, that a draft was last committed to. Later commits can amend it.
type Proposal struct {
	Branch string `json:"branch"`
	Commit string `json:"commit"`
	Person string `json:"person"`
	// Resumed is the commit of that branch whose work the draft holds, or "" if the draft has gone back to the tracked branch.
	Resumed string `json:"resumed,omitempty"`
}

// proposal is a Proposal with what it takes to bring its work back into the draft.
type proposal struct {
	Proposal
	// Base is the file on the tracked branch that the proposal started from.
	Base     base              `json:"base"`
	Files    []string          `json:"files"`
	RenameTo string            `json:"rename_to,omitempty"`
	Brings   map[string]string `json:"brings,omitempty"`
	Nodes    map[string]string `json:"nodes,omitempty"`
}

// proposed returns the proposal after a commit to a branch other than the tracked one.
func (r *Room) proposed(landed *landing) *proposal {
	d := &r.draft
	p := &proposal{Base: d.Base, Files: landed.Files, RenameTo: d.RenameTo, Brings: d.Brings, Nodes: r.renamedNodes()}
	p.Proposal = Proposal{Branch: landed.Branch, Commit: landed.Commit, Person: landed.Person, Resumed: landed.Commit}
	earlier := d.Proposal
	if earlier == nil || earlier.Branch != landed.Branch {
		return p
	}
	p.Files = slices.Compact(slices.Sorted(slices.Values(slices.Concat(earlier.Files, landed.Files))))
	if landed.Parent != earlier.Resumed {
		// The branch has work that the draft lacks.
		p.Resumed = earlier.Resumed
		p.Base = earlier.Base
		p.RenameTo = cmp.Or(p.RenameTo, earlier.RenameTo)
		maps.Copy(p.Nodes, earlier.Nodes)
	}
	return p
}

// isMerged reports whether the tracked branch, whose files are at tip, has taken in all that the proposal did to the file.
func (r *Room) isMerged(ctx context.Context, p *proposal, tip base) bool {
	_, files, err := r.repository.OnBranch(ctx, p.Branch, p.Commit)
	if err != nil {
		return true // The branch is gone.
	}
	proposed, _ := readBase(files, r.file)
	merged := splice.Merge(p.Base.content().Text, proposed.content().Text, tip.content().Text)
	hasPlaces := maps.Equal(tip.Positions.following(p.Base.Positions, proposed.Positions), tip.Positions)
	return hasPlaces && merged.Text() == tip.content().Text
}

// resume brings the work on the proposal's branch back into the draft.
func (r *Room) resume(ctx context.Context) (draft, error) {
	next := r.draft
	if next.Proposal == nil {
		return next, refuse("the draft has not been committed to a branch of its own")
	}
	p := *next.Proposal
	if next.isChanged() {
		return next, refuse("the draft has other changes now; commit them to %s or discard them first", p.Branch)
	}
	commit, files, err := r.repository.OnBranch(ctx, p.Branch, "")
	if err != nil {
		return next, Refusal(err.Error())
	}
	proposed, err := readBase(files, cmp.Or(p.RenameTo, r.file))
	if err != nil {
		return next, err
	}
	tip := next.Base
	p.Resumed = commit
	next.Proposal = &p
	next.Base = p.Base
	next.content = proposed.content()
	next.RenameTo, next.Brings = p.RenameTo, p.Brings
	if proposed.Data == nil {
		next.content = p.Base.content()
		next.Deleted = true
	}
	// A conflict with what the tracked branch has gained since is left for the commit to show.
	if merged := next.mergeWith(tip); merged.Conflicts == nil {
		next = next.rebased(tip, merged.Text())
	}
	if doc, err := splice.Open(r.file, next.Text); err == nil && r.good.doc != nil {
		known := moves{}
		for old, name := range p.Nodes {
			known.put(splice.Path{"nodes", name}, next.IDs.at("nodes", old))
		}
		next.IDs = next.IDs.follow(r.good.doc.Root, doc.Root, known)
	}
	return next, nil
}

// amendment returns the tip of the proposal's branch, and the files that bring a draft's changes onto it.
// changed holds the files in which the draft differs from the tracked branch.
func (r *Room) amendment(ctx context.Context, changed map[string][]byte) (parent string, files map[string][]byte, err error) {
	p := r.draft.Proposal
	parent, onBranch, err := r.repository.OnBranch(ctx, p.Branch, "")
	if err != nil {
		return "", nil, Refusal(err.Error())
	}
	start, names := r.files, slices.Collect(maps.Keys(changed))
	if p.Resumed != "" {
		_, start, err = r.repository.OnBranch(ctx, p.Branch, p.Resumed)
		if err != nil {
			return "", nil, Refusal(err.Error())
		}
		names = append(names, p.Files...)
	}
	files = map[string][]byte{}
	for _, name := range names {
		var versions [][]byte
		for _, source := range []templates.Source{start, templates.Overlay{Source: r.files, Files: changed}, onBranch} {
			data, err := read(source, name)
			if err != nil {
				return "", nil, err
			}
			versions = append(versions, data)
		}
		merged, isClean := mergeFile(versions[0], versions[1], versions[2])
		if !isClean {
			return "", nil, refuse("%s has other changes in the same places of %s; "+
				"discard the draft and continue from that branch, or choose a new one", p.Branch, name)
		}
		if !isSameFile(merged, versions[2]) {
			files[name] = merged
		}
	}
	if len(files) == 0 {
		return "", nil, refuse("%s has all of this already", p.Branch)
	}
	return parent, files, nil
}

// isSameFile compares two files, of which nil is one that is not there.
func isSameFile(a, b []byte) bool { return bytes.Equal(a, b) && (a == nil) == (b == nil) }

func mergeFile(start, ours, theirs []byte) (merged []byte, isClean bool) {
	switch {
	case isSameFile(start, theirs) || isSameFile(ours, theirs):
		return ours, true
	case isSameFile(start, ours):
		return theirs, true
	case ours == nil || theirs == nil:
		return nil, false
	}
	text := func(data []byte) string { return base{Data: data}.content().Text }
	result := splice.Merge(text(start), text(ours), text(theirs))
	return splice.Encode(result.Text(), theirs), result.Conflicts == nil
}
