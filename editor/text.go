package editor

import (
	"strings"
	"unicode/utf16"

	"github.com/aymanbagabas/go-udiff"
)

// TextChange replaces a stretch of text. Its offsets count UTF-16 units, as a browser's do.
type TextChange struct {
	From   int    `json:"from"`
	To     int    `json:"to"`
	Insert string `json:"insert"`
}

// Update leads from one version of a draft's text to the next.
type Update struct {
	// Client is set for what was typed, so that the tab which typed it knows it for its own.
	Client  string       `json:"client,omitempty"`
	Changes []TextChange `json:"changes"`
}

func units(text string) (count int) {
	for _, r := range text {
		count += utf16.RuneLen(r)
	}
	return count
}

// advance returns the length in bytes of the first so many units of text, or -1 if no character ends there.
func advance(text string, count int) int {
	for i, r := range text {
		if count == 0 {
			return i
		}
		count -= utf16.RuneLen(r)
	}
	if count != 0 {
		return -1
	}
	return len(text)
}

func applyChanges(text string, changes []TextChange) (string, error) {
	var out strings.Builder
	done := 0
	for _, change := range changes {
		kept := advance(text, change.From-done)
		dropped := advance(text[max(kept, 0):], change.To-change.From)
		if kept < 0 || dropped < 0 || strings.ContainsRune(change.Insert, '\r') {
			return "", refuse("the changes do not fit the text")
		}
		out.WriteString(text[:kept] + change.Insert)
		text, done = text[kept+dropped:], change.To
	}
	return out.String() + text, nil
}

// changesBetween finds the runs of lines that differ, and trims from each run the characters that are the same at its start and end.
func changesBetween(before, after string) []TextChange {
	changes := []TextChange{}
	at := 0
	counted := 0
	for _, edit := range udiff.Lines(before, after) {
		old, text := []rune(before[edit.Start:edit.End]), []rune(edit.New)
		at += units(before[counted:edit.Start])
		from := at
		at += units(before[edit.Start:edit.End])
		counted = edit.End
		for len(old) > 0 && len(text) > 0 && old[0] == text[0] {
			from += utf16.RuneLen(old[0])
			old = old[1:]
			text = text[1:]
		}
		for len(old) > 0 && len(text) > 0 && old[len(old)-1] == text[len(text)-1] {
			old, text = old[:len(old)-1], text[:len(text)-1]
		}
		changes = append(changes, TextChange{from, from + units(string(old)), string(text)})
	}
	return changes
}
