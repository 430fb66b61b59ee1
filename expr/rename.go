package expr

import (
	"slices"
	"strconv"
	"strings"

	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser/lexer"
	"github.com/expr-lang/expr/parser/utils"
)

// RenameNodes rewrites each read of a node, or of its callback, that has a new name, and leaves the rest of an expression as it is.
func RenameNodes(source string, names map[string]string) string {
	tokens, err := lexer.Lex(file.NewSource(source))
	if err != nil {
		return source
	}
	text := []rune(source)
	isDot := func(i int) bool { return i >= 0 && tokens[i].Is(lexer.Operator, ".", "?.") }
	// The last read is rewritten first, so that the offsets of the others stay right.
	for i := len(tokens) - 3; i >= 0; i-- {
		if !tokens[i].Is(lexer.Identifier, "nodes", "callbacks") || isDot(i-1) {
			continue
		}
		name := i + 2
		if isDot(i+1) && tokens[name].Is(lexer.Bracket, "[") {
			name++
		}
		read := tokens[name]
		renamed := names[read.Value]
		from := read.From
		switch {
		case renamed == "":
			continue
		case read.Kind == lexer.String && tokens[name-1].Is(lexer.Bracket, "["):
			renamed = string(text[from]) + renamed + string(text[from])
		case !isDot(name - 1):
			continue
		case !utils.IsValidIdentifier(renamed):
			// nodes.old becomes nodes["new-name"], and nodes?.old becomes nodes?.["new-name"].
			renamed = "[" + strconv.Quote(renamed) + "]"
			if tokens[name-1].Value == "." {
				from = tokens[name-1].From
			}
		}
		text = slices.Replace(text, from, read.To, []rune(renamed)...)
	}
	return string(text)
}

// RenameNodesInTemplate is RenameNodes for each ${{ }} of a text.
func RenameNodesInTemplate(text string, names map[string]string) string {
	var out strings.Builder
	for {
		before, rest, _ := strings.Cut(text, Open)
		end := closingBraces(rest)
		if end < 0 {
			return out.String() + text
		}
		out.WriteString(before + Open + RenameNodes(rest[:end], names))
		text = rest[end:]
	}
}
