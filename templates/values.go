package templates

import (
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"strings"
	"time"

	"sluice/expr"
	"sluice/templates/yamldoc"
)

// Names is one name or a list of them.
type Names = yamldoc.OneOrMore[string]

// Words is a command line, written as a list or separated by spaces.
type Words []string

// DecodeYAML implements yamldoc.Unmarshaler.
func (w *Words) DecodeYAML(f *yamldoc.File, name string, n *yamldoc.Node) {
	if n.Kind == yamldoc.List {
		f.Decode(name, n, (*[]string)(w))
	} else if f.Expect(name, n, yamldoc.Scalar) {
		*w = strings.Fields(n.Text)
	}
}

// Duration is a length of time, such as 90s, 1h30m or 2d.
type Duration time.Duration

const (
	day             = 24 * time.Hour
	longestDuration = 3660 * day
)

// DecodeYAML implements yamldoc.Unmarshaler.
func (d *Duration) DecodeYAML(f *yamldoc.File, name string, n *yamldoc.Node) {
	*d = Duration(time.Second) // Valid everywhere, so that one slip is not reported twice.
	if !f.Expect(name, n, yamldoc.Scalar) {
		return
	}
	if length, ok := ParseDuration(n.Text); ok {
		*d = Duration(length)
	} else {
		const hint = "write a number and a unit, as 500ms, 30s, 5m, 1h30m or 2d"
		f.Report(n, fmt.Sprintf("%s must be a duration of up to ten years, not %q", name, n.Text), hint)
	}
}

// ParseDuration reads a duration of up to ten years.
func ParseDuration(text string) (time.Duration, bool) {
	days, rest, hasDays := strings.Cut(text, "d")
	if !hasDays {
		days = "0"
		rest = text
	} else if rest == "" {
		rest = "0"
	}
	count, daysErr := strconv.ParseUint(days, 10, 16)
	length, err := time.ParseDuration(rest)
	total := time.Duration(count)*day + length
	return total, err == nil && daysErr == nil && length >= 0 && length <= longestDuration && total <= longestDuration
}

// Text is text that may hold ${{ }} expressions.
type Text struct {
	Source *yamldoc.Node
	*expr.Template
}

// DecodeYAML implements yamldoc.Unmarshaler.
func (t *Text) DecodeYAML(f *yamldoc.File, name string, n *yamldoc.Node) {
	t.Source = n
	if n.Kind != yamldoc.Null {
		f.Expect(name, n, yamldoc.Scalar)
	}
}

// Condition is an expression that is true or false.
type Condition struct {
	Source *yamldoc.Node
	*expr.Program
}

// DecodeYAML implements yamldoc.Unmarshaler.
func (c *Condition) DecodeYAML(f *yamldoc.File, name string, n *yamldoc.Node) {
	if f.Expect(name, n, yamldoc.Scalar) {
		c.Source = n
	}
}

// Compile checks the condition. It may be wrapped in ${{ }}, as other runners have it.
func (c *Condition) Compile(f *yamldoc.File, scope *expr.Type) {
	if c == nil || c.Source == nil {
		return
	}
	source := strings.TrimSpace(c.Source.Text)
	if strings.HasPrefix(source, expr.Open) && strings.HasSuffix(source, expr.Close) && strings.Count(source, expr.Open) == 1 {
		source = strings.TrimSpace(source[len(expr.Open) : len(source)-len(expr.Close)])
	}
	var problems []expr.Error
	if c.Program, problems = expr.CompileCondition(source, scope); problems != nil && strings.Contains(source, expr.Open) {
		problems = []expr.Error{{
			Near:    expr.Open,
			Message: "${{ }} cannot stand inside a condition",
			Hint:    "the whole condition is an expression already; drop the braces",
		}}
	}
	f.ReportExpr(c.Source, problems)
}

// Value is any YAML value, whose texts may hold ${{ }} expressions.
type Value struct {
	Source    *yamldoc.Node
	templates map[*yamldoc.Node]*expr.Template
}

// DecodeYAML implements yamldoc.Unmarshaler.
func (v *Value) DecodeYAML(_ *yamldoc.File, _ string, n *yamldoc.Node) { v.Source = n }

// IsLiteral reports whether the value holds no expression.
func (v *Value) IsLiteral() bool { return len(v.templates) == 0 }

// Programs returns the expressions in the value.
func (v *Value) Programs() (programs []*expr.Program) {
	for _, template := range v.templates {
		if template != nil {
			programs = append(programs, template.Programs...)
		}
	}
	return programs
}

// Kind returns the kind of the value, as far as it is known before a run.
func (v *Value) Kind() expr.Kind {
	template, isTemplate := v.templates[v.Source]
	switch {
	case !isTemplate:
		return expr.KindOf(v.Source.Value())
	case template == nil:
		return expr.KindAny
	case template.Whole() != nil:
		return template.Whole().Kind
	default:
		return expr.KindString
	}
}

// Resolve returns the value with its expressions filled in.
func (v *Value) Resolve(env map[string]any) (any, error) { return v.resolve(v.Source, env) }

func (v *Value) resolve(n *yamldoc.Node, env map[string]any) (value any, err error) {
	switch n.Kind {
	case yamldoc.List:
		items := make([]any, len(n.Items))
		for i, item := range n.Items {
			if items[i], err = v.resolve(item, env); err != nil {
				return nil, err
			}
		}
		return items, nil
	case yamldoc.Map:
		fields := make(map[string]any, len(n.Fields))
		for _, field := range n.Fields {
			if fields[field.Key.Text], err = v.resolve(field.Value, env); err != nil {
				return nil, err
			}
		}
		return fields, nil
	case yamldoc.Null, yamldoc.Scalar:
	}
	if template := v.templates[n]; template != nil {
		return template.Value(env)
	}
	return n.Value(), nil
}

// String spells the duration without trailing zeros, as 1h and not 1h0m0s.
func (d Duration) String() string {
	text := time.Duration(d).String()
	if strings.HasSuffix(text, "m0s") {
		text = strings.TrimSuffix(text, "0s")
	}
	if strings.HasSuffix(text, "h0m") {
		text = strings.TrimSuffix(text, "0m")
	}
	return text
}

// ParseWebURL reads an http or https URL. Its error does not repeat the text.
func ParseWebURL(text string) (*url.URL, error) {
	address, err := url.Parse(text)
	if err != nil || address.Hostname() == "" || address.Scheme != "http" && address.Scheme != "https" {
		return nil, errors.New("is not an http or https URL")
	}
	return address, nil
}
