package editor

import (
	"fmt"
	"maps"
	"slices"

	"sluice/editor/splice"
	"sluice/templates"
)

// followOrigins keeps track of which node of the draft each node of the base has become. previous is the draft before this change.
func (d *draft) followOrigins(previous *draft) {
	baseText := d.Base.content().Text
	isPristine := splice.EndLines(d.Text) == baseText
	if d.Origins != nil && !isPristine && d.Base.equal(previous.Base) {
		return
	}
	doc, err := splice.Open("", baseText)
	if err != nil {
		return
	}
	alive := d.IDs.paths()
	origins := map[string]string{}
	for name := range allNodesOf(doc.Root) {
		if id := d.Origins[name]; !isPristine && has(alive, id) {
			origins[name] = id
		} else if node := d.IDs.at(pathOfNode(name)...); node != nil {
			origins[name] = node.ID
		}
	}
	d.Origins = origins
}

// renamedNodes maps the addresses that nodes have in the base to the other names that they have in the draft.
func (r *Room) renamedNodes() map[string]string {
	base, err := splice.Open("", r.draft.Base.content().Text)
	if err != nil || r.now.doc == nil {
		return map[string]string{}
	}
	// A node that was cut from the text and pasted under another name has lost its identity.
	names := renamedUnchanged(base.Root, r.now.doc.Root)
	for old, name := range r.draft.knownRenames() {
		maps.DeleteFunc(names, func(guessed, guess string) bool { return renamedAddress(guessed, guess) == renamedAddress(old, name) })
		names[old] = name
	}
	return names
}

// knownRenames holds the renames that the identities show.
func (d *draft) knownRenames() map[string]string {
	names := map[string]string{}
	paths := d.IDs.paths()
	for old, id := range d.Origins {
		address, isNode := addressAt(paths[id])
		_, oldName := splitAddress(old)
		if _, name := splitAddress(address); isNode && name != oldName {
			names[old] = name
		}
	}
	return names
}

// renamedAddress returns the address that a node gets with a new name.
func renamedAddress(address, name string) string {
	group, _ := splitAddress(address)
	return joinAddress(group, name)
}

// withRenames makes a draft's renames in its base and in the branch's text too. A merge of the three then sees one name for each
// node, however much the draft has changed it, and the branch's new references follow. If that cannot be done, it changes neither.
func withRenames(names map[string]string, baseText, tipText string) (newBase, newTip string) {
	if len(names) == 0 {
		return baseText, tipText
	}
	var renamed []string
	for _, text := range []string{baseText, tipText} {
		doc, err := splice.Open("", text)
		if err != nil {
			return baseText, tipText
		}
		nodes := allNodesOf(doc.Root)
		for old, name := range names {
			if wanted := renamedAddress(old, name); nodes[old] == nil || nodes[wanted] != nil && !has(names, wanted) {
				return baseText, tipText
			}
		}
		doc, err = doc.Rewrite(newRenamer(names).workflow(doc.Root))
		if err != nil {
			return baseText, tipText
		}
		renamed = append(renamed, doc.Text)
	}
	return renamed[0], renamed[1]
}

// renamedUnchanged pairs each node that is gone with a new one that does the very same.
func renamedUnchanged(before, after *splice.Value) map[string]string {
	action := func(root *splice.Value, id string) string {
		return string(splice.JSON(withoutEdges(root.Get("nodes").Get(id))))
	}
	names := map[string]string{}
	pairBy(action, before, after, names)
	return names
}

// guessRenames finds the renames in a commit, of which only the two versions are known.
// Beside the unchanged nodes, it pairs those of one kind that have the same place in the graph.
func guessRenames(before, after *splice.Value) map[string]string {
	place := func(root *splice.Value, id string) string {
		g := &graphEdit{root: root}
		kind := slices.IndexFunc(templates.Kinds, func(kind templates.Kind) bool { return g.node(id).Get(kind.Key()) != nil })
		edges := [][]string{namesIn(g.node(id).Get("needs")), g.choosers(id), g.followers(id)}
		if len(slices.Concat(edges...)) == 0 {
			return ""
		}
		return fmt.Sprint(kind, edges)
	}
	names := renamedUnchanged(before, after)
	pairBy(place, before, after, names)
	return names
}

// pairBy adds to names each node that is gone and has the same trait as exactly one new node. An empty trait matches nothing.
func pairBy(trait func(root *splice.Value, id string) string, before, after *splice.Value, names map[string]string) {
	old, now := nodesOf(before), nodesOf(after)
	taken := slices.Collect(maps.Values(names))
	fresh := map[string][]string{}
	for _, field := range after.Get("nodes").Entries() {
		if id := field.Key.Text; old[id] == nil && !slices.Contains(taken, id) {
			key := trait(after, id)
			fresh[key] = append(fresh[key], id)
		}
	}
	for _, field := range before.Get("nodes").Entries() {
		id := field.Key.Text
		if now[id] != nil || has(names, id) {
			continue
		}
		if key := trait(before, id); key != "" && len(fresh[key]) == 1 {
			names[id] = fresh[key][0]
			delete(fresh, key)
		}
	}
}
