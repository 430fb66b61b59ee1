package store

import (
	"context"

	"gorm.io/gorm"
)

// Fingerprints returns those of the secrets that a run's root has fetched.
func (s *Store) Fingerprints(ctx context.Context, run string) (fingerprints []string, err error) {
	const query = "SELECT fingerprint FROM secret_fingerprints WHERE run_id = (SELECT root_id FROM runs WHERE id = ?)"
	err = s.with(ctx, func(db *gorm.DB) error { return db.Raw(query, run).Scan(&fingerprints).Error })
	return fingerprints, err
}

// AddFingerprint stores the fingerprint of a secret that a root run has fetched.
func (s *Store) AddFingerprint(ctx context.Context, root, id, fingerprint string) error {
	const statement = "INSERT INTO secret_fingerprints (run_id, id, fingerprint) VALUES (?, ?, ?) ON CONFLICT DO NOTHING"
	return s.write(ctx, func(tx *gorm.DB) error { return tx.Exec(statement, root, id, fingerprint).Error })
}

// CopyFingerprints gives a root run those of another, whose files it starts from.
func (s *Store) CopyFingerprints(ctx context.Context, from, to string) error {
	const statement = `INSERT INTO secret_fingerprints (run_id, id, fingerprint)
		SELECT ?, id, fingerprint FROM secret_fingerprints WHERE run_id = ? ON CONFLICT DO NOTHING`
	return s.write(ctx, func(tx *gorm.DB) error { return tx.Exec(statement, to, from).Error })
}
