package store

import (
	"context"
	"time"

	"gorm.io/gorm"
)

// ReusableResult is the result of a step with sources, which a later step with the same key may take over.
type ReusableResult struct {
	Project string
	// Scope says how far the code of its run was trusted.
	Scope string
	Key   string `gorm:"column:result_key"`
	// Name is the same for the step in every run.
	Name string
	// RunID and Step say where its log and its artifacts are.
	RunID      string
	Step       int
	RecordedAt int64
	// Result holds what a later step takes over, and Inputs what the key was made of. Both are JSON.
	Result, Inputs string
}

// ReusableResult returns the newest result with a key in one of some scopes, without its inputs, or nil.
func (s *Store) ReusableResult(ctx context.Context, project, key string, scopes []string) (*ReusableResult, error) {
	const query = `SELECT run_id, step, result FROM reusable_results
		WHERE project = ? AND result_key = ? AND scope IN ? ORDER BY recorded_at DESC, step DESC LIMIT 1`
	return firstOf(fetch[[]ReusableResult](ctx, s, query, project, key, scopes))
}

// LatestResult returns the newest result of a step in one of some scopes, whatever its key, or nil.
func (s *Store) LatestResult(ctx context.Context, project, name string, scopes []string) (*ReusableResult, error) {
	const query = `SELECT run_id, step, recorded_at, result, inputs FROM reusable_results
		WHERE project = ? AND name = ? AND scope IN ? ORDER BY recorded_at DESC LIMIT 1`
	return firstOf(fetch[[]ReusableResult](ctx, s, query, project, name, scopes))
}

// addResults stores results in the transaction that stores the ends of their steps.
func addResults(tx *gorm.DB, results []ReusableResult) error {
	var values []any
	for _, r := range results {
		values = append(values, r.RunID, r.Step, r.Project, r.Scope, r.Key, r.Name, r.RecordedAt, r.Result, r.Inputs)
	}
	const columns = "run_id, step, project, scope, result_key, name, recorded_at, result, inputs"
	return insert(tx, "reusable_results", columns, "ON CONFLICT DO NOTHING", values)
}

// RemoveResults removes a project's reusable results from before a time.
func (s *Store) RemoveResults(ctx context.Context, project string, before time.Time) error {
	return s.repeatable(ctx, func(tx *gorm.DB) error {
		return tx.Exec("DELETE FROM reusable_results WHERE project = ? AND recorded_at < ?", project, before.UnixMilli()).Error
	})
}
