package store

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"gorm.io/gorm"
)

// Recipient is who is told of a deployment.
type Recipient string

// The recipients. Each gets a project's notices in order, and neither holds the other up.
const (
	ToReceipts Recipient = "receipts"
	ToForge    Recipient = "forge"
)

// Notice says that a deployment has started or ended. It is stored with that event, and stays until it has been delivered.
type Notice struct {
	At         time.Time
	Deployment Deployment
	// Current and Uncertain are the environment's, after the change.
	Current, Uncertain *Deployment
}

// PendingNotice is a notice that is yet to be delivered.
type PendingNotice struct {
	ID        int64
	Project   string
	Recipient Recipient
	Body      string
	// NotBefore is in milliseconds.
	NotBefore int64
	Failures  int
	Problem   string
}

// Notice reads the body.
func (p PendingNotice) Notice() (notice Notice, err error) {
	if err := json.Unmarshal([]byte(p.Body), &notice); err != nil {
		return notice, fmt.Errorf("a notice of a deployment is damaged: %w", err)
	}
	return notice, nil
}

func addNotices(tx *gorm.DB, project string, notice Notice) error {
	var enc encoder
	body := enc.json(notice)
	if enc.err != nil {
		return enc.err
	}
	rows := []any{project, string(ToReceipts), body, project, string(ToForge), body}
	return insert(tx, "deployment_notices", "project, recipient, body", "", rows)
}

// ProjectsWithNotices lists those that have a notice to deliver.
func (s *Store) ProjectsWithNotices(ctx context.Context) ([]string, error) {
	return fetch[[]string](ctx, s, "SELECT DISTINCT project FROM deployment_notices")
}

// NextNotice returns a project's oldest notice for a recipient, or nil.
func (s *Store) NextNotice(ctx context.Context, project string, to Recipient) (*PendingNotice, error) {
	const query = "SELECT * FROM deployment_notices WHERE project = ? AND recipient = ? ORDER BY id LIMIT 1"
	return firstOf(fetch[[]PendingNotice](ctx, s, query, project, string(to)))
}

// HoldNotice keeps other senders off a notice until a time. It returns ErrTaken if another was quicker.
func (s *Store) HoldNotice(ctx context.Context, notice PendingNotice, until time.Time) error {
	return s.write(ctx, func(tx *gorm.DB) error {
		const hold = "UPDATE deployment_notices SET not_before = ? WHERE id = ? AND not_before = ?"
		return changed(tx.Exec(hold, until.UnixMilli(), notice.ID, notice.NotBefore), ErrTaken)
	})
}

// PostponeNotice stores why a notice was not delivered, and when to try again.
func (s *Store) PostponeNotice(ctx context.Context, notice PendingNotice) error {
	return s.repeatable(ctx, func(tx *gorm.DB) error {
		const postpone = "UPDATE deployment_notices SET not_before = ?, failures = ?, problem = ? WHERE id = ?"
		return tx.Exec(postpone, notice.NotBefore, notice.Failures, notice.Problem, notice.ID).Error
	})
}

// RemoveNotice removes a notice that has been delivered or given up.
func (s *Store) RemoveNotice(ctx context.Context, notice PendingNotice) error {
	return s.repeatable(ctx, func(tx *gorm.DB) error {
		if err := tx.Exec("DELETE FROM deployment_notices WHERE id = ?", notice.ID).Error; err != nil {
			return err
		}
		return writeJournal(tx, changeNotice(notice.Project))
	})
}

// SetDeploymentReceipt stores a deployment's latest signed record.
func (s *Store) SetDeploymentReceipt(ctx context.Context, id, envelope string) error {
	return s.repeatable(ctx, func(tx *gorm.DB) error {
		return tx.Exec("UPDATE deployments SET receipt = ? WHERE id = ?", envelope, id).Error
	})
}

// SetDeploymentForgeID stores what the forge calls a deployment.
func (s *Store) SetDeploymentForgeID(ctx context.Context, id, forgeID string) error {
	return s.repeatable(ctx, func(tx *gorm.DB) error {
		return tx.Exec("UPDATE deployments SET forge_id = ? WHERE id = ?", forgeID, id).Error
	})
}
