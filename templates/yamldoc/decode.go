package yamldoc

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"

	"sluice/expr"
	"sluice/expr/suggest"
)

// Unmarshaler is a type with its own spelling in YAML.
type Unmarshaler interface {
	DecodeYAML(f *File, name string, n *Node)
}

// Enum is a string type with a fixed set of values.
type Enum interface{ Choices() []string }

// Origin keeps, for the struct that embeds it, the node that the struct was read from.
type Origin struct {
	Source *Node `json:"-"`
}

func (o *Origin) setSource(n *Node) { o.Source = n }

// Has reports whether the file sets key.
func (o *Origin) Has(key string) bool { return o.Source.Key(key) != nil }

// OneOrMore is a list that may be written as a single value.
type OneOrMore[T any] []T

// DecodeYAML implements Unmarshaler.
func (list *OneOrMore[T]) DecodeYAML(f *File, name string, n *Node) {
	*list = make([]T, len(n.Each()))
	for i, item := range n.Each() {
		f.Decode(name, item, &(*list)[i])
	}
}

// Decode fills target from n and reports every mistake. Struct keys come from json tags,
// which also make the JSON Schema. name is what a message calls the value.
func (f *File) Decode(name string, n *Node, target any) {
	f.decode(name, n, reflect.ValueOf(target).Elem())
}

// Expect reports a node that has the wrong shape.
func (f *File) Expect(name string, n *Node, kind Kind) bool {
	if n.Kind == kind {
		return true
	}
	hint := map[Kind]string{
		Scalar: "give it one value; put text that starts with [ or { in quotes",
		List:   "write [a, b], or one item a line after -",
		Map:    `write "key: value" lines, indented under it`,
	}[kind]
	if n.Kind == Null {
		hint = "give it a value, or remove it"
	}
	f.Report(n, fmt.Sprintf("%s must be %s, but it is %s", name, kind, n.Kind), hint)
	return false
}

func (f *File) decode(name string, n *Node, v reflect.Value) {
	if v.Kind() == reflect.Pointer {
		v.Set(reflect.New(v.Type().Elem()))
		v = v.Elem()
	}
	if custom, ok := v.Addr().Interface().(Unmarshaler); ok {
		custom.DecodeYAML(f, name, n)
		return
	}
	if v.Kind() == reflect.Struct {
		f.decodeStruct(name, n, v)
		return
	}
	if v.Kind() == reflect.Map {
		f.decodeMap(name, n, v)
		return
	}
	if v.Kind() == reflect.Slice {
		f.decodeSlice(name, n, v)
		return
	}
	if !f.Expect(name, n, Scalar) {
		return
	}
	decodeScalar, found := scalarDecoders[v.Kind()]
	if !found {
		panic("yamldoc: cannot decode into " + v.Type().String())
	}
	decodeScalar(f, name, n, v)
}

func (f *File) decodeSlice(name string, n *Node, v reflect.Value) {
	if n.Kind == Null || !f.Expect(name, n, List) {
		return
	}
	v.Set(reflect.MakeSlice(v.Type(), len(n.Items), len(n.Items)))
	for i, item := range n.Items {
		f.decode("an item of "+name, item, v.Index(i))
	}
}

var scalarDecoders = map[reflect.Kind]func(f *File, name string, n *Node, v reflect.Value){
	reflect.String:  (*File).decodeString,
	reflect.Bool:    (*File).decodeBool,
	reflect.Int:     (*File).decodeInt,
	reflect.Float64: (*File).decodeFloat,
}

func (f *File) decodeString(name string, n *Node, v reflect.Value) {
	if enum, ok := v.Interface().(Enum); ok && !slices.Contains(enum.Choices(), n.Text) {
		f.Report(n, fmt.Sprintf("%s cannot be %q", name, n.Text), suggest.Hint(n.Text, enum.Choices()))
		return
	}
	v.SetString(n.Text)
}

func (f *File) decodeBool(name string, n *Node, v reflect.Value) {
	value, ok := ParseBool(n.Text)
	if !ok {
		f.Report(n, fmt.Sprintf("%s must be true or false, not %q", name, n.Text), "write true or false")
	}
	v.SetBool(value)
}

func (f *File) decodeInt(name string, n *Node, v reflect.Value) {
	value, err := strconv.Atoi(n.Text)
	if err != nil {
		f.Report(n, fmt.Sprintf("%s must be a whole number, not %q", name, n.Text), "write digits only")
		value = 1 // Valid everywhere, so that one slip is not reported twice.
	}
	v.SetInt(int64(value))
}

func (f *File) decodeFloat(name string, n *Node, v reflect.Value) {
	if _, err := expr.ParseNumber(n.Text); err != nil {
		f.Report(n, fmt.Sprintf("%s must be a number, not %q", name, n.Text), "write it as 2 or 1.5")
		v.SetFloat(1)
		return
	}
	value, _ := strconv.ParseFloat(n.Text, 64)
	v.SetFloat(value)
}

// ParseBool reads true or false, in any case.
func ParseBool(text string) (value, ok bool) {
	value = strings.EqualFold(text, "true")
	return value, value || strings.EqualFold(text, "false")
}

func (f *File) decodeMap(name string, n *Node, v reflect.Value) {
	if n.Kind == Null || !f.Expect(name, n, Map) {
		return
	}
	v.Set(reflect.MakeMapWithSize(v.Type(), len(n.Fields)))
	for _, field := range n.Fields {
		value := reflect.New(v.Type().Elem()).Elem()
		f.decode(strconv.Quote(field.Key.Text), field.Value, value)
		v.SetMapIndex(reflect.ValueOf(field.Key.Text), value)
	}
}

// KeyAdvisor is a struct that knows more about its unknown keys than their spelling.
type KeyAdvisor interface {
	// AdviseKey returns a hint for key, or that the key is to be passed over.
	AdviseKey(key string) (hint string, ignore bool)
}

func (f *File) decodeStruct(name string, n *Node, v reflect.Value) {
	if origin, ok := v.Addr().Interface().(interface{ setSource(*Node) }); ok {
		origin.setSource(n)
	}
	if n.Kind == Null || !f.Expect(name, n, Map) {
		return
	}
	keys := keysOf(v.Type())
	for _, field := range n.Fields {
		key := field.Key.Text
		if index, ok := keys[key]; ok {
			f.decode(key, field.Value, v.Field(index))
			continue
		}
		hint, ignore := "", f.Full()
		if advisor, ok := v.Addr().Interface().(KeyAdvisor); ok && !ignore {
			hint, ignore = advisor.AdviseKey(key)
		}
		if ignore {
			continue
		}
		if strings.ContainsRune(key, '\u00a0') {
			hint = "it holds a no-break space; retype the indentation with plain spaces"
		} else if hint == "" {
			hint = suggest.Hint(key, slices.Collect(maps.Keys(keys)))
		}
		f.Report(field.Key, fmt.Sprintf("unknown key %q in %s", key, name), hint)
	}
}

// HasKey reports whether the struct T takes key.
func HasKey[T any](key string) bool {
	_, ok := keysOf(reflect.TypeFor[T]())[key]
	return ok
}

var structKeys sync.Map

func keysOf(t reflect.Type) map[string]int {
	if keys, ok := structKeys.Load(t); ok {
		return keys.(map[string]int)
	}
	keys := map[string]int{}
	for i := range t.NumField() {
		if key, _, _ := strings.Cut(t.Field(i).Tag.Get("json"), ","); key != "" && key != "-" {
			keys[key] = i
		}
	}
	structKeys.Store(t, keys)
	return keys
}

// Value returns the node as a plain value. A scalar is a number or a boolean only where that
// loses nothing, so 1.10 and 010 stay text.
func (n *Node) Value() any {
	switch n.Kind {
	case Scalar:
		if !n.Quoted && (n.Text == "true" || n.Text == "false") {
			return n.Text == "true"
		}
		if number, err := expr.ParseNumber(n.Text); err == nil && !n.Quoted && expr.Text(number) == n.Text {
			return number
		}
		return n.Text
	case List:
		items := make([]any, len(n.Items))
		for i, item := range n.Items {
			items[i] = item.Value()
		}
		return items
	case Map:
		fields := make(map[string]any, len(n.Fields))
		for _, field := range n.Fields {
			fields[field.Key.Text] = field.Value.Value()
		}
		return fields
	case Null:
	}
	return nil
}
