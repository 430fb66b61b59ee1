package remote

import (
	"context"

	"sluice/engine/auth/access"
	"sluice/engine/runs"
	"sluice/engine/triggers"
)

// Schedules is the engine's.
func (c *Client) Schedules(ctx context.Context, project string) ([]triggers.Schedule, error) {
	return read[[]triggers.Schedule](c.api.ListSchedules(ctx, project))
}

// PauseSchedule is the engine's.
func (c *Client) PauseSchedule(ctx context.Context, _ access.Caller, project, workflow, id string, paused bool) error {
	if paused {
		return done(c.api.PauseSchedule(ctx, project, workflow, id))
	}
	return done(c.api.ResumeSchedule(ctx, project, workflow, id))
}

// RunSchedule is the engine's.
func (c *Client) RunSchedule(ctx context.Context, _ access.Caller, project, workflow, id, key string) (runs.Overview, error) {
	return read[runs.Overview](c.api.RunSchedule(ctx, project, workflow, id, keyInHeader(key)))
}

// Triggers is the engine's.
func (c *Client) Triggers(ctx context.Context, project string) ([]triggers.Trigger, error) {
	return read[[]triggers.Trigger](c.api.ListTriggers(ctx, project))
}
