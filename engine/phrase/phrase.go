// Package phrase words lists, reasons, inputs and lengths of time in the same way on every surface.
package phrase

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"sluice/expr"
	"sluice/templates"
)

// Elapsed words a length of time as exactly as a person cares for.
func Elapsed(d time.Duration) string {
	switch {
	case d < 100*time.Millisecond:
		return fmt.Sprint(max(d, 0).Milliseconds(), "ms")
	case d < time.Minute:
		return fmt.Sprintf("%.1fs", d.Seconds())
	default:
		return templates.Duration(d.Round(time.Second)).String()
	}
}

// List words up to three names, and counts the rest.
func List(names []string) string {
	const most = 3
	switch last := len(names) - 1; {
	case len(names) > most:
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	case last > 0:
		return strings.Join(names[:last], ", ") + " and " + names[last]
	default:
		return strings.Join(names, "")
	}
}

// Sentence puts a text on one line, cuts it short if it is long, and ends it with a full stop.
func Sentence(text string) string {
	const longest = 300
	text = strings.Join(strings.Fields(text), " ")
	if short := fmt.Sprintf("%.*s", longest, text); short != text {
		return short + "…"
	}
	if strings.HasSuffix(text, "?") || strings.HasSuffix(text, "!") {
		return text
	}
	return strings.TrimSuffix(text, ".") + "."
}

// Because returns a reason as the end of a sentence, or "" if there is none.
func Because(reason string) string {
	if reason == "" {
		return ""
	}
	return ": " + reason
}

// Inputs gives each input a line, with at most some characters of its value. Quotes keep a value from passing for another line.
func Inputs(inputs expr.Values, longest int) (lines []string) {
	for _, name := range slices.Sorted(maps.Keys(inputs)) {
		value := expr.Text(inputs[name])
		short := fmt.Sprintf("%.*s", longest, value)
		isCut := short != value
		if short == "" || strings.ContainsFunc(short, unicode.IsControl) {
			short = strconv.Quote(short)
		}
		if isCut {
			short += "…"
		}
		lines = append(lines, name+" = "+short)
	}
	return lines
}

// With words the values that a person filled in, to follow what the person did. It returns "" for none.
func With(values expr.Values) string {
	if len(values) == 0 {
		return ""
	}
	return " with " + strings.Join(Inputs(values, 200), ", ")
}
