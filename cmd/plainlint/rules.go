package main

import (
	"go/ast"
	"go/types"
	"slices"
	"strings"
)

// The problems that are reported.
const (
	unrelatedStatement = "the condition does not use this statement; give the statement a line of its own"
	elseAfterJump      = "the branch before this else always leaves; start a new if"
	longAssignment     = "three or more values are assigned at once; use one statement for each"
	eagerCall          = "this call runs even after an error; check the error first"
)

// cleanups are the calls that should run after an error too, and so may stand in errors.Join.
var cleanups = []string{"Close", "Remove", "RemoveAll", "Unlock", "Rollback"}

// errorMakers only describe an error, and so may stand in errors.Join and cmp.Or.
var errorMakers = []string{"errors.New", "fmt.Errorf", "context.Cause", "ctx.Err"}

// problemOf returns what is wrong with a node itself, or "".
func problemOf(node ast.Node) string {
	switch node := node.(type) {
	case *ast.IfStmt:
		if node.Init != nil && !feeds(node.Init, node.Cond) {
			return unrelatedStatement
		}
		if node.Else != nil && alwaysLeaves(node.Body) {
			return elseAfterJump
		}
	case *ast.AssignStmt:
		if len(node.Rhs) >= 3 {
			return longAssignment
		}
	case *ast.CallExpr:
		if callsAfterError(node) {
			return eagerCall
		}
	}
	return ""
}

// alwaysLeaves reports whether a block ends in return, break or continue.
func alwaysLeaves(block *ast.BlockStmt) bool {
	if len(block.List) == 0 {
		return false
	}
	switch block.List[len(block.List)-1].(type) {
	case *ast.ReturnStmt, *ast.BranchStmt:
		return true
	default:
		return false
	}
}

// feeds reports whether a statement assigns something that a condition reads.
func feeds(statement ast.Stmt, condition ast.Expr) bool {
	assignment, isAssignment := statement.(*ast.AssignStmt)
	if !isAssignment {
		return false
	}
	read := map[string]bool{}
	for node := range ast.Preorder(condition) {
		if expression, isExpression := node.(ast.Expr); isExpression {
			read[types.ExprString(expression)] = true
		}
	}
	isRead := func(target ast.Expr) bool { return read[types.ExprString(target)] }
	// In a, b = f(), g(), each half is a statement in its own right.
	if len(assignment.Rhs) > 1 {
		return !slices.ContainsFunc(assignment.Lhs, func(target ast.Expr) bool { return !isRead(target) })
	}
	return slices.ContainsFunc(assignment.Lhs, isRead)
}

// callsAfterError reports whether a call has the form of cmp.Or(err, f()) or errors.Join(err, f()).
// Those look as if f were skipped after an error, but Go evaluates every argument.
func callsAfterError(call *ast.CallExpr) bool {
	function := types.ExprString(call.Fun)
	if function != "errors.Join" && function != "cmp.Or" || len(call.Args) < 2 {
		return false
	}
	first := strings.ToLower(types.ExprString(call.Args[0]))
	if function == "cmp.Or" && !strings.HasSuffix(first, "err") {
		return false
	}
	return slices.ContainsFunc(call.Args[1:], func(argument ast.Expr) bool {
		inner, isCall := argument.(*ast.CallExpr)
		return isCall && !isHarmless(types.ExprString(inner.Fun))
	})
}

func isHarmless(function string) bool {
	method := function[strings.LastIndexByte(function, '.')+1:]
	return slices.Contains(errorMakers, function) || slices.Contains(cleanups, method)
}
