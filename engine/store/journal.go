package store

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"gorm.io/gorm"

	"sluice/engine/audit/auditlog"
	"sluice/engine/flow"
	"sluice/expr"
	"sluice/policies"
)

// A change of status is in the journal only so that lists in other processes learn of it.
const statusEntry = "run_status"

// changeNotice is such an entry, for what changes in a project without a run.
func changeNotice(project string) auditlog.Entry {
	return auditlog.Entry{Type: statusEntry, Project: project, Time: time.Now()}
}

type journalRow struct {
	ID                         int64
	Project, Type, Actor, Data string
}

func (journalRow) TableName() string { return "journal" }

const damagedEntry = "this entry is damaged"

// entry gives what the columns say of a damaged one, which must not hide the others.
func (row journalRow) entry() (entry auditlog.Entry) {
	if json.Unmarshal([]byte(row.Data), &entry) != nil {
		entry = auditlog.Entry{Type: row.Type, Actor: row.Actor, Project: row.Project, Comment: damagedEntry}
	}
	entry.ID = row.ID
	return entry
}

func digestOf(values expr.Values) string {
	if len(values) == 0 {
		return ""
	}
	sum := sha256.Sum256([]byte(expr.Text(values)))
	return hex.EncodeToString(sum[:])
}

func entriesOf(change RunUpdate) (entries []auditlog.Entry) {
	origin := &change.State.Origin
	for _, e := range change.Events {
		entry := auditlog.Entry{
			Time: e.Time, Type: e.Type, Actor: e.Actor, Project: origin.Project, Run: e.Run, Seq: e.Seq,
			Workflow: origin.Workflow, Node: e.Node, Version: e.Version, Rule: e.Rule,
		}
		switch p := e.Data.(type) {
		case flow.RunStarted:
			entry.Result, entry.InputsDigest = string(p.Mode), digestOf(p.Inputs)
			if from := p.From; from != nil {
				entry.Subject = from.Run
				entry.Comment = fmt.Sprintf("rewound from %s %s in run %s", from.When, from.Node, from.Run)
			}
			if r := p.Redeploy; r != nil && p.Parent == nil {
				entry.Comment = fmt.Sprintf("a %s of %s to %s", r.Kind, r.Release.Label, r.Environment)
			}
		case flow.RunFinished:
			entry.Result, entry.OutputsDigest = string(p.Status), digestOf(p.Outputs)
		case flow.RunEnding:
			entry.Result = string(p.Status)
			if e.Actor == flow.EngineActor {
				continue
			}
			if reason, isGiven := strings.CutPrefix(p.Reason, "cancelled by "+e.Actor+": "); isGiven {
				entry.Comment = reason
			}
		case flow.PolicyDecided:
			entry.Result = string(p.Effect)
			if p.Effect != policies.Deny {
				continue
			}
		case flow.RequestOpened:
			entry.Subject = p.Request.ID
			entry.Result = string(p.Request.Kind)
			entry.Digest = p.Request.Digest
		case flow.RequestAnswered:
			entry.Subject = p.Request
			entry.Result = string(p.Choice)
			entry.Digest = p.Digest
			entry.Comment = p.Comment
		case flow.RequestClosed:
			entry.Subject, entry.Result = p.Request, string(p.State)
		case flow.DeploymentChanged:
			entry.Subject = p.Environment
			entry.Result = string(p.Status)
			entry.Digest = p.Release.Digest()
			entry.Comment = string(p.Kind) + " " + p.Release.Label
		case flow.BudgetRaised:
			entry.Subject = p.Budget
		case flow.StatusChanged:
			entry = auditlog.Entry{Type: statusEntry, Time: e.Time}
		case flow.RunPaused, flow.RunResumed, flow.RunInterrupted:
		default:
			continue
		}
		entries = append(entries, entry)
	}
	return entries
}

func writeJournal(tx *gorm.DB, entries ...auditlog.Entry) error {
	var enc encoder
	var rows []any
	for _, entry := range entries {
		rows = append(rows, entry.Project, entry.Type, entry.Actor, enc.json(entry))
	}
	if enc.err != nil {
		return enc.err
	}
	return insert(tx, "journal", "project, type, actor, data", "", rows)
}

// AuditFilter selects entries. A zero field selects all.
type AuditFilter struct {
	// Projects holds paths. Nil selects all, with the entries that belong to no project, and an empty list none.
	Projects    []string
	Type, Actor string
	Before      int64
	Limit       int
}

// Audit returns the entries that match, newest first.
func (s *Store) Audit(ctx context.Context, filter AuditFilter) ([]auditlog.Entry, error) {
	var rows []journalRow
	err := s.with(ctx, func(db *gorm.DB) error {
		db = db.Where("type <> ?", statusEntry).Where(&journalRow{Type: filter.Type, Actor: filter.Actor})
		if filter.Projects != nil {
			db = db.Where("project IN ?", filter.Projects)
		}
		if filter.Before > 0 {
			db = db.Where("id < ?", filter.Before)
		}
		return db.Order("id DESC").Limit(filter.Limit).Find(&rows).Error
	})
	entries := make([]auditlog.Entry, len(rows))
	for i, row := range rows {
		entries[i] = row.entry()
	}
	return entries, err
}

// HasSignIns reports whether the audit log has any.
func (s *Store) HasSignIns(ctx context.Context) (has bool, err error) {
	err = s.with(ctx, func(db *gorm.DB) error {
		return db.Raw("SELECT EXISTS (SELECT 1 FROM journal WHERE type = 'signed_in')").Scan(&has).Error
	})
	return has, err
}

// JournalMark differs whenever the journal has grown. It counts the last entries too, since on PostgreSQL they can commit out of order.
type JournalMark struct{ Last, Recent int64 }

// JournalMark returns the mark as it is now.
func (s *Store) JournalMark(ctx context.Context) (mark JournalMark, err error) {
	err = s.with(ctx, func(db *gorm.DB) error {
		const query = "SELECT COALESCE(MAX(id), 0) AS last, COUNT(*) AS recent FROM journal WHERE id > (SELECT MAX(id) FROM journal) - 500"
		return db.Raw(query).Scan(&mark).Error
	})
	return mark, err
}

// Record adds an entry for something that happened outside the database.
func (s *Store) Record(ctx context.Context, entry auditlog.Entry) error {
	return s.write(ctx, func(tx *gorm.DB) error { return writeJournal(tx, entry) })
}
