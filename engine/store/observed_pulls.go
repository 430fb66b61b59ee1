package store

import (
	"context"

	"gorm.io/gorm"

	"sluice/engine/flow"
)

// ObservedPulls is what servers last saw of a project's open pull requests.
type ObservedPulls struct {
	Project string
	// Revision counts the changes of Heads, and is 0 before the first look.
	Revision int64
	// Heads goes by the pull request's number or, for an entry of a merge queue, by its branch.
	Heads map[string]PullHead `gorm:"serializer:json"`
	// Problem says why the last look failed.
	Problem string
}

// TableName tells GORM the name that the table is stored under.
func (ObservedPulls) TableName() string { return "pull_sightings" }

// PullHead is a pull request as it has been since a revision.
type PullHead struct {
	flow.PullRequest
	Source int64 `json:"source"`
	Since  int64 `json:"since"`
	// IsQueued is set for an entry of GitHub's merge queue.
	IsQueued bool `json:"queued,omitempty"`
}

// ObservedPulls returns that of a project, which is zero if there has been none.
func (s *Store) ObservedPulls(ctx context.Context, project string) (seen ObservedPulls, err error) {
	err = s.with(ctx, func(db *gorm.DB) error { return db.Limit(1).Find(&seen, "project = ?", project).Error })
	seen.Project = project
	return seen, err
}

func ensureObservedPulls(tx *gorm.DB, project string) error {
	return tx.Exec("INSERT INTO pull_sightings (project) SELECT path FROM projects WHERE path = ? ON CONFLICT DO NOTHING", project).Error
}

// SaveObservedPulls stores what was seen as the revision after its own, with the firings of its new heads.
// If another server was quicker, it returns ErrTaken.
func (s *Store) SaveObservedPulls(ctx context.Context, seen ObservedPulls, firings []Firing) error {
	var enc encoder
	heads := enc.json(seen.Heads)
	if enc.err != nil {
		return enc.err
	}
	return s.write(ctx, func(tx *gorm.DB) error {
		if err := ensureObservedPulls(tx, seen.Project); err != nil {
			return err
		}
		const advance = "UPDATE pull_sightings SET revision = revision + 1, heads = ? WHERE project = ? AND revision = ?"
		if err := changed(tx.Exec(advance, heads, seen.Project, seen.Revision), ErrTaken); err != nil {
			return err
		}
		if err := insertFirings(tx, "ON CONFLICT DO NOTHING", firings...); err != nil {
			return err
		}
		return writeJournal(tx, changeNotice(seen.Project))
	})
}

// NotePullProblem records why a project's pull requests are not kept up with, or with "" that they are.
func (s *Store) NotePullProblem(ctx context.Context, project, problem string) error {
	return s.write(ctx, func(tx *gorm.DB) error {
		if err := ensureObservedPulls(tx, project); err != nil {
			return err
		}
		if err := tx.Exec("UPDATE pull_sightings SET problem = ? WHERE project = ?", problem, project).Error; err != nil {
			return err
		}
		return writeJournal(tx, changeNotice(project))
	})
}
