package store

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"gorm.io/gorm"

	"sluice/engine/audit/auditlog"
	"sluice/engine/flow"
)

// ScheduleKey names a schedule.
type ScheduleKey struct{ Project, Workflow, ID string }

const isSchedule, isTickOf = "project = ? AND workflow = ? AND id = ?", "project = ? AND workflow = ? AND schedule = ?"

func (k ScheduleKey) values(before ...any) []any { return append(before, k.Project, k.Workflow, k.ID) }

func (k ScheduleKey) compare(other ScheduleKey) int {
	return cmp.Or(cmp.Compare(k.Project, other.Project), cmp.Compare(k.Workflow, other.Workflow), cmp.Compare(k.ID, other.ID))
}

// Schedule is what is stored of one. Its definition is in the repository alone.
type Schedule struct {
	ScheduleKey
	Line string
	// Claimed is the time, in milliseconds, up to which its ticks have been claimed.
	Claimed  int64
	PausedBy string
}

// TriggerStatus is what became of a tick, a push or a delivery.
type TriggerStatus string

// The statuses of a trigger.
const (
	Due     TriggerStatus = "due"
	Started TriggerStatus = "started"
	Skipped TriggerStatus = "skipped"
	Missed  TriggerStatus = "missed"
	Refused TriggerStatus = "refused"
	Ignored TriggerStatus = "ignored"
)

// Tick is one instant of a schedule, or with Count several that were missed.
type Tick struct {
	Project, Workflow, Schedule string
	At                          int64
	Status                      TriggerStatus `gorm:"column:fate"`
	// Late is set on one that catches up.
	Late          bool
	Count         int
	RunID, Reason string
	// BackfilledBy is the person who asked for it, if it is of a backfill.
	BackfilledBy string
}

const tickColumns = "project, workflow, schedule, at, fate, late, count, run_id, reason"

// Key names the tick's schedule.
func (t Tick) Key() ScheduleKey { return ScheduleKey{t.Project, t.Workflow, t.Schedule} }

// TicksKept is how many of a schedule's settled ticks are kept.
const TicksKept = 20

// Schedules returns those of a project.
func (s *Store) Schedules(ctx context.Context, project string) ([]Schedule, error) {
	return fetch[[]Schedule](ctx, s, "SELECT * FROM schedules WHERE project = ?", project)
}

// SetSchedules makes a project's schedules the given ones, each with its line. A new one starts now.
// It is paused if it takes the place of one that was: of one in its line or, with none, of all that its workflow loses.
func (s *Store) SetSchedules(ctx context.Context, project string, lines map[ScheduleKey]string, now time.Time) error {
	return s.write(ctx, func(tx *gorm.DB) error {
		var earlier []Schedule
		if err := tx.Raw("SELECT * FROM schedules WHERE project = ?", project).Scan(&earlier).Error; err != nil {
			return err
		}
		added, removed := maps.Clone(lines), map[string][]Schedule{}
		for _, old := range earlier {
			if _, stays := lines[old.ScheduleKey]; !stays {
				removed[old.Workflow] = append(removed[old.Workflow], old)
				if err := tx.Exec("DELETE FROM schedules WHERE "+isSchedule, old.values()...).Error; err != nil {
					return err
				}
				if err := tx.Exec("DELETE FROM ticks WHERE "+isTickOf, old.values()...).Error; err != nil {
					return err
				}
			}
			delete(added, old.ScheduleKey)
		}
		var rows []any
		for _, key := range slices.SortedFunc(maps.Keys(added), ScheduleKey.compare) {
			rows = append(key.values(rows...), added[key], now.UnixMilli(), inheritedPause(added[key], removed[key.Workflow]))
		}
		return insert(tx, "schedules", "project, workflow, id, line, claimed, paused_by", "ON CONFLICT DO NOTHING", rows)
	})
}

func inheritedPause(line string, removed []Schedule) string {
	if i := slices.IndexFunc(removed, func(old Schedule) bool { return old.Line == line }); i >= 0 {
		return removed[i].PausedBy
	}
	if len(removed) == 0 || slices.ContainsFunc(removed, func(old Schedule) bool { return old.PausedBy == "" }) {
		return ""
	}
	return removed[0].PausedBy
}

// PauseSchedule records who paused a schedule, or with "" ends the pause. What fell within it is not caught up.
func (s *Store) PauseSchedule(ctx context.Context, key ScheduleKey, by string, now time.Time, entry auditlog.Entry) error {
	return s.write(ctx, func(tx *gorm.DB) error {
		const set = "UPDATE schedules SET claimed = CASE WHEN paused_by <> '' AND claimed < ? THEN ? ELSE claimed END, paused_by = ? WHERE "
		if err := changed(tx.Exec(set+isSchedule, key.values(now.UnixMilli(), now.UnixMilli(), by)...), ErrNotFound); err != nil {
			return err
		}
		if by != "" {
			const update = "UPDATE ticks SET fate = 'skipped', reason = 'it was paused' WHERE fate = 'due' AND " + isTickOf
			if err := tx.Exec(update, key.values()...).Error; err != nil {
				return err
			}
		}
		return writeJournal(tx, entry)
	})
}

// TickClaim is a server's bid for the ticks of a schedule after one time, up to another.
type TickClaim struct {
	ScheduleKey
	From, To int64
	Ticks    []Tick
}

// ClaimTicks stores the ticks of each claim that no other server was quicker with, unless the schedule is paused.
func (s *Store) ClaimTicks(ctx context.Context, claims []TickClaim) error {
	// In one order, so that two servers do not wait for each other.
	slices.SortFunc(claims, func(a, b TickClaim) int { return a.compare(b.ScheduleKey) })
	return s.write(ctx, func(tx *gorm.DB) error {
		var rows []any
		for _, claim := range claims {
			const update = "UPDATE schedules SET claimed = ? WHERE claimed = ? AND paused_by = '' AND " + isSchedule
			won, err := execute(tx, update, claim.values(claim.To, claim.From))
			if err != nil {
				return err
			}
			for i := 0; won > 0 && i < len(claim.Ticks); i++ {
				tick := claim.Ticks[i]
				rows = append(claim.values(rows...), tick.At, string(tick.Status), tick.Late, tick.Count, "", tick.Reason)
			}
		}
		return insert(tx, "ticks", tickColumns, "ON CONFLICT DO NOTHING", rows)
	})
}

// DueTicks returns the ticks that have yet to start, oldest first.
func (s *Store) DueTicks(ctx context.Context) ([]Tick, error) {
	return fetch[[]Tick](ctx, s, "SELECT * FROM ticks WHERE fate = 'due' ORDER BY at")
}

// Ticks returns a project's ticks, newest first.
func (s *Store) Ticks(ctx context.Context, project string) ([]Tick, error) {
	return fetch[[]Tick](ctx, s, "SELECT * FROM ticks WHERE project = ? ORDER BY at DESC", project)
}

// AddStartedTick records a run that a person started in a schedule's name.
func (s *Store) AddStartedTick(ctx context.Context, tick Tick) error {
	return s.write(ctx, func(tx *gorm.DB) error {
		row := append(tick.Key().values(), tick.At, string(Started), false, 1, tick.RunID, tick.Reason)
		if err := insert(tx, "ticks", tickColumns, "ON CONFLICT DO NOTHING", row); err != nil {
			return err
		}
		return forgetOldTicks(tx, tick)
	})
}

// forgetOldTicks trims the ticks that are like one that has been settled. A backfill's are kept apart, or they would be the first to go.
func forgetOldTicks(tx *gorm.DB, like Tick) error {
	isAlike := "fate <> 'due' AND backfilled_by = '' AND " + isTickOf
	if like.BackfilledBy != "" {
		isAlike = "fate <> 'due' AND backfilled_by <> '' AND " + isTickOf
	}
	forget := "DELETE FROM ticks WHERE at <= (SELECT at FROM ticks WHERE " + isAlike + " ORDER BY at DESC LIMIT 1 OFFSET ?) AND " + isAlike
	key := like.Key()
	_, err := execute(tx, forget, key.values(append(key.values(), TicksKept)...))
	return err
}

// SettleTicks records the statuses of ticks. That one started stands above what another server made of it.
func (s *Store) SettleTicks(ctx context.Context, ticks []Tick) error {
	// In one order, so that two servers do not wait for each other.
	slices.SortFunc(ticks, func(a, b Tick) int { return cmp.Or(a.Key().compare(b.Key()), cmp.Compare(a.At, b.At)) })
	return s.write(ctx, func(tx *gorm.DB) (err error) {
		const settle = "UPDATE ticks SET fate = ?, run_id = ?, reason = ? WHERE at = ? AND (fate = 'due' OR ?) AND " + isTickOf
		for _, tick := range ticks {
			values := tick.Key().values(string(tick.Status), tick.RunID, tick.Reason, tick.At, tick.Status == Started)
			if _, err := execute(tx, settle, values); err != nil {
				return err
			}
			if err := forgetOldTicks(tx, tick); err != nil {
				return err
			}
		}
		return nil
	})
}

// KeyedRun is a run with the key that it was started with.
type KeyedRun struct {
	ID, Workflow, StartKey string
	Status                 flow.RunStatus
}

// Unfinished returns, oldest first, the runs of a project that have not ended and whose key has a prefix.
func (s *Store) Unfinished(ctx context.Context, project, prefix string) ([]KeyedRun, error) {
	open := slices.DeleteFunc(flow.RunStatus("").Choices(), func(status string) bool { return flow.RunStatus(status).IsFinal() })
	// The expressions keep the database from going by key or by time, which would read all the project's runs.
	const query = "SELECT id, workflow, start_key, status FROM runs WHERE project = ? AND status IN ? AND COALESCE(start_key, '') LIKE ?" +
		" ORDER BY started_at + 0"
	return fetch[[]KeyedRun](ctx, s, query, project, open, prefix+"%")
}

// Statuses returns those of some runs.
func (s *Store) Statuses(ctx context.Context, ids []string) (statuses map[string]flow.RunStatus, err error) {
	statuses = map[string]flow.RunStatus{}
	for some := range slices.Chunk(ids, 64) {
		var rows []run
		if err := s.with(ctx, func(db *gorm.DB) error { return db.Select("id", "status").Find(&rows, "id IN ?", some).Error }); err != nil {
			return nil, err
		}
		for _, row := range rows {
			statuses[row.ID] = flow.RunStatus(row.Status)
		}
	}
	return statuses, nil
}
