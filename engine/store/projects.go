package store

import (
	"context"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"sluice/engine/audit/auditlog"
	"sluice/engine/projects/projectref"
)

// projectRow has the fields of projectref.Project, so that one converts to the other.
type projectRow struct {
	Name       string `gorm:"primaryKey"`
	Path       string
	Branch     string
	HostAccess bool
}

func (projectRow) TableName() string { return "projects" }

// Projects returns the registered projects, by name.
func (s *Store) Projects(ctx context.Context) (projects []projectref.Project, err error) {
	err = s.with(ctx, func(db *gorm.DB) error { return db.Table("projects").Order("name").Find(&projects).Error })
	return projects, err
}

// AddProject registers a project, unless its name or path is taken.
func (s *Store) AddProject(ctx context.Context, project projectref.Project, entries ...auditlog.Entry) error {
	return s.write(ctx, func(tx *gorm.DB) error {
		if err := changed(tx.Clauses(clause.OnConflict{DoNothing: true}).Create(new(projectRow(project))), ErrTaken); err != nil {
			return err
		}
		for _, entry := range entries {
			if err := writeJournal(tx, entry); err != nil {
				return err
			}
		}
		return nil
	})
}

// ChangeProject stores a project's branch.
func (s *Store) ChangeProject(ctx context.Context, project projectref.Project, entry auditlog.Entry) error {
	return s.write(ctx, func(tx *gorm.DB) error {
		if err := changed(tx.Select("branch").Updates(new(projectRow(project))), ErrNotFound); err != nil {
			return err
		}
		return writeJournal(tx, entry)
	})
}

// ChooseHostAccess stores whether a project has host access.
func (s *Store) ChooseHostAccess(ctx context.Context, project projectref.Project, entry auditlog.Entry) error {
	const update = "UPDATE projects SET host_access = ?, host_access_chosen = TRUE WHERE name = ?"
	return s.write(ctx, func(tx *gorm.DB) error {
		if err := changed(tx.Exec(update, project.HostAccess, project.Name), ErrNotFound); err != nil {
			return err
		}
		return writeJournal(tx, entry)
	})
}

// DefaultToHostAccess gives a project host access, unless someone has chosen whether it has that.
func (s *Store) DefaultToHostAccess(ctx context.Context, project projectref.Project, entry auditlog.Entry) error {
	const update = "UPDATE projects SET host_access = TRUE WHERE name = ? AND NOT host_access AND NOT host_access_chosen"
	return s.write(ctx, func(tx *gorm.DB) error {
		result := tx.Exec(update, project.Name)
		if result.Error != nil || result.RowsAffected == 0 {
			return result.Error
		}
		return writeJournal(tx, entry)
	})
}

// RemoveProject forgets a project, and the roles that were granted in it.
func (s *Store) RemoveProject(ctx context.Context, project projectref.Project, entry auditlog.Entry) error {
	return s.write(ctx, func(tx *gorm.DB) error {
		if err := changed(tx.Delete(new(projectRow(project))), ErrNotFound); err != nil {
			return err
		}
		// If it is registered again, it is followed afresh, and Sluice's own secrets for it are gone.
		if err := tx.Exec("DELETE FROM secrets WHERE project = ? AND substr(name, 1, 7) = 'SLUICE_'", project.Path).Error; err != nil {
			return err
		}
		triggerTables := []string{"standings", "schedules", "ticks", "sightings", "firings", "pull_sightings", "commit_statuses"}
		for _, table := range append(triggerTables, notifyTables...) {
			if err := tx.Exec("DELETE FROM "+table+" WHERE project = ?", project.Path).Error; err != nil {
				return err
			}
		}
		if err := withdrawGrants(tx, project.Name); err != nil {
			return err
		}
		return writeJournal(tx, entry)
	})
}
