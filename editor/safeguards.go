package editor

import (
	"cmp"
	"slices"

	"sluice/policies"
	"sluice/policies/proof"
	"sluice/templates"
)

// safeguardCheck compares two versions of a workflow, and words each safeguard that the later version has lost.
type safeguardCheck struct {
	before, after version
	// renames maps the old names of nodes to their new names.
	renames map[string]string
	lost    summary
}

// safeguards puts lines at the front of the summary for the steps that can now start without an approval, a check or a rule.
func (s *summary) safeguards(before, after version, renames map[string]string) {
	if before.workflow == nil || after.workflow == nil {
		return
	}
	*s = append(lostSafeguards(before, after, "", renames), *s...)
}

// lostSafeguards compares two versions of a workflow, or of the group with an old address, and then those of each group in it.
func lostSafeguards(before, after version, group string, renames map[string]string) summary {
	c := &safeguardCheck{before: before, after: after, renames: renamesIn(group, renames)}
	approvals := c.gates(templates.KindApproval)
	c.findLostGates(approvals)
	c.findLostGates(c.gates(templates.KindCheck))
	c.findLostRules()
	c.findUnapprovedReplacements(approvals)
	for _, old := range before.workflow.Order {
		n := c.successor(old)
		if n == nil || !old.IsGroup() || !n.IsGroup() || old.Called == nil || n.Called == nil {
			continue
		}
		oldGroup, newGroup := before, after
		oldGroup.workflow = old.Called
		newGroup.workflow = n.Called
		for _, line := range lostSafeguards(oldGroup, newGroup, joinAddress(group, old.ID), renames) {
			c.lost.say(true, "%s, in %s", line.Text, n.ID)
		}
	}
	return c.lost
}

// successor returns what a node of the earlier version is in the later version, or nil if it is gone.
func (c *safeguardCheck) successor(old *templates.Node) *templates.Node {
	return c.after.workflow.Nodes[cmp.Or(c.renames[old.ID], old.ID)]
}

// gateVersions holds the gates of one kind in both versions.
type gateVersions struct {
	kind     templates.Kind
	old, now *proof.Gates
}

// gates returns nil if either version has a cycle. That version cannot run, so there are no paths to compare.
func (c *safeguardCheck) gates(kind templates.Kind) *gateVersions {
	gates := &gateVersions{kind: kind, old: proof.FindGates(c.before.workflow, kind), now: proof.FindGates(c.after.workflow, kind)}
	if gates.old == nil || gates.now == nil {
		return nil
	}
	return gates
}

// findLostGates names the steps that can now start without a gate that they had to pass.
func (c *safeguardCheck) findLostGates(gates *gateVersions) {
	if gates == nil {
		return
	}
	missing := map[*templates.Node][]*templates.Node{}
	for _, old := range c.before.workflow.Order {
		n := c.successor(old)
		if n == nil || !n.Kind.HasAttempts() {
			continue
		}
		for _, oldGate := range gates.old.Before(old) {
			if gate := c.successor(oldGate); gate == nil || !gates.now.IsBefore(gate, n) {
				missing[n] = append(missing[n], oldGate)
			}
		}
	}
	for _, n := range c.after.workflow.Order {
		// Only the first such step on a path is named.
		missesTheSame := func(edge templates.Edge) bool { return slices.Equal(missing[edge.From], missing[n]) }
		if len(missing[n]) == 0 || slices.ContainsFunc(n.Before, missesTheSame) {
			continue
		}
		if gates.now.Before(n) == nil {
			c.lost.say(true, "removes the %s before %s", gates.kind, n.ID)
		} else {
			last := missing[n][len(missing[n])-1]
			c.lost.say(true, "removes the %s %s before %s", gates.kind, last.ID, n.ID)
		}
	}
}

// findLostRules names the nodes that a rule, an invariant or a branch no longer holds back.
func (c *safeguardCheck) findLostRules() {
	oldForecasts := c.before.forecasts("")
	forecasts := c.after.forecasts("")
	for _, old := range c.before.workflow.Order {
		n := c.successor(old)
		if n == nil {
			continue
		}
		for _, rule := range oldForecasts[old.ID].Guards {
			if !slices.Contains(forecasts[n.ID].Guards, rule) {
				c.lost.say(true, "lets %s run without %s", n.ID, rule)
			} else if tag := lostTag(c.before.rules, rule, old, n); tag != "" {
				c.lost.say(true, "removes the tag %s from %s, which the rule %s looks for", tag, n.ID, rule)
			}
		}
		if old.IsDeployment() && !n.IsDeployment() {
			c.lost.say(true, "lets %s run outside the terms of its environment", n.ID)
		}
		c.lost.invariants(c.before, c.after, old, n)
		if len(n.Before) == 0 && isConditional(old) {
			c.lost.say(true, "lets %s run every time, not only on its branch", n.ID)
		}
	}
}

// findUnapprovedReplacements names the new steps that need no approval, if a step that needed one has been removed.
// A step that was renamed and edited at once looks like that.
func (c *safeguardCheck) findUnapprovedReplacements(approvals *gateVersions) {
	if approvals == nil {
		return
	}
	isSuccessor := map[*templates.Node]bool{}
	var removedStep *templates.Node
	for _, old := range c.before.workflow.Order {
		if n := c.successor(old); n != nil {
			isSuccessor[n] = true
		} else if old.Kind.HasAttempts() && approvals.old.Before(old) != nil {
			removedStep = old
		}
	}
	if removedStep == nil {
		return
	}
	for _, n := range c.after.workflow.Order {
		isNewWork := !isSuccessor[n] && n.Kind.HasAttempts() && !n.Kind.IsGate()
		if isNewWork && approvals.now.Before(n) == nil {
			c.lost.say(true, "lets the new node %s run without the approval that %s had", n.ID, removedStep.ID)
		}
	}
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
		for _, t := range edge.Transitions() {
			if t.When != nil || !t.Matches(templates.Success) {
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
