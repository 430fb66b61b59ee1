package templates

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"sluice/expr"
	"sluice/expr/suggest"
)

// MaxFilledBytes bounds the values that a person fills in at one approval, all together and as JSON.
const MaxFilledBytes = 16 << 10

// Field is an output that an approver fills in.
type Field struct {
	Name    string    `json:"name"`
	Type    expr.Kind `json:"type"`
	Choices []string  `json:"choices,omitempty"`
}

// Fields is the form of an approval.
type Fields []Field

// Fields describes the node's declared outputs, in the file's order.
func (n *Node) Fields() (fields Fields) {
	for _, entry := range n.Source.Get("outputs").Entries() {
		if output := n.Outputs[entry.Key.Text]; output != nil {
			fields = append(fields, Field{Name: entry.Key.Text, Type: output.Kind, Choices: output.Choices})
		}
	}
	return fields
}

// Names lists the fields' names.
func (fields Fields) Names() (names []string) {
	for _, field := range fields {
		names = append(names, field.Name)
	}
	return names
}

// Takes says in words which values the field takes.
func (f Field) Takes() string {
	if f.Choices != nil {
		return "one of " + strings.Join(f.Choices, ", ")
	}
	return map[expr.Kind]string{
		expr.KindString:  "text",
		expr.KindNumber:  "a number",
		expr.KindBoolean: "true or false",
		expr.KindList:    "a list, as a,b or JSON",
		expr.KindObject:  "a JSON object",
	}[f.Type]
}

// Accept converts a value, or the text that a person typed for it, to the field's type.
func (f Field) Accept(value any) (any, error) {
	text := expr.Text(value)
	if value == nil || strings.TrimSpace(text) == "" {
		return nil, fmt.Errorf("%s is missing; it takes %s", f.Name, f.Takes())
	}
	// Only a choice is read from another type. A choice is text, even if it is written as 10.
	_, isText := value.(string)
	mayConvert := isText || f.Choices != nil
	converted, err := (&Input{Type: InputType(f.Type), Choices: f.Choices}).Accept(value)
	if err != nil || !mayConvert && expr.KindOf(value) != f.Type {
		return nil, fmt.Errorf("%s takes %s, not %.80q", f.Name, f.Takes(), text)
	}
	return converted, nil
}

// Accept checks that the given values fill in every field and nothing else. It returns them in the fields' types.
func (fields Fields) Accept(given expr.Values) (expr.Values, error) {
	const mostReported = 10
	if text := expr.Text(given); len(text) > MaxFilledBytes {
		return nil, fmt.Errorf("the values are larger than the limit of %d KB", MaxFilledBytes>>10)
	}
	var problems []string
	names := fields.Names()
	accepted := expr.Values{}
	for _, field := range fields {
		value, err := field.Accept(given[field.Name])
		if err != nil {
			problems = append(problems, err.Error())
		}
		accepted[field.Name] = value
	}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if !slices.Contains(names, name) && len(problems) < mostReported {
			problems = append(problems, fmt.Sprintf("there is no field %.80q%s", name, suggest.Clause(name, names)))
		}
	}
	if problems != nil {
		return nil, errors.New(strings.Join(problems, "; "))
	}
	return accepted, nil
}

// OutputUse says that a node reads one output of another, or of its own. Name is "" if it reads them all.
type OutputUse struct {
	// Reader is nil for the outputs of the workflow.
	Reader *Node
	Name   string
}

// addOutputUse takes the rest of a path after outputs.
func (n *Node) addOutputUse(reader *Node, path []string) {
	use := OutputUse{Reader: reader}
	if len(path) > 0 {
		use.Name = path[0]
	}
	n.OutputUses = append(n.OutputUses, use)
}
