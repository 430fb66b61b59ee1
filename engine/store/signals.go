package store

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"gorm.io/gorm"

	"sluice/engine/flow"
)

// Signal is what a person asks of a run. Only the run's driver acts on signals, one at a time,
// which is why two decisions at once have one effect. One of the facts is set.
type Signal struct {
	ID       int64            `json:"-"`
	Run      string           `json:"run"`
	Decision *flow.Decision   `json:"decision,omitempty"`
	Cancel   *flow.Cancel     `json:"cancel,omitempty"`
	Pause    *flow.Pause      `json:"pause,omitempty"`
	Resume   *flow.Resume     `json:"resume,omitempty"`
	Callback *flow.CalledBack `json:"callback,omitempty"`
	// Until is set by a sender that cannot drive the run itself. Up to then, the server that can is to take it up.
	Until time.Time `json:"until,omitzero"`
}

// Send leaves a signal for the driver of a root run, and returns its id.
func (s *Store) Send(ctx context.Context, root string, message Signal) (int64, error) {
	var enc encoder
	row := signal{RootID: root, Body: enc.json(message)}
	if enc.err != nil {
		return 0, enc.err
	}
	err := s.write(ctx, func(tx *gorm.DB) error {
		row.ID = 0
		return tx.Create(&row).Error
	})
	return row.ID, err
}

// Signals returns the unanswered signals of a root run, oldest first.
func (s *Store) Signals(ctx context.Context, root string) ([]Signal, error) {
	var rows []signal
	err := s.with(ctx, func(db *gorm.DB) (err error) {
		const query = "SELECT id, body FROM signals WHERE root_id = ? AND answer IS NULL ORDER BY id"
		rows, err = selectAll(db, func(row *signal) []any { return []any{&row.ID, &row.Body} }, query, root)
		return err
	})
	if err != nil {
		return nil, err
	}
	signals := make([]Signal, len(rows))
	for i, row := range rows {
		signals[i].ID = row.ID
		if err := json.Unmarshal([]byte(row.Body), &signals[i]); err != nil {
			// The damaged signal is returned too, so that the driver refuses it and it does not block the others.
			return signals, fmt.Errorf("decoding signal %v: %w", row.ID, err)
		}
	}
	return signals, nil
}

// Signalled returns the root runs that have an unanswered signal.
func (s *Store) Signalled(ctx context.Context) (roots []string, err error) {
	err = s.with(ctx, func(db *gorm.DB) error {
		return db.Raw("SELECT DISTINCT root_id FROM signals WHERE answer IS NULL").Scan(&roots).Error
	})
	return roots, err
}

// Answer returns the driver's answer to a signal: a refusal or "", or nil while there is none.
func (s *Store) Answer(ctx context.Context, id int64) (*string, error) {
	var row signal
	err := s.with(ctx, func(db *gorm.DB) error { return db.Take(&row, "id = ?", id).Error })
	return row.Answer, err
}

// Forget removes a signal, answered or not.
func (s *Store) Forget(ctx context.Context, id int64) error {
	return s.write(ctx, func(tx *gorm.DB) error { return tx.Exec("DELETE FROM signals WHERE id = ?", id).Error })
}

// ForgetOthers removes the unanswered signals of a root run, but for one.
func (s *Store) ForgetOthers(ctx context.Context, root string, keep int64) error {
	return s.write(ctx, func(tx *gorm.DB) error {
		return tx.Exec("DELETE FROM signals WHERE root_id = ? AND answer IS NULL AND id <> ?", root, keep).Error
	})
}
