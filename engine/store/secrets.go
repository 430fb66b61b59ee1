package store

import (
	"context"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"sluice/engine/audit/auditlog"
)

// Secret is a value, sealed, that belongs to the project at a path.
type Secret struct {
	Project       string `gorm:"primaryKey"`
	Name          string `gorm:"primaryKey"`
	Sealed, SetBy string
	SetAt         int64
}

// Secrets returns a project's secrets, by name.
func (s *Store) Secrets(ctx context.Context, project string) (secrets []Secret, err error) {
	err = s.with(ctx, func(db *gorm.DB) error {
		return db.Raw("SELECT * FROM secrets WHERE project = ? ORDER BY name", project).Scan(&secrets).Error
	})
	return secrets, err
}

// AllSecrets returns those of every project.
func (s *Store) AllSecrets(ctx context.Context) (secrets []Secret, err error) {
	err = s.with(ctx, func(db *gorm.DB) error { return db.Find(&secrets).Error })
	return secrets, err
}

// SetSecret stores a secret, in place of any with its name.
func (s *Store) SetSecret(ctx context.Context, secret Secret, entry auditlog.Entry) error {
	return s.write(ctx, func(tx *gorm.DB) error {
		if err := tx.Clauses(clause.OnConflict{UpdateAll: true}).Create(&secret).Error; err != nil {
			return err
		}
		return writeJournal(tx, entry)
	})
}

// RemoveSecret forgets a secret.
func (s *Store) RemoveSecret(ctx context.Context, project, name string, entry auditlog.Entry) error {
	return s.write(ctx, func(tx *gorm.DB) error {
		if err := changed(tx.Exec("DELETE FROM secrets WHERE project = ? AND name = ?", project, name), ErrNotFound); err != nil {
			return err
		}
		return writeJournal(tx, entry)
	})
}
