package expr

import (
	"errors"
	"reflect"
	"slices"

	"github.com/expr-lang/expr/ast"
)

// expr-lang bounds memory but not time. The meter closes that gap: every operation that walks
// a list or a string pays for its length first, out of one budget per evaluation.
const (
	meterName    = "$meter"
	meterBudget  = 5_000_000
	bytesPerUnit = 16
)

var errTooMuchWork = errors.New("the expression does too much work; move the logic into a step")

func newMeter() func(any) (any, error) {
	left := meterBudget
	return func(value any) (any, error) {
		left--
		v := reflect.ValueOf(value)
		if v.Kind() == reflect.Slice || v.Kind() == reflect.Map {
			left -= v.Len()
		} else if v.Kind() == reflect.String {
			left -= v.Len() / bytesPerUnit
		}
		if left < 0 {
			return nil, errTooMuchWork
		}
		return value, nil
	}
}

type meterPatch struct{}

var walkingOperators = []string{"in", "==", "!=", "contains", "matches"}

// Visit implements ast.Visitor.
func (meterPatch) Visit(node *ast.Node) {
	switch n := (*node).(type) {
	case *ast.BuiltinNode:
		if n.Name == "len" {
			return
		}
		for i := range n.Arguments {
			meter(&n.Arguments[i])
		}
	case *ast.BinaryNode:
		// A comparison with a constant goes no further than that.
		isShort := (n.Operator == "==" || n.Operator == "!=") && (isConstant(n.Left) || isConstant(n.Right))
		if slices.Contains(walkingOperators, n.Operator) && !isShort {
			meter(&n.Left)
			meter(&n.Right)
		}
	}
}

func isConstant(node ast.Node) bool {
	switch node.(type) {
	case *ast.StringNode, *ast.IntegerNode, *ast.NilNode, *ast.BoolNode:
		return true
	default:
		return false
	}
}

func meter(node *ast.Node) {
	if _, isPredicate := (*node).(*ast.PredicateNode); !isPredicate && !isConstant(*node) {
		ast.Patch(node, &ast.CallNode{Callee: &ast.IdentifierNode{Value: meterName}, Arguments: []ast.Node{*node}})
	}
}
