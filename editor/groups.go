package editor

import (
	"slices"
	"strings"

	"sluice/editor/splice"
)

// A group is a node with nodes of its own. An address names a node at any depth, as api/test names the node test of the group api.

// pathOfNode returns where the file has the node with an address. The address "" stands for the workflow.
func pathOfNode(address string) (path splice.Path) {
	if address == "" {
		return nil
	}
	for id := range strings.SplitSeq(address, "/") {
		path = append(path, "nodes", id)
	}
	return path
}

// addressAt returns the address of the node at a path, and reports whether the path is that of a node.
func addressAt(path splice.Path) (string, bool) {
	var ids []string
	for pair := range slices.Chunk(path, 2) {
		if len(pair) != 2 || pair[0] != "nodes" {
			return "", false
		}
		ids = append(ids, pair[1])
	}
	return strings.Join(ids, "/"), len(ids) > 0
}

// splitAddress returns the address of a node's group, which is "" at the top of the workflow, and the node's own name.
func splitAddress(address string) (group, id string) {
	slash := strings.LastIndexByte(address, '/')
	return address[:max(slash, 0)], address[slash+1:]
}

func joinAddress(group, id string) string { return strings.TrimPrefix(group+"/"+id, "/") }

func isGroup(node *splice.Value) bool { return node.Get("nodes") != nil }

// allNodesOf returns the nodes of a workflow and of its groups, by address.
func allNodesOf(root *splice.Value) map[string]*splice.Value {
	all := map[string]*splice.Value{}
	for id, node := range nodesOf(root) {
		all[id] = node
		for address, inner := range allNodesOf(node) {
			all[joinAddress(id, address)] = inner
		}
	}
	return all
}

// renamesIn picks the renames of one group's own nodes, and keys them by name.
func renamesIn(group string, renames map[string]string) map[string]string {
	own := map[string]string{}
	for address, name := range renames {
		if parent, id := splitAddress(address); parent == group {
			own[id] = name
		}
	}
	return own
}

// requireNode refuses the address of a node that is not there.
func requireNode(root *splice.Value, address string) error {
	for id := range strings.SplitSeq(address, "/") {
		g := &graphEdit{root: root}
		if err := g.require(id); err != nil {
			return err
		}
		root = g.node(id)
	}
	return nil
}

// editGroup is editGraph for the nodes of a group.
func editGroup(doc *splice.Document, group string, edit func(*graphEdit) error) (*splice.Document, error) {
	if group == "" {
		return editGraph(doc, edit)
	}
	return editGraph(doc, func(whole *graphEdit) error {
		if err := requireNode(whole.root, group); err != nil {
			return err
		}
		inner := &graphEdit{root: splice.At(whole.root, pathOfNode(group)...)}
		if !isGroup(inner.root) || !inner.root.Get("nodes").CanBeMap() {
			return refuse("%.200s is no group with a map of nodes", group)
		}
		if err := edit(inner); err != nil {
			return err
		}
		root, err := splice.With(whole.root, pathOfNode(group), inner.root)
		if err != nil {
			return Refusal(err.Error())
		}
		whole.root = root
		return nil
	})
}

// checkHiding refuses a new name with which a node of a group would hide a node outside it that the group reads.
// The group's expressions would still be valid, and would mean the other node.
func checkHiding(root *splice.Value, address, name string) error {
	group, _ := splitAddress(address)
	for other := range allNodesOf(root) {
		otherGroup, id := splitAddress(other)
		if id != name {
			continue
		}
		const refusal = "the group %s reads the node %s, which a node of its own named %s would hide; choose another name"
		if isInside(otherGroup, group) && readsNode(root, otherGroup, address) {
			return refuse(refusal, otherGroup, address, name)
		}
		if isInside(group, otherGroup) && readsNode(root, group, other) {
			return refuse(refusal, group, other, name)
		}
	}
	return nil
}

// isInside reports whether one group lies within another, or within the workflow.
func isInside(inner, outer string) bool {
	return inner != outer && (outer == "" || strings.HasPrefix(inner, outer+"/"))
}

// readsNode reports whether the nodes or the outputs of a group refer to a node.
func readsNode(root *splice.Value, group, address string) bool {
	_, id := splitAddress(address)
	renamed := newRenamer(map[string]string{address: id + "_"}).workflow(root)
	path := pathOfNode(group)
	differs := func(key string) bool {
		return !splice.Equal(splice.At(root, path...).Get(key), splice.At(renamed, path...).Get(key))
	}
	// A node that holds the group moves it, and is nothing that the group could read.
	return !isInside(group, address) && group != address && (differs("nodes") || differs("outputs"))
}
