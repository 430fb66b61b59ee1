package proof

import "slices"

// wire is a statement about a run, such as "this node can start before the suspect has ended".
type wire int32

// The two constants.
const (
	never wire = iota
	always
)

// suspects has a bit for each of the 64 questions that one evaluation answers.
type suspects uint64

// part says how a wire follows from others.
type part struct {
	needsAll bool
	inputs   []wire
	// given makes it an input of the circuit.
	given func() suspects
	// step is what happens in a run between its input and itself.
	step *Step
	// weight is how much a person needs to see the step. An aside is shown only for the suspect's sake.
	weight  weight
	isAside bool
}

type weight uint8

const (
	ofAnEdge weight = 1 << iota
	ofAGate
	ofTheSuspect
)

// circuit is a set of statements joined by "and" and "or". A loop makes a cycle, in which nothing proves itself.
type circuit struct {
	parts  []part
	values []suspects
	// feeds holds the wires that each is an input of.
	feeds [][]wire
}

func newCircuit() *circuit { return &circuit{parts: []part{{}, {needsAll: true}}} }

func (c *circuit) add(p part) wire {
	c.parts = append(c.parts, p)
	return wire(len(c.parts) - 1)
}

func (c *circuit) input(given func() suspects) wire { return c.add(part{given: given}) }

func (c *circuit) all(inputs ...wire) wire { return c.join(true, always, never, inputs) }
func (c *circuit) any(inputs ...wire) wire { return c.join(false, never, always, inputs) }

func (c *circuit) join(needsAll bool, neutral, decisive wire, inputs []wire) wire {
	if slices.Contains(inputs, decisive) {
		return decisive
	}
	kept := slices.Compact(slices.DeleteFunc(slices.Clone(inputs), func(w wire) bool { return w == neutral }))
	switch len(kept) {
	case 0:
		return neutral
	case 1:
		return kept[0]
	default:
		return c.add(part{needsAll: needsAll, inputs: kept})
	}
}

// after wraps a wire in a part that only matters to the path which is shown.
func (c *circuit) after(w wire, p part) wire {
	if w == never {
		return never
	}
	p.inputs = []wire{w}
	return c.add(p)
}

// feedBack adds an input to an "or" that was made earlier.
func (c *circuit) feedBack(to, input wire) { c.parts[to].inputs = append(c.parts[to].inputs, input) }

func (c *circuit) seal() {
	counts, total := make([]int, len(c.parts)), 0
	for _, p := range c.parts {
		for _, input := range p.inputs {
			counts[input]++
		}
		total += len(p.inputs)
	}
	c.values, c.feeds = make([]suspects, len(c.parts)), make([][]wire, len(c.parts))
	room := make([]wire, total)
	for w, count := range counts {
		c.feeds[w], room = room[:0:count], room[count:]
	}
	for w, p := range c.parts {
		for _, input := range p.inputs {
			c.feeds[input] = append(c.feeds[input], wire(w))
		}
	}
}

// evaluate works out every wire from the inputs as they are now.
func (c *circuit) evaluate() {
	clear(c.values)
	isCurrent := make([]bool, len(c.parts))
	for from := 0; from < len(c.parts); {
		next := len(c.parts)
		for w := from; w < len(c.parts); w++ {
			if isCurrent[w] {
				continue
			}
			value := c.valueOf(&c.parts[w])
			isCurrent[w] = true
			if value == c.values[w] {
				continue
			}
			c.values[w] = value
			for _, fed := range c.feeds[w] {
				isCurrent[fed] = false
				if int(fed) <= w {
					next = min(next, int(fed))
				}
			}
		}
		from = next
	}
}

func (c *circuit) valueOf(p *part) (value suspects) {
	if p.given != nil {
		return p.given()
	}
	if p.needsAll {
		value = ^value
	}
	for _, input := range p.inputs {
		if p.needsAll {
			value &= c.values[input]
		} else {
			value |= c.values[input]
		}
	}
	return value
}

// derivation holds, for one suspect, the shortest way to each wire that holds.
type derivation struct {
	*circuit
	from   []wire
	weight []weight
	length []int32
}

// derive searches breadth first, for the first suspect of the latest evaluation.
func (c *circuit) derive() *derivation {
	size := len(c.parts)
	d := &derivation{c, make([]wire, size), make([]weight, size), make([]int32, size)}
	heard := make([]int32, size)
	now, later := []wire{always}, []wire(nil)
	for w, p := range c.parts {
		if p.given != nil && c.values[w]&1 != 0 {
			now = append(now, wire(w))
		}
	}
	for len(now) > 0 {
		for i := 0; i < len(now); i++ {
			for _, w := range c.feeds[now[i]] {
				p, wanted := &c.parts[w], 1
				if p.needsAll {
					wanted = len(p.inputs)
				}
				heard[w]++
				if int(heard[w]) != wanted {
					continue
				}
				d.follow(w, now[i])
				if p.step != nil {
					later = append(later, w)
				} else {
					now = append(now, w)
				}
			}
		}
		now, later = later, nil
	}
	return d
}

// follow picks the one input that a path shows of the several that an "and" waits for.
func (d *derivation) follow(w, from wire) {
	p := &d.parts[w]
	for i := 0; p.needsAll && i < len(p.inputs); i++ {
		if other := p.inputs[i]; d.weight[other] > d.weight[from] || d.weight[other] == d.weight[from] && d.length[other] > d.length[from] {
			from = other
		}
	}
	d.from[w] = from
	d.weight[w] = d.weight[from] | p.weight
	d.length[w] = d.length[from]
	switch {
	case p.step != nil:
		d.weight[w] |= ofAnEdge
		d.length[w]++
	case p.isAside:
		d.weight[w] &= ofTheSuspect
	}
}

func (d *derivation) path(w wire) (steps []Step) {
	for ; w > always; w = d.from[w] {
		if step := d.parts[w].step; step != nil {
			steps = append(steps, *step)
		}
	}
	slices.Reverse(steps)
	return steps
}
