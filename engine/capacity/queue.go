package capacity

import (
	"cmp"
	"context"
	"slices"
	"sync"
)

// Queue decides which steps start. It is safe for concurrent use.
type Queue struct {
	limits Limits

	mutex sync.Mutex
	free  amount
	// projects holds the line of each project that has ever asked.
	projects map[string]*line
	// waiting counts the tickets in all the lines.
	waiting int
	// grants counts the tickets that were ever granted.
	grants  int64
	stretch stretch
}

// line is one project's part of the queue.
type line struct {
	// tickets holds those that wait, by rank.
	tickets []*Ticket
	// granted counts the project's tickets that have their room.
	granted int
	// lastGrant is the number of its latest grant. Between projects with as many tickets, it makes them take turns.
	lastGrant int64
}

// Ticket is a step's place in the queue, and then its room on the machine. Its holder must return it with Leave or Release.
type Ticket struct {
	queue   *Queue
	line    *line
	request Request
	need    amount
	wake    func()
	// lacking is noShortage once the ticket is granted.
	lacking shortage
}

// NewQueue returns an empty queue.
func NewQueue(limits Limits) *Queue {
	return &Queue{limits: limits, free: limits.total(), projects: map[string]*line{}}
}

// Join puts a step in line. If the ticket is granted later, wake is called. It must not block or use the queue.
func (q *Queue) Join(request Request, wake func()) *Ticket {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	own := q.projects[request.Project]
	if own == nil {
		own = &line{}
		q.projects[request.Project] = own
	}
	t := &Ticket{queue: q, line: own, request: request, need: q.limits.needOf(request.Node), lacking: commandSlots}
	// Tickets of one rank keep the order in which they came.
	place, _ := slices.BinarySearchFunc(own.tickets, request.Rank+1, func(other *Ticket, rank int64) int {
		return cmp.Compare(other.request.Rank, rank)
	})
	own.tickets = slices.Insert(own.tickets, place, t)
	q.waiting++
	q.dispatch()
	t.wake = wake
	return t
}

// Await returns a granted ticket, or nil if ctx ends first. If it has to wait, it first calls explain with the reason.
func (q *Queue) Await(ctx context.Context, request Request, explain func(why string)) *Ticket {
	granted := make(chan struct{})
	t := q.Join(request, func() { close(granted) })
	why := t.WhyWaiting()
	if why == "" {
		return t
	}
	explain(why)
	select {
	case <-granted:
		return t
	case <-ctx.Done():
		t.Leave()
		return nil
	}
}

// WhyWaiting says what the ticket waits for. It returns "" once the ticket is granted.
func (t *Ticket) WhyWaiting() string {
	t.queue.mutex.Lock()
	defer t.queue.mutex.Unlock()
	return t.queue.limits.explain(t.lacking, t.request.Node)
}

// IsGranted reports whether the step may start.
func (t *Ticket) IsGranted() bool {
	t.queue.mutex.Lock()
	defer t.queue.mutex.Unlock()
	return t.lacking == noShortage
}

// Leave gives up the ticket's room or its place in line, and lets the next steps start.
func (t *Ticket) Leave() {
	t.Release()
	t.queue.Dispatch()
}

// Release gives up the ticket's room or its place in line, and grants nothing yet. The caller must call Dispatch soon.
// In between, its run's next step can join, and so keeps the run's turn.
func (t *Ticket) Release() {
	q := t.queue
	q.mutex.Lock()
	defer q.mutex.Unlock()
	if t.lacking == noShortage {
		q.free = q.free.plus(t.need)
		t.line.granted--
		return
	}
	q.removeFromLine(t)
}

// Dispatch grants the tickets for which there is room.
func (q *Queue) Dispatch() {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	q.dispatch()
}

// dispatch goes through the waiting tickets in their fair order. It grants those that fit, and tells the others what they lack.
func (q *Queue) dispatch() {
	if q.waiting == 0 {
		return
	}
	available := q.free
	// passed counts the tickets at the front of each line that have been found not to fit.
	passed := map[*line]int{}
	for own := q.nextLine(passed); own != nil; own = q.nextLine(passed) {
		t := own.tickets[passed[own]]
		t.lacking = available.lacks(t.need)
		if t.lacking == noShortage {
			available = available.minus(t.need)
			q.grant(t)
			continue
		}
		// The cores and memory that come free are kept for this step, or small steps would starve a large one.
		// Steps that declare no resources can still pass it.
		available = available.minus(amount{milliCPU: t.need.milliCPU, memory: t.need.memory})
		passed[own]++
	}
	q.watchForIdleness()
}

// nextLine returns the line whose turn it is, among those that have a ticket left to look at. It returns nil if none has.
func (q *Queue) nextLine(passed map[*line]int) (next *line) {
	for _, candidate := range q.projects {
		if passed[candidate] == len(candidate.tickets) {
			continue
		}
		if next == nil || cmp.Or(cmp.Compare(candidate.granted, next.granted), cmp.Compare(candidate.lastGrant, next.lastGrant)) < 0 {
			next = candidate
		}
	}
	return next
}

func (q *Queue) grant(t *Ticket) {
	q.removeFromLine(t)
	q.free = q.free.minus(t.need)
	q.grants++
	t.line.granted++
	t.line.lastGrant = q.grants
	if t.wake != nil {
		t.wake()
	}
}

func (q *Queue) removeFromLine(t *Ticket) {
	place := slices.Index(t.line.tickets, t)
	t.line.tickets = slices.Delete(t.line.tickets, place, place+1)
	q.waiting--
}
