package remote

import (
	"context"

	"sluice/engine/auth/access"
	"sluice/engine/notify"
)

// Notify stands in for notify.Service.
type Notify service

// Channels lists a project's channels.
func (s Notify) Channels(ctx context.Context, project string) (notify.Channels, error) {
	return read[notify.Channels](s.api.ListChannels(ctx, project))
}

// TestChannel sends a test message.
func (s Notify) TestChannel(ctx context.Context, _ access.Caller, project, name string) error {
	return noContent(s.api.TestChannel(ctx, project, name))
}
