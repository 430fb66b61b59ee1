package remote

import (
	"context"

	"sluice/engine/auth/access"
	"sluice/engine/notify"
)

// Channels is the engine's.
func (c *Client) Channels(ctx context.Context, project string) (notify.Channels, error) {
	return read[notify.Channels](c.api.ListChannels(ctx, project))
}

// TestChannel is the engine's.
func (c *Client) TestChannel(ctx context.Context, _ access.Caller, project, name string) error {
	return done(c.api.TestChannel(ctx, project, name))
}
