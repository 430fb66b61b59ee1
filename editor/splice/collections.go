package splice

import (
	"slices"
	"strings"

	"sluice/templates/yamldoc"
)

// plan says what becomes of a collection's entries.
type plan struct {
	// kept holds, for each entry of the source that stays, the value that it has and the one that it is to have.
	kept map[*entry][2]*Value
	// added holds the new entries after each kept one, and under nil those that come first. An item has no key.
	added   map[*entry][]yamldoc.Field
	renamed map[*entry]string
}

// collection edits a map or list entry by entry. If no entry stays, it does nothing and returns false.
func (r *rewriter) collection(s *syntax, have, want *Value) bool {
	p := plan{map[*entry][2]*Value{}, map[*entry][]yamldoc.Field{}, map[*entry]string{}}
	if s.kind == yamldoc.Map {
		r.planMap(&p, s, have, want)
	} else if len(s.entries) == len(have.Items) {
		planList(&p, s, have.Items, want.Items)
	}
	first := slices.IndexFunc(s.entries, func(e *entry) bool { _, stays := p.kept[e]; return stays })
	if first < 0 {
		return false
	}
	only := r.only
	r.only = ""
	r.removeLeading(s, first)
	r.insertBefore(s, s.entries[first], p.added[nil])
	for i, last := first, s.entries[first]; i < len(s.entries); i++ {
		e := s.entries[i]
		values, stays := p.kept[e]
		if !stays {
			r.remove(s, i, last, p)
			continue
		}
		if name, ok := p.renamed[e]; ok {
			r.edit(e.keyStart, e.keyEnd, r.habits.key(name, r.at(e.keyStart), s.isFlow()))
		}
		last = e
		if values[0] != nil && (only == "" || only == e.key) {
			r.value(s, e, values[0], values[1])
		}
		r.insertAfter(s, i, p.added[e])
	}
	return true
}

func planList(p *plan, s *syntax, have, want []*Value) {
	pairs := PairItems(have, want)
	// An entry cannot move, so a list whose order has changed is rewritten place by place.
	if !isInOrder(pairs, len(want)) {
		pairs = map[int]int{}
	}
	var last *entry
	i := 0
	for j, item := range want {
		paired, isPaired := pairs[j]
		if isPaired {
			i = paired
		}
		// A new item takes the place of one that goes, if there is any before the next item that stays.
		if !isPaired && i >= nextPaired(pairs, j, len(want), len(have)) {
			p.added[last] = append(p.added[last], yamldoc.Field{Value: item})
			continue
		}
		last = s.entries[i]
		p.kept[last] = [2]*Value{have[i], item}
		i++
	}
}

func isInOrder(pairs map[int]int, count int) bool {
	previous := -1
	for j := range count {
		if i, isPaired := pairs[j]; isPaired {
			if i < previous {
				return false
			}
			previous = i
		}
	}
	return true
}

// nextPaired returns the old index of the first paired item from j on, or fallback if there is none.
func nextPaired(pairs map[int]int, j, count, fallback int) int {
	for ; j < count; j++ {
		if i, isPaired := pairs[j]; isPaired {
			return i
		}
	}
	return fallback
}

func (r *rewriter) planMap(p *plan, s *syntax, have, want *Value) {
	byKey, byPlace := make(map[string]*entry, len(s.entries)), map[[2]int]string{}
	for _, e := range s.entries {
		byKey[e.key] = e
	}
	for _, field := range have.Fields {
		byPlace[[2]int{field.Key.Line, field.Key.Column}] = field.Key.Text
	}
	merge, values := byKey["<<"], fieldsOf(have)
	inherited, keepsMerge := r.inherited(merge, have, byKey)
	var last *entry
	if keepsMerge && hasKeysOf(want, inherited) {
		p.kept[merge] = [2]*Value{}
		if merge == s.entries[0] {
			last = merge
		}
	} else {
		inherited = Map()
	}
	comesThrough := fieldsOf(inherited)
	for _, field := range want.Fields {
		key := field.Key.Text
		if was, isOld := byPlace[[2]int{field.Key.Line, field.Key.Column}]; isOld && byKey[was] != nil && was != key {
			p.renamed[byKey[was]] = key
			key = was
		}
		if e := byKey[key]; e != nil && e != merge {
			p.kept[e] = [2]*Value{values[key], field.Value}
			last = e
		} else if !Equal(comesThrough[key], field.Value) {
			p.added[last] = append(p.added[last], field)
		}
	}
}

// inherited returns the entries that a merge key will bring, and whether it can stay.
func (r *rewriter) inherited(merge *entry, have *Value, own map[string]*entry) (*Value, bool) {
	all := Map()
	if merge == nil {
		return all, false
	}
	sources := []*entry{merge}
	if merge.value.kind == yamldoc.List {
		sources = merge.value.entries
	}
	seen := map[string]bool{}
	for _, from := range sources {
		target := r.anchors[from.value.alias]
		if r.gone[from.value.alias] || target != nil && target.Kind != yamldoc.Map {
			return all, false
		}
		if target == nil {
			// The merged map is written in place of an alias, and stays as it is.
			isOwn := func(field yamldoc.Field) bool { return own[field.Key.Text] != nil }
			target = &Value{Fields: slices.DeleteFunc(slices.Clone(have.Fields), isOwn)}
		}
		for _, field := range target.Fields {
			if !seen[field.Key.Text] {
				seen[field.Key.Text] = true
				all.Fields = append(all.Fields, field)
			}
		}
	}
	return all, true
}

// lead returns the start of the comment lines that stand right above an entry and in its column. The file's own header is no entry's.
func (r *rewriter) lead(s *syntax, e *entry) int {
	own := r.lineStart(e.start)
	for at := own; at > 0; at = r.lineStart(at - 1) {
		if indent, rest := r.line(r.lineStart(at - 1)); indent != s.indent || !strings.HasPrefix(rest, "#") {
			return at
		}
	}
	return own
}

// tail returns the start of the line after an entry, and after the comments that are indented as part of it.
func (r *rewriter) tail(s *syntax, e *entry) int {
	at := r.lineEnd(e.value.end) + 1
	for at < len(r.source) {
		if indent, rest := r.line(at); indent <= s.indent || !strings.HasPrefix(rest, "#") {
			break
		}
		at = r.lineEnd(at) + 1
	}
	return at
}

func (r *rewriter) isBlankLine(start int) bool {
	_, rest := r.line(start)
	return rest == ""
}

func (r *rewriter) followsBlankLine(start int) bool {
	return start > 0 && r.isBlankLine(r.lineStart(start-1))
}

func (r *rewriter) removeLeading(s *syntax, first int) {
	if first == 0 {
		return
	}
	for _, e := range s.entries[:first] {
		r.forget(e.value)
	}
	if s.isFlow() && r.hasOwnLine(s.entries[0]) && r.hasOwnLine(s.entries[first-1]) {
		r.edit(r.lineStart(s.entries[0].start), r.lineEnd(s.entries[first-1].value.end)+1, "")
		return
	}
	if s.isFlow() || !r.startsLine(s.body) {
		r.edit(s.entries[0].start, s.entries[first].start, "")
		return
	}
	for i := range first {
		from, to := r.lines(s, i)
		for to < len(r.source) && r.isBlankLine(to) {
			to = r.lineEnd(to) + 1
		}
		r.edit(from, to, "")
	}
}

// lines returns the lines of a block's entry. The comment above it is its own, unless it could be a heading for the next entry too.
func (r *rewriter) lines(s *syntax, i int) (from, to int) {
	e := s.entries[i]
	from, to = r.lineStart(e.start), r.tail(s, e)
	if i+1 == len(s.entries) || to < r.lineStart(s.entries[i+1].start) {
		from = r.lead(s, e)
	}
	return from, to
}

// remove takes out an entry that comes after one that stays.
func (r *rewriter) remove(s *syntax, i int, lastKept *entry, p plan) {
	e := s.entries[i]
	r.forget(e.value)
	switch {
	case !s.isFlow():
		from, to := r.lines(s, i)
		if r.followsBlankLine(from) && (i+1 == len(s.entries) || r.isBlankLine(to)) {
			from = r.lineStart(from - 1)
		}
		r.edit(from, to, "")
	case r.hasOwnLine(e) && r.hasOwnLine(lastKept):
		r.edit(r.lineStart(e.start), r.lineEnd(e.value.end)+1, "")
		if comma, has := r.comma(lastKept); has && i+1 == len(s.entries) && len(p.added[lastKept]) == 0 {
			if _, endsInComma := r.comma(e); !endsInComma {
				r.edit(comma, comma+1, "")
			}
		}
	case slices.ContainsFunc(s.entries[i:], func(later *entry) bool { _, stays := p.kept[later]; return stays }):
		r.edit(e.start, s.entries[i+1].start, "")
	default:
		r.edit(lastKept.value.end, e.value.end, "")
	}
}

func (r *rewriter) comma(e *entry) (at int, has bool) {
	at = r.spaces(e.value.end)
	return at, r.at(at) == ','
}

// hasOwnLine reports whether an entry of a flow collection shares its lines with nothing but its comma and its comment.
func (r *rewriter) hasOwnLine(e *entry) bool {
	at, hasComma := r.comma(e)
	if hasComma {
		at = r.spaces(at + 1)
	}
	return r.gently && r.startsLine(e.start) && (r.at(at) == '\n' || r.at(at) == '#')
}

func (r *rewriter) written(s *syntax, field yamldoc.Field, like *entry) string {
	switch {
	case s.isFlow() && field.Key == nil:
		return r.habits.flow(field.Value)
	case s.isFlow():
		return r.habits.key(field.Key.Text, 0, true) + ": " + r.habits.flow(field.Value)
	case field.Key == nil:
		return r.entry("", field.Value, place{s.indent, true, like.value})
	// If every entry is a map, as under nodes, a new entry is written in the style of its neighbour.
	case s.indent > 0 && field.Value.Kind == yamldoc.Map && s.holdsOnlyMaps():
		return r.entry(field.Key.Text, field.Value, place{s.indent, false, like.value})
	default:
		return r.entry(field.Key.Text, field.Value, place{indent: s.indent})
	}
}

// holdsOnlyMaps reports whether every entry's value is a map or an alias.
func (s *syntax) holdsOnlyMaps() bool {
	return !slices.ContainsFunc(s.entries, func(e *entry) bool { return e.value.kind != yamldoc.Map && e.value.alias == "" })
}

// separator is what stands between two entries of a flow collection.
func (r *rewriter) separator(e *entry) string {
	if r.startsLine(e.start) {
		return ",\n" + string(r.source[r.lineStart(e.start):e.start])
	}
	return ", "
}

func (r *rewriter) insertBefore(s *syntax, e *entry, fields []yamldoc.Field) {
	for _, field := range fields {
		switch text, margin := r.written(s, field, e), strings.Repeat(" ", s.indent); {
		case s.isFlow():
			r.edit(e.start, e.start, text+r.separator(e))
		case !r.startsLine(s.body):
			r.edit(e.start, e.start, text+"\n"+margin)
		default:
			at := r.lead(s, e)
			r.edit(at, at, margin+text+"\n"+r.gap(s, 1))
		}
	}
}

func (r *rewriter) insertAfter(s *syntax, i int, fields []yamldoc.Field) {
	e := s.entries[i]
	_, hasComma := r.comma(e)
	for j, field := range fields {
		switch text := r.written(s, field, e); {
		case !s.isFlow():
			at := r.tail(s, e) - 1
			r.edit(at, at, "\n"+r.gap(s, max(i, 1))+strings.Repeat(" ", s.indent)+text)
		case !r.hasOwnLine(e):
			r.edit(e.value.end, e.value.end, r.separator(e)+text)
		default:
			if j == 0 && !hasComma {
				r.edit(e.value.end, e.value.end, ",")
			}
			if hasComma || j+1 < len(fields) {
				text += ","
			}
			r.edit(r.lineEnd(e.value.end), r.lineEnd(e.value.end), r.separator(e)[1:]+text)
		}
	}
}

// gap returns a blank line if there is one before a block's entry.
func (r *rewriter) gap(s *syntax, i int) string {
	if i < len(s.entries) && r.followsBlankLine(r.lead(s, s.entries[i])) {
		return "\n"
	}
	return ""
}
