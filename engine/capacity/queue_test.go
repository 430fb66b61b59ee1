package capacity

import (
	"context"
	"slices"
	"strings"
	"testing"

	"sluice/templates"
)

// desk joins a queue with named steps.
type desk struct {
	*Queue
	t       *testing.T
	tickets map[string]*Ticket
}

func newDesk(t *testing.T, steps int) *desk {
	limits := Limits{Machine: "box", Steps: steps, CPU: 4, Memory: 8 << 30}
	return &desk{Queue: NewQueue(limits), t: t, tickets: map[string]*Ticket{}}
}

// join takes the first letter of a name for its project.
func (d *desk) join(name string, rank int64, n *templates.Node) {
	d.tickets[name] = d.Join(Request{Project: name[:1], Rank: rank, Node: n}, nil)
}

func (d *desk) leave(name string) {
	d.tickets[name].Leave()
	delete(d.tickets, name)
}

func (d *desk) expect(running string) {
	d.t.Helper()
	var granted []string
	for name, ticket := range d.tickets {
		if ticket.IsGranted() {
			granted = append(granted, name)
		}
	}
	slices.Sort(granted)
	if got := strings.Join(granted, " "); got != running {
		d.t.Fatalf("running: %s; want %s", got, running)
	}
}

func needing(cpu float64, memory templates.Size) *templates.Node {
	return &templates.Node{Kind: templates.KindRun, Resources: templates.Resources{CPU: cpu, Memory: memory}}
}

func TestProjectsShareTheSlotsAndTheOldestRunGoesFirst(t *testing.T) {
	d := newDesk(t, 2)
	d.join("a1", 1, nil)
	d.join("a2", 2, nil)
	d.join("a4", 4, nil)
	d.join("a3", 3, nil)
	d.join("b8", 8, nil)
	d.join("b9", 9, nil)
	d.expect("a1 a2")
	d.leave("a1")
	d.expect("a2 b8")
	d.leave("a2")
	d.expect("a3 b8")
	d.leave("b8")
	d.expect("a3 b9")
}

func TestProjectsTakeTurnsAtASingleSlot(t *testing.T) {
	d := newDesk(t, 1)
	d.join("a1", 1, nil)
	d.join("a2", 1, nil)
	d.join("b1", 2, nil)
	d.join("b2", 2, nil)
	for _, name := range []string{"a1", "b1", "a2", "b2"} {
		d.expect(name)
		d.leave(name)
	}
}

func TestARunKeepsItsTurnBetweenSteps(t *testing.T) {
	d := newDesk(t, 1)
	d.join("a1", 1, nil)
	d.join("a2", 2, nil)
	d.tickets["a1"].Release()
	d.join("a1", 1, nil)
	d.Dispatch()
	d.expect("a1")
}

func TestALargeStepIsNeitherStarvedNorInTheWay(t *testing.T) {
	d := newDesk(t, 10)
	d.join("a1", 1, needing(1, 0))
	d.join("a2", 2, needing(64, 0))
	d.join("a3", 3, needing(1, 0))
	d.join("a4", 4, nil)
	d.join("a5", 5, needing(0, 6<<30))
	d.join("a6", 6, needing(0, 6<<30))
	d.expect("a1 a4 a5")
	if why := d.tickets["a6"].WhyWaiting(); why != "it needs memory: 6GB, and other steps have reserved the memory of box" {
		t.Error(why)
	}
	d.leave("a1")
	d.expect("a2 a4 a5")
	d.leave("a2")
	d.leave("a5")
	d.expect("a3 a4 a6")
}

func TestAgentsHaveSlotsOfTheirOwn(t *testing.T) {
	d := newDesk(t, 1)
	agent := &templates.Node{Kind: templates.KindAgent, Role: &templates.Role{}}
	d.join("a1", 1, agent)
	d.join("a2", 2, agent)
	d.join("a3", 3, nil)
	d.expect("a1 a3")
}

func TestTheLimitStretchesOnlyWhileStepsAreIdle(t *testing.T) {
	d := newDesk(t, 1)
	for rank, name := range []string{"a1", "a2", "a3", "a4", "a5"} {
		d.join(name, int64(rank), nil)
	}
	d.adjust(false)
	d.expect("a1")
	for range 10 {
		d.adjust(true)
	}
	d.expect("a1 a2 a3 a4")
	d.adjust(false)
	d.leave("a1")
	d.expect("a2 a3 a4")
}

func TestAStepThatStopsWaitingLeavesTheLine(t *testing.T) {
	d := newDesk(t, 1)
	d.join("a1", 1, nil)
	ctx, stop := context.WithCancel(t.Context())
	if d.Await(ctx, Request{Project: "a", Rank: 2}, func(string) { stop() }) != nil {
		t.Fatal("it got a slot that was taken")
	}
	d.join("a3", 3, nil)
	d.leave("a1")
	d.expect("a3")
}
