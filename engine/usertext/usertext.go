// Package usertext checks and cleans text that comes from people or from other systems, before it is stored.
package usertext

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"sluice/engine/errs"
)

// Limits on the texts that people attach to runs.
const (
	MaxNoteBytes = 16 << 10
	MaxKeyBytes  = 256
)

// Check refuses a text that is longer than a limit, or is not UTF-8. The error calls the text by name, as in "the comment".
func Check(name, text string, limit int) error {
	if len(text) > limit {
		return errs.Invalidf("%s is longer than the limit of %d bytes", name, limit)
	}
	if !utf8.ValidString(text) || strings.ContainsRune(text, 0) {
		return errs.Invalidf("%s is not UTF-8 text", name)
	}
	return nil
}

// Storable makes a text fit for both databases. PostgreSQL refuses NUL, and bytes that are not UTF-8.
func Storable(text string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "\x00", "")
}

// Reason makes the text of an error fit to be stored as the reason for something: storable, and at most 500 characters.
func Reason(text string) string { return Storable(fmt.Sprintf("%.500s", text)) }
