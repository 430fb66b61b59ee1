package driver

import (
	"context"
	"slices"

	"sluice/engine/capacity"
	"sluice/engine/flow"
	"sluice/templates"
)

// tickets holds a driver's places in the machine's queue. A ticket goes from inLine through admitted to held, and is then released.
type tickets struct {
	// inLine holds the tickets that the state machines have been told to wait for, by run and node. A nil node stands for the workspace.
	inLine map[*run]map[*templates.Node]*capacity.Ticket
	// admitted holds those that were handed out at the fact in hand.
	admitted []admission
	// held holds those of the steps that have been decided on, until they end.
	held map[stepKey]*capacity.Ticket
	// granted gets a value when a ticket in line is granted.
	granted chan struct{}
	// hasReleased is set while the queue has yet to pass on what this driver has released.
	hasReleased bool
}

type admission struct {
	node   *templates.Node
	ticket *capacity.Ticket
}

func newTickets() tickets {
	return tickets{
		inLine:  map[*run]map[*templates.Node]*capacity.Ticket{},
		held:    map[stepKey]*capacity.Ticket{},
		granted: make(chan struct{}, 1),
	}
}

// admit is a run's flow.World.Admit.
func (d *Driver) admit(r *run, n *templates.Node) (lacking string) {
	ticket := d.inLine[r][n]
	if ticket == nil {
		ticket = d.host.Queue.Join(d.requestFor(r, n), d.noteGrant)
	}
	lacking = ticket.WhyWaiting()
	if lacking == "" {
		delete(d.inLine[r], n)
		d.admitted = append(d.admitted, admission{node: n, ticket: ticket})
		return ""
	}
	if d.inLine[r] == nil {
		d.inLine[r] = map[*templates.Node]*capacity.Ticket{}
	}
	d.inLine[r][n] = ticket
	return lacking
}

func (d *Driver) requestFor(r *run, n *templates.Node) capacity.Request {
	root := d.root.State
	request := capacity.Request{Project: root.Origin.Project, Rank: root.Run.StartedAt.UnixMilli(), Node: n}
	// The clean-up of a cancelled run does not wait for the project's backlog.
	if r.State.Run.Ending != nil || root.Run.Ending != nil {
		request.Rank = capacity.First
	}
	return request
}

func (t *tickets) noteGrant() {
	select {
	case t.granted <- struct{}{}:
	default:
	}
}

func (t *tickets) release(ticket *capacity.Ticket) {
	ticket.Release()
	t.hasReleased = true
}

// releaseEnded releases the ticket of the step whose end a fact reports.
func (t *tickets) releaseEnded(r *run, fact flow.Fact) {
	key := stepKey{run: r.id()}
	switch ended := fact.(type) {
	case flow.Exited:
		key.step = ended.Step
	case flow.Prepared:
		key.step = flow.PrepareStep
	default:
		return
	}
	if ticket := t.held[key]; ticket != nil {
		delete(t.held, key)
		t.release(ticket)
	}
}

// settleTickets gives the admitted tickets to the steps that a run has decided on, and releases those that it has no use for.
// An admitted node need not start: it may have asked a person, or got in line for a lock.
func (t *tickets) settleTickets(r *run, commands []flow.Command) {
	for _, command := range commands {
		switch c := command.(type) {
		case flow.Launch:
			t.hold(stepKey{run: r.id(), step: c.Step}, c.Node)
		case flow.Prepare:
			t.hold(stepKey{run: r.id(), step: flow.PrepareStep}, nil)
		}
	}
	for _, unused := range t.admitted {
		t.release(unused.ticket)
	}
	t.admitted = t.admitted[:0]
	for n, ticket := range t.inLine[r] {
		if !r.WaitsForCapacity(n) {
			delete(t.inLine[r], n)
			t.release(ticket)
		}
	}
	if len(t.inLine[r]) == 0 {
		delete(t.inLine, r)
	}
}

func (t *tickets) hold(key stepKey, n *templates.Node) {
	if i := slices.IndexFunc(t.admitted, func(a admission) bool { return a.node == n }); i >= 0 {
		t.held[key] = t.admitted[i].ticket
		t.admitted = slices.Delete(t.admitted, i, i+1)
	}
}

// passOnCapacity lets other runs have what this driver has released, and its own next steps have not taken.
func (d *Driver) passOnCapacity() {
	if d.hasReleased {
		d.hasReleased = false
		d.host.Queue.Dispatch()
	}
}

// startGranted lets the steps start whose tickets have been granted.
func (d *Driver) startGranted(ctx context.Context) {
	d.forgetSnapshots()
	var ready []*run
	for r, line := range d.inLine {
		for _, ticket := range line {
			if ticket.IsGranted() {
				ready = append(ready, r)
				break
			}
		}
	}
	for _, r := range ready {
		d.feed(ctx, r, flow.Tick{})
	}
}

// leaveQueue releases every ticket, once no step of the driver is running.
func (d *Driver) leaveQueue() {
	for _, line := range d.inLine {
		for _, ticket := range line {
			d.release(ticket)
		}
	}
	for _, unused := range d.admitted {
		d.release(unused.ticket)
	}
	for _, ticket := range d.held {
		d.release(ticket)
	}
	clear(d.inLine)
	clear(d.held)
	d.admitted = nil
	d.passOnCapacity()
}

// waitsForOthers reports whether a step is ready, and will start without a person once something outside the run allows it.
func (d *Driver) waitsForOthers() bool { return len(d.inLine) > 0 || d.wantsLock() || d.isWithheld() }
