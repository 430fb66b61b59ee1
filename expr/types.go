package expr

import (
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/expr-lang/expr/types"
)

// Kind is the broad shape of a value.
type Kind string

// The kinds of value. All but Any and Time can be declared in a workflow.
const (
	KindAny     Kind = "any"
	KindString  Kind = "string"
	KindNumber  Kind = "number"
	KindBoolean Kind = "boolean"
	KindList    Kind = "list"
	KindObject  Kind = "object"
	KindTime    Kind = "time"
)

// Type describes a value to the checker.
type Type struct {
	Kind Kind
	// Fields closes an object; with none, any field may be read.
	Fields map[string]*Type
	// Noun names the fields in messages, as "node" or "input".
	Noun string
	// ByName demands that a field is named in the source, so that every read is known before a run.
	ByName  bool
	Element *Type
	Choices []string
}

// The types that need no further description.
var (
	Any     = &Type{Kind: KindAny}
	String  = &Type{Kind: KindString}
	Number  = &Type{Kind: KindNumber}
	Boolean = &Type{Kind: KindBoolean}
	Time    = &Type{Kind: KindTime}
	Strings = ListOf(String)
)

// Object returns the type of an object with exactly these fields.
func Object(noun string, fields map[string]*Type) *Type {
	if fields == nil {
		fields = map[string]*Type{}
	}
	return &Type{Kind: KindObject, Noun: noun, Fields: fields}
}

// ListOf returns the type of a list.
func ListOf(element *Type) *Type { return &Type{Kind: KindList, Element: element} }

// OneOf returns the type of a string with a fixed set of values.
func OneOf[S ~string](choices ...S) *Type {
	t := &Type{Kind: KindString}
	for _, choice := range choices {
		t.Choices = append(t.Choices, string(choice))
	}
	return t
}

// With returns a copy of an object type with more fields.
func (t *Type) With(fields map[string]*Type) *Type {
	wider := *t
	wider.Fields = maps.Clone(t.Fields)
	maps.Copy(wider.Fields, fields)
	return &wider
}

func (t *Type) fieldNames() []string { return slices.Collect(maps.Keys(t.Fields)) }

// library translates t for expr-lang. A ByName object keeps only the fields in named,
// so the cost of checking an expression does not grow with the workflow.
func (t *Type) library(named map[string]bool) types.Type {
	switch t.Kind {
	case KindString:
		return types.String
	case KindNumber:
		return types.Int // An int is allowed wherever a float is, and in %, ranges and indexes too.
	case KindBoolean:
		return types.Bool
	case KindTime:
		return types.TypeOf(time.Time{})
	case KindList:
		if t.Element == nil {
			return types.Array(types.Any)
		}
		return types.Array(t.Element.library(named))
	case KindObject:
		return t.libraryMap(named)
	case KindAny:
		return types.Any
	default:
		return types.Any
	}
}

func (t *Type) libraryMap(named map[string]bool) types.Map {
	if t.Fields == nil {
		return types.Map{types.Extra: types.Any}
	}
	fields := types.Map{}
	if t.ByName {
		for name := range named {
			if field, ok := t.Fields[name]; ok {
				fields[name] = field.library(named)
			}
		}
		return fields
	}
	for name, field := range t.Fields {
		fields[name] = field.library(named)
	}
	return fields
}

// StructType describes a struct whose fields have expr tags.
func StructType[T any]() *Type {
	simple := map[reflect.Kind]*Type{
		reflect.String: String,
		reflect.Int:    Number,
		reflect.Bool:   Boolean,
		reflect.Slice:  Strings,
		reflect.Map:    {Kind: KindObject},
	}
	t := Object("field", nil)
	for field := range reflect.TypeFor[T]().Fields() {
		t.Fields[field.Tag.Get("expr")] = simple[field.Type.Kind()]
	}
	return t
}
