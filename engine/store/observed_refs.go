package store

import (
	"context"
	"time"

	"gorm.io/gorm"

	"sluice/engine/audit/auditlog"
)

// ObservedRefs is what servers last saw of a project's repository.
type ObservedRefs struct {
	Project string
	// Revision counts the changes of Branches and Tags, and is 0 before the first look.
	Revision int64
	Tracked  string
	Branches map[string]string `gorm:"serializer:json"`
	// Tags holds sorted names. It is nil until a server has looked for tags.
	Tags []string `gorm:"serializer:json"`
	// LastValidCommit is the last commit of the tracked branch that had no mistakes.
	LastValidCommit string `gorm:"column:sound"`
	// FetchedAt is when a remote last answered, and Problem why it has not since.
	FetchedAt int64
	Problem   string
	// IsRestored is set if Branches come from a backup. The pushes since then may have had their runs.
	IsRestored bool
}

// TableName tells GORM the name that the table is stored under.
func (ObservedRefs) TableName() string { return "sightings" }

// ObservedRefs returns that of a project, which is zero if there has been none.
func (s *Store) ObservedRefs(ctx context.Context, project string) (seen ObservedRefs, err error) {
	err = s.with(ctx, func(db *gorm.DB) error { return db.Limit(1).Find(&seen, "project = ?", project).Error })
	return seen, err
}

func ensureObservedRefs(tx *gorm.DB, project string) error {
	return tx.Exec("INSERT INTO sightings (project) SELECT path FROM projects WHERE path = ? ON CONFLICT DO NOTHING", project).Error
}

// SaveObservedRefs stores what was seen as the revision after its own, with the pushes that led to it.
// If another server was quicker, it returns ErrTaken.
func (s *Store) SaveObservedRefs(ctx context.Context, seen ObservedRefs, pushes []Firing, entries []auditlog.Entry) error {
	var enc encoder
	branches := enc.json(seen.Branches)
	tags := enc.json(seen.Tags)
	if enc.err != nil {
		return enc.err
	}
	return s.write(ctx, func(tx *gorm.DB) error {
		if err := ensureObservedRefs(tx, seen.Project); err != nil {
			return err
		}
		const advance = "UPDATE sightings SET revision = revision + 1, tracked = ?, branches = ?, tags = ?, sound = ?, is_restored = FALSE" +
			" WHERE project = ? AND revision = ?"
		advanced := tx.Exec(advance, seen.Tracked, branches, tags, seen.LastValidCommit, seen.Project, seen.Revision)
		if err := changed(advanced, ErrTaken); err != nil {
			return err
		}
		if err := insertFirings(tx, "ON CONFLICT DO NOTHING", pushes...); err != nil {
			return err
		}
		return writeJournal(tx, append(entries, changeNotice(seen.Project))...)
	})
}

// NoteFetch records that a remote answered, or why it did not.
func (s *Store) NoteFetch(ctx context.Context, project string, now time.Time, problem string) error {
	return s.write(ctx, func(tx *gorm.DB) error {
		if err := ensureObservedRefs(tx, project); err != nil {
			return err
		}
		differs, err := execute(tx, "UPDATE sightings SET problem = ? WHERE project = ? AND problem <> ?", []any{problem, project, problem})
		if err != nil {
			return err
		}
		if differs > 0 {
			if err := writeJournal(tx, changeNotice(project)); err != nil {
				return err
			}
		}
		if problem != "" {
			return nil
		}
		return tx.Exec("UPDATE sightings SET fetched_at = ? WHERE project = ?", now.UnixMilli(), project).Error
	})
}
