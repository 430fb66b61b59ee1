package store

import (
	"context"
	"time"

	"gorm.io/gorm"

	"sluice/engine/audit/auditlog"
)

// QueueBackfill makes some instants of a schedule due in a person's name. An instant that is due or has started is left as it is.
func (s *Store) QueueBackfill(ctx context.Context, key ScheduleKey, instants []time.Time, entry auditlog.Entry) error {
	const unlessTaken = `ON CONFLICT (project, workflow, schedule, at) DO UPDATE
		SET fate = excluded.fate, late = excluded.late, count = 1, reason = '', backfilled_by = excluded.backfilled_by
		WHERE ticks.fate NOT IN ('due', 'started')`
	var rows []any
	for _, at := range instants {
		rows = append(key.values(rows...), at.UnixMilli(), string(Due), false, 1, "", "", entry.Actor)
	}
	return s.write(ctx, func(tx *gorm.DB) error {
		if err := insert(tx, "ticks", tickColumns+", backfilled_by", unlessTaken, rows); err != nil {
			return err
		}
		return writeJournal(tx, entry)
	})
}

// TicksBetween returns the stored ticks of a schedule from one instant to another.
func (s *Store) TicksBetween(ctx context.Context, key ScheduleKey, from, to time.Time) ([]Tick, error) {
	return fetch[[]Tick](ctx, s, "SELECT * FROM ticks WHERE at BETWEEN ? AND ? AND "+isTickOf, key.values(from.UnixMilli(), to.UnixMilli())...)
}

// RunsOfTicks returns a workflow's runs whose keys have a prefix, and end in a time from one instant to another.
func (s *Store) RunsOfTicks(ctx context.Context, project, workflow, prefix string, from, to time.Time) ([]KeyedRun, error) {
	// In UTC, such times all have one length, and sort as text.
	const query = `SELECT id, workflow, start_key, status FROM runs
		WHERE project = ? AND workflow = ? AND start_key LIKE ? AND substr(start_key, length(start_key) - 19) BETWEEN ? AND ?`
	return fetch[[]KeyedRun](ctx, s, query, project, workflow, prefix+"%Z", from.UTC().Format(time.RFC3339), to.UTC().Format(time.RFC3339))
}
