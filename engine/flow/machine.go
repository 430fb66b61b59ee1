package flow

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"reflect"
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
	// Metered is set when anything limits or reads what is spent. Every step is then charged for, and not only agents.
	Metered bool
}

// Output is the machine's reaction to a fact. Its events must be stored before its commands are carried out.
type Output struct {
	Events   []Event
	Commands []Command
}

// StateMachine decides what a run does next. Other packages can read its State and the fields of its [Definition].
//
// Only the State is stored. The queues and counts are indexes, which [New] rebuilds from it.
// With them, a fact costs what it touches and not a pass over the graph.
type StateMachine struct {
	runView
	index
	queues
	out Output

	// workTimers holds when waits, retries and timeouts are due. expiryTimers holds when approvals expire.
	workTimers, expiryTimers timers
	// nextPolls holds when the forge is next asked about each pull request that a node waits for.
	nextPolls map[*templates.Node]time.Time
	// cleared holds the nodes that policy has let through. Their further items start without being judged again.
	cleared nodeSet

	// isWithheld and wantedLabels say what kept a step from starting at the latest fact.
	isWithheld   bool
	wantedLabels []string
	// unadmitted and unadmittedSetup hold what World.Admit refused at the latest fact, with its reasons.
	unadmitted      map[*templates.Node]string
	unadmittedSetup string
	// interruptionCause is the cause that the latest recovery was given.
	interruptionCause string
}

// queues holds the nodes that the machine has yet to deal with.
type queues struct {
	// toAdvance holds the nodes to look at again before the current fact is done with.
	toAdvance []*templates.Node
	// toLaunch holds the active nodes that wait for a slot. toBegin holds the pending nodes that do.
	toLaunch, toBegin []*templates.Node
	// readyEnds holds the end nodes that may start. They go last, so that nodes which became ready with them still start.
	readyEnds []*templates.Node
	// held holds the nodes that could go on, but for a pause, a workspace that is not ready, or steps that a loop is stopping.
	held []*templates.Node
	// entries holds each node's entry, by Index.
	entries []queueEntry
}

// queueEntry is what the scheduler knows about one node.
type queueEntry struct {
	start templates.StartTally
	// These keep a node from being in one queue twice.
	inToAdvance, inToLaunch, inToBegin bool
	// nextDue is where the search for a due task starts. No task before it is due.
	nextDue int
}

// Begin makes a new run. The run does nothing more until it gets a fact.
func Begin(definition Definition, origin Origin, now time.Time) (*StateMachine, Output) {
	m := New(definition, &State{Origin: origin})
	m.world.Now = eventTime(now)
	m.record(nil, Event{Actor: origin.Actor, Data: RunStarted{Origin: origin}})
	return m, m.flush()
}

// New returns the machine of a stored run.
func New(definition Definition, state *State) *StateMachine {
	workflow := definition.Workflow
	m := &StateMachine{
		runView:    runView{Definition: definition, State: state, nodes: newNodeGroups(workflow)},
		index:      newIndex(),
		queues:     queues{entries: make([]queueEntry, len(workflow.Order))},
		nextPolls:  map[*templates.Node]time.Time{},
		cleared:    nodeSet{},
		unadmitted: map[*templates.Node]string{},
	}
	for _, n := range workflow.Order {
		m.entries[n.Index].start = templates.NewStartTally(n)
		m.revisit(n)
	}
	for _, n := range workflow.Order {
		m.updateIndexes(n, 1)
		for item := range m.node(n).Tasks {
			m.setTimer(n, item)
		}
	}
	return m
}

// Step takes one fact. Its output must be stored even if the error is a [Refusal], since timers may have fired.
func (m *StateMachine) Step(world World, fact Fact) (Output, error) {
	m.world = world
	m.world.Now = eventTime(world.Now)
	m.unrelayed = Spend{}
	m.isWithheld = false
	m.wantedLabels = nil
	clear(m.unadmitted)
	m.unadmittedSetup = ""

	if world.Placed != nil {
		m.recordPlacement(*world.Placed)
	}
	if !m.run().Status.IsFinal() {
		m.observeWorld()
		m.fireTimers()
	}
	refusal := fact.handle(m)
	if !m.run().Status.IsFinal() {
		m.advanceAll()
	}
	return m.flush(), refusal
}

// eventTime returns a time as events store it, so that a replay sees the very same time.
func eventTime(t time.Time) time.Time { return t.UTC().Truncate(time.Millisecond) }

// flush returns the output so far, and starts a new one.
func (m *StateMachine) flush() Output {
	out := m.out
	m.out = Output{}
	return out
}

func (Tick) handle(m *StateMachine) error {
	m.reviewWaitingDeployments()
	return nil
}

// observeWorld records what has changed outside the run: the spend of related runs, and the workspace's files.
func (m *StateMachine) observeWorld() {
	m.chargeLineage()
	seen := m.world.Snapshot
	if seen.Tree == "" || seen.Tree == m.tree() {
		return
	}
	byHand := m.tree() != "" && !m.Busy()
	m.emit(nil, TreeChanged{Snapshot: seen, ByHand: byHand}, "")
	m.mayHaveStaleRequests = true
	// A node that has waited for capacity meanwhile was cleared for other files.
	m.forgetIdleClearances()
}

// advanceAll does all that can be done without another fact.
func (m *StateMachine) advanceAll() {
	if m.world.Fault != "" {
		m.endWithFault(m.world.Fault)
	}
	m.voidStaleRequests()
	m.prepareWorkspace()
	for progressed := true; progressed; {
		for len(m.toAdvance) > 0 {
			n := m.toAdvance[0]
			m.toAdvance = m.toAdvance[1:]
			m.entries[n.Index].inToAdvance = false
			m.advance(n)
		}
		// Only the first of these that has something to do acts. Its effects are dealt with before the next is tried.
		progressed = m.releaseHeld() || m.fillSlot() || m.beginEnd() || m.yieldLocks()
	}
	m.forgetIdleClearances()
	m.recordQueue()
	if m.unsettled == 0 && !m.run().Preparing {
		m.finishRun()
		return
	}
	m.noticeInterruption()
	m.updateStatus()
}

// revisit has the machine advance a node again before the current fact is done with.
func (m *StateMachine) revisit(n *templates.Node) {
	if entry := &m.entries[n.Index]; !entry.inToAdvance {
		entry.inToAdvance = true
		m.toAdvance = append(m.toAdvance, n)
	}
}

// advance moves one node on, if its phase allows that.
func (m *StateMachine) advance(n *templates.Node) {
	switch m.node(n).Phase {
	case Pending:
		m.advancePending(n)
	case Active:
		// A visit that a rewind carried over goes on once its files are there.
		if !m.run().Prepared && m.run().Ending == nil {
			m.held = append(m.held, n)
		} else {
			m.advanceActive(n)
		}
	case Reviewing:
		m.advanceReviewing(n)
	case Inspecting, Restoring, Routing, Settled: // Only a fact moves these on.
	}
}

// issue adds a command to the output.
func (m *StateMachine) issue(command Command) { m.out.Commands = append(m.out.Commands, command) }

// emit records an event of the engine's own that names no rule.
func (m *StateMachine) emit(n *templates.Node, payload Payload, reason string) {
	m.record(n, Event{Data: payload, Reason: reason})
}

// record completes an event, applies it to the state and adds it to the output. n is nil for an event of the whole run.
func (m *StateMachine) record(n *templates.Node, e Event) {
	e.Run = m.State.Origin.ID
	e.Seq = m.run().Seq + 1
	e.Time = m.world.Now
	e.Version = m.State.Origin.Version.Digest
	e.Type = payloadNames[reflect.TypeOf(e.Data)]
	e.Actor = cmp.Or(e.Actor, EngineActor)
	// A reason may quote a step's output, and no database takes every byte as text.
	e.Reason = strings.ReplaceAll(strings.ToValidUTF8(e.Reason, "\uFFFD"), "\x00", "\uFFFD")
	if n == nil {
		m.State.Apply(&e)
	} else {
		e.Node = n.ID
		m.updateIndexes(n, -1)
		m.State.Apply(&e)
		m.updateIndexes(n, 1)
	}
	m.out.Events = append(m.out.Events, e)
}

// updateIndexes counts a node's state in every index. sign is 1, or -1 to take it out before the state changes.
func (m *StateMachine) updateIndexes(n *templates.Node, sign int) {
	s := m.node(n)
	m.count(n, s, m.heldAccess(n), sign)
	if s.Phase != Settled {
		return
	}
	if sign > 0 {
		m.nodes.addSettled(n, s)
	}
	m.tellFollowers(n, sign)
}

// tellFollowers tells the nodes after n that it has settled, or with a sign of -1 that it is no longer settled.
func (m *StateMachine) tellFollowers(n *templates.Node, sign int) {
	route := m.node(n).Route
	for _, edge := range n.After {
		m.entries[edge.To.Index].start.CountSettled(edge, route.Open, sign)
		m.revisit(edge.To)
	}
	for _, id := range route.To {
		m.entries[m.Workflow.Nodes[id].Index].start.CountChoice(sign)
	}
	// After a rewind or a resume, a node far behind an approval may be waiting for that approval to be given again.
	if len(m.awaitingApproval) > 0 && onlyAsks(n) {
		for _, later := range m.awaitingApproval.sorted() {
			m.revisit(later)
		}
	}
}

// IDBytes is the length of a run's id before it is spelled in hex.
const IDBytes = 6

// nextID returns an id for a request or a child run. It follows from the number of the event that will carry it.
func (m *StateMachine) nextID() string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%s/%d", m.State.Origin.ID, m.run().Seq+1))
	return hex.EncodeToString(sum[:IDBytes])
}
