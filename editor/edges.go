package editor

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"sluice/editor/splice"
	"sluice/templates"
	"sluice/templates/yamldoc"
)

// A loop that is drawn is bounded from the start.
const drawnLoopRounds = "3"

func namesIn(v *splice.Value) (names []string) {
	for _, item := range v.Each() {
		names = append(names, item.Text)
	}
	return names
}

// asNames returns names in the shape of the value that they replace, or nil for none.
func asNames(names []string, old *splice.Value) *splice.Value {
	items := make([]*splice.Value, len(names))
	for i, name := range names {
		items[i] = splice.Text(name)
		if at := slices.Index(namesIn(old), name); at >= 0 {
			items[i] = old.Each()[at]
		}
	}
	switch {
	case len(items) == 0:
		return nil
	case len(items) == 1 && (old == nil || old.Kind != yamldoc.List):
		return items[0]
	default:
		return splice.List(items...)
	}
}

// withNeeds puts a node's needs first, after its description.
func withNeeds(node *splice.Value, needs []string) *splice.Value {
	var others []string
	for _, field := range node.Entries() {
		if field.Key.Text != "description" {
			others = append(others, field.Key.Text)
		}
	}
	return splice.Put(node, "needs", asNames(needs, node.Get("needs")), others...)
}

// withoutTargets takes targets out of a node's transitions, and drops each transition that loses its last target.
func withoutTargets(node *splice.Value, isGone func(transition int, to string) bool) *splice.Value {
	var kept []*splice.Value
	changed := false
	for i, t := range node.Get("transitions").Each() {
		targets := namesIn(t.Get("to"))
		left := slices.DeleteFunc(slices.Clone(targets), func(to string) bool { return isGone(i, to) })
		if len(left) == len(targets) {
			kept = append(kept, t)
			continue
		}
		changed = true
		if len(left) > 0 {
			kept = append(kept, splice.Put(t, "to", asNames(left, t.Get("to"))))
		}
	}
	if !changed {
		return node
	}
	return withTransitions(node, kept)
}

func withTransitions(node *splice.Value, transitions []*splice.Value) *splice.Value {
	if len(transitions) == 0 {
		return splice.Put(node, "transitions", nil)
	}
	return splice.Put(node, "transitions", splice.List(transitions...))
}

// leads reports whether a path, loops aside, goes from one node to another.
func (g *graphEdit) leads(from, to string) bool {
	after := map[string][]string{}
	for _, field := range g.nodes() {
		id := field.Key.Text
		for _, need := range namesIn(field.Value.Get("needs")) {
			after[need] = append(after[need], id)
		}
		for _, t := range field.Value.Get("transitions").Each() {
			if t.Get("max") == nil {
				after[id] = append(after[id], namesIn(t.Get("to"))...)
			}
		}
	}
	for queue := []string{from}; len(queue) > 0; queue = queue[1:] {
		if queue[0] == to {
			return true
		}
		next := after[queue[0]]
		queue, after[queue[0]] = append(queue, next...), nil
	}
	return false
}

func isDecision(node *splice.Value) bool {
	return !slices.ContainsFunc(templates.Kinds, func(kind templates.Kind) bool { return node.Get(string(kind)) != nil })
}

func (g *graphEdit) connect(from, to string, isTransition bool, on string) error {
	if err := g.require(from, to); err != nil {
		return err
	}
	if on != "" && !slices.Contains(templates.Success.Choices(), on) {
		return refuse("there is no outcome %.80q", on)
	}
	if g.node(from).Get("end") != nil {
		return refuse("node %s ends the run, so nothing can follow it", from)
	}
	source, leadsBack := g.node(from), g.leads(to, from)
	if !leadsBack && !isTransition && on == "" && !isDecision(source) {
		needs := namesIn(g.node(to).Get("needs"))
		if slices.Contains(needs, from) {
			return refuse("%s needs %s already", to, from)
		}
		g.put(to, withNeeds(g.node(to), append(needs, from)))
		return nil
	}
	// Unless the edge names an outcome, a loop is taken after a rejection or a failure.
	if leadsBack && on == "" && !isTransition && source.Get("approval") != nil {
		on = string(templates.Rejected)
	} else if leadsBack && on == "" && !isTransition && !isDecision(source) && source.Get("wait") == nil {
		on = string(templates.Failure)
	}
	t := splice.Map()
	if on != "" && on != string(templates.Success) {
		t = splice.Put(t, "on", splice.Text(on))
	}
	t = splice.Put(t, "to", splice.Text(to))
	if leadsBack {
		t = splice.Put(t, "max", splice.Plain(drawnLoopRounds))
	}
	transitions := source.Get("transitions").Each()
	if slices.ContainsFunc(transitions, func(other *splice.Value) bool { return splice.Equal(other, t) }) {
		return refuse("%s has that transition to %s already", from, to)
	}
	g.put(from, splice.Put(source, "transitions", splice.List(append(slices.Clip(transitions), t)...)))
	return nil
}

// edge is an edge by its id, as FROM>TO for a need and FROM>TO#N for the Nth transition.
type edge struct {
	from, to string
	// transition is -1 for a need.
	transition int
}

func (g *graphEdit) edge(id string) (edge, error) {
	ends, number, _ := strings.Cut(id, "#")
	from, to, _ := strings.Cut(ends, ">")
	via, _ := strconv.Atoi(cmp.Or(number, "0"))
	e, names := edge{from, to, via - 1}, g.node(to).Get("needs")
	wanted := from
	if e.transition >= 0 {
		names, wanted = splice.At(g.node(from), "transitions", strconv.Itoa(e.transition), "to"), to
	}
	if !slices.Contains(namesIn(names), wanted) {
		return e, refuse("the edge from %.200s to %.200s is no longer there", from, to)
	}
	return e, nil
}

func (g *graphEdit) disconnect(ids []string) error {
	gone := map[edge]bool{}
	for _, id := range ids {
		e, err := g.edge(id)
		if err != nil {
			return err
		}
		gone[e] = true
	}
	for _, field := range g.nodes() {
		id := field.Key.Text
		node := withoutTargets(field.Value, func(i int, to string) bool { return gone[edge{id, to, i}] })
		isCut := func(need string) bool { return gone[edge{need, id, -1}] }
		if needs := namesIn(node.Get("needs")); slices.ContainsFunc(needs, isCut) {
			node = withNeeds(node, slices.DeleteFunc(needs, isCut))
		}
		if node != field.Value {
			g.put(id, node)
		}
	}
	return nil
}

func replaced(names []string, old, name string) []string {
	names[slices.Index(names, old)] = name
	return names
}

// insert puts a new node into an edge, so that the run passes through it.
func (g *graphEdit) insert(id string, node *splice.Value, edgeID string) error {
	e, err := g.edge(edgeID)
	if err != nil {
		return err
	}
	if node.Get("end") != nil {
		return refuse("nothing can follow an end, so it cannot go into an edge")
	}
	onward := splice.Put(splice.Map(), "to", splice.Text(e.to))
	if e.transition < 0 {
		needs := replaced(namesIn(g.node(e.to).Get("needs")), e.from, id)
		node = withNeeds(node, []string{e.from})
		if isDecision(node) {
			node = splice.Put(node, "transitions", splice.List(onward))
			needs = slices.DeleteFunc(needs, func(need string) bool { return need == id })
		}
		g.put(e.to, withNeeds(g.node(e.to), needs))
		g.put(id, node, g.following(e.from)...)
		return nil
	}
	path := splice.Path{"transitions", strconv.Itoa(e.transition)}
	t := splice.At(g.node(e.from), path...)
	// In a loop, it is now the new node's transition that leads back, so max moves there.
	rounds := t.Get("max")
	if rounds != nil && len(namesIn(t.Get("to"))) > 1 {
		return refuse("that loop leads to several nodes; insert the node in the text")
	}
	if rounds != nil {
		onward = splice.Put(onward, "max", rounds)
		t = splice.Put(t, "max", nil)
	}
	targets := asNames(replaced(namesIn(t.Get("to")), e.to, id), t.Get("to"))
	source, err := splice.With(g.node(e.from), path, splice.Put(t, "to", targets))
	if err != nil {
		return err
	}
	g.put(e.from, source)
	g.put(id, splice.Put(node, "transitions", splice.List(onward)), g.following(e.from)...)
	return nil
}

// thread leads an edge through a node that has no edges yet.
func (g *graphEdit) thread(id, edgeID string) error {
	if err := g.require(id); err != nil {
		return err
	}
	node := g.node(id)
	if node.Get("needs") != nil || node.Get("transitions") != nil || len(g.followers(id))+len(g.choosers(id)) > 0 {
		return refuse("%s has edges already, so it cannot go into another", id)
	}
	return g.insert(id, node, edgeID)
}
