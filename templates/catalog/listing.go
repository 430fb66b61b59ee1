package catalog

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"sluice/templates"
)

// Own is the catalog of a project's own workflows.
const Own = "project"

// Roles is a project file that names a runtime.
const Roles = `agents:
  # Or claude, codex, gemini or opencode. sluice doctor shows whether it is ready.
  default: {runtime: agy}
`

const forgeExample = `forge:
  kind: github # or gitlab or gitea
  url: https://github.com
  repository: team/shop
  token: FORGE_TOKEN # sluice secrets set FORGE_TOKEN
`

// The kinds of need.
const (
	NeedsRuntime     = "runtime"
	NeedsCapability  = "capability"
	NeedsEnvironment = "environment"
	NeedsForge       = "forge"
	NeedsSecret      = "secret"
	NeedsProgram     = "program"
)

// Need is something without which a workflow does not run.
type Need struct {
	Kind string `json:"kind"`
	Name string `json:"name,omitempty"`
	// Lacking is set if the project file should have it and does not. Secrets and programs are not looked for.
	Lacking bool `json:"lacking"`
}

func (n Need) String() string { return strings.TrimSpace(n.Kind + " " + n.Name) }

// Listing is a workflow as it would stand in one project.
type Listing struct {
	ID          string             `json:"id"`
	Name        string             `json:"name"`
	Catalog     string             `json:"catalog"`
	Description string             `json:"description"`
	Installed   bool               `json:"installed"`
	Inputs      []templates.Prompt `json:"inputs"`
	Needs       []Need             `json:"needs"`
	// Settings is what to add to the project file for the needs that are lacking.
	Settings string   `json:"settings,omitempty"`
	Files    []string `json:"files"`
	// Keywords and Steps are further words to find it by.
	Keywords string `json:"-"`
	Steps    string `json:"-"`
}

// ListOwn describes a project's own workflow.
func ListOwn(project templates.Source, file string) (Listing, error) {
	name := templates.NameOf(file)
	listing := Listing{ID: name, Name: name, Catalog: Own, Installed: true, Files: []string{file}}
	return listing, listing.read(project, file, Card{})
}

// List describes an entry.
func (e *Entry) List(project templates.Source) (Listing, error) {
	listing := Listing{
		ID:        e.ID(),
		Name:      e.Name,
		Catalog:   e.Catalog,
		Installed: e.IsIn(project),
		Files:     slices.Sorted(maps.Keys(e.Files)),
		Keywords:  strings.Join(e.Keywords, ", "),
	}
	files := map[string][]byte{}
	for file, text := range e.Files {
		files[file] = []byte(text)
	}
	err := listing.read(templates.Overlay{Source: project, Files: files}, e.File(), e.Card)
	return listing, err
}

func (l *Listing) read(project templates.Source, file string, card Card) error {
	loader, err := templates.NewLoader(project)
	if err != nil {
		return err
	}
	w, err := loader.Load(file)
	if err != nil {
		return err
	}
	l.Description = w.Description
	l.Inputs = w.Prompts()
	l.Needs = []Need{}
	for _, part := range w.WithCalled() {
		for _, n := range part.Order {
			texts := []string{n.ID, n.Description, n.Capability, textOf(n.Source.Get("prompt")), textOf(n.Source.Get("approval"))}
			l.Steps += strings.Join(texts, " ") + " "
			l.addNeedsOf(n, loader.Project)
		}
	}
	for _, program := range card.Programs {
		l.need(NeedsProgram, program, false)
	}
	slices.SortStableFunc(l.Needs, func(a, b Need) int { return cmp.Compare(a.Kind, b.Kind) })
	l.Settings = settingsFor(l.Needs, card)
	return nil
}

func (l *Listing) addNeedsOf(n *templates.Node, project *templates.Project) {
	if n.Agent != "" && n.Fallback == nil {
		l.need(NeedsRuntime, "", n.Role == nil || n.Role.Runtime == "")
	}
	for _, name := range append(slices.Clone(n.Capabilities), n.Capability) {
		if name != "" {
			l.need(NeedsCapability, name, project.Capabilities[name] == nil)
		}
	}
	if name := n.FixedEnvironment(); name != "" {
		l.need(NeedsEnvironment, name, project.Environments[name] == nil)
	}
	if n.PullRequest != "" {
		l.need(NeedsForge, "", project.Forge == nil)
	}
	for _, name := range n.Secrets {
		l.need(NeedsSecret, name, false)
	}
}

func (l *Listing) need(kind, name string, isLacking bool) {
	if i := slices.IndexFunc(l.Needs, func(n Need) bool { return n.Kind == kind && n.Name == name }); i >= 0 {
		l.Needs[i].Lacking = l.Needs[i].Lacking || isLacking
	} else {
		l.Needs = append(l.Needs, Need{kind, name, isLacking})
	}
}

// Lacks reports whether a need of some kind is lacking.
func (l *Listing) Lacks(kind string) bool {
	return slices.ContainsFunc(l.Needs, func(n Need) bool { return n.Kind == kind && n.Lacking })
}

func settingsFor(needs []Need, card Card) (settings string) {
	capabilities := ""
	environments := ""
	for _, need := range needs {
		switch {
		case !need.Lacking:
		case need.Kind == NeedsRuntime:
			settings += Roles
		case need.Kind == NeedsForge:
			settings += forgeExample
		case need.Kind == NeedsEnvironment:
			environments += "  " + need.Name + ": " + cmp.Or(strings.TrimSpace(card.Environments[need.Name]), "{}") + "\n"
		case need.Kind == NeedsCapability:
			example := cmp.Or(strings.TrimSpace(card.Capabilities[need.Name]), "run: ./scripts/"+need.Name)
			capabilities += "  " + need.Name + ":\n    " + strings.ReplaceAll(example, "\n", "\n    ") + "\n"
		}
	}
	if environments != "" {
		settings += "environments:\n" + environments
	}
	if capabilities != "" {
		settings += "capabilities:\n" + capabilities
	}
	return settings
}
