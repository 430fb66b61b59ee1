package server

import (
	"context"

	"sluice/engine/goals/backlog"
	"sluice/server/api"
)

func (h handlers) GetFleet(ctx context.Context, r api.GetFleetRequestObject) (api.GetFleetResponseObject, error) {
	paths, err := callOf(ctx).scope(r.Params.Project)
	if err != nil {
		return nil, err
	}
	status, err := h.Engine.Limits.Status(ctx, paths)
	return api.GetFleet200JSONResponse(status), err
}

func (h handlers) SetLimit(ctx context.Context, r api.SetLimitRequestObject) (api.SetLimitResponseObject, error) {
	return api.SetLimit204Response{}, h.Engine.Limits.SetLimit(ctx, callOf(ctx).caller(), r.Body.Name, r.Body.Most)
}

func (h handlers) PauseWork(ctx context.Context, r api.PauseWorkRequestObject) (api.PauseWorkResponseObject, error) {
	return api.PauseWork204Response{}, h.Engine.Limits.PauseWork(ctx, callOf(ctx).caller(), r.Body.Scope, "", true)
}

func (h handlers) ResumeWork(ctx context.Context, r api.ResumeWorkRequestObject) (api.ResumeWorkResponseObject, error) {
	return api.ResumeWork204Response{}, h.Engine.Limits.PauseWork(ctx, callOf(ctx).caller(), r.Body.Scope, "", false)
}

func (h handlers) PauseProject(ctx context.Context, _ api.PauseProjectRequestObject) (api.PauseProjectResponseObject, error) {
	c := callOf(ctx)
	return api.PauseProject204Response{}, h.Engine.Limits.PauseWork(ctx, c.caller(), backlog.OneProject, c.project.Path, true)
}

func (h handlers) ResumeProject(ctx context.Context, _ api.ResumeProjectRequestObject) (api.ResumeProjectResponseObject, error) {
	c := callOf(ctx)
	return api.ResumeProject204Response{}, h.Engine.Limits.PauseWork(ctx, c.caller(), backlog.OneProject, c.project.Path, false)
}

func (h handlers) ListWorkers(ctx context.Context, _ api.ListWorkersRequestObject) (api.ListWorkersResponseObject, error) {
	workers, err := h.Engine.Machines.List(ctx)
	return api.ListWorkers200JSONResponse(workers), err
}
