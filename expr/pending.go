package expr

import (
	"slices"
	"strings"
)

// Pending stands in for a value that is not known yet, such as one that an approver has still to fill in.
// In a template, an expression that reads a Pending is not evaluated. It gives another Pending, which holds the expression as written.
type Pending string

// pending returns the stand-in for a program's result, if the program reads a Pending.
// The stand-in also names the values that the program reads and that are known, so that it hides nothing from a reader.
func (p *Program) pending(env map[string]any) (standIn Pending, isPending bool) {
	if !slices.ContainsFunc(p.Reads, func(read Read) bool { return holdsPending(valueAt(env, read.Path)) }) {
		return "", false
	}
	var known []string
	for _, read := range p.Reads {
		value := valueAt(env, read.Path)
		if _, isUnknown := value.(Pending); !isUnknown {
			known = append(known, strings.Join(read.Path, ".")+" = "+Text(value))
		}
	}
	text := p.Source
	if known != nil {
		slices.Sort(known)
		text += ", where " + strings.Join(slices.Compact(known), " and ")
	}
	return Pending(Open + " " + text + " " + Close), true
}

func holdsPending(value any) bool {
	switch v := value.(type) {
	case Pending:
		return true
	case []any:
		return slices.ContainsFunc(v, holdsPending)
	case map[string]any:
		for _, field := range v {
			if holdsPending(field) {
				return true
			}
		}
	}
	return false
}
