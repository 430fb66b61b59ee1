package store

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5/pgconn"
	"gorm.io/gorm"
)

// Fronts returns the claim at the front of each line that a root run stands in. It takes the lock
// where that claim is the run's own, so every claim of root that it returns is held.
func (s *Store) Fronts(ctx context.Context, root string) (fronts []Claim, err error) {
	var found []Claim
	err = s.with(ctx, func(db *gorm.DB) error {
		return db.Raw(`SELECT * FROM claims WHERE id IN (
			SELECT COALESCE(
				(SELECT id FROM claims c WHERE c.project = line.project AND c.name = line.name AND held),
				(SELECT MIN(id) FROM claims c WHERE c.project = line.project AND c.name = line.name))
			FROM (SELECT DISTINCT project, name FROM claims WHERE root_id = ?) line
		) ORDER BY id`, root).Scan(&found).Error
	})
	if err != nil {
		return nil, err
	}
	for _, claim := range found {
		if claim.RootID == root && !claim.Held {
			if claim.Held, err = s.hold(ctx, claim); err != nil {
				return fronts, err
			}
		}
		if claim.RootID != root || claim.Held {
			fronts = append(fronts, claim)
		}
	}
	return fronts, err
}

// Holders returns the claims that hold the locks for which a root run is in line.
func (s *Store) Holders(ctx context.Context, root string) (holders []Claim, err error) {
	err = s.with(ctx, func(db *gorm.DB) error {
		return db.Raw(`SELECT DISTINCT holder.* FROM claims waiting
			JOIN claims holder ON holder.project = waiting.project AND holder.name = waiting.name AND holder.held
			WHERE waiting.root_id = ? AND NOT waiting.held ORDER BY holder.id`, root).Scan(&holders).Error
	})
	return holders, err
}

// hold can lose a race on PostgreSQL, where a claim with a lower id may commit after a higher one.
func (s *Store) hold(ctx context.Context, claim Claim) (bool, error) {
	const uniqueViolation = "23505"
	err := s.write(ctx, func(tx *gorm.DB) error { return tx.Exec("UPDATE claims SET held = TRUE WHERE id = ?", claim.ID).Error })
	if refused := (*pgconn.PgError)(nil); errors.As(err, &refused) && refused.Code == uniqueViolation {
		return false, nil
	}
	return err == nil, err
}
