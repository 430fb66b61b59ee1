package store

import (
	"context"
	"time"

	"gorm.io/gorm"
)

// KeyedRequest is a request that came with an idempotency key.
type KeyedRequest struct {
	ID, Digest string
	// Answer is empty until the request has succeeded.
	Answer  string
	AliveAt int64
}

// ClaimRequest stores a request, or returns ErrTaken if its id is known. It first forgets those from before a time.
func (s *Store) ClaimRequest(ctx context.Context, request KeyedRequest, forgetBefore time.Time) error {
	return s.write(ctx, func(tx *gorm.DB) error {
		if err := tx.Exec("DELETE FROM keyed_requests WHERE alive_at < ?", forgetBefore.UnixMilli()).Error; err != nil {
			return err
		}
		const claim = "INSERT INTO keyed_requests VALUES (?, ?, '', ?) ON CONFLICT DO NOTHING"
		return changed(tx.Exec(claim, request.ID, request.Digest, request.AliveAt), ErrTaken)
	})
}

// KeyedRequest returns the request with an id, which is zero if there is none.
func (s *Store) KeyedRequest(ctx context.Context, id string) (KeyedRequest, error) {
	return fetch[KeyedRequest](ctx, s, "SELECT * FROM keyed_requests WHERE id = ?", id)
}

// UpdateRequest stores a request's answer, or with "" that it is still being worked on.
func (s *Store) UpdateRequest(ctx context.Context, id, answer string, now time.Time) error {
	return s.repeatable(ctx, func(tx *gorm.DB) error {
		return tx.Exec("UPDATE keyed_requests SET answer = ?, alive_at = ? WHERE id = ? AND answer = ''", answer, now.UnixMilli(), id).Error
	})
}

// ReleaseRequest frees the key of a request that failed.
func (s *Store) ReleaseRequest(ctx context.Context, id string) error {
	return s.write(ctx, func(tx *gorm.DB) error { return tx.Exec("DELETE FROM keyed_requests WHERE id = ?", id).Error })
}
