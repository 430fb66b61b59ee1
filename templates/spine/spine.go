// Package spine imports the workflows of agent-spine.
//
// They come in two forms: a graph of nodes and edges (graph.go), and a pipeline of actions (pipeline.go).
// [Convert] builds a Sluice workflow from either, with package convert. Work that Sluice has no equivalent of becomes a capability,
// which the project then has to define.
package spine

import (
	"cmp"
	"slices"
	"strings"

	"sluice/templates/convert"
	"sluice/templates/yamldoc"
)

type node = yamldoc.Node

// Project is what the project file has that a workflow can only name if it is there.
type Project struct{ Quotas, Channels []string }

// Recognises reports whether a document is in one of the two forms. Both list their nodes, where Sluice has a map.
func Recognises(root *node) bool {
	return root.Get("nodes") != nil && root.Get("nodes").Kind == yamldoc.List && (isGraph(root) || anyNodeHas(root, "action", "type"))
}

func isGraph(root *node) bool { return root.Key("start_node") != nil || anyNodeHas(root, "kind") }

func anyNodeHas(root *node, keys ...string) bool {
	return slices.ContainsFunc(root.Get("nodes").Items, func(n *node) bool {
		return slices.ContainsFunc(keys, func(key string) bool { return n.Key(key) != nil })
	})
}

type reader struct {
	*convert.Reader
	project    Project
	root, from *node
	nodes      *node
	names      convert.Namer
	// ids holds the name that each node of the source gets.
	ids map[string]string
}

// Convert turns a file that Recognises accepts into a Sluice workflow.
func Convert(f *yamldoc.File, project Project) *convert.Result {
	r := &reader{
		Reader:  convert.NewReader(f),
		project: project,
		from:    f.Root,
		root:    convert.Map(f.Root),
		nodes:   convert.Map(f.Root),
		names:   convert.Namer{},
		ids:     map[string]string{},
	}
	titles := slices.DeleteFunc([]string{r.Text(r.from, "name"), r.Text(r.from, "description")}, func(text string) bool { return text == "" })
	if len(titles) > 0 {
		convert.Set(r.root, "description", convert.Text(r.from, strings.Join(titles, ": ")))
	}
	// These two say which agent-spine can read the file, and nothing of what it does.
	r.Scalar(r.from, "version")
	r.Scalar(r.from, "min_spine_version")
	r.budget()
	r.Annotate(r.root)
	if isGraph(r.from) {
		r.graph()
	} else {
		r.pipeline()
	}
	return r.Finish(convert.Add(r.root, "nodes", r.nodes))
}

// listNodes returns the nodes that have a name of their own under key, and chooses their ids.
func (r *reader) listNodes(key string) (named []*node) {
	for _, source := range r.Items(r.from, "nodes", yamldoc.Map) {
		name := r.Require(source, key)
		if name == nil {
			continue
		}
		if r.ids[name.Text] != "" {
			r.Refuse(name, "two nodes are named %.80q", name.Text)
			continue
		}
		id := r.names.Name(name.Text)
		r.ids[name.Text] = id
		named = append(named, source)
		if id != name.Text {
			r.Notice(name, "the node %.80q is named %s", name.Text, id)
		}
	}
	return named
}

// idOf returns the id of the node that a value names, or "" for a mistake.
func (r *reader) idOf(name *node) string {
	if name == nil {
		return ""
	}
	if r.ids[name.Text] == "" {
		r.Refuse(name, "unknown node %.80q", name.Text)
	}
	return r.ids[name.Text]
}

// add puts a node in the workflow, below the warnings that making it gave.
func (r *reader) add(id string, n *node) *node {
	// The key takes the position at which the node begins in the source, whichever of the node's keys was converted first.
	key := &node{Kind: yamldoc.Scalar, Line: n.Line, Column: n.Column, Text: id}
	r.nodes.Fields = append(r.nodes.Fields, yamldoc.Field{Key: key, Value: r.Annotate(n)})
	return n
}

// capability leaves a node's work to the project.
func (r *reader) capability(n, at *node, name, why string, with *node, outputs []string) {
	needs := ""
	var inputs []string
	for _, field := range with.Entries() {
		inputs = append(inputs, field.Key.Text)
	}
	if len(inputs) > 0 {
		needs += ", with the inputs " + strings.Join(inputs, ", ")
	}
	if len(outputs) > 0 {
		needs += ", with the outputs " + strings.Join(outputs, ", ")
	}
	r.Warn(at, "%s; define the capability %s in the project file%s", why, name, needs)
	convert.Set(convert.Set(n, "capability", convert.Text(at, name)), "with", with)
}

// arguments carries a map of the source over as a capability's arguments.
func (r *reader) arguments(source *node, key string) *node {
	given := cmp.Or(r.Map(source, key), convert.Map(source))
	r.Cover(given)
	return convert.Copy(given, convert.Literal)
}
