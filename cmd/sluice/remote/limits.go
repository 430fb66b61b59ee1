package remote

import (
	"context"

	"sluice/engine/auth/access"
	"sluice/engine/goals/backlog"
	"sluice/engine/limits"
	"sluice/server/api"
)

// Limits stands in for limits.Service.
type Limits service

// Status returns the limits and pauses.
func (s Limits) Status(ctx context.Context, names []string) (limits.Status, error) {
	return read[limits.Status](s.api.GetFleet(ctx, &api.GetFleetParams{Project: onlyProject(names)}))
}

// SetLimit sets a limit of the installation.
func (s Limits) SetLimit(ctx context.Context, _ access.Caller, name string, most int) error {
	return noContent(s.api.SetLimit(ctx, api.LimitChange{Name: name, Most: most}))
}

// PauseWork pauses work, or ends the pause.
func (s Limits) PauseWork(ctx context.Context, _ access.Caller, scope backlog.Scope, project string, paused bool) error {
	switch {
	case scope == backlog.OneProject && paused:
		return noContent(s.api.PauseProject(ctx, project))
	case scope == backlog.OneProject:
		return noContent(s.api.ResumeProject(ctx, project))
	case paused:
		return noContent(s.api.PauseWork(ctx, api.PauseWish{Scope: scope}))
	default:
		return noContent(s.api.ResumeWork(ctx, api.PauseWish{Scope: scope}))
	}
}
