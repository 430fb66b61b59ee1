package splice

import (
	"fmt"
	"slices"
	"strings"

	"sluice/templates/yamldoc"
)

// habits are how a file is written, for new parts to be written alike.
type habits struct {
	step int
	// listStep is how far a list is indented from its key.
	listStep int
	// json is set in a file that quotes all text.
	json bool
	// origins holds how the values of the file are written, for those that an edit writes out a second time.
	origins map[*Value]origin
}

func habitsOf(t source, root *syntax) habits {
	h := habits{listStep: -1, json: root.style == '{' && len(root.entries) > 0 && t[root.entries[0].keyStart] == '"'}
	var look func(*syntax)
	look = func(s *syntax) {
		for _, e := range s.entries {
			if s.kind == yamldoc.Map && e.value.isBlock() && e.value.kind == yamldoc.Map && h.step == 0 {
				h.step = e.value.indent - s.indent
			} else if s.kind == yamldoc.Map && e.value.isBlock() && e.value.kind == yamldoc.List && h.listStep < 0 {
				h.listStep = e.value.indent - s.indent
			}
			look(e.value)
		}
	}
	look(root)
	if h.step <= 0 {
		h.step = 2
	}
	if h.listStep < 0 {
		h.listStep = h.step
	}
	return h
}

func doubleQuoted(text string) string {
	var out strings.Builder
	for _, r := range text {
		switch escape := map[rune]string{'"': `\"`, '\\': `\\`, '\n': `\n`, '\t': `\t`, '\r': `\r`}[r]; {
		case escape != "":
			out.WriteString(escape)
		case yamldoc.IsOdd(r) && r <= 0xffff:
			fmt.Fprintf(&out, `\u%04x`, r)
		default:
			out.WriteRune(r)
		}
	}
	return `"` + out.String() + `"`
}

// scalar writes a scalar on one line, in the given quotes if it can.
func (h habits) scalar(v *Value, quote byte, inFlow bool) string {
	isText := v.Quoted || !isTyped(v)
	switch {
	case v.Kind == yamldoc.Null:
		return "null"
	case !isText:
		return v.Text
	case quote == 0 && !h.json && yamldoc.CanBePlain(v.Text, inFlow) && (!v.Quoted || !yamldoc.LooksTyped(v.Text)):
		return v.Text
	case !h.json && takesSingleQuotes(v.Text, quote):
		return "'" + strings.ReplaceAll(v.Text, "'", "''") + "'"
	default:
		return doubleQuoted(v.Text)
	}
}

// takesSingleQuotes reports whether a text goes in single quotes: because it had them, or because they save escapes.
func takesSingleQuotes(text string, quote byte) bool {
	if strings.ContainsFunc(text, yamldoc.IsOdd) {
		return false
	}
	if quote != 0 {
		return quote == '\''
	}
	return strings.ContainsAny(text, `"\`) && !strings.Contains(text, "'")
}

func (h habits) key(text string, quote byte, inFlow bool) string {
	if quote != '"' && quote != '\'' {
		quote = 0
	}
	if h.json || quote != 0 {
		return h.scalar(Text(text), quote, inFlow)
	}
	return h.scalar(Plain(text), 0, inFlow)
}

func (h habits) flow(v *Value) string {
	var parts []string
	for _, item := range v.Items {
		parts = append(parts, h.flow(item))
	}
	for _, field := range v.Fields {
		parts = append(parts, h.key(field.Key.Text, 0, true)+": "+h.flow(field.Value))
	}
	switch v.Kind {
	case yamldoc.List:
		return "[" + strings.Join(parts, ", ") + "]"
	case yamldoc.Map:
		return "{" + strings.Join(parts, ", ") + "}"
	case yamldoc.Null, yamldoc.Scalar:
	}
	return h.scalar(v, 0, true)
}

// fitsBlock reports whether a | block holds text exactly, and in a way that a reader can see.
func fitsBlock(text string) bool {
	lines := strings.TrimSuffix(text, "\n")
	if lines == "" || isBlank(lines[0]) || isBlank(lines[len(lines)-1]) {
		return false
	}
	if strings.Contains(lines, " \n") || strings.Contains(lines, "\n\t") {
		return false
	}
	return !strings.ContainsFunc(lines, func(r rune) bool { return yamldoc.IsOdd(r) && r != '\n' && r != '\t' })
}

// written is a value in a block: what stands on the line of its key or dash, and the lines below, each after a line end.
type written struct{ head, below string }

func blockScalar(text string, style byte, indent int) written {
	w := written{head: string(style)}
	lines, endsLine := strings.CutSuffix(text, "\n")
	if !endsLine {
		w.head += "-"
	}
	var below strings.Builder
	for line := range strings.SplitSeq(lines, "\n") {
		below.WriteByte('\n')
		if line != "" {
			below.WriteString(strings.Repeat(" ", indent) + line)
		}
	}
	w.below = below.String()
	return w
}

// place is where a value goes in a block collection.
type place struct {
	indent int
	isItem bool
	// like is a neighbour whose style it follows, or nil.
	like *syntax
}

const shortLine = 90

// isShallow reports whether a collection reads well on one line.
func (h habits) isShallow(v *Value, depth int) bool {
	if v.Kind <= yamldoc.Scalar {
		return !strings.Contains(v.Text, "\n")
	}
	inner := slices.Clone(v.Items)
	for _, field := range v.Fields {
		inner = append(inner, field.Value)
	}
	isDeep := func(part *Value) bool { return !h.isShallow(part, depth-1) }
	return depth > 0 && !slices.ContainsFunc(inner, isDeep) && len(h.flow(v)) <= shortLine
}

func (h habits) goesOnOneLine(v *Value, at place) bool {
	switch {
	case len(v.Items)+len(v.Fields) == 0:
		return true
	case at.like != nil && at.like.kind == v.Kind && len(at.like.entries) > 0:
		return at.like.isFlow() && h.isShallow(v, 3)
	case v.Kind == yamldoc.List:
		return h.isShallow(v, 1)
	default:
		return at.isItem && h.isShallow(v, 2)
	}
}

func (h habits) block(v *Value, at place) written {
	if w, isKnown := h.origins[v].at(at); isKnown {
		return w
	}
	switch {
	case v.Kind == yamldoc.Scalar && strings.Contains(v.Text, "\n") && fitsBlock(v.Text):
		return blockScalar(v.Text, '|', at.indent+h.step)
	case v.Kind <= yamldoc.Scalar:
		return written{head: h.scalar(v, 0, false)}
	case h.goesOnOneLine(v, at):
		return written{head: h.flow(v)}
	}
	indent := at.indent + h.step
	if at.isItem {
		indent = at.indent + len("- ")
	} else if v.Kind == yamldoc.List {
		indent = at.indent + h.listStep
	}
	lines := h.entries(v, indent)
	if at.isItem {
		head, _, _ := strings.Cut(lines[1+indent:], "\n")
		return written{head, lines[1+indent+len(head):]}
	}
	return written{below: lines}
}

// entries writes the entries of a collection as a block, each after a line end.
func (h habits) entries(v *Value, indent int) string {
	var lines strings.Builder
	margin := "\n" + strings.Repeat(" ", indent)
	for _, item := range v.Items {
		lines.WriteString(margin + h.entry("", item, place{indent: indent, isItem: true}))
	}
	for _, field := range v.Fields {
		lines.WriteString(margin + h.entry(field.Key.Text, field.Value, place{indent: indent}))
	}
	return lines.String()
}

// entry writes a key or a dash with its value, from the column at which it starts.
func (h habits) entry(key string, v *Value, at place) string {
	w, lead := h.block(v, at), "-"
	if !at.isItem {
		lead = h.key(key, 0, false) + ":"
	}
	return strings.TrimRight(lead+" "+w.head, " ") + w.below
}
