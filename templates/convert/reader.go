// Package convert holds what the importers of other tools' workflows share.
//
// An importer takes values from the source through a [Reader], which notes each key that was read, so that no key is dropped silently.
// It builds the new workflow with [Map], [Set] and the like, as a tree whose parts remember their place in the source.
// [Result.Text] prints that tree as YAML, with the warnings as comments.
package convert

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"

	"sluice/templates/yamldoc"
)

// Node is a value of the source, or of the result.
type Node = yamldoc.Node

// Notice tells of something that means less, or something else, than it did in the source.
type Notice struct {
	File    string `json:"file"`
	Line    int    `json:"line"`
	Message string `json:"message"`
}

// String renders the notice with its place.
func (n Notice) String() string { return fmt.Sprintf("%s:%d: %s", n.File, n.Line, n.Message) }

// Result is a converted workflow. Its values have the positions of those that they were made from.
type Result struct {
	Root    *Node
	Notices []Notice
	// Unknown holds the keys of the source that the reader never asked for. Each has a notice.
	Unknown  []*Node
	comments map[*Node][]string
}

// Reader hands out the values of a file and remembers which, so that Finish can name the rest.
// Mistakes in the source go to the file's Problems.
type Reader struct {
	File *yamldoc.File
	// A map that an alias or a merge key shares is accounted for at each of its uses.
	taken   map[entry]extent
	result  Result
	said    map[Notice]bool
	pending []string
}

type entry struct {
	parent *Node
	key    string
}

// extent says whether the keys inside a value have to be taken too.
type extent int

const (
	opened extent = iota + 1
	whole
)

// NewReader starts on a parsed file.
func NewReader(f *yamldoc.File) *Reader {
	return &Reader{File: f, taken: map[entry]extent{}, said: map[Notice]bool{}, result: Result{comments: map[*Node][]string{}}}
}

func (r *Reader) take(parent *Node, key string, how extent) *Node {
	r.taken[entry{parent, key}] = max(how, r.taken[entry{parent, key}])
	if value := parent.Get(key); value != nil && value.Kind != yamldoc.Null {
		return value
	}
	return nil
}

// Open returns the value at a key, or nil. The keys inside it are still to be accounted for.
func (r *Reader) Open(parent *Node, key string) *Node { return r.take(parent, key, opened) }

// Whole returns the value at a key, or nil, for a caller that carries over all that is in it.
func (r *Reader) Whole(parent *Node, key string) *Node { return r.take(parent, key, whole) }

func (r *Reader) shaped(parent *Node, key string, kind yamldoc.Kind) *Node {
	value := r.Open(parent, key)
	if value != nil && value.Kind != kind {
		r.Refuse(parent.Key(key), "%s must be %s, but it is %s", key, kind, value.Kind)
		return nil
	}
	return value
}

// Scalar returns the single value at a key, or nil.
func (r *Reader) Scalar(parent *Node, key string) *Node { return r.shaped(parent, key, yamldoc.Scalar) }

// Map returns the map at a key, or nil.
func (r *Reader) Map(parent *Node, key string) *Node { return r.shaped(parent, key, yamldoc.Map) }

// Text returns the text at a key, or "".
func (r *Reader) Text(parent *Node, key string) string {
	return cmp.Or(r.Scalar(parent, key), &Node{}).Text
}

// Require returns the single value at a key. If there is none, that is a mistake, and the result is nil.
func (r *Reader) Require(parent *Node, key string) *Node {
	value := r.Scalar(parent, key)
	if other := parent.Get(key); other == nil || other.Kind == yamldoc.Null {
		r.Refuse(parent, "%s is missing", key)
	}
	return value
}

// Number returns the value at a key if it is a number from zero up, or nil.
func (r *Reader) Number(parent *Node, key string) (*Node, float64) {
	value := r.Scalar(parent, key)
	if value == nil {
		return nil, 0
	}
	number, err := strconv.ParseFloat(value.Text, 64)
	if err != nil || number < 0 || math.IsNaN(number) || math.IsInf(number, 0) {
		r.Refuse(value, "%s must be a number from zero up, but it is %.80q", key, value.Text)
		return nil, 0
	}
	return Plain(value, strconv.FormatFloat(number, 'f', -1, 64)), number
}

// Items returns the list at a key, whose items must be of one kind. A single item stands for a list of one.
func (r *Reader) Items(parent *Node, key string, kind yamldoc.Kind) []*Node {
	return slices.DeleteFunc(slices.Clone(r.Open(parent, key).Each()), func(item *Node) bool {
		if item.Kind != kind {
			r.Refuse(item, "each item of %s must be %s, but this is %s", key, kind, item.Kind)
		}
		return item.Kind != kind
	})
}

// Refuse records a mistake in the source.
func (r *Reader) Refuse(at *Node, format string, args ...any) {
	r.File.Report(placeOf(at), fmt.Sprintf(format, args...), "docs/importing.md says what is read")
}

// placeOf returns the first key of a map, since the parser gets the positions of keys right.
func placeOf(at *Node) *Node {
	if len(at.Fields) > 0 {
		return at.Fields[0].Key
	}
	return at
}

// Notice records a change of meaning, and reports whether it is the first of those words for that line.
func (r *Reader) Notice(at *Node, format string, args ...any) bool {
	notice := Notice{r.File.Path, placeOf(at).Line, fmt.Sprintf(format, args...)}
	if r.said[notice] {
		return false
	}
	r.said[notice], r.result.Notices = true, append(r.result.Notices, notice)
	return true
}

// Warn records a notice that is also a comment, above the value that is next given to Annotate.
func (r *Reader) Warn(at *Node, format string, args ...any) {
	if r.Notice(at, format, args...) {
		r.pending = append(r.pending, fmt.Sprintf("Line %d: %s.", placeOf(at).Line, fmt.Sprintf(format, args...)))
	}
}

// Remark is a comment and no notice.
func (r *Reader) Remark(text string) { r.pending = append(r.pending, text) }

// Annotate puts the warnings since its last call above a value of the result.
func (r *Reader) Annotate(value *Node) *Node {
	r.result.comments[value], r.pending = append(r.result.comments[value], r.pending...), nil
	return value
}

// LeaveOut marks a key as read, and warns that it is not carried over. It does nothing if the key is absent.
func (r *Reader) LeaveOut(parent *Node, key, why string) {
	r.Whole(parent, key)
	if parent.Key(key) != nil {
		r.Warn(parent.Key(key), "%s is left out: %s", key, why)
	}
}

// Cover accounts for all the keys of a map, about which the caller has given a notice.
func (r *Reader) Cover(m *Node) {
	for _, field := range m.Entries() {
		r.Whole(m, field.Key.Text)
	}
}

// Finish names every key that was not taken, and returns the result.
func (r *Reader) Finish(root *Node) *Result {
	r.nameTheRest(r.File.Root)
	r.result.Root = r.Annotate(root)
	slices.SortStableFunc(r.result.Notices, func(a, b Notice) int { return a.Line - b.Line })
	return &r.result
}

func (r *Reader) nameTheRest(n *Node) {
	for _, item := range n.Items {
		r.nameTheRest(item)
	}
	for _, field := range n.Fields {
		switch r.taken[entry{n, field.Key.Text}] {
		case opened:
			r.nameTheRest(field.Value)
		case whole:
		default:
			r.result.Unknown = append(r.result.Unknown, field.Key)
			r.Warn(field.Key, "%.80s is left out: it is not known in this place", field.Key.Text)
		}
	}
}
