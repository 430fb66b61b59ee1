package splice

import (
	"strings"

	"sluice/templates/yamldoc"
)

// syntax is where a value stands in the source. The YAML library's positions are right only for keys, so the source,
// which that library has accepted, is scanned again. A slip here costs a refused edit, since every result is proved.
type syntax struct {
	kind yamldoc.Kind
	// start is before the anchor and tag, body after them, and end after the last character of the value.
	start, body, end int
	anchor, alias    string
	// style is the first character of a quoted or block scalar, or of a flow collection; otherwise 0.
	style byte
	// indent is the column of a block collection's keys or dashes.
	indent  int
	entries []*entry
}

// entry is a key with its value, or an item of a list.
type entry struct {
	key string
	// mark is just after the colon or dash, where there is one.
	start, keyStart, keyEnd, mark int
	value                         *syntax
}

func (s *syntax) isFlow() bool        { return s.style == '{' || s.style == '[' }
func (s *syntax) isBlockScalar() bool { return s.style == '|' || s.style == '>' }
func (s *syntax) isBlock() bool       { return s.kind > yamldoc.Scalar && !s.isFlow() }

// source is text with LF line ends, of which the last ends the text.
type source string

func (t source) at(i int) byte {
	if i < len(t) {
		return t[i]
	}
	return '\n'
}

func isBlank(c byte) bool { return c == ' ' || c == '\t' || c == '\n' }

func (t source) lineStart(i int) int { return strings.LastIndexByte(string(t[:i]), '\n') + 1 }
func (t source) column(i int) int    { return i - t.lineStart(i) }

func (t source) lineEnd(i int) int {
	if i >= len(t) {
		return len(t)
	}
	return i + strings.IndexByte(string(t[i:]), '\n')
}

func (t source) sameLine(from, to int) bool { return !strings.Contains(string(t[from:to]), "\n") }

// startsLine reports whether only indentation stands before i.
func (t source) startsLine(i int) bool {
	for i > 0 && t[i-1] == ' ' {
		i--
	}
	return i == 0 || t[i-1] == '\n'
}

// line returns the indentation and the rest of the line that starts at i.
func (t source) line(i int) (indent int, rest string) {
	whole := string(t[i:t.lineEnd(i)])
	return len(whole) - len(strings.TrimLeft(whole, " ")), strings.TrimSpace(whole)
}

// skip passes blank space and comments.
func (t source) skip(i int) int {
	for i < len(t) && (isBlank(t[i]) || t[i] == '#') {
		if t[i] == '#' {
			i = t.lineEnd(i)
		}
		i++
	}
	return i
}

func (t source) isDash(i int) bool { return t.at(i) == '-' && isBlank(t.at(i+1)) }

func (t source) isOver(i int) bool {
	isMarker := strings.HasPrefix(string(t[i:]), "---") || strings.HasPrefix(string(t[i:]), "...")
	return i == len(t) || isMarker && isBlank(t.at(i+3)) && (i == 0 || t[i-1] == '\n')
}

func (t source) wordEnd(i int) int {
	for !isBlank(t.at(i)) && !strings.ContainsRune(",[]{}", rune(t[i])) {
		i++
	}
	return i
}

func (t source) quotedEnd(i int) int {
	quote := t[i]
	for i++; i < len(t); i++ {
		if quote == '"' && t[i] == '\\' || quote == '\'' && t[i] == '\'' && t.at(i+1) == '\'' {
			i++
		} else if t[i] == quote {
			break
		}
	}
	return min(i+1, len(t))
}

// plainEnd finds the end of a plain scalar's part on one line.
func (t source) plainEnd(i int, inFlow bool) (end int) {
	isStop := func(c byte) bool { return inFlow && strings.IndexByte(",[]{}", c) >= 0 }
	for end = i; t.at(i) != '\n' && !isStop(t[i]); i++ {
		if t[i] == ':' && (isBlank(t.at(i+1)) || isStop(t.at(i+1))) || t[i] == '#' && i > 0 && isBlank(t[i-1]) {
			break
		}
		if !isBlank(t[i]) {
			end = i + 1
		}
	}
	return end
}

func (t source) spaces(i int) int {
	for t.at(i) == ' ' || t.at(i) == '\t' {
		i++
	}
	return i
}

// key reads the start of a block map's entry, or returns nil.
func (t source) key(i int) *entry {
	e := &entry{start: i}
	for t.at(i) == '&' || t.at(i) == '!' {
		i = t.spaces(t.wordEnd(i))
	}
	switch e.keyStart = i; t.at(i) {
	case '"', '\'':
		e.keyEnd = t.quotedEnd(i)
	case '[', '{', '|', '>', '#', '\n':
		return nil
	default:
		e.keyEnd = t.plainEnd(i, false)
	}
	if colon := t.spaces(e.keyEnd); t.at(colon) == ':' && isBlank(t.at(colon+1)) {
		e.key, e.mark = t.keyText(e), colon+1
		return e
	}
	return nil
}

func (t source) keyText(e *entry) string {
	text := string(t[e.keyStart:e.keyEnd])
	if text == "" || text[0] != '"' && text[0] != '\'' {
		return text
	}
	if !strings.ContainsAny(text[1:len(text)-1], `\'`) {
		return text[1 : len(text)-1]
	}
	if root := yamldoc.Parse("", []byte(text)).Root; root != nil {
		return root.Text
	}
	return text
}

func (t source) document() *syntax {
	i := t.skip(0)
	for t.at(i) == '%' {
		i = t.skip(t.lineEnd(i))
	}
	if strings.HasPrefix(string(t[i:]), "---") && t.isOver(i) {
		return t.block(i+3, -1, false)
	}
	return t.block(i, -1, false)
}

// property reads an anchor or a tag into s, and reports whether there is one at i.
func (t source) property(s *syntax, i int) bool {
	if t.at(i) != '&' && t.at(i) != '!' {
		return false
	}
	if s.start == s.end {
		s.start = i
	}
	s.end = t.wordEnd(i)
	if t[i] == '&' {
		s.anchor = string(t[i+1 : s.end])
	}
	s.body = s.end
	return true
}

// block reads the value that follows a colon or a dash at mark, in a collection with the given indentation.
func (t source) block(mark, outer int, afterKey bool) *syntax {
	s := &syntax{start: mark, body: mark, end: mark}
	for {
		i := t.skip(s.end)
		onKeysLine := afterKey && t.sameLine(mark, i)
		if t.isOver(i) || !t.sameLine(mark, i) && t.column(i) <= outer && (t.column(i) < outer || !afterKey || !t.isDash(i)) {
			return s
		}
		isCollection := !onKeysLine && (t.isDash(i) || t.key(i) != nil)
		if !isCollection && t.property(s, i) {
			continue
		}
		s.body = i
		if s.start == s.end {
			s.start = i
		}
		switch {
		case isCollection:
			t.collection(s)
		case t[i] == '|' || t[i] == '>':
			t.blockScalar(s, outer)
		default:
			t.inline(s, outer, false)
		}
		return s
	}
}

func (t source) collection(s *syntax) {
	s.kind, s.indent = yamldoc.Map, t.column(s.body)
	if t.isDash(s.body) {
		s.kind = yamldoc.List
	}
	for i := s.body; !t.isOver(i) && t.column(i) == s.indent && t.isDash(i) == (s.kind == yamldoc.List); i = t.skip(s.end) {
		e := &entry{start: i, mark: i + 1}
		if s.kind == yamldoc.Map {
			if e = t.key(i); e == nil {
				return
			}
		}
		e.value = t.block(e.mark, s.indent, s.kind == yamldoc.Map)
		s.entries, s.end = append(s.entries, e), e.value.end
	}
}

func (t source) blockScalar(s *syntax, outer int) {
	s.kind = yamldoc.Scalar
	s.style = t[s.body]
	s.end = t.wordEnd(s.body)
	header := string(t[s.body:s.end])
	if digit := strings.IndexAny(header, "123456789"); digit >= 0 {
		s.indent = max(outer, 0) + int(header[digit]-'0')
	}
	for i := t.lineEnd(s.body) + 1; i < len(t); i = t.lineEnd(i) + 1 {
		indent, rest := t.line(i)
		if rest != "" && s.indent == 0 && indent > outer {
			s.indent = indent
		}
		if rest != "" && indent < max(s.indent, outer+1) {
			return
		}
		if rest != "" || strings.Contains(header, "+") {
			s.end = t.lineEnd(i)
		}
	}
}

// inline reads an alias, a flow collection, or a scalar that is quoted or plain.
func (t source) inline(s *syntax, outer int, inFlow bool) {
	switch i := s.body; t[i] {
	case '*':
		s.end = t.wordEnd(i)
		s.alias = string(t[i+1 : s.end])
	case '[', '{':
		t.flow(s)
	case '"', '\'':
		s.kind = yamldoc.Scalar
		s.style = t[i]
		s.end = t.quotedEnd(i)
	default:
		s.kind, s.end = yamldoc.Scalar, t.plainEnd(i, inFlow)
		for {
			next := s.end + len(t[s.end:]) - len(strings.TrimLeft(string(t[s.end:]), " \t\n"))
			if t.sameLine(s.end, next) || t.isOver(next) || !inFlow && t.column(next) <= outer || t.plainEnd(next, inFlow) == next {
				return
			}
			s.end = t.plainEnd(next, inFlow)
		}
	}
}

func (t source) flowValue(mark int) *syntax {
	s := &syntax{start: mark, body: mark, end: mark}
	i := t.skip(mark)
	for t.property(s, i) {
		i = t.skip(s.end)
	}
	if i < len(t) && !strings.ContainsRune(",]}", rune(t[i])) {
		s.body = i
		if s.start == s.end {
			s.start = i
		}
		t.inline(s, -1, true)
	}
	return s
}

func (t source) flow(s *syntax) {
	s.style = t[s.body]
	s.kind = yamldoc.List
	if s.style == '{' {
		s.kind = yamldoc.Map
	}
	i := t.skip(s.body + 1)
	for i < len(t) && t[i] != ']' && t[i] != '}' {
		e := &entry{start: i, mark: i, value: t.flowValue(i)}
		if s.kind == yamldoc.Map {
			e.keyStart = e.value.body
			e.keyEnd = e.value.end
			e.mark = e.value.end
			if colon := t.skip(e.keyEnd); t.at(colon) == ':' {
				e.mark = colon + 1
			}
			e.key, e.value = t.keyText(e), t.flowValue(e.mark)
		}
		s.entries = append(s.entries, e)
		if i = max(t.skip(e.value.end), i+1); t.at(i) == ',' {
			i = t.skip(i + 1)
		}
	}
	s.end = min(i+1, len(t))
}
