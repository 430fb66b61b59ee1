package remote

import (
	"context"

	"sluice/engine/auth/access"
	"sluice/engine/runs"
	"sluice/engine/triggers"
	"sluice/server/api"
)

// Triggers stands in for triggers.Service.
type Triggers service

// Schedules lists a project's schedules.
func (s Triggers) Schedules(ctx context.Context, project string) ([]triggers.Schedule, error) {
	return read[[]triggers.Schedule](s.api.ListSchedules(ctx, project))
}

// PauseSchedule pauses a schedule, or ends its pause.
func (s Triggers) PauseSchedule(ctx context.Context, _ access.Caller, project, workflow, id string, paused bool) error {
	if paused {
		return noContent(s.api.PauseSchedule(ctx, project, workflow, id))
	}
	return noContent(s.api.ResumeSchedule(ctx, project, workflow, id))
}

// RunSchedule starts a run with a schedule's inputs.
func (s Triggers) RunSchedule(ctx context.Context, _ access.Caller, project, workflow, id, key string) (runs.Overview, error) {
	return read[runs.Overview](s.api.RunSchedule(ctx, project, workflow, id, keyInHeader(key)))
}

// TicksIn says what has become of a schedule's ticks within a range.
func (s Triggers) TicksIn(ctx context.Context, project, workflow, id string, within triggers.Range) (triggers.Backfill, error) {
	return read[triggers.Backfill](s.api.GetBackfill(ctx, project, workflow, id, &api.GetBackfillParams{From: within.From, To: within.To}))
}

// Backfill queues a run for each of those ticks that has had none.
func (s Triggers) Backfill(
	ctx context.Context, _ access.Caller, project, workflow, id string, within triggers.Range,
) (triggers.Backfill, error) {
	return read[triggers.Backfill](s.api.BackfillSchedule(ctx, project, workflow, id, within))
}

// List returns a project's triggers other than schedules.
func (s Triggers) List(ctx context.Context, project string) ([]triggers.Trigger, error) {
	return read[[]triggers.Trigger](s.api.ListTriggers(ctx, project))
}

// NewPushHook makes the secret of a project's push webhook.
func (s Triggers) NewPushHook(ctx context.Context, _ access.Caller, name string) (string, error) {
	secret, err := read[api.SecretValue](s.api.CreatePushSecret(ctx, name))
	return secret.Value, err
}
