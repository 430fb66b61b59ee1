package actions

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"sluice/lazy"

	"mvdan.cc/sh/v3/syntax"
)

// A mark stands in a script for a value, while the script is parsed to see how that place is quoted.
var mark = lazy.Regexp(`SLUICE_MARK_(\d+)_`)

var errIsCode = errors.New("a ${{ }} stands where its value would be run as code, or where no variable can")

// Scripts are parsed recursively, so deep ones are not.
const longestScript = 64 << 10

// walk calls visit with each part of a script, after the parts that hold it.
func walk(script string, visit func(stack []syntax.Node)) error {
	if len(script) > longestScript {
		return errors.New("the script is too long to be rewritten")
	}
	file, err := syntax.NewParser(syntax.KeepComments(true)).Parse(strings.NewReader(script), "")
	if err != nil {
		return errors.New("the script cannot be read as bash")
	}
	var stack []syntax.Node
	syntax.Walk(file, func(n syntax.Node) bool {
		if n == nil {
			stack = stack[:len(stack)-1]
		} else {
			stack = append(stack, n)
			visit(stack)
		}
		return true
	})
	return nil
}

func sourceOf(script string, n syntax.Node) string {
	end := min(int(n.End().Offset()), len(script))
	return script[min(int(n.Pos().Offset()), end):end]
}

// splice writes a script with its constants in place, as GitHub would, and a variable for each other value.
func splice(parts []value, variableOf func(value) string) (string, error) {
	var marked strings.Builder
	for i, part := range parts {
		text, isConstant := part.known.(string)
		if !isConstant {
			marked.WriteString("SLUICE_MARK_" + strconv.Itoa(i) + "_")
			continue
		}
		if mark().MatchString(text) || hasExpression(text) {
			return "", errIsCode
		}
		marked.WriteString(text)
	}
	script := marked.String()
	if !mark().MatchString(script) {
		return script, nil
	}
	places, err := placesOfMarks(script)
	if err != nil {
		return "", err
	}
	for _, found := range mark().FindAllString(script, -1) {
		p, isPlaced := places[found]
		if !isPlaced {
			return "", errIsCode
		}
		if p.text != nil && p.text.through != "" {
			return "", fmt.Errorf("%w (it gets there through the variable %.80s)", errIsCode, p.text.through)
		}
		if p.text != nil && p.text.isRun {
			return "", errIsCode
		}
	}
	return mark().ReplaceAllStringFunc(script, func(found string) string {
		i, _ := strconv.Atoi(mark().FindStringSubmatch(found)[1]) // The pattern allows only digits.
		return strings.Replace(places[found].form, "%s", variableOf(parts[i]), 1)
	}), nil
}

// placesOfMarks leaves out a mark that is escaped, or that is not in one piece of text.
func placesOfMarks(script string) (map[string]place, error) {
	t, places := newTracer(), map[string]place{}
	err := walk(script, func(stack []syntax.Node) {
		p := t.visit(stack)
		switch leaf := stack[len(stack)-1].(type) {
		case *syntax.Lit, *syntax.SglQuoted, *syntax.Comment:
			source := sourceOf(script, leaf)
			for _, at := range mark().FindAllStringIndex(source, -1) {
				if !strings.HasSuffix(source[:at[0]], `\`) {
					places[source[at[0]:at[1]]] = p
				}
			}
		}
	})
	t.code.markRun("")
	return places, err
}
