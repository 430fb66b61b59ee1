// Package simulate drives the state machine with a virtual clock, and steps that only say how they end. It has no side effects.
package simulate

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"sluice/engine/flow"
	"sluice/policies"
	"sluice/templates"
)

// run is one state machine on the stage.
type run struct {
	*flow.StateMachine
	caller *run
	// path leads from the outermost run to this one, as call/ or with its items call[item]/.
	path, itemPath string
	log            []flow.Event
}

// Entry is an event, with the node's name as a case writes it.
type Entry struct {
	flow.Event
	Name     string
	Workflow *templates.Workflow
}

// attempt is a step that has started and not ended.
type attempt struct {
	flow.Launch
	run       *run
	isStopped bool
}

// stage plays the driver's part for a run and the workflows that it calls.
type stage struct {
	now time.Time
	// runs holds callers before those they call.
	runs    []*run
	files   workspaces
	running []*attempt
	entries []Entry
	charges []Entry
	// due holds the answers to commands, which come once the fact in hand is dealt with.
	due          []func()
	isUnattended bool
	// answerCall may give the result of a call, which then does not run.
	answerCall func(*run, flow.StartChild) (flow.ChildReport, bool)
	failure    error
	// pushed lists the files that the push which started the run changed.
	pushed []string
}

func newStage(definition flow.Definition, origin flow.Origin, now time.Time) *stage {
	s := &stage{now: now, files: newWorkspaces()}
	s.begin(definition, origin, &run{})
	return s
}

func (s *stage) root() *run { return s.runs[0] }

func (s *stage) begin(definition flow.Definition, origin flow.Origin, r *run) {
	var out flow.Output
	r.StateMachine, out = flow.Begin(definition, origin, s.now)
	s.runs = append(s.runs, r)
	s.note(r, out.Events)
}

func (s *stage) note(r *run, events []flow.Event) {
	r.log = append(r.log, events...)
	for _, event := range events {
		entry := Entry{event, r.path + event.Node, r.Workflow}
		if charge, ok := event.Data.(flow.Charged); ok && !charge.Relayed {
			s.charges = append(s.charges, entry)
		}
		s.entries = append(s.entries, entry)
	}
}

func (s *stage) find(id string) *run {
	if i := slices.IndexFunc(s.runs, func(r *run) bool { return r.State.Origin.ID == id }); i >= 0 {
		return s.runs[i]
	}
	return nil
}

// live returns the runs that have not ended.
func (s *stage) live() []*run {
	return slices.DeleteFunc(slices.Clone(s.runs), func(r *run) bool { return r.State.Run.Status.IsFinal() })
}

func (s *stage) world(r *run, fact flow.Fact) flow.World {
	world := flow.World{Now: s.now, Unattended: s.isUnattended, CanSandbox: func() bool { return true }}
	world.Environment = func(query flow.EnvironmentQuery) (flow.EnvironmentFacts, error) {
		return s.lookAtEnvironment(r, query), nil
	}
	world.CommittedSettings = func() *templates.Project { return r.Project }
	if s.pushed != nil {
		world.Pushed = func() policies.Change { return policies.Change{Files: s.pushed} }
	}
	for caller := r.caller; caller != nil; caller = caller.caller {
		world.Callers = append(world.Callers, caller.StateMachine)
	}
	if r.Metered {
		world.Ledger.Providers = map[string]flow.Spend{}
		for _, entry := range s.charges {
			charge := entry.Data.(flow.Charged)
			world.Ledger.Add(r.Project, s.now, entry.Time, charge.Provider, charge.Spend)
		}
	}
	base := r.State.Run.BaseTree
	if prepared, ok := fact.(flow.Prepared); ok {
		base = prepared.BaseTree
	}
	if base != "" {
		world.Snapshot.Tree, world.Change = s.files.tree(r), s.files.since(r, base)
	}
	return world
}

// feed hands a run a fact, and does all that follows without time passing.
func (s *stage) feed(r *run, fact flow.Fact) error {
	refusal := s.offer(r, fact)
	for s.grantLocks(); len(s.due) > 0; s.grantLocks() {
		next := s.due[0]
		s.due = s.due[1:]
		next()
	}
	return refusal
}

func (s *stage) offer(r *run, fact flow.Fact) error {
	out, refusal := r.Step(s.world(r, fact), fact)
	s.note(r, out.Events)
	if len(out.Events) > 0 && r.caller != nil {
		s.later(r.caller, func() flow.Fact { return r.Report() })
	}
	for _, command := range out.Commands {
		s.carryOut(r, command)
	}
	return refusal
}

func (s *stage) later(r *run, fact func() flow.Fact) {
	s.due = append(s.due, func() { _ = s.offer(r, fact()) }) // The driver's own facts are never refused.
}

func (s *stage) carryOut(r *run, command flow.Command) {
	switch c := command.(type) {
	case flow.Prepare:
		s.later(r, func() flow.Fact { return flow.Prepared{BaseTree: s.files.prepare(r)} })
	case flow.Launch:
		s.running = append(s.running, &attempt{Launch: c, run: r})
	case flow.Stop:
		for _, a := range s.running {
			a.isStopped = a.isStopped || a.run == r && a.Step == c.Step
		}
	case flow.Inspect:
		s.later(r, func() flow.Fact { return flow.Inspected{Node: c.Node, Change: s.files.since(r, c.Since)} })
	case flow.Restore:
		s.later(r, func() flow.Fact { s.files.restore(r, c.Tree); return flow.Restored{Node: c.Node} })
	case flow.StartChild:
		s.call(r, c)
	case flow.StopChild:
		if child := s.find(c.Child); child != nil {
			_ = s.offer(child, c.Cancel) // One that has just ended is about to report so.
		}
	case flow.Relay:
		s.relay(r, c.Charge)
	default:
		s.failure = cmp.Or(s.failure, fmt.Errorf("a rehearsal cannot carry out %T", c))
	}
}

func (s *stage) call(r *run, c flow.StartChild) {
	if child := s.find(c.Child); child != nil {
		_ = s.offer(child, flow.Resume{Actor: flow.EngineActor, Reopen: true}) // It has said that it can be resumed.
		return
	}
	if s.answerCall != nil {
		if report, isGiven := s.answerCall(r, c); isGiven {
			s.later(r, func() flow.Fact { return report })
			return
		}
	}
	definition, origin, err := r.Callee(c)
	if err != nil {
		s.failure = cmp.Or(s.failure, err)
		return
	}
	label := r.State.Node(c.Node.ID).Tasks[c.Item].Action.Label()
	child := &run{caller: r, path: r.path + c.Node.ID + "/", itemPath: r.itemPath + flow.StepName(c.Node.ID, label) + "/"}
	s.begin(definition, origin, child)
	_ = s.offer(child, flow.Tick{})
}

func (s *stage) relay(r *run, charge flow.Charge) {
	if r.caller != nil {
		s.relay(r.caller, charge)
		charge.Node = r.State.Origin.Parent.Node
		_ = s.offer(r.caller, charge)
	}
}

// grantLocks gives a free lock to a node that wants it.
func (s *stage) grantLocks() {
	if len(s.due) > 0 || !slices.ContainsFunc(s.runs, (*run).WantsLock) {
		return
	}
	held := map[string]bool{}
	for _, state := range []flow.LockState{flow.LockHeld, flow.LockWanted} {
		for _, r := range s.runs {
			for _, n := range r.Workflow.Order {
				node := r.State.Node(n.ID)
				if node.Lock != state || held[node.LockOf(n)] {
					continue
				}
				held[node.LockOf(n)] = true
				if state == flow.LockWanted {
					s.later(r, func() flow.Fact { return flow.LockGranted{Node: n.ID} })
				}
			}
		}
	}
}

// end gives an attempt its result.
func (s *stage) end(a *attempt, result flow.Result) {
	s.running = slices.DeleteFunc(s.running, func(other *attempt) bool { return other == a })
	_ = s.feed(a.run, flow.Exited{Node: a.Node.ID, Item: a.Item, Step: a.Step, Result: result})
}

// nextTimers returns when a wait or a delay is next over, and when a request next expires.
func (s *stage) nextTimers() (work, expiry time.Time) {
	for _, r := range s.live() {
		work, expiry = earliest(work, r.NextWork()), earliest(expiry, r.NextExpiry())
	}
	return work, expiry
}

func earliest(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

func (s *stage) feedAll(fact flow.Fact) {
	for _, r := range s.live() {
		_ = s.feed(r, fact) // A run that has ended meanwhile has nothing to say.
	}
}

// restart loses every process and all that is not in the logs, as kill -9 does, and resumes the run.
func (s *stage) restart() {
	s.running = nil
	for _, r := range s.runs {
		var stored []flow.Event
		data, err := json.Marshal(r.log)
		if s.failure = cmp.Or(s.failure, err, json.Unmarshal(data, &stored)); s.failure != nil {
			return
		}
		r.StateMachine = flow.New(r.Definition, flow.Replay(stored))
	}
	s.isUnattended = true
	for _, r := range slices.Backward(s.live()) {
		_ = s.feed(r, flow.Recovered{})
	}
	s.isUnattended = false
	s.feedAll(flow.Resume{Actor: flow.EngineActor})
}
