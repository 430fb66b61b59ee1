package editor

import (
	"cmp"
	"context"
	"path"
	"regexp"
	"slices"

	"sluice/editor/splice"
	"sluice/templates"
)

var errStale = Refusal("stale")

// operate applies a tab's operation to the draft as it now is, and returns the nodes that it made.
func (r *Room) operate(ctx context.Context, tab tabKey, sent *Operation) (made []string, err error) {
	if len(sent.Key) > maxIDBytes {
		return nil, refuse("the key of an operation has at most %d bytes", maxIDBytes)
	}
	// A tab sends an operation again if the reply was lost.
	if slices.Contains(r.draft.Applied, appliedKey{tab.client, sent.Key}) {
		return nil, nil
	}
	if slices.Contains([]string{"discard", "load", "install", "rename_file", "delete_file", "settle", "resume"}, sent.Op) {
		if _, err := r.catchUp(ctx); err != nil {
			return nil, err
		}
	}
	op, err := sent.aimed(r.draft.IDs)
	if err != nil {
		return nil, err
	}
	next, before := r.draft, r.draft.state()
	var typed []Update
	remember := func() { r.historyOf(tab).add(before, r.draft.state(), op) }
	switch op.Op {
	case "text":
		next.Text, typed, err = r.typed(tab, op)
	case "undo", "redo":
		var turned state
		turned, remember, err = r.historyOf(tab).turn(before, op.Op == "undo")
		next.content, next.Base = turned.content, turned.base
	case "merge":
		next.Text = splice.Merge(splice.EndLines(op.Base), splice.EndLines(op.Text), splice.EndLines(next.Text)).Text()
	case "move":
		next.Positions = next.Positions.with(op.Positions)
		if r.good.doc != nil {
			next.Positions = next.Positions.only(r.good.doc.Root)
		}
	case "arrange":
		next.Positions = Positions{}
	case "resume":
		next, err = r.resume(ctx)
	case "install":
		next.content, err = r.install(ctx, op.Name)
	case "discard", "load", "rename_file", "delete_file", "keep_file", "settle":
		next, err = r.replace(ctx, op)
	default:
		made, err = r.restructure(&next, op, sent)
	}
	if err != nil || typed == nil && next.state().equal(before) {
		return made, err
	}
	if !slices.Contains(next.Authors, tab.person) {
		next.Authors = append(slices.Clip(next.Authors), tab.person)
	}
	next.Event = cmp.Or(operationEvent(op, tab), next.Event)
	next.noteApplied(appliedKey{tab.client, sent.Key})
	return made, r.advance(ctx, next, typed, remember)
}

func (r *Room) typed(tab tabKey, op *Operation) (text string, updates []Update, err error) {
	text = r.draft.Text
	if op.Version != r.draft.Version {
		return text, nil, errStale
	}
	for _, changes := range op.Updates {
		text, err = applyChanges(text, changes)
		if err != nil {
			return text, nil, err
		}
		updates = append(updates, Update{tab.client, append([]TextChange{}, changes...)})
	}
	return text, updates, nil
}

// restructure carries out an operation on the values of the draft. op has been aimed, and sent has not.
func (r *Room) restructure(next *draft, op, sent *Operation) (made []string, err error) {
	if r.now.doc == nil {
		return nil, refuse("the text is not valid YAML just now; mend it first")
	}
	if err := checkNative(r.now.doc); err != nil {
		return nil, err
	}
	var doc *splice.Document
	known := moves{}
	switch {
	case op.Op == "raise":
		doc, err = r.raise(op.Path, known)
	case op.Item != "" && (op.Op == "set" || op.Op == "delete"):
		doc, err = r.editField(op, sent, known)
	default:
		doc, next.Positions, made, err = op.applyTo(r.now.doc, next.Positions)
	}
	if err != nil {
		return nil, err
	}
	if op.Op == "rename" {
		old := op.renamedNode()
		known.put(pathOfNode(renamedAddress(old, op.Name)), next.IDs.at(pathOfNode(old)...))
	}
	next.Positions = next.Positions.only(doc.Root)
	if doc.Text != r.now.doc.Text {
		next.Text = doc.Text
		next.IDs = next.IDs.follow(r.now.doc.Root, doc.Root, known)
		r.parsed = doc
	}
	return made, nil
}

// replace carries out an operation on the draft as a whole.
func (r *Room) replace(ctx context.Context, op *Operation) (next draft, err error) {
	next = r.draft
	tip, err := readBase(r.files, r.file)
	switch op.Op {
	case "discard":
		next.content, next.Base = tip.content(), tip
	case "load":
		var loaded base
		loaded, err = r.load(ctx, op.File, op.Commit)
		next.Text, next.Positions = loaded.content().Text, loaded.Positions
		next.Deleted = false
		next.Base = tip
		if op.Commit != "" {
			next.Restored = &restored{op.Commit, next.Text}
		}
	case "rename_file":
		next.RenameTo, err = r.renamed(op.Name)
	case "delete_file", "keep_file":
		if next.Deleted = op.Op == "delete_file"; next.Deleted && tip.Data == nil {
			err = refuse("%s has not been committed; discard the draft instead", r.file)
		}
	case "settle":
		merged := next.mergeWith(tip)
		if op.Commit != r.commit || op.Version != next.Version || len(op.Texts) != len(merged.Conflicts) {
			return next, errChangedSince
		}
		next = next.rebased(tip, merged.Settle(func(i int, _ Conflict) string { return op.Texts[i] }))
	}
	return next, err
}

func (r *Room) load(ctx context.Context, file, commit string) (loaded base, err error) {
	files, file := r.files, cmp.Or(file, r.file)
	if kind, _ := KindOf(file); kind != r.kind {
		return loaded, refuse("%.200s is no %s", file, r.kind)
	}
	if commit != "" {
		if files, err = r.repository.At(ctx, commit); err != nil {
			return loaded, Refusal(err.Error())
		}
	}
	if loaded, err = readBase(files, file); err == nil && loaded.Data == nil {
		err = refuse("there is no file %s there", file)
	}
	return loaded, err
}

var validFileName = regexp.MustCompile(`^\w[\w-]*$`)

// renamed returns the file that a new name stands for, or "" for its own.
func (r *Room) renamed(name string) (string, error) {
	file := path.Dir(r.file) + "/" + name + path.Ext(r.file)
	if file == r.file {
		return "", nil
	}
	if kind, _ := KindOf(file); kind != r.kind || !validFileName.MatchString(name) {
		return "", refuse("%.200q is not a valid name for a %s; use letters, digits, - and _", name, r.kind)
	}
	if len(r.draft.Brings) > 0 {
		return "", refuse("its tests are named after it, so commit it under this name first")
	}
	return file, r.checkFree(file)
}

func (r *Room) checkFree(file string) error {
	siblings, err := r.files.List(path.Dir(file))
	if err == nil && slices.ContainsFunc(siblings, func(other string) bool { return templates.NameOf(other) == templates.NameOf(file) }) {
		return refuse("there is a %s named %s already", r.kind, templates.NameOf(file))
	}
	return err
}
