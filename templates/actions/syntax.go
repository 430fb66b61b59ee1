package actions

import (
	"slices"
	"strconv"
	"strings"

	"sluice/lazy"
)

// An expression of more terms than this is left to a capability, which also bounds the parser's depth.
const mostTerms = 400

// term is a part of one of GitHub's expressions.
type term struct {
	// form is "literal", "name", "call", "." or an operator.
	form     string
	name     string
	literal  any
	operands []*term
}

var (
	token = lazy.Regexp(`^\s*('(?:[^']|'')*'|-?\d+(?:\.\d+)?(?:[eE][-+]?\d+)?|[A-Za-z_][\w-]*|[=!<>]=|&&|\|\||[!<>()\[\].,*])`)
	// operators holds the binary ones, the loosest first.
	operators = [][]string{{"||"}, {"&&"}, {"==", "!="}, {"<", "<=", ">", ">="}}
)

type parser struct {
	tokens []string
	failed bool
}

// parse returns nil for text that is no expression.
func parse(text string) *term {
	p := &parser{}
	for rest := strings.TrimSpace(text); rest != ""; {
		match := token().FindStringSubmatch(rest)
		if match == nil || len(p.tokens) == mostTerms {
			return nil
		}
		p.tokens, rest = append(p.tokens, match[1]), rest[len(match[0]):]
	}
	t := p.binary(0)
	if !p.failed && len(p.tokens) == 0 {
		return t
	}
	return nil
}

func (p *parser) next() (text string) {
	if p.failed = p.failed || len(p.tokens) == 0; p.failed {
		return ""
	}
	text, p.tokens = p.tokens[0], p.tokens[1:]
	return text
}

func (p *parser) accept(choices ...string) string {
	if p.failed || len(p.tokens) == 0 || !slices.Contains(choices, p.tokens[0]) {
		return ""
	}
	return p.next()
}

func (p *parser) expect(text string) { p.failed = p.next() != text || p.failed }

func (p *parser) binary(level int) *term {
	if level == len(operators) {
		return p.unary()
	}
	left := p.binary(level + 1)
	for operator := p.accept(operators[level]...); operator != ""; operator = p.accept(operators[level]...) {
		left = &term{form: operator, operands: []*term{left, p.binary(level + 1)}}
	}
	return left
}

func (p *parser) unary() *term {
	if p.accept("!") != "" {
		return &term{form: "!", operands: []*term{p.unary()}}
	}
	t := p.primary()
	for opener := p.accept(".", "["); opener != ""; opener = p.accept(".", "[") {
		key := &term{form: "literal"}
		if opener == "." {
			key.literal = p.next()
		} else {
			key = p.binary(0)
			p.expect("]")
		}
		t = &term{form: ".", operands: []*term{t, key}}
	}
	return t
}

func (p *parser) primary() *term {
	text := p.next()
	number, err := strconv.ParseFloat(text, 64)
	switch {
	case text == "(":
		defer p.expect(")")
		return p.binary(0)
	case strings.HasPrefix(text, "'"):
		return &term{form: "literal", literal: strings.ReplaceAll(text[1:len(text)-1], "''", "'")}
	case err == nil:
		return &term{form: "literal", literal: number}
	case strings.EqualFold(text, "true"), strings.EqualFold(text, "false"):
		return &term{form: "literal", literal: strings.EqualFold(text, "true")}
	case text == "null":
		return &term{form: "literal"}
	case text == "" || strings.ContainsAny(text[:1], "=!<>&|)[].,*"):
		p.failed = true
	case p.accept("(") != "":
		call := &term{form: "call", name: strings.ToLower(text)}
		for !p.failed && p.accept(")") == "" {
			if len(call.operands) > 0 {
				p.expect(",")
			}
			call.operands = append(call.operands, p.binary(0))
		}
		return call
	}
	return &term{form: "name", name: strings.ToLower(text)}
}

// asksForStatus reports whether a condition does without the success() that is otherwise implied.
func (t *term) asksForStatus() bool {
	return t != nil && (t.calls("success") || t.calls("failure") || t.calls("always") || t.calls("cancelled"))
}

func (t *term) calls(name string) bool {
	return t.form == "call" && t.name == name || slices.ContainsFunc(t.operands, func(inner *term) bool { return inner.calls(name) })
}

var interpolation = lazy.Regexp(`(?s)\$\{\{((?:'[^']*'|[^'])*?)\}\}`)

// split returns the texts around each ${{ }}, and what is inside each.
func split(text string) (texts, expressions []string) {
	from := 0
	for _, at := range interpolation().FindAllStringSubmatchIndex(text, -1) {
		texts = append(texts, text[from:at[0]])
		expressions = append(expressions, strings.TrimSpace(text[at[2]:at[3]]))
		from = at[1]
	}
	return append(texts, text[from:]), expressions
}

// bare returns a condition without the ${{ }} that it may have around it.
func bare(condition string) string {
	if texts, expressions := split(strings.TrimSpace(condition)); len(expressions) == 1 && texts[0]+texts[1] == "" {
		return expressions[0]
	}
	return strings.TrimSpace(condition)
}
