package backlog

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"sluice/engine/flow"
	"sluice/templates"
)

// Keys starts the key of every run that belongs to a goal.
const Keys = "on/goal/"

// Slot is a round's share in the limits on work.
type Slot string

// A round holds a slot from its claim, gives it up for its review and at its end, and wants one if it has work to do after that.
const (
	Held    Slot = "held"
	Wanted  Slot = "wanted"
	GivenUp Slot = "given-up"
)

// Round is the claim on one run of a goal.
type Round struct {
	Run     string `json:"run"`
	Goal    ID     `json:"goal"`
	Project string `json:"project"`
	// Number counts from 1. A split has none.
	Number    int       `json:"number,omitempty"`
	Machine   string    `json:"machine"`
	Providers []string  `json:"providers,omitempty"`
	QA        QA        `json:"qa,omitempty"`
	ClaimedAt time.Time `json:"claimed_at"`
	HasReview bool      `json:"has_review,omitempty"`
	// IsLast says that a decline fails the goal.
	IsLast   bool           `json:"is_last,omitempty"`
	Slot     Slot           `json:"slot"`
	Status   flow.RunStatus `json:"status"`
	Declined *Verdict       `json:"declined,omitempty"`
}

// Verdict is a person's word on a review.
type Verdict struct {
	By      string `json:"by"`
	Comment string `json:"comment,omitempty"`
}

// IsSplit reports whether the run is a Steward's split, and no try at the goal.
func (r *Round) IsSplit() bool { return r.Number == 0 }

// Key returns the key of its run.
func (r *Round) Key() string {
	if r.IsSplit() {
		return fmt.Sprintf("%s%s/split/%d", Keys, r.Goal, r.ClaimedAt.UnixMilli())
	}
	return fmt.Sprintf("%s%s/%d", Keys, r.Goal, r.Number)
}

// Demand records what the limits need to know of a round's workflow: whether it has a review, and its agents' providers.
func (r *Round) Demand(w *templates.Workflow) {
	for _, part := range w.WithCalled() {
		for _, n := range part.Order {
			if State(n.GoalState) == Review && !r.IsSplit() {
				r.HasReview = true
			}
			if n.IsAgent() {
				r.Providers = append(r.Providers, n.Role.Provider)
			}
		}
	}
	slices.Sort(r.Providers)
	r.Providers = slices.Compact(r.Providers)
}

// ErrChanged says that a goal is no longer as it was when its run was planned.
var ErrChanged = errors.New("the goal has changed meanwhile")

// Claim is a bid for a goal. It is stored with its run, or neither is.
type Claim struct {
	Round    Round
	Revision int
	Limits   templates.Limits
	// Actor asks for a split.
	Actor string
}

// Make takes the goal and a slot, if the goal has its turn and every limit allows. A split waits for its slot.
func (c Claim) Make(book Tx) error {
	r := c.Round
	g, found := book.Goal(r.Goal)
	if !found || g.Revision != c.Revision {
		return ErrChanged
	}
	r.Status = flow.Queued
	if r.IsSplit() {
		r.Slot, g.Splitting = Wanted, r.Run
		book.SaveRound(&r)
		book.Record(Act{Type: "goal_split", Actor: c.Actor, At: r.ClaimedAt, Goal: &g, Result: "asked"})
		book.Save(&g)
		return nil
	}
	if book.Blockers(g.ID)[g.ID].Why() != nil {
		return ErrChanged
	}
	if why := book.Occupancy().Obstacle(&r, c.Limits); why != nil {
		return why
	}
	g.Round = r.Number
	g.Run = r.Run
	g.RunStatus = r.Status
	g.Streak++
	r.Slot = Held
	r.IsLast = g.Streak >= cmp.Or(c.Limits.Rounds, DefaultRounds)
	book.SaveRound(&r)
	g.Take(book, Step{To: InProgress, Actor: flow.EngineActor, At: r.ClaimedAt})
	return nil
}

// ErrSuperseded says that a run was resumed after its goal had moved on.
var ErrSuperseded = errors.New("its goal has moved on")

// MayResume reports whether a round that has ended would still count for its goal.
func (r *Round) MayResume(g *Goal) bool {
	return g.State == Failed && g.Run == r.Run && g.Splitting == ""
}

// SlotFor returns a round as it is with a slot on a machine, or on its own with "", or why it cannot have one.
func SlotFor(book Tx, run, machine string, limits templates.Limits) (Round, error) {
	r, found := book.Round(run)
	if !found || r.Status.IsFinal() {
		return r, ErrSuperseded
	}
	machine = cmp.Or(machine, r.Machine)
	if r.Slot == Held && r.Machine == machine {
		return r, nil
	}
	// One that has moved takes its slot along, if there is room on the machine.
	fleet := book.Occupancy()
	fleet.Open = slices.DeleteFunc(slices.Clone(fleet.Open), func(other Round) bool { return r.Slot == Held && other.Run == run })
	r.Machine = machine
	if why := fleet.Obstacle(&r, limits); why != nil {
		return r, why
	}
	r.Slot = Held
	return r, nil
}
