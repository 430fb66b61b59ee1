package backlog

import (
	"cmp"
	"fmt"
	"time"

	"sluice/engine/flow"
	"sluice/expr"
)

// Progress is news of a goal's run. It is stored with the events that it follows from.
type Progress struct {
	RunProgress
	Run string
	At  time.Time
	// Actor is the person who caused it, if one did.
	Actor    string
	Declined *Verdict
	// Reason and Outputs are those that the run ended with.
	Reason  string
	Outputs expr.Values
}

// Follow brings a round and its goal up to date.
func (p *Progress) Follow(book Tx) {
	r, found := book.Round(p.Run)
	g, _ := book.Goal(r.Goal)
	if !found || r.Status.IsFinal() && (p.Status == r.Status || !r.MayResume(&g)) {
		return
	}
	if p.State == Review && g.State != Review {
		r.Declined = nil
	}
	r.Status = p.Status
	r.Declined = cmp.Or(p.Declined, r.Declined)
	if p.Status.IsFinal() || p.AtRest {
		r.Slot = GivenUp
	} else if r.Slot == GivenUp {
		r.Slot = Wanted
	}
	book.SaveRound(&r)
	if r.IsSplit() {
		p.followSplit(book, &g)
		return
	}
	g.RunStatus = p.Status
	g.Take(book, p.step(book, &g, &r))
}

func (p *Progress) step(book Tx, g *Goal, r *Round) Step {
	step := Step{To: p.State, Actor: cmp.Or(p.Actor, flow.EngineActor), At: p.At, Reason: short(p.Reason)}
	switch {
	case !p.Status.IsFinal():
	case p.Status == flow.Succeeded:
		step.To = Done
	case p.Status == flow.Cancelled:
		step.To = Cancelled
	case p.Status == flow.Failed || r.Declined == nil:
		step.To = Failed
	default:
		brief := book.Brief(g.ID)
		brief.Comment, step.Comment = r.Declined.Comment, r.Declined.Comment
		book.SaveBrief(g, brief)
		step.To = Todo
		step.Reason = fmt.Sprintf("%s declined round %d", r.Declined.By, r.Number)
		if r.IsLast {
			step.To = Failed
			step.Reason += ", the last that the limit on rounds allows"
		}
	}
	return step
}

// short cuts a reason down to what a card can hold.
func short(reason string) string {
	if cut := fmt.Sprintf("%.500s", reason); cut != reason {
		return cut + "…"
	}
	return reason
}
