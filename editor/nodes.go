package editor

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"sluice/editor/splice"
	"sluice/expr"
	"sluice/expr/suggest"
	"sluice/templates"
	"sluice/templates/yamldoc"
)

// graphEdit works out the value that a workflow is to have. It takes one with mistakes in it too.
type graphEdit struct {
	root   *splice.Value
	made   []string
	placed Positions
}

func (g *graphEdit) nodes() []yamldoc.Field       { return g.root.Get("nodes").Entries() }
func (g *graphEdit) node(id string) *splice.Value { return g.root.Get("nodes").Get(id) }

func (g *graphEdit) put(id string, node *splice.Value, precedes ...string) {
	g.root = splice.Put(g.root, "nodes", splice.Put(g.root.Get("nodes"), id, node, precedes...), "outputs")
}

func (g *graphEdit) require(ids ...string) error {
	for _, id := range ids {
		if g.node(id) != nil {
			continue
		}
		var names []string
		for _, field := range g.nodes() {
			names = append(names, field.Key.Text)
		}
		return refuse("there is no node %.200q%s", id, suggest.Clause(id, names))
	}
	return nil
}

func checkName(name string) error {
	if !templates.IsValidName(name) {
		return refuse("%.200q is not a valid name for a node; use up to 128 letters, digits, _ and -", name)
	}
	return nil
}

func freeName(wish string, isTaken func(string) bool) string {
	name, stem := wish, wish
	if bare := strings.TrimRight(wish, "0123456789"); bare != wish && len(bare) > 1 && strings.HasSuffix(bare, "_") {
		stem = strings.TrimSuffix(bare, "_")
	}
	for i := 2; isTaken(name); i++ {
		name = fmt.Sprint(stem, "_", i)
	}
	return name
}

// following returns the node after one in the file, before which a new node goes so as to follow it.
func (g *graphEdit) following(id string) []string {
	nodes := g.nodes()
	if i := slices.IndexFunc(nodes, func(field yamldoc.Field) bool { return field.Key.Text == id }); i >= 0 && i+1 < len(nodes) {
		return []string{nodes[i+1].Key.Text}
	}
	return nil
}

func (g *graphEdit) add(op *Operation, node *splice.Value) error {
	if node.Kind != yamldoc.Map {
		return refuse("a new node must be a map")
	}
	wish := "decision"
	for _, kind := range templates.Kinds {
		if node.Get(string(kind)) != nil {
			wish = string(kind)
		}
	}
	id := freeName(cmp.Or(op.Name, wish), func(name string) bool { return g.node(name) != nil })
	if err := checkName(id); err != nil {
		return err
	}
	g.made = []string{id}
	g.placed = op.Positions.with(nil)
	if op.Position != nil {
		g.placed[id] = *op.Position
	}
	switch {
	case op.Edge != "":
		return g.insert(id, node, op.Edge)
	case op.From != "":
		g.put(id, withNeeds(node, []string{op.From}), g.following(op.From)...)
		return g.require(op.From)
	default:
		g.put(id, node)
		return nil
	}
}

func (g *graphEdit) duplicate(ids []string, positions Positions) error {
	copies := splice.Map()
	for _, field := range g.nodes() {
		if slices.Contains(ids, field.Key.Text) {
			copies.Fields = append(copies.Fields, field)
		}
	}
	if err := g.require(ids...); err != nil {
		return err
	}
	return g.paste(copies, positions, true)
}

// paste adds nodes under free names, and keeps the edges among them. With keepsNeeds, it also keeps their needs of other nodes.
func (g *graphEdit) paste(nodes *splice.Value, positions Positions, keepsNeeds bool) error {
	names, taken := map[string]string{}, map[string]bool{}
	for _, field := range g.nodes() {
		taken[field.Key.Text] = true
	}
	for _, field := range nodes.Fields {
		name := freeName(field.Key.Text, func(name string) bool { return taken[name] })
		if err := checkName(name); err != nil {
			return err
		}
		names[field.Key.Text] = name
		taken[name] = true
	}
	all := splice.Map()
	all.Fields = slices.Clone(g.nodes())
	g.placed = Positions{}
	for _, field := range nodes.Fields {
		name := names[field.Key.Text]
		node := withoutTargets(field.Value, func(_ int, to string) bool { return !has(names, to) })
		if needs := namesIn(node.Get("needs")); !keepsNeeds && needs != nil {
			node = withNeeds(node, slices.DeleteFunc(needs, func(need string) bool { return !has(names, need) }))
		}
		all.Fields = append(all.Fields, yamldoc.Field{Key: splice.Plain(name), Value: newRenamer(names).value(node, inNode)})
		g.made = append(g.made, name)
		if has(positions, field.Key.Text) {
			g.placed[name] = positions[field.Key.Text]
		}
	}
	g.root = splice.Put(g.root, "nodes", all, "outputs")
	return nil
}

func (g *graphEdit) rename(id, name string) error {
	if err := g.require(id); err != nil {
		return err
	}
	if err := checkName(name); err != nil {
		return err
	}
	if id == name {
		return nil
	}
	if g.node(name) != nil {
		return refuse("there is a node %q already", name)
	}
	r := newRenamer(map[string]string{id: name})
	// The x- keys come last: what they hold changes where, and only where, a node uses it.
	g.root = r.value(r.value(g.root, inWorkflow), inShared)
	return nil
}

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
	case p == inNodes:
		return inNode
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
	names map[string]string
	done  map[*splice.Value]*splice.Value
}

func newRenamer(names map[string]string) renamer {
	return renamer{names, map[*splice.Value]*splice.Value{}}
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
		changed.Text = cmp.Or(r.names[v.Text], v.Text)
		changed.Quoted = v.Quoted || changed.Text != v.Text
	case inCondition:
		changed.Text = expr.RenameNodes(v.Text, r.names)
	case inTemplate:
		changed.Text = expr.RenameNodesInTemplate(v.Text, r.names)
	case inWorkflow, inNodes, inNode, inTransition, inShared:
		// Only the values inside these can name a node.
	}
	changed.Items, changed.Fields = slices.Clone(v.Items), slices.Clone(v.Fields)
	for i, item := range v.Items {
		changed.Items[i] = r.value(item, at)
	}
	for i, field := range v.Fields {
		changed.Fields[i].Value = r.value(field.Value, at.under(field.Key.Text))
		if at == inNodes && has(r.names, field.Key.Text) {
			key := *field.Key
			key.Text = r.names[key.Text]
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
