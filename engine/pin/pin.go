// Package pin gathers the files that a run depends on into one version, named by its digest.
//
// Load reads the files and proves the invariants on them when a run starts. The store keeps them with the run,
// and Restore rebuilds the same version for each later driver, whatever the repository holds by then.
package pin

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"

	"sluice/engine/flow"
	"sluice/expr"
	"sluice/policies"
	"sluice/templates"
	"sluice/templates/yamldoc"
)

// Version is a workflow with the workflows that it calls, the policies and the project file.
type Version struct {
	Digest string
	Files  templates.Files
	// Entry is the definition of the workflow that was asked for.
	Entry flow.Definition
	// Byproducts holds the globs of the files that are no part of a workspace's tree.
	Byproducts []string
	// IfStarted holds the invariants that it would break by starting without a caller.
	IfStarted yamldoc.Diagnostics
}

// Open reads a project's settings and policies. Their mistakes go to the loader's Problems.
func Open(source templates.Source) (*templates.Loader, *policies.Set, error) {
	loader, err := templates.NewLoader(source)
	if err != nil {
		return nil, nil, err
	}
	rules, err := policies.Load(source, loader)
	return loader, rules, err
}

// Load reads a version and proves the invariants on it. workflow is a file, or else a name. Mistakes come back as yamldoc.Diagnostics.
func Load(source templates.Source, workflow string, isFile bool) (*Version, error) {
	return load(source, workflow, isFile, true)
}

func load(source templates.Source, workflow string, isFile, prove bool) (*Version, error) {
	loader, rules, err := Open(source)
	if err != nil {
		return nil, err
	}
	if !isFile {
		if workflow, err = loader.Path(workflow); err != nil {
			return nil, err
		}
	}
	loader.IsOfStoredRun = !prove
	entry, err := loader.Load(workflow)
	if err != nil {
		return nil, err
	}
	var proof policies.Proof
	if prove {
		proof = rules.Prove(entry, loader)
	}
	if problems := loader.Problems(); len(problems) > 0 {
		return nil, problems
	}
	files := loader.Files()
	definition := flow.Definition{Workflow: entry, Project: loader.Project, Policies: rules}
	definition.Metered = loader.ReadsBudget || rules.Reads("budget") || hasBudget(loader.Project, entry)
	return &Version{
		Digest:     Digest(files),
		Files:      files,
		Entry:      definition,
		Byproducts: byproducts(loader.Project, entry),
		IfStarted:  proof.IfStarted,
	}, nil
}

// Digest names a set of files.
func Digest(files templates.Files) string {
	hash := sha256.New()
	for _, name := range slices.Sorted(maps.Keys(files)) {
		fmt.Fprintf(hash, "%s\x00%s\x00", name, files[name])
	}
	return hex.EncodeToString(hash.Sum(nil))
}

// Restore rebuilds the version of a stored run, and refuses files that are not the ones it started with.
func Restore(files templates.Files, origin *flow.Origin) (*Version, error) {
	if Digest(files) != origin.Version.Digest {
		return nil, fmt.Errorf("the stored files of run %s do not match their digest", origin.ID)
	}
	// It was proved when the run started.
	version, err := load(files, templates.SourceFile(origin.File), true, false)
	if err != nil {
		return nil, err
	}
	version.Entry, err = version.DefinitionOf(origin)
	return version, err
}

// DefinitionOf returns the definition of a run. That of a plan is pinned as the run's input.
func (v *Version) DefinitionOf(origin *flow.Origin) (definition flow.Definition, err error) {
	definition = v.Entry
	for n := range v.Nodes() {
		if n.RunsPlan() && strings.HasPrefix(origin.File, n.Called.File.Path) {
			definition.Workflow, err = n.Planner.Compile(expr.Text(origin.Inputs[templates.PlanValue]))
			return definition, err
		}
	}
	return v.Definition(origin.File)
}

// Definition returns the definition of the workflow in one of the version's files.
func (v *Version) Definition(file string) (flow.Definition, error) {
	definition := v.Entry
	for _, definition.Workflow = range v.Entry.Workflow.WithCalled() {
		if definition.Workflow.Path() == file {
			return definition, nil
		}
	}
	return definition, fmt.Errorf("the pinned version has no workflow %s", file)
}

func byproducts(project *templates.Project, entry *templates.Workflow) []string {
	globs := slices.Clone(project.Copy)
	if project.Cache != nil {
		globs = append(globs, project.Cache.Paths...)
	}
	for _, workflow := range entry.WithCalled() {
		if workflow.Cache != nil {
			globs = append(globs, workflow.Cache.Paths...)
		}
		for _, n := range workflow.Order {
			globs = append(append(globs, n.Artifacts...), n.Report...)
		}
	}
	slices.Sort(globs)
	return slices.Compact(globs)
}

func hasBudget(project *templates.Project, entry *templates.Workflow) bool {
	return project.Budget != nil || project.Quotas != nil || slices.ContainsFunc(entry.WithCalled(), func(w *templates.Workflow) bool {
		return w.Budget != nil || slices.ContainsFunc(w.Order, func(n *templates.Node) bool { return n.Budget != nil })
	})
}

// Nodes yields the nodes of the workflow, and of those that it calls.
func (v *Version) Nodes() iter.Seq[*templates.Node] {
	return func(yield func(*templates.Node) bool) {
		for _, workflow := range v.Entry.Workflow.WithCalled() {
			for _, n := range workflow.Order {
				if !yield(n) {
					return
				}
			}
		}
	}
}

// HasSources reports whether a step of the version runs on declared sources.
func (v *Version) HasSources() bool {
	for n := range v.Nodes() {
		if n.Sources != nil {
			return true
		}
	}
	return false
}

// Mode returns the mode that the workflow runs in, unless it is told otherwise.
func (v *Version) Mode() templates.Mode {
	return cmp.Or(v.Entry.Workflow.Mode, v.Entry.Project.Mode, templates.Hybrid)
}

// FirstCallback returns a node that waits for a callback, in the workflow or in one that it calls, or nil.
func (v *Version) FirstCallback() *templates.Node {
	for n := range v.Nodes() {
		if n.AwaitsCallback() {
			return n
		}
	}
	return nil
}
