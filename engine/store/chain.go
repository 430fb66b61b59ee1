package store

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"strconv"

	"gorm.io/gorm"

	"sluice/engine/audit/auditlog"
	"sluice/engine/flow"
)

// hashAfter works on the row as it is stored, so that it does not depend on how a later version decodes it.
func (row event) hashAfter(previous string) string {
	text := make([]byte, 0, len(row.Data)+512)
	fields := []string{
		previous, row.RunID, strconv.Itoa(row.Seq), strconv.FormatInt(row.At, 10),
		row.Type, row.Node, row.Actor, row.Version, row.Rule, row.Reason, row.Data,
	}
	for _, field := range fields {
		text = strconv.AppendInt(text, int64(len(field)), 10)
		text = append(text, ':')
		text = append(text, field...)
	}
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:])
}

// appendEvents chains a change's events to their log.
func appendEvents(tx *gorm.DB, change RunUpdate) error {
	head, first := cmp.Or(change.Head, &auditlog.Link{}), change.Events[0]
	if head.Seq != first.Seq-1 {
		// If the event before is gone, the run goes on, and an audit finds the gap.
		const previous = "SELECT COALESCE((SELECT hash FROM events WHERE run_id = ? AND seq = ?), '')"
		if err := tx.Raw(previous, first.Run, first.Seq-1).Scan(&head.Hash).Error; err != nil {
			return err
		}
	}
	var enc encoder
	var values []any
	for _, e := range change.Events {
		row := event{
			RunID: e.Run, Seq: e.Seq, At: e.Time.UnixMilli(), Type: e.Type, Node: e.Node,
			Actor: e.Actor, Version: e.Version, Rule: e.Rule, Reason: e.Reason, Data: enc.json(e.Data),
		}
		*head = auditlog.Link{Run: e.Run, Seq: e.Seq, Hash: row.hashAfter(head.Hash)}
		values = append(values, row.RunID, row.Seq, row.At, row.Type, row.Node,
			row.Actor, row.Version, row.Rule, row.Reason, row.Data, head.Hash)
	}
	if enc.err != nil {
		return enc.err
	}
	return insert(tx, "events", eventColumns, "", values)
}

// ChainHead returns the latest link of a run's log.
func (s *Store) ChainHead(ctx context.Context, id string) (auditlog.Link, error) {
	var row event
	err := s.with(ctx, func(db *gorm.DB) error {
		return db.Select("seq", "hash").Order("seq DESC").Take(&row, "run_id = ?", id).Error
	})
	return auditlog.Link{Run: id, Seq: row.Seq, Hash: row.Hash}, err
}

// ChainedRun is a run whose log can be checked, with the number of events that its state says it has.
type ChainedRun struct {
	ID, Root, Project string
	Events            int
}

// ChainedRuns returns the next page of the runs of some projects, or with nil of all.
// With a root, it returns only that and the runs that it called.
func (s *Store) ChainedRuns(ctx context.Context, projects []string, root, after string) ([]ChainedRun, error) {
	const runsPerPage = 500
	var rows []run
	err := s.with(ctx, func(db *gorm.DB) error {
		if projects != nil {
			db = db.Where("project || '' IN ?", projects)
		}
		if root != "" {
			db = db.Where("root_id = ?", root)
		}
		return db.Select("id", "root_id", "project", "state").Order("id").Limit(runsPerPage).Find(&rows, "id > ?", after).Error
	})
	runs := make([]ChainedRun, len(rows))
	for i, row := range rows {
		runs[i] = ChainedRun{ID: row.ID, Root: row.RootID, Project: row.Project, Events: row.countedEvents()}
	}
	return runs, err
}

func (row run) countedEvents() int {
	var state struct{ Seq int }
	_ = json.Unmarshal([]byte(row.State), &state) // A state that cannot be read counts none, which is reported.
	return state.Seq
}

// calledRun returns the run that an event starts, or "".
func (row event) calledRun() string {
	if row.Type != "step_started" {
		return ""
	}
	var started flow.StepStarted
	_ = json.Unmarshal([]byte(row.Data), &started) // An event that cannot be read names none.
	return started.Child
}

// CheckChain works out a log's hashes again, and passes each link that holds to visit. It returns nil for a whole log.
// With the start of a call, visit also gets the id of the called run. A run that is under way is checked as far as it had come.
func (s *Store) CheckChain(ctx context.Context, of ChainedRun, visit func(link auditlog.Link, called string)) (*auditlog.Break, error) {
	broken := func(seq int, problem string) (*auditlog.Break, error) {
		return &auditlog.Break{Run: of.ID, Seq: seq, Problem: problem}, nil
	}
	last := auditlog.Link{Run: of.ID}
	for rows := make([]event, EventsPerPage); len(rows) == EventsPerPage; {
		err := s.with(ctx, func(db *gorm.DB) error {
			if last.Seq > 0 {
				db = db.Where("seq > ?", last.Seq)
			}
			return db.Order("seq").Limit(EventsPerPage).Find(&rows, "run_id = ?", of.ID).Error
		})
		if err != nil || ctx.Err() != nil {
			return nil, cmp.Or(err, context.Cause(ctx))
		}
		for _, row := range rows {
			switch {
			case row.Seq <= last.Seq:
				return broken(row.Seq, "was put before the first")
			case row.Seq > last.Seq+1:
				return broken(last.Seq+1, "is missing")
			case row.Hash != row.hashAfter(last.Hash):
				return broken(row.Seq, "does not match its hash: it was altered, moved or inserted")
			}
			last.Seq, last.Hash = row.Seq, row.Hash
			visit(last, row.calledRun())
		}
	}
	if last.Seq < max(1, of.Events) {
		return broken(last.Seq+1, "is missing, and so is any after it")
	}
	if last.Seq == of.Events {
		return nil, nil
	}
	// The state and its events are stored together, so a run that has gone on meanwhile counts them by now.
	var row run
	if err := s.with(ctx, func(db *gorm.DB) error { return db.Select("state").Take(&row, "id = ?", of.ID).Error }); err != nil {
		return nil, err
	}
	if counted := row.countedEvents(); counted < last.Seq {
		return broken(counted+1, "is not one that the run's state counts: it was added")
	}
	return nil, nil
}
