package templates

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"sluice/expr"
	"sluice/templates/yamldoc"
)

// This file reads groups. A group is a node with nodes of its own. The checker turns it into a call of a workflow that is
// written in place, so the engine has one set of rules for both.

// groupKey is the key that makes a node a group.
const groupKey = "nodes"

// groupTimeout stands for no limit. Each step of a group has its own, and a slow one must not be cut short by the group's.
const groupTimeout = Duration(longestDuration)

// NodeWorkspace is the workspace that a group or a call asks for.
type NodeWorkspace string

// OwnWorkspace is a workspace made from the parent's files.
const OwnWorkspace NodeWorkspace = "own"

// Choices implements yamldoc.Enum.
func (NodeWorkspace) Choices() []string { return []string{string(OwnWorkspace)} }

// DecodeYAML implements yamldoc.Unmarshaler. Of a group, it decodes the keys of a node and keeps those of a workflow for checkGroup.
func (n *Node) DecodeYAML(f *yamldoc.File, name string, source *yamldoc.Node) {
	if source.Key(groupKey) == nil {
		f.Decode(name, source, (*nodeKeys)(n))
		return
	}
	header := &yamldoc.Node{Kind: yamldoc.Map, Line: source.Line, Column: source.Column}
	n.body = &yamldoc.Node{Kind: yamldoc.Map, Line: source.Line, Column: source.Column}
	for _, field := range source.Fields {
		asksForOwnWorkspace := field.Key.Text == "workspace" && field.Value.Text == string(OwnWorkspace)
		if isKeyOfGroupBody(field.Key.Text) && !asksForOwnWorkspace {
			n.body.Fields = append(n.body.Fields, field)
		} else {
			header.Fields = append(header.Fields, field)
		}
	}
	f.Decode(name, header, (*nodeKeys)(n))
}

// nodeKeys is a Node that is decoded key by key.
type nodeKeys Node

// AdviseKey implements yamldoc.KeyAdvisor.
func (n *nodeKeys) AdviseKey(key string) (string, bool) {
	switch {
	case n.body != nil && key == "inputs":
		return "a group reads the inputs of its workflow; declare them there", false
	case n.body != nil && key == "on":
		return "a group starts when its needs are met; move on to the top of the workflow", false
	default:
		return (*Node)(n).AdviseKey(key)
	}
}

// isKeyOfGroupBody reports whether a key of a group has the meaning that it has in a workflow.
func isKeyOfGroupBody(key string) bool {
	return yamldoc.HasKey[Workflow](key) && !slices.Contains([]string{"description", "mode", "inputs", "on"}, key)
}

// IsGroup reports whether the node has nodes of its own. They are in Called.
func (n *Node) IsGroup() bool { return n.body != nil }

// CalledName returns the name of the workflow that a node calls. A group has only its own.
func (n *Node) CalledName() string {
	if n.IsGroup() {
		return n.ID
	}
	return n.Workflow
}

// Path names a workflow among those of a version. It is the path of its file, and for a group such as ci.yaml#api.
func (w *Workflow) Path() string {
	if w.Group == nil {
		return w.File.Path
	}
	return w.Outer.Path() + "#" + w.Group.ID
}

// Text returns the YAML that the workflow is written as.
func (w *Workflow) Text() *yamldoc.Node {
	if w.Group != nil {
		return w.Group.body
	}
	return w.File.Root
}

// checkGroup checks the nodes of a group. Their expressions are checked later, when the workflow around them is known.
func (c *checker) checkGroup(n *Node) {
	group := &Workflow{Name: c.Name, File: c.File, Inputs: c.Inputs, Outer: c.Workflow, Group: n}
	inner := &checker{Workflow: group, loader: c.loader, outer: c}
	inner.checkStructure(n.body)
	c.groups[n] = inner
	n.Kind = KindWorkflow
	n.Workflow = "the group"
	n.Called = group
	n.Timeout = cmp.Or(n.Timeout, new(groupTimeout))
	c.checkCallDepth(n, n.key)
	if n.Lock != "" {
		c.checkLockOrder(n)
	}
}

// inheritFromOuter gives a group the settings of the workflow around it that it does not have itself.
func (c *checker) inheritFromOuter() {
	if !c.Has("concurrency") {
		c.Concurrency = c.Outer.Concurrency
	}
	if !c.Has("runs_on") {
		c.RunsOn = c.Outer.RunsOn
	}
	c.Resources = c.Resources.over(c.Outer.Resources)
}

// checkGroupExpressions checks the expressions in each group, and adds the types of the groups' outputs to nodes.
// A group may read the outputs of an earlier one, so they are taken in order.
func (c *checker) checkGroupExpressions(nodes *expr.Type) {
	for _, n := range c.sorted {
		if inner := c.groups[n]; inner != nil {
			c.checkFanOut(n)
			inner.checkReferences()
			nodes.Fields[n.ID] = n.exprType()
		}
	}
}

// outerScope returns what a group can read of the workflow around it: the inputs, the earlier nodes and the leg of its matrix.
func (c *checker) outerScope() *expr.Type {
	scope := c.Group.legScope(c.Outer.scope)
	nodes := scope.Fields["nodes"]
	if !slices.ContainsFunc(c.Order, func(n *Node) bool { return nodes.Fields[n.ID] != nil }) {
		return scope
	}
	visible := nodes.With(nil)
	for _, n := range c.Order {
		delete(visible.Fields, n.ID)
	}
	return scope.With(map[string]*expr.Type{"nodes": visible})
}

// addOuterNodes lets a group's expressions read the nodes around it. A node of the group hides one of the same name.
func (c *checker) addOuterNodes(nodes *expr.Type) {
	// Copying for every group would take the square of a large workflow.
	if readsNodes(c.Source) {
		maps.Copy(nodes.Fields, c.Outer.scope.Fields["nodes"].Fields)
	}
}

// readsNodes reports whether some text in a value may be an expression that reads a node.
func readsNodes(value *yamldoc.Node) bool {
	hasReadingValue := func(field yamldoc.Field) bool { return readsNodes(field.Value) }
	return strings.Contains(value.Text, "nodes") || slices.ContainsFunc(value.Items, readsNodes) ||
		slices.ContainsFunc(value.Fields, hasReadingValue)
}

// checkOuterRead treats a group's read of an outer node as a read by the group's own node, which then passes the value in.
func (s exprSite) checkOuterRead(at *yamldoc.Node, read expr.Read) {
	if !slices.Contains(s.Group.OuterReads, read.Path[1]) {
		s.Group.OuterReads = append(s.Group.OuterReads, read.Path[1])
	}
	exprSite{checker: s.outer, reader: s.Group, inAction: true}.checkNodeRead(at, read)
}
