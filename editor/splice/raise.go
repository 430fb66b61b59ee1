package splice

import (
	"fmt"
	"slices"
	"strconv"

	"sluice/templates/yamldoc"
)

// Raise swaps an item of a list with the one before it. In a block, each item takes its lines and its comments along.
func (d *Document) Raise(list Path, index int) (*Document, error) {
	value := At(d.Root, list...)
	if value == nil || index < 1 || index >= len(value.Items) {
		return nil, fmt.Errorf("%s has no item %d with another before it", list, index)
	}
	items := slices.Clone(value.Items)
	items[index-1], items[index] = items[index], items[index-1]
	want, err := With(d.Root, list, List(items...))
	if err != nil {
		return nil, err
	}
	r := &rewriter{source: source(d.Text)}
	if s := r.document().at(list); s != nil && s.isBlock() && index < len(s.entries) {
		upper, lower := s.entries[index-1], s.entries[index]
		r.edit(r.lead(s, upper), r.tail(s, upper), d.Text[r.lead(s, lower):r.tail(s, lower)])
		r.edit(r.lead(s, lower), r.tail(s, lower), d.Text[r.lead(s, upper):r.tail(s, upper)])
		swapped, err := Open("", r.apply())
		if err == nil && Equal(swapped.Root, want) {
			return swapped, nil
		}
	}
	return d.Rewrite(want)
}

// at returns the source of the value at a path, or nil if it is not written there.
func (s *syntax) at(path Path) *syntax {
	if len(path) == 0 {
		return s
	}
	for i, e := range s.entries {
		if s.kind == yamldoc.List && strconv.Itoa(i) == path[0] || s.kind == yamldoc.Map && e.key == path[0] {
			return e.value.at(path[1:])
		}
	}
	return nil
}
