// Package policies turns the facts about a step into a verdict: allow, ask or deny.
package policies

import (
	_ "embed"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/google/jsonschema-go/jsonschema"

	"sluice/expr"
	"sluice/templates"
	"sluice/templates/yamldoc"
)

// Stage is when a rule applies.
type Stage string

// The stages.
const (
	Before Stage = "before"
	After  Stage = "after"
)

// Choices implements yamldoc.Enum.
func (Stage) Choices() []string { return []string{"before", "after"} }

// Effect is what a rule decides.
type Effect string

// The effects.
const (
	Allow Effect = "allow"
	Ask   Effect = "ask"
	Deny  Effect = "deny"
)

// Choices lists the effects, loosest first.
func (Effect) Choices() []string { return []string{"allow", "ask", "deny"} }

// StricterThan compares two effects. Every effect is stricter than none.
func (e Effect) StricterThan(other Effect) bool {
	return slices.Index(e.Choices(), string(e)) > slices.Index(e.Choices(), string(other))
}

// File is one file under .sluice/policies.
//
//nolint:lll // A struct tag cannot be wrapped.
type File struct {
	Rules      []*Rule            `json:"rules,omitempty" jsonschema:"The strictest matching rule decides. With none, the mode does."`
	Invariants []*Invariant       `json:"invariants,omitempty" jsonschema:"What is proved of every workflow before it starts."`
	Windows    map[string]*Window `json:"windows,omitempty" jsonschema:"Stretches of time, such as a freeze. A rule reads windows.NAME, which is true during it."`
}

// AdviseKey implements yamldoc.KeyAdvisor.
func (*File) AdviseKey(key string) (string, bool) {
	return "", strings.HasPrefix(key, "x-")
}

// Rule is one line of policy.
type Rule struct {
	yamldoc.Origin
	Name      string               `json:"name" jsonschema:"Shown in requests and in the event log."`
	Stage     Stage                `json:"stage,omitempty" jsonschema:"Before a step (default), or after it and before anything follows."`
	When      *templates.Condition `json:"when" jsonschema:"The condition under which the rule applies."`
	Then      Effect               `json:"then" jsonschema:"What happens to the step."`
	Reason    string               `json:"reason,omitempty" jsonschema:"Shown to the person who is asked."`
	Approvers templates.Names      `json:"approvers,omitempty" jsonschema:"People or groups who may answer. Default: anyone."`

	// foreseeable holds the parts of When that are known before the step runs.
	foreseeable []*expr.Program
	// parts returns all the parts of When. Only a forecast needs them.
	parts func() []*expr.Program
}

// Set is the policy of one project.
type Set struct {
	rules      []*Rule
	invariants []*Invariant
	windows    map[string]*Window
	project    *templates.Project
}

// all returns the project's rules, and after them the built-in ones.
func (s *Set) all() []*Rule { return slices.Concat(s.rules, builtin().Modes, builtin().Guardrails) }

type builtinFile struct {
	Modes      []*Rule `json:"modes"`
	Guardrails []*Rule `json:"guardrails"`
	Paths      struct {
		Protected []string `json:"protected"`
		Tests     []string `json:"tests"`
		Manifests []string `json:"manifests"`
	} `json:"paths"`
}

//go:embed builtin.yaml
var builtinSource []byte

var builtin = sync.OnceValue(func() *builtinFile {
	b := &builtinFile{}
	f := yamldoc.Parse("builtin.yaml", builtinSource)
	f.Decode("the built-in policy", f.Root, b)
	for _, rule := range slices.Concat(b.Modes, b.Guardrails) {
		rule.compile(f, factsType)
	}
	if len(f.Problems) > 0 {
		panic(f.Problems)
	}
	return b
})

// Load reads the project's policy files. Their mistakes go to the loader's Problems.
func Load(source templates.Source, loader *templates.Loader) (*Set, error) {
	paths, err := source.List(templates.PoliciesDir)
	if err != nil {
		return nil, err
	}
	set := &Set{project: loader.Project, windows: map[string]*Window{}}
	rules := names{}
	invariants := names{}
	windows := names{}
	fileOf, windowsType := map[*Rule]*yamldoc.File{}, expr.Object("window", nil)
	for _, path := range paths {
		f, err := loader.Open(path)
		if err != nil {
			return nil, err
		}
		var file File
		if f.Root != nil {
			f.Decode("the policy file", f.Root, &file)
		}
		for _, rule := range file.Rules {
			rule.check(f, rules)
			fileOf[rule] = f
		}
		for _, invariant := range file.Invariants {
			invariant.check(f, invariants)
		}
		for _, entry := range f.Root.Get("windows").Entries() {
			name := entry.Key.Text
			windows.add(f, entry.Key, "a window")
			file.Windows[name].check(f, entry.Key)
			set.windows[name] = file.Windows[name]
			windowsType.Fields[name] = expr.Boolean
		}
		set.rules = append(set.rules, file.Rules...)
		set.invariants = append(set.invariants, file.Invariants...)
	}
	// A rule can read the windows of any file.
	scope := factsType.With(map[string]*expr.Type{"windows": windowsType})
	for _, rule := range set.rules {
		rule.compile(fileOf[rule], scope)
	}
	return set, nil
}

// names maps each name to the file and line that define it.
type names map[string]string

func (defined names) add(f *yamldoc.File, at *yamldoc.Node, what string) {
	if at == nil || at.Kind != yamldoc.Scalar {
		return
	}
	switch place, taken := defined[at.Text]; {
	case at.Text == "" || isOwnName(at.Text):
		const hint = "names that start with mode/, guardrail/, approval/ or invariant/ are Sluice's own"
		f.Report(at, fmt.Sprintf("%s cannot be named %q", what, at.Text), hint)
	case taken:
		f.Report(at, fmt.Sprintf("there is already %s named %q", what, at.Text), "see "+place+", and rename one")
	default:
		defined[at.Text] = fmt.Sprintf("%s:%d", f.Path, at.Line)
	}
}

// isOwnName reports whether a rule's name is one of Sluice's, and no project's.
func isOwnName(name string) bool {
	prefixes := []string{"mode/", "guardrail/", "approval/", invariantPrefix}
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

func (r *Rule) check(f *yamldoc.File, defined names) {
	if !r.Source.CanBeMap() {
		return
	}
	for _, key := range []string{"name", "when", "then"} {
		if !r.Has(key) {
			f.Report(r.Source, "the rule has no "+key, "every rule has name, when and then")
		}
	}
	defined.add(f, r.Source.Get("name"), "a rule")
	if r.Has("approvers") && (len(r.Approvers) == 0 || r.Then == Allow || r.Then == Deny) {
		f.Report(r.Source.Key("approvers"), "approvers does nothing here", "it needs at least one name, and then: ask")
	}
}

func (r *Rule) compile(f *yamldoc.File, scope *expr.Type) {
	if r.Stage == "" {
		r.Stage = Before
	}
	r.When.Compile(f, scope)
	if r.When == nil || r.When.Program == nil {
		return
	}
	r.parts = sync.OnceValue(func() []*expr.Program { return r.When.Conjuncts(scope) })
	if r.Stage == After {
		r.foreseeable = slices.DeleteFunc(slices.Clone(r.parts()), func(part *expr.Program) bool {
			return slices.ContainsFunc(part.Reads, func(read expr.Read) bool { return dependsOnTheStep(read.Path) })
		})
		return
	}
	for _, read := range r.When.Reads {
		if path := read.Path; path[0] == "step" && len(path) > 1 && slices.Contains(resultFields, path[1]) {
			f.ReportNear(r.When.Source, read.Near, fmt.Sprintf("step.%s is not known before the step runs", path[1]), "add stage: after")
		}
	}
}

// Schema returns the JSON Schema of a policy file.
func Schema() (*jsonschema.Schema, error) {
	return templates.SchemaFor[File]("Sluice policy", Stage(""), Effect(""), Gates{})
}
