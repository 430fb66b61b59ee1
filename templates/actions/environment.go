package actions

import (
	"slices"
	"strings"

	"sluice/templates/convert"
	"sluice/templates/yamldoc"
)

// environment is a list of variables, in which a later one hides an earlier one of its name. It is never changed.
type environment struct {
	name  string
	value value
	at    *node
	// isShared is set for a variable that stands in the workflow's own env.
	isShared bool
	outer    *environment
}

func (e *environment) find(name string) *environment {
	for e != nil && !strings.EqualFold(e.name, name) {
		e = e.outer
	}
	return e
}

// get is unknown for a variable that is not there, since an action or a script's own file may have set it.
func (e *environment) get(name string) value {
	if found := e.find(name); found != nil {
		return found.value
	}
	return value{}
}

// own returns the variables that a step has to be given itself, in the order of their definitions.
func (e *environment) own() (found []*environment) {
	seen := map[string]bool{}
	for ; e != nil; e = e.outer {
		if !seen[e.name] && !e.isShared {
			found = append(found, e)
		}
		seen[e.name] = true
	}
	slices.Reverse(found)
	return found
}

// withEnv returns the environment with the variables under a map's env.
func (s scope) withEnv(parent *node) *environment {
	env, source := s.env, parent.Get("env")
	if source != nil && source.Kind == yamldoc.Scalar {
		s.LeaveOut(parent, "env", "its names are known only in a run")
		return env
	}
	if s.exceeds(parent.Key("env"), len(source.Entries()), mostVariables, "variables") {
		return env
	}
	for _, field := range s.Map(parent, "env").Entries() {
		if name := field.Key.Text; !convert.IsIdentifier(name) {
			s.LeaveOut(source, name, "a variable's name has only letters, digits and _")
		} else {
			env = &environment{name: name, value: s.fill(s.Text(source, name)), at: field.Key, outer: env}
		}
	}
	return env
}

// shareEnv writes the workflow's env. What only a step's shell can work out is left to each step.
func (r *reader) shareEnv() *environment {
	env := scope{reader: r, env: &environment{name: "CI", value: known("true"), at: r.from}}.withEnv(r.from)
	shared := convert.Map(r.from)
	for _, variable := range env.own() {
		var written string
		if written, variable.isShared = variable.value.template(); variable.isShared {
			convert.Add(shared, variable.name, convert.Text(variable.at, written))
		}
	}
	convert.Set(r.root, "env", shared)
	return env
}
