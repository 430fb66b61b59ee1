package catalog

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// step is a node that installs or checks. Needs may name several.
type step struct{ ID, Needs, Action, Script string }

func (s step) is(job string) bool { return s.ID == job || strings.HasSuffix(s.ID, "_"+job) }

// steps are written into the built-in entries, which call the exported methods.
type steps []step

// fit is what a built-in entry is told about a repository.
type fit struct {
	Name, Branch string
	Languages    []string
	Steps        steps
	cache        cache
	repository   Repository
}

const conflictsCheck = `# Add a check like this one that runs your tests.
if git grep -nE '^(<{7}|>{7}) '; then echo 'Unsettled merge conflicts.'; exit 1; fi`

// fitTo finds the steps for one language. If only is "", it finds them for every language that the repository uses.
func fitTo(r Repository, only string) fit {
	f := fit{Branch: strconv.Quote(cmp.Or(r.Branch, "main")), repository: r}
	var chosen []language
	for _, l := range languages {
		// A Makefile beside a language most likely runs the same checks again.
		if l.name == only || only == "" && r.has(l.markers...) && (l.name != "make" || chosen == nil) {
			chosen = append(chosen, l)
			f.Languages = append(f.Languages, l.title)
		}
	}
	for _, l := range chosen {
		f.cache = f.cache.plus(l.cache(r))
		for _, s := range l.steps(r) {
			if len(chosen) > 1 {
				s.ID = l.name + "_" + s.ID
				if s.Needs != "" {
					s.Needs = l.name + "_" + s.Needs
				}
			}
			f.Steps = append(f.Steps, s)
		}
	}
	if chosen == nil {
		f.Steps = steps{{"conflicts", "", "check", conflictsCheck}}
	}
	return f
}

// Tested is the steps with one that runs the tests, which the project has to define if none is known.
func (f fit) Tested() steps {
	if slices.ContainsFunc(f.Steps, func(s step) bool { return s.is("test") }) {
		return f.Steps
	}
	return append(slices.Clone(f.Steps), step{"test", "", "capability", "test"})
}

// RunTests is the action of a node that runs all the tests, and what they need but for installing.
func (f fit) RunTests() string {
	var scripts []string
	for _, s := range f.Steps {
		if i := slices.IndexFunc(f.Steps, func(other step) bool { return other.ID == s.Needs && other.is("build") }); s.is("test") && i >= 0 {
			scripts = append(scripts, f.Steps[i].Script, s.Script)
		} else if s.is("test") {
			scripts = append(scripts, s.Script)
		}
	}
	if scripts == nil {
		return "capability: test"
	}
	return action("check", scripts...)
}

// Update is the action of a node that raises the dependencies.
func (f fit) Update() string {
	if commands := updates(f.repository); commands != nil {
		return action("run", commands...) + "\n    idempotent: true"
	}
	return "capability: update_dependencies"
}

func action(key string, scripts ...string) string {
	script := strings.Join(scripts, "\n")
	if strings.Contains(script, "\n") {
		script = "|\n      " + strings.ReplaceAll(script, "\n", "\n      ")
	}
	return key + ": " + script
}

// Only keeps the steps that do one of some jobs, such as install.
func (all steps) Only(jobs ...string) steps {
	return slices.DeleteFunc(slices.Clone(all), func(s step) bool { return !slices.ContainsFunc(jobs, s.is) })
}

// Checks leaves out installing, for a workflow that has done it earlier.
func (all steps) Checks() (checks steps) {
	for _, s := range all {
		if strings.HasSuffix(s.Needs, "install") {
			s.Needs = ""
		}
		if !s.is("install") {
			checks = append(checks, s)
		}
	}
	return checks
}

// IDs lists the steps, as the value of needs.
func (all steps) IDs() string {
	ids := make([]string, len(all))
	for i, s := range all {
		ids[i] = s.ID
	}
	return "[" + strings.Join(ids, ", ") + "]"
}

// Nodes writes the steps, which follow the node after and send their failures to the node back. Either may be "".
func (all steps) Nodes(after, back string) string {
	var out strings.Builder
	for _, s := range all {
		fmt.Fprintf(&out, "\n  %s:", s.ID)
		if needs := cmp.Or(s.Needs, after); needs != "" {
			fmt.Fprintf(&out, "\n    needs: %s", needs)
		}
		fmt.Fprintf(&out, "\n    %s", action(s.Action, s.Script))
		if s.Action == "run" {
			out.WriteString("\n    idempotent: true")
		}
		if back != "" {
			fmt.Fprintf(&out, "\n    transitions:\n      - {on: failure, to: %s, max: 3}", back)
		}
	}
	return out.String()
}
