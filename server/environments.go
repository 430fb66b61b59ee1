package server

import (
	"context"

	"sluice/server/api"
)

func (h handlers) ListEnvironments(ctx context.Context, _ api.ListEnvironmentsRequestObject) (api.ListEnvironmentsResponseObject, error) {
	all, err := h.Engine.Environments.List(ctx, callOf(ctx).project.Path)
	return api.ListEnvironments200JSONResponse(all), err
}

func (h handlers) ListDeployments(ctx context.Context, r api.ListDeploymentsRequestObject) (api.ListDeploymentsResponseObject, error) {
	page, err := h.Engine.Environments.History(ctx, callOf(ctx).project.Path, r.Environment, r.Params.Cursor, r.Params.Limit)
	return api.ListDeployments200JSONResponse(page), err
}

func (h handlers) DiffEnvironment(ctx context.Context, r api.DiffEnvironmentRequestObject) (api.DiffEnvironmentResponseObject, error) {
	diff, err := h.Engine.Environments.Diff(ctx, callOf(ctx).project.Path, r.Environment, r.Params.Other)
	return api.DiffEnvironment200JSONResponse(diff), err
}

func (h handlers) GetDeliveryMetrics(
	ctx context.Context, r api.GetDeliveryMetricsRequestObject,
) (api.GetDeliveryMetricsResponseObject, error) {
	metrics, err := h.Engine.Environments.Metrics(ctx, callOf(ctx).project.Path, r.Environment, r.Params.Days)
	return api.GetDeliveryMetrics200JSONResponse(metrics), err
}

func (h handlers) Promote(ctx context.Context, r api.PromoteRequestObject) (api.PromoteResponseObject, error) {
	c := callOf(ctx)
	run, err := h.Engine.Environments.Promote(ctx, c.caller(), c.project.Path, r.Environment, *r.Body)
	run.ProjectName = c.project.Name
	return api.Promote201JSONResponse(run), err
}

func (h handlers) RollBack(ctx context.Context, r api.RollBackRequestObject) (api.RollBackResponseObject, error) {
	c := callOf(ctx)
	run, err := h.Engine.Environments.Rollback(ctx, c.caller(), c.project.Path, r.Environment, r.Body.To)
	run.ProjectName = c.project.Name
	return api.RollBack201JSONResponse(run), err
}

func (h handlers) LiftHold(ctx context.Context, r api.LiftHoldRequestObject) (api.LiftHoldResponseObject, error) {
	c := callOf(ctx)
	environment, err := h.Engine.Environments.LiftHold(ctx, c.caller(), c.project.Path, r.Environment, r.Params.Expect)
	return api.LiftHold200JSONResponse(environment), err
}
