package yamldoc

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"sluice/expr"
)

const (
	// A file with more mistakes than this is not the kind of file that it was taken for.
	maxDiagnostics = 500
	excerptWidth   = 160
	longestMessage = 600
)

// Diagnostic is one mistake in a file.
type Diagnostic struct {
	File    string `json:"file"`
	Line    int    `json:"line"`
	Column  int    `json:"column"`
	Message string `json:"message"`
	Hint    string `json:"hint,omitempty"`
	// Source is the line with the mistake, cut to the part around it when it is long.
	Source string `json:"source"`
	// Caret is where the mistake is in Source, from 0.
	Caret int `json:"caret"`
}

// String renders the diagnostic with its source line and hint.
func (d Diagnostic) String() string {
	text := fmt.Sprintf("%s:%d:%d: %s", d.File, d.Line, d.Column, d.Message)
	if d.Source != "" {
		number := fmt.Sprintf("%5d", d.Line)
		text += fmt.Sprintf("\n%s | %s\n%*s | %*s^", number, d.Source, len(number), "", d.Caret, "")
	}
	if d.Hint != "" {
		text += "\n  hint: " + d.Hint
	}
	return text
}

// Diagnostics is every mistake found in one pass.
type Diagnostics []Diagnostic

// Error implements error.
func (all Diagnostics) Error() string {
	parts := make([]string, len(all))
	for i, d := range all {
		parts[i] = d.String()
	}
	return strings.Join(parts, "\n\n")
}

// Sorted orders diagnostics by place, and drops the repeats that aliases cause.
func (all Diagnostics) Sorted() Diagnostics {
	slices.SortStableFunc(all, func(a, b Diagnostic) int {
		return cmp.Or(
			cmp.Compare(a.File, b.File),
			cmp.Compare(a.Line, b.Line),
			cmp.Compare(a.Column, b.Column),
			cmp.Compare(a.Message, b.Message),
		)
	})
	return slices.Compact(all)
}

// Full reports whether further mistakes go unrecorded, so that a checker can stop looking for hints.
func (f *File) Full() bool { return len(f.Problems) >= maxDiagnostics }

// Report records a mistake at a node.
func (f *File) Report(at *Node, message, hint string) {
	if at == nil {
		f.reportAt(1, 1, message, hint)
		return
	}
	f.ReportNear(at, at.Text, message, hint)
}

// ReportError records an error whose hint follows its first semicolon.
func (f *File) ReportError(at *Node, err error) {
	message, hint, _ := strings.Cut(err.Error(), "; ")
	f.Report(at, message, hint)
}

// ReportExpr records the mistakes of an expression or template written at a node.
func (f *File) ReportExpr(at *Node, problems []expr.Error) {
	for _, problem := range problems {
		hint := problem.Hint
		if !at.Quoted && strings.Contains(f.line(at.Line), at.Text+" #") && strings.Contains(problem.Message, "EOF") {
			hint = "YAML reads # as the start of a comment; put the expression in single quotes"
		}
		f.ReportNear(at, problem.Near, problem.Message, hint)
	}
}

// ReportNear records a mistake where the text near stands inside a scalar. The parser's value
// columns are only approximate, so the text is looked up in the source.
func (f *File) ReportNear(at *Node, near, message, hint string) {
	if f.Full() {
		return
	}
	needle, _, _ := strings.Cut(near, "\n")
	needle = strings.TrimSpace(needle)
	if needle != "" {
		for line := at.Line; line <= at.Line+1+strings.Count(at.Text, "\n"); line++ {
			if column := nearestColumn(f.line(line), needle, at.Column); column > 0 {
				f.reportAt(line, column, message, hint)
				return
			}
		}
	}
	f.reportAt(at.Line, at.Column, message, hint)
}

// nearestColumn returns the column of the occurrence of needle that is nearest to column, or 0.
func nearestColumn(line, needle string, column int) int {
	best, at := 0, 1
	for {
		offset := strings.Index(line, needle)
		if offset < 0 {
			return best
		}
		at += utf8.RuneCountInString(line[:offset])
		if at >= column {
			if best == 0 || at-column <= column-best || column-best > 2 {
				return at
			}
			return best
		}
		best = at
		line, at = line[offset+len(needle):], at+utf8.RuneCountInString(needle)
	}
}

func (f *File) reportAt(line, column int, message, hint string) {
	if f.Full() {
		return
	}
	if len(f.Problems) == maxDiagnostics-1 {
		message, hint = "too many mistakes; the rest are not shown", "check that this is the right file"
	}
	line, column = max(line, 1), max(column, 1)
	source, caret := excerpt(f.line(line), column-1)
	f.Problems = append(f.Problems, Diagnostic{
		File: f.Path, Line: line, Column: column, Message: shorten(message), Hint: shorten(hint), Source: source, Caret: caret,
	})
}

func shorten(text string) string {
	if len(text) <= longestMessage {
		return text
	}
	return strings.ToValidUTF8(text[:longestMessage/2]+" … "+text[len(text)-longestMessage/2:], "")
}

func (f *File) line(number int) string {
	if f.lines == nil {
		f.lines = strings.Split(f.Text, "\n")
	}
	if number < 1 || number > len(f.lines) {
		return ""
	}
	return f.lines[number-1]
}

// excerpt returns the part of line around index, safe to print, and where index falls in it.
func excerpt(line string, index int) (string, int) {
	start := max(0, index-excerptWidth/2)
	var shown []rune
	position := 0
	for _, r := range line {
		if position >= start+excerptWidth {
			break
		}
		if position >= start {
			if unicode.IsControl(r) {
				r = ' '
			}
			shown = append(shown, r)
		}
		position++
	}
	return string(shown), min(index-start, len(shown))
}
