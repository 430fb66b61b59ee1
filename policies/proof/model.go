package proof

import (
	"math/big"
	"slices"

	"sluice/templates"
)

// A suspect is the last step to write before a guarded node starts, or the start of the run. Since any step may take
// any time, a gate counts only if it cannot start until the suspect has ended.
const (
	// early: it can happen while the suspect has yet to end.
	early = iota
	// unguarded: it can happen with no gate passed since the suspect ended.
	unguarded
	// atAll: it can happen.
	atAll
)

// moment is something that happens in a run, as a wire for each of the three.
type moment [3]wire

var anyTime = moment{always, always, always}

// role is what a node means to a claim.
type role struct {
	// When it succeeds, a gate has been passed; or with keeps, at least none is undone by what it wrote.
	passes, keeps bool
	writes        bool
	// passesIn is set on a node that is a gate in only some questions of an evaluation. It returns those questions.
	passesIn func() suspects
	// guard is early or unguarded, if the node must not start so.
	guard *int
}

// ways holds how a node can be settled, as the nodes that follow it see that.
type ways struct {
	start, settled, open, closed moment
	// chose and passedOver go by the follower.
	chose, passedOver map[*templates.Node]moment
}

// model is the circuit of one workflow. Each node is in it twice: as of the round in which the suspect runs, and as of any
// later round, in which a loop has reset it.
type model struct {
	*circuit
	*ancestry
	roles []role
	gate  templates.Kind
	// asked holds the suspects of the latest evaluation, and ofTheStart is set for the one that is the start of the run.
	asked      []*templates.Node
	ofTheStart suspects
	// overtakers holds, for some nodes, the writers that can start before they have ended.
	overtakers map[*templates.Node]*big.Int
	beginning  moment
	// restarts holds when a loop restarts a target, and jumps when one could whatever the suspect needs.
	restarts, jumps []moment
	// guardsAnAlways is set if a guarded node starts even when the run is ending, which settles pending nodes at once.
	guardsAnAlways bool
	now, later     []ways
	// success is the end of a run that succeeds.
	success moment
}

func newModel(w *templates.Workflow, roles []role, gate templates.Kind, isCalled bool) *model {
	size := len(w.Order)
	m := &model{
		circuit:  newCircuit(),
		ancestry: newAncestry(w),
		roles:    roles,
		gate:     gate,
		restarts: make([]moment, size),
		jumps:    make([]moment, size),
	}
	m.beginning = moment{m.input(func() suspects { return ^m.ofTheStart }), always, always}
	for _, n := range m.sorted {
		m.guardsAnAlways = m.guardsAnAlways || n.Always && roles[n.Index].guard != nil
	}
	m.now, m.later = m.rounds(false)
	if isCalled {
		m.success = m.succeeds()
	}
	m.seal()
	return m
}

func (m *model) each(join func(...wire) wire, moments []moment) (joined moment) {
	wires := make([]wire, len(moments))
	for level := range joined {
		for i := range moments {
			wires[i] = moments[i][level]
		}
		joined[level] = join(wires...)
	}
	return joined
}

func (m *model) both(moments ...moment) moment   { return m.each(m.all, moments) }
func (m *model) either(moments ...moment) moment { return m.each(m.any, moments) }
func (m *model) only(at moment, condition wire) moment {
	return m.both(at, moment{condition, condition, condition})
}

func (m *model) marked(at moment, p part) moment {
	return moment{m.after(at[early], p), m.after(at[unguarded], p), m.after(at[atAll], p)}
}

// rounds lays out both copies of every node. With succeeding, it leaves out the ways that would fail the run.
func (m *model) rounds(succeeding bool) (now, later []ways) {
	now, later = make([]ways, len(m.sorted)), make([]ways, len(m.sorted))
	isReset := make([]wire, len(m.sorted))
	for _, n := range m.sorted {
		if m.isTarget[n.Index] && !succeeding {
			m.restarts[n.Index] = moment{m.add(part{}), m.add(part{}), m.add(part{})}
			m.jumps[n.Index] = moment{m.add(part{}), m.add(part{}), m.add(part{})}
		}
		start, passedBy := m.arrive(n, func(edge templates.Edge) []ways { return now[edge.From.Index : edge.From.Index+1] })
		if m.isJumpedTo[n.Index] {
			start = m.either(start, m.jumps[n.Index])
		}
		now[n.Index] = m.visit(n, start, passedBy, visiting{succeeding: succeeding})
		if m.resetBy[n.Index].Sign() == 0 {
			continue
		}
		var before []wire
		for _, edge := range n.Before {
			before = append(before, isReset[edge.From.Index])
		}
		start, passedBy = m.arrive(n, func(edge templates.Edge) []ways {
			if m.mayOutlast(edge) {
				return []ways{now[edge.From.Index], later[edge.From.Index]}
			}
			return later[edge.From.Index : edge.From.Index+1]
		})
		// A loop waits for the steps that it resets.
		restart, withOthers := m.restarts[n.Index], m.after(m.any(before...), part{isAside: true})
		restart[early] = m.all(restart[early], m.input(func() suspects { return ^m.precedes[n.Index] }))
		isReset[n.Index] = m.any(append(before, restart[atAll])...)
		start = m.either(restart, m.only(start, withOthers))
		passedBy = m.only(passedBy, withOthers)
		later[n.Index] = m.visit(n, start, passedBy, visiting{isLater: true, succeeding: succeeding})
	}
	return now, later
}

// arrive returns when a node starts, and when it is settled as not reached.
func (m *model) arrive(n *templates.Node, waysOf func(templates.Edge) []ways) (start, passedBy moment) {
	if len(n.Before) == 0 {
		return m.beginning, moment{}
	}
	var awaited, choices, refusals, closed []moment
	for _, edge := range n.Before {
		of := func(way func(ways) moment) moment {
			var all []moment
			for _, ways := range waysOf(edge) {
				all = append(all, way(ways))
			}
			return m.either(all...)
		}
		settled := func() moment { return of(func(w ways) moment { return w.settled }) }
		switch {
		case edge.MustOpen():
			awaited = append(awaited, of(func(w ways) moment { return w.open }))
			closed = append(closed, of(func(w ways) moment { return w.closed }))
		case n.Always && m.guardsAnAlways && !edge.From.Always:
			awaited = append(awaited, m.beginning)
		case edge.Needed:
			awaited = append(awaited, settled())
		default:
			awaited = append(awaited, m.marked(settled(), part{isAside: true}))
		}
		if edge.Chosen {
			choices = append(choices, of(func(w ways) moment { return w.chose[n] }))
			refusals = append(refusals, of(func(w ways) moment { return w.passedOver[n] }))
		}
	}
	if choices != nil {
		awaited = append(awaited, m.either(choices...))
		closed = append(closed, m.both(refusals...))
	}
	return m.both(awaited...), m.either(closed...)
}

type visiting struct{ isLater, succeeding bool }

// visit follows a node from its start to each of its ways on.
func (m *model) visit(n *templates.Node, start, passedBy moment, how visiting) ways {
	taken := m.depart(n, start, how)
	if !how.isLater {
		passedBy = m.only(passedBy, m.input(func() suspects { return ^m.requiredBy[n.Index] }))
	}
	exits := map[templates.Route]moment{}
	for _, route := range taken.routes {
		others := m.either(taken.asAnother[route]...)
		suspect := m.either(taken.asSuspect[route]...)
		allowed := others
		if !how.isLater {
			allowed = m.only(others, m.input(func() suspects { return m.allows(n, route) }))
		}
		if t := n.TransitionOf(route); t == nil || !t.IsLoop() {
			exits[route] = m.either(allowed, suspect)
		} else if !how.succeeding {
			if !how.isLater {
				allowed = m.only(allowed, m.input(func() suspects { return m.overtaking(n) }))
			}
			m.loopBack(t, m.either(allowed, suspect), m.either(others, suspect))
		}
	}
	notReached := m.marked(passedBy, part{step: &Step{Node: n.ID, Ending: NotReached}})
	return m.settle(n, start, notReached, taken.routes, exits)
}

// departures holds the routes that a node can take, and the moments at which it takes each.
type departures struct {
	routes []templates.Route
	// asSuspect is for the questions in which the node is the suspect, and asAnother for the rest.
	asSuspect, asAnother map[templates.Route][]moment
}

// depart works out the routes that a node can take once it has started: after each of its outcomes, and when it is skipped.
func (m *model) depart(n *templates.Node, start moment, how visiting) departures {
	isSuspect := m.input(func() suspects { return m.is[n.Index] })
	// Should the suspect run again, that later visit is the suspect.
	startAsAnother := m.only(start, m.input(func() suspects { return ^m.is[n.Index] }))
	taken := departures{asSuspect: map[templates.Route][]moment{}, asAnother: map[templates.Route][]moment{}}
	takeAsAnother := func(route templates.Route, ending string, at moment) {
		if taken.asAnother[route] == nil {
			taken.routes = append(taken.routes, route)
		}
		taken.asAnother[route] = append(taken.asAnother[route], m.marked(at, m.stepOn(n, route, ending, 0)))
	}
	role := m.roles[n.Index]
	for _, outcome := range n.PossibleOutcomes() {
		other := m.endAsAnother(role, outcome, startAsAnother)
		var suspect moment
		if !how.isLater && (role.writes || role.guard != nil) {
			suspect[atAll] = m.all(start[atAll], isSuspect)
			if outcome != templates.Success || !role.keeps {
				suspect[unguarded] = suspect[atAll]
			}
		}
		if how.succeeding && fails(n, outcome) {
			continue
		}
		for _, route := range n.Routes(outcome) {
			takeAsAnother(route, string(outcome), other)
			step := m.stepOn(n, route, string(outcome), ofTheSuspect)
			taken.asSuspect[route] = append(taken.asSuspect[route], m.marked(suspect, step))
		}
	}
	if n.If != nil {
		skipped := startAsAnother
		if how.isLater {
			skipped = start
		}
		takeAsAnother(n.SkipRoute(), Skipped, skipped)
	}
	return taken
}

// endAsAnother returns when a node that is not the suspect ends with an outcome. A gate that succeeds guards what follows.
func (m *model) endAsAnother(r role, outcome templates.Outcome, start moment) moment {
	end := start
	if outcome == templates.Success && r.passes {
		end[unguarded] = end[early]
	}
	if outcome == templates.Success && r.passesIn != nil {
		end[unguarded] = m.all(end[unguarded], m.input(func() suspects { return ^r.passesIn() }))
	}
	return end
}

// stepOn returns the part that shows, on a path, that a node has taken a route.
func (m *model) stepOn(n *templates.Node, route templates.Route, ending string, extra weight) part {
	if n.Kind == m.gate {
		extra |= ofAGate
	}
	t := n.TransitionOf(route)
	step := &Step{Node: n.ID, Ending: ending, Loops: t != nil && t.IsLoop(), Writes: extra&ofTheSuspect != 0}
	return part{step: step, weight: extra}
}

// fails reports whether an outcome keeps the run from succeeding, unless an end node excuses it.
func fails(n *templates.Node, outcome templates.Outcome) bool {
	return outcome == templates.Rejected || outcome.Failed() && !n.Optional || n.Kind == templates.KindEnd
}

func (m *model) loopBack(t *templates.Transition, restart, jump moment) {
	for _, target := range t.Targets {
		for level := range restart {
			m.feedBack(m.restarts[target.Index][level], restart[level])
			m.feedBack(m.jumps[target.Index][level], jump[level])
		}
	}
}

// settle sorts a node's exits by what they mean to each follower.
func (m *model) settle(n *templates.Node, start, passedBy moment, routes []templates.Route, exits map[templates.Route]moment) ways {
	where := func(holds func(templates.Route) bool, more ...moment) moment {
		for _, route := range routes {
			if holds(route) {
				more = append(more, exits[route])
			}
		}
		return m.either(more...)
	}
	closed := where(func(r templates.Route) bool { return !r.Opens }, passedBy)
	w := ways{start: start, open: exits[templates.Route{Opens: true}], closed: closed}
	w.settled = m.either(w.open, w.closed)
	for _, edge := range n.After {
		if !edge.Chosen {
			continue
		}
		if w.chose == nil {
			w.chose, w.passedOver = map[*templates.Node]moment{}, map[*templates.Node]moment{}
		}
		w.chose[edge.To], w.passedOver[edge.To] = where(edge.IsChosenBy), w.settled
		// Telling the two apart for each of many branches would cost the square of their number.
		if len(routes) <= mostBranchesToldApart {
			w.passedOver[edge.To] = where(func(r templates.Route) bool { return !edge.IsChosenBy(r) }, passedBy)
		}
	}
	return w
}

const mostBranchesToldApart = 32

// succeeds returns the end of a run that succeeds: every node is settled and none has failed, or an end node says so.
func (m *model) succeeds() moment {
	now, later := m.rounds(true)
	settled, ends := []moment{anyTime}, []moment(nil)
	for _, n := range m.sorted {
		settled = append(settled, m.either(now[n.Index].settled, later[n.Index].settled))
		if n.End == "succeeded" {
			ends = append(ends, m.now[n.Index].start, m.later[n.Index].start)
		}
	}
	return m.either(append(ends, m.both(settled...))...)
}

// ask evaluates the circuit for up to 64 suspects.
func (m *model) ask(nodes []*templates.Node) {
	m.asked = nodes
	m.ofTheStart = 0
	for bit, n := range nodes {
		if n == nil {
			m.ofTheStart |= 1 << bit
		}
	}
	m.suspect(nodes)
	m.evaluate()
}

// findOvertakers takes each node for the suspect. A writer that waits for it, or is on another branch, cannot come before it.
func (m *model) findOvertakers(nodes, writers []*templates.Node) {
	found := map[*templates.Node]*big.Int{}
	for batch := range slices.Chunk(nodes, 64) {
		m.ask(batch)
		for bit, n := range batch {
			set := new(big.Int)
			for _, writer := range writers {
				if starts := m.values[m.now[writer.Index].start[early]] | m.values[m.later[writer.Index].start[early]]; starts>>bit&1 != 0 {
					set.SetBit(set, writer.Index, 1)
				}
			}
			found[n] = set
		}
	}
	m.overtakers = found
}

func (m *model) mayOvertake(suspect, n *templates.Node) bool {
	return suspect == nil || m.overtakers == nil || m.overtakers[n].Bit(suspect.Index) == 1
}

func (m *model) overtaking(n *templates.Node) (found suspects) {
	for bit, suspect := range m.asked {
		if m.mayOvertake(suspect, n) {
			found |= 1 << bit
		}
	}
	return found
}
