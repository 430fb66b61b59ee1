package editor

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"sluice/editor/splice"
	"sluice/expr"
)

// place says what a part of a workflow is, and so how it can name a node.
type place int

const (
	inWorkflow place = iota
	inNodes
	inNode
	inTransition
	inNames
	inCondition
	inTemplate
	inProse
	inShared
)

func (p place) under(key string) place {
	switch {
	case p == inWorkflow && key == "nodes":
		return inNodes
	case p == inWorkflow && key != "outputs", p == inNode && key == "description":
		return inProse
	case p == inNode && (key == "needs" || key == "consumes" || key == "on_top_of"), p == inTransition && key == "to":
		return inNames
	case p == inNode && (key == "if" || key == "preconditions"), p == inTransition && key == "when":
		return inCondition
	case p == inNode && (key == "transitions" || key == "retry"):
		return inTransition
	case p == inShared || p == inProse:
		return p
	default:
		return inTemplate
	}
}

// renamer gives nodes new names. Aliases share their values, so it remembers what became of each.
type renamer struct {
	// names holds the new names by the nodes' old addresses.
	names map[string]string
	done  map[*splice.Value]*splice.Value
	// group is the address of the group that the renamer is in.
	group string
	// owners says in which group each name is found from there. A name that it lacks is at the top of the workflow.
	owners map[string]string
	// visible holds the new names of the nodes that an expression can read from there.
	visible map[string]string
	// inner is set while the renamer is at the keys of a group. It is the renamer for that group's nodes and outputs.
	inner *renamer
}

func newRenamer(names map[string]string) renamer {
	return renamer{names: names, done: map[*splice.Value]*splice.Value{}, owners: map[string]string{}, visible: renamesIn("", names)}
}

// workflow renames the nodes in a whole file. The x- keys come last: what they hold changes where, and only where, a node uses it.
func (r renamer) workflow(root *splice.Value) *splice.Value {
	return r.value(r.value(root, inWorkflow), inShared)
}

// node renames the references in one node.
func (r renamer) node(id string, node *splice.Value) *splice.Value {
	if isGroup(node) {
		r.inner = r.enter(id, node)
	}
	return r.value(node, inNode)
}

// enter returns the renamer for the inside of a group, where each of its nodes hides an outer node of the same name.
func (r renamer) enter(id string, group *splice.Value) *renamer {
	r.group = joinAddress(r.group, id)
	r.owners = maps.Clone(r.owners)
	r.visible = maps.Clone(r.visible)
	for name := range nodesOf(group) {
		r.owners[name] = r.group
		delete(r.visible, name)
	}
	maps.Copy(r.visible, renamesIn(r.group, r.names))
	return &r
}

// reference renames each part of a name such as build or api/build.
func (r renamer) reference(text string) string {
	parts := strings.Split(text, "/")
	address := r.owners[parts[0]]
	for i, id := range parts {
		address = joinAddress(address, id)
		parts[i] = cmp.Or(r.names[address], id)
	}
	return strings.Join(parts, "/")
}

// field renames the references under one key of a map.
func (r renamer) field(key string, v *splice.Value, at place) *splice.Value {
	inner := r.inner
	r.inner = nil
	switch {
	case at == inNodes:
		return r.node(key, v)
	case inner != nil && (key == "nodes" || key == "outputs"):
		return inner.value(v, inWorkflow.under(key))
	default:
		return r.value(v, at.under(key))
	}
}

func (r renamer) value(v *splice.Value, at place) *splice.Value {
	if known := r.done[v]; known != nil && at == inShared {
		return known
	}
	changed := *v
	switch at {
	case inProse:
		return v
	case inNames:
		changed.Text = r.reference(v.Text)
		changed.Quoted = v.Quoted || changed.Text != v.Text
	case inCondition:
		changed.Text = expr.RenameNodes(v.Text, r.visible)
	case inTemplate:
		changed.Text = expr.RenameNodesInTemplate(v.Text, r.visible)
	case inWorkflow, inNodes, inNode, inTransition, inShared:
		// Only the values inside these can name a node.
	}
	changed.Items, changed.Fields = slices.Clone(v.Items), slices.Clone(v.Fields)
	for i, item := range v.Items {
		changed.Items[i] = r.value(item, at)
	}
	for i, field := range v.Fields {
		changed.Fields[i].Value = r.field(field.Key.Text, field.Value, at)
		if name := r.names[joinAddress(r.group, field.Key.Text)]; at == inNodes && name != "" {
			key := *field.Key
			key.Text = name
			changed.Fields[i].Key = &key
		}
	}
	// An unchanged value keeps its pointer, by which splice finds its source when the value is copied.
	r.done[v] = v
	if changed.Text != v.Text || !slices.Equal(changed.Items, v.Items) || !slices.Equal(changed.Fields, v.Fields) {
		r.done[v] = &changed
	}
	return r.done[v]
}
