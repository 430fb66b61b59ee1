package splice

import (
	"slices"
	"strconv"

	"sluice/templates/yamldoc"
)

const (
	// leastLikeness is the share of their scalars that two values must have in common to count as one value that was edited.
	leastLikeness = 0.5
	// mostComparisons keeps the rewrite of a very large collection from taking seconds. Past it, nothing is paired by likeness.
	mostComparisons = 10_000
)

// scalarsOf returns each scalar of a value, together with the path to it.
func scalarsOf(v *Value) map[string]bool {
	scalars := map[string]bool{}
	var collect func(v *Value, path string)
	collect = func(v *Value, path string) {
		if len(v.Items)+len(v.Fields) == 0 {
			scalars[path+"="+v.Text] = true
		}
		for i, item := range v.Items {
			collect(item, path+"."+strconv.Itoa(i))
		}
		for _, field := range v.Fields {
			collect(field.Value, path+"."+field.Key.Text)
		}
	}
	collect(v, "")
	return scalars
}

func likeness(a, b map[string]bool) float64 {
	shared := 0
	for scalar := range a {
		if b[scalar] {
			shared++
		}
	}
	return float64(shared) / float64(max(len(a), len(b)))
}

// best returns the index of the highest score, or -1 if that score is too low or is tied.
func best(scores []float64) int {
	highest := slices.Max(scores)
	i := slices.Index(scores, highest)
	if highest < leastLikeness || slices.Contains(scores[i+1:], highest) {
		return -1
	}
	return i
}

// PairAlike pairs the values that are more like each other than like any other. It maps indexes of after to indexes of before.
func PairAlike(before, after []*Value) map[int]int {
	pairs := map[int]int{}
	if len(before) == 0 || len(before)*len(after) > mostComparisons {
		return pairs
	}
	var old []map[string]bool
	for _, value := range before {
		old = append(old, scalarsOf(value))
	}
	byAfter := make([][]float64, len(after))
	byBefore := make([][]float64, len(before))
	for j, value := range after {
		scalars := scalarsOf(value)
		for i := range before {
			score := likeness(old[i], scalars)
			byAfter[j] = append(byAfter[j], score)
			byBefore[i] = append(byBefore[i], score)
		}
	}
	for j := range after {
		if i := best(byAfter[j]); i >= 0 && best(byBefore[i]) == j {
			pairs[j] = i
		}
	}
	return pairs
}

// RenamedKeys finds the keys of a map that were renamed, by the likeness of their values. It maps old keys to new keys.
func RenamedKeys(before, after *Value) map[string]string {
	oldKeys, oldValues := collectionsOnlyIn(before, after)
	newKeys, newValues := collectionsOnlyIn(after, before)
	renamed := map[string]string{}
	for j, i := range PairAlike(oldValues, newValues) {
		renamed[oldKeys[i]] = newKeys[j]
	}
	return renamed
}

// collectionsOnlyIn returns the entries of m whose keys other lacks. Scalars are left out: two equal ones say nothing about their keys.
func collectionsOnlyIn(m, other *Value) (keys []string, values []*Value) {
	others := fieldsOf(other)
	for _, field := range m.Entries() {
		if others[field.Key.Text] == nil && field.Value.Kind != yamldoc.Scalar {
			keys = append(keys, field.Key.Text)
			values = append(values, field.Value)
		}
	}
	return keys, values
}

// PairItems finds which item of a list became which. It maps indexes of after to indexes of before, and leaves out new items.
func PairItems(before, after []*Value) map[int]int {
	p := itemPairing{before: before, after: after, pairs: map[int]int{}, isTaken: map[int]bool{}}
	// An edit shares the values that it leaves alone, which tells even equal items apart.
	p.pairWhere(func(old, item *Value) bool { return old == item })
	p.pairEqualEnds()
	p.pairWhere(Equal)

	oldLeft, newLeft := p.unpaired()
	for j, i := range PairAlike(itemsAt(before, oldLeft), itemsAt(after, newLeft)) {
		p.pair(oldLeft[i], newLeft[j])
	}
	// If every other item stands where it stood, what is left was edited in place.
	oldLeft, newLeft = p.unpaired()
	if slices.Equal(oldLeft, newLeft) {
		for _, i := range oldLeft {
			p.pair(i, i)
		}
	}
	return p.pairs
}

type itemPairing struct {
	before, after []*Value
	pairs         map[int]int
	isTaken       map[int]bool
}

// pair joins two items, unless either has a partner.
func (p itemPairing) pair(i, j int) {
	if _, isPaired := p.pairs[j]; !isPaired && !p.isTaken[i] {
		p.pairs[j] = i
		p.isTaken[i] = true
	}
}

func (p itemPairing) pairWhere(matches func(old, item *Value) bool) {
	oldLeft, newLeft := p.unpaired()
	for _, j := range newLeft {
		for _, i := range oldLeft {
			if !p.isTaken[i] && matches(p.before[i], p.after[j]) {
				p.pair(i, j)
				break
			}
		}
	}
}

func (p itemPairing) pairEqualEnds() {
	for i := 0; i < min(len(p.before), len(p.after)) && Equal(p.before[i], p.after[i]); i++ {
		p.pair(i, i)
	}
	for i, j := len(p.before)-1, len(p.after)-1; i >= 0 && j >= 0 && Equal(p.before[i], p.after[j]); i, j = i-1, j-1 {
		p.pair(i, j)
	}
}

func (p itemPairing) unpaired() (before, after []int) {
	for i := range p.before {
		if !p.isTaken[i] {
			before = append(before, i)
		}
	}
	for j := range p.after {
		if _, isPaired := p.pairs[j]; !isPaired {
			after = append(after, j)
		}
	}
	return before, after
}

func itemsAt(items []*Value, indexes []int) (chosen []*Value) {
	for _, i := range indexes {
		chosen = append(chosen, items[i])
	}
	return chosen
}
