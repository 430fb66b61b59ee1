package templates

import (
	"maps"
	"slices"
)

// Needs says what a machine must have installed for a workflow's equipment.
type Needs struct {
	// HasTools and HasImages are set if any step or service has some.
	HasTools, HasImages bool
	// Tools lists, for each toolchain, the versions that are written out.
	Tools map[string][]string
}

// NeedsOf returns what a workflow needs, with its groups and the workflows that it calls.
func (p *Project) NeedsOf(w *Workflow) Needs {
	var needs Needs
	needs.addWorkflow(w, p.Tools, map[*Workflow]bool{})
	if p.Setup != nil {
		needs.addTools(p.Tools.overriddenBy(w.Tools))
	}
	return needs
}

func (t Tools) overriddenBy(inner Tools) Tools {
	if len(inner) == 0 {
		return t
	}
	tools := Tools{}
	maps.Copy(tools, t)
	maps.Copy(tools, inner)
	return tools
}

// addWorkflow takes in a workflow. seen holds those that were taken in already.
func (needs *Needs) addWorkflow(w *Workflow, projects Tools, seen map[*Workflow]bool) {
	if seen[w] {
		return
	}
	seen[w] = true
	shared := w.ToolsOver(projects)
	needs.addServices(w.Services, shared)
	for _, n := range w.Order {
		if n.Called != nil {
			needs.addWorkflow(n.Called, projects, seen)
		}
		if !n.Kind.StartsProcess() && n.Plan == "" {
			continue
		}
		own := shared.overriddenBy(n.Tools)
		needs.addServices(n.Services, own)
		if w.ImageOf(n) != nil {
			needs.HasImages = true
		} else {
			needs.addTools(own)
		}
	}
}

// ToolsOver returns the tools of a workflow's steps, given the project's. A group also has those of the workflow around it.
func (w *Workflow) ToolsOver(projects Tools) Tools {
	if w.Outer != nil {
		return w.Outer.ToolsOver(projects).overriddenBy(w.Tools)
	}
	return projects.overriddenBy(w.Tools)
}

func (needs *Needs) addServices(services Services, tools Tools) {
	for _, service := range services {
		if service.Image != nil {
			needs.HasImages = true
		} else {
			needs.addTools(tools)
		}
	}
}

func (needs *Needs) addTools(tools Tools) {
	for name, version := range tools {
		needs.HasTools = true
		if !isFixedText(version.Source) {
			continue
		}
		if needs.Tools == nil {
			needs.Tools = map[string][]string{}
		}
		if !slices.Contains(needs.Tools[name], version.Source.Text) {
			needs.Tools[name] = append(needs.Tools[name], version.Source.Text)
		}
	}
}
