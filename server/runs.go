package server

import (
	"context"
	"errors"

	"sluice/engine/auth/access"
	"sluice/engine/errs"
	"sluice/engine/launch"
	"sluice/engine/projects"
	"sluice/engine/runs"
	"sluice/engine/store"
	"sluice/server/api"
)

func (h handlers) StartRun(ctx context.Context, r api.StartRunRequestObject) (api.StartRunResponseObject, error) {
	key, err := keyOf(ctx, r.Body.Key)
	if err != nil {
		return nil, err
	}
	c := callOf(ctx)
	run, isNew, err := h.Engine.Launch.Submit(ctx, c.caller(), c.project, launch.Request{Workflow: r.Workflow, Inputs: r.Body.Inputs, Mode: r.Body.Mode, Ref: r.Body.Ref, Key: key, Meta: r.Body.Meta})
	if isNew {
		return api.StartRun201JSONResponse(run), err
	}
	return api.StartRun200JSONResponse(run), err
}

func (h handlers) ListRuns(ctx context.Context, r api.ListRunsRequestObject) (api.ListRunsResponseObject, error) {
	p := r.Params
	projects, scopeErr := callOf(ctx).scope(p.Project)
	after, cursorErr := positionOf(p.Cursor)
	if err := errors.Join(scopeErr, cursorErr); err != nil {
		return nil, err
	}
	found, err := h.Engine.Runs.List(ctx, store.Filter{Projects: projects, Workflow: p.Workflow, Status: p.Status, Search: p.Search, Called: p.Called, After: after, Limit: oneMore(p.Limit)})
	found, next := page(found, p.Limit, func(last runs.Overview) string {
		return cursorAt(store.Position{Millis: last.StartedAt.UnixMilli(), ID: last.ID})
	})
	return api.ListRuns200JSONResponse{Items: found, Next: next}, err
}

// runAfter answers with a run, once an operation on it has succeeded.
func (h handlers) runAfter(ctx context.Context, id string, err error) (api.OneRunJSONResponse, error) {
	if err != nil {
		return api.OneRunJSONResponse{}, err
	}
	return oneRun(h.Engine.Runs.Get(ctx, id))
}

func oneRun(run *runs.Run, err error) (api.OneRunJSONResponse, error) {
	if err != nil {
		return api.OneRunJSONResponse{}, err
	}
	return api.OneRunJSONResponse(*run), nil
}

func (h handlers) GetRun(ctx context.Context, r api.GetRunRequestObject) (api.GetRunResponseObject, error) {
	id := callOf(ctx).run.ID
	if r.Params.At > 0 {
		run, err := oneRun(h.Engine.Runs.GetAt(ctx, id, r.Params.At))
		return api.GetRun200JSONResponse{OneRunJSONResponse: run}, err
	}
	run, err := oneRun(h.Engine.Runs.Get(ctx, id))
	return api.GetRun200JSONResponse{OneRunJSONResponse: run}, err
}

func (h handlers) GetPulse(ctx context.Context, _ api.GetPulseRequestObject) (api.GetPulseResponseObject, error) {
	pulse, err := h.Engine.Runs.Cursor(ctx, callOf(ctx).run.ID)
	return api.GetPulse200JSONResponse(pulse), err
}

func (h handlers) CancelRun(ctx context.Context, r api.CancelRunRequestObject) (api.CancelRunResponseObject, error) {
	c := callOf(ctx)
	run, err := h.runAfter(ctx, c.run.ID, h.Engine.Control.Cancel(ctx, c.run.ID, c.credential.Person, r.Body.Reason))
	return api.CancelRun200JSONResponse{OneRunJSONResponse: run}, err
}

func (h handlers) PauseRun(ctx context.Context, _ api.PauseRunRequestObject) (api.PauseRunResponseObject, error) {
	c := callOf(ctx)
	run, err := h.runAfter(ctx, c.run.Lease.Root, h.Engine.Control.Pause(ctx, c.run.Lease.Root, c.credential.Person))
	return api.PauseRun200JSONResponse{OneRunJSONResponse: run}, err
}

func (h handlers) ResumeRun(ctx context.Context, r api.ResumeRunRequestObject) (api.ResumeRunResponseObject, error) {
	c := callOf(ctx)
	run, err := h.runAfter(ctx, c.run.Lease.Root, h.Engine.Control.Resume(ctx, c.run.Lease.Root, c.credential.Person, r.Params.From))
	return api.ResumeRun200JSONResponse{OneRunJSONResponse: run}, err
}

func (h handlers) RewindRun(ctx context.Context, r api.RewindRunRequestObject) (api.RewindRunResponseObject, error) {
	c := callOf(ctx)
	project, err := c.registry.Find(c.registry.NameOf(c.run.Project))
	if err != nil {
		return nil, errs.Refusal("the run's project is not registered; rewind it with the local command line")
	}
	r.Body.Key, err = keyOf(ctx, r.Body.Key)
	if err != nil {
		return nil, err
	}
	r.Body.Actor, r.Body.ByAdmin = c.credential.Person, c.caller().Grants.Allow(access.Admin, project.Name)
	run, err := h.Engine.Launch.Rewind(ctx, c.run.ID, *r.Body, func(string) (*projects.Project, error) { return h.Engine.Projects.AtTip(ctx, project) })
	run.ProjectName = project.Name
	return api.RewindRun201JSONResponse(run), err
}
