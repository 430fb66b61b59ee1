package expr

import (
	"slices"
	"strings"
)

// Pending stands in for a value that is not known yet, such as one that an approver has still to fill in.
// In a template, an expression that reads a Pending is not evaluated. It gives another Pending, which holds the expression as written.
type Pending string

// mayBePendingName marks an environment. No expression can name it.
const mayBePendingName = " may be pending"

// AllowPending says that an environment may hold a Pending, and returns the environment.
// No other is searched for one, since that takes a pass over every value that is read.
func AllowPending(env map[string]any) map[string]any {
	env[mayBePendingName] = true
	return env
}

// pending returns the stand-in for a program's result, if the program reads a Pending.
// The stand-in also names the values that the program reads and that are known, so that it hides nothing from a reader.
func (p *Program) pending(env map[string]any) (standIn Pending, isPending bool) {
	isPendingRead := func(read Read) bool { return holdsPending(valueAt(env, read.Path)) }
	if env[mayBePendingName] == nil || !slices.ContainsFunc(p.Reads, isPendingRead) {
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
