// Package templates is the workflow language: its types, parsing, diagnostics, graph analysis and JSON Schema.
//
// A [Loader] reads a project's files from a [Source]. Package yamldoc decodes each file into [Project] or [Workflow],
// guided by their struct tags. The same tags give the JSON Schema. A checker then validates each workflow, links its nodes
// into a graph and compiles its expressions. It goes on after a mistake, so that one pass reports all of them.
// It also fills in the fields that the engine reads, which are those tagged json:"-".
//
// One table, in node.go, says what each [Kind] of node is and may do. Other packages ask a kind for a property,
// as in n.Kind.Delivers(), and do not list kinds.
//
// start.go states the rule for when a node may start, and routes.go says where each outcome of a node leads.
// The scheduler and the prover both build on them.
package templates
