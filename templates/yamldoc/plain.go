package yamldoc

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
)

const (
	typedWords   = `|~|null|true|false|yes|no|on|off` // The first choice is the empty text.
	typedNumbers = `[-+]?\.inf|\.nan|[-+]?(0x[0-9a-f_]+|0o[0-7_]+|\.?\d[\d_.:-]*(e[-+]?\d+)?)`
)

var typed = regexp.MustCompile(`^(?i:` + typedWords + `|` + typedNumbers + `)$`)

// LooksTyped reports whether some YAML reader would take a text for a number, a boolean, a date or nothing.
func LooksTyped(text string) bool { return typed.MatchString(text) }

// IsOdd reports whether a character has to be escaped.
func IsOdd(r rune) bool { return !unicode.IsGraphic(r) && r != '\u200d' || r == '\u00a0' }

// CanBePlain reports whether a text can be written without quotes.
func CanBePlain(text string, inFlow bool) bool {
	switch {
	case slices.Contains([]string{"", "~", "null", "Null", "NULL", "<<", "-"}, text):
		return false
	case text != strings.TrimSpace(text), strings.ContainsFunc(text, IsOdd):
		return false
	case strings.ContainsAny(text[:1], "?:,[]{}#&*!|>'\"%@`"):
		return false
	case strings.HasPrefix(text, "- "), strings.HasPrefix(text, "---"), strings.HasPrefix(text, "..."):
		return false
	case strings.Contains(text+" ", ": "), strings.Contains(text, " #"), strings.HasSuffix(text, "<<"):
		return false
	default:
		return !inFlow || !strings.ContainsAny(text, ",[]{}:")
	}
}
