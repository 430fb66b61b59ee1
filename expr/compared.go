package expr

import (
	"slices"
	"strings"

	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser/lexer"
)

// Rename gives the new name for an old one, or "" if it stays. With keepsOld, the old name still stands for something else.
type Rename func(old string) (name string, keepsOld bool)

// RenameCompared changes the names that an expression compares a field with, as in `step.id == "a"`, `step.id in ["a"]`
// and `"a" in checks.passed`. An empty field stands for every field of the object. Where the old name is kept, both names match.
func RenameCompared(source, object, field string, rename Rename) string {
	tokens, err := lexer.Lex(file.NewSource(source))
	if err != nil {
		return source
	}
	c := &comparisons{text: []rune(source), tokens: tokens, rename: rename}
	for i := range tokens {
		isRead := c.is(i, lexer.Identifier, object) && c.is(i+1, lexer.Operator, ".") && !c.is(i-1, lexer.Operator, ".", "?.")
		if isRead && c.is(i+2, lexer.Identifier) && (field == "" || tokens[i+2].Value == field) {
			c.renameAfter(i, i+2)
			c.renameBefore(i, i+2)
		}
	}
	// The last edit is made first, so that the offsets of the others stay right.
	slices.SortFunc(c.edits, func(a, b replacement) int { return b.from - a.from })
	for _, edit := range c.edits {
		c.text = slices.Replace(c.text, edit.from, edit.to, []rune(edit.text)...)
	}
	return string(c.text)
}

type replacement struct {
	from, to int
	text     string
}

// comparisons gathers the edits to one expression. Its methods take indexes into tokens.
type comparisons struct {
	text   []rune
	tokens []lexer.Token
	rename Rename
	edits  []replacement
}

func (c *comparisons) is(i int, kind lexer.Kind, values ...string) bool {
	return i >= 0 && i < len(c.tokens) && c.tokens[i].Is(kind, values...)
}

// source returns the text from one token to another, both included.
func (c *comparisons) source(first, last int) string {
	return string(c.text[c.tokens[first].From:c.tokens[last].To])
}

func (c *comparisons) replace(first, last int, text string) {
	c.edits = append(c.edits, replacement{from: c.tokens[first].From, to: c.tokens[last].To, text: text})
}

// renamed returns the new name for the token of a string, in the same quotes, or "" if there is none.
func (c *comparisons) renamed(i int) (literal string, keepsOld bool) {
	if !c.is(i, lexer.String) {
		return "", false
	}
	name, keepsOld := c.rename(c.tokens[i].Value)
	if name == "" {
		return "", false
	}
	quote := string(c.text[c.tokens[i].From])
	return quote + name + quote, keepsOld
}

// renameAfter handles the comparisons that start with the field, whose tokens are those from first to last.
func (c *comparisons) renameAfter(first, last int) {
	operator := last + 1
	if c.is(operator, lexer.Operator, "==", "!=") {
		c.renameEquality(operator+1, operator, c.source(first, last), first, operator+1)
		return
	}
	if c.is(operator, lexer.Operator, "not") {
		operator++
	}
	if !c.is(operator, lexer.Operator, "in") || !c.is(operator+1, lexer.Bracket, "[") {
		return
	}
	for i := operator + 2; c.is(i, lexer.String) || c.is(i, lexer.Operator, ","); i++ {
		if literal, keepsOld := c.renamed(i); keepsOld {
			c.replace(i, i, c.source(i, i)+", "+literal)
		} else if literal != "" {
			c.replace(i, i, literal)
		}
	}
}

// renameBefore handles the comparisons that end with the field.
func (c *comparisons) renameBefore(first, last int) {
	operator := first - 1
	if c.is(operator, lexer.Operator, "==", "!=") {
		c.renameEquality(operator-1, operator, c.source(first, last), operator-1, last)
		return
	}
	if !c.is(operator, lexer.Operator, "in") {
		return
	}
	name := operator - 1
	joint := " || "
	if c.is(name, lexer.Operator, "not") {
		name--
		joint = " && "
	}
	if literal, keepsOld := c.renamed(name); keepsOld {
		both := []string{c.source(name, last), literal + " " + c.source(name+1, last)}
		c.replace(name, last, "("+strings.Join(both, joint)+")")
	} else if literal != "" {
		c.replace(name, name, literal)
	}
}

// renameEquality renames the string in a comparison with == or !=, whose tokens are those from first to last.
func (c *comparisons) renameEquality(name, operator int, field string, first, last int) {
	literal, keepsOld := c.renamed(name)
	if literal == "" {
		return
	}
	if !keepsOld {
		c.replace(name, name, literal)
		return
	}
	membership := " in ["
	if c.tokens[operator].Value == "!=" {
		membership = " not in ["
	}
	c.replace(first, last, field+membership+c.source(name, name)+", "+literal+"]")
}
