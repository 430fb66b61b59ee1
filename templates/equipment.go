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
	c.checkImage(c.Source.Get("image"))
	c.checkServices(c.Source, c.Services)
}

func (c *checker) checkNodeEquipment(n *Node) {
	if !n.Kind.StartsProcess() {
		return
	}
	checkTools(c.File, n.Source.Get("tools"))
	if !n.LeavesImage() {
		c.checkImage(n.Source.Get("image"))
	}
	c.checkContainer(n)
	c.checkServices(n.Source, n.Services)
	for _, entry := range n.Source.Get("services").Entries() {
		if c.Services[entry.Key.Text] != nil {
			c.report(entry.Key, "rename one", "the workflow has a service %q too", entry.Key.Text)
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
