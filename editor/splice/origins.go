package splice

import (
	"strings"

	"sluice/templates/yamldoc"
)

// origin is the source of a value under a key of a block map.
type origin struct {
	text   string
	indent int
}

// noteOrigins notes the source of each value that has no anchor or alias in it, and reports whether s has none.
func (r *rewriter) noteOrigins(s *syntax, v *Value) (isPlain bool) {
	isPlain = s.alias == ""
	values := fieldsOf(v)
	for i, e := range s.entries {
		value := values[e.key]
		if s.kind == yamldoc.List && i < len(v.Items) {
			value = v.Items[i]
		}
		if value == nil || !r.noteOrigins(e.value, value) {
			isPlain = false
			continue
		}
		from := e.mark
		if e.value.anchor != "" {
			isPlain, from = false, r.wordEnd(e.value.start)
		}
		if s.isBlock() && s.kind == yamldoc.Map && value.Kind != yamldoc.Null {
			to := e.value.end
			if !r.sameLine(from, to) {
				to = r.lineEnd(to)
			}
			r.origins[value] = origin{string(r.source[from:to]), s.indent}
		}
	}
	return isPlain
}

// at returns the source as it would stand under another key.
func (o origin) at(to place) (w written, isKnown bool) {
	if o.text == "" || to.isItem {
		return w, false
	}
	lines := strings.Split(o.text, "\n")
	for i, line := range lines[1:] {
		if line != "" {
			lines[i+1] = strings.Repeat(" ", to.indent) + strings.TrimPrefix(line, strings.Repeat(" ", o.indent))
		}
	}
	w.head = strings.TrimSpace(lines[0])
	if len(lines) > 1 {
		// Drop a comment on the first line: it would swallow any comment that the new place has there.
		w.head, _, _ = strings.Cut(" "+w.head, " #")
		w.head = strings.TrimSpace(w.head)
		w.below = "\n" + strings.Join(lines[1:], "\n")
	}
	return w, true
}
