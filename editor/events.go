package editor

import (
	"context"
	"crypto/rand"
	"path"

	"sluice/editor/splice"
	"sluice/templates"
)

// Event is the last thing that happened to a draft as a whole. It tells the people who did not do it why their canvas has changed.
type Event struct {
	ID string `json:"id"`
	// Kind is committed, changed, renamed, deleted, discarded or replaced.
	Kind   string `json:"kind"`
	Person string `json:"person,omitempty"`
	// Client is the tab that did it, if it was an operation.
	Client string `json:"client,omitempty"`
	Commit string `json:"commit,omitempty"`
	Branch string `json:"branch,omitempty"`
	// File is where a renamed file is now.
	File string `json:"file,omitempty"`
}

func operationEvent(op *Operation, tab tabKey) *Event {
	kind := map[string]string{"discard": "discarded", "load": "replaced", "resume": "replaced"}[op.Op]
	if kind == "" {
		return nil
	}
	return &Event{ID: rand.Text(), Kind: kind, Person: tab.person, Client: tab.client}
}

// commitEvent describes the commit of a draft.
func (d *draft) commitEvent(landed *landing, trackedBranch string) *Event {
	event := &Event{ID: rand.Text(), Kind: "committed", Person: landed.Person, Commit: landed.Commit, Branch: landed.Branch}
	switch {
	case landed.Branch != trackedBranch:
	case d.Deleted:
		event.Kind = "deleted"
	case d.RenameTo != "":
		event.Kind = "renamed"
		event.File = d.RenameTo
	}
	return event
}

// branchEvent describes what a commit from elsewhere has done to the file. earlier holds the files before it, if those are known.
func (r *Room) branchEvent(ctx context.Context, tip base, earlier templates.Source) *Event {
	event := &Event{ID: rand.Text(), Kind: "changed", Branch: r.branch}
	event.Commit, event.Person = r.repository.LastChange(ctx, r.file)
	if tip.Data != nil {
		return event
	}
	event.Kind = "deleted"
	if successor := r.successor(earlier); successor != "" {
		event.Kind = "renamed"
		event.File = successor
	}
	return event
}

// successor returns the new file that is most like the one which has left the branch, or "".
func (r *Room) successor(earlier templates.Source) string {
	gone, err := splice.Open("", r.draft.Base.content().Text)
	if earlier == nil || err != nil {
		return ""
	}
	siblings, _ := r.files.List(path.Dir(r.file)) // Without them, the file counts as deleted.
	var names []string
	var values []*splice.Value
	for _, sibling := range siblings {
		if old, _ := read(earlier, sibling); old != nil {
			continue
		}
		added, _ := readBase(r.files, sibling)
		if doc, err := splice.Open("", added.content().Text); err == nil {
			names = append(names, sibling)
			values = append(values, doc.Root)
		}
	}
	for i := range splice.PairAlike([]*splice.Value{gone.Root}, values) {
		return names[i]
	}
	return ""
}
