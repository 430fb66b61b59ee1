package store

import (
	"context"

	"gorm.io/gorm"
)

// QueueStats is what waits, and what has been spent.
type QueueStats struct {
	Queues []struct {
		Queue string
		Depth int
		// Since is when the first began to wait, in milliseconds.
		Since int64
	}
	Spent []struct {
		Provider    string
		USD, Tokens float64
	}
}

// QueueStats reads it for all projects.
func (s *Store) QueueStats(ctx context.Context) (p QueueStats, err error) {
	const queues = `SELECT 'runs' AS queue, COUNT(*) AS depth, COALESCE(MIN(ready_at), 0) AS since FROM runs WHERE ready_at > 0
		UNION ALL SELECT 'goals', COUNT(*), COALESCE(MIN(moved_at), 0) FROM goals WHERE state = 'todo'
		UNION ALL SELECT 'merges', COUNT(*), COALESCE(MIN(joined_at), 0) FROM merge_queue WHERE state IN ?
		UNION ALL SELECT 'requests', COUNT(*), COALESCE(MIN(opened_at), 0) FROM requests WHERE state = 'open'
		UNION ALL SELECT 'messages', COUNT(*), COALESCE(MIN(queued_at), 0) FROM outbox`
	// Dollars are added as whole millionths. A sum of floats varies with its order, and Prometheus takes any fall for a reset.
	const spent = `SELECT provider, SUM(ROUND(usd * 1000000)) / 1000000 AS usd, SUM(tokens) AS tokens
		FROM spending WHERE calls > 0 GROUP BY provider`
	err = s.with(ctx, func(db *gorm.DB) error {
		if err := db.Raw(queues, []string{string(Waiting), string(Checking)}).Scan(&p.Queues).Error; err != nil {
			return err
		}
		return db.Raw(spent).Scan(&p.Spent).Error
	})
	return p, err
}
