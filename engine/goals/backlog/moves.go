package backlog

import (
	"fmt"
	"slices"
	"time"

	"sluice/engine/flow"
)

// Action is what it means when a person makes a move.
type Action string

// The actions. Accept and Decline decide the request of the review, and Cancel cancels the goal's run if it has one.
const (
	Queue   Action = "queue"
	Shelve  Action = "shelve"
	Retry   Action = "retry"
	Accept  Action = "accept"
	Decline Action = "decline"
	Cancel  Action = "cancel"
)

// Move is a move that a person may make.
type Move struct {
	To     State  `json:"to"`
	Action Action `json:"action"`
}

var runStates = []State{InProgress, InQA, ReadyMerge, Build, Review, Done, Failed, Cancelled}

// moves says where a person may move a goal from each state, and where only its run, or a claim, takes it.
var moves = map[State]struct {
	person []Move
	engine []State
}{
	Backlog:    {person: []Move{{Todo, Queue}, {Cancelled, Cancel}}},
	Todo:       {[]Move{{Backlog, Shelve}, {Cancelled, Cancel}}, []State{InProgress}},
	InProgress: {[]Move{{Cancelled, Cancel}}, append([]State{Todo}, runStates...)},
	InQA:       {[]Move{{Cancelled, Cancel}}, append([]State{Todo}, runStates...)},
	ReadyMerge: {[]Move{{Cancelled, Cancel}}, append([]State{Todo}, runStates...)},
	Build:      {[]Move{{Cancelled, Cancel}}, append([]State{Todo}, runStates...)},
	Review:     {[]Move{{Done, Accept}, {Todo, Decline}, {Cancelled, Cancel}}, runStates},
	Done:       {},
	Failed:     {[]Move{{Todo, Retry}, {Backlog, Shelve}, {Cancelled, Cancel}}, runStates},
	Cancelled:  {person: []Move{{Todo, Retry}, {Backlog, Shelve}}},
}

// Moves returns the moves that a person may make from a state.
func (s State) Moves() []Move { return slices.Clone(moves[s].person) }

// ActionTo returns what a person's move to another state means, or why they cannot make it.
func (s State) ActionTo(to State) (Action, error) {
	for _, move := range moves[s].person {
		if move.To == to {
			return move.Action, nil
		}
	}
	switch {
	case s == to:
		return "", flow.Refusal(fmt.Sprintf("it is in %s already", s))
	case s == Done:
		return "", flow.Refusal("it is done, and stays so; add a new goal")
	case slices.Contains(moves[s].engine, to):
		return "", flow.Refusal(fmt.Sprintf("only the engine moves a goal from %s to %s", s, to))
	default:
		return "", flow.Refusal(fmt.Sprintf("no move leads from %s to %s", s, to))
	}
}

func (s State) leadsTo(to State) bool {
	_, refusal := s.ActionTo(to)
	return refusal == nil || slices.Contains(moves[s].engine, to)
}

// Step is one change of a goal's state.
type Step struct {
	To     State
	Actor  string
	At     time.Time
	Reason string
	// Comment is what a person said with it.
	Comment string
}

// Take stores a goal in its new state. Every change of state goes through here, and is checked against the table of moves.
func (g *Goal) Take(book Tx, step Step) {
	if from := g.State; from != step.To {
		if !from.leadsTo(step.To) {
			panic(fmt.Sprintf("goals: no move leads from %s to %s", from, step.To))
		}
		g.State = step.To
		g.MovedAt = step.At
		g.Reason = step.Reason
		g.Refusal = ""
		g.NotBefore = time.Time{}
		move := fmt.Sprint(from, " → ", step.To)
		book.Record(Act{Type: "goal_moved", Actor: step.Actor, At: step.At, Goal: g, Result: move, Comment: step.Comment})
	}
	book.Save(g)
}
