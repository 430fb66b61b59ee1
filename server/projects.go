package server

import (
	"context"

	"sluice/server/api"
)

func (h handlers) ListProjects(ctx context.Context, _ api.ListProjectsRequestObject) (api.ListProjectsResponseObject, error) {
	served, err := h.Engine.Projects.List(ctx, callOf(ctx).caller())
	return api.ListProjects200JSONResponse(served), err
}

func (h handlers) AddProject(ctx context.Context, r api.AddProjectRequestObject) (api.AddProjectResponseObject, error) {
	project, err := h.Engine.Projects.Add(ctx, callOf(ctx).caller(), *r.Body)
	return api.AddProject201JSONResponse(project), err
}

func (h handlers) ChangeProject(ctx context.Context, r api.ChangeProjectRequestObject) (api.ChangeProjectResponseObject, error) {
	c := callOf(ctx)
	project, err := h.Engine.Projects.TrackBranch(ctx, c.caller(), c.project.Name, r.Body.Branch)
	return api.ChangeProject200JSONResponse(project), err
}

func (h handlers) SetHostAccess(ctx context.Context, r api.SetHostAccessRequestObject) (api.SetHostAccessResponseObject, error) {
	c := callOf(ctx)
	project, err := h.Engine.Projects.SetHostAccess(ctx, c.caller(), c.project.Name, r.Body.HostAccess)
	return api.SetHostAccess200JSONResponse(project), err
}

func (h handlers) MoveProject(ctx context.Context, r api.MoveProjectRequestObject) (api.MoveProjectResponseObject, error) {
	c := callOf(ctx)
	moved, err := h.Engine.Projects.Move(ctx, c.caller(), c.project.Name, r.Body.Folder)
	return api.MoveProject200JSONResponse(moved), err
}

func (h handlers) FetchProject(ctx context.Context, _ api.FetchProjectRequestObject) (api.FetchProjectResponseObject, error) {
	project, err := h.Engine.Projects.FetchByName(ctx, callOf(ctx).project.Name)
	return api.FetchProject200JSONResponse(project), err
}

func (h handlers) SetCredential(ctx context.Context, r api.SetCredentialRequestObject) (api.SetCredentialResponseObject, error) {
	c := callOf(ctx)
	project, err := h.Engine.Projects.SetCredential(ctx, c.caller(), c.project.Name, r.Body.Value)
	return api.SetCredential200JSONResponse(project), err
}

func (h handlers) GetOpenWork(ctx context.Context, _ api.GetOpenWorkRequestObject) (api.GetOpenWorkResponseObject, error) {
	open, err := h.Engine.Removal.OpenWork(ctx, callOf(ctx).project.Name)
	return api.GetOpenWork200JSONResponse(open), err
}

func (h handlers) RemoveProject(ctx context.Context, _ api.RemoveProjectRequestObject) (api.RemoveProjectResponseObject, error) {
	c := callOf(ctx)
	return api.RemoveProject204Response{}, h.Engine.Removal.RemoveProject(ctx, c.caller(), c.project.Name)
}

func (h handlers) ListWorkflows(ctx context.Context, _ api.ListWorkflowsRequestObject) (api.ListWorkflowsResponseObject, error) {
	workflows, err := h.Engine.Authoring.Workflows(ctx, callOf(ctx).project)
	return api.ListWorkflows200JSONResponse(workflows), err
}

func (h handlers) GetWorkflow(ctx context.Context, r api.GetWorkflowRequestObject) (api.GetWorkflowResponseObject, error) {
	workflow, err := h.Engine.Authoring.Workflow(ctx, callOf(ctx).project, r.Workflow)
	return api.GetWorkflow200JSONResponse(workflow), err
}

func (h handlers) ValidateProject(ctx context.Context, r api.ValidateProjectRequestObject) (api.ValidateProjectResponseObject, error) {
	project, err := h.Engine.Projects.AtTip(ctx, callOf(ctx).project)
	if err != nil {
		return nil, err
	}
	result, err := project.Validate(r.Params.Workflow)
	if err != nil {
		return nil, err
	}
	return api.ValidateProject200JSONResponse(*result), nil
}
