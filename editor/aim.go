package editor

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"sluice/editor/splice"
)

var errGone = refuse("what you were editing has been deleted")

// aim finds what a tab meant in the draft as it now is. The tab may have seen an earlier one, with other names and indexes.
type aim struct {
	// seen holds the IDs that the tab saw for the nodes and edges that it names.
	seen  map[string]string
	paths map[string]splice.Path
	// err is the first refusal.
	err error
}

// aimed returns an operation with the paths and names that its identities now stand for.
func (op *Operation) aimed(ids *Identity) (*Operation, error) {
	aimed := *op
	if op.Item == "" && len(op.IDs) == 0 {
		return &aimed, nil
	}
	a := &aim{seen: op.IDs, paths: ids.paths()}
	if op.Item != "" {
		start, exists := a.paths[op.Item]
		if !exists {
			return nil, errGone
		}
		aimed.Path = slices.Concat(start, op.Path)
	}
	aimed.From = a.node(op.From)
	aimed.To = a.node(op.To)
	aimed.Edge = a.edge(op.Edge)
	aimed.Nodes = nil
	for _, name := range op.Nodes {
		aimed.Nodes = append(aimed.Nodes, a.node(name))
	}
	aimed.Edges = nil
	for _, id := range op.Edges {
		aimed.Edges = append(aimed.Edges, a.edge(id))
	}
	// A paste places nodes that the draft does not have yet.
	if op.Op != "paste" {
		aimed.Positions = a.positions(op.Positions)
	}
	return &aimed, a.err
}

// now returns the key or index that a node or a transition has now, and reports whether it is still there.
func (a *aim) now(name string) (string, bool) {
	path := a.paths[a.seen[name]]
	if len(path) == 0 {
		return "", false
	}
	return path[len(path)-1], true
}

func (a *aim) node(name string) string {
	if !has(a.seen, name) {
		return name
	}
	current, exists := a.now(name)
	if !exists && a.err == nil {
		a.err = refuse("the node %.200s has been deleted", name)
	}
	return current
}

func (a *aim) edge(id string) string {
	ends, number, isTransition := strings.Cut(id, "#")
	from, to, isEdge := strings.Cut(ends, ">")
	if !isEdge {
		return id
	}
	ends = a.node(from) + ">" + a.node(to)
	if !isTransition {
		return ends
	}
	if !has(a.seen, id) {
		return ends + "#" + number
	}
	step, _ := a.now(id)
	index, err := strconv.Atoi(step)
	if err != nil && a.err == nil {
		a.err = refuse("the edge from %.200s to %.200s is no longer there", from, to)
	}
	return fmt.Sprint(ends, "#", index+1)
}

// positions leaves out the nodes that have been deleted, since the others can still be placed.
func (a *aim) positions(seen Positions) Positions {
	placed := Positions{}
	for name, at := range seen {
		if !has(a.seen, name) {
			placed[name] = at
		} else if current, exists := a.now(name); exists {
			placed[current] = at
		}
	}
	return placed
}
