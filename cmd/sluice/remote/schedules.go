package remote

import (
	"context"

	"sluice/engine"
	"sluice/engine/auth/access"
)

// Schedules is the engine's.
func (c *Client) Schedules(ctx context.Context, project string) ([]engine.Schedule, error) {
	return read[[]engine.Schedule](c.api.ListSchedules(ctx, project))
}

// PauseSchedule is the engine's.
func (c *Client) PauseSchedule(ctx context.Context, _ access.Caller, project, workflow, id string, paused bool) error {
	if paused {
		return done(c.api.PauseSchedule(ctx, project, workflow, id))
	}
	return done(c.api.ResumeSchedule(ctx, project, workflow, id))
}

// RunSchedule is the engine's.
func (c *Client) RunSchedule(ctx context.Context, _ access.Caller, project, workflow, id, key string) (engine.RunSummary, error) {
	return read[engine.RunSummary](c.api.RunSchedule(ctx, project, workflow, id, keyInHeader(key)))
}

// Triggers is the engine's.
func (c *Client) Triggers(ctx context.Context, project string) ([]engine.Trigger, error) {
	return read[[]engine.Trigger](c.api.ListTriggers(ctx, project))
}
