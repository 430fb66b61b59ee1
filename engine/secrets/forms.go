package secrets

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/url"
	"strings"
	"unicode/utf16"
)

// needlesOf returns all that gives a secret away.
func needlesOf(name, value string) (needles []needle) {
	if len(value) < MinBytes {
		return nil
	}
	// A shell drops the line break at the end of what it substitutes.
	parts := append([]part{{text: value}, {text: strings.TrimSpace(value)}}, partsOf(value)...)
	for _, part := range parts {
		if len(part.text) < MinBytes {
			continue
		}
		forms := []needle{{text: []byte(part.text)}}
		if !part.isLine {
			forms = formsOf(part.text)
		}
		for _, form := range forms {
			form.name, form.isCommon = name, part.isCommon
			needles = append(needles, form)
		}
	}
	return needles
}

// formsOf returns a text as it is, and as programs tend to print it.
func formsOf(value string) (forms []needle) {
	add := func(wraps bool, texts ...string) {
		for _, text := range texts {
			if len(text) >= shortestPart {
				forms = append(forms, needle{text: []byte(text), wraps: wraps})
			}
		}
	}
	add(false, inJSON(value)...)
	add(false, inURLs(value)...)
	// In base64, what it looks like depends on where it starts, and its first and last letters on its neighbours.
	for _, encoding := range []*base64.Encoding{base64.RawStdEncoding, base64.RawURLEncoding} {
		for shift := range 3 {
			encoded := encoding.EncodeToString([]byte("  "[:shift] + value))[(shift*8+5)/6 : (shift+len(value))*8/6]
			// The second is for a line that ends within its first letters.
			add(true, encoded, encoded[anchor-1:])
		}
	}
	return append(forms, needle{text: []byte(value)})
}

// inJSON covers the encoders that escape HTML, all that is not ASCII, slashes, or only what they must.
func inJSON(value string) (forms []string) {
	for _, escapesHTML := range []bool{true, false} {
		var quoted, ascii strings.Builder
		encoder := json.NewEncoder(&quoted)
		encoder.SetEscapeHTML(escapesHTML)
		_ = encoder.Encode(value) // A builder takes every text.
		text := quoted.String()[1 : quoted.Len()-len("\"\n")]
		for _, unit := range utf16.Encode([]rune(text)) {
			if unit < 0x80 {
				ascii.WriteByte(byte(unit))
			} else {
				fmt.Fprintf(&ascii, `\u%04x`, unit)
			}
		}
		forms = append(forms, text, ascii.String(), strings.ReplaceAll(ascii.String(), "/", `\/`))
	}
	return forms
}

// inURLs covers forms, paths and passwords, and what Python's quote and JavaScript's encodeURIComponent make.
func inURLs(value string) []string {
	strict := strings.ReplaceAll(url.QueryEscape(value), "+", "%20")
	return []string{
		url.QueryEscape(value), url.PathEscape(value), url.User(value).String(), strict, strings.ReplaceAll(strict, "%2F", "/"),
		strings.NewReplacer("%21", "!", "%27", "'", "%28", "(", "%29", ")", "%2A", "*").Replace(strict),
	}
}
