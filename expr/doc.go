// Package expr compiles and runs the typed, bounded expr-lang programs in workflows and policies.
//
// [Compile] parses an expression and checks its names and types against a [Type], which describes what is in scope.
// Each mistake comes with a hint. Bytecode is made only when a [Program] is first evaluated, and every evaluation has a budget
// of memory and of work. A [Template] is text with ${{ }} expressions in it.
//
// Values are plain JSON values whose whole numbers are ints, so that they are the same after storage; see [Values].
// [RenameNodes] and [RenameCompared] rewrite the source of an expression for the editor.
package expr
