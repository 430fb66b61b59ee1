package yamldoc

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"

	"sluice/expr"
	"sluice/expr/suggest"
)

// extent is how large a value is once its aliases are expanded.
type extent struct{ values, bytes, depth int }

type anchor struct {
	node *Node
	extent
}

// builder turns the library's syntax tree into nodes.
type builder struct {
	*File
	rest     map[*token.Token]*token.Tokens
	longKeys map[*token.Token]string
	anchors  map[string]anchor
	total    extent
	depth    int
	broken   bool
}

func (f *File) parse() (root *Node) {
	defer func() {
		// The library panics on some malformed input.
		if cause := recover(); cause != nil {
			f.reportAt(1, 1, fmt.Sprintf("the file is not valid YAML (%v)", cause), "look for a stray !, & or * at the start of a value")
			root = nil
		}
	}()
	tokens, ok := f.tokenize()
	if !ok {
		return nil
	}
	b := &builder{File: f, anchors: map[string]anchor{}, longKeys: hideLongKeys(tokens)}
	tokens, b.rest = cutLongBlocks(tokens)
	root = b.value(b.syntax(tokens))
	if len(b.rest) > 0 && !b.broken {
		b.refuse(nil, "the file is not valid YAML: the entries of a long block do not line up", "check the indentation")
	}
	if b.broken {
		return nil
	}
	return root
}

func (f *File) isOneDocument(tokens token.Tokens) bool {
	const maxMarkers = 8
	var marker *token.Token
	hasContent := false
	directiveLine := 0
	markers := 0
	for _, t := range tokens {
		switch {
		case t.Type == token.DirectiveType:
			directiveLine = t.Position.Line
		case t.Position.Line == directiveLine:
		case t.Type == token.DocumentHeaderType || t.Type == token.DocumentEndType:
			markers++
			if markers > maxMarkers {
				f.reportToken(t, "the file holds several YAML documents", "a file holds one document; remove the extra --- lines")
				return false
			}
			if hasContent {
				marker = t
			}
		case marker != nil:
			f.reportToken(marker, "a second YAML document starts here", "a file holds one document; move the rest to its own file")
			return false
		default:
			hasContent = true
		}
	}
	return true
}

func (b *builder) syntax(tokens token.Tokens) ast.Node {
	parsed, err := parser.Parse(tokens, 0, parser.AllowDuplicateMapKey())
	if err != nil {
		b.broken = true
		var located yaml.Error
		if errors.As(err, &located) && located.GetToken() != nil {
			at := located.GetToken()
			message := strings.ReplaceAll(located.GetMessage(), "'\t'", "tab")
			b.reportToken(at, "invalid YAML: "+message, syntaxHint(b.line(at.Position.Line)))
		} else {
			b.reportAt(1, 1, "invalid YAML: "+err.Error(), syntaxHint(""))
		}
		return nil
	}
	for _, document := range parsed.Docs {
		if document.Body != nil && document.Body.Type() != ast.DirectiveType {
			return document.Body
		}
	}
	return nil
}

func syntaxHint(line string) string {
	content := strings.TrimLeft(line, " ")
	switch {
	case strings.HasPrefix(content, "\t"):
		return "indent with spaces; YAML does not allow a tab there"
	case strings.ContainsRune(line, '\u00a0'):
		return "the line holds a no-break space, as text pasted from a page does; type a plain space in its place"
	case strings.HasPrefix(content, "```"):
		return "remove the ``` lines around the YAML"
	case strings.HasPrefix(content, "<<<<<<<"), strings.HasPrefix(content, "======="), strings.HasPrefix(content, ">>>>>>>"):
		return "settle the merge conflict"
	case strings.Contains(line, expr.Open):
		return `put the whole value in quotes, as "${{ a ? b : c }}": YAML gives { } and : a meaning of their own`
	case strings.Count(line, ": ") > 1 && !strings.Contains(line, "{"):
		return `a value with ": " in it needs quotes, or a | block`
	default:
		return "check the indentation, quotes and brackets of this line and the ones before it"
	}
}

func (b *builder) refuse(at *Node, message, hint string) {
	if !b.broken {
		b.Report(at, message, hint)
	}
	b.broken = true
}

func nodeAt(t *token.Token) *Node {
	return &Node{Line: t.Position.Line, Column: t.Position.Column}
}

func (b *builder) value(syntax ast.Node) *Node {
	if syntax == nil || b.broken {
		return &Node{Line: 1, Column: 1}
	}
	b.depth++
	defer func() { b.depth-- }()
	node := nodeAt(syntax.GetToken())
	switch s := syntax.(type) {
	case *ast.AnchorNode:
		return b.define(s)
	case *ast.AliasNode:
		return b.expand(node, s.Value.GetToken().Value)
	case *ast.TagNode:
		return b.tagged(node, s)
	case *ast.MappingNode:
		b.mapping(node, s)
	case *ast.SequenceNode:
		b.sequence(node, s)
	case *ast.LiteralNode:
		node.Kind = Scalar
		node.Text = s.Value.Value
		node.Quoted = true
	case *ast.NullNode:
		if s.Token.Type != token.ImplicitNullType {
			node.Text = s.Token.Value
		}
	case ast.ScalarNode:
		b.scalar(node, s.GetToken())
	default:
		b.refuse(node, "invalid YAML: a value is expected here", syntaxHint(b.line(node.Line)))
	}
	b.grow(node, extent{values: 1, bytes: len(node.Text)})
	return node
}

func (b *builder) scalar(node *Node, t *token.Token) {
	node.Kind, node.Text = Scalar, cmp.Or(b.longKeys[t], t.Value)
	node.Quoted = t.Type == token.SingleQuoteType || t.Type == token.DoubleQuoteType
	// The library drops a tab inside a plain scalar.
	if typed := strings.TrimSpace(t.Origin); !node.Quoted && strings.Contains(typed, "\t") {
		if strings.Contains(typed, "\n") {
			b.Report(node, "a value that spans lines holds a tab", "write it as a | block")
		}
		node.Text = typed
	}
}

func (b *builder) tagged(node *Node, s *ast.TagNode) *Node {
	switch tag := s.Start.Value; tag {
	case "!!str", "!!int", "!!float", "!!bool", "!!null", "!!map", "!!seq", "!!merge":
		inner := *b.value(s.Value)
		if tag == "!!str" && inner.Kind <= Scalar {
			inner.Kind, inner.Quoted = Scalar, true
		}
		return &inner
	default:
		node.Text = tag
		b.refuse(node, fmt.Sprintf("YAML reads %s as a tag, and tags are not supported", tag), "put a value that starts with ! in quotes")
		return node
	}
}

func (b *builder) define(s *ast.AnchorNode) *Node {
	before := b.total
	b.total.depth = b.depth
	node := b.value(s.Value)
	size := extent{values: b.total.values - before.values, bytes: b.total.bytes - before.bytes, depth: b.total.depth - b.depth}
	b.anchors[s.Name.GetToken().Value] = anchor{node, size}
	b.total.depth = max(b.total.depth, before.depth)
	return node
}

func (b *builder) expand(at *Node, name string) *Node {
	target, ok := b.anchors[name]
	if !ok {
		hint := suggest.Hint(name, slices.Collect(maps.Keys(b.anchors)))
		if hint == "" {
			hint = "define it further up with &" + name + ", or put a value that starts with * in quotes"
		}
		b.refuse(at, fmt.Sprintf("unknown anchor %q", name), hint)
		return at
	}
	b.grow(at, target.extent)
	return target.node
}

func (b *builder) grow(at *Node, by extent) {
	b.total = extent{b.total.values + by.values, b.total.bytes + by.bytes, max(b.total.depth, b.depth+by.depth)}
	const hint = "use fewer aliases inside anchors"
	if b.total.values > MaxValues || b.total.bytes > maxExpandedBytes {
		b.refuse(at, fmt.Sprintf("aliases expand the file past the limit of a million values or %d MB", maxExpandedBytes>>20), hint)
	} else if b.total.depth > 2*MaxDepth {
		b.refuse(at, fmt.Sprintf("aliases nest the file more than %d levels deep", MaxDepth), hint)
	}
}

// continuation parses the piece that was cut off after an entry, if there is one.
func continuation[N ast.Node](b *builder, entry *token.Token) (piece N) {
	tokens, ok := b.rest[entry]
	if !ok || b.broken {
		return piece
	}
	delete(b.rest, entry)
	if piece, ok = b.syntax(*tokens).(N); !ok {
		b.refuse(nodeAt((*tokens)[0]), "invalid YAML: this entry does not fit the ones before it", syntaxHint(""))
	}
	return piece
}

func (b *builder) sequence(node *Node, s *ast.SequenceNode) {
	node.Kind = List
	for s != nil {
		for _, item := range s.Values {
			node.Items = append(node.Items, b.value(item))
		}
		if s.IsFlowStyle || len(s.Entries) == 0 {
			return
		}
		s = continuation[*ast.SequenceNode](b, s.Entries[len(s.Entries)-1].Start)
	}
}

func (b *builder) mapping(node *Node, s *ast.MappingNode) {
	node.Kind = Map
	seen := map[string]*Node{}
	var merged []*Node
	for ; s != nil && len(s.Values) > 0; s = continuation[*ast.MappingNode](b, s.Values[len(s.Values)-1].Key.GetToken()) {
		for _, entry := range s.Values {
			key, value := b.value(entry.Key), b.value(entry.Value)
			if len(seen) == 0 && !s.IsFlowStyle {
				node.Line, node.Column = key.Line, key.Column
			}
			switch first := seen[key.Text]; {
			case b.broken:
			case key.Kind > Scalar:
				b.refuse(key, "a key must be plain text", syntaxHint(b.line(key.Line)))
			case first != nil:
				b.Report(key, fmt.Sprintf("duplicate key %q", key.Text), fmt.Sprintf("it is already set on line %d; remove or rename one", first.Line))
			case entry.Key.IsMergeKey():
				seen[key.Text], merged = key, value.Each()
			default:
				seen[key.Text] = key
				node.Fields = append(node.Fields, Field{key, value})
			}
		}
	}
	for _, source := range merged {
		if source.Kind != Map && !b.broken {
			b.Report(seen["<<"], "<< merges maps, but this is "+source.Kind.String(), "point it at the anchor of a map")
		}
		for _, field := range source.Fields {
			if seen[field.Key.Text] == nil {
				seen[field.Key.Text] = field.Key
				node.Fields = append(node.Fields, field)
			}
		}
	}
}
