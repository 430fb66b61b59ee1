package remote

import (
	"context"

	"sluice/engine/auth/access"
	"sluice/engine/environments"
	"sluice/engine/runs"
	"sluice/server/api"
)

// Environments stands in for environments.Service.
type Environments service

// List returns a project's environments.
func (s Environments) List(ctx context.Context, project string) ([]environments.Environment, error) {
	return read[[]environments.Environment](s.api.ListEnvironments(ctx, project))
}

// History returns a page of an environment's deployments.
func (s Environments) History(ctx context.Context, project, name, before string, limit int) (environments.HistoryPage, error) {
	return read[environments.HistoryPage](s.api.ListDeployments(ctx, project, name, &api.ListDeploymentsParams{Cursor: before, Limit: limit}))
}

// Diff compares an environment with another.
func (s Environments) Diff(ctx context.Context, project, name, other string) (environments.Diff, error) {
	return read[environments.Diff](s.api.DiffEnvironment(ctx, project, name, &api.DiffEnvironmentParams{Other: other}))
}

// Promote starts a run that deploys the release of another environment.
func (s Environments) Promote(
	ctx context.Context, _ access.Caller, project, name string, wanted environments.Promotion,
) (runs.Overview, error) {
	return read[runs.Overview](s.api.Promote(ctx, project, name, wanted))
}

// Rollback starts a run that deploys an earlier release again.
func (s Environments) Rollback(ctx context.Context, _ access.Caller, project, name, to string) (runs.Overview, error) {
	return read[runs.Overview](s.api.RollBack(ctx, project, name, api.Rollback{To: to}))
}

// LiftHold lets new releases reach an environment again.
func (s Environments) LiftHold(ctx context.Context, _ access.Caller, project, name, expect string) (environments.Environment, error) {
	return read[environments.Environment](s.api.LiftHold(ctx, project, name, &api.LiftHoldParams{Expect: expect}))
}
