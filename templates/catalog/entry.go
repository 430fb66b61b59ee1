// Package catalog holds ready-made workflows with their tests: those built in, and those read from other repositories.
//
// An [Entry] is the set of files that installing it adds to a project. A built-in entry is a Go template in the folder entries,
// which [Fitted] fills in with the checks for a repository's languages. [Read] makes entries from the files of another catalog,
// which a project names and pins to a commit in its [Pins]. A [Listing] describes an entry, and what it needs in order to run.
package catalog

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"sluice/templates"
	"sluice/templates/yamldoc"
)

// CardFile makes a folder an entry.
const CardFile = "entry.yaml"

// Card is what an entry says of itself, beyond what its workflow does.
type Card struct {
	Keywords templates.Names `json:"keywords,omitempty"`
	Programs templates.Names `json:"programs,omitempty"`
	// Capabilities holds an example of each, as it would stand under its name in the project file.
	Capabilities map[string]string `json:"capabilities,omitempty"`
	// Environments holds an example of each one's terms, on one line.
	Environments map[string]string `json:"environments,omitempty"`
	Next         []Advice          `json:"next,omitempty"`
}

// Advice is a command to try once an entry is installed.
type Advice struct {
	Run string `json:"run"`
	Why string `json:"why,omitempty"`
}

// Entry is a workflow and the files that come with it.
type Entry struct {
	Card
	Catalog, Name string
	// Files holds their texts, by their paths in a project.
	Files templates.Files
	// Languages are those that a built-in one was fitted to. LacksChecks is set if there were none, and it needed some.
	Languages   []string
	LacksChecks bool
}

// ID is what the entry is asked for by.
func (e *Entry) ID() string {
	if e.Catalog == BuiltIn {
		return e.Name
	}
	return e.Catalog + "/" + e.Name
}

// File is the path of its workflow.
func (e *Entry) File() string { return path.Join(templates.WorkflowsDir, e.Name+".yaml") }

// newEntry takes the files of an entry's folder, by their paths in it.
func newEntry(catalog, name string, files templates.Files) (*Entry, error) {
	e := &Entry{Catalog: catalog, Name: name, Files: templates.Files{}}
	card := yamldoc.Parse(path.Join(name, CardFile), []byte(files[CardFile]))
	if card.Root != nil {
		card.Decode("the entry", card.Root, &e.Card)
	}
	if len(card.Problems) > 0 {
		return nil, card.Problems.Sorted()
	}
	for file, text := range files {
		if stem, isShort := strings.CutSuffix(file, ".yml"); isShort && stem == "workflows/"+name {
			file = stem + ".yaml"
		}
		if file != CardFile {
			e.Files[path.Join(templates.ProjectDir, file)] = text
		}
	}
	if e.Files[e.File()] == "" {
		return nil, fmt.Errorf("%s has no workflows/%[1]s.yaml", name)
	}
	return e, nil
}

// Lacking returns the files that a project has yet to get. It is an error if one of them is there with another text.
func (e *Entry) Lacking(project templates.Source) (map[string][]byte, error) {
	files := map[string][]byte{}
	for _, file := range slices.Sorted(maps.Keys(e.Files)) {
		there, text := Occupant(project, file)
		switch {
		case there != "" && file == e.File():
			return nil, fmt.Errorf("the workflow %s exists already in %s; sluice run %[1]s runs it", e.Name, templates.WorkflowsDir)
		case path.Dir(file) == templates.PoliciesDir && statesInvariantsOf(project, e.Files[file]):
		case there == "":
			files[file] = []byte(e.Files[file])
		case text != e.Files[file] && !e.IsIn(project):
			return nil, fmt.Errorf("%s brings %s, which exists already with another text; move that away first", e.ID(), there)
		}
	}
	return files, nil
}

// IsIn reports whether a project has a workflow of the entry's name.
func (e *Entry) IsIn(project templates.Source) bool {
	there, _ := Occupant(project, e.File())
	return there != ""
}

// Occupant returns the name and text of the project's file at a path, or "" if there is none. For YAML, it tries .yaml and .yml.
func Occupant(project templates.Source, file string) (there, text string) {
	names := []string{file}
	if templates.IsYAML(file) {
		stem := strings.TrimSuffix(file, path.Ext(file))
		names = []string{stem + ".yaml", stem + ".yml"}
	}
	for _, name := range names {
		if data, err := project.Read(name); !errors.Is(err, fs.ErrNotExist) {
			return name, string(data)
		}
	}
	return "", ""
}

// statesInvariantsOf reports whether a policy holds nothing but invariants whose names the project already uses.
// The project's own invariants are then kept.
func statesInvariantsOf(project templates.Source, policy string) bool {
	names := func(root *yamldoc.Node) (all []string) {
		for _, invariant := range root.Get("invariants").Each() {
			all = append(all, textOf(invariant.Get("name")))
		}
		return all
	}
	var known []string
	files, _ := project.List(templates.PoliciesDir) // What cannot be read is for validate to report.
	for _, file := range files {
		data, _ := project.Read(file)
		known = append(known, names(yamldoc.Parse(file, data).Root)...)
	}
	root := yamldoc.Parse("policy", []byte(policy)).Root
	wanted := names(root)
	isNew := func(name string) bool { return !slices.Contains(known, name) }
	return len(root.Entries()) == 1 && wanted != nil && !slices.ContainsFunc(wanted, isNew)
}

func textOf(n *yamldoc.Node) string {
	if n == nil {
		return ""
	}
	return n.Text
}
