// Package splice edits and merges YAML while keeping its comments, quotes and layout.
//
// A [Document] holds a text and its value. [Document.Rewrite] takes the value that is wanted, compares it with the present one,
// and changes only the source of what differs. syntax.go finds where each value is written, and emit.go writes new values
// in the file's own style. The result is parsed again, and is refused unless it has the wanted value.
//
// [Merge] is a three-way merge of lines, which it checks against a merge of the values.
package splice

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"sluice/templates/yamldoc"
)

// Document is YAML that reads without a mistake.
type Document struct {
	// Text has LF line ends, and ends with one unless it is empty.
	Text string
	Root *Value
}

// Open parses text that has LF line ends.
func Open(file, text string) (*Document, error) {
	f := yamldoc.Parse(file, []byte(text))
	if len(f.Problems) > 0 {
		return nil, f.Problems
	}
	if text != "" {
		text = f.Text
	}
	return &Document{text, f.Root}, nil
}

// ErrUnproved is the refusal of an edit whose result did not read back as it was meant to.
var ErrUnproved = errors.New("the edit cannot be made without changing something else, so nothing was changed; make it in the text")

// Rewrite returns the document that holds want. A value that comes through an alias, or that an alias
// refers to, changes where want says and nowhere else.
func (d *Document) Rewrite(want *Value) (*Document, error) { return d.rewrite(want, "") }

// RewriteShared changes what is under one key of the root, and lets the aliases elsewhere follow.
func (d *Document) RewriteShared(want *Value, key string) (*Document, error) {
	return d.rewrite(want, key)
}

func (d *Document) rewrite(want *Value, only string) (*Document, error) {
	text := source(d.Text)
	root := text.document()
	cause := ErrUnproved
	for _, gently := range []bool{true, false} {
		r := &rewriter{
			source:  text,
			habits:  habitsOf(text, root),
			anchors: map[string]*Value{},
			gone:    map[string]bool{},
			gently:  gently,
			only:    only,
		}
		if gently {
			r.origins = map[*Value]origin{}
			r.noteOrigins(root, d.Root)
		}
		r.root(root, d.Root, want)
		result, err := Open("", r.apply())
		if problems, ok := errors.AsType[yamldoc.Diagnostics](err); ok {
			cause = fmt.Errorf("%w (it would give: %s)", ErrUnproved, problems[0].Message)
		} else if only == "" && Equal(result.Root, want) || only != "" && Equal(result.Root.Get(only), want.Get(only)) {
			return result, nil
		}
	}
	return nil, cause
}

// PathAt returns a function that finds the path of the innermost value at a line and column. Both count from 1, columns in characters.
func (d *Document) PathAt() func(line, column int) Path {
	text := source(d.Text)
	root, lines := text.document(), strings.SplitAfter(d.Text, "\n")
	return func(line, column int) Path {
		path, at := Path{}, 0
		for i := 0; i < line && i < len(lines); i++ {
			at += len(lines[i])
			if i == line-1 {
				characters := []rune(lines[i])
				at -= len(string(characters[min(column-1, len(characters)):]))
			}
		}
		for s := root; ; {
			i := slices.IndexFunc(s.entries, func(e *entry) bool { return e.start <= at && at <= e.value.end })
			if i < 0 {
				return path
			}
			if s.kind == yamldoc.List {
				path = append(path, strconv.Itoa(i))
			} else {
				path = append(path, s.entries[i].key)
			}
			s = s.entries[i].value
		}
	}
}

type edit struct {
	from, to int
	text     string
}

// rewriter walks the source beside the value that it holds and the one that it should, and gathers edits.
type rewriter struct {
	source
	habits
	edits []edit
	// anchors holds what each anchor passed so far will stand for, and gone those that are being deleted.
	anchors map[string]*Value
	gone    map[string]bool
	// gently keeps more of how things are written, in ways that only the proof can show to be right.
	gently bool
	only   string
}

func (r *rewriter) edit(from, to int, text string) { r.edits = append(r.edits, edit{from, to, text}) }

func (r *rewriter) apply() string {
	slices.SortStableFunc(r.edits, func(a, b edit) int { return cmp.Compare(a.from, b.from) })
	var out strings.Builder
	done := 0
	for _, e := range r.edits {
		out.WriteString(string(r.source[done:max(done, e.from)]) + e.text)
		done = max(done, e.to)
	}
	return out.String() + string(r.source[done:])
}

func (r *rewriter) root(s *syntax, have, want *Value) {
	switch {
	case Equal(have, want):
	case s.kind == want.Kind && len(s.entries) > 0 && r.collection(s, have, want):
	case s.kind == yamldoc.Null && s.start == s.end && r.startsLine(s.end):
		r.edit(s.end, s.end, r.whole(want)+"\n")
	case s.kind == yamldoc.Null && s.start == s.end:
		r.edit(r.lineEnd(s.end), r.lineEnd(s.end), "\n"+r.whole(want))
	default:
		text := r.whole(want)
		head, _, _ := strings.Cut(text, "\n")
		r.edit(s.start, s.end, head)
		r.edit(r.lineEnd(s.end), r.lineEnd(s.end), text[len(head):])
	}
}

func (r *rewriter) whole(v *Value) string {
	if r.json || len(v.Items)+len(v.Fields) == 0 {
		return r.habits.flow(v)
	}
	return r.entries(v, 0)[1:]
}

// value makes the source of one entry's value say want.
func (r *rewriter) value(parent *syntax, e *entry, have, want *Value) {
	s := e.value
	switch {
	case s.alias != "":
		r.aliased(parent, e, have, want)
	case s.kind > yamldoc.Scalar && s.kind == want.Kind && r.collection(s, have, want):
	case !Equal(have, want) || s.kind > yamldoc.Scalar && len(s.entries) > 0:
		r.replace(parent, e, have, want, s.anchor)
	}
	if s.anchor != "" {
		r.anchors[s.anchor] = want
		delete(r.gone, s.anchor)
	}
}

func (r *rewriter) aliased(parent *syntax, e *entry, have, want *Value) {
	name := e.value.alias
	target := cmp.Or(r.anchors[name], have)
	switch {
	case r.gone[name] && Equal(have, want):
		// The first use of a deleted anchor takes it over.
		r.replace(parent, e, have, want, name)
		r.anchors[name] = want
		delete(r.gone, name)
	case !r.gone[name] && Equal(target, want):
	case !r.gone[name] && target.Kind == yamldoc.Map && want.Kind == yamldoc.Map && hasKeysOf(want, target):
		own, inherited := Map(), fieldsOf(target)
		isInherited := func(field yamldoc.Field) bool { return Equal(field.Value, inherited[field.Key.Text]) }
		own.Fields = slices.DeleteFunc(slices.Clone(want.Fields), isInherited)
		r.put(parent, e, r.merging(parent, name, own))
	default:
		r.replace(parent, e, have, want, "")
	}
}

func hasKeysOf(m, other *Value) bool {
	fields := fieldsOf(m)
	return !slices.ContainsFunc(other.Fields, func(field yamldoc.Field) bool { return fields[field.Key.Text] == nil })
}

// merging writes a map that takes an anchor's entries and adds its own.
func (r *rewriter) merging(parent *syntax, anchor string, own *Value) written {
	merge := "<<: *" + anchor
	switch {
	case parent.isFlow():
		return written{head: "{" + merge + ", " + r.habits.flow(own)[1:]}
	case parent.kind == yamldoc.List:
		return written{merge, r.entries(own, parent.indent+len("- "))}
	default:
		return written{below: "\n" + strings.Repeat(" ", parent.indent+r.step) + merge + r.entries(own, parent.indent+r.step)}
	}
}

// forget notes that a value's source is going, with the anchors in it.
func (r *rewriter) forget(s *syntax) {
	if s.anchor != "" {
		r.gone[s.anchor] = true
	}
	for _, e := range s.entries {
		r.forget(e.value)
	}
}

// replace writes a value afresh. It keeps the style of the old value, if that style can hold the new one.
func (r *rewriter) replace(parent *syntax, e *entry, have, want *Value, anchor string) {
	s := e.value
	r.forget(s)
	isFolded := s.kind == yamldoc.Scalar && s.style != '|' && !r.sameLine(s.body, s.end)
	if r.gently && isFolded && want.Kind == yamldoc.Scalar && r.patch(s, have.Text, want.Text) {
		return
	}
	// The quotes of empty text say nothing about style.
	wasQuoted := have.Text != "" && (s.style == '"' || s.style == '\'')
	becomesMultiline := strings.Contains(want.Text, "\n") && !strings.Contains(have.Text, "\n")
	at := place{indent: parent.indent, isItem: parent.kind == yamldoc.List, like: s}
	var w written
	switch {
	case want.Kind == yamldoc.Scalar && wasQuoted && (parent.isFlow() || !becomesMultiline):
		w.head = r.scalar(want, s.style, parent.isFlow())
	case parent.isFlow():
		w.head = r.habits.flow(want)
	case want.Kind == yamldoc.Scalar && s.isBlockScalar() && fitsBlock(want.Text) && (want.Quoted || !isTyped(want)):
		style := s.style
		if strings.Contains(strings.TrimSuffix(want.Text, "\n"), "\n") {
			style = '|'
		}
		w = blockScalar(want.Text, style, max(s.indent, parent.indent+1))
	case anchor != "" && at.isItem && want.Kind > yamldoc.Scalar && !r.goesOnOneLine(want, at):
		// An anchor on the same line as the first key would belong to that key, so the entries start below it.
		w.below = r.entries(want, parent.indent+len("- "))
	default:
		w = r.habits.block(want, at)
	}
	if anchor != "" {
		w.head = strings.TrimSpace("&" + anchor + " " + w.head)
	}
	r.put(parent, e, w)
}

// patch changes the one stretch of a scalar's source in which its text differs, and reports whether there is such a stretch.
func (r *rewriter) patch(s *syntax, have, want string) bool {
	before, after := strings.Split(have, " "), strings.Split(want, " ")
	for len(before) > 1 && len(after) > 1 && before[0] == after[0] {
		before, after = before[1:], after[1:]
	}
	for len(before) > 1 && len(after) > 1 && before[len(before)-1] == after[len(after)-1] {
		before, after = before[:len(before)-1], after[:len(after)-1]
	}
	old := strings.TrimSuffix(strings.Join(before, " "), "\n")
	replacement := strings.TrimSuffix(strings.Join(after, " "), "\n")
	text := string(r.source[s.body:s.end])
	if strings.Count(text, old) != 1 || strings.Contains(old+replacement, "\n") {
		return false
	}
	r.edit(s.body, s.end, strings.Replace(text, old, replacement, 1))
	return true
}

// put replaces the source of an entry's value. A comment on its first line stays there.
func (r *rewriter) put(parent *syntax, e *entry, w written) {
	s := e.value
	from, to := e.mark, s.end
	switch onFirstLine := r.sameLine(e.mark, s.start); {
	case !onFirstLine && !parent.isFlow():
		to = e.mark
	case s.isBlockScalar():
		to = r.wordEnd(s.body)
	case s.isBlock() && !r.sameLine(e.mark, s.body):
		to = r.wordEnd(s.start)
	}
	switch {
	case w.head == "":
	// The blanks before a value stay, unless lines below it must stand in its column.
	case s.start < s.end && s.start <= to && (parent.kind == yamldoc.Map || w.below == ""):
		from = s.start
	case parent.kind == yamldoc.Map && e.mark == e.keyEnd:
		w.head = ": " + w.head
	default:
		w.head = " " + w.head
	}
	r.edit(from, to, w.head)
	if !parent.isFlow() {
		r.edit(r.lineEnd(to), r.lineEnd(max(to, s.end)), w.below)
	}
}
