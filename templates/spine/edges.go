package spine

import (
	"fmt"
	"slices"
	"strings"

	"sluice/templates/convert"
)

// loopLimit bounds the loops, which agent-spine lets go on for ever.
const loopLimit = "3"

// chooses reports whether a node's edges become its transitions. Those of the others become needs.
func (v *vertex) chooses() bool {
	return slices.ContainsFunc(v.out, func(e *edge) bool {
		return v.isJunction() || e.condition != nil || e.isLoop || !e.to.waitsForAll()
	})
}

// way is the edges of one node that are taken together.
type way struct {
	*edge
	targets []string
}

// link writes a node's edges. agent-spine takes every edge that holds, and Sluice the first transition that does.
func (r *reader) link(v *vertex) {
	if v.meeting != nil {
		v.guardArrival()
	}
	if !v.chooses() {
		for _, e := range v.out {
			need(e.to.entry, convert.Text(e.source, v.id))
		}
		if v.isJunction() {
			convert.DoNothing(v.node)
		}
		return
	}
	var plain []string
	var ways []*way
	for _, e := range v.out {
		target := r.targetOf(e)
		if i := slices.IndexFunc(ways, e.goesWith); i >= 0 {
			ways[i].targets = append(ways[i].targets, target)
		} else if e.condition == nil && !e.isLoop {
			plain = append(plain, target)
		} else {
			ways = append(ways, &way{e, []string{target}})
		}
	}
	r.Annotate(v.node)
	if areAlternatives(ways, plain) {
		r.chooseOne(v, ways, plain)
	} else {
		r.chooseEach(v, ways, plain)
	}
}

func need(n, id *node) {
	convert.Set(n, "needs", convert.OneOrList(append(n.Get("needs").Each(), id)...))
}

func (e *edge) goesWith(w *way) bool { return e.isLoop == w.isLoop && e.branch() == w.branch() }

func (e *edge) isUnderstood() bool { return e.condition == nil || e.when != "" || e.on != nil }

// areAlternatives reports whether at most one way can hold. A loop cannot share its transition with an edge that goes on.
func areAlternatives(ways []*way, plain []string) bool {
	for i, w := range ways {
		if !w.isUnderstood() || w.isLoop && len(plain) > 0 {
			return false
		}
		if slices.ContainsFunc(ways[:i], func(other *way) bool { return !w.test.excludes(other.test) }) {
			return false
		}
	}
	return true
}

func (r *reader) chooseOne(v *vertex, ways []*way, plain []string) {
	for _, w := range ways {
		targets := w.targets
		if w.on == nil || slices.Equal(w.on, []string{"success"}) {
			targets = slices.Concat(targets, plain)
		} else if len(plain) > 0 && slices.Contains(w.on, "success") {
			r.chooseEach(v, ways, plain)
			return
		}
		own := strings.TrimPrefix(w.when, convert.Member("nodes", v.id)+".")
		convert.Append(v.node, "transitions", w.transition(w.on, own, targets))
	}
	if len(plain) > 0 {
		convert.Append(v.node, "transitions", convert.Transition(v.source, "", plain...))
	}
}

// chooseEach gives every way a decision of its own, so that any number of them can be taken.
func (r *reader) chooseEach(v *vertex, ways []*way, plain []string) {
	next := map[string][]string{"success": plain}
	for _, w := range ways {
		id := r.names.Name(v.id + "_to_" + w.to.id)
		decision := convert.Map(w.source)
		when := w.when
		if !w.isUnderstood() {
			why := fmt.Sprintf("the condition %.200q cannot be translated", w.condition.Text)
			r.capability(decision, w.condition, id, why, nil, []string{"holds (boolean)"})
			when, v.judges = "outputs.holds == true", append(v.judges, id)
		}
		convert.Append(decision, "transitions", w.transition(nil, when, w.targets))
		r.add(id, decision)
		if w.on == nil {
			next["success"] = append(next["success"], id)
		}
		for _, outcome := range w.on {
			next[outcome] = append(next[outcome], id)
		}
	}
	convert.Set(v.node, "transitions", convert.List(v.source))
	for _, outcome := range []string{"success", "failure", "rejected"} {
		if len(next[outcome]) > 0 {
			convert.Append(v.node, "transitions", (&edge{source: v.source}).transition([]string{outcome}, "", next[outcome]))
		}
	}
}

func (e *edge) transition(on []string, when string, targets []string) *node {
	t := convert.Map(e.source)
	if !slices.Equal(on, []string{"success"}) {
		convert.Set(t, "on", convert.Names(e.source, on...))
	}
	t.Fields = append(t.Fields, convert.Transition(e.source, when, targets...).Fields...)
	if e.isLoop {
		convert.Set(t, "max", convert.Plain(e.source, loopLimit))
	}
	return t
}

// targetOf returns the node that the transition for an edge names.
func (r *reader) targetOf(e *edge) string {
	switch v := e.to; {
	case e.isLoop:
		r.Warn(e.source, "the loop from %s to %s had no bound, and gets max: %s; after that a person is asked", e.from.id, v.id, loopLimit)
	case v.meeting != nil:
		return v.arrival
	case v.waitsForAll() && slices.ContainsFunc(v.in, func(other *edge) bool { return other.from != e.from && other.from.chooses() }):
		// Transitions into a node mean any of them, so each goes through a node that can be needed.
		id := r.names.Name(e.from.id + "_reached_" + v.id)
		convert.Add(r.nodes, id, convert.DoNothing(convert.Map(e.source)))
		need(v.entry, convert.Text(e.source, id))
		return id
	}
	return e.to.entryID
}

// prepareArrival chooses where a node's branches rejoin. In agent-spine, any failure ends the run.
// So parallel branches meet in a decision, which does not go on if one of them has failed.
func (r *reader) prepareArrival(v *vertex) {
	if !v.waitsForAll() && slices.ContainsFunc(v.in, func(e *edge) bool { return e.from.isParallel }) {
		v.arrival = r.names.Name("before_" + v.id)
		description := convert.Text(v.source, "Goes on unless a branch has failed")
		v.meeting = r.add(v.arrival, convert.Set(convert.Map(v.source), "description", description))
	}
}

// guardArrival needs the nodes before v to have been linked.
func (v *vertex) guardArrival() {
	var beside []string
	for _, before := range slices.SortedFunc(v.ancestors(func(before *vertex) bool { return before.isParallel }), byRank) {
		isHandled := slices.ContainsFunc(before.out, func(e *edge) bool { return e.on != nil && !slices.Equal(e.on, []string{"success"}) })
		if !before.isJunction() && !isHandled {
			beside = append(beside, before.id)
		}
		beside = append(append(beside, before.guards...), before.judges...)
	}
	when := ""
	if len(beside) > 0 {
		when = "none(" + convert.Statuses(beside) + `, # in ["failed", "rejected"])`
	}
	convert.Append(v.meeting, "transitions", convert.Transition(v.source, when, v.entryID))
}
