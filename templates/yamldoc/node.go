// Package yamldoc reads the YAML that people write, and reports each mistake with its position and a hint.
//
// [Parse] checks limits on size and depth (tokens.go), and then builds a tree of [Node] with aliases resolved (parse.go).
// A scalar keeps its text, so 1.10 does not become 1.1. [File.Decode] fills a struct from that tree.
// Neither stops the caller with an error: mistakes are gathered in the [File] as [Diagnostics].
package yamldoc

// Kind is the shape of a node.
type Kind uint8

// The shapes of a node.
const (
	Null Kind = iota
	Scalar
	List
	Map
)

// String names the shape for a message.
func (k Kind) String() string {
	return [...]string{"nothing", "a single value", "a list", "a map"}[k]
}

// Node is a YAML value. Aliases and merge keys are already resolved, so nodes may be shared.
type Node struct {
	Kind Kind
	// Quoted marks a scalar that is text whatever it looks like.
	Quoted       bool
	Line, Column int
	Text         string
	Items        []*Node
	Fields       []Field
}

// Field is one entry of a map.
type Field struct{ Key, Value *Node }

// Get returns the value at key, or nil.
func (n *Node) Get(key string) *Node { return n.field(key).Value }

// Key returns the key itself, or nil. Key positions are the ones that the parser gets right.
func (n *Node) Key(key string) *Node { return n.field(key).Key }

func (n *Node) field(key string) Field {
	if n != nil {
		for _, field := range n.Fields {
			if field.Key.Text == key {
				return field
			}
		}
	}
	return Field{}
}

// Each returns the items of a list, or a single value as a list of one.
func (n *Node) Each() []*Node {
	switch {
	case n == nil || n.Kind == Null:
		return nil
	case n.Kind == List:
		return n.Items
	default:
		return []*Node{n}
	}
}

// CanBeMap reports whether the node is a map or empty, so that decoding it as one reported no mistake.
func (n *Node) CanBeMap() bool { return n == nil || n.Kind == Null || n.Kind == Map }

// Entries returns the fields of a map, and none for a missing node.
func (n *Node) Entries() []Field {
	if n == nil {
		return nil
	}
	return n.Fields
}
