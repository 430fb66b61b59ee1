package editor

import (
	"bytes"
	"slices"
	"strconv"

	"sluice/editor/splice"
	"sluice/templates/yamldoc"
)

const (
	mostRememberedFields = 16
	maxIDBytes           = 64
)

// fieldEdit is the change of one value, at a path in one document.
type fieldEdit struct {
	path splice.Path
	// value is nil to take the value out.
	value *splice.Value
	// prune is how many of the collections around the value go with it, if it is their last part.
	prune int
}

func (e fieldEdit) applyTo(doc *splice.Document) (*splice.Document, error) {
	if e.value != nil {
		return Set(doc, e.path, e.value)
	}
	if splice.At(doc.Root, e.path...) == nil {
		return doc, nil
	}
	return Delete(doc, e.outermost(doc))
}

// outermost returns the path of the largest value that goes when the edit's value is taken out.
func (e fieldEdit) outermost(doc *splice.Document) splice.Path {
	path := e.path
	for range min(e.prune, len(path)-1) {
		parent := splice.At(doc.Root, path[:len(path)-1]...)
		if len(parent.Items)+len(parent.Fields) > 1 {
			break
		}
		path = path[:len(path)-1]
	}
	return path
}

// editField carries out a form's set or delete. op has been aimed, and sent is the same operation as the tab sent it.
func (r *Room) editField(op, sent *Operation, known moves) (*splice.Document, error) {
	doc := r.now.doc
	edit := fieldEdit{path: op.Path, prune: op.Prune}
	var err error
	if op.Op == "set" {
		edit.value, err = splice.Parse(string(op.Value))
		if err != nil {
			return nil, Refusal(err.Error())
		}
	}
	if len(edit.path) == 0 {
		return nil, refuse("the path is empty")
	}
	if op.Adds != "" {
		edit.path, err = r.pathOfAdded(op, known)
		if err != nil {
			return nil, err
		}
	}
	if op.Was != nil {
		edit.value, err = mergeField(op.Was, edit.value, splice.At(doc.Root, edit.path...))
		if err != nil {
			return nil, err
		}
	}
	edited, err := edit.applyTo(doc)
	if err != nil || edited.Text == doc.Text {
		return edited, err
	}
	r.noteMoves(edit, known)
	if op.Was == nil {
		return edited, nil
	}
	return r.withoutDetour(sent, edit, edited), nil
}

// pathOfAdded returns the path of the item that an operation adds to a list. The tab chose its ID, so the item is added only once.
func (r *Room) pathOfAdded(op *Operation, known moves) (splice.Path, error) {
	if len(op.Adds) > maxIDBytes {
		return nil, refuse("the ID of a new item has at most %d bytes", maxIDBytes)
	}
	if path, exists := r.draft.IDs.paths()[op.Adds]; exists {
		return path, nil
	}
	if op.Was != nil && string(op.Was) != "null" {
		return nil, errGone
	}
	count := 0
	if list := splice.At(r.now.doc.Root, op.Path...); list != nil {
		count = len(list.Items)
	}
	path := append(slices.Clip(op.Path), strconv.Itoa(count))
	known.put(path, &Identity{ID: op.Adds})
	return path, nil
}

// noteMoves records where the items of a list go when one is deleted. Equal items could not be told apart afterwards.
func (r *Room) noteMoves(edit fieldEdit, known moves) {
	if edit.value != nil {
		return
	}
	path := edit.outermost(r.now.doc)
	list := path[:len(path)-1]
	deleted, err := strconv.Atoi(path[len(path)-1])
	if err != nil {
		return
	}
	for i := range splice.At(r.now.doc.Root, list...).Items {
		id := r.draft.IDs.at(list...).at(strconv.Itoa(i))
		if i < deleted {
			known.put(append(slices.Clip(list), strconv.Itoa(i)), id)
		} else if i > deleted {
			known.put(append(slices.Clip(list), strconv.Itoa(i-1)), id)
		}
	}
}

// mergeField returns the value that a field is to have. A person changed it from seen to typed, and the draft holds current.
func mergeField(seen []byte, typed, current *splice.Value) (*splice.Value, error) {
	was, err := splice.Parse(string(seen))
	if err != nil {
		return nil, Refusal(err.Error())
	}
	if looksSame(was, current) {
		return typed, nil
	}
	if looksSame(typed, current) {
		return current, nil
	}
	isText := func(v *splice.Value) bool { return v != nil && v.Kind == yamldoc.Scalar }
	if isText(was) && isText(typed) && isText(current) {
		if merged, isClean := splice.MergeText(was.Text, typed.Text, current.Text); isClean {
			return splice.Text(merged), nil
		}
	}
	return nil, refuse("someone else changed the same words at the same time")
}

// looksSame reports whether a form shows two values alike, as it does 10 and "10", or no value and empty text.
func looksSame(a, b *splice.Value) bool {
	shown := func(v *splice.Value) *splice.Value {
		if v == nil || v.Kind == yamldoc.Null {
			return splice.Text("")
		}
		return v
	}
	a, b = shown(a), shown(b)
	if a.Kind == yamldoc.Scalar && b.Kind == yamldoc.Scalar && a.Text == b.Text {
		return true
	}
	return bytes.Equal(splice.JSON(a), splice.JSON(b))
}

// fieldStart remembers how the file was written before anyone typed in a field.
type fieldStart struct {
	// address finds the field in later drafts.
	address *Operation
	doc     *splice.Document
	path    splice.Path
	// latest is doc's text with the last value that was typed.
	latest string
}

// withoutDetour makes an edit as if the field had gone straight from its first value to this one. A value on the way
// may have cost the field its comments, its quotes or an anchor, as an empty one does. direct is the edit of the draft as it is.
func (r *Room) withoutDetour(sent *Operation, edit fieldEdit, direct *splice.Document) *splice.Document {
	i := slices.IndexFunc(r.fieldStarts, func(start fieldStart) bool {
		aimed, err := start.address.aimed(r.draft.IDs)
		return err == nil && slices.Equal(aimed.Path, edit.path)
	})
	if i >= 0 {
		if straight := r.fieldStarts[i].redo(edit, r.now.doc.Text); straight != nil && splice.Equal(straight.Root, direct.Root) {
			return straight
		}
		r.fieldStarts = slices.Delete(r.fieldStarts, i, i+1)
	}
	address := &Operation{Item: sent.Item, Path: sent.Path}
	if sent.Adds != "" {
		address = &Operation{Item: sent.Adds}
	}
	r.fieldStarts = append(r.fieldStarts, fieldStart{address, r.now.doc, edit.path, direct.Text})
	r.fieldStarts = r.fieldStarts[max(0, len(r.fieldStarts)-mostRememberedFields):]
	return direct
}

// redo makes an edit to the file as it first was, and merges in all else that has led to the current text. It returns nil if that fails.
func (start *fieldStart) redo(edit fieldEdit, current string) *splice.Document {
	edit.path = start.path
	redone := start.doc
	if edit.value == nil || !splice.Equal(edit.value, splice.At(start.doc.Root, start.path...)) {
		var err error
		redone, err = edit.applyTo(start.doc)
		if err != nil {
			return nil
		}
	}
	merged := splice.Merge(start.latest, redone.Text, current)
	if merged.Conflicts != nil {
		return nil
	}
	start.latest = redone.Text
	if merged.Text() == redone.Text {
		return redone
	}
	doc, _ := splice.Open("", merged.Text()) // It is nil for text that is not YAML.
	return doc
}

// raise swaps the item at a path with the one before it.
func (r *Room) raise(path splice.Path, known moves) (*splice.Document, error) {
	if len(path) == 0 {
		return nil, refuse("the path is empty")
	}
	list := path[:len(path)-1]
	index, _ := strconv.Atoi(path[len(path)-1]) // A key counts as 0, which is refused.
	doc, err := r.now.doc.Raise(list, index)
	if err != nil {
		return nil, Refusal(err.Error())
	}
	above := append(slices.Clip(list), strconv.Itoa(index-1))
	known.put(above, r.draft.IDs.at(path...))
	known.put(path, r.draft.IDs.at(above...))
	return doc, nil
}
