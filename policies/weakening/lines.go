package weakening

import (
	"regexp"
	"strings"
)

// line is a line of source without its comment. A string of several lines is joined to the line that starts it.
type line struct {
	indent int
	// code is text with the insides of its strings blanked, so that nothing in them is taken for code.
	text, code string
}

// Each pattern also matches what is never closed, which keeps reading a file linear.
const (
	doubleQuoted = `"(?:\\.|[^"\\\n])*"?`
	singleQuoted = `'(?:\\.|[^'\\\n])*'?`
	character    = `'(?:\\.[^'\n]{0,8}|[^'\\\n])'`
	tripleQuoted = `(?s:""".*?(?:"""|\z)|'''.*?(?:'''|\z))`
	backQuoted   = "`[^`]*`?"
	slashComment = `//.*|(?s:/\*.*?(?:\*/|\z))`
	hashComment  = `(?:^|\B)#(?:[^\[{\n].*|$)`
)

// tokens makes a pattern for a language's strings and comments. Its first group is set for a comment.
func tokens(comment string, quoted ...string) *regexp.Regexp {
	return regexp.MustCompile(`(?m)(` + comment + `)|` + strings.Join(quoted, "|"))
}

// lines returns the lines of a file that hold code.
func (l language) lines(content string) (lines []line) {
	var text, code strings.Builder
	position := 0
	for _, match := range l.tokens.FindAllStringSubmatchIndex(content, -1) {
		text.WriteString(content[position:match[0]])
		code.WriteString(content[position:match[0]])
		position = match[1]
		if isComment := match[2] >= 0; isComment {
			continue
		}
		literal := content[match[0]:match[1]]
		text.WriteString(strings.ReplaceAll(literal, "\n", " "))
		code.WriteString(strings.Repeat(`"`, len(literal)))
	}
	text.WriteString(content[position:])
	code.WriteString(content[position:])

	texts := strings.Split(text.String(), "\n")
	for i, whole := range strings.Split(code.String(), "\n") {
		if trimmed := strings.TrimSpace(whole); trimmed != "" {
			indent := strings.Index(whole, trimmed)
			lines = append(lines, line{indent, texts[i][indent : indent+len(trimmed)], trimmed})
		}
	}
	return lines
}

func (l line) isAnnotation() bool { return len(annotations().FindString(l.code)) == len(l.code) }

// continues reports whether a line is still part of the declaration that starts at another.
func (l line) continues(declaration line) bool {
	isSameDepth := l.indent == declaration.indent
	return l.indent > declaration.indent || isSameDepth && (strings.HasPrefix(l.code, "{") || strings.HasPrefix(l.code, ")"))
}
