package templates

import (
	"maps"
	"slices"

	"sluice/templates/yamldoc"
)

// Equipment is what a workflow or a node gives its steps to work with: its tools, image and services keys.
type Equipment struct {
	// Source is the workflow or the node.
	Source   *yamldoc.Node
	Tools    Tools
	Image    *Text
	Services Services
}

// Equipment returns what the workflow declares for all of its steps.
func (w *Workflow) Equipment() Equipment {
	return Equipment{Source: w.Source, Tools: w.Tools, Image: w.Image, Services: w.Services}
}

// Equipment returns what the node declares for itself.
func (n *Node) Equipment() Equipment {
	return Equipment{Source: n.Source, Tools: n.Tools, Image: n.Image, Services: n.Services}
}

// PassesEquipmentOn reports whether the node calls steps that count as its workflow's own: it is a group, or a part of a plan.
func (n *Node) PassesEquipmentOn() bool { return n.IsGroup() || n.Plan != "" || n.RunsPlan() }

// Scopes returns the equipment of the workflows around a group, outermost first, and then the workflow's own.
func (w *Workflow) Scopes() []Equipment {
	if w.Outer == nil {
		return []Equipment{w.Equipment()}
	}
	return append(w.Outer.Scopes(), w.Equipment())
}

// IsEmpty reports whether none of the keys is set.
func (e Equipment) IsEmpty() bool { return len(e.Tools) == 0 && e.Image == nil && len(e.Services) == 0 }

// Texts lists the values that may hold expressions.
func (e Equipment) Texts() []*Text {
	texts := slices.Collect(maps.Values(e.Tools))
	if e.Image != nil {
		texts = append(texts, e.Image)
	}
	for _, service := range e.Services {
		texts = append(texts, service.Texts()...)
	}
	return texts
}

func (c *checker) checkWorkflowEquipment() {
	checkTools(c.File, c.Source.Get("tools"))
	c.checkStepImage(c.Source.Get("image"))
	c.checkServices(c.Source, c.Services)
	c.checkServiceNamesAreFree(c.Source, c.Outer)
}

func (c *checker) checkNodeEquipment(n *Node) {
	c.checkContainer(n)
	if !n.Kind.StartsProcess() {
		return
	}
	checkTools(c.File, n.Source.Get("tools"))
	c.checkStepImage(n.Source.Get("image"))
	c.checkServices(n.Source, n.Services)
	c.checkServiceNamesAreFree(n.Source, c.Workflow)
}

// checkServiceNamesAreFree reports the services of a node or a group that have the name of a service around them.
func (c *checker) checkServiceNamesAreFree(owner *yamldoc.Node, outer *Workflow) {
	for ; outer != nil; outer = outer.Outer {
		for _, entry := range owner.Get("services").Entries() {
			if outer.Services[entry.Key.Text] != nil {
				c.report(entry.Key, "rename one", "the workflow or the group around this has a service %q too", entry.Key.Text)
			}
		}
	}
}

// equipment compiles the expressions under the tools, image and services keys.
func (s exprSite) equipment(e Equipment) {
	for _, version := range e.Tools {
		s.text(version)
	}
	s.text(e.Image)
	for _, service := range e.Services {
		s.text(service.Image)
		s.text(service.Port)
		for _, value := range service.Env {
			s.text(value)
		}
		s.command(service.Run)
		s.command(service.Ready)
	}
}
