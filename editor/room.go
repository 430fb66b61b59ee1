package editor

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"sluice/editor/splice"
	"sluice/policies"
	"sluice/templates"
	"sluice/templates/yamldoc"
)

// Room is the one draft of a file, with the people who work on it. It puts their operations in one order.
type Room struct {
	repository Repository
	file       string
	kind       Kind

	// committing lets one commit or push at a time wait for the remote. It is taken before mutex.
	committing sync.Mutex

	mutex sync.Mutex
	draft draft
	// branch, commit and files are the tracked branch as it was last looked at.
	branch, commit string
	files          templates.Source
	// now is the reading of the text, and good that of the last one that was YAML.
	now, good reading
	// readAt is the commit that now was checked against, and parsed the result of the last edit.
	readAt string
	parsed *splice.Document
	// stored is the draft as the database has it.
	stored      []byte
	fieldStarts []fieldStart
	// shown is what the last preview would commit.
	shown     shown
	view      *View
	tabs      []*Tab
	histories map[tabKey]*history
}

// Rooms opens each draft once, and keeps it for a while after its last user, for the undo history of a tab that reloads.
type Rooms struct {
	mutex sync.Mutex
	rooms map[[2]string]*hold
}

type hold struct {
	room   *Room
	users  int
	leftAt time.Time
}

const roomsKeptFor = 30 * time.Minute

// Open returns the room of a project's file, as the tracked branch now has it, and a function to leave it.
func (all *Rooms) Open(ctx context.Context, project string, repository Repository, file string) (room *Room, leave func(), err error) {
	kind, err := KindOf(file)
	if err != nil {
		return nil, nil, err
	}
	all.mutex.Lock()
	if all.rooms == nil {
		all.rooms = map[[2]string]*hold{}
	}
	for key, h := range all.rooms {
		if h.users == 0 && (time.Since(h.leftAt) > roomsKeptFor || !h.room.hasHistory()) {
			delete(all.rooms, key)
		}
	}
	key := [2]string{project, file}
	h := cmp.Or(all.rooms[key], &hold{room: &Room{repository: repository, file: file, kind: kind, histories: map[tabKey]*history{}}})
	all.rooms[key], h.users = h, h.users+1
	all.mutex.Unlock()
	leave = func() {
		all.mutex.Lock()
		defer all.mutex.Unlock()
		h.users, h.leftAt = h.users-1, time.Now()
	}
	if err := h.room.enter(ctx); err != nil {
		leave()
		return nil, nil, err
	}
	return h.room, leave, nil
}

func (r *Room) hasHistory() bool {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return len(r.histories) > 0
}

func (r *Room) enter(ctx context.Context) error {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.view == nil {
		if err := r.loadDraft(ctx); err != nil {
			return fmt.Errorf("reading the draft of %s: %w", r.file, err)
		}
	}
	_, err := r.catchUp(ctx)
	return err
}

func (r *Room) loadDraft(ctx context.Context) error {
	stored, err := r.repository.Drafts(ctx, r.file)
	if err != nil {
		return err
	}
	// A new draft's version starts from the clock, so that it never repeats a version of a discarded draft.
	r.draft = draft{Version: time.Now().UnixMilli()}
	r.stored = stored[r.file]
	if r.stored == nil {
		return nil
	}
	if err := json.Unmarshal(r.stored, &r.draft); err != nil {
		return fmt.Errorf("reading the stored draft of %s: %w", r.file, err)
	}
	return nil
}

// catchUp merges in what the tracked branch has gained, unless that conflicts.
func (r *Room) catchUp(ctx context.Context) (conflicts []Conflict, err error) {
	if err := r.settleLanding(ctx); err != nil {
		return nil, err
	}
	branch, commit, files, err := r.repository.Tip(ctx)
	if err != nil {
		return nil, err
	}
	tip, err := readBase(files, r.file)
	if err != nil {
		return nil, err
	}
	next, hasMoved := r.draft, commit != r.commit || r.view == nil
	earlier := r.files
	r.branch = branch
	r.commit, r.files = commit, files
	if !tip.equal(next.Base) {
		merged := next.mergeWith(tip)
		conflicts = merged.Conflicts
		if conflicts == nil {
			if next.Base.Data != nil {
				next.Event = r.branchEvent(ctx, tip, earlier)
			}
			next = next.rebased(tip, merged.Text())
			hasMoved = true
		}
	}
	if hasMoved && next.Proposal != nil && r.isMerged(ctx, next.Proposal, tip) {
		next.Proposal = nil
	}
	for _, unpushed := range next.Unpushed {
		if r.repository.IsPushed(ctx, unpushed.Branch, unpushed.Commit) {
			next.mark(nil, unpushed.Branch)
			hasMoved = true
		}
	}
	if hasMoved {
		err = r.advance(ctx, next, nil, nil)
	}
	return conflicts, err
}

// Conflict is a stretch of a draft that the branch has changed too.
type Conflict = splice.Conflict

// advance stores the next state of the draft, and only then tells everyone. typed holds the updates that lead there,
// if a client typed them, and before runs once the state is stored.
func (r *Room) advance(ctx context.Context, next draft, typed []Update, before func()) error {
	if len(next.Text) > yamldoc.MaxBytes {
		return refuse("the file would be larger than the limit of %d MB", yamldoc.MaxBytes>>20)
	}
	updates := typed
	if updates == nil && !next.equal(r.draft.content) {
		updates = []Update{{Changes: changesBetween(r.draft.Text, next.Text)}}
	}
	now := r.read(next.Text, next.Brings)
	good := now
	if now.doc != nil {
		next.LastGood = ""
	} else if good = r.good; good.doc == nil {
		good = readText(r.files, r.file, next.LastGood)
	} else {
		next.LastGood = good.doc.Text
	}
	// An operation that knows where values went has followed the identities itself.
	if next.IDs == r.draft.IDs && good.doc != nil {
		next.IDs = r.followedIDs(good.doc)
	}
	next.followOrigins(&r.draft)
	if next.Proposal != nil && next.Proposal.Resumed != "" && !next.isChanged() {
		left := *next.Proposal
		left.Resumed = ""
		next.Proposal = &left
	}
	next.Version += int64(len(updates))
	if !next.isChanged() && next.unpushed() == nil && next.Landing == nil {
		next.Authors = nil
	}
	if err := r.store(ctx, next); err != nil {
		return fmt.Errorf("storing the draft: %w", err)
	}
	// A diff is read against the new base, so how a field was written before no longer counts.
	if !next.Base.equal(r.draft.Base) && !next.isChanged() {
		r.fieldStarts = nil
	}
	r.draft = next
	r.now, r.good = now, good
	r.view = r.describe()
	if before != nil {
		before()
	}
	for _, tab := range r.tabs {
		tab.send(Message{Updates: updates, Draft: r.view, Can: r.abilities(tab.tabKey)})
	}
	return nil
}

// followedIDs returns the identities of the document that the draft is about to hold.
func (r *Room) followedIDs(doc *splice.Document) *Identity {
	earlier := r.good.doc
	if r.view == nil {
		earlier, _ = splice.Open(r.file, cmp.Or(r.draft.LastGood, r.draft.Text)) // It is nil if the draft has never been YAML.
	}
	switch {
	case earlier == nil:
		return r.draft.IDs.follow(nil, doc.Root, nil)
	case earlier.Text == doc.Text && r.draft.IDs != nil:
		return r.draft.IDs
	default:
		return r.draft.IDs.follow(earlier.Root, doc.Root, nil)
	}
}

func (r *Room) store(ctx context.Context, next draft) error {
	var data []byte
	if next.isWorthStoring() {
		data, _ = json.Marshal(next) // It is plain data.
	}
	if bytes.Equal(data, r.stored) {
		return nil
	}
	if err := r.repository.SaveDraft(ctx, r.file, data); err != nil {
		return err
	}
	r.stored = data
	return nil
}

// read checks a text. It reuses the last result if nothing has changed.
func (r *Room) read(text string, brings map[string]string) reading {
	if r.view != nil && text == r.draft.Text && maps.Equal(brings, r.draft.Brings) && r.readAt == r.commit {
		return r.now
	}
	now := checkText(r.withBrought(brings), r.file, text)
	r.readAt = r.commit
	now.doc = r.parsed
	if now.doc == nil || now.doc.Text != text {
		now.doc, _ = splice.Open(r.file, text) // Its mistakes are among the problems.
	}
	return now
}

func (r *Room) describe() *View {
	d := &r.draft
	view := &View{
		File:        r.file,
		Kind:        r.kind,
		Version:     d.Version,
		Exists:      d.Base.Data != nil,
		Changed:     d.isChanged(),
		RenameTo:    d.RenameTo,
		Deleted:     d.Deleted,
		Unpushed:    d.unpushed(),
		Positions:   d.Positions.with(nil),
		Broken:      r.now.doc == nil,
		Inputs:      []templates.Prompt{},
		Diagnostics: r.now.mistakes(r.file),
		Breaches:    append([]policies.Breach{}, r.now.breaches...),
		Brings:      slices.Sorted(maps.Keys(d.Brings)),
		IDs:         d.IDs,
		Event:       d.Event,
	}
	if d.Proposal != nil {
		view.Proposal = &d.Proposal.Proposal
	}
	if r.good.doc != nil && r.good.doc.Root.Kind != yamldoc.Null {
		view.Value = splice.JSON(r.good.doc.Root)
	}
	if r.kind == Workflow {
		view.Graph = r.good.graph()
		view.Inputs = cmp.Or(r.good.workflow, &templates.Workflow{}).Prompts()
		view.Foreign = isForeign(r.good.doc)
		view.Notices = cmp.Or(r.now.workflow, &templates.Workflow{}).Notices
	}
	return view
}

// Names lists what an expression under a key of a node can read after a path.
func (r *Room) Names(node, key string, path []string) []Name {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return r.good.names(node, key, path)
}

// Forecasts says by node what the committed policies will decide, in a mode or with "" in the workflow's own.
func (r *Room) Forecasts(mode templates.Mode) (map[string]policies.Forecast, error) {
	if mode != "" && !slices.Contains(mode.Choices(), string(mode)) {
		return nil, refuse("there is no mode %.80q", mode)
	}
	r.mutex.Lock()
	good := r.good
	r.mutex.Unlock()
	return good.forecasts(mode), nil
}

var errChangedSince = refuse("the draft has changed since you looked at it; look again")

// Trial returns a version of a workflow's draft as the file that is to run in place of the committed one.
func (r *Room) Trial(version int64) (workflow string, files map[string][]byte, err error) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	switch {
	case r.kind != Workflow || r.draft.Deleted:
		return "", nil, refuse("only the draft of a workflow can be tried")
	case version != r.draft.Version:
		return "", nil, errChangedSince
	default:
		files = map[string][]byte{r.file: append([]byte{}, r.draft.Text...)}
		// It may call a workflow that it brings. A trial is judged by the committed policies alone.
		for file, text := range r.draft.Brings {
			if kind, _ := KindOf(file); kind == Workflow {
				files[file] = []byte(text)
			}
		}
		return templates.NameOf(r.file), files, nil
	}
}
