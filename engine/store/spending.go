package store

import (
	"context"
	"maps"
	"slices"
	"time"

	"gorm.io/gorm"

	"sluice/engine/flow"
)

// Spending is what a project spent in one hour with one provider, or with none.
type Spending struct {
	Hour     time.Time
	Provider string
	flow.Spend
}

func writeCharge(tx *gorm.DB, project string, at time.Time, charge flow.Charged) error {
	const add = `ON CONFLICT (project, hour, provider) DO UPDATE SET usd = spending.usd + excluded.usd,
		tokens = spending.tokens + excluded.tokens,
		millis = spending.millis + excluded.millis, calls = spending.calls + excluded.calls,
		unpriced = spending.unpriced + excluded.unpriced, uncounted = spending.uncounted + excluded.uncounted`
	hour := at.Truncate(time.Hour).UnixMilli()
	return insert(tx, "spending", "project, hour, provider, usd, tokens, millis, calls, unpriced, uncounted", add,
		[]any{project, hour, charge.Provider, charge.USD, charge.Tokens, charge.Millis, charge.Calls, charge.Unpriced, charge.Uncounted})
}

// SpendingSince returns what a project has spent from the start of an hour.
func (s *Store) SpendingSince(ctx context.Context, project string, since time.Time) ([]Spending, error) {
	var rows []struct {
		Hour     int64
		Provider string
		flow.Spend
	}
	err := s.with(ctx, func(db *gorm.DB) error {
		return db.Raw("SELECT * FROM spending WHERE project = ? AND hour >= ?", project, since.UnixMilli()).Scan(&rows).Error
	})
	spending := make([]Spending, len(rows))
	for i, row := range rows {
		spending[i] = Spending{time.UnixMilli(row.Hour), row.Provider, row.Spend}
	}
	return spending, err
}

// RemoveSpending removes the hours before a time: in some projects, or with nil in all.
// Their amounts go into one row for each provider, which belongs to no project, so that the sums of QueueStats never fall.
func (s *Store) RemoveSpending(ctx context.Context, projects []string, before time.Time) error {
	const remove = "DELETE FROM spending WHERE project <> '' AND hour < ? AND (? OR project IN ?) RETURNING *"
	return s.repeatable(ctx, func(tx *gorm.DB) error {
		var removed []struct {
			Provider string
			flow.Spend
		}
		if err := tx.Raw(remove, before.UnixMilli(), projects == nil, projects).Scan(&removed).Error; err != nil {
			return err
		}
		sums := map[string]flow.Spend{}
		for _, row := range removed {
			if row.Calls > 0 {
				sums[row.Provider] = sums[row.Provider].Plus(row.Spend)
			}
		}
		for _, provider := range slices.Sorted(maps.Keys(sums)) {
			if err := writeCharge(tx, "", time.UnixMilli(0), flow.Charged{Spend: sums[provider], Provider: provider}); err != nil {
				return err
			}
		}
		return nil
	})
}
