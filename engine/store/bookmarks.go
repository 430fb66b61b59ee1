package store

import (
	"context"
	"errors"
	"time"

	"gorm.io/gorm"

	"sluice/engine/audit/auditlog"
)

// SettledJournal returns an entry up to which the journal will gain no more, given an earlier such entry.
func (s *Store) SettledJournal(ctx context.Context, after int64) (settled int64, err error) {
	var tail struct{ Last, Count int64 }
	var writers int
	err = s.with(ctx, func(db *gorm.DB) error {
		if !s.IsShared() {
			return db.Raw("SELECT COALESCE(MAX(id), 0) AS last FROM journal").Scan(&tail).Error
		}
		err := db.Raw("SELECT COALESCE(MAX(id), 0) AS last, COUNT(*) AS count FROM journal WHERE id > ?", after).Scan(&tail).Error
		if err != nil || tail.Count >= tail.Last-after {
			return err
		}
		// An id is missing. It was rolled back, unless its transaction is under way, and so holds this lock.
		return db.Raw(`SELECT COUNT(*) FROM pg_locks WHERE relation = 'journal'::regclass AND mode = 'RowExclusiveLock'
			AND database = (SELECT oid FROM pg_database WHERE datname = current_database())`).Scan(&writers).Error
	})
	if err != nil || writers > 0 {
		return after, err
	}
	return max(after, tail.Last), nil
}

// JournalProjects returns the projects that have an entry after one, up to another.
func (s *Store) JournalProjects(ctx context.Context, after, last int64) ([]string, error) {
	return fetch[[]string](ctx, s, "SELECT DISTINCT project FROM journal WHERE id > ? AND id <= ?", after, last)
}

// Journal returns a project's first entries after one, up to another.
func (s *Store) Journal(ctx context.Context, project string, after, last int64, limit int) ([]auditlog.Entry, error) {
	var rows []journalRow
	err := s.with(ctx, func(db *gorm.DB) error {
		return db.Order("id").Limit(limit).Find(&rows, "id > ? AND id <= ? AND project = ?", after, last, project).Error
	})
	entries := make([]auditlog.Entry, len(rows))
	for i, row := range rows {
		// No message can be made of a damaged one.
		entries[i] = row.entry()
		if entries[i].Time.IsZero() {
			entries[i].Type = statusEntry
		}
	}
	return entries, err
}

// Bookmark is the entry up to which the journal has been turned into a project's messages. Turn is 0 until it is stored.
type Bookmark struct {
	Project     string
	Entry, Turn int64
}

// Bookmark returns a project's.
func (s *Store) Bookmark(ctx context.Context, project string) (Bookmark, error) {
	bookmark, err := fetch[Bookmark](ctx, s, "SELECT * FROM bookmarks WHERE project = ?", project)
	bookmark.Project = project
	return bookmark, err
}

// Trail is the event up to which a run has been queued for webhooks. EndedAt is 0 while more can come unannounced.
type Trail struct {
	RunID, Project string
	Seq            int
	EndedAt        int64
}

// Trails returns those of some runs, and those in the project that have fallen behind their run.
func (s *Store) Trails(ctx context.Context, project string, runs []string) ([]Trail, error) {
	const query = "SELECT * FROM trails WHERE run_id IN ? UNION SELECT * FROM trails t WHERE project = ? AND " + isBehind
	return fetch[[]Trail](ctx, s, query, runs, project)
}

const isBehind = "ended_at = 0 AND EXISTS (SELECT 1 FROM events e WHERE e.run_id = t.run_id AND e.seq = t.seq + 1)"

// ProjectsBehind returns those with a trail that has fallen behind its run.
func (s *Store) ProjectsBehind(ctx context.Context) ([]string, error) {
	return fetch[[]string](ctx, s, "SELECT DISTINCT project FROM trails t WHERE "+isBehind)
}

// Alarm names the runs of a workflow on a branch.
type Alarm struct{ Workflow, Branch string }

// IsRaised reports whether the last of those runs failed.
func (s *Store) IsRaised(ctx context.Context, project string, alarm Alarm) (bool, error) {
	const query = "SELECT COUNT(*) FROM alarms WHERE project = ? AND workflow = ? AND branch = ?"
	count, err := fetch[int](ctx, s, query, project, alarm.Workflow, alarm.Branch)
	return count > 0, err
}

// Mailing is the messages that follow from a stretch of history, with all that keeps them from being queued again.
type Mailing struct {
	// Bookmark has the new entry, and the turn as it was read before anything else.
	Bookmark
	Messages []Message
	Trails   []Trail
	Alarms   map[Alarm]bool
	// Posts holds the channel of each request that has a message.
	Posts map[string]string
}

// ErrOvertaken says that another server has queued a project's messages meanwhile.
var ErrOvertaken = errors.New("another server was quicker")

// Queue stores a mailing whole, or not at all.
func (s *Store) Queue(ctx context.Context, m Mailing, now time.Time) error {
	return s.write(ctx, func(tx *gorm.DB) error {
		const move = `INSERT INTO bookmarks VALUES (?, ?, 1)
			ON CONFLICT (project) DO UPDATE SET entry = excluded.entry, turn = bookmarks.turn + 1 WHERE bookmarks.turn = ?`
		if err := changed(tx.Exec(move, m.Project, m.Entry, m.Turn), ErrOvertaken); err != nil {
			return err
		}
		if err := m.writeAlarms(tx); err != nil {
			return err
		}
		if err := m.writeMessages(tx, now); err != nil {
			return err
		}
		if err := m.writeTrails(tx); err != nil {
			return err
		}
		return m.writePosts(tx, now)
	})
}

func (m Mailing) writeAlarms(tx *gorm.DB) error {
	for alarm, isRaised := range m.Alarms {
		statement := "DELETE FROM alarms WHERE project = ? AND workflow = ? AND branch = ?"
		if isRaised {
			statement = "INSERT INTO alarms VALUES (?, ?, ?) ON CONFLICT DO NOTHING"
		}
		if err := tx.Exec(statement, m.Project, alarm.Workflow, alarm.Branch).Error; err != nil {
			return err
		}
	}
	return nil
}

func (m Mailing) writeMessages(tx *gorm.DB, now time.Time) error {
	var messages, channels []any
	known := map[string]bool{}
	for _, message := range m.Messages {
		messages = append(messages, m.Project, message.Channel, message.Name, message.Body, now.UnixMilli())
		if !known[message.Channel] {
			known[message.Channel] = true
			channels = append(channels, m.Project, message.Channel)
		}
	}
	if err := insert(tx, "channels", "project, channel", "ON CONFLICT DO NOTHING", channels); err != nil {
		return err
	}
	return insert(tx, "outbox", "project, channel, name, body, queued_at", "", messages)
}

func (m Mailing) writeTrails(tx *gorm.DB) error {
	const replace = "ON CONFLICT (run_id) DO UPDATE SET seq = excluded.seq, ended_at = excluded.ended_at"
	var rows []any
	for _, trail := range m.Trails {
		rows = append(rows, trail.RunID, m.Project, trail.Seq, trail.EndedAt)
	}
	return insert(tx, "trails", "run_id, project, seq, ended_at", replace, rows)
}

func (m Mailing) writePosts(tx *gorm.DB, now time.Time) error {
	const replace = "ON CONFLICT (request) DO UPDATE SET channel = excluded.channel, queued_at = excluded.queued_at"
	var rows []any
	for request, channel := range m.Posts {
		rows = append(rows, request, m.Project, channel, "", "", now.UnixMilli())
	}
	return insert(tx, "posts", "request, project, channel, place, shown, queued_at", replace, rows)
}

var notifyTables = []string{"bookmarks", "trails", "alarms", "channels", "outbox", "posts"}

// KeepChannels forgets all of a project's channels but some, with what waits for them.
// With none, the project starts afresh when it next has one.
func (s *Store) KeepChannels(ctx context.Context, project string, channels []string, anyWebhook bool) error {
	return s.write(ctx, func(tx *gorm.DB) (err error) {
		for _, table := range notifyTables {
			switch isByChannel := table == "channels" || table == "outbox" || table == "posts"; {
			case err != nil:
			case len(channels) == 0 || table == "trails" && !anyWebhook:
				err = tx.Exec("DELETE FROM "+table+" WHERE project = ?", project).Error
			case isByChannel:
				err = tx.Exec("DELETE FROM "+table+" WHERE project = ? AND channel NOT IN ?", project, channels).Error
			}
		}
		return err
	})
}

// ForgetSent removes what was kept about runs and requests that were over by a time.
func (s *Store) ForgetSent(ctx context.Context, before time.Time) error {
	return s.write(ctx, func(tx *gorm.DB) error {
		if err := tx.Exec("DELETE FROM trails WHERE ended_at > 0 AND ended_at < ?", before.UnixMilli()).Error; err != nil {
			return err
		}
		const closed = "DELETE FROM posts WHERE queued_at < ? AND request NOT IN (SELECT id FROM requests WHERE state = 'open')"
		return tx.Exec(closed, before.UnixMilli()).Error
	})
}
