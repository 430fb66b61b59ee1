package templates

import "sync"

// nodeSet is a bit for each rank.
type nodeSet []uint64

// Precedes reports whether a path leads from a to b, loops aside.
func (w *Workflow) Precedes(a, b *Node) bool {
	if a.rank >= b.rank {
		return false
	}
	return w.ancestors()[b.rank][a.rank/64]&(1<<(a.rank%64)) != 0
}

// prepareAncestors leaves the table to its first use, since it grows with the square of the workflow and many never need it.
func (c *checker) prepareAncestors() {
	sorted := c.sorted
	tangled := c.inCycle
	c.ancestors = sync.OnceValue(func() []nodeSet {
		ancestors := make([]nodeSet, len(sorted))
		for rank, n := range sorted {
			set := make(nodeSet, rank/64+1)
			ancestors[rank] = set
			if tangled[n] {
				continue
			}
			for _, edge := range n.Before {
				for i, word := range ancestors[edge.From.rank] {
					set[i] |= word
				}
				set[edge.From.rank/64] |= 1 << (edge.From.rank % 64)
			}
		}
		return ancestors
	})
}

// InRunningOrder returns the nodes as the file lists them, except that each comes after the nodes that lead to it.
func (w *Workflow) InRunningOrder() []*Node {
	ordered := make([]*Node, 0, len(w.Order))
	seen := make([]bool, len(w.Order))
	var add func(*Node)
	add = func(n *Node) {
		if seen[n.Index] {
			return
		}
		seen[n.Index] = true
		for _, edge := range n.Before {
			add(edge.From)
		}
		ordered = append(ordered, n)
	}
	for _, n := range w.Order {
		add(n)
	}
	return ordered
}
