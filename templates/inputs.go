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

// MaxInputBytes keeps an input within what the system allows in one environment variable.
const MaxInputBytes = 120 << 10

// Input is a value that a run is started with.
type Input struct {
	yamldoc.Origin
	Type        InputType `json:"type,omitempty" jsonschema:"Default: string."`
	Default     *Value    `json:"default,omitempty" jsonschema:"Without a default, the input is required."`
	Choices     []string  `json:"choices,omitempty" jsonschema:"The only values allowed."`
	Description string    `json:"description,omitempty" jsonschema:"What the input is for."`
}

// AdviseKey implements yamldoc.KeyAdvisor.
func (*Input) AdviseKey(key string) (string, bool) {
	if key == "required" {
		return "an input without a default is required; remove the key", false
	}
	return "", false
}

// InputVariable returns the environment variable in which scripts get an input.
func InputVariable(name string) string {
	return "INPUT_" + strings.ToUpper(strings.ReplaceAll(name, "-", "_"))
}

func (in *Input) kind() expr.Kind {
	if in.Type == "" {
		return expr.KindString
	}
	return expr.Kind(in.Type)
}

func (in *Input) exprType() *expr.Type {
	t := &expr.Type{Kind: in.kind()}
	if t.Kind == expr.KindString {
		t.Choices = in.Choices
	}
	return t
}

// Accept converts a value, or the text of one, to the input's type and checks it against the choices.
func (in *Input) Accept(value any) (any, error) {
	if _, isPending := value.(expr.Pending); isPending {
		return value, nil
	}
	text := expr.Text(value)
	switch {
	case len(text) > MaxInputBytes:
		return nil, fmt.Errorf("it is larger than the limit of %d KB", MaxInputBytes>>10)
	case strings.ContainsRune(text, 0) || !utf8.ValidString(text):
		return nil, errors.New("it is not UTF-8 text")
	}
	value, err := in.convert(value)
	if err != nil || in.Choices == nil {
		return value, err
	}
	items, isList := value.([]any)
	if !isList {
		items = []any{value}
	}
	for _, item := range items {
		if !slices.ContainsFunc(in.Choices, func(choice string) bool { return sameChoice(choice, item) }) {
			return nil, fmt.Errorf("%q is not one of %s", expr.Text(item), strings.Join(in.Choices, ", "))
		}
	}
	return value, nil
}

func sameChoice(choice string, value any) bool {
	if kind := expr.KindOf(value); kind == expr.KindNumber || kind == expr.KindBoolean {
		parsed, err := parseAs(kind, choice)
		return err == nil && parsed == value
	}
	return choice == expr.Text(value)
}

func (in *Input) convert(value any) (any, error) {
	text, isText := value.(string)
	switch have, want := expr.KindOf(value), in.kind(); {
	case have == want:
		return value, nil
	case want == expr.KindString && (have == expr.KindNumber || have == expr.KindBoolean):
		return expr.Text(value), nil
	case isText && want == expr.KindList && !strings.HasPrefix(strings.TrimSpace(text), "["):
		items := []any{}
		for item := range strings.SplitSeq(text, ",") {
			if item = strings.TrimSpace(item); item != "" {
				items = append(items, item)
			}
		}
		return items, nil
	case isText:
		return parseAs(want, text)
	default:
		return nil, fmt.Errorf("%.80s is not a %s", expr.Text(value), want)
	}
}

// parseAs reads text as a value of the given kind.
func parseAs(kind expr.Kind, text string) (any, error) {
	switch kind {
	case expr.KindString:
		return text, nil
	case expr.KindNumber:
		return expr.ParseNumber(strings.TrimSpace(text))
	case expr.KindBoolean:
		if value, ok := yamldoc.ParseBool(strings.TrimSpace(text)); ok {
			return value, nil
		}
		return nil, fmt.Errorf("%.80q is not true or false", text)
	case expr.KindAny, expr.KindList, expr.KindObject, expr.KindTime:
	}
	value, err := expr.ParseJSON([]byte(text))
	if err != nil || expr.KindOf(value) != kind {
		return nil, fmt.Errorf("%.80q is not a JSON %s", text, kind)
	}
	return value, nil
}

// BindInputs checks the given values against the workflow's inputs and fills in the defaults.
func (w *Workflow) BindInputs(given map[string]any) (expr.Values, error) {
	var problems []error
	names := slices.Sorted(maps.Keys(w.Inputs))
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if w.Inputs[name] == nil {
			problems = append(problems, fmt.Errorf("%s has no input %q; %s", w.Name, name, inputHint(name, names)))
		}
	}
	bound := expr.Values{}
	for _, name := range names {
		input := w.Inputs[name]
		value, ok := given[name]
		if !ok && input.Default == nil {
			problems = append(problems, fmt.Errorf("input %q is required; give it with --param %[1]s=VALUE", name))
			continue
		}
		if !ok {
			value = input.Default.Source.Value()
		}
		var err error
		if bound[name], err = input.Accept(value); err != nil {
			problems = append(problems, fmt.Errorf("input %q: %w", name, err))
		}
	}
	return bound, errors.Join(problems...)
}

func (w *Workflow) requiredInputs() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(w.Inputs)), func(name string) bool { return w.Inputs[name].Default != nil })
}

func inputHint(wrong string, names []string) string {
	if hint := suggest.Hint(wrong, names); hint != "" {
		return hint
	}
	return "declare it under inputs, or leave it out"
}

// Prompt is what a start form needs to know about an input.
type Prompt struct {
	Name        string   `json:"name"`
	Type        string   `json:"type"`
	Required    bool     `json:"required"`
	Default     any      `json:"default,omitempty"`
	Choices     []string `json:"choices,omitempty"`
	Description string   `json:"description,omitempty"`
}

// Prompts describes the inputs, in the file's order.
func (w *Workflow) Prompts() []Prompt {
	prompts := []Prompt{}
	for _, entry := range w.Source.Get("inputs").Entries() {
		in := w.Inputs[entry.Key.Text]
		if in == nil {
			continue
		}
		prompt := Prompt{
			Name:        entry.Key.Text,
			Type:        string(in.kind()),
			Required:    in.Default == nil,
			Choices:     in.Choices,
			Description: in.Description,
		}
		if !prompt.Required {
			prompt.Default, _ = in.Accept(in.Default.Source.Value()) // One that is not accepted has a diagnostic.
		}
		prompts = append(prompts, prompt)
	}
	return prompts
}
