package editor

import (
	"cmp"
	"math/big"
	"slices"

	"sluice/policies"
	"sluice/templates"
)

// gates finds, for each node, the approvals and checks that must have succeeded before it starts: a bit for each, by its index.
type gates map[*templates.Node]*big.Int

func isGate(n *templates.Node) bool {
	return n.Kind == templates.KindApproval || n.Kind == templates.KindCheck
}

// through returns the gates on the way out of a node, which is one itself if it cannot be skipped and has succeeded.
func (g gates) through(n *templates.Node, hasSucceeded bool) *big.Int {
	passed := new(big.Int).Set(g.before(n))
	if isGate(n) && hasSucceeded && n.If == nil {
		passed.SetBit(passed, n.Index, 1)
	}
	return passed
}

func (g gates) before(n *templates.Node) *big.Int {
	if g[n] != nil {
		return g[n]
	}
	g[n] = new(big.Int)
	// All of its needs come first, but only one of the transitions that lead to it.
	var byAnySource *big.Int
	for _, edge := range n.Before {
		if edge.Needed && !n.Always {
			g[n].Or(g[n], g.through(edge.From, !edge.From.Optional))
		}
		for _, t := range edge.From.Transitions {
			if !t.IsLoop() && t.LeadsTo(n) {
				passed := g.through(edge.From, !slices.ContainsFunc(t.On, func(on templates.Outcome) bool { return on != templates.Success }))
				byAnySource = passed.And(passed, cmp.Or(byAnySource, passed))
			}
		}
	}
	return g[n].Or(g[n], cmp.Or(byAnySource, g[n]))
}

// of lists the gates of a kind before a node.
func (g gates) of(w *templates.Workflow, n *templates.Node, kind templates.Kind) (found []*templates.Node) {
	for set, i := g.before(n), 0; i < set.BitLen(); i++ {
		if set.Bit(i) == 1 && w.Order[i].Kind == kind {
			found = append(found, w.Order[i])
		}
	}
	return found
}

// safeguards names the steps that can now start without an approval, a check or a rule that they had to pass.
func (s *summary) safeguards(before, after version, names map[string]string) {
	if before.workflow == nil || after.workflow == nil {
		return
	}
	current := func(n *templates.Node) *templates.Node { return after.workflow.Nodes[cmp.Or(names[n.ID], n.ID)] }
	var lost summary
	was, is := gates{}, gates{}
	for _, kind := range []templates.Kind{templates.KindApproval, templates.KindCheck} {
		missing := map[*templates.Node][]*templates.Node{}
		for _, n := range before.workflow.Order {
			if now := current(n); now != nil && now.Kind.HasAttempts() {
				missing[now] = slices.DeleteFunc(was.of(before.workflow, n, kind), func(gate *templates.Node) bool {
					return current(gate) != nil && current(gate).Kind == kind && is.before(now).Bit(current(gate).Index) == 1
				})
			}
		}
		for _, n := range after.workflow.Order {
			// What follows the first such step need not be named too.
			if len(missing[n]) == 0 || slices.ContainsFunc(n.Before, func(edge templates.Edge) bool { return slices.Equal(missing[edge.From], missing[n]) }) {
				continue
			}
			if is.of(after.workflow, n, kind) == nil {
				lost.say(true, "removes the %s before %s", kind, n.ID)
			} else {
				lost.say(true, "removes the %s %s before %s", kind, missing[n][len(missing[n])-1].ID, n.ID)
			}
		}
	}
	old, now := before.forecasts(""), after.forecasts("")
	survivors, gated := map[*templates.Node]bool{}, ""
	for _, n := range before.workflow.Order {
		if survivors[current(n)] = true; current(n) == nil {
			if n.Kind.HasAttempts() && was.of(before.workflow, n, templates.KindApproval) != nil {
				gated = n.ID
			}
			continue
		}
		for _, rule := range old[n.ID].Guards {
			if !slices.Contains(now[current(n).ID].Guards, rule) {
				lost.say(true, "lets %s run without %s", current(n).ID, rule)
			} else if tag := lostTag(before.rules, rule, n, current(n)); tag != "" {
				lost.say(true, "removes the tag %s from %s, which the rule %s looks for", tag, current(n).ID, rule)
			}
		}
		lost.invariants(before, after, n, current(n))
		if len(current(n).Before) == 0 && isConditional(n) {
			lost.say(true, "lets %s run every time, not only on its branch", current(n).ID)
		}
	}
	// A step that was renamed and edited at once looks like two.
	for _, n := range after.workflow.Order {
		if gated != "" && !survivors[n] && n.Kind.HasAttempts() && !isGate(n) && is.of(after.workflow, n, templates.KindApproval) == nil {
			lost.say(true, "lets the new node %s run without the approval that %s had", n.ID, gated)
		}
	}
	*s = append(lost, *s...)
}

// lostTag returns a tag that a rule names and that a node no longer has, or "".
// It matters for a rule that could still apply for another reason, which only a run knows.
func lostTag(rules *policies.Set, rule string, was, is *templates.Node) string {
	for _, tag := range was.Tags {
		if !slices.Contains(is.Tags, tag) && rules.NamesTag(rule, tag) {
			return tag
		}
	}
	return ""
}

// isConditional reports whether a transition leads to a node on a condition, or on something other than success.
func isConditional(n *templates.Node) bool {
	for _, edge := range n.Before {
		for _, t := range edge.From.Transitions {
			isOnSuccess := len(t.On) == 0 || slices.Contains(t.On, templates.Success)
			if !t.IsLoop() && t.LeadsTo(n) && (t.When != nil || !isOnSuccess) {
				return true
			}
		}
	}
	return false
}

// invariants names the invariants that no longer guard a node, and those that now overlook what it writes.
func (s *summary) invariants(before, after version, was, is *templates.Node) {
	for _, name := range onlyIn(before.rules.Guarding(before.workflow, was), after.rules.Guarding(after.workflow, is)) {
		s.say(true, "takes %s out of the invariant %s", is.ID, name)
	}
	for _, name := range onlyIn(after.rules.Excusing(after.workflow, is), before.rules.Excusing(before.workflow, was)) {
		s.say(true, "makes %s harmless to the invariant %s", is.ID, name)
	}
}

// onlyIn returns the names of the invariants that are not among the others.
func onlyIn(invariants, others []*policies.Invariant) (names []string) {
	for _, v := range invariants {
		if !slices.ContainsFunc(others, func(other *policies.Invariant) bool { return other.Name == v.Name }) {
			names = append(names, v.Name)
		}
	}
	return names
}
