package actions

import (
	"slices"
	"strings"

	"sluice/lazy"

	"mvdan.cc/sh/v3/syntax"
)

// Bash runs the command in a[$(command)] wherever it takes text as arithmetic or as a variable's name.
// This file finds those places in a script.

var startsWithName = lazy.Regexp(`^(\w+)\+?=`)

// isArithmetic reports whether bash computes with a part of a node. The flags are those of a declaration.
func isArithmetic(node, part syntax.Node, flags string) bool {
	switch n := node.(type) {
	case *syntax.ArithmExp, *syntax.ArithmCmd, *syntax.LetClause, *syntax.CStyleLoop:
		return true
	case *syntax.BinaryTest:
		return slices.Contains([]syntax.BinTestOperator{syntax.TsEql, syntax.TsNeq, syntax.TsLeq, syntax.TsGeq, syntax.TsLss, syntax.TsGtr}, n.Op)
	case *syntax.ParamExp:
		return part == n.Index || n.Slice != nil && (part == n.Slice.Offset || part == n.Slice.Length)
	case *syntax.ArrayElem:
		return part == n.Index
	case *syntax.Assign:
		return part == n.Index
	case *syntax.DeclClause:
		// A reference counts too: like a number, it has whatever it is given later evaluated.
		arg, isArgument := part.(*syntax.Assign)
		return isArgument && nameGivenBy(arg) != "" && strings.ContainsAny(flags, "in")
	default:
		return false
	}
}

// isName reports whether bash reads a name from a part of a node.
func isName(node, part syntax.Node, flags string) bool {
	switch n := node.(type) {
	case *syntax.ParamExp, *syntax.Assign, *syntax.FuncDecl, *syntax.WordIter:
		_, isBare := part.(*syntax.Lit)
		return isBare
	case *syntax.UnaryTest:
		return n.Op == syntax.TsVarSet
	case *syntax.DeclClause:
		// An array that is given as one text is parsed again.
		arg, isArgument := part.(*syntax.Assign)
		return isArgument && (nameGivenBy(arg) == "" || arg.Array == nil && strings.ContainsAny(flags, "aA"))
	default:
		return false
	}
}

// flagsOf returns those of a declaration's flags that have text evaluated.
func flagsOf(declaration *syntax.DeclClause) (flags string) {
	for _, flag := range []string{"i", "n", "a", "A"} {
		if slices.ContainsFunc(declaration.Args, func(arg *syntax.Assign) bool {
			text := textOf(arg.Value)
			return arg.Name == nil && strings.HasPrefix(text, "-") && strings.Contains(text, flag)
		}) {
			flags += flag
		}
	}
	return flags
}

// nameGivenBy returns the variable of an assignment, also of one in quotes, or "" if it has no fixed one.
func nameGivenBy(assign *syntax.Assign) string {
	if assign.Name != nil {
		return assign.Name.Value
	}
	if match := startsWithName().FindStringSubmatch(textOf(assign.Value)); match != nil {
		return match[1]
	}
	return ""
}
