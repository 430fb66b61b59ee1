package spine

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"

	"sluice/templates/convert"
)

// comparison is all that an edge's condition can be: a field of the state, an operator and a value.
type comparison struct {
	field, operator string
	// value is a bool, a float64 or a string.
	value any
}

var comparisonForm = regexp.MustCompile(`^\s*(?:state\.)?([A-Za-z_]\w*)` + // field
	`\s*(==|!=|<=|>=|<|>)` + // operator
	`\s*(true|false|-?\d+(?:\.\d+)?|"[^"\\]*"|'[^'\\]*')\s*$`) // value

// parseComparison returns nil for a text that does not compare one field with one value.
func parseComparison(text string) *comparison {
	match := comparisonForm.FindStringSubmatch(text)
	if match == nil {
		return nil
	}
	c := &comparison{field: match[1], operator: match[2]}
	if number, err := strconv.ParseFloat(match[3], 64); err == nil {
		c.value = number
		return c
	}
	if c.operator != "==" && c.operator != "!=" {
		return nil
	}
	if strings.ContainsAny(match[3], `"'`) {
		c.value = match[3][1 : len(match[3])-1]
	} else {
		c.value = match[3] == "true"
	}
	return c
}

// kind names the type of output that the field has to be.
func (c *comparison) kind() string {
	switch c.value.(type) {
	case bool:
		return "boolean"
	case float64:
		return "number"
	default:
		return "string"
	}
}

// of returns the comparison as an expression on some subject.
func (c *comparison) of(subject string) string {
	switch value := c.value.(type) {
	case bool:
		return subject + " " + c.operator + " " + strconv.FormatBool(value)
	case float64:
		return subject + " " + c.operator + " " + strconv.FormatFloat(value, 'f', -1, 64)
	default:
		return subject + " " + c.operator + " " + strconv.Quote(value.(string))
	}
}

func (c *comparison) holds(value any) bool {
	order := 1
	if number, isNumber := value.(float64); isNumber {
		order = cmp.Compare(number, c.value.(float64))
	} else if value == c.value {
		order = 0
	}
	return convert.Holds(c.operator, order)
}

// excludes reports whether two comparisons can never both hold.
func (c *comparison) excludes(other *comparison) bool {
	if c == nil || other == nil || c.field != other.field || c.kind() != other.kind() {
		return false
	}
	// Both are constant between and beyond the values that they name, so one probe in each stretch settles it.
	probes := []any{c.value, other.value}
	switch a := c.value.(type) {
	case bool:
		probes = append(probes, !a)
	case float64:
		b := other.value.(float64)
		probes = append(probes, min(a, b)-1, (a+b)/2, max(a, b)+1)
	default:
		probes = append(probes, nil)
	}
	for _, probe := range probes {
		if c.holds(probe) && other.holds(probe) {
			return false
		}
	}
	return true
}
