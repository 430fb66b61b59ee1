package remote

import (
	"context"
	"time"

	"sluice/engine"
	"sluice/engine/simulate"
	"sluice/server/api"
)

// DryRun is a plan's, at the tip of the tracked branch.
func (c *Client) DryRun(ctx context.Context, project string, start engine.Start) (*simulate.DryRun, error) {
	return read[*simulate.DryRun](c.api.DryRun(ctx, project, start.Workflow, api.NewRun{Inputs: start.Inputs, Mode: start.Mode, Ref: start.Ref, Meta: start.Meta}))
}

// RecordCase is the engine's.
func (c *Client) RecordCase(ctx context.Context, id string) (*engine.RecordedCase, error) {
	return read[*engine.RecordedCase](c.api.RecordCase(ctx, id))
}

// Explain is a project's, at the tip of the tracked branch.
func (c *Client) Explain(ctx context.Context, project string, workflows []string, at time.Time) ([]engine.Explanation, error) {
	return read[[]engine.Explanation](c.api.ExplainPolicy(ctx, project, &api.ExplainPolicyParams{Workflow: workflows, At: at}))
}

// Backtest is the engine's.
func (c *Client) Backtest(ctx context.Context, project string, trial engine.Trial) (*engine.Backtest, error) {
	return read[*engine.Backtest](c.api.Backtest(ctx, project, trial))
}
