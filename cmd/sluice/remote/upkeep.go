package remote

import (
	"context"

	"sluice/engine"
	"sluice/engine/auth/access"
	"sluice/server/api"
)

// Doctor is the engine's, on the server's machine.
func (c *Client) Doctor(ctx context.Context, project string) (*engine.Health, error) {
	return read[*engine.Health](c.api.GetDoctor(ctx, project))
}

// Secrets is the engine's, with a project's name in place of its path.
func (c *Client) Secrets(ctx context.Context, project string) ([]engine.Secret, error) {
	return read[[]engine.Secret](c.api.ListSecrets(ctx, project))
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
func (c *Client) Collect(ctx context.Context, sweep engine.Sweep) ([]engine.Reclaimed, error) {
	all := []engine.Reclaimed{}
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
		some, err := read[[]engine.Reclaimed](c.api.Collect(ctx, project, api.Sweep{OlderThan: sweep.OlderThan.String(), DryRun: sweep.DryRun}))
		if all = append(all, some...); err != nil {
			return all, err
		}
	}
	return all, nil
}

// Queue is the engine's.
func (c *Client) Queue(ctx context.Context, project string) ([]engine.QueuedMerge, error) {
	return read[[]engine.QueuedMerge](c.api.ListQueue(ctx, project))
}

// Workers is the engine's.
func (c *Client) Workers(ctx context.Context) (engine.Workers, error) {
	return read[engine.Workers](c.api.ListWorkers(ctx))
}
