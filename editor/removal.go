package editor

import (
	"slices"

	"sluice/editor/splice"
	"sluice/templates"
)

// remove deletes edges and nodes. The paths through a deleted node are joined up, so that the order of the rest holds.
func (g *graphEdit) remove(ids, edges []string) error {
	if err := g.require(ids...); err != nil {
		return err
	}
	if err := g.disconnect(edges); err != nil {
		return err
	}
	// stranded maps a node that ran only on some branch to the deleted node at which that branch began.
	stranded := map[string]string{}
	for _, id := range ids {
		if g.node(id) == nil {
			continue
		}
		if err := g.bypass(id, stranded); err != nil {
			return err
		}
	}
	for _, field := range g.nodes() {
		id := field.Key.Text
		if has(stranded, id) && len(g.choosers(id)) == 0 {
			return refuse("the node %s runs only on a branch of %s, and without that it would run every time; "+
				"delete %[1]s too, or first lead another edge to it", id, stranded[id])
		}
	}
	return nil
}

// bypass deletes one node, and leads what came before it on to what came after its success.
func (g *graphEdit) bypass(id string, stranded map[string]string) error {
	node := g.node(id)
	needs := namesIn(node.Get("needs"))
	wasChosen := len(g.choosers(id)) > 0
	followers := g.followers(id)

	var targets []string
	onward := onwardTransition(node)
	if onward != nil && !isLoop(onward) {
		targets = namesIn(onward.Get("to"))
	}
	next := targets
	if onward == nil {
		next = slices.DeleteFunc(slices.Clone(followers), func(follower string) bool { return textOf(g.node(follower), "always") == "true" })
	}
	for _, t := range node.Get("transitions").Each() {
		if t == onward || isLoop(t) {
			continue
		}
		for _, target := range namesIn(t.Get("to")) {
			if !slices.Contains(next, target) {
				stranded[target] = id
			}
		}
	}
	if has(stranded, id) && !wasChosen {
		for _, successor := range next {
			stranded[successor] = stranded[id]
		}
	}

	g.put(id, nil)
	for _, target := range targets {
		if err := g.passNeedsOn(id, needs, target, wasChosen); err != nil {
			return err
		}
	}
	for _, follower := range followers {
		bridged := replacedBy(namesIn(g.node(follower).Get("needs")), id, needs)
		bridged = slices.DeleteFunc(bridged, func(need string) bool { return need == follower })
		g.put(follower, withNeeds(g.node(follower), bridged))
	}
	for _, field := range g.nodes() {
		g.leadPast(field.Key.Text, id, next, onward)
	}
	return nil
}

func isLoop(transition *splice.Value) bool { return transition.Get("max") != nil }

// onwardTransition returns the transition that a node takes after every success, or nil if there is none.
func onwardTransition(node *splice.Value) *splice.Value {
	for _, t := range node.Get("transitions").Each() {
		if t.Get("on") != nil && !slices.Contains(namesIn(t.Get("on")), string(templates.Success)) {
			continue
		}
		if t.Get("when") == nil {
			return t
		}
		// After a condition, even a plain transition is only one of the branches. A loop comes back to try again.
		if !isLoop(t) {
			return nil
		}
	}
	return nil
}

// choosers returns the nodes that have a transition to a node, loops aside.
func (g *graphEdit) choosers(id string) (names []string) {
	for _, field := range g.nodes() {
		leadsThere := func(t *splice.Value) bool { return !isLoop(t) && slices.Contains(namesIn(t.Get("to")), id) }
		if slices.ContainsFunc(field.Value.Get("transitions").Each(), leadsThere) {
			names = append(names, field.Key.Text)
		}
	}
	return names
}

// followers returns the other nodes that need a node.
func (g *graphEdit) followers(id string) (names []string) {
	for _, field := range g.nodes() {
		if field.Key.Text != id && slices.Contains(namesIn(field.Value.Get("needs")), id) {
			names = append(names, field.Key.Text)
		}
	}
	return names
}

// passNeedsOn makes the target of a deleted node's transition wait for the nodes that the deleted node needed.
func (g *graphEdit) passNeedsOn(deleted string, needs []string, target string, wasChosen bool) error {
	if len(needs) == 0 || g.node(target) == nil {
		return nil
	}
	if len(g.choosers(target)) == 0 {
		own := namesIn(g.node(target).Get("needs"))
		g.put(target, withNeeds(g.node(target), replacedBy(append(own, deleted), deleted, needs)))
		return nil
	}
	// Branches rejoin at the target, so a need would hold up the other branches too. Use a transition instead.
	source := g.node(needs[0])
	isOnlyWayOn := len(needs) == 1 && source != nil && len(g.followers(needs[0])) == 0 && onwardTransition(source) == nil
	if wasChosen || !isOnlyWayOn {
		return refuse("branches rejoin at %s, and without %s one of them would not get there; "+
			"delete the edge between the two first", target, deleted)
	}
	transitions := append(slices.Clip(source.Get("transitions").Each()), splice.Put(splice.Map(), "to", splice.Text(target)))
	g.put(needs[0], splice.Put(source, "transitions", splice.List(transitions...)))
	return nil
}

// leadPast has one node's transitions to a deleted node lead to the next nodes. onward is the deleted node's own way on, if any.
func (g *graphEdit) leadPast(source, deleted string, next []string, onward *splice.Value) {
	var kept []*splice.Value
	isChanged := false
	for _, t := range g.node(source).Get("transitions").Each() {
		targets := namesIn(t.Get("to"))
		if !slices.Contains(targets, deleted) {
			kept = append(kept, t)
			continue
		}
		isChanged = true
		instead := next
		if isLoop(t) {
			instead = slices.DeleteFunc(slices.Clone(next), func(to string) bool { return to == source || !g.leads(to, source) })
		} else if isLoop(onward) && len(targets) == 1 {
			// The deleted node was the last stretch of a loop, so this transition takes over the bound.
			instead = slices.DeleteFunc(namesIn(onward.Get("to")), func(to string) bool { return !g.leads(to, source) })
			t = splice.Put(t, "max", onward.Get("max"))
		}
		if targets = replacedBy(targets, deleted, instead); len(targets) > 0 {
			kept = append(kept, splice.Put(t, "to", asNames(targets, t.Get("to"))))
		}
	}
	if isChanged {
		g.put(source, withTransitions(g.node(source), kept))
	}
}

// replacedBy returns names with others in the place of one of them, and no name twice.
func replacedBy(names []string, old string, others []string) (result []string) {
	for _, name := range names {
		replacements := []string{name}
		if name == old {
			replacements = others
		}
		for _, replacement := range replacements {
			if replacement != old && !slices.Contains(result, replacement) {
				result = append(result, replacement)
			}
		}
	}
	return result
}
