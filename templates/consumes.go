package templates

import (
	"fmt"
	"slices"
	"strings"

	"sluice/expr/suggest"
	"sluice/templates/yamldoc"
)

// Producer is one name under a node's consumes.
type Producer struct {
	// Node keeps the artifacts, or is the call or group in which they are kept.
	Node *Node
	// Within is the path of a node in that call or group, or "" for all its nodes.
	Within string
	// Levels counts the groups that lie between the consumer and Node. It is 0 if the two are in one workflow.
	Levels int
}

// Name returns the producer as consumes names it.
func (p Producer) Name() string { return strings.TrimSuffix(p.Node.ID+"/"+p.Within, "/") }

// Globs returns the artifacts that the producer declares.
func (p Producer) Globs() []string {
	n := p.Node
	for id := range strings.SplitSeq(p.Within, "/") {
		if id != "" {
			n = n.Called.Nodes[id]
		}
	}
	return n.AllArtifacts()
}

// AllArtifacts returns the artifacts that a node declares, or that the nodes of the workflows that it calls do.
func (n *Node) AllArtifacts() []string {
	if n.Called == nil {
		return n.Artifacts
	}
	var globs []string
	for _, called := range n.Called.WithCalled() {
		for _, inner := range called.Order {
			globs = append(globs, inner.Artifacts...)
		}
	}
	return globs
}

// checkConsumes makes sure that each node whose artifacts another takes has some, and has ended by then.
func (c *checker) checkConsumes() {
	for _, n := range c.Order {
		at := n.Source.Get("consumes")
		if at != nil && len(at.Each()) == 0 {
			c.report(n.Source.Key("consumes"), "name the nodes whose artifacts the step gets, or remove the key", "consumes is empty")
		}
		for _, name := range at.Each() {
			producer, isFound := c.findProducer(n, name)
			if isFound && !slices.Contains(n.Consumed, producer) {
				n.Consumed = append(n.Consumed, producer)
			}
		}
	}
}

// findProducer looks a name up among the nodes beside a consumer, and then among those around its group.
func (c *checker) findProducer(n *Node, name *yamldoc.Node) (producer Producer, isFound bool) {
	id, within, _ := strings.Cut(name.Text, "/")
	if c.Nodes[id] == nil && c.hasOuterNode(id) {
		producer, isFound = c.outer.findProducer(c.Group, name)
		producer.Levels++
		if isFound && !slices.Contains(c.Group.PassedIn, producer) {
			c.Group.PassedIn = append(c.Group.PassedIn, producer)
		}
		return producer, isFound
	}
	first := *name
	first.Text = id
	found := c.lookUp(&first)
	if len(found) != 1 || c.inCycle[n] || !c.isPathWithin(found[0], within, name) {
		return producer, false
	}
	producer = Producer{Node: found[0], Within: within}
	switch other := producer.Node; {
	case other == n || c.Precedes(n, other):
		c.report(name, "name a node that comes before this one", "node %q consumes %q, which cannot have run yet", n.ID, other.ID)
	case !c.Precedes(other, n):
		hint := fmt.Sprintf("add %s to the needs of %s", other.ID, n.ID)
		c.report(name, hint, "node %q consumes %q, which may not have run yet", n.ID, other.ID)
	case len(producer.Globs()) == 0:
		hint := fmt.Sprintf("list the files that %s makes under its artifacts", producer.Name())
		c.report(name, hint, "node %q consumes %q, which keeps no artifacts", n.ID, producer.Name())
	default:
		other.IsConsumed = true
		if !slices.Contains(n.Producers, other) {
			n.Producers = append(n.Producers, other)
			n.Uses = append(n.Uses, other)
		}
		return producer, true
	}
	return producer, false
}

func (c *checker) hasOuterNode(id string) bool {
	return c.outer != nil && (c.outer.Nodes[id] != nil || c.outer.hasOuterNode(id))
}

// isPathWithin reports whether a path leads to a node of what another node calls. It reports the mistake if not.
func (c *checker) isPathWithin(n *Node, within string, at *yamldoc.Node) bool {
	if within == "" {
		return true
	}
	id, rest, _ := strings.Cut(within, "/")
	switch {
	case n.Called == nil || n.Planner != nil:
		c.report(at, "name the node alone", "%q is no group, and calls no workflow", n.ID)
		return false
	case n.Called.Nodes[id] == nil:
		c.report(at, suggest.Hint(id, IDs(n.Called.Order)), "%q has no node %q", n.ID, id)
		return false
	default:
		return c.isPathWithin(n.Called.Nodes[id], rest, at)
	}
}
