package splice

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"sluice/expr"
	"sluice/templates/yamldoc"
)

// Value is a YAML value. Values are never changed: an edit makes a copy that shares what stays.
type Value = yamldoc.Node

// Text returns a value that is text, whatever it looks like.
func Text(text string) *Value { return &Value{Kind: yamldoc.Scalar, Quoted: true, Text: text} }

// Plain returns a value that is written as it is typed, where YAML allows that.
func Plain(text string) *Value { return &Value{Kind: yamldoc.Scalar, Text: text} }

// List returns a list.
func List(items ...*Value) *Value { return &Value{Kind: yamldoc.List, Items: items} }

// Map returns an empty map.
func Map() *Value { return &Value{Kind: yamldoc.Map} }

// Parse reads a value from YAML or JSON that is no part of the file being edited.
func Parse(text string) (*Value, error) {
	f := yamldoc.Parse("the value", []byte(text))
	if len(f.Problems) > 0 {
		return nil, fmt.Errorf("the value is not valid: %s", f.Problems[0].Message)
	}
	return detached(f.Root), nil
}

// detached forgets positions, by which a rewrite tells a renamed key from a new one.
func detached(v *Value) *Value {
	fresh := &Value{Kind: v.Kind, Quoted: v.Quoted, Text: v.Text}
	for _, item := range v.Items {
		fresh.Items = append(fresh.Items, detached(item))
	}
	for _, field := range v.Fields {
		fresh.Fields = append(fresh.Fields, yamldoc.Field{Key: detached(field.Key), Value: detached(field.Value)})
	}
	return fresh
}

func isTyped(v *Value) bool {
	_, isText := v.Value().(string)
	return !isText
}

func fieldsOf(v *Value) map[string]*Value {
	fields := make(map[string]*Value, len(v.Entries()))
	for _, field := range v.Entries() {
		fields[field.Key.Text] = field.Value
	}
	return fields
}

// Equal compares what two values mean. The order of keys means nothing.
func Equal(a, b *Value) bool {
	switch {
	case a == b:
		return true
	case a == nil || b == nil || a.Kind != b.Kind || len(a.Fields) != len(b.Fields):
		return false
	case a.Kind == yamldoc.Scalar:
		return a.Text == b.Text && (a.Quoted == b.Quoted || isTyped(a) == isTyped(b))
	case a.Kind == yamldoc.Map:
		others := fieldsOf(b)
		return !slices.ContainsFunc(a.Fields, func(field yamldoc.Field) bool { return !Equal(field.Value, others[field.Key.Text]) })
	default:
		return slices.EqualFunc(a.Items, b.Items, Equal)
	}
}

// JSON spells a value with its keys in order.
func JSON(v *Value) json.RawMessage { return appendJSON(nil, v) }

func appendJSON(out []byte, v *Value) []byte {
	switch v.Kind {
	case yamldoc.List:
		out = append(out, '[')
		for _, item := range v.Items {
			out = append(appendJSON(out, item), ',')
		}
		return append(out[:len(out)-min(len(v.Items), 1)], ']')
	case yamldoc.Map:
		out = append(out, '{')
		for _, field := range v.Fields {
			out = append(appendJSON(append(appendJSON(out, Text(field.Key.Text)), ':'), field.Value), ',')
		}
		return append(out[:len(out)-min(len(v.Fields), 1)], '}')
	case yamldoc.Null, yamldoc.Scalar:
	}
	data, _ := json.Marshal(v.Value()) // Text, finite numbers and booleans always encode.
	return append(out, data...)
}

// Path leads to a value, by keys and by indexes from 0.
type Path []string

// String joins the path with dots.
func (p Path) String() string { return strings.Join(p, ".") }

// At returns the value at a path, or nil.
func At(v *Value, path ...string) *Value {
	for _, step := range path {
		if i, err := strconv.Atoi(step); v != nil && v.Kind == yamldoc.List && err == nil && i >= 0 && i < len(v.Items) {
			v = v.Items[i]
		} else {
			v = v.Get(step)
		}
	}
	return v
}

// Put returns a map with a key set, or with nil removed. A new key goes before the first of those that it is to precede, or last.
func Put(m *Value, key string, value *Value, precedes ...string) *Value {
	changed := &Value{Kind: yamldoc.Map, Fields: slices.Clone(m.Entries())}
	find := func(keys ...string) int {
		return slices.IndexFunc(changed.Fields, func(field yamldoc.Field) bool { return slices.Contains(keys, field.Key.Text) })
	}
	switch i := find(key); {
	case i >= 0 && value == nil:
		changed.Fields = slices.Delete(changed.Fields, i, i+1)
	case i >= 0:
		changed.Fields[i].Value = value
	case value != nil:
		if i = find(precedes...); i < 0 {
			i = len(changed.Fields)
		}
		changed.Fields = slices.Insert(changed.Fields, i, yamldoc.Field{Key: Plain(key), Value: value})
	}
	return changed
}

// With returns root with the value at a path replaced, or with nil removed. It makes the maps on the way, and the index
// after a list's last appends. precedes is for a new last key, as in Put.
func With(root *Value, path Path, value *Value, precedes ...string) (*Value, error) {
	if len(path) > yamldoc.MaxDepth {
		return nil, fmt.Errorf("the path is more than %d levels deep", yamldoc.MaxDepth)
	}
	return with(root, path, 0, value, precedes)
}

func with(v *Value, path Path, depth int, value *Value, precedes []string) (*Value, error) {
	if depth == len(path) {
		return value, nil
	}
	inner, err := with(At(v, path[depth]), path, depth+1, value, precedes)
	if depth < len(path)-1 {
		precedes = nil
	}
	switch i, numberErr := strconv.Atoi(path[depth]); {
	case err != nil:
		return nil, err
	case v.CanBeMap() && (v != nil && v.Kind == yamldoc.Map || path[depth] != "0"):
		return Put(v, path[depth], inner, precedes...), nil
	case v.CanBeMap():
		return List(inner), nil
	case v.Kind == yamldoc.Scalar:
		return nil, fmt.Errorf("%s is the single value %.80s, so it has no %s", path[:depth], expr.Text(v.Text), path[depth])
	case numberErr != nil || i < 0 || i > len(v.Items):
		return nil, fmt.Errorf("%s is a list of %d, so it has no %s; its items count from 0", path[:depth], len(v.Items), path[depth])
	case inner == nil:
		return List(slices.Delete(slices.Clone(v.Items), i, min(i+1, len(v.Items)))...), nil
	default:
		return List(slices.Concat(v.Items[:i], []*Value{inner}, v.Items[min(i+1, len(v.Items)):])...), nil
	}
}
