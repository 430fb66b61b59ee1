package editor

import (
	"maps"
	"slices"
	"time"

	"sluice/editor/splice"
)

// state is a draft's content, and the commit's file that it stands on.
type state struct {
	content
	base base
}

func (d *draft) state() state { return state{d.content, d.Base} }

func (s state) equal(other state) bool {
	return s.content.equal(other.content) && s.base.equal(other.base)
}

// step is one of a tab's operations, as the draft before and after it.
type step struct {
	before, after state
	// run names what was being typed in, for keystrokes to be taken back together.
	run string
	at  time.Time
}

// history is one tab's own steps.
type history struct{ done, undone []step }

const (
	mostSteps        = 200
	mostHistoryBytes = 32 << 20
	pauseInTyping    = 1500 * time.Millisecond
)

func (r *Room) historyOf(tab tabKey) *history {
	if r.histories[tab] == nil {
		r.histories[tab] = &history{}
	}
	return r.histories[tab]
}

func (r *Room) abilities(tab tabKey) *Abilities {
	if h := r.histories[tab]; h != nil {
		return &Abilities{len(h.done) > 0, len(h.undone) > 0}
	}
	return &Abilities{}
}

func (h *history) add(before, after state, op *Operation) {
	s := step{before: before, after: after, at: time.Now()}
	if op.Op == "text" {
		s.run = "text"
	} else if op.Was != nil || op.Op == "set" && op.Adds == "" {
		s.run = "field " + op.Path.String() + " " + op.Adds
	}
	if last := len(h.done) - 1; last >= 0 && s.continues(h.done[last]) {
		s.before = h.done[last].before
		h.done = h.done[:last]
	}
	h.undone = nil
	// Typing that ends where it began leaves nothing to take back.
	if s.before.equal(s.after) {
		return
	}
	h.done = append(h.done, s)
	if most := min(mostSteps, mostHistoryBytes/(len(after.Text)+1)); len(h.done) > most {
		h.done = slices.Delete(h.done, 0, len(h.done)-most)
	}
}

// continues reports whether a step goes on typing where the last step stopped, so that one undo takes back both.
func (s step) continues(last step) bool {
	return s.run != "" && s.run == last.run && last.after.equal(s.before) && s.at.Sub(last.at) < pauseInTyping
}

// turn takes the tab's last step back, or its last undo, and leaves what others have done since. done records it.
func (h *history) turn(now state, isUndo bool) (next state, done func(), err error) {
	from, to := &h.done, &h.undone
	if !isUndo {
		from, to = to, from
	}
	if len(*from) == 0 {
		return now, nil, refuse("there is nothing of yours to take back")
	}
	s := (*from)[len(*from)-1]
	merged := splice.Merge(s.after.Text, now.Text, s.before.Text)
	next = now
	next.Text, next.Positions = merged.Text(), now.Positions.following(s.after.Positions, s.before.Positions)
	if s.after.RenameTo == now.RenameTo && s.after.Deleted == now.Deleted {
		next.RenameTo, next.Deleted = s.before.RenameTo, s.before.Deleted
	}
	if maps.Equal(s.after.Brings, now.Brings) {
		next.Brings = s.before.Brings
	}
	// A step that dropped a conflict is taken back whole or not at all: without its old base, the branch's work would be undone.
	if movedBase := !s.before.base.equal(s.after.base); movedBase && now.equal(s.after) {
		next = s.before
	} else if movedBase || merged.Conflicts != nil || next.equal(now) {
		// It would stand in the way of the steps before it for ever.
		*from = (*from)[:len(*from)-1]
		return now, nil, refuse("someone has changed the same thing since, so that step stays")
	}
	return next, func() { *from, *to = (*from)[:len(*from)-1], append(*to, step{before: now, after: next}) }, nil
}
