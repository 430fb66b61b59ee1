package actions

import (
	"cmp"
	"math"
	"strconv"
	"strings"

	"sluice/expr"
	"sluice/templates/convert"
)

// kind says what is known of a value. Whatever is done with an unknown one is unknown too, so that
// nothing becomes true, or empty, for want of a translation.
type kind int

const (
	unknown kind = iota
	// constant is known here and now.
	constant
	// These are Sluice expressions of a type. A list holds texts.
	text
	boolean
	number
	list
	// mixed is the result of && or || on several types, which can be tested or printed and not compared.
	mixed
	// variable and secret are known only to the step's shell.
	variable
	secret
	// joined is text with parts that Sluice's expressions cannot put together.
	joined
)

type value struct {
	kind kind
	// known is a constant: nil, a bool, a float64, a string, or a list or map of those.
	known any
	// code is an expression; or the name of a variable or secret; or, of an unknown value in text, its source.
	code string
	// isLoose is set if code needs parentheses inside other code, and isLower if it gives no capitals.
	isLoose, isLower bool
	// parts are those of a joined value. A mixed one has three: its truth, its text, and its text when it is true.
	parts []value
	// context names the two values, "ref" and "event", that cannot be all that they can on GitHub.
	context string
}

// These keep a translation within the limits of Sluice's expressions.
const longestCode, mostReads = 6000, 140

func known(v any) value {
	if whole, isWhole := v.(int); isWhole {
		v = float64(whole)
	}
	return value{kind: constant, known: v}
}

// compose returns code in which each %s stands for an operand.
func compose(k kind, format string, operands ...value) value {
	pieces := strings.Split(format, "%s")
	code := pieces[0]
	for i, operand := range operands {
		inner := operand.expression()
		if inner == "" {
			return value{}
		}
		if isArgument := strings.HasSuffix(code, "(") && strings.HasPrefix(pieces[i+1], ")"); operand.isLoose && !isArgument {
			inner = "(" + inner + ")"
		}
		code += inner + pieces[i+1]
	}
	if len(code) > longestCode || strings.Count(code, "nodes") > mostReads {
		return value{}
	}
	return value{kind: k, code: code, isLoose: strings.Contains(format, " ")}
}

// expression returns the value as Sluice's code, or "" if it has none.
func (v value) expression() string {
	switch known := v.known.(type) {
	case string:
		return strconv.Quote(known)
	case bool, float64:
		return expr.Text(known)
	}
	if v.kind >= text && v.kind <= list {
		return v.code
	}
	return ""
}

func (v value) is(known bool) bool { return v.kind == constant && v.known == any(known) }

func (v value) truth() value {
	switch v.kind {
	case constant:
		switch v.known.(type) {
		case []any, map[string]any:
			return known(true)
		}
		return known(v.known != nil && v.known != false && v.known != 0.0 && v.known != "")
	case text:
		return compose(boolean, `%s != ""`, v)
	case number:
		return compose(boolean, "%s != 0", v)
	case boolean:
		return v
	case mixed:
		return v.parts[0]
	case unknown, list, variable, secret, joined:
	}
	return value{}
}

// asText returns the value as GitHub prints it.
func (v value) asText() value {
	switch v.kind {
	case constant:
		switch v.known.(type) {
		case nil:
			return known("")
		case []any, map[string]any:
			return value{}
		}
		return known(expr.Text(v.known))
	case boolean, number:
		return compose(text, "string(%s)", v)
	case mixed:
		return v.parts[1]
	case list:
		return value{}
	case unknown, text, variable, secret, joined:
	}
	return v
}

func (v value) isText() bool {
	_, isString := v.known.(string)
	return isString || v.kind == text
}

// lower is for comparisons, in which GitHub ignores case.
func (v value) lower() value {
	if v = v.asText(); v.kind == constant {
		return known(strings.ToLower(v.known.(string)))
	}
	if v.isLower {
		return v
	}
	return compose(text, "lower(%s)", v)
}

func not(v value) value {
	if v = v.truth(); v.kind == constant {
		return known(v.is(false))
	}
	return compose(boolean, "!%s", v)
}

// both and either work on truth. One side can settle them even if the other is unknown.
func both(a, b value) value   { return connect(a.truth(), b.truth(), "&&", false) }
func either(a, b value) value { return connect(a.truth(), b.truth(), "||", true) }

func connect(a, b value, operator string, settles bool) value {
	switch {
	case a.is(settles) || b.is(!settles):
		return a
	case b.is(settles) || a.is(!settles):
		return b
	}
	// Comparisons bind tighter than && and ||, and read better without parentheses.
	for _, side := range []*value{&a, &b} {
		if !strings.Contains(side.code, "?") && (operator == "||" || !strings.Contains(side.code, "||")) {
			side.isLoose = false
		}
	}
	return compose(boolean, "%s "+operator+" %s", a, b)
}

func choose(condition, a, b value) value {
	if condition.is(true) {
		return a
	}
	if condition.is(false) {
		return b
	}
	return compose(text, "%s ? %s : %s", condition, a, b)
}

func (v value) textWhenTrue() value {
	if v.kind == mixed {
		return v.parts[2]
	}
	return v.asText()
}

// logical gives one of its operands, as GitHub's && and || do.
func logical(operator string, a, b value) value {
	test := a.truth()
	switch {
	case test.is(operator == "||"):
		return a
	case test.kind == constant:
		return b
	case test.kind == unknown:
		return value{}
	}
	result := value{kind: mixed, parts: []value{both(a, b), choose(test, b.asText(), a.asText()), b.textWhenTrue()}}
	if operator == "||" {
		result.parts = []value{either(a, b), choose(test, a.textWhenTrue(), b.asText()), choose(test, a.textWhenTrue(), b.textWhenTrue())}
	}
	if a.kind == boolean && b.kind == boolean {
		return result.parts[0]
	}
	if a.isText() && b.isText() {
		return result.parts[1]
	}
	return result
}

// asNumber is what GitHub compares when types differ.
func (v value) asNumber() value {
	switch known := v.known.(type) {
	case nil:
		switch v.kind {
		case boolean:
			return compose(number, "%s ? 1 : 0", v)
		case constant:
			v.known = 0.0
		case number:
		case unknown, text, list, mixed, variable, secret, joined:
			return value{}
		}
	case bool:
		v.known = map[bool]float64{true: 1}[known]
	case string:
		parsed, err := strconv.ParseFloat(cmp.Or(strings.TrimSpace(known), "0"), 64)
		v.known = parsed
		if err != nil || math.IsInf(parsed, 0) {
			v.known = math.NaN()
		}
	case []any, map[string]any:
		return value{}
	}
	return v
}

func (v value) isNaN() bool {
	number, isNumber := v.known.(float64)
	return isNumber && math.IsNaN(number)
}

func compare(operator string, a, b value) value {
	_, isSwitch := b.known.(bool)
	isEquality := operator == "==" || operator == "!="
	switch {
	case isEquality && a.kind == constant && b.kind != constant:
		return compare(operator, b, a)
	case a.cannotTell(b):
		return value{}
	case isEquality && a.kind == text && b.kind == constant && (b.known == nil || b.known == ""):
		return compose(boolean, "%s "+operator+` ""`, a)
	case isEquality && a.context == "ref" && b.isText() && b.kind == constant:
		return compare(operator, branch, known(strings.TrimPrefix(b.known.(string), heads)))
	case a.isText() && b.isText():
		a, b = a.lower(), b.lower()
	case isEquality && a.kind == boolean && (isSwitch || b.kind == boolean):
	default:
		a, b = a.asNumber(), b.asNumber()
	}
	switch {
	case a.kind == unknown || b.kind == unknown:
		return value{}
	case a.isNaN() || b.isNaN():
		return known(operator == "!=")
	case a.kind != constant || b.kind != constant:
		return compose(boolean, "%s "+operator+" %s", a, b)
	}
	order := 0
	if number, isNumber := a.known.(float64); isNumber {
		order = cmp.Compare(number, b.known.(float64))
	} else {
		order = cmp.Compare(a.known.(string), b.known.(string))
	}
	return known(convert.Holds(operator, order))
}

// join puts texts together.
func join(parts ...value) value {
	var flat []value
	for _, part := range parts {
		pieces := []value{part.asText()}
		if part.kind == joined {
			pieces = part.parts
		}
		for _, piece := range pieces {
			if last := len(flat) - 1; last >= 0 && flat[last].kind == constant && piece.kind == constant {
				flat[last] = known(flat[last].known.(string) + piece.known.(string))
			} else if piece.kind != constant || piece.known != "" {
				flat = append(flat, piece)
			}
		}
	}
	if len(flat) > 1 {
		return value{kind: joined, parts: flat}
	}
	return append(flat, known(""))[0]
}

func (v value) pieces() []value {
	if v.kind == joined {
		return v.parts
	}
	return []value{v}
}

// summed makes one expression of a joined value, for an operator or a function to work on.
func (v value) summed() value {
	if v.kind == joined {
		return compose(text, strings.Repeat("%s + ", len(v.parts)-1)+"%s", v.parts...)
	}
	return v
}

// template returns a text as Sluice writes it in env or with. ok is false if a part has no expression.
func (v value) template() (written string, ok bool) {
	for _, part := range v.pieces() {
		switch part.kind {
		case constant:
			written += convert.Literal(part.known.(string))
		case text:
			written += convert.Interpolate(part.code)
		case unknown, boolean, number, list, mixed, variable, secret, joined:
			return "", false
		}
	}
	return written, true
}
