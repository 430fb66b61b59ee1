package yamldoc

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Limits on one file.
const (
	MaxBytes = 4 << 20
	MaxDepth = 64
	// MaxValues bounds the keys, values and punctuation in a file, and the values after aliases are expanded.
	MaxValues        = 1_000_000
	maxExpandedBytes = 32 << 20
	// The lexer looks ahead from each tab to the end of the blank space.
	maxTabsInARow = 200
)

// File is a parsed file and the mistakes found in it so far.
type File struct {
	Path string
	// Text is the content as UTF-8 with LF line ends, however it was saved.
	Text string
	// Root is nil when the file could not be parsed.
	Root     *Node
	Problems Diagnostics
	lines    []string
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// ToText turns bytes that may start with a byte order mark into text.
func ToText(data []byte) (string, error) {
	decoded, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return string(decoded), err
}

// Parse reads one YAML document.
func Parse(path string, data []byte) *File {
	f := ReadText(path, data)
	if len(f.Problems) == 0 {
		f.Root = f.parse()
	}
	return f
}

// CheckText returns the mistake in a file that is too large or is not text, or nil.
func CheckText(path string, data []byte) error {
	if f := ReadText(path, data); len(f.Problems) > 0 {
		return f.Problems
	}
	return nil
}

// ReadText reads a file as text, without parsing it.
func ReadText(path string, data []byte) *File {
	f := &File{Path: path}
	if len(data) > MaxBytes {
		message := fmt.Sprintf("the file is larger than the limit of %d MB", MaxBytes>>20)
		f.reportAt(1, 1, message, "split it into workflows that call each other, or move long scripts into files")
		return f
	}
	text, err := ToText(data)
	if err != nil {
		f.reportAt(1, 1, "the file is not readable text: "+err.Error(), "save it as UTF-8")
		return f
	}
	// The lexer drops a tag that ends the file without a newline.
	f.Text = strings.TrimSuffix(lineEnds.Replace(text), "\n") + "\n"
	f.checkCharacters()
	return f
}

func (f *File) checkCharacters() {
	line := 1
	column := 1
	tabs := 0
	for i, r := range f.Text {
		if r == '\t' {
			tabs++
		} else if r != ' ' {
			tabs = 0
		}
		switch {
		case tabs > maxTabsInARow:
			f.reportAt(line, column, fmt.Sprintf("more than %d tabs stand in a row", maxTabsInARow), "remove them")
			return
		case r == '\n':
			line, column = line+1, 0
		case r == utf8.RuneError && !strings.HasPrefix(f.Text[i:], "\uFFFD"):
			f.reportAt(line, column, "the file is not in UTF-8: this character is in another encoding", "save it as UTF-8")
			return
		case r == 0:
			f.reportAt(line, column, "the file holds a NUL byte: it is binary, or UTF-16 without a byte order mark", "save it as UTF-8")
			return
		}
		column++
	}
}

// Whole returns the file's text as one value.
func (f *File) Whole() *Node {
	return &Node{Kind: Scalar, Quoted: true, Line: 1, Column: 1, Text: f.Text}
}
