package expr

import (
	"fmt"
	"strings"
)

// The delimiters of an expression inside text.
const (
	Open  = "${{"
	Close = "}}"
)

// Template is text with ${{ }} expressions in it.
type Template struct {
	// texts[i] precedes Programs[i]; one more text ends the template.
	texts    []string
	Programs []*Program
}

// ParseTemplate checks every expression in text.
func ParseTemplate(text string, scope *Type) (*Template, []Error) {
	t := &Template{}
	var problems []Error
	for {
		before, rest, found := strings.Cut(text, Open)
		t.texts = append(t.texts, before)
		if !found {
			break
		}
		end := closingBraces(rest)
		if end < 0 {
			problems = append(problems, Error{Near: Open + rest, Message: "${{ is never closed", Hint: "end the expression with }}"})
			break
		}
		program, mistakes := Compile(strings.TrimSpace(rest[:end]), scope)
		t.Programs = append(t.Programs, program)
		problems = append(problems, mistakes...)
		text = rest[end+len(Close):]
	}
	if len(problems) > 0 {
		return nil, problems
	}
	return t, nil
}

// closingBraces finds the }} that ends an expression, passing over strings and map literals.
func closingBraces(text string) int {
	var quote byte
	depth := 0
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case quote != 0 && c == '\\' && quote != '`':
			i++
		case quote != 0:
			if c == quote {
				quote = 0
			}
		case c == '"' || c == '\'' || c == '`':
			quote = c
		case c == '{':
			depth++
		case c == '}' && depth > 0:
			depth--
		case strings.HasPrefix(text[i:], Close):
			return i
		}
	}
	return -1
}

// Whole returns the program when the template is one expression and nothing else.
func (t *Template) Whole() *Program {
	if len(t.Programs) == 1 && t.texts[0] == "" && strings.TrimSpace(t.texts[1]) == "" {
		return t.Programs[0]
	}
	return nil
}

// Value keeps the type of a template that is one expression; any other template gives a string.
func (t *Template) Value(env map[string]any) (any, error) {
	if whole := t.Whole(); whole != nil {
		return plainValue(whole, env)
	}
	return t.Render(env)
}

// Render fills the template in. A nil is an error: an empty argument is how the wrong thing gets deleted.
func (t *Template) Render(env map[string]any) (string, error) {
	var out strings.Builder
	for i, program := range t.Programs {
		value, err := plainValue(program, env)
		if err != nil {
			return "", err
		}
		if value == nil {
			return "", fmt.Errorf("%s is nil; give it a default with ??", program.Source)
		}
		out.WriteString(t.texts[i])
		out.WriteString(Text(value))
		if out.Len() > MaxValueBytes {
			return "", fmt.Errorf("%s: %w", program.Source, errTooLarge)
		}
	}
	out.WriteString(t.texts[len(t.Programs)])
	return out.String(), nil
}

func plainValue(program *Program, env map[string]any) (any, error) {
	if standIn, isPending := program.pending(env); isPending {
		return standIn, nil
	}
	value, err := program.Eval(env)
	if err != nil {
		return nil, err
	}
	value, err = Plain(value)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", program.Source, err)
	}
	return value, nil
}
