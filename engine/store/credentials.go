package store

import (
	"context"
	"time"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"sluice/engine/audit/auditlog"
	"sluice/engine/auth/access"
)

type credential struct {
	ID, Kind, Hash, ParentID, Name, Person string
	Grants                                 access.Grants `gorm:"serializer:json"`
	Groups                                 []string      `gorm:"serializer:json"`
	CreatedBy                              string
	CreatedAt                              int64 `gorm:"autoCreateTime:false"`
	ExpiresAt                              int64
	OnlyMCP                                bool `gorm:"column:only_mcp"`
}

func (row credential) decode() access.Credential {
	return access.Credential{
		ID: row.ID, Name: row.Name, Kind: access.Kind(row.Kind), Parent: row.ParentID, OnlyMCP: row.OnlyMCP,
		Caller:    access.Caller{Person: row.Person, Grants: row.Grants, Groups: row.Groups},
		CreatedBy: row.CreatedBy, CreatedAt: time.UnixMilli(row.CreatedAt).UTC(), ExpiresAt: time.UnixMilli(row.ExpiresAt).UTC(),
	}
}

// AddCredential stores the hash of a new credential, and drops those that have expired.
// A one-time link that it replaces is used up with the same commit, or else the error is ErrNotFound.
func (s *Store) AddCredential(ctx context.Context, c access.Credential, replaces string, entries ...auditlog.Entry) error {
	row := credential{
		ID: c.ID, Kind: string(c.Kind), Hash: access.Hash(c.Secret), ParentID: c.Parent, Name: c.Name,
		Person: c.Person, Grants: c.Grants, Groups: append([]string{}, c.Groups...), OnlyMCP: c.OnlyMCP,
		CreatedBy: c.CreatedBy, CreatedAt: c.CreatedAt.UnixMilli(), ExpiresAt: c.ExpiresAt.UnixMilli(),
	}
	return s.write(ctx, func(tx *gorm.DB) error {
		if replaces != "" {
			if err := changed(tx.Delete(&credential{}, "id = ?", replaces), ErrNotFound); err != nil {
				return err
			}
		}
		if err := tx.Delete(&credential{}, "expires_at <= ?", row.CreatedAt).Error; err != nil {
			return err
		}
		if err := changed(tx.Clauses(clause.OnConflict{DoNothing: true}).Create(&row), ErrTaken); err != nil {
			return err
		}
		return writeJournal(tx, entries...)
	})
}

// changed returns the error of a statement, or otherwise if it changed no row.
func changed(result *gorm.DB, otherwise error) error {
	if result.Error == nil && result.RowsAffected == 0 {
		return otherwise
	}
	return result.Error
}

// Credential returns the credential in force that has a secret.
func (s *Store) Credential(ctx context.Context, kind access.Kind, secret string, now time.Time) (access.Credential, error) {
	var row credential
	err := s.with(ctx, func(db *gorm.DB) error {
		// The test of the parent covers a session that was made while its token was being revoked.
		const inForce = `hash = ? AND kind = ? AND expires_at > ?
			AND (parent_id = '' OR EXISTS (SELECT 1 FROM credentials p WHERE p.id = credentials.parent_id))`
		return db.Take(&row, inForce, access.Hash(secret), string(kind), now.UnixMilli()).Error
	})
	return row.decode(), err
}

// Tokens returns the tokens in force, newest first.
func (s *Store) Tokens(ctx context.Context, now time.Time) ([]access.Credential, error) {
	var rows []credential
	err := s.with(ctx, func(db *gorm.DB) error {
		return db.Order("created_at DESC, id").Find(&rows, "kind = ? AND expires_at > ?", string(access.Token), now.UnixMilli()).Error
	})
	tokens := make([]access.Credential, len(rows))
	for i, row := range rows {
		tokens[i] = row.decode()
	}
	return tokens, err
}

// Revoke removes a credential, and the sessions that were made from it.
func (s *Store) Revoke(ctx context.Context, id string, entries ...auditlog.Entry) error {
	return s.write(ctx, func(tx *gorm.DB) error {
		if err := tx.Delete(&credential{}, "id = ? OR parent_id = ?", id, id).Error; err != nil {
			return err
		}
		return writeJournal(tx, entries...)
	})
}

// withdrawGrants takes a project out of every credential, so that one registered under its name later starts with none.
func withdrawGrants(tx *gorm.DB, project string) error {
	var rows []*credential
	if err := tx.Find(&rows).Error; err != nil {
		return err
	}
	for _, row := range rows {
		if _, granted := row.Grants[project]; !granted {
			continue
		}
		delete(row.Grants, project)
		var err error
		if len(row.Grants) == 0 {
			err = tx.Delete(row).Error
		} else {
			err = tx.Select("grants").Updates(row).Error
		}
		if err != nil {
			return err
		}
	}
	return nil
}
