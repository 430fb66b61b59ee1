package remote

import (
	"context"
	"time"

	"sluice/engine/authoring"
	"sluice/server/api"
)

// Authoring stands in for authoring.Service.
type Authoring service

// RecordCase returns a test case that plays a run again.
func (s Authoring) RecordCase(ctx context.Context, id string) (*authoring.RecordedCase, error) {
	return read[*authoring.RecordedCase](s.api.RecordCase(ctx, id))
}

// Explain says which rule decides for each node, at the tip of the tracked branch.
func (s Authoring) Explain(ctx context.Context, project string, workflows []string, at time.Time) ([]authoring.Explanation, error) {
	return read[[]authoring.Explanation](s.api.ExplainPolicy(ctx, project, &api.ExplainPolicyParams{Workflow: workflows, At: at}))
}

// Backtest judges past runs again under other rules.
func (s Authoring) Backtest(ctx context.Context, project string, trial authoring.Trial) (*authoring.Backtest, error) {
	return read[*authoring.Backtest](s.api.Backtest(ctx, project, trial))
}
