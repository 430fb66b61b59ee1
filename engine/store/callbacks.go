package store

import (
	"context"

	"gorm.io/gorm"

	"sluice/engine/flow"
)

// Callback says which wait an address is for.
type Callback struct {
	// Digest is that of the address's token, which is not stored.
	Digest        string
	RootID, RunID string
	Node, Serial  string
}

// ID returns the name by which the state machine knows the address.
func (c Callback) ID() flow.CallbackID {
	return flow.CallbackID{Run: c.RunID, Node: c.Node, Serial: c.Serial}
}

// AddCallback stores an address, unless it is stored already.
func (s *Store) AddCallback(ctx context.Context, c Callback) error {
	return s.repeatable(ctx, func(tx *gorm.DB) error {
		const insert = "INSERT INTO callbacks VALUES (?, ?, ?, ?, ?) ON CONFLICT DO NOTHING"
		return tx.Exec(insert, c.Digest, c.RootID, c.RunID, c.Node, c.Serial).Error
	})
}

// Callback returns the address whose token has a digest. It is zero if there is none.
func (s *Store) Callback(ctx context.Context, digest string) (Callback, error) {
	return fetch[Callback](ctx, s, "SELECT * FROM callbacks WHERE digest = ?", digest)
}
