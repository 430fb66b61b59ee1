package remote

import (
	"context"
	"time"

	"sluice/engine/authoring"
	"sluice/engine/launch"
	"sluice/engine/simulate"
	"sluice/server/api"
)

// DryRun is a plan's, at the tip of the tracked branch.
func (c *Client) DryRun(ctx context.Context, project string, start launch.Request) (*simulate.DryRun, error) {
	return read[*simulate.DryRun](c.api.DryRun(ctx, project, start.Workflow, api.NewRun{Inputs: start.Inputs, Mode: start.Mode, Ref: start.Ref, Meta: start.Meta}))
}

// RecordCase is the engine's.
func (c *Client) RecordCase(ctx context.Context, id string) (*authoring.RecordedCase, error) {
	return read[*authoring.RecordedCase](c.api.RecordCase(ctx, id))
}

// Explain is a project's, at the tip of the tracked branch.
func (c *Client) Explain(ctx context.Context, project string, workflows []string, at time.Time) ([]authoring.Explanation, error) {
	return read[[]authoring.Explanation](c.api.ExplainPolicy(ctx, project, &api.ExplainPolicyParams{Workflow: workflows, At: at}))
}

// Backtest is the engine's.
func (c *Client) Backtest(ctx context.Context, project string, trial authoring.Trial) (*authoring.Backtest, error) {
	return read[*authoring.Backtest](c.api.Backtest(ctx, project, trial))
}
