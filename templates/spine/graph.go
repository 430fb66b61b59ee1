package spine

import (
	"iter"
	"slices"
	"strings"

	"sluice/templates/convert"
	"sluice/templates/yamldoc"
)

// Edges are compared with each other, so their number is bounded.
const maxEdges = 2000

// vertex is a node of the graph form.
type vertex struct {
	id, kind     string
	source, node *node
	// entry is the first of its guards, or the node itself.
	entry   *node
	entryID string
	// guards holds the nodes that stand for its preconditions, and judges those that decide its edges' conditions.
	guards, judges []string
	// meeting, whose id is arrival, is the decision at which branches rejoin before it, if it has one.
	meeting *node
	arrival string
	// in holds the edges that lead to it, loops aside.
	in, out []*edge
	// answers holds the fields of the state that it has to give.
	answers []*comparison
	// rank is its place in an order in which each node follows those before it.
	rank int
	// branch is the same for nodes that are reached together or not at all.
	branch any
	// isParallel is set after a node that can take two edges at once.
	isParallel, isReached, isOnPath bool
}

type edge struct {
	source   *node
	from, to *vertex
	// condition is nil for an edge that is always taken, and test for one that is not understood.
	condition *node
	test      *comparison
	isLoop    bool
	// when and on are the condition in Sluice's words. An edge with a condition and neither is left to a capability.
	when string
	on   []string
}

func (r *reader) graph() {
	vertices := map[string]*vertex{}
	var listed []*vertex
	for _, source := range r.listNodes("name") {
		v := &vertex{id: r.idOf(source.Get("name")), source: source}
		if kind := r.Require(source, "kind"); kind != nil {
			v.kind = strings.ToLower(kind.Text)
		}
		vertices[v.id], listed = v, append(listed, v)
	}
	for _, source := range r.Items(r.from, "edges", yamldoc.Map) {
		e := &edge{source: source, from: vertices[r.idOf(r.Require(source, "from"))], to: vertices[r.idOf(r.Require(source, "to"))]}
		if e.condition = r.Scalar(source, "condition"); e.condition != nil {
			e.test = parseComparison(e.condition.Text)
		}
		if e.from != nil && e.to != nil {
			e.from.out = append(e.from.out, e)
		}
	}
	start := vertices[r.idOf(r.Require(r.from, "start_node"))]
	if count := len(r.from.Get("edges").Each()); count > maxEdges {
		r.Refuse(r.from.Key("edges"), "the workflow has %d edges, more than the limit of %d", count, maxEdges)
	}
	if len(r.File.Problems) > 0 {
		return
	}
	order := sortFrom(start)
	for _, v := range listed {
		if !v.isReached {
			r.Cover(v.source)
			r.Warn(v.source, "%s is left out, with its edges: no path leads to it from %s", v.id, start.id)
		}
	}
	r.Annotate(r.root)
	r.Notice(r.from.Key("nodes"), "a node without retry_policy or timeout_secs has Sluice's defaults: one attempt, of up to an hour")
	for _, v := range order {
		v.place()
		for _, e := range v.out {
			e.translate()
		}
	}
	for _, v := range order {
		r.prepareArrival(v)
		r.vertex(v)
	}
	for _, v := range order {
		r.link(v)
	}
}

// sortFrom marks the edges that loop back, and returns the nodes that start leads to, in topological order.
func sortFrom(start *vertex) (order []*vertex) {
	var visit func(*vertex)
	visit = func(v *vertex) {
		v.isReached, v.isOnPath = true, true
		// Go through the edges backwards, so that parallel nodes end up in the order of their edges.
		for _, e := range slices.Backward(v.out) {
			e.isLoop = e.to.isOnPath
			if !e.to.isReached {
				visit(e.to)
			}
		}
		v.isOnPath = false
		order = append(order, v)
	}
	visit(start)
	slices.Reverse(order)
	for rank, v := range order {
		v.rank = rank
		for _, e := range v.out {
			if !e.isLoop {
				e.to.in = append(e.to.in, e)
			}
		}
	}
	return order
}

// place works out a node's branch, from those of the nodes before it.
func (v *vertex) place() {
	v.branch = v
	if len(v.in) > 0 && !slices.ContainsFunc(v.in, func(e *edge) bool { return e.branch() != v.in[0].branch() }) {
		v.branch = v.in[0].branch()
	}
	if v.isParallel || v.splits() {
		for _, e := range v.out {
			e.to.isParallel = e.to.isParallel || !e.isLoop
		}
	}
}

func (e *edge) branch() any {
	if e.condition == nil {
		return e.from.branch
	}
	return [2]any{e.from, strings.TrimSpace(e.condition.Text)}
}

// splits reports whether two of a node's edges can be taken at once.
func (v *vertex) splits() bool {
	for i, a := range v.out {
		if slices.ContainsFunc(v.out[:i], func(b *edge) bool { return !a.test.excludes(b.test) }) {
			return true
		}
	}
	return false
}

// waitsForAll is false for a node that any one of its edges starts.
func (v *vertex) waitsForAll() bool { return v.kind == "join" || len(v.in) < 2 || v.branch != v }

// ancestors yields the nodes before v, the nearest first. It goes only through those that pass a test.
func (v *vertex) ancestors(passes func(*vertex) bool) iter.Seq[*vertex] {
	return func(yield func(*vertex) bool) {
		seen := map[*vertex]bool{}
		for queue := []*vertex{v}; len(queue) > 0; queue = queue[1:] {
			for _, e := range queue[0].in {
				if seen[e.from] || !passes(e.from) {
					continue
				}
				seen[e.from] = true
				queue = append(queue, e.from)
				if !yield(e.from) {
					return
				}
			}
		}
	}
}

func byRank(a, b *vertex) int { return a.rank - b.rank }

// translate finds the node whose answer an edge's condition reads. The state is one map in agent-spine, and a node's outputs here.
func (e *edge) translate() {
	test, v := e.test, e.from
	switch {
	case test == nil:
	case v.kind == "approval_gate" && test.field == "approved" && test.kind() == "boolean":
		e.on = []string{outcomeIf(test.holds(true), "rejected")}
	case v.hasCommand() && test.field == "verified" && test.kind() == "boolean":
		e.on = []string{outcomeIf(test.holds(true), "failure")}
	case v.hasCommand() && test.field == "exit_code" && test.kind() == "number":
		e.on, e.when = []string{"success", "failure"}, test.of(convert.Member("nodes", v.id)+".exit_code")
	default:
		// What a command or an approval would have said is not for an earlier agent to say.
		for v.isJunction() && len(v.in) == 1 {
			v = v.in[0].from
		}
		i := slices.IndexFunc(v.answers, func(other *comparison) bool { return other.field == test.field })
		if v.isJunction() || v.hasCommand() || v.kind == "approval_gate" || i >= 0 && v.answers[i].kind() != test.kind() {
			return
		}
		if i < 0 {
			v.answers = append(v.answers, test)
		}
		e.when = test.of(convert.Member("nodes", v.id) + ".outputs." + test.field)
	}
}

func outcomeIf(succeeds bool, otherwise string) string {
	if succeeds {
		return "success"
	}
	return otherwise
}

func (v *vertex) isJunction() bool {
	return v.kind == "fork" || v.kind == "join" || v.kind == "speculative_fork"
}

func (v *vertex) isAgent() bool { return roles[v.kind] != "" }

func (v *vertex) hasCommand() bool {
	command := v.source.Get("command")
	return command != nil && strings.TrimSpace(command.Text) != "" && slices.Contains([]string{"verify", "checkpoint", "muscle_exec"}, v.kind)
}
