package templates

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"sluice/expr/suggest"
	"sluice/templates/yamldoc"
)

// Loader reads the files of one project, each once, and gathers their mistakes.
type Loader struct {
	Project *Project
	// ReadsBudget is set once an expression reads budget.
	ReadsBudget bool
	// IsOfStoredRun leaves out the checks that only keep a new run from starting, so that a stored run always opens.
	IsOfStoredRun bool
	source        Source
	paths         []string
	files         []*yamldoc.File
	workflows     map[string]*Workflow
	calling       []*Workflow
	locks         lockOrder
	// settings is the project file, and texts holds the prompts, context files and scripts that are pinned.
	settings    *yamldoc.File
	texts       map[string]*yamldoc.File
	pinnedRoles map[string]bool
}

// NewLoader reads the project file and lists the workflows.
func NewLoader(source Source) (*Loader, error) {
	l := &Loader{
		source:      source,
		Project:     &Project{},
		workflows:   map[string]*Workflow{},
		locks:       lockOrder{},
		texts:       map[string]*yamldoc.File{},
		pinnedRoles: map[string]bool{},
	}
	var err error
	if l.paths, err = source.List(WorkflowsDir); err != nil {
		return nil, err
	}
	settings, err := source.List(ProjectDir)
	if err != nil {
		return nil, err
	}
	name, err := pick(settings, "project")
	if name == "" {
		return l, err
	}
	f, err := l.Open(name)
	if err != nil {
		return nil, err
	}
	l.Project = parseProject(f)
	l.settings = f
	if !slices.Contains(settings, CurrentTermsFile) {
		return l, nil
	}
	current, err := l.Open(CurrentTermsFile)
	if err != nil {
		return nil, err
	}
	l.Project.takeTermsOf(parseProject(current))
	return l, nil
}

// pick returns the path of NAME.yaml or NAME.yml, or "" when there is neither.
func pick(paths []string, name string) (string, error) {
	var found []string
	for _, p := range paths {
		if NameOf(p) == name {
			found = append(found, p)
		}
	}
	if len(found) > 1 {
		return "", fmt.Errorf("both %s and %s exist; remove one", found[0], found[1])
	}
	return strings.Join(found, ""), nil
}

// Open parses a file, which becomes part of Files and Problems.
func (l *Loader) Open(name string) (*yamldoc.File, error) {
	data, err := l.source.Read(name)
	if err != nil {
		return nil, err
	}
	f := yamldoc.Parse(name, data)
	l.files = append(l.files, f)
	return f, nil
}

// Names lists the project's workflows.
func (l *Loader) Names() []string {
	names := make([]string, len(l.paths))
	for i, p := range l.paths {
		names[i] = NameOf(p)
	}
	return slices.Compact(names)
}

// NoWorkflow is the error of a name that no file has.
type NoWorkflow string

// Error implements error.
func (e NoWorkflow) Error() string { return string(e) }

// Path returns the file of the named workflow.
func (l *Loader) Path(name string) (string, error) {
	found, err := pick(l.paths, name)
	if found != "" || err != nil {
		return found, err
	}
	hint := suggest.Hint(name, l.Names())
	if len(l.paths) == 0 {
		hint = "sluice init writes a first one"
	} else if hint == "" {
		hint = "sluice validate lists them"
	}
	return "", NoWorkflow(fmt.Sprintf("there is no workflow %q in %s; %s", name, WorkflowsDir, hint))
}

// Load reads and checks the workflow in a file, and those that it calls. Mistakes go to Problems.
func (l *Loader) Load(file string) (*Workflow, error) {
	if w, ok := l.workflows[file]; ok {
		return w, nil
	}
	f, err := l.Open(file)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("there is no file %s", file)
	}
	if err != nil {
		return nil, err
	}
	w := &Workflow{Name: NameOf(file), File: f}
	l.workflows[file] = w
	l.calling = append(l.calling, w)
	defer func() { l.calling = l.calling[:len(l.calling)-1] }()
	w.Notices = l.readSpine(f)
	if f.Root != nil {
		(&checker{Workflow: w, loader: l}).check()
	}
	return w, nil
}

// call loads the workflow that a node names. It returns nil, after reporting why, if there is none to check against.
func (l *Loader) call(f *yamldoc.File, at *yamldoc.Node) *Workflow {
	name := at.Text
	if IsYAML(name) {
		f.Report(at, fmt.Sprintf("workflow takes a name, not the file %q", name), "write workflow: "+NameOf(path.Clean(name)))
		return nil
	}
	file, err := l.Path(name)
	if err != nil {
		f.ReportError(at, err)
		return nil
	}
	if start := slices.Index(l.calling, l.workflows[file]); start >= 0 {
		var chain []string
		for _, w := range l.calling[start:] {
			chain = append(chain, w.Name)
		}
		const hint = "repeat work with a transition that has max"
		f.Report(at, "workflows call each other in a cycle: "+strings.Join(append(chain, name), " → "), hint)
		return nil
	}
	called, err := l.Load(file)
	if err != nil {
		f.Report(at, err.Error(), "check the file and its permissions")
		return nil
	}
	if called.File.Root == nil {
		return nil
	}
	return called
}

// Settings returns the project file, or its mistakes.
func (l *Loader) Settings() (*Project, error) {
	if l.settings != nil && len(l.settings.Problems) > 0 {
		return nil, l.settings.Problems
	}
	return l.Project, nil
}

// Problems returns every mistake in the files read so far.
func (l *Loader) Problems() yamldoc.Diagnostics {
	var all yamldoc.Diagnostics
	for _, f := range l.files {
		all = append(all, f.Problems...)
	}
	for _, w := range l.workflows {
		all = append(all, w.Breaches...)
	}
	return all.Sorted()
}

// Files returns the text of every file read so far.
func (l *Loader) Files() Files {
	files := Files{}
	for _, f := range l.files {
		files[f.Path] = f.Text
	}
	return files
}

// IsCalled reports whether some workflow of the project calls the named one. It adds nothing to Files.
func (l *Loader) IsCalled(name string) bool {
	return slices.ContainsFunc(l.paths, func(file string) bool {
		data, _ := l.source.Read(file) // What cannot be read calls nothing.
		return hasCallOf(yamldoc.Parse(file, data).Root, name)
	})
}

func hasCallOf(workflow *yamldoc.Node, name string) bool {
	return slices.ContainsFunc(workflow.Get("nodes").Entries(), func(node yamldoc.Field) bool {
		called := node.Value.Get("workflow")
		return called != nil && called.Text == name || hasCallOf(node.Value, name)
	})
}

// IsSound reports whether neither the workflow nor one that it calls has a mistake of the language.
func (w *Workflow) IsSound() bool {
	return !slices.ContainsFunc(w.WithCalled(), func(part *Workflow) bool { return len(part.File.Problems) > 0 })
}
