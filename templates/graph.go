package templates

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"sluice/expr/suggest"
	"sluice/templates/yamldoc"
)

// Links are a node's edges, loops aside.
type Links struct {
	// Index is the node's place in the file.
	Index int `json:"-"`
	// Before and After hold each neighbour once.
	Before, After []Edge `json:"-"`
	rank          int
}

// Edge joins two nodes. The same two may be joined in both ways.
type Edge struct {
	From, To *Node
	// Needed is set when To needs From, and Chosen when a transition of From leads to To.
	Needed, Chosen bool
}

type loop struct {
	from       *Node
	transition *Transition
}

func (c *checker) checkGraph() {
	c.link()
	c.sort()
	for _, l := range c.loops {
		for _, target := range l.transition.Targets {
			if target != l.from && !c.inCycle[l.from] && !c.Precedes(target, l.from) {
				const hint = "remove max to go forward, or make this node follow it"
				const message = "a loop must lead to its own node or one before it, and %q is not before %q"
				c.report(l.transition.Source.Get("to"), hint, message, target.ID, l.from.ID)
			}
		}
	}
	c.checkReachable()
}

func (c *checker) link() {
	var edges []*Edge
	known := map[[2]*Node]*Edge{}
	edge := func(from, to *Node) *Edge {
		if known[[2]*Node{from, to}] == nil {
			edges = append(edges, &Edge{From: from, To: to})
			known[[2]*Node{from, to}] = edges[len(edges)-1]
		}
		return known[[2]*Node{from, to}]
	}
	for _, n := range c.Order {
		for _, need := range c.lookUp(n.Source.Get("needs")) {
			edge(need, n).Needed = true
		}
		for _, t := range n.Transitions {
			c.checkTransition(n, t)
			t.Targets = c.lookUp(t.Source.Get("to"))
			if t.Has("max") {
				c.loops = append(c.loops, loop{n, t})
				continue
			}
			for _, target := range t.Targets {
				edge(n, target).Chosen = true
			}
		}
	}
	for _, e := range edges {
		e.To.Before = append(e.To.Before, *e)
	}
	// Followers are in file order, which is the order in which ready nodes start.
	for _, n := range c.Order {
		for _, e := range n.Before {
			e.From.After = append(e.From.After, e)
		}
	}
}

func (c *checker) checkTransition(n *Node, t *Transition) {
	if !t.Source.CanBeMap() {
		return
	}
	if len(t.To) == 0 {
		c.report(t.Source, "add to: NODE", "the transition leads nowhere")
	}
	c.checkRange(t.Source, "max", t.Max, 1, MaxRepeats)
	if slices.Contains(t.On, Exhausted) && !slices.ContainsFunc(n.Transitions, func(other *Transition) bool { return other.Has("max") }) {
		const hint = "it follows a transition with max; for used-up retries, write on: failure"
		c.report(t.Source.Get("on"), hint, "node %q has no loop to exhaust", n.ID)
	}
}

func (c *checker) lookUp(names *yamldoc.Node) (nodes []*Node) {
	for _, name := range names.Each() {
		if node, ok := c.Nodes[name.Text]; ok {
			nodes = append(nodes, node)
		} else if name.Kind == yamldoc.Scalar && !c.File.Full() {
			hint := suggest.Hint(name.Text, slices.Collect(maps.Keys(c.Nodes)))
			switch {
			case strings.ContainsAny(name.Text, ", "):
				hint = "write several nodes as a list: [a, b]"
			case c.hasOuterNode(name.Text):
				hint = "it is outside the group; let the group itself need it"
			case hint == "":
				hint = "add the node, or correct the name"
			}
			c.report(name, hint, "unknown node %q", name.Text)
		}
	}
	return nodes
}

// sort orders the nodes depth first, and spells out each cycle that it meets.
func (c *checker) sort() {
	const unseen, done = 0, -1
	place := make([]int, len(c.Order))
	var path, cycleStarts []*Node
	var visit func(*Node)
	visit = func(n *Node) {
		path = append(path, n)
		place[n.Index] = len(path)
		for _, e := range n.After {
			switch at := place[e.To.Index]; at {
			case unseen:
				visit(e.To)
			case done:
			default:
				cycleStarts = append(cycleStarts, e.To)
				c.reportCycle(path[at-1:], e)
			}
		}
		path = path[:len(path)-1]
		place[n.Index] = done
		c.sorted = append(c.sorted, n)
	}
	for _, n := range c.Order {
		if place[n.Index] == unseen {
			visit(n)
		}
	}
	slices.Reverse(c.sorted)
	for rank, n := range c.sorted {
		n.rank = rank
	}
	c.inCycle = map[*Node]bool{}
	for _, n := range Following(cycleStarts...) {
		c.inCycle[n] = true
	}
	c.prepareAncestors()
}

func (c *checker) reportCycle(cycle []*Node, closing Edge) {
	if c.File.Full() {
		return
	}
	at := closing.To.Source.Get("needs")
	hint := "remove one of these needs; to repeat work, use a transition with max"
	for _, t := range closing.From.Transitions {
		if closing.Chosen && !t.Has("max") && slices.Contains(t.Targets, closing.To) {
			at = t.Source.Get("to")
			hint = "add max: 3 to make this transition a bounded loop"
		}
	}
	c.report(at, hint, "the nodes form a cycle: %s → %s", strings.Join(IDs(cycle), " → "), closing.To.ID)
}

// mayHaveRun reports whether other can have finished a visit, for a reason that the graph gives,
// by the time that reader starts.
func (c *checker) mayHaveRun(other, reader *Node) bool {
	if c.inCycle[reader] || c.Precedes(other, reader) {
		return true
	}
	return slices.ContainsFunc(c.loops, func(l loop) bool {
		restarts := func(n *Node) bool {
			return slices.ContainsFunc(l.transition.Targets, func(target *Node) bool { return target == n || c.Precedes(target, n) })
		}
		return restarts(reader) && (c.inCycle[l.from] || c.Precedes(other, l.from) || restarts(other) && !c.Precedes(l.from, other))
	})
}

// IDs returns the names of nodes.
func IDs(nodes []*Node) []string {
	ids := make([]string, len(nodes))
	for i, n := range nodes {
		ids[i] = n.ID
	}
	return ids
}

// Following returns the given nodes and all that follow them, in file order.
func Following(starts ...*Node) []*Node {
	seen := map[*Node]bool{}
	var found []*Node
	add := func(n *Node) {
		if !seen[n] {
			seen[n] = true
			found = append(found, n)
		}
	}
	for _, n := range starts {
		add(n)
	}
	for i := 0; i < len(found); i++ {
		for _, e := range found[i].After {
			add(e.To)
		}
	}
	slices.SortFunc(found, func(a, b *Node) int { return a.Index - b.Index })
	return found
}

// CriticalPath returns the longest chain of nodes in a valid workflow.
func (w *Workflow) CriticalPath() []*Node {
	length := make([]int, len(w.Order))
	next := make([]*Node, len(w.Order))
	for _, n := range slices.Backward(w.Sorted()) {
		for _, e := range n.After {
			if length[e.To.Index]+1 > length[n.Index] {
				length[n.Index] = length[e.To.Index] + 1
				next[n.Index] = e.To
			}
		}
	}
	var path []*Node
	for n := w.Order[slices.Index(length, slices.Max(length))]; n != nil; n = next[n.Index] {
		path = append(path, n)
	}
	return path
}

// WithCalled returns the workflow and every workflow that it calls, however deep, each once.
func (w *Workflow) WithCalled() []*Workflow {
	all := []*Workflow{w}
	for i := 0; i < len(all); i++ {
		for _, n := range all[i].Order {
			// Only one node leads to a group, so a workflow with thousands of them needs no search.
			if n.Called != nil && (n.IsGroup() || !slices.Contains(all, n.Called)) {
				all = append(all, n.Called)
			}
		}
	}
	return all
}

func quoted(nodes ...*Node) string {
	names := make([]string, len(nodes))
	for i, n := range nodes {
		names[i] = fmt.Sprintf("%q", n.ID)
	}
	return strings.Join(names, " and ")
}
