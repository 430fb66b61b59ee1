package convert

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"sluice/lazy"

	"sluice/expr"
	"sluice/templates/yamldoc"
)

func made(at *Node, kind yamldoc.Kind) *Node {
	return &Node{Kind: kind, Line: placeOf(at).Line, Column: placeOf(at).Column}
}

// Plain returns a number, a boolean or a word, placed where at is in the source.
func Plain(at *Node, text string) *Node {
	n := made(at, yamldoc.Scalar)
	n.Text = text
	return n
}

// Text returns a value that is text whatever it looks like.
func Text(at *Node, text string) *Node {
	n := Plain(at, text)
	n.Quoted = true
	return n
}

// List returns a list.
func List(at *Node, items ...*Node) *Node {
	n := made(at, yamldoc.List)
	n.Items = items
	return n
}

// OneOrList returns one value as it is, several as a list, and none as nil.
func OneOrList(items ...*Node) *Node {
	switch len(items) {
	case 0:
		return nil
	case 1:
		return items[0]
	default:
		return List(items[0], items...)
	}
}

// Names returns names, each once, as OneOrList does.
func Names(at *Node, names ...string) *Node {
	var items []*Node
	seen := map[string]bool{}
	for _, name := range names {
		if !seen[name] {
			seen[name], items = true, append(items, Text(at, name))
		}
	}
	return OneOrList(items...)
}

// Map returns an empty map.
func Map(at *Node) *Node { return made(at, yamldoc.Map) }

// Add puts a key that is new at the end of a map, and returns the map.
func Add(m *Node, key string, value *Node) *Node {
	m.Fields = append(m.Fields, yamldoc.Field{Key: Plain(value, key), Value: value})
	return m
}

// Set gives a key of a map its value, and returns the map. A value that is nil or an empty map is passed over.
func Set(m *Node, key string, value *Node) *Node {
	if value == nil || value.Kind == yamldoc.Map && len(value.Fields) == 0 {
		return m
	}
	if i := slices.IndexFunc(m.Fields, func(field yamldoc.Field) bool { return field.Key.Text == key }); i >= 0 {
		m.Fields[i].Value = value
		return m
	}
	return Add(m, key, value)
}

// Append adds an item to the list at a key of a map.
func Append(m *Node, key string, item *Node) {
	Set(m, key, List(item, append(m.Get(key).Each(), item)...))
}

// Transition returns one that leads to some nodes, if when holds or is "".
func Transition(at *Node, when string, to ...string) *Node {
	t := Map(at)
	if when != "" {
		Set(t, "when", Text(at, when))
	}
	return Set(t, "to", Names(at, to...))
}

// DoNothing makes a node one that only passes the way on.
func DoNothing(n *Node) *Node { return Set(n, "wait", Plain(n, "0s")) }

// Duration returns a count of some unit, as people write durations.
func Duration(at *Node, count float64, unit time.Duration) *Node {
	const century = 100 * 365 * 24 * time.Hour
	text := time.Duration(min(count*float64(unit), float64(century))).String()
	if strings.HasSuffix(text, "m0s") {
		text = strings.TrimSuffix(text, "0s")
	}
	return Plain(at, strings.Replace(text, "h0m", "h", 1))
}

// Literal keeps text as it is where Sluice would fill ${{ }} in.
func Literal(text string) string { return strings.ReplaceAll(text, expr.Open, `${{ "${{" }}`) }

// Interpolate returns an expression as it stands in text.
func Interpolate(code string) string { return expr.Open + " " + code + " " + expr.Close }

// Copy returns a value of the source with each text in it passed through a function.
func Copy(n *Node, rewrite func(string) string) *Node {
	copied := made(n, n.Kind)
	copied.Quoted = n.Quoted
	if n.Kind == yamldoc.Scalar {
		copied.Text = rewrite(n.Text)
	}
	for _, item := range n.Items {
		copied.Items = append(copied.Items, Copy(item, rewrite))
	}
	for _, field := range n.Fields {
		Add(copied, field.Key.Text, Copy(field.Value, rewrite))
	}
	return copied
}

var (
	identifier = lazy.Regexp(`^[A-Za-z_][A-Za-z0-9_]*$`)
	notInAName = lazy.Regexp(`[^\pL\pN_-]+`)
)

// IsIdentifier reports whether text can name an environment variable, or follow a dot in an expression.
func IsIdentifier(text string) bool { return identifier().MatchString(text) }

// Member returns the expression that reads a field.
func Member(object, field string) string {
	if IsIdentifier(field) {
		return object + "." + field
	}
	return object + "[" + strconv.Quote(field) + "]"
}

// Statuses returns the expression that lists the statuses of some nodes.
func Statuses(ids []string) string {
	reads := make([]string, len(ids))
	for i, id := range ids {
		reads[i] = Member("nodes", id) + ".status"
	}
	return "[" + strings.Join(reads, ", ") + "]"
}

// Holds reports whether a comparison holds between two values whose order is as cmp.Compare gives it.
func Holds(operator string, order int) bool {
	switch {
	case operator == "!=":
		return order != 0
	case order == 0:
		return strings.HasSuffix(operator, "=")
	case order < 0:
		return operator[0] == '<'
	default:
		return operator[0] == '>'
	}
}

// Slug makes a valid name of any text.
func Slug(text string) string {
	if slug := strings.Trim(notInAName().ReplaceAllString(text, "_"), "_-"); slug != "" {
		return strings.ToValidUTF8(slug[:min(len(slug), 100)], "")
	}
	return "step"
}

// Namer hands out names, each once.
type Namer map[string]int

// Name returns a valid name that is like text, and new.
func (used Namer) Name(text string) string {
	slug := Slug(text)
	name := slug
	for used[name] > 0 {
		used[slug]++
		name = fmt.Sprint(slug, "_", used[slug])
	}
	used[name]++
	return name
}
