package actions

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	"sluice/lazy"

	"sluice/templates/convert"
	"sluice/templates/yamldoc"
)

// mostLegs is GitHub's own limit. mostCombinations bounds the work before exclude has been applied.
const mostLegs, mostCombinations = 256, 4096

// leg is one combination of a matrix.
type leg struct {
	values map[string]any
	// label holds the values that tell it from the others.
	label []string
}

// expand returns a matrix's combinations, or nil after a mistake.
func (r *reader) expand(matrix *node) []leg {
	legs, axes := []leg{{values: map[string]any{}}}, map[string]bool{}
	for _, axis := range matrix.Fields {
		if axis.Key.Text == "include" || axis.Key.Text == "exclude" {
			continue
		}
		if len(legs)*len(axis.Value.Items) > mostCombinations || len(axis.Value.Items) == 0 {
			r.Refuse(axis.Key, "each key of a matrix needs a list of values, and a matrix has at most %d legs", mostLegs)
			return nil
		}
		var grown []leg
		for _, base := range legs {
			for _, item := range axis.Value.Items {
				grown = append(grown, base.with(axis.Key.Text, item))
			}
		}
		legs, axes[axis.Key.Text] = grown, true
	}
	if len(axes) == 0 {
		legs = nil
	}
	exclude, include := r.Items(matrix, "exclude", yamldoc.Map), r.Items(matrix, "include", yamldoc.Map)
	if len(exclude)+len(include) <= mostCombinations {
		for _, entry := range exclude {
			excluded := valueOf(entry)
			legs = slices.DeleteFunc(legs, func(l leg) bool { return covers(excluded, l.values) })
		}
		if len(legs) <= mostLegs {
			legs = including(legs, include, axes)
		}
	}
	if len(legs) == 0 || len(legs) > mostLegs || len(exclude)+len(include) > mostCombinations {
		r.Refuse(matrix, "a matrix has from 1 to %d legs", mostLegs)
		return nil
	}
	return legs
}

func (l leg) with(key string, item *node) leg {
	grown := leg{maps.Clone(l.values), slices.Clone(l.label)}
	grown.values[key] = valueOf(item)
	if len(item.Fields) > 0 {
		item = item.Fields[0].Value
	}
	if item.Text != "" {
		grown.label = append(grown.label, item.Text)
	}
	return grown
}

// valueOf reads False as GitHub does. As text it would count as true.
func valueOf(n *node) any {
	switch {
	case n.Kind == yamldoc.Map:
		fields := map[string]any{}
		for _, field := range n.Fields {
			fields[field.Key.Text] = valueOf(field.Value)
		}
		return fields
	case !n.Quoted && slices.Contains([]string{"True", "TRUE", "False", "FALSE"}, n.Text):
		return n.Text[0] == 'T'
	default:
		return n.Value()
	}
}

// covers reports whether all that a pattern names is so in a value.
func covers(pattern, v any) bool {
	wanted, isMap := pattern.(map[string]any)
	fields, _ := v.(map[string]any)
	for key, inner := range wanted {
		if !covers(inner, fields[key]) {
			return false
		}
	}
	a, b := known(pattern).asText(), known(v).asText()
	return isMap || reflect.DeepEqual(pattern, v) || a.kind == constant && b.kind == constant && a.known == b.known
}

// including adds each entry to those of the first legs whose own values it leaves alone, or else as a leg.
func including(legs []leg, entries []*node, axes map[string]bool) []leg {
	original := len(legs)
	for _, entry := range entries {
		values, isUsed := valueOf(entry).(map[string]any), false
		onAxes := maps.Clone(values)
		maps.DeleteFunc(onAxes, func(key string, _ any) bool { return !axes[key] })
		for _, l := range legs[:original] {
			if covers(onAxes, l.values) {
				isUsed = true
				for key, v := range values {
					if !axes[key] {
						l.values[key] = v
					}
				}
			}
		}
		if !isUsed {
			added := leg{values: map[string]any{}}
			for _, field := range entry.Fields {
				added = added.with(field.Key.Text, field.Value)
			}
			legs = append(legs, leg{added.values, added.label[:min(len(added.label), max(2, len(axes)))]})
		}
	}
	return legs
}

func mentions(n *node, test func(string) bool) bool {
	return n != nil && (test(n.Text) || slices.ContainsFunc(n.Items, func(item *node) bool { return mentions(item, test) }) ||
		slices.ContainsFunc(n.Fields, func(field yamldoc.Field) bool { return mentions(field.Value, test) }))
}

var (
	oneWord      = lazy.Regexp(`^[\w.@/+:=-]+$`)
	matrixLookUp = lazy.Regexp(`\$\{\{\s*matrix\.[a-z_][a-z0-9_-]*\s*\}\}`)
)

// asItems returns the legs as a for_each, or nil if that would mean something else. A node finishes all its items
// before the next starts, so the job must be one plain script, in which each value is one word.
func (s scope) asItems(legs []leg) *node {
	source, steps := s.job.source, s.job.ownSteps()
	if len(steps) != 1 || len(legs) < 2 || steps[0].Get("run") == nil {
		return nil
	}
	if s.from.Key("defaults") != nil || mentions(source.Get("runs-on"), hasExpression) {
		return nil
	}
	isPlain := func(m *node, keys ...string) bool {
		return !slices.ContainsFunc(m.Fields, func(field yamldoc.Field) bool {
			return !slices.Contains(keys, field.Key.Text) || field.Key.Text != "strategy" && mentions(field.Value, func(text string) bool {
				return strings.Contains(text, "GITHUB_") || hasExpression(matrixLookUp().ReplaceAllString(text, ""))
			})
		})
	}
	isPlainJob := isPlain(source, "name", "runs-on", "needs", "strategy", "steps", "env")
	if !isPlainJob || !isPlain(steps[0], "name", "run", "env", "working-directory") {
		return nil
	}
	s.isFannedOut = true
	if _, err := splice(s.fill(steps[0].Get("run").Text).pieces(), func(value) string { return "VALUE" }); err != nil {
		return nil
	}
	items := convert.List(source.Key("strategy"))
	for _, l := range legs {
		item := convert.Map(items)
		for _, key := range slices.Sorted(maps.Keys(l.values)) {
			word, _ := known(l.values[key]).asText().known.(string)
			convert.Add(item, strings.ToLower(key), convert.Text(items, word))
			if _, isShared := legs[0].values[key]; !isShared || len(l.values) != len(legs[0].values) || !oneWord().MatchString(word) {
				return nil
			}
		}
		items.Items = append(items.Items, item)
	}
	return items
}

func hasExpression(text string) bool { return strings.Contains(text, "${{") }
