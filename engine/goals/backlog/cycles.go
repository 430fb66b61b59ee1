package backlog

import (
	"cmp"
	"slices"
)

// Cycle returns a path from a goal back to itself, along dependencies and the order of features, or nil.
func Cycle(all []Goal, from ID) []ID {
	slices.SortFunc(all, func(a, b Goal) int {
		return cmp.Or(cmp.Compare(a.Feature, b.Feature), cmp.Compare(a.Order, b.Order), cmp.Compare(a.ID, b.ID))
	})
	waitsFor := make(map[ID][]ID, len(all))
	for i, g := range all {
		waitsFor[g.ID] = g.DependsOn
		if g.Feature != "" && i > 0 && all[i-1].Feature == g.Feature {
			waitsFor[g.ID] = append(slices.Clip(g.DependsOn), all[i-1].ID)
		}
	}
	cameFrom := map[ID]ID{}
	for queue := []ID{from}; len(queue) > 0 && cameFrom[from] == 0; queue = queue[1:] {
		for _, next := range waitsFor[queue[0]] {
			if cameFrom[next] == 0 {
				cameFrom[next] = queue[0]
				queue = append(queue, next)
			}
		}
	}
	if cameFrom[from] == 0 {
		return nil
	}
	way := []ID{from}
	for at := cameFrom[from]; at != from; at = cameFrom[at] {
		way = append(way, at)
	}
	way = append(way, from)
	slices.Reverse(way)
	return way
}
