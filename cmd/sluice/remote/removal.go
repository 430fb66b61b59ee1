package remote

import (
	"context"

	"sluice/engine/auth/access"
	"sluice/engine/removal"
)

// Removal stands in for removal.Service.
type Removal service

// OpenWork returns what removing a project would cancel.
func (s Removal) OpenWork(ctx context.Context, name string) (removal.OpenWork, error) {
	return read[removal.OpenWork](s.api.GetOpenWork(ctx, name))
}

// RemoveProject cancels a project's open work, and stops serving it.
func (s Removal) RemoveProject(ctx context.Context, _ access.Caller, name string) error {
	return noContent(s.api.RemoveProject(ctx, name))
}
