package store

import (
	"fmt"
	"slices"

	"gorm.io/gorm"

	"sluice/engine/flow"
)

// Whoever loads a run replays at most this many events.
const mostUnapplied = 200

// UnappliedEvents are the latest events of a root run that are in its log, and not yet in the rows of its nodes.
// While steps only start and end, a commit so writes half as much.
type UnappliedEvents []flow.Event

// Admit adds a change to the unapplied events, or else has the change write them all.
func (a *UnappliedEvents) Admit(change *RunUpdate) {
	if len(*a)+len(change.Events) > mostUnapplied || slices.ContainsFunc(change.Events, cannotWait) {
		change.overdue, *a = *a, nil
	} else {
		*a = append(*a, change.Events...)
		change.unapplied = len(*a)
	}
}

// cannotWait lets through only what changes a node by itself, and what no query across runs reads.
func cannotWait(e flow.Event) bool {
	switch e.Data.(type) {
	case flow.NodeStarted, flow.PolicyDecided, flow.StepStarted, flow.StepEnded, flow.NodeFinished, flow.NodeSettled:
		return false
	case flow.RunFinished:
		return true
	default:
		return e.Node != ""
	}
}

func readUnapplied(tx *gorm.DB, row run) ([]event, error) {
	if row.Unapplied == 0 {
		return nil, nil
	}
	return readEvents(tx, row.ID, EventFilter{After: row.countedEvents() - row.Unapplied, Limit: mostUnapplied})
}

// catchUp applies a run's latest events to its nodes. The rest of the state is up to date already.
func catchUp(state *flow.State, count int, rows []event) (unapplied UnappliedEvents, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("its latest events do not fit its nodes: %v", cause)
		}
	}()
	if len(rows) != count {
		return nil, fmt.Errorf("it has %d of its latest %d events", len(rows), count)
	}
	nodes := flow.State{Nodes: state.Nodes}
	for _, row := range rows {
		e, err := row.decode()
		if err != nil {
			return nil, err
		}
		unapplied = append(unapplied, e)
		if e.Node != "" {
			nodes.Apply(&e)
		}
	}
	return unapplied, nil
}
