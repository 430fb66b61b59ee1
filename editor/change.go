package editor

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"sluice/editor/splice"
	"sluice/expr"
	"sluice/templates"
)

// FileDiff is what a commit does to a file: in its text, in words, and for a workflow in its graph.
type FileDiff struct {
	Patch   string `json:"patch"`
	Summary []Line `json:"summary"`
	// Graph holds what was there before and what is after. Nodes and Edges mark, by id, what is added, removed or changed.
	Graph *templates.Graph  `json:"graph,omitempty"`
	Nodes map[string]string `json:"nodes,omitempty"`
	Edges map[string]string `json:"edges,omitempty"`
}

// The marks of a graph's difference.
const (
	added   = "added"
	removed = "removed"
	changed = "changed"
)

// DiffAt returns what a commit did to a file, which had another name before it if it renamed it.
func DiffAt(ctx context.Context, repository Repository, commit, earlier, file string) (FileDiff, error) {
	after, err := repository.At(ctx, commit)
	if err != nil {
		return FileDiff{}, err
	}
	before, err := repository.At(ctx, commit+"^")
	if err != nil {
		return FileDiff{}, err
	}
	return compare(before, after, earlier, file, slices.Compact([]string{earlier, file})), nil
}

// version is a file at one side of a change.
type version struct {
	reading
	exists bool
}

func versionOf(files templates.Source, file string) version {
	b, _ := readBase(files, file) // One that cannot be read is shown as missing.
	return version{readText(files, file, b.content().Text), b.Data != nil}
}

func (v version) root() *splice.Value {
	if v.doc == nil {
		return nil
	}
	return v.doc.Root
}

// compare describes how a file became another, or a later self, in a commit that changes the given files.
func compare(beforeFiles, afterFiles templates.Source, from, to string, files []string) FileDiff {
	return compareRenaming(nil, beforeFiles, afterFiles, from, to, files)
}

// compareRenaming is compare, given the new names of nodes by their old addresses. With nil it guesses them.
func compareRenaming(names map[string]string, beforeFiles, afterFiles templates.Source, from, to string, files []string) FileDiff {
	c := FileDiff{}
	for _, file := range files {
		if file == to {
			c.Patch += patchOf(beforeFiles, afterFiles, from, to)
		} else if data, _ := read(afterFiles, to); file != from || data == nil {
			c.Patch += patchOf(beforeFiles, afterFiles, file, file)
		}
	}
	before, after := versionOf(beforeFiles, from), versionOf(afterFiles, to)
	kind, _ := KindOf(to)
	if names == nil {
		names = guessRenames(before.root(), after.root())
	}
	c.Summary = summarize(kind, before, after, from, to, files, names)
	if kind == Workflow {
		c.drawGraph(before, after, renamesIn("", names))
	}
	return c
}

func patchOf(beforeFiles, afterFiles templates.Source, from, to string) string {
	side := func(files templates.Source, prefix, file string) (label, text string) {
		data, _ := read(files, file)
		if data == nil {
			return "/dev/null", ""
		}
		text, _ = splice.Decode(data)
		return prefix + file, text
	}
	oldLabel, oldText := side(beforeFiles, "a/", from)
	newLabel, newText := side(afterFiles, "b/", to)
	header := fmt.Sprintf("diff --git a/%s b/%s\n", from, to)
	switch {
	case oldLabel == "/dev/null":
		header += "new file mode 100644\n"
	case newLabel == "/dev/null":
		header += "deleted file mode 100644\n"
	case from != to:
		header += fmt.Sprintf("rename from %s\nrename to %s\n", from, to)
	}
	return header + udiff.Unified(oldLabel, newLabel, oldText, newText)
}

// meaning tells edges apart by what they do, since their ids shift when a transition is added before them.
func meaning(e templates.GraphEdge) string {
	return fmt.Sprint(e.From, ">", e.To, e.Kind, e.On, e.When, e.Max)
}

func (c *FileDiff) drawGraph(before, after version, names map[string]string) {
	// Text that is not YAML has no graph, which is not to say that its nodes are gone.
	if after.exists && after.doc == nil {
		return
	}
	old := before.graph()
	c.Graph = after.graph()
	c.Nodes = map[string]string{}
	c.Edges = map[string]string{}
	oldNodes, newNodes := nodesOf(before.root()), nodesOf(after.root())
	formerNodes := nodesOf(before.root())
	for was, is := range names {
		oldNodes[is], c.Nodes[is] = formerNodes[was], changed
	}
	for i, e := range old.Edges {
		old.Edges[i].From = cmp.Or(names[e.From], e.From)
		old.Edges[i].To = cmp.Or(names[e.To], e.To)
		old.Edges[i].When = expr.RenameNodes(e.When, names)
	}
	for _, n := range c.Graph.Nodes {
		if oldNodes[n.ID] == nil {
			c.Nodes[n.ID] = added
		} else if !splice.Equal(withoutEdges(oldNodes[n.ID]), withoutEdges(newNodes[n.ID])) {
			c.Nodes[n.ID] = changed
		}
	}
	for _, n := range old.Nodes {
		if newNodes[n.ID] == nil && !has(names, n.ID) {
			c.Graph.Nodes, c.Nodes[n.ID] = append(c.Graph.Nodes, n), removed
		}
	}
	left := map[string]int{}
	for _, e := range old.Edges {
		left[meaning(e)]++
	}
	for _, e := range c.Graph.Edges {
		left[meaning(e)]--
		if left[meaning(e)] < 0 {
			c.Edges[e.ID] = added
		}
	}
	for _, e := range old.Edges {
		if left[meaning(e)] > 0 {
			e.ID += "-"
			c.Graph.Edges, c.Edges[e.ID] = append(c.Graph.Edges, e), removed
		}
	}
}

func nodesOf(root *splice.Value) map[string]*splice.Value {
	nodes := map[string]*splice.Value{}
	for _, field := range root.Get("nodes").Entries() {
		nodes[field.Key.Text] = field.Value
	}
	return nodes
}

func withoutEdges(node *splice.Value) *splice.Value {
	return splice.Put(splice.Put(node, "needs", nil), "transitions", nil)
}

// message proposes a commit message: the change itself if it is one thing, and otherwise a list.
func (c FileDiff) message(file string) string {
	if len(c.Summary) == 0 {
		return ""
	}
	name := templates.NameOf(file)
	subject := name + ": " + imperative(c.Summary[0])
	switch {
	case len(c.Summary) == 1 && len(subject) <= 72:
		return subject
	case len(subject) > 60:
		subject = name + ": make several changes"
	case !strings.HasPrefix(c.Summary[0].Text, "creates"):
		subject += ", and more"
	}
	return subject + "\n\n" + c.list()
}

// list words the summary for the body of a commit message.
func (c FileDiff) list() string {
	var lines []string
	for _, line := range c.Summary[:min(len(c.Summary), 30)] {
		lines = append(lines, "- "+imperative(line))
	}
	return strings.Join(lines, "\n")
}

func imperative(line Line) string {
	verb, rest, _ := strings.Cut(line.Text, " ")
	return strings.TrimSuffix(verb, "s") + " " + rest
}
