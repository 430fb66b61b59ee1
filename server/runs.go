package server

import (
	"context"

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
	request := launch.Request{Workflow: r.Workflow, Inputs: r.Body.Inputs, Mode: r.Body.Mode, Ref: r.Body.Ref, Key: key, Meta: r.Body.Meta}
	request.NoReuse = r.Body.NoReuse
	run, isNew, err := h.Engine.Launch.Submit(ctx, c.caller(), c.project, request)
	if err != nil {
		return nil, err
	}
	if isNew {
		return api.StartRun201JSONResponse(run), nil
	}
	return api.StartRun200JSONResponse(run), nil
}

func (h handlers) ListRuns(ctx context.Context, r api.ListRunsRequestObject) (api.ListRunsResponseObject, error) {
	p := r.Params
	paths, after, err := callOf(ctx).listRange(p.Project, p.Cursor)
	if err != nil {
		return nil, err
	}
	found, err := h.Engine.Runs.List(ctx, store.Filter{
		Projects: paths,
		Workflow: p.Workflow,
		Status:   p.Status,
		Search:   p.Search,
		Called:   p.Called,
		After:    after,
		Limit:    oneMore(p.Limit),
	})
	if err != nil {
		return nil, err
	}
	found, next := page(found, p.Limit, func(last runs.Overview) string {
		return cursorAt(store.Position{Millis: last.StartedAt.UnixMilli(), ID: last.ID})
	})
	return api.ListRuns200JSONResponse{Items: found, Next: next}, nil
}

// oneRun turns the result of reading a run into an answer.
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
	cursor, err := h.Engine.Runs.Cursor(ctx, callOf(ctx).run.ID)
	return api.GetPulse200JSONResponse(cursor), err
}

func (h handlers) CancelRun(ctx context.Context, r api.CancelRunRequestObject) (api.CancelRunResponseObject, error) {
	c := callOf(ctx)
	if err := h.Engine.Control.Cancel(ctx, c.run.ID, c.credential.Person, r.Body.Reason); err != nil {
		return nil, err
	}
	run, err := oneRun(h.Engine.Runs.Get(ctx, c.run.ID))
	return api.CancelRun200JSONResponse{OneRunJSONResponse: run}, err
}

func (h handlers) PauseRun(ctx context.Context, _ api.PauseRunRequestObject) (api.PauseRunResponseObject, error) {
	c := callOf(ctx)
	if err := h.Engine.Control.Pause(ctx, c.run.Lease.Root, c.credential.Person); err != nil {
		return nil, err
	}
	run, err := oneRun(h.Engine.Runs.Get(ctx, c.run.Lease.Root))
	return api.PauseRun200JSONResponse{OneRunJSONResponse: run}, err
}

func (h handlers) ResumeRun(ctx context.Context, r api.ResumeRunRequestObject) (api.ResumeRunResponseObject, error) {
	c := callOf(ctx)
	if err := h.Engine.Control.Resume(ctx, c.run.Lease.Root, c.credential.Person, r.Params.From); err != nil {
		return nil, err
	}
	run, err := oneRun(h.Engine.Runs.Get(ctx, c.run.Lease.Root))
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
	r.Body.Actor = c.credential.Person
	r.Body.ByAdmin = c.caller().Grants.Allow(access.Admin, project.Name)
	atTip := func(string) (*projects.Project, error) { return h.Engine.Projects.AtTip(ctx, project) }
	run, err := h.Engine.Launch.Rewind(ctx, c.run.ID, *r.Body, atTip)
	if err != nil {
		return nil, err
	}
	run.ProjectName = project.Name
	return api.RewindRun201JSONResponse(run), nil
}
