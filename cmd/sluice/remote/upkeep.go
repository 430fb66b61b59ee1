package remote

import (
	"context"

	"sluice/engine/auth/access"
	"sluice/engine/doctor"
	"sluice/engine/machines"
	"sluice/engine/retention"
	"sluice/engine/runs"
	"sluice/engine/secrets"
	"sluice/server/api"
)

// Doctor is the engine's, on the server's machine.
func (c *Client) Doctor(ctx context.Context, project string) (*doctor.Health, error) {
	return read[*doctor.Health](c.api.GetDoctor(ctx, project))
}

// Secrets is the engine's, with a project's name in place of its path.
func (c *Client) Secrets(ctx context.Context, project string) ([]secrets.Secret, error) {
	return read[[]secrets.Secret](c.api.ListSecrets(ctx, project))
}

// SetSecret is the engine's.
func (c *Client) SetSecret(ctx context.Context, _ access.Caller, project, name, value string) error {
	return done(c.api.SetSecret(ctx, project, name, api.SecretValue{Value: value}))
}

// RemoveSecret is the engine's.
func (c *Client) RemoveSecret(ctx context.Context, _ access.Caller, project, name string) error {
	return done(c.api.RemoveSecret(ctx, project, name))
}

// Collect is the engine's. With no project named, it is for all that the token may read.
func (c *Client) Collect(ctx context.Context, sweep retention.Sweep) ([]retention.Reclaimed, error) {
	all := []retention.Reclaimed{}
	if sweep.Projects == nil {
		projects, err := c.Projects(ctx, access.Caller{})
		if err != nil {
			return nil, err
		}
		for _, project := range projects {
			sweep.Projects = append(sweep.Projects, project.Name)
		}
	}
	for _, project := range sweep.Projects {
		some, err := read[[]retention.Reclaimed](c.api.Collect(ctx, project, api.Sweep{OlderThan: sweep.OlderThan.String(), DryRun: sweep.DryRun}))
		if all = append(all, some...); err != nil {
			return all, err
		}
	}
	return all, nil
}

// Queue is the engine's.
func (c *Client) Queue(ctx context.Context, project string) ([]runs.QueuedMerge, error) {
	return read[[]runs.QueuedMerge](c.api.ListQueue(ctx, project))
}

// Workers is the engine's.
func (c *Client) Workers(ctx context.Context) (machines.Workers, error) {
	return read[machines.Workers](c.api.ListWorkers(ctx))
}
