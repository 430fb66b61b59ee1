package editor

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"sluice/editor/splice"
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
		if node.Get(kind.Key()) != nil {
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
		all.Fields = append(all.Fields, yamldoc.Field{Key: splice.Plain(name), Value: newRenamer(names).node(field.Key.Text, node)})
		g.made = append(g.made, name)
		if has(positions, field.Key.Text) {
			g.placed[name] = positions[field.Key.Text]
		}
	}
	g.root = splice.Put(g.root, "nodes", all, "outputs")
	return nil
}

// rename takes the address of a node.
func (g *graphEdit) rename(address, name string) error {
	if err := requireNode(g.root, address); err != nil {
		return err
	}
	if err := checkName(name); err != nil {
		return err
	}
	renamed := renamedAddress(address, name)
	if renamed == address {
		return nil
	}
	if splice.At(g.root, pathOfNode(renamed)...) != nil {
		return refuse("there is a node %q already", name)
	}
	if err := checkHiding(g.root, address, name); err != nil {
		return err
	}
	g.root = newRenamer(map[string]string{address: name}).workflow(g.root)
	return nil
}
