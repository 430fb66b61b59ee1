package editor

import (
	"encoding/json"
	"slices"
	"strings"

	"sluice/editor/splice"
	"sluice/expr/suggest"
	"sluice/templates/yamldoc"
)

// Operation is one edit. server/openapi.yaml says which fields each takes.
type Operation struct {
	Op        string            `json:"op"`
	Path      splice.Path       `json:"path,omitempty"`
	Value     json.RawMessage   `json:"value,omitempty"`
	Name      string            `json:"name,omitempty"`
	From      string            `json:"from,omitempty"`
	To        string            `json:"to,omitempty"`
	Kind      string            `json:"kind,omitempty"`
	On        string            `json:"on,omitempty"`
	Edge      string            `json:"edge,omitempty"`
	Edges     []string          `json:"edges,omitempty"`
	Nodes     []string          `json:"nodes,omitempty"`
	Position  *Point            `json:"position,omitempty"`
	Positions Positions         `json:"positions,omitempty"`
	Text      string            `json:"text,omitempty"`
	Base      string            `json:"base,omitempty"`
	Version   int64             `json:"version,omitempty"`
	Updates   [][]TextChange    `json:"updates,omitempty"`
	File      string            `json:"file,omitempty"`
	Commit    string            `json:"commit,omitempty"`
	Texts     []string          `json:"texts,omitempty"`
	Key       string            `json:"key,omitempty"`
	Item      string            `json:"item,omitempty"`
	IDs       map[string]string `json:"ids,omitempty"`
	Was       json.RawMessage   `json:"was,omitempty"`
	Adds      string            `json:"adds,omitempty"`
	Prune     int               `json:"prune,omitempty"`
}

// rewrite splices want into a document. What is under an x- key exists to be shared, so its aliases follow it.
func rewrite(doc *splice.Document, want *splice.Value, path splice.Path) (result *splice.Document, err error) {
	if len(path) > 1 && strings.HasPrefix(path[0], "x-") || len(path) == 1 && strings.HasPrefix(path[0], "x-") && want.Get(path[0]) != nil {
		result, err = doc.RewriteShared(want, path[0])
	} else {
		result, err = doc.Rewrite(want)
	}
	if err != nil {
		return nil, Refusal(err.Error())
	}
	return result, nil
}

// Set sets the value at a path. A node that is not there is made only by a path that ends at it.
func Set(doc *splice.Document, path splice.Path, value *splice.Value) (*splice.Document, error) {
	if len(path) == 0 || slices.Contains(path, "") {
		return nil, refuse("the path is empty, or has an empty part")
	}
	for end := 2; end < len(path); end += 2 {
		if address, isNode := addressAt(path[:end]); isNode {
			if err := requireNode(doc.Root, address); err != nil {
				return nil, err
			}
		}
	}
	old := splice.At(doc.Root, path...)
	// Text in place of a bare number or boolean stays bare: a form does not know the two apart.
	if old != nil && old.Kind == yamldoc.Scalar && !old.Quoted && value.Kind == yamldoc.Scalar && isBareAlike(old.Text, value.Text) {
		value = splice.Plain(value.Text)
	}
	var precedes []string
	if len(path) == 1 && path[0] != "outputs" {
		precedes = []string{"nodes"}
	} else if len(path) > 1 && doc.Root.Get(path[0]) == nil {
		whole, err := splice.With(nil, path[1:], value)
		if err != nil {
			return nil, Refusal(err.Error())
		}
		return Set(doc, path[:1], whole)
	}
	want, err := splice.With(doc.Root, path, value, precedes...)
	if err != nil {
		return nil, Refusal(err.Error())
	}
	return rewrite(doc, want, path)
}

func isBareAlike(old, text string) bool {
	isNumber := func(text string) bool { return text != "" && strings.Trim(text, "0123456789.") == "" }
	isBoolean := func(text string) bool { return text == "true" || text == "false" }
	return isNumber(old) && isNumber(text) || isBoolean(old) && isBoolean(text)
}

// Delete removes the value at a path. A node goes with the edges that lead to it.
func Delete(doc *splice.Document, path splice.Path) (*splice.Document, error) {
	if address, isNode := addressAt(path); isNode {
		group, id := splitAddress(address)
		return editGroup(doc, group, func(g *graphEdit) error { return g.remove([]string{id}, nil) })
	}
	if len(path) == 0 || splice.At(doc.Root, path...) == nil {
		var keys []string
		for _, field := range splice.At(doc.Root, path[:max(len(path)-1, 0)]...).Entries() {
			keys = append(keys, field.Key.Text)
		}
		return nil, refuse("there is nothing at %s%s", path, suggest.Clause(path[max(len(path)-1, 0):].String(), keys))
	}
	want, err := splice.With(doc.Root, path, nil)
	if err != nil {
		return nil, Refusal(err.Error())
	}
	return rewrite(doc, want, path)
}

// Rename renames a node, and every reference to it. A node of a group is given as group/node.
func Rename(doc *splice.Document, node, name string) (*splice.Document, error) {
	return editGraph(doc, func(g *graphEdit) error { return g.rename(node, name) })
}

func editGraph(doc *splice.Document, edit func(*graphEdit) error) (*splice.Document, error) {
	if !doc.Root.CanBeMap() || !doc.Root.Get("nodes").CanBeMap() {
		return nil, refuse("the file is no workflow with a map of nodes; mend that in the text")
	}
	g := &graphEdit{root: doc.Root}
	if err := edit(g); err != nil {
		return nil, err
	}
	return rewrite(doc, g.root, nil)
}

// applyTo carries out an operation on the structure of a document. It returns the nodes that it made.
func (op *Operation) applyTo(
	doc *splice.Document, positions Positions,
) (result *splice.Document, moved Positions, made []string, err error) {
	if err := checkNative(doc); err != nil {
		return nil, nil, nil, err
	}
	value, err := splice.Parse(string(op.Value))
	if err != nil {
		return nil, nil, nil, Refusal(err.Error())
	}
	moved = positions
	switch op.Op {
	case "set":
		result, err = Set(doc, op.Path, value)
	case "delete":
		result, err = Delete(doc, op.Path)
	case "rename":
		result, err = Rename(doc, op.renamedNode(), op.Name)
		if position, isPlaced := positions[op.renamedNode()]; isPlaced {
			moved = positions.with(Positions{op.Name: position})
		}
	default:
		group, isNode := addressAt(op.Path)
		if len(op.Path) > 0 && !isNode {
			return nil, nil, nil, refuse("%s is no group", op.Path)
		}
		result, err = editGroup(doc, group, func(g *graphEdit) error {
			if err := op.draw(g, value); err != nil {
				return err
			}
			made = g.made
			// Only the nodes at the top of the workflow are on the canvas.
			if group == "" {
				moved = positions.with(g.placed)
			}
			return nil
		})
	}
	return result, moved, made, err
}

// renamedNode returns the address of the node that a rename is for: the one at its path, or else the one that it names.
func (op *Operation) renamedNode() string {
	if address, isNode := addressAt(op.Path); isNode {
		return address
	}
	return op.From
}

func (op *Operation) draw(g *graphEdit, value *splice.Value) error {
	switch op.Op {
	case "add":
		return g.add(op, value)
	case "insert":
		g.placed = op.Positions
		return g.thread(op.From, op.Edge)
	case "connect":
		return g.connect(op.From, op.To, op.Kind == "transition", op.On)
	case "remove":
		return g.remove(op.Nodes, op.Edges)
	case "duplicate":
		return g.duplicate(op.Nodes, op.Positions)
	case "paste":
		nodes, ok := parsePasted(op.Text)
		if !ok {
			return refuse("what was pasted is not nodes by name, in YAML or JSON")
		}
		return g.paste(nodes, op.Positions, false)
	default:
		return refuse("there is no operation %.80q", op.Op)
	}
}

// parsePasted reads a map of nodes by name, which may stand under a nodes key. It reports whether the text is such a map.
func parsePasted(text string) (*splice.Value, bool) {
	nodes, err := splice.Parse(text)
	if err != nil {
		return nil, false
	}
	if inner := nodes.Get("nodes"); inner != nil && len(nodes.Fields) == 1 {
		nodes = inner
	}
	for _, field := range nodes.Fields {
		if field.Value.Kind != yamldoc.Map {
			return nil, false
		}
	}
	return nodes, len(nodes.Fields) > 0
}
