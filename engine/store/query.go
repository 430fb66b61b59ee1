package store

import (
	"context"

	"gorm.io/gorm"
)

// fetch runs one query, and returns its rows as a T: a slice, or a single row or value that is zero if there is none.
func fetch[T any](ctx context.Context, s *Store, query string, values ...any) (found T, err error) {
	err = s.with(ctx, func(db *gorm.DB) error { return db.Raw(query, values...).Scan(&found).Error })
	return found, err
}

// firstOf returns the first row of a query, or nil.
func firstOf[T any](all []T, err error) (*T, error) {
	if err != nil || len(all) == 0 {
		return nil, err
	}
	return &all[0], nil
}
