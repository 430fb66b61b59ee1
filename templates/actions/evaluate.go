package actions

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	"sluice/lazy"

	"sluice/templates/yamldoc"
)

// scope is what expressions can read at one place in the workflow.
type scope struct {
	*reader
	env    *environment
	matrix map[string]any
	// isFannedOut is set where the matrix is a node's for_each.
	isFannedOut bool
	job         *job
	chain       *chain
	// status holds what success(), failure() and cancelled() give.
	status map[string]value
}

// fill translates text with ${{ }} in it. A part that is unknown keeps its source.
func (s scope) fill(source string) value {
	texts, expressions := split(source)
	parts, size := []value{known(texts[0])}, 0
	for i, expression := range expressions {
		v := s.evaluate(parse(expression)).asText()
		for _, part := range v.pieces() {
			written, _ := part.known.(string)
			size += len(written) + len(part.code) + 1
		}
		// A variable that is made of others could otherwise grow without bound.
		if size > longestScript || slices.ContainsFunc(v.pieces(), func(part value) bool { return part.kind == unknown && part.code == "" }) {
			v = value{code: expression}
		}
		parts = append(parts, v, known(texts[i+1]))
	}
	return join(parts...)
}

// setting returns the value of a key that may be written as it is, or as one ${{ }}.
func (s scope) setting(at *node) value {
	if at == nil {
		return known(nil)
	}
	if inner := bare(at.Text); inner != strings.TrimSpace(at.Text) {
		return s.evaluate(parse(inner))
	}
	if on, isSwitch := yamldoc.ParseBool(at.Text); isSwitch {
		return known(on)
	}
	return known(at.Value())
}

// test translates a condition.
func (s scope) test(t *term) value {
	switch {
	case t == nil:
		return value{}
	case t.form == "&&":
		return both(s.test(t.operands[0]), s.test(t.operands[1]))
	case t.form == "||":
		return either(s.test(t.operands[0]), s.test(t.operands[1]))
	case t.form == "!":
		return not(s.test(t.operands[0]))
	default:
		return s.evaluate(t).summed().truth()
	}
}

// condition translates an if. outlasts says that it can hold after a failure, and then it covers the status too.
func (s scope) condition(at *node) (holds value, outlasts bool) {
	if at == nil || bare(at.Text) == "" {
		return known(true), false
	}
	t := parse(bare(at.Text))
	assuming := func(status map[string]value) value {
		assumed := s
		assumed.status = maps.Clone(s.status)
		maps.Copy(assumed.status, status)
		return assumed.test(t)
	}
	if t.asksForStatus() && !assuming(map[string]value{"success": known(false), "failure": {}, "cancelled": {}}).is(false) {
		return s.test(t), true
	}
	return assuming(map[string]value{"success": known(true), "failure": known(false), "cancelled": known(false)}), false
}

func (s scope) evaluate(t *term) value {
	switch {
	case t == nil:
		return value{}
	case t.form == "literal":
		return known(t.literal)
	case t.form == "name" || t.form == ".":
		return s.read(t)
	case t.form == "!":
		return s.test(t)
	}
	operands := make([]value, len(t.operands))
	for i, operand := range t.operands {
		operands[i] = s.evaluate(operand).summed()
	}
	switch t.form {
	case "call":
		return s.call(t.name, operands)
	case "&&", "||":
		return logical(t.form, operands[0], operands[1])
	default:
		return compare(t.form, operands[0], operands[1])
	}
}

func (s scope) call(name string, arguments []value) value {
	switch count := len(arguments); {
	case name == "always" && count == 0:
		return known(true)
	case count == 0:
		return s.status[name]
	case name == "contains" && count == 2:
		return contains(arguments[0], arguments[1])
	case name == "startswith" && count == 2:
		return match("startsWith", strings.HasPrefix, arguments[0], arguments[1])
	case name == "endswith" && count == 2:
		return match("endsWith", strings.HasSuffix, arguments[0], arguments[1])
	case name == "format":
		return format(arguments[0], arguments[1:])
	case name == "fromjson" && count == 1 && arguments[0].asText().kind == constant:
		var parsed any
		if json.Unmarshal([]byte(arguments[0].asText().known.(string)), &parsed) == nil {
			return known(parsed)
		}
	}
	return value{}
}

func contains(whole, part value) value {
	if items, isList := whole.known.([]any); isList {
		found := known(false)
		for _, item := range items {
			found = either(found, compare("==", part, known(item)))
		}
		return found
	}
	if whole.kind == list {
		return compose(boolean, "%s in %s", part.lower(), whole)
	}
	return match("contains", strings.Contains, whole, part)
}

func match(operator string, holds func(whole, part string) bool, whole, part value) value {
	if whole.cannotTell(part) {
		return value{}
	}
	if whole, part = whole.lower(), part.lower(); whole.kind == constant && part.kind == constant {
		return known(holds(whole.known.(string), part.known.(string)))
	}
	return compose(boolean, "%s "+operator+" %s", whole, part)
}

var formatField = lazy.Regexp(`\{\{|\}\}|\{\d+\}|[^{}]+|.`)

func format(pattern value, arguments []value) value {
	source, isText := pattern.known.(string)
	if !isText {
		return value{}
	}
	var parts []value
	size := 0
	for _, field := range formatField().FindAllString(source, -1) {
		part := known(field)
		if field == "{{" || field == "}}" {
			part = known(field[:1])
		} else if field[0] == '{' || field[0] == '}' {
			i, err := strconv.Atoi(strings.Trim(field, "{}"))
			if err != nil || i >= len(arguments) {
				return value{}
			}
			part = arguments[i].asText()
		}
		parts = append(parts, part)
		size += len(part.expression())
		if size > longestCode {
			return value{}
		}
	}
	return join(parts...)
}
