package store

import (
	"context"

	"gorm.io/gorm"

	"sluice/engine/flow"
)

// Lineage returns the other runs that rewinds link to one: the first, and all that came from it.
func (s *Store) Lineage(ctx context.Context, of *flow.State) (kin []*flow.State, err error) {
	// Every rewound run names the first in its second event, and none started before that one.
	const query = `SELECT runs.id FROM runs JOIN events ON events.run_id = runs.id AND events.seq = 2
		WHERE runs.project = ? AND runs.workflow = ? AND runs.started_at >= (SELECT started_at FROM runs WHERE id = ?)
		AND events.type = 'run_rewound' AND events.data LIKE ?`
	var ids []string
	first := of.FirstRun()
	err = s.with(ctx, func(db *gorm.DB) error {
		return db.Raw(query, of.Origin.Project, of.Origin.Workflow, first, `%"first":"`+first+`"%`).Scan(&ids).Error
	})
	for _, id := range append(ids, first) {
		if id != of.Origin.ID && err == nil {
			var state *flow.State
			state, err = s.Load(ctx, id)
			kin = append(kin, state)
		}
	}
	if err != nil {
		return nil, err
	}
	return kin, nil
}
