// Package flow is the state machine of a run. It has no clock, disk, network or goroutine:
// it takes facts, and returns events to store and commands to carry out once they are stored.
package flow

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"sluice/policies"
	"sluice/templates"
)

// Definition is the pinned version that a run follows.
type Definition struct {
	Workflow *templates.Workflow
	Project  *templates.Project
	Policies *policies.Set
	// Metered is set when anything limits or reads what is spent, so that every step is charged for, and not only agents.
	Metered bool
}

// Output is what a step of the machine gives. Its events must be stored before its commands are carried out.
type Output struct {
	Events   []Event
	Commands []Command
}

// StateMachine decides what a run does next. All but its State is an index that New rebuilds,
// kept so that a fact costs what it touches and not a pass over the graph.
type StateMachine struct {
	Definition
	State *State
	world World
	out   Output

	index
	places []place
	// witnesses holds the checks, and the calls that may have some.
	witnesses []*templates.Node
	// declaring holds the nodes that have artifacts, and the calls, which may have some.
	declaring []*templates.Node
	// keepers, builders and consenting hold the nodes that have ever kept an artifact, built something or been approved.
	// They spare a large workflow a pass over its nodes.
	keepers, builders, consenting nodeSet
	// ranks holds, by Index, each node's place in the running order. It is filled at its first use.
	ranks []int
	// unrelayed is what this step of the machine has charged, and its callers have yet to hear of.
	unrelayed Spend
	// work holds nodes to look at again. started and fresh hold those that wait for a slot, with and without a visit.
	work, started, fresh []*templates.Node
	// ends holds end nodes that are ready. They go last, so that what became ready with them still starts.
	ends []*templates.Node
	// held holds nodes that could start but for a pause, or for steps that a loop still awaits.
	held []*templates.Node
	// cleared holds the nodes whose further items start without being judged again.
	cleared           nodeSet
	workDue, expiries timers
	isWithheld        bool
	wanted            []string
	// interruption is the cause that the last recovery was given.
	interruption string
	// looks holds when each pull request that a node waits for is next looked at.
	looks map[*templates.Node]time.Time
}

// place is what the machine remembers about a node's position in the run.
type place struct {
	start                      templates.StartTally
	inWork, inStarted, inFresh bool
	// nextDue is no later than the first task that is due.
	nextDue int
}

type nodeSet map[*templates.Node]bool

func (set nodeSet) put(n *templates.Node, member bool) {
	if member {
		set[n] = true
	} else {
		delete(set, n)
	}
}

func (set nodeSet) sorted() []*templates.Node {
	return slices.SortedFunc(maps.Keys(set), func(a, b *templates.Node) int { return a.Index - b.Index })
}

// Begin makes a new run. It does nothing more until it gets a fact.
func Begin(definition Definition, origin Origin, now time.Time) (*StateMachine, Output) {
	m := New(definition, &State{Origin: origin})
	m.world.Now = stamp(now)
	m.record(nil, Event{Actor: origin.Actor, Data: RunStarted{origin}})
	return m, m.flush()
}

// New returns the machine of a stored run.
func New(definition Definition, state *State) *StateMachine {
	m := &StateMachine{Definition: definition, State: state, index: newIndex(), cleared: nodeSet{}, looks: map[*templates.Node]time.Time{}}
	m.places = make([]place, len(definition.Workflow.Order))
	m.keepers, m.builders = nodeSet{}, nodeSet{}
	m.consenting = nodeSet{}
	for _, n := range definition.Workflow.Order {
		m.places[n.Index].start = templates.NewStartTally(n)
		if n.Kind.Verifies() || n.Kind.Calls() {
			m.witnesses = append(m.witnesses, n)
		}
		if len(n.Artifacts) > 0 || n.Kind.Calls() {
			m.declaring = append(m.declaring, n)
		}
	}
	for _, n := range definition.Workflow.Order {
		m.revisit(n)
	}
	for _, n := range definition.Workflow.Order {
		if m.count(n, 1); m.node(n).Phase == Settled {
			m.propagate(n, 1)
		}
		m.rearm(n)
	}
	return m
}

// Step takes one fact. Its output is to be stored even with a Refusal: time passes all the same.
func (m *StateMachine) Step(world World, fact Fact) (Output, error) {
	m.world = world
	m.unrelayed = Spend{}
	m.isWithheld = false
	m.wanted = nil
	m.world.Now = stamp(world.Now)
	if world.Placed != nil {
		m.observePlace(*world.Placed)
	}
	if !m.run().Status.IsFinal() {
		m.observe()
		m.fireTimers()
	}
	err := fact.handle(m)
	if !m.run().Status.IsFinal() {
		m.settle()
	}
	return m.flush(), err
}

func stamp(t time.Time) time.Time { return t.UTC().Truncate(time.Millisecond) }

func (m *StateMachine) flush() Output {
	out := m.out
	m.out = Output{}
	return out
}

func (Tick) handle(*StateMachine) error { return nil }

func (m *StateMachine) observe() {
	m.observeKin()
	if seen := m.world.Snapshot; seen.Tree != "" && seen.Tree != m.tree() {
		m.emit(nil, TreeChanged{Snapshot: seen, ByHand: m.tree() != "" && !m.Busy()}, "")
		m.mayBeStale = true
	}
}

// settle does all that can be done without another fact.
func (m *StateMachine) settle() {
	if m.world.Fault != "" {
		m.end(Ending{Status: Failed, Reason: m.world.Fault, Force: StopEverything, Fault: true}, EngineActor)
	}
	m.voidStaleRequests()
	m.prepare()
	for {
		for len(m.work) > 0 {
			n := m.work[0]
			m.work, m.places[n.Index].inWork = m.work[1:], false
			m.advance(n)
		}
		if !m.releaseHeld() && !m.dispatch() && !m.beginEnd() && !m.yieldLocks() {
			break
		}
	}
	maps.DeleteFunc(m.cleared, func(n *templates.Node, _ bool) bool { return m.node(n).tally.running == 0 })
	if m.unsettled == 0 && !m.run().Preparing {
		m.finishRun()
		return
	}
	m.noticeInterruption()
	if status := m.status(); status != m.run().Status {
		m.emit(nil, StatusChanged{status}, "")
	}
}

// revisit has the machine look at a node again before this step ends.
func (m *StateMachine) revisit(n *templates.Node) {
	if place := &m.places[n.Index]; !place.inWork {
		place.inWork = true
		m.work = append(m.work, n)
	}
}

func (m *StateMachine) advance(n *templates.Node) {
	switch m.node(n).Phase {
	case Pending:
		m.consider(n)
	case Active:
		// A visit that a rewind carried over goes on once its files are there.
		if !m.run().Prepared && m.run().Ending == nil {
			m.held = append(m.held, n)
		} else {
			m.proceed(n)
		}
	case Reviewing:
		m.continueReview(n)
	case Inspecting, Restoring, Routing, Settled: // A fact moves these on.
	}
}

func (m *StateMachine) run() *Run                    { return &m.State.Run }
func (m *StateMachine) tree() string                 { return m.State.Run.Snapshot.Tree }
func (m *StateMachine) node(n *templates.Node) *Node { return m.State.Node(n.ID) }
func (m *StateMachine) order(command Command)        { m.out.Commands = append(m.out.Commands, command) }

func (m *StateMachine) emit(n *templates.Node, payload Payload, reason string) {
	m.record(n, Event{Data: payload, Reason: reason})
}

// record applies an event and keeps the indexes in step with it. n is nil for an event of the whole run.
func (m *StateMachine) record(n *templates.Node, e Event) {
	e.Run = m.State.Origin.ID
	e.Seq = m.run().Seq + 1
	e.Time = m.world.Now
	e.Version = m.State.Origin.Version.Digest
	e.Type, e.Actor = payloadNames[reflect.TypeOf(e.Data)], cmp.Or(e.Actor, EngineActor)
	// A reason may quote a step's output, and no database takes every byte as text.
	e.Reason = strings.ReplaceAll(strings.ToValidUTF8(e.Reason, "\uFFFD"), "\x00", "\uFFFD")
	if n == nil {
		m.State.Apply(&e)
		m.out.Events = append(m.out.Events, e)
		return
	}
	e.Node = n.ID
	wasSettled := m.node(n).Phase == Settled
	if m.count(n, -1); wasSettled {
		m.propagate(n, -1)
	}
	m.State.Apply(&e)
	if m.count(n, 1); m.node(n).Phase == Settled {
		m.propagate(n, 1)
	}
	m.out.Events = append(m.out.Events, e)
}

// propagate tells the followers of a node that it is settled, or with -1 that it no longer is.
func (m *StateMachine) propagate(n *templates.Node, sign int) {
	way := m.node(n).Route
	if sign > 0 {
		m.noteSettled(n)
	}
	for _, edge := range n.After {
		m.places[edge.To.Index].start.CountSettled(edge, way.Open, sign)
		m.revisit(edge.To)
	}
	// After a rewind or a resume, a node far behind an approval may be waiting for it to be given again.
	if len(m.awaiting) > 0 && onlyAsks(n) {
		for _, later := range m.awaiting.sorted() {
			m.revisit(later)
		}
	}
	for _, id := range way.To {
		m.places[m.Workflow.Nodes[id].Index].start.CountChoice(sign)
	}
}

// nextID makes the name of a request or a child run from the number of the event that will carry it.
func (m *StateMachine) nextID() string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%s/%d", m.State.Origin.ID, m.run().Seq+1))
	return hex.EncodeToString(sum[:IDBytes])
}

// IDBytes is the length of a run's id before it is spelled in hex.
const IDBytes = 6
