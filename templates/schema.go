package templates

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"sluice/templates/yamldoc"
)

const durationPattern = `0|(\d+d)?((\d+\.?\d*|\.\d+)(ns|us|µs|ms|s|m|h))*`

// SchemaFor generates the JSON Schema of a file from its Go type. enums lists further enum types that it uses.
func SchemaFor[T any](title string, enums ...yamldoc.Enum) (*jsonschema.Schema, error) {
	scalar := &jsonschema.Schema{Types: []string{"string", "number", "boolean"}}
	oneOrMore := func(item *jsonschema.Schema) *jsonschema.Schema {
		return &jsonschema.Schema{AnyOf: []*jsonschema.Schema{item, {Type: "array", Items: item.CloneSchemas(), MinItems: new(1)}}}
	}
	template, isTemplate := scalar.CloneSchemas(), map[string]any{"x-expression": "template"}
	template.Extra = isTemplate
	condition := &jsonschema.Schema{Types: []string{"string", "boolean"}, Extra: map[string]any{"x-expression": "condition"}}
	types := map[reflect.Type]*jsonschema.Schema{
		reflect.TypeFor[yamldoc.OneOrMore[*Condition]](): oneOrMore(condition.CloneSchemas()),
		reflect.TypeFor[Texts]():                         oneOrMore(template.CloneSchemas()),
		reflect.TypeFor[CatchUp]():                       {AnyOf: []*jsonschema.Schema{{Type: "integer"}, {Type: "boolean"}}},
		reflect.TypeFor[Text]():                          template,
		reflect.TypeFor[Condition]():                     condition,
		reflect.TypeFor[Value]():                         {Extra: isTemplate},
		reflect.TypeFor[Command](): {AnyOf: []*jsonschema.Schema{
			scalar,
			{Type: "array", Items: template.CloneSchemas(), MinItems: new(1)},
		}},
		reflect.TypeFor[Words](): oneOrMore(&jsonschema.Schema{Type: "string"}),
		reflect.TypeFor[Names](): {AnyOf: []*jsonschema.Schema{
			scalar,
			{Type: "array", Items: scalar.CloneSchemas()},
		}},
		reflect.TypeFor[[]string]():                   {Type: "array", Items: scalar},
		reflect.TypeFor[Size]():                       {Type: "string", Pattern: sizePattern},
		reflect.TypeFor[Duration]():                   {Type: "string", Pattern: `^(` + durationPattern + `)$`},
		reflect.TypeFor[Wait]():                       {Type: "string", Pattern: `^(` + callbackWord + `|` + durationPattern + `)$`},
		reflect.TypeFor[yamldoc.OneOrMore[Outcome]](): oneOrMore(enumSchema(Success.Choices())),
		reflect.TypeFor[Output](): {AnyOf: []*jsonschema.Schema{
			enumSchema(outputKinds),
			{Type: "array", Items: scalar, MinItems: new(1)},
		}},
	}
	for _, enum := range append(
		enums,
		Mode(""),
		Workspace(""),
		NodeWorkspace(""),
		Risk(""),
		Ending(""),
		InputType(""),
		Runtime(""),
		Duty(""),
		Period(""),
		Overlap(""),
		ForgeKind(""),
		GoalState(""),
		Intent(""),
	) {
		types[reflect.TypeOf(enum)] = enumSchema(enum.Choices())
		if list := reflect.TypeOf(enum); list.Kind() == reflect.Slice {
			types[list] = oneOrMore(types[list])
		}
	}
	hosts := types[reflect.TypeFor[Names]()].AnyOf
	types[reflect.TypeFor[Network]()] = &jsonschema.Schema{AnyOf: append([]*jsonschema.Schema{{Type: "boolean"}}, hosts...)}
	sandbox, err := jsonschema.For[Sandbox](&jsonschema.ForOptions{TypeSchemas: types})
	if err != nil {
		return nil, err
	}
	dropNull(sandbox)
	types[reflect.TypeFor[Sandbox]()] = &jsonschema.Schema{AnyOf: []*jsonschema.Schema{{Type: "boolean"}, sandbox}}
	schema, err := jsonschema.For[T](&jsonschema.ForOptions{TypeSchemas: types})
	if err != nil {
		return nil, err
	}
	dropNull(schema)
	schema.Schema, schema.Title = "http://json-schema.org/draft-07/schema#", title
	return schema, nil
}

// WorkflowSchema returns the JSON Schema of a workflow file.
func WorkflowSchema() (*jsonschema.Schema, error) {
	schema, err := SchemaFor[Workflow]("Sluice workflow")
	if err != nil {
		return nil, err
	}
	schema.PatternProperties = map[string]*jsonschema.Schema{"^x-": {Description: "A place to define anchors."}}
	node := schema.Properties["nodes"].AdditionalProperties
	for key, kinds := range kindsByKey {
		property := node.Properties[key]
		extra := map[string]any{"x-kinds": kinds}
		maps.Copy(extra, property.Extra)
		property.Extra = extra
	}
	node.Properties["lock"].Extra["x-expression"] = "template"
	addGroupKeys(node, schema)
	hasAction := &jsonschema.Schema{}
	for _, kind := range append(kindsWithKey(), KindGroup) {
		node.OneOf = append(node.OneOf, &jsonschema.Schema{Required: []string{kind.Key()}})
		hasAction.AnyOf = append(hasAction.AnyOf, &jsonschema.Schema{Required: []string{kind.Key()}})
	}
	node.OneOf = append(node.OneOf, &jsonschema.Schema{Required: []string{"transitions"}, Not: hasAction})
	return schema, nil
}

// addGroupKeys lets a node have the keys of a workflow that a group takes.
func addGroupKeys(node, workflow *jsonschema.Schema) {
	for _, key := range workflow.PropertyOrder {
		if !isKeyOfGroupBody(key) {
			continue
		}
		if node.Properties[key] == nil {
			node.Properties[key] = schemaOfGroupKey(key, workflow)
			node.PropertyOrder = append(node.PropertyOrder, key)
		} else if kinds := kindsByKey[key]; kinds != nil && !slices.Contains(kinds, KindGroup) {
			node.Properties[key].Extra["x-kinds"] = append(slices.Clone(kinds), KindGroup)
		}
	}
	workspace := node.Properties["workspace"]
	workspace.Enum = append(workspace.Enum, workflow.Properties["workspace"].Enum...)
	// The outputs of a group are values, and those of any other node are types.
	outputs := node.Properties["outputs"]
	asTypes := &jsonschema.Schema{AdditionalProperties: outputs.AdditionalProperties}
	outputs.AdditionalProperties = nil
	node.If = &jsonschema.Schema{Required: []string{groupKey}}
	node.Else = &jsonschema.Schema{Properties: map[string]*jsonschema.Schema{"outputs": asTypes}}
}

func schemaOfGroupKey(key string, workflow *jsonschema.Schema) *jsonschema.Schema {
	property := &jsonschema.Schema{
		Type:                 "object",
		Description:          "Makes the node a group: a workflow written in place, whose steps these are.",
		AdditionalProperties: &jsonschema.Schema{Ref: "#/properties/nodes/additionalProperties"},
	}
	if key != groupKey {
		property = workflow.Properties[key].CloneSchemas()
	}
	property.Extra = map[string]any{"x-kinds": []Kind{KindGroup}}
	return property
}

// dropNull undoes the library's reading of a pointer as "may be null": here it means "may be left out".
func dropNull(schema *jsonschema.Schema) {
	if schema == nil {
		return
	}
	schema.Types = slices.DeleteFunc(slices.Clone(schema.Types), func(name string) bool { return name == "null" })
	if len(schema.Types) < 2 {
		schema.Type += strings.Join(schema.Types, "")
		schema.Types = nil
	}
	dropNull(schema.Items)
	dropNull(schema.AdditionalProperties)
	for _, property := range schema.Properties {
		dropNull(property)
	}
}

func enumSchema(choices []string) *jsonschema.Schema {
	schema := &jsonschema.Schema{Type: "string"}
	for _, choice := range choices {
		schema.Enum = append(schema.Enum, choice)
	}
	return schema
}

// ProjectSchema returns the JSON Schema of the project file.
func ProjectSchema() (*jsonschema.Schema, error) { return SchemaFor[Project]("Sluice project") }
