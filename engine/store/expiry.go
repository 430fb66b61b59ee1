package store

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"gorm.io/gorm"

	"sluice/engine/flow"
)

// A goal that failed can be tried again, and so has not ended for good.
const isExpiredGoal = `g.state IN ('done', 'cancelled') AND g.moved_at < @before
	AND NOT EXISTS (SELECT 1 FROM goal_dependencies d WHERE d.needs_id = g.id)
	AND NOT EXISTS (SELECT 1 FROM goal_rounds o WHERE o.goal_id = g.id AND o.is_open)`

// isExpired holds for a root run r that nothing in the database needs.
// A run that was cancelled in the merge queue leaves an entry that is away.
const isExpired = `NOT r.driven AND r.ready_at = 0
	AND NOT EXISTS (SELECT 1 FROM runs f WHERE f.root_id = r.id AND (f.status NOT IN ` + endedStatuses + `
		OR EXISTS (SELECT 1 FROM merge_queue q WHERE q.run_id = f.id AND q.state <> 'away')
		OR EXISTS (SELECT 1 FROM trails t WHERE t.run_id = f.id AND ` + isBehind + `)))
	AND NOT EXISTS (SELECT 1 FROM goal_rounds n JOIN goals g ON g.id = n.goal_id WHERE n.run_id = r.id AND NOT (` + isExpiredGoal + `))`

// ExpiredRun returns a root run with those that it called, without their nodes.
// It returns none if the run was touched since a time, or is still needed.
func (s *Store) ExpiredRun(ctx context.Context, root string, before time.Time) (tree []*flow.State, err error) {
	err = s.read(ctx, func(tx *gorm.DB) error {
		rows, err := expiredRuns(tx, root, before)
		if err != nil {
			return err
		}
		tree, err = withOrigins(tx, rows)
		return err
	})
	return tree, err
}

func expiredRuns(tx *gorm.DB, root string, before time.Time) (tree []run, err error) {
	const query = "SELECT id, state FROM runs WHERE root_id = @root" +
		" AND EXISTS (SELECT 1 FROM runs r WHERE r.id = @root AND " + isExpired + ")"
	err = tx.Raw(query, map[string]any{"root": root, "before": before.UnixMilli()}).Scan(&tree).Error
	for _, row := range tree {
		var progress flow.Run
		if json.Unmarshal([]byte(row.State), &progress) != nil || !progress.UpdatedAt.Before(before) {
			return nil, err
		}
	}
	return tree, err
}

// RemoveRun removes what ExpiredRun would return, from every table that names a run, and reports whether that was anything.
// Records holds the signed record of each run's removal. If a run has none, nothing is removed.
func (s *Store) RemoveRun(ctx context.Context, root string, before time.Time, records map[string]string) (isRemoved bool, err error) {
	err = s.repeatable(ctx, func(tx *gorm.DB) error {
		// The lock keeps a driver on another machine from taking the run up meanwhile.
		if err := tx.Exec("UPDATE runs SET fence = fence WHERE id = ?", root).Error; err != nil {
			return err
		}
		tree, err := expiredRuns(tx, root, before)
		if err != nil {
			return err
		}
		tables, err := s.tables(tx)
		if err != nil {
			return err
		}
		isRemoved = len(tree) > 0
		for _, member := range tree {
			if records[member.ID] == "" {
				return fmt.Errorf("the record of run %s cannot be read", member.ID)
			}
			if err := registerRemoval(tx, member.ID, records[member.ID]); err != nil {
				return err
			}
			if err := removeRows(tx, tables, member.ID); err != nil {
				return err
			}
		}
		return nil
	})
	return isRemoved && err == nil, err
}

func removeRows(tx *gorm.DB, tables []table, id string) error {
	statements := []string{
		"DELETE FROM runs WHERE id = ?",
		"DELETE FROM signals WHERE root_id = ?",
		"DELETE FROM posts WHERE request IN (SELECT id FROM requests WHERE run_id = ?)",
	}
	for _, t := range tables {
		if _, namesRuns := t.column("run_id"); namesRuns {
			statements = append(statements, "DELETE FROM "+quoted(t.name)+" WHERE run_id = ?")
		}
	}
	for _, statement := range statements {
		if err := tx.Exec(statement, id).Error; err != nil {
			return err
		}
	}
	return nil
}

// RemoveGoals removes those that ended for good before a time, and that no other depends on: in some projects, or with nil in all.
func (s *Store) RemoveGoals(ctx context.Context, projects []string, before time.Time) error {
	for isDone := false; !isDone; {
		err := s.ChangeGoals(ctx, func(b *GoalTx) error {
			var ids []int64
			b.scan(&ids, "SELECT id FROM goals g WHERE (@all OR project IN @projects) AND "+isExpiredGoal+" LIMIT 200",
				map[string]any{"all": projects == nil, "projects": projects, "before": before.UnixMilli()})
			for _, owned := range []string{"goal_briefs", "goal_dependencies", "goal_rounds"} {
				b.exec("DELETE FROM "+owned+" WHERE goal_id IN ?", ids)
			}
			b.exec("DELETE FROM goals WHERE id IN ?", ids)
			isDone = len(ids) == 0
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// RemoveUnusedVersions removes the pinned files that neither a run nor a workflow in force has.
func (s *Store) RemoveUnusedVersions(ctx context.Context) error {
	const unused = " FROM versions WHERE NOT EXISTS (SELECT 1 FROM runs WHERE version = digest)" +
		" AND digest NOT IN (SELECT version FROM standings)"
	digests, err := fetch[[]string](ctx, s, "SELECT digest"+unused)
	if err != nil {
		return err
	}
	for some := range slices.Chunk(digests, 200) {
		err := s.repeatable(ctx, func(tx *gorm.DB) error {
			// A run that starts now may have found its version stored, and has yet to refer to it.
			if s.IsShared() {
				if err := tx.Exec("LOCK TABLE versions IN SHARE ROW EXCLUSIVE MODE").Error; err != nil {
					return err
				}
			}
			return tx.Exec("DELETE"+unused+" AND digest IN ?", some).Error
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// TrimJournal removes the entries before a time: in some projects, or with nil in all.
// Without withAudit, it only removes the entries that no one is shown.
// It spares what has yet to be turned into messages, and the last entry, whose id SQLite would give out again.
func (s *Store) TrimJournal(ctx context.Context, projects []string, before time.Time, withAudit bool) error {
	const page = 2000
	const query = `SELECT id, data FROM journal j WHERE id > ? AND id < (SELECT MAX(id) FROM journal)
		AND (? OR type = ?) AND (? OR project IN ? OR project = '' AND type = ?)
		AND NOT EXISTS (SELECT 1 FROM bookmarks b WHERE b.project = j.project AND b.entry < j.id) ORDER BY id LIMIT ?`
	var last int64
	for {
		rows, err := fetch[[]journalRow](ctx, s, query, last, withAudit, statusEntry, projects == nil, projects, statusEntry, page)
		if err != nil {
			return err
		}
		var ids []int64
		for _, row := range rows {
			if !row.entry().Time.Before(before) {
				break
			}
			ids = append(ids, row.ID)
			last = row.ID
		}
		if len(ids) == 0 {
			return nil
		}
		err = s.repeatable(ctx, func(tx *gorm.DB) error { return removeEntries(tx, ids, last) })
		if err != nil || len(ids) < page {
			return err
		}
	}
}

// removeEntries removes entries of the journal, of which the last is given. The journal takes no deletion beyond its horizon.
func removeEntries(tx *gorm.DB, ids []int64, last int64) error {
	if err := tx.Exec("INSERT INTO journal_horizon VALUES (?)", last).Error; err != nil {
		return err
	}
	if err := tx.Exec("DELETE FROM journal WHERE id IN ?", ids).Error; err != nil {
		return err
	}
	return tx.Exec("DELETE FROM journal_horizon").Error
}
