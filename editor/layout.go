package editor

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"sluice/editor/splice"
	"sluice/templates"
)

// Point is the top left corner of a node.
type Point = templates.Point

// Positions holds where nodes stand, by name. A value is never changed.
type Positions map[string]Point

// encode writes a line for each node, so that moving one changes one. It returns nil for no positions.
func (p Positions) encode() []byte {
	if len(p) == 0 {
		return nil
	}
	var lines []string
	for _, name := range slices.Sorted(maps.Keys(p)) {
		lines = append(lines, fmt.Sprintf(`    %s: {"x": %.0f, "y": %.0f}`, splice.JSON(splice.Text(name)), p[name].X, p[name].Y))
	}
	return []byte("{\n  \"nodes\": {\n" + strings.Join(lines, ",\n") + "\n  }\n}\n")
}

func (p Positions) with(moved Positions) Positions {
	const farthest = 1e7
	// Adding zero turns a negative zero into a plain one.
	whole := func(x float64) float64 { return math.Round(max(-farthest, min(farthest, x))) + 0 }
	all := make(Positions, len(p)+len(moved))
	maps.Copy(all, p)
	for name, at := range moved {
		all[name] = Point{X: whole(at.X), Y: whole(at.Y)}
	}
	return all
}

// following applies the moves that lead from base to other. A node that p has moved itself stays where p has it.
func (p Positions) following(base, other Positions) Positions {
	merged := p.with(nil)
	for name := range base.with(other) {
		was, wasPlaced := base[name]
		if now, isPlaced := p[name]; now != was || isPlaced != wasPlaced {
			continue
		}
		delete(merged, name)
		if has(other, name) {
			merged[name] = other[name]
		}
	}
	return merged
}

func has[V any](m map[string]V, key string) bool {
	_, found := m[key]
	return found
}

// only keeps the positions of the nodes that a workflow has.
func (p Positions) only(root *splice.Value) Positions {
	kept := Positions{}
	for _, field := range root.Get("nodes").Entries() {
		if at, isPlaced := p[field.Key.Text]; isPlaced {
			kept[field.Key.Text] = at
		}
	}
	return kept
}
