// Command eventschemas writes the schemas of events at the end of openapi.yaml, from the payload types of package flow.
//
// Event is a union of one schema for each type of event: step_ended has StepEndedEvent, whose data is StepEndedData.
// A nested object is named after the first place where it is found, as in StepEndedResult.
// So the names follow from the JSON alone, and renaming a Go type changes none of them.
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"reflect"
	"slices"
	"strings"
	"time"

	"sluice/engine/flow"
	"sluice/expr"
	"sluice/templates"
)

// marker is the line of openapi.yaml after which everything is generated.
const marker = "    # The rest is generated from engine/flow by make generate. Do not edit it.\n"

// anyValue is the schema that every JSON value has.
const anyValue = "{nullable: true}"

// noGoType keeps a schema from becoming a struct of package api. Go code has the types of flow.
const noGoType = "  x-go-type: any"

// handWritten names the schemas that openapi.yaml has for some types already.
var handWritten = map[reflect.Type]string{
	reflect.TypeFor[time.Time]():       "Time",
	reflect.TypeFor[expr.Values]():     "Values",
	reflect.TypeFor[templates.Mode]():  "Mode",
	reflect.TypeFor[flow.RunStatus]():  "RunStatus",
	reflect.TypeFor[flow.NodeStatus](): "NodeStatus",
	reflect.TypeFor[flow.Choice]():     "Choice",
}

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: eventschemas OPENAPI_FILE")
	}
	spec, err := os.ReadFile(os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	updated, err := regenerate(string(spec))
	if err != nil {
		log.Fatal(err)
	}
	if err := os.WriteFile(os.Args[1], []byte(updated), 0o666); err != nil {
		log.Fatal(err)
	}
}

// regenerate returns the text of openapi.yaml with its generated part written anew.
func regenerate(spec string) (string, error) {
	head, _, hasMarker := strings.Cut(spec, marker)
	if !hasMarker {
		return "", errors.New("openapi.yaml lacks the line that marks its generated part")
	}
	g := &generator{names: map[reflect.Type]string{}}
	g.writeUnion()
	for _, eventType := range flow.EventTypes() {
		payload, err := flow.DecodePayload(eventType, []byte("{}"))
		if err != nil {
			return "", err
		}
		g.writeEvent(eventType, reflect.TypeOf(payload))
	}
	// Writing an object adds the objects within it to the queue.
	for i := 0; i < len(g.queue); i++ {
		g.writeObject(g.queue[i])
	}
	return head + marker + g.text.String(), nil
}

type generator struct {
	text strings.Builder
	// names holds the schema of each struct that has been found.
	names map[reflect.Type]string
	queue []reflect.Type
}

// line writes a line, indented as the schemas are.
func (g *generator) line(format string, args ...any) {
	fmt.Fprintf(&g.text, "    "+format+"\n", args...)
}

func (g *generator) writeUnion() {
	g.line("Event:")
	g.line("  x-go-type: %s", reflect.TypeFor[flow.Event]())
	g.line("  oneOf:")
	for _, eventType := range flow.EventTypes() {
		g.line("    - %s", ref(pascalCase(eventType)+"Event"))
	}
	g.line("  discriminator:")
	g.line("    propertyName: type")
	g.line("    mapping:")
	for _, eventType := range flow.EventTypes() {
		g.line(`      %s: "#/components/schemas/%sEvent"`, eventType, pascalCase(eventType))
	}
}

func (g *generator) writeEvent(eventType string, payload reflect.Type) {
	name := pascalCase(eventType)
	g.line("%sEvent:", name)
	g.line(noGoType)
	g.line("  allOf:")
	g.line("    - %s", ref("EventHeader"))
	g.line("    - type: object")
	g.line("      required: [type, data]")
	g.line("      properties: {type: {type: string, enum: [%s]}, data: %s}", eventType, g.schemaOf(payload, name+"Data"))
}

func (g *generator) writeObject(t reflect.Type) {
	name := g.names[t]
	fields := jsonFields(t)
	g.line("%s:", name)
	g.line(noGoType)
	g.line("  type: object")
	var required []string
	for _, f := range fields {
		if !f.isOptional {
			required = append(required, f.key)
		}
	}
	if len(required) > 0 {
		g.line("  required: [%s]", strings.Join(required, ", "))
	}
	if len(fields) > 0 {
		g.line("  properties:")
	}
	for _, f := range fields {
		schema := g.schemaOf(f.goType, strings.TrimSuffix(name, "Data")+pascalCase(f.key))
		if !f.isOptional {
			schema = orNull(schema, f.goType)
		}
		g.line("    %s: %s", f.key, schema)
	}
}

// simpleSchemas has the schemas of the types that hold no other type.
var simpleSchemas = map[reflect.Kind]string{
	reflect.String:    "{type: string}",
	reflect.Bool:      "{type: boolean}",
	reflect.Int:       "{type: integer}",
	reflect.Int64:     "{type: integer}",
	reflect.Float64:   "{type: number}",
	reflect.Interface: anyValue,
}

// schemaOf returns a type's schema on one line. A struct that is found for the first time is given the name.
func (g *generator) schemaOf(t reflect.Type, name string) string {
	if existing, found := handWritten[t]; found {
		return ref(existing)
	}
	switch t {
	case reflect.TypeFor[json.RawMessage]():
		return anyValue
	case reflect.TypeFor[[]byte]():
		return "{type: string, format: byte}"
	}
	if schema, found := simpleSchemas[t.Kind()]; found {
		return schema
	}
	if t.Kind() == reflect.Pointer {
		return g.schemaOf(t.Elem(), name)
	}
	if t.Kind() == reflect.Slice {
		return "{type: array, items: " + orNull(g.schemaOf(t.Elem(), name), t.Elem()) + "}"
	}
	if t.Kind() == reflect.Map {
		return "{type: object, additionalProperties: " + orNull(g.schemaOf(t.Elem(), name), t.Elem()) + "}"
	}
	if t.Kind() != reflect.Struct {
		panic(fmt.Sprintf("%s has the type %s, for which schemaOf needs a case", name, t))
	}
	if g.names[t] == "" {
		g.names[t] = name
		g.queue = append(g.queue, t)
	}
	return ref(g.names[t])
}

// orNull allows null as well, if that is how the type's zero value is encoded.
func orNull(schema string, t reflect.Type) string {
	if kind := t.Kind(); kind != reflect.Pointer && kind != reflect.Slice && kind != reflect.Map {
		return schema
	}
	if schema == anyValue {
		return schema
	}
	if strings.HasPrefix(schema, "{$ref") {
		return "{nullable: true, allOf: [" + schema + "]}"
	}
	return "{nullable: true, " + strings.TrimPrefix(schema, "{")
}

type field struct {
	key        string
	goType     reflect.Type
	isOptional bool
}

// jsonFields returns the fields that encoding/json writes for a struct, with those of embedded structs.
func jsonFields(t reflect.Type) (fields []field) {
	for f := range t.Fields() {
		key, options, _ := strings.Cut(f.Tag.Get("json"), ",")
		if f.Anonymous && key == "" {
			fields = append(fields, jsonFields(f.Type)...)
			continue
		}
		if !f.IsExported() || key == "-" {
			continue
		}
		if key == "" {
			key = f.Name
		}
		isOptional := slices.Contains([]string{"omitempty", "omitzero"}, options)
		fields = append(fields, field{key: key, goType: f.Type, isOptional: isOptional})
	}
	return fields
}

func ref(name string) string { return `{$ref: "#/components/schemas/` + name + `"}` }

func pascalCase(snakeCase string) string {
	var name strings.Builder
	for word := range strings.SplitSeq(snakeCase, "_") {
		name.WriteString(strings.ToUpper(word[:1]) + word[1:])
	}
	return name.String()
}
