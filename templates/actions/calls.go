package actions

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// call settles what a simple command does with each of its words, and with its input.
func (t *tracer) call(args []*syntax.Word, p place) {
	var words []argument
	for _, arg := range args {
		// These change nothing about what is run.
		if text := textOf(arg); text != "--" && (len(words) > 0 || text != "command" && text != "builtin") {
			own := p
			t.arguments[arg] = &own
			words = append(words, argument{arg, text, &own})
		}
	}
	if len(words) == 0 {
		return
	}
	if isWholeCommand(words[0].word) {
		words[0].at.isCode = true
	}
	switch program, rest := words[0].text, words[1:]; program {
	case "eval", "trap":
		for _, word := range rest {
			word.at.isCode = true
		}
	case "read", "mapfile", "readarray":
		t.read(program, rest, p.input)
		return
	case "echo", "printf", "cat", "basename", "dirname":
		output := p.output
		if program == "printf" && len(rest) > 1 && rest[0].text == "-v" {
			output = t.variable(rest[1].text)
		}
		for _, word := range rest {
			word.at.text = output
		}
	}
	markNames(words)
	if t.markScripts(words) {
		t.code.takes(p.input)
	}
	// Any program may be a filter, as tee and tr are.
	p.output.takes(p.input)
}

// An argument is a word of a command, with its text as textOf gives it.
type argument struct {
	word *syntax.Word
	text string
	at   *place
}

// read records which variables are given a command's input.
func (t *tracer) read(program string, words []argument, input *sink) {
	t.variable(map[bool]string{true: "REPLY", false: "MAPFILE"}[program == "read"]).takes(input)
	for i, word := range words {
		if i > 0 && words[i-1].text == "-p" {
			continue // It is the prompt.
		}
		word.at.isCode = true
		t.variable(word.text).takes(input)
	}
}

// markNames marks the words that a builtin takes for a variable's name.
func markNames(words []argument) {
	for i, word := range words[1:] {
		if program := words[0].text; program == "unset" || words[i].text == "-v" && slices.Contains([]string{"[", "test", "printf"}, program) {
			word.at.isCode = true
		}
	}
}

// isWholeCommand reports whether a first word may be meant as a command line. One in quotes, or a path, only names a program.
func isWholeCommand(word *syntax.Word) bool {
	return !strings.Contains(textOf(word), "/") && !slices.ContainsFunc(word.Parts, func(part syntax.WordPart) bool {
		_, isSingle := part.(*syntax.SglQuoted)
		_, isDouble := part.(*syntax.DblQuoted)
		return isSingle || isDouble
	})
}

func isProcess(word *syntax.Word) bool {
	_, is := word.Parts[0].(*syntax.ProcSubst)
	return is
}

// expanded stands for a value or an expansion.
const expanded = "\x00"

// textOf returns a word without its quotes and backslashes.
func textOf(word *syntax.Word) string {
	var text strings.Builder
	for i := 0; word != nil && i < len(word.Parts); i++ {
		switch part := word.Parts[i].(type) {
		case *syntax.Lit:
			text.WriteString(strings.ReplaceAll(part.Value, `\`, ""))
		case *syntax.SglQuoted:
			text.WriteString(part.Value)
		case *syntax.DblQuoted:
			text.WriteString(textOf(&syntax.Word{Parts: part.Parts}))
		case *syntax.ParamExp:
			text.WriteString(expanded)
			if part.Param != nil && (part.Param.Value == "SHELL" || part.Param.Value == "BASH") {
				text.WriteString("/sh") // Each is the path of a shell.
			}
		default:
			text.WriteString(expanded)
		}
	}
	return mark().ReplaceAllString(text.String(), expanded)
}
