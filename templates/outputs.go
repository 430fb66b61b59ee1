package templates

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"sluice/expr"
	"sluice/expr/suggest"
	"sluice/templates/yamldoc"
)

// MaxOutputBytes bounds the file that a step writes its outputs to.
const MaxOutputBytes = 1 << 20

var outputKinds = []string{"string", "number", "boolean", "list", "object"}

// Output is the declared type of one output.
type Output struct{ expr.Type }

// DecodeYAML implements yamldoc.Unmarshaler.
func (o *Output) DecodeYAML(f *yamldoc.File, name string, n *yamldoc.Node) {
	o.Kind = expr.KindAny
	switch {
	case len(n.Items) > 0:
		o.Kind = expr.KindString
		f.Decode(name, n, &o.Choices)
	case n.Kind == yamldoc.Scalar && slices.Contains(outputKinds, n.Text):
		o.Kind = expr.Kind(n.Text)
	default:
		f.Report(n, fmt.Sprintf("output %s needs a type or a list of choices", name), suggest.Hint(n.Text, outputKinds))
	}
}

// ParseOutputs reads what a step wrote to $SLUICE_OUTPUT: name=value lines, or one JSON object.
// It returns the valid outputs even with an error, since a failed step may still say why.
func (n *Node) ParseOutputs(data []byte) (expr.Values, error) {
	if len(data) > MaxOutputBytes {
		return nil, fmt.Errorf("the outputs are larger than the limit of %d MB", MaxOutputBytes>>20)
	}
	text, err := yamldoc.ToText(data)
	if err != nil || !utf8.ValidString(text) {
		return nil, errors.New("the outputs are not UTF-8 text")
	}
	if strings.HasPrefix(strings.TrimSpace(text), "{") {
		var values expr.Values
		if err := values.UnmarshalJSON([]byte(text)); err != nil {
			return nil, fmt.Errorf("the outputs are not one JSON object: %w", err)
		}
		return n.checkOutputs(values, false)
	}
	values := expr.Values{}
	for i, line := range strings.Split(text, "\n") {
		if strings.TrimSpace(line) == "" {
			continue
		}
		name, value, ok := strings.Cut(strings.TrimSuffix(line, "\r"), "=")
		if !ok {
			return nil, fmt.Errorf("line %d of the outputs is not name=value: %.80q; "+
				"write one JSON object for values that span lines", i+1, line)
		}
		values[strings.TrimSpace(name)] = value
	}
	return n.checkOutputs(values, true)
}

func (n *Node) checkOutputs(values expr.Values, areText bool) (expr.Values, error) {
	const mostReported = 10
	var problems []string
	valid := expr.Values{}
	for _, name := range slices.Sorted(maps.Keys(n.Outputs)) {
		if value, err := n.Outputs[name].accept(values, name, areText); err != nil {
			problems = append(problems, err.Error())
		} else {
			valid[name] = value
		}
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if n.Outputs[name] == nil && len(problems) < mostReported {
			problems = append(problems, fmt.Sprintf("output %.80q is not declared under outputs", name))
		}
	}
	if len(problems) > 0 {
		return valid, errors.New(strings.Join(problems, "; "))
	}
	return valid, nil
}

// CheckReturned checks what a called workflow returned against the types that the calling node declares.
func (n *Node) CheckReturned(values expr.Values) error {
	for _, name := range slices.Sorted(maps.Keys(n.Outputs)) {
		if _, err := n.Outputs[name].accept(values, name, false); err != nil {
			return err
		}
	}
	return nil
}

func (o *Output) accept(values expr.Values, name string, isText bool) (any, error) {
	value, ok := values[name]
	if !ok {
		return nil, fmt.Errorf("output %q is missing", name)
	}
	if isText {
		var err error
		if value, err = parseAs(o.Kind, expr.Text(value)); err != nil {
			return nil, fmt.Errorf("output %q: %.200w", name, err)
		}
	}
	if value == nil {
		return nil, fmt.Errorf("output %q must be of type %s, but it is null", name, o.Kind)
	}
	if expr.KindOf(value) != o.Kind {
		return nil, fmt.Errorf("output %q must be of type %s, but it is the %s %.80s", name, o.Kind, expr.KindOf(value), expr.Text(value))
	}
	if o.Choices != nil && !slices.Contains(o.Choices, expr.Text(value)) {
		return nil, fmt.Errorf("output %q is %.80q, which is not one of %s", name, value, strings.Join(o.Choices, ", "))
	}
	return value, nil
}
