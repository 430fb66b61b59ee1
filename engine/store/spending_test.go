package store

import (
	"path/filepath"
	"reflect"
	"testing"
	"time"

	"gorm.io/gorm"

	"sluice/engine/flow"
	"sluice/engine/store/storetest"
)

func TestTheSumsOfSpendingOutliveTheirHours(t *testing.T) {
	storetest.Each(t, func(t *testing.T, address string) {
		ctx := t.Context()
		var s *Store
		if address == "" {
			s = must(OpenSQLite(ctx, filepath.Join(t.TempDir(), "db")))
		} else {
			s = must(OpenPostgres(ctx, address))
		}
		defer s.Close()
		const day = 24 * time.Hour
		now := time.Now()
		for days := range 30 {
			charge := flow.Charged{Spend: flow.Spend{USD: 0.1 * float64(days), Tokens: 10, Calls: 1}, Provider: "google"}
			must(0, s.write(ctx, func(tx *gorm.DB) error { return writeCharge(tx, "p", now.Add(-time.Duration(days)*day), charge) }))
		}
		before := must(s.QueueStats(ctx)).Spent
		for _, age := range []time.Duration{20 * day, 10 * day, 10 * day} {
			must(0, s.RemoveSpending(ctx, nil, now.Add(-age-2*time.Hour)))
			if after := must(s.QueueStats(ctx)).Spent; !reflect.DeepEqual(after, before) {
				t.Errorf("the sums went from %v to %v", before, after)
			}
		}
		if kept := must(s.SpendingSince(ctx, "p", time.UnixMilli(0))); len(kept) != 11 {
			t.Errorf("the project has %d hours left, want 11", len(kept))
		}
	})
}
