package store

import (
	"context"
	"encoding/json"
	"slices"

	"gorm.io/gorm"

	"sluice/engine/goals/backlog"
)

// GoalTurn grows with every change to goals, limits and pauses.
func (s *Store) GoalTurn(ctx context.Context) (turn int64, err error) {
	err = s.with(ctx, func(db *gorm.DB) error { return db.Raw("SELECT turn FROM fleet").Scan(&turn).Error })
	return turn, err
}

// Settings returns the installation's limits and pauses.
func (b *GoalTx) Settings() (settings backlog.Settings) {
	var text string
	b.scan(&text, "SELECT settings FROM fleet")
	b.decode(text, &settings)
	return settings
}

// SaveSettings replaces them.
func (b *GoalTx) SaveSettings(settings backlog.Settings) {
	b.exec("UPDATE fleet SET settings = ?", b.json(settings))
}

// Occupancy implements backlog.Tx.
func (b *GoalTx) Occupancy() backlog.Occupancy {
	return backlog.Occupancy{Settings: b.Settings(), Open: b.rounds("is_open")}
}

func (b *GoalTx) rounds(where string, values ...any) []backlog.Round {
	var texts []string
	b.scan(&texts, "SELECT round FROM goal_rounds WHERE "+where, values...)
	rounds := make([]backlog.Round, 0, len(texts))
	for _, text := range texts {
		// A damaged one must not keep every other goal from being claimed.
		var round backlog.Round
		if json.Unmarshal([]byte(text), &round) == nil {
			rounds = append(rounds, round)
		}
	}
	return rounds
}

// Round implements backlog.Tx.
func (b *GoalTx) Round(run string) (backlog.Round, bool) { return first(b.rounds("run_id = ?", run)) }

// Rounds returns a goal's rounds and splits, oldest first.
func (b *GoalTx) Rounds(id backlog.ID) []backlog.Round {
	rounds := b.rounds("goal_id = ?", id)
	slices.SortFunc(rounds, func(a, b backlog.Round) int { return a.ClaimedAt.Compare(b.ClaimedAt) })
	return rounds
}

// SaveRound implements backlog.Tx.
func (b *GoalTx) SaveRound(r *backlog.Round) {
	const upsert = "INSERT INTO goal_rounds VALUES (?, ?, ?, ?) ON CONFLICT (run_id) DO UPDATE SET is_open = excluded.is_open," +
		" round = excluded.round"
	b.exec(upsert, r.Run, r.Goal, !r.Status.IsFinal(), b.json(r))
	b.changed = r.Project
}
