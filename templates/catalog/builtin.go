package catalog

import (
	"embed"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"text/template"

	"sluice/templates"
)

// The files are Go templates between <% and %>, over a fit. Those of other catalogs are never read that way.
//
//go:embed entries
var entries embed.FS

// BuiltIn is the name of the catalog that comes with Sluice.
const BuiltIn = "built-in"

var builtInNames = []string{
	"ci", "bugfix", "feature", "goal", "stacked-pr", "dependency-update",
	"release-notes", "release", "config-repo", "mcp-health-check", "ops-triage", "onboarding",
}

// agentAlias installs feature under this name.
const agentAlias = "agent"

// Names lists the built-in entries, and then the other names that Fitted takes.
func Names() []string {
	names := append(slices.Clone(builtInNames), agentAlias)
	for _, l := range languages {
		names = append(names, l.name)
	}
	return names
}

// AllFitted returns the built-in entries, written for a repository.
func AllFitted(r Repository) []*Entry {
	f, all := fitTo(r, ""), make([]*Entry, len(builtInNames))
	for i, name := range builtInNames {
		all[i] = f.write(name, name)
	}
	return all
}

// Fitted returns one of them, or nil. The name of a language stands for ci in that language.
func Fitted(r Repository, name string) *Entry {
	switch {
	case slices.Contains(builtInNames, name):
		return fitTo(r, "").write(name, name)
	case name == agentAlias:
		return fitTo(r, "").write("feature", name)
	case slices.Contains(Names(), name):
		return fitTo(r, name).write("ci", "ci")
	default:
		return nil
	}
}

// write fills in the templates of a built-in entry. It panics on a fault in the embedded files, which no repository can cause.
func (f fit) write(folder, name string) *Entry {
	f.Name = name
	root, files := path.Join("entries", folder), templates.Files{}
	err := fs.WalkDir(entries, root, func(file string, d fs.DirEntry, err error) error {
		if err != nil || d.IsDir() {
			return err
		}
		var text strings.Builder
		source := template.Must(template.New(d.Name()).Delims("<%", "%>").ParseFS(entries, file))
		if err := source.Execute(&text, f); err != nil {
			return fmt.Errorf("filling in %s: %w", file, err)
		}
		target := strings.Replace(strings.TrimPrefix(file, root+"/"), "/"+folder+".yaml", "/"+name+".yaml", 1)
		files[target] = text.String()
		return nil
	})
	if err != nil {
		panic(err)
	}
	entry, err := newEntry(BuiltIn, name, files)
	if err != nil {
		panic(err)
	}
	if source, _ := entries.ReadFile(path.Join(root, "workflows", folder+".yaml")); strings.Contains(string(source), ".Steps") {
		entry.Languages, entry.LacksChecks = f.Languages, f.Languages == nil
	}
	return entry
}
