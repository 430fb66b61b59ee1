package transport

import (
	"strings"
	"unicode"
	"unicode/utf16"
)

const (
	fence     = "```"
	zeroWidth = "\u200b"
	ellipsis  = "…"
	cutShort  = "\n… cut short; the link has all of it"
)

// length counts UTF-16 units, of which a text never has fewer than characters.
func length(text string) (units int) {
	for _, r := range text {
		units += utf16.RuneLen(r)
	}
	return units
}

// escape returns what stands for a character, given the one before it.
type escape func(before, r rune) string

// fit escapes a text. If the result would be longer than limit, it is cut between two characters, and ends with mark.
func fit(text string, limit int, mark string, escape escape) string {
	var out strings.Builder
	var before rune
	used, roomForMark := 0, 0
	for _, r := range strings.ReplaceAll(text, "\r\n", "\n") {
		// These could hide or reorder what a person approves.
		if r != '\n' && r != '\t' && unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp) {
			r = unicode.ReplacementChar
		}
		escaped := escape(before, r)
		used += length(escaped)
		if used > limit {
			return out.String()[:roomForMark] + mark
		}
		out.WriteString(escaped)
		if used+length(mark) <= limit {
			roomForMark = out.Len()
		}
		before = r
	}
	return out.String()
}

// line is a text on one line.
func line(text string, limit int, escape escape) string {
	return fit(strings.Join(strings.Fields(text), " "), limit, ellipsis, escape)
}

// fenced is a text in a code block that it cannot end.
func fenced(language, text string, limit int, escape escape) string {
	start, end := fence+language+"\n", "\n"+fence
	return start + fit(strings.Trim(text, "\n"), limit-len(start+end), cutShort, func(before, r rune) string {
		if before == '`' && r == '`' {
			return zeroWidth + "`"
		}
		return escape(before, r)
	}) + end
}

func asItIs(_, r rune) string { return string(r) }
