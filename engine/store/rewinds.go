package store

import (
	"context"
	"fmt"

	"gorm.io/gorm"

	"sluice/engine/flow"
)

// Lineage returns the other runs that rewinds link to one: the first, and all that came from it.
func (s *Store) Lineage(ctx context.Context, of *flow.State) (lineage []*flow.State, err error) {
	// Every rewound run names the first in its second event, and none started before that one.
	const query = `SELECT runs.id FROM runs JOIN events ON events.run_id = runs.id AND events.seq = 2
		WHERE runs.project = ? AND runs.workflow = ? AND runs.started_at >= (SELECT started_at FROM runs WHERE id = ?)
		AND events.type = 'run_rewound' AND events.data LIKE ?`
	var ids []string
	first := of.FirstRun()
	err = s.with(ctx, func(db *gorm.DB) error {
		return db.Raw(query, of.Origin.Project, of.Origin.Workflow, first, `%"first":"`+first+`"%`).Scan(&ids).Error
	})
	if err != nil {
		return nil, err
	}
	for _, id := range append(ids, first) {
		if id == of.Origin.ID {
			continue
		}
		state, err := s.Load(ctx, id)
		if err != nil {
			return nil, err
		}
		lineage = append(lineage, state)
	}
	return lineage, nil
}

// StateAt returns a run's state after one of its events, by replaying them.
func (s *Store) StateAt(ctx context.Context, id string, seq int) (*flow.State, error) {
	state := &flow.State{}
	for {
		events, err := s.Events(ctx, id, EventFilter{After: state.Run.Seq})
		if err != nil {
			return nil, err
		}
		for i := range events {
			if events[i].Seq > seq {
				return state, nil
			}
			state.Apply(&events[i])
		}
		if state.Run.Seq == 0 {
			return nil, fmt.Errorf("run %s: %w", id, ErrNotFound)
		}
		if len(events) < EventsPerPage {
			return state, nil
		}
	}
}
