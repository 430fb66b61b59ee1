package artifacts

import (
	"html"
	"strings"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/text/runes"

	"sluice/lazy"
)

// Test runners write what XML does not allow: control characters, references to them, and a bare &.
// So these are hidden from the XML decoder as private-use characters, and only the texts that are kept are decoded, here.

const firstStandIn = 0x10FF00

var hideIllegalRunes = runes.Map(func(r rune) rune {
	switch {
	case r == '&' || isControl(r):
		return firstStandIn + r
	case r == '\uFFFE' || r == '\uFFFF':
		return ' '
	default:
		return r
	}
})

func isControl(r rune) bool { return r < ' ' && r != '\n' && r != '\t' && r != '\r' }

func revealRune(r rune) rune {
	if r >= firstStandIn && r <= firstStandIn+'&' {
		return r - firstStandIn
	}
	return r
}

var markup = lazy.Regexp(`(?s)<!\[CDATA\[.*?(\]\]>|$)|<[^>]*>|&(amp|lt|gt|quot|apos|#[0-9]{1,7}|#x[0-9A-Fa-f]{1,6});`)

// decodeText turns an attribute's value, or the XML inside an element, into its text.
func decodeText(raw string) string {
	raw = strings.Map(revealRune, raw)
	if !strings.ContainsAny(raw, "&<") {
		return raw
	}
	return markup().ReplaceAllStringFunc(raw, func(found string) string {
		if text, isData := strings.CutPrefix(found, "<![CDATA["); isData {
			return strings.TrimSuffix(text, "]]>")
		}
		if found[0] == '<' {
			return ""
		}
		return html.UnescapeString(found)
	})
}

// withoutControls removes colours, and the control characters that neither a terminal nor a database should get.
func withoutControls(text string) string {
	if strings.Contains(text, "\x1b") {
		text = ansi.Strip(text)
	}
	return strings.Map(func(r rune) rune {
		if isControl(r) || r == '\r' {
			return -1
		}
		return r
	}, text)
}
