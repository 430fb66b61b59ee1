package store

import (
	"context"

	"gorm.io/gorm"

	"sluice/templates"
)

// LastValidVersion is the last version of a served workflow that had no mistakes.
type LastValidVersion struct {
	Project  string `gorm:"primaryKey"`
	Workflow string `gorm:"primaryKey"`
	File     string
	Version  string
	CommitID string
	// Files is set when the version is new.
	Files templates.Files `gorm:"-"`
}

// TableName tells GORM the name that the table is stored under.
func (LastValidVersion) TableName() string { return "standings" }

// LastValidVersions returns those of a project: that of one workflow, or with "" all.
func (s *Store) LastValidVersions(ctx context.Context, project, workflow string) (valid []LastValidVersion, err error) {
	err = s.with(ctx, func(db *gorm.DB) error {
		return db.Where(&LastValidVersion{Project: project, Workflow: workflow}).Find(&valid).Error
	})
	return valid, err
}

// SetLastValidVersions replaces those of a project.
func (s *Store) SetLastValidVersions(ctx context.Context, project string, valid []LastValidVersion) error {
	return s.write(ctx, func(tx *gorm.DB) error {
		var enc encoder
		var versions, rows []any
		for _, version := range valid {
			rows = append(rows, project, version.Workflow, version.File, version.Version, version.CommitID)
			if version.Files != nil {
				versions = append(versions, version.Version, enc.json(version.Files))
			}
		}
		if enc.err != nil {
			return enc.err
		}
		if err := insert(tx, "versions", "digest, files", "ON CONFLICT DO NOTHING", versions); err != nil {
			return err
		}
		if err := tx.Exec("DELETE FROM standings WHERE project = ?", project).Error; err != nil {
			return err
		}
		return insert(tx, "standings", "project, workflow, file, version, commit_id", "ON CONFLICT DO NOTHING", rows)
	})
}
