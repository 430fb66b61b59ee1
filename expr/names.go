package expr

import (
	"fmt"
	"slices"
	"strings"

	"github.com/expr-lang/expr/ast"

	"sluice/expr/suggest"
)

// Read is a path that an expression reads, such as nodes.build.outputs.version.
type Read struct {
	Path []string
	// Near is the source from the read onward.
	Near string
}

// names resolves the paths in an expression. expr-lang's checker stops at one mistake and
// knows neither our choices nor what to suggest.
type names struct {
	source string
	scope  *Type
	// local holds the variables that the expression declares with let.
	local map[string]bool
	// inner holds the nodes that are no read of their own: the start of a longer path, or the name of a function.
	inner map[ast.Node]bool
	// named holds every name that is part of a read.
	named  map[string]bool
	reads  []Read
	errors []Error
}

type visitor func(ast.Node)

// Visit implements ast.Visitor.
func (v visitor) Visit(node *ast.Node) { v(*node) }

func resolveNames(source string, root ast.Node, scope *Type) *names {
	n := &names{source: source, scope: scope, local: map[string]bool{}, inner: map[ast.Node]bool{}, named: map[string]bool{}}
	ast.Walk(&root, visitor(func(node ast.Node) {
		switch v := node.(type) {
		case *ast.VariableDeclaratorNode:
			n.local[v.Name] = true
		case *ast.MemberNode:
			if _, ok := v.Property.(*ast.StringNode); ok {
				n.inner[v.Node] = true
			}
		case *ast.CallNode:
			if _, ok := v.Callee.(*ast.IdentifierNode); ok {
				n.inner[v.Callee] = true
			}
		}
	}))
	ast.Walk(&root, visitor(n.visit))
	return n
}

func (n *names) visit(node ast.Node) {
	if comparison, ok := node.(*ast.BinaryNode); ok {
		n.checkChoices(comparison.Operator, comparison.Left, comparison.Right)
		n.checkChoices(comparison.Operator, comparison.Right, comparison.Left)
	}
	path, start := pathOf(node)
	if path == nil || n.inner[node] || n.local[path[0]] {
		return
	}
	near := from(n.source, start)
	if n.isHyphenatedTail(near) {
		return
	}
	t, depth := n.follow(path)
	switch {
	case depth < len(path) && t.Fields != nil:
		n.errors = append(n.errors, unknownField(t, path[:depth], path[depth], near))
	case depth < len(path) && t.Kind == KindList:
		list := strings.Join(path[:depth], ".")
		n.errors = append(n.errors, Error{
			Near:    near,
			Message: fmt.Sprintf("%s is a list, so it has no field %q", list, path[depth]),
			Hint:    fmt.Sprintf("write map(%[1]s, .%[2]s) for every item's, or %[1]s[0].%[2]s for one", list, path[depth]),
		})
	case t.ByName:
		n.errors = append(n.errors, Error{
			Near:    near,
			Message: fmt.Sprintf("%s must be followed by the name of one %s", path[0], t.Noun),
			Hint:    fmt.Sprintf(`write %[1]s.NAME or %[1]s["NAME"]`, path[0]),
		})
	default:
		for _, name := range path {
			n.named[name] = true
		}
		n.reads = append(n.reads, Read{Path: path, Near: near})
	}
}

// isHyphenatedTail recognises "step" in a mistyped nodes.my-step, which has been reported already.
func (n *names) isHyphenatedTail(near string) bool {
	if len(n.errors) == 0 {
		return false
	}
	before, ok := strings.CutSuffix(n.errors[len(n.errors)-1].Near, near)
	return ok && strings.HasSuffix(before, "-") && !strings.Contains(before, " ")
}

// follow returns the type that the longest known prefix of path has, and that prefix's length.
func (n *names) follow(path []string) (*Type, int) {
	t := n.scope
	for depth, name := range path {
		field, ok := t.Fields[name]
		if !ok {
			return t, depth
		}
		t = field
	}
	return t, len(path)
}

func unknownField(t *Type, parents []string, name, near string) Error {
	problem := Error{Near: near, Message: fmt.Sprintf("unknown %s %q", t.Noun, name)}
	parent := strings.Join(parents, ".")
	if len(parents) > 1 {
		problem.Message += " in " + parent
	}
	for field := range t.Fields {
		if strings.HasPrefix(field, name+"-") && strings.HasPrefix(near, parent+"."+field) {
			problem.Hint = fmt.Sprintf("a hyphen subtracts; write %s[%q]", parent, field)
			return problem
		}
	}
	problem.Hint = suggest.Hint(name, t.fieldNames())
	switch {
	case len(t.Fields) == 0:
		problem.Hint = fmt.Sprintf("no %s is declared there", t.Noun)
	case len(parents) == 0 && suggest.Nearest(name, t.fieldNames()) == "":
		problem.Hint = fmt.Sprintf("put text in quotes, as %q, or %s", name, problem.Hint)
	}
	return problem
}

// checkChoices catches a comparison with a value that the other side can never have.
func (n *names) checkChoices(operator string, subject, other ast.Node) {
	candidates := []ast.Node{other}
	if list, ok := other.(*ast.ArrayNode); ok && operator == "in" {
		candidates = list.Nodes
	} else if operator != "==" && operator != "!=" {
		return
	}
	path, _ := pathOf(subject)
	t, depth := n.follow(path)
	if depth < len(path) || t.Choices == nil {
		return
	}
	for _, candidate := range candidates {
		if text, ok := candidate.(*ast.StringNode); ok && !slices.Contains(t.Choices, text.Value) {
			n.errors = append(n.errors, Error{
				Near:    from(n.source, text.Location().From),
				Message: fmt.Sprintf("%s is never %q", strings.Join(path, "."), text.Value),
				Hint:    suggest.Hint(text.Value, t.Choices),
			})
		}
	}
}

// pathOf returns the names in a.b["c"] and where it starts, or nil for any other syntax.
func pathOf(node ast.Node) (path []string, start int) {
	switch v := node.(type) {
	case *ast.IdentifierNode:
		return []string{v.Value}, v.Location().From
	case *ast.MemberNode:
		property, ok := v.Property.(*ast.StringNode)
		path, start = pathOf(v.Node)
		if ok && path != nil {
			return append(path, property.Value), start
		}
	}
	return nil, 0
}
