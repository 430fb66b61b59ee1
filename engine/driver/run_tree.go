package driver

import (
	"cmp"
	"context"
	"maps"
	"os"
	"slices"

	"sluice/engine/audit/auditlog"
	"sluice/engine/flow"
	"sluice/engine/home"
	"sluice/engine/store"
)

// run is one state machine with what the driver keeps beside it.
type run struct {
	*flow.StateMachine
	workspace *runWorkspace
	// events have been decided and are yet to be stored.
	events []flow.Event
	head   auditlog.Link
	change measuredChange
	// withheld is what the machine was last told.
	withheld flow.Withheld
	// arrival is set until the machine has been told that the run is now here.
	arrival *flow.Placed
}

func (r *run) id() string { return r.State.Origin.ID }

// runTree is a root run and the called runs that have not ended. One driver for all of them means
// that a call, and its return, each commit as one transaction.
type runTree struct {
	root      *run
	unapplied store.UnappliedEvents
	runs      map[string]*run
	// changed holds the runs with events to store, and toReport those whose caller has yet to hear of them.
	changed, toReport []*run
	workspaces        map[string]*runWorkspace
	// failure is the first error that ends the driver.
	failure error
}

func newRunTree() runTree {
	return runTree{runs: map[string]*run{}, workspaces: map[string]*runWorkspace{}}
}

func (d *Driver) fail(err error) { d.failure = cmp.Or(d.failure, err) }

func (d *Driver) adopt(machine *flow.StateMachine) *run {
	r := &run{StateMachine: machine, workspace: d.workspaceOf(&machine.State.Origin)}
	d.runs[r.id()] = r
	if r.id() == d.Root() {
		d.root = r
	}
	return r
}

// live returns the runs of the tree, callers before those they call.
func (f *runTree) live() []*run {
	return slices.SortedFunc(maps.Values(f.runs), func(a, b *run) int {
		return cmp.Or(f.depth(a)-f.depth(b), cmp.Compare(a.id(), b.id()))
	})
}

func (f *runTree) callerOf(r *run) *run {
	if parent := r.State.Origin.Parent; parent != nil {
		return f.runs[parent.Run]
	}
	return nil
}

func (f *runTree) depth(r *run) (depth int) {
	for ; r != nil && r.State.Origin.Parent != nil; r = f.callerOf(r) {
		depth++
	}
	return depth
}

// load adopts a stored run, and every run that it is waiting for.
func (d *Driver) load(ctx context.Context, state *flow.State) (*run, error) {
	definition, err := d.version.DefinitionOf(&state.Origin)
	if err != nil {
		return nil, err
	}
	r := d.adopt(flow.New(definition, state))
	if err := os.MkdirAll(d.host.Home.Run(r.id()), home.Private); err != nil {
		return nil, err
	}
	d.ensureWorkspace(ctx, r)
	for _, n := range state.Nodes {
		for _, task := range n.Tasks {
			if task.Status != flow.TaskRunning || task.Child == nil {
				continue
			}
			if _, err := d.find(ctx, task.Child.ID); err != nil {
				return nil, err
			}
		}
	}
	return r, nil
}

func (d *Driver) find(ctx context.Context, id string) (*run, error) {
	if r, ok := d.runs[id]; ok {
		return r, nil
	}
	state, err := d.host.Store.Load(ctx, id)
	if err != nil {
		return nil, err
	}
	return d.load(ctx, state)
}

// feed hands a run a fact that cannot be refused, or whose refusal changes nothing for the caller.
func (d *Driver) feed(ctx context.Context, r *run, fact flow.Fact) { _ = d.offer(ctx, r, fact) }

func (d *Driver) feedAll(ctx context.Context, fact flow.Fact) {
	for _, r := range d.live() {
		d.feed(ctx, r, fact)
	}
}

// offer hands a run a fact. What that means for the runs it calls is decided at once; the rest waits for the commit.
func (d *Driver) offer(ctx context.Context, r *run, fact flow.Fact) error {
	world := d.world(ctx, r, fact)
	world.Placed = r.arrival
	r.arrival = nil
	d.releaseEnded(r, fact)
	out, refusal := r.Step(world, fact)
	d.settleTickets(r, out.Commands)
	d.note(r, out.Events)
	for _, command := range out.Commands {
		switch c := command.(type) {
		case flow.StartChild:
			d.fail(d.startChild(ctx, r, c))
		case flow.Prepare:
			if !d.prepareAtOnce(ctx, r) {
				d.commands = append(d.commands, queuedCommand{run: r, command: command})
			}
		case flow.Relay:
			d.relay(ctx, r, c.Charge)
		case flow.ShareBase:
			d.feed(ctx, d.callerOf(r), c.Rebased)
		case flow.StopChild:
			d.feed(ctx, d.runs[c.Child], c.Cancel)
		default:
			d.commands = append(d.commands, queuedCommand{run: r, command: command})
		}
	}
	return refusal
}

func (f *runTree) note(r *run, events []flow.Event) {
	if len(events) == 0 {
		return
	}
	if len(r.events) == 0 {
		f.changed = append(f.changed, r)
	}
	r.events = append(r.events, events...)
	if r != f.root {
		f.toReport = append(f.toReport, r)
	}
}

func (d *Driver) reportToParents(ctx context.Context) {
	for len(d.toReport) > 0 && d.failure == nil {
		r := d.toReport[0]
		d.toReport = d.toReport[1:]
		if parent, ok := d.runs[r.State.Origin.Parent.Run]; ok {
			d.feed(ctx, parent, r.Report())
		}
	}
}

// takeChanges empties the runs' events into a batch, and lets go of the called runs that have ended.
func (f *runTree) takeChanges() []store.RunUpdate {
	changes := make([]store.RunUpdate, len(f.changed))
	for i, r := range f.changed {
		changes[i] = store.RunUpdate{State: r.State, Events: r.events, Head: &r.head}
		r.events = nil
		if r == f.root {
			f.unapplied.Admit(&changes[i])
		} else if r.State.Run.Status.IsFinal() {
			delete(f.runs, r.id())
			delete(f.workspaces, r.id())
		}
	}
	f.changed = nil
	return changes
}

func (d *Driver) startChild(ctx context.Context, parent *run, c flow.StartChild) error {
	if c.Resume {
		child, err := d.find(ctx, c.Child)
		if err != nil {
			return err
		}
		// If the called run refuses, the call fails again, and its caller learns why it cannot go on.
		if refusal := d.offer(ctx, child, flow.Resume{Actor: flow.EngineActor, Reopen: true}); refusal != nil {
			d.toReport = append(d.toReport, child)
		}
		return nil
	}
	definition, origin, err := parent.Callee(c)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(d.host.Home.Run(origin.ID), home.Private); err != nil {
		return err
	}
	machine, out, err := d.beginChild(ctx, definition, origin)
	if err != nil {
		return err
	}
	child := d.adopt(machine)
	d.note(child, out.Events)
	d.ensureWorkspace(ctx, child)
	d.feed(ctx, child, flow.Tick{})
	return nil
}
