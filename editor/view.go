package editor

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"sluice/editor/splice"
	"sluice/expr"
	"sluice/policies"
	"sluice/templates"
	"sluice/templates/convert"
	"sluice/templates/yamldoc"
)

// View is a draft as an editor draws it.
type View struct {
	File      string    `json:"file"`
	Kind      Kind      `json:"kind"`
	Version   int64     `json:"version"`
	Exists    bool      `json:"exists"`
	Changed   bool      `json:"changed"`
	RenameTo  string    `json:"rename_to,omitempty"`
	Deleted   bool      `json:"deleted,omitempty"`
	Unpushed  *Unpushed `json:"unpushed,omitempty"`
	Positions Positions `json:"positions"`
	Event     *Event    `json:"event,omitempty"`
	Proposal  *Proposal `json:"proposal,omitempty"`
	// Brings lists the files that a commit adds with it.
	Brings []string `json:"brings,omitempty"`
	// Broken says that the text is not YAML. Value, Graph and Inputs are then those of the last text that was.
	Broken      bool               `json:"broken"`
	Value       json.RawMessage    `json:"value,omitempty"`
	IDs         *Identity          `json:"ids,omitempty"`
	Graph       *templates.Graph   `json:"graph,omitempty"`
	Inputs      []templates.Prompt `json:"inputs"`
	Diagnostics []Mistake          `json:"diagnostics"`
	// Breaches holds the paths that break an invariant. Each is among the diagnostics too.
	Breaches []policies.Breach `json:"breaches"`
	// Foreign says that it is an agent-spine file, and Notices what means something else than it did there.
	Foreign bool             `json:"foreign,omitempty"`
	Notices []convert.Notice `json:"notices,omitempty"`
}

// Mistake is a diagnostic with the path of the value that it is in.
type Mistake struct {
	yamldoc.Diagnostic
	Path splice.Path `json:"path"`
}

// reading is one file of a project, checked with the project file and the policies.
type reading struct {
	doc      *splice.Document
	workflow *templates.Workflow
	loader   *templates.Loader
	rules    *policies.Set
	breaches []policies.Breach
	problems yamldoc.Diagnostics
}

func failure(file string, err error) yamldoc.Diagnostics {
	return yamldoc.Diagnostics{{File: file, Line: 1, Column: 1, Message: err.Error()}}
}

// readProject reads the project file and the policies, and then the workflows in some files.
func readProject(files templates.Source, workflows func() []string) (r reading) {
	var err error
	if r.loader, err = templates.NewLoader(files); err == nil {
		r.rules, err = policies.Load(files, r.loader)
	}
	if err != nil {
		return reading{problems: failure(templates.ProjectDir, err)}
	}
	for _, file := range workflows() {
		// The name must not be ambiguous either.
		if _, err = r.loader.Path(templates.NameOf(file)); err == nil {
			r.workflow, err = r.loader.Load(file)
		}
		if err != nil {
			r.problems = append(r.problems, failure(file, err)...)
		} else {
			r.breaches = r.rules.Prove(r.workflow, r.loader).Breaches
		}
	}
	r.problems = append(r.problems, r.loader.Problems()...)
	return r
}

// checkText checks a text as one of a project's files.
func checkText(files templates.Source, file, text string) reading {
	return readProject(templates.Overlay{Source: files, Files: map[string][]byte{file: append([]byte{}, text...)}}, func() []string {
		if kind, _ := KindOf(file); kind == Workflow {
			return []string{file}
		}
		return nil
	})
}

// readText also keeps its document. Without one, the text is not YAML.
func readText(files templates.Source, file, text string) reading {
	r := checkText(files, file, text)
	r.doc, _ = splice.Open(file, text) // Its mistakes are among the problems.
	return r
}

// mistakes returns a file's own mistakes. Those of other files are theirs to show.
func (r reading) mistakes(file string) []Mistake {
	mistakes, pathAt := []Mistake{}, func(int, int) splice.Path { return splice.Path{} }
	if r.doc != nil && len(r.problems) > 0 {
		pathAt = r.doc.PathAt()
	}
	for _, problem := range r.problems {
		if problem.File == file || problem.File == templates.ProjectDir {
			mistakes = append(mistakes, Mistake{problem, pathAt(problem.Line, problem.Column)})
		}
	}
	return mistakes
}

func (r reading) graph() *templates.Graph { return cmp.Or(r.workflow, &templates.Workflow{}).Graph() }

// forecasts says what policy will decide before each node in a mode. An empty mode means the workflow's own.
func (r reading) forecasts(mode templates.Mode) map[string]policies.Forecast {
	forecasts := map[string]policies.Forecast{}
	if r.workflow == nil {
		return forecasts
	}
	run := policies.RunContext{Mode: cmp.Or(mode, r.workflow.Mode, r.loader.Project.Mode, templates.Hybrid)}
	for _, n := range r.workflow.Order {
		forecasts[n.ID] = r.rules.Forecast(r.workflow, n, run)
	}
	return forecasts
}

// Name is something that an expression can read.
type Name struct {
	Name string `json:"name"`
	Type string `json:"type"`
}

// scopeAt returns the names that an expression can read under a key of the node with an address.
func scopeAt(w *templates.Workflow, address, key string) *expr.Type {
	id, rest, _ := strings.Cut(address, "/")
	n := w.Nodes[id]
	if n == nil || !n.IsGroup() || n.Called == nil {
		return w.Scope(n, key)
	}
	// A group's keys that a workflow has too are read as a workflow's are.
	if rest != "" || yamldoc.HasKey[templates.Workflow](key) {
		return scopeAt(n.Called, rest, key)
	}
	return w.Scope(n, key)
}

// names lists what can follow a path, in an expression under a key of the node with an address.
func (r reading) names(node, key string, path []string) []Name {
	names := []Name{}
	if r.workflow == nil {
		return names
	}
	scope := scopeAt(r.workflow, node, key)
	for _, step := range path {
		if scope = scope.Fields[step]; scope == nil {
			return names
		}
	}
	for _, name := range slices.Sorted(maps.Keys(scope.Fields)) {
		names = append(names, Name{name, string(scope.Fields[name].Kind)})
	}
	return names
}
