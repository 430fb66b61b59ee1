package store

import (
	"context"
	"slices"
	"time"

	"gorm.io/gorm"

	"sluice/engine/flow"
)

// RestoredReason is why a tick, a push or a delivery from around a restore starts no run.
const RestoredReason = "it may have run before the backup was restored"

// UnfinishedRuns returns the ids of all runs that have not ended, called ones too, oldest first.
func (s *Store) UnfinishedRuns(ctx context.Context) ([]string, error) {
	open := slices.DeleteFunc(flow.RunStatus("").Choices(), func(status string) bool { return flow.RunStatus(status).IsFinal() })
	return fetch[[]string](ctx, s, "SELECT id FROM runs WHERE status IN ? ORDER BY started_at, id", open)
}

// ProjectsWithGoalsToDo returns the paths of the projects that have a goal which a server would claim.
func (s *Store) ProjectsWithGoalsToDo(ctx context.Context) ([]string, error) {
	return fetch[[]string](ctx, s, "SELECT DISTINCT project FROM goals WHERE state = 'todo' ORDER BY project")
}

// SkipTriggersUpTo keeps all that came due before a restore from starting a run, but for the firings of one kind.
func (s *Store) SkipTriggersUpTo(ctx context.Context, now time.Time, spared string) error {
	return s.repeatable(ctx, func(tx *gorm.DB) error {
		if err := tx.Exec("UPDATE ticks SET fate = ?, reason = ? WHERE fate = 'due'", string(Skipped), RestoredReason).Error; err != nil {
			return err
		}
		const ignore = "UPDATE firings SET fate = ?, reason = ?, inputs = '' WHERE fate = 'due' AND kind <> ?"
		if err := tx.Exec(ignore, string(Ignored), RestoredReason, spared).Error; err != nil {
			return err
		}
		if err := tx.Exec("UPDATE schedules SET claimed = ? WHERE claimed < ?", now.UnixMilli(), now.UnixMilli()).Error; err != nil {
			return err
		}
		return tx.Exec("UPDATE sightings SET is_restored = TRUE").Error
	})
}
