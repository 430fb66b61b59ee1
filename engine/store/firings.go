package store

import (
	"context"

	"gorm.io/gorm"
)

// Firing is a push or a delivery, as it concerns one workflow.
type Firing struct {
	Project, Workflow, Kind, ID string
	At                          int64
	// Subject is the branch, the tag or the event.
	Subject, CommitID string
	Status            TriggerStatus `gorm:"column:fate"`
	RunID, Reason     string
	// Inputs holds those of a delivery that is due, as JSON.
	Inputs string
	IsTag  bool
	// SinceCommit is what a push's change is measured from. If it is "", every file counts.
	SinceCommit string
}

func insertFirings(tx *gorm.DB, onConflict string, firings ...Firing) error {
	var rows []any
	for _, f := range firings {
		rows = append(rows, f.Project, f.Workflow, f.Kind, f.ID, f.At, f.Subject, f.CommitID, string(f.Status), f.RunID, f.Reason, f.Inputs)
		rows = append(rows, f.IsTag, f.SinceCommit)
	}
	const columns = "project, workflow, kind, id, at, subject, commit_id, fate, run_id, reason, inputs, is_tag, since_commit"
	return insert(tx, "firings", columns, onConflict, rows)
}

// Firings returns those of a project, newest first: with one status, or with "" all.
func (s *Store) Firings(ctx context.Context, project string, status TriggerStatus) (firings []Firing, err error) {
	err = s.with(ctx, func(db *gorm.DB) error {
		return db.Where(&Firing{Project: project, Status: status}).Order("at DESC, subject, workflow").Find(&firings).Error
	})
	return firings, err
}

// SettleFiring records a firing's status. That it started stands above what another server, or another try, made of it.
func (s *Store) SettleFiring(ctx context.Context, f Firing) error {
	const (
		unlessStarted = `ON CONFLICT (project, workflow, kind, id) DO UPDATE
			SET fate = excluded.fate, run_id = excluded.run_id, reason = excluded.reason, inputs = excluded.inputs,
				since_commit = excluded.since_commit WHERE firings.fate <> 'started'`
		settled = "project = ? AND workflow = ? AND kind = ? AND fate <> 'due'"
		forget  = "DELETE FROM firings WHERE " + settled +
			" AND id NOT IN (SELECT id FROM firings WHERE " + settled + " ORDER BY at DESC LIMIT ?)"
	)
	return s.write(ctx, func(tx *gorm.DB) error {
		if err := insertFirings(tx, unlessStarted, f); err != nil {
			return err
		}
		values := []any{f.Project, f.Workflow, f.Kind, f.Project, f.Workflow, f.Kind, TicksKept}
		if _, err := execute(tx, forget, values); err != nil {
			return err
		}
		return writeJournal(tx, changeNotice(f.Project))
	})
}

// The start keys of the runs that nobody asked for begin with TriggerKeyPrefix. Those of schedules begin with ScheduleKeyPrefix.
const (
	TriggerKeyPrefix  = "on/"
	ScheduleKeyPrefix = TriggerKeyPrefix + "schedule/"
)
