package server

import (
	"context"

	"sluice/engine/authoring"
	"sluice/engine/launch"
	"sluice/server/api"
)

func (h handlers) DryRun(ctx context.Context, r api.DryRunRequestObject) (api.DryRunResponseObject, error) {
	if r.Body.Key != "" {
		return nil, badRequest("a dry run starts nothing, and takes no key")
	}
	c := callOf(ctx)
	request := launch.Request{Workflow: r.Workflow, Inputs: r.Body.Inputs, Mode: r.Body.Mode, Ref: r.Body.Ref, Meta: r.Body.Meta}
	dry, err := h.Engine.Launch.DryRun(ctx, c.caller(), c.project, request)
	if err != nil {
		return nil, err
	}
	return api.DryRun200JSONResponse(*dry), nil
}

func (h handlers) RecordCase(ctx context.Context, _ api.RecordCaseRequestObject) (api.RecordCaseResponseObject, error) {
	recorded, err := h.Engine.Authoring.RecordCase(ctx, callOf(ctx).run.ID)
	if err != nil {
		return nil, err
	}
	return api.RecordCase200JSONResponse(*recorded), nil
}

func (h handlers) ExplainPolicy(ctx context.Context, r api.ExplainPolicyRequestObject) (api.ExplainPolicyResponseObject, error) {
	project, err := h.Engine.Projects.AtTip(ctx, callOf(ctx).project)
	if err != nil {
		return nil, err
	}
	explanations, err := authoring.Explain(project, r.Params.Workflow, r.Params.At)
	return api.ExplainPolicy200JSONResponse(explanations), err
}

func (h handlers) Backtest(ctx context.Context, r api.BacktestRequestObject) (api.BacktestResponseObject, error) {
	project, err := h.Engine.Projects.AtTip(ctx, callOf(ctx).project)
	if err != nil {
		return nil, err
	}
	result, err := h.Engine.Authoring.Backtest(ctx, project, *r.Body)
	if err != nil {
		return nil, err
	}
	return api.Backtest200JSONResponse(*result), nil
}
