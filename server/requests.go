package server

import (
	"cmp"
	"context"

	"sluice/engine/auth/access"
	"sluice/engine/flow"
	"sluice/engine/store"
	"sluice/server/api"
)

func (c *call) decision(choice flow.Choice, comment string) flow.Decision {
	return flow.Decision{Choice: choice, Actor: c.credential.Person, Groups: c.credential.Groups, Comment: comment}
}

func (c *call) inboxItem(request flow.OpenRequest) api.InboxItem {
	project := c.registry.NameOf(request.Project)
	item := api.InboxItem{
		Request:   request,
		Project:   cmp.Or(project, request.Project),
		StartedBy: request.StartedBy,
		WaitsFor:  request.WaitsFor(),
	}
	for _, choice := range request.Choices {
		option := api.Option{Choice: choice, Meaning: request.Meaning(choice), Refusal: request.Excludes(c.decision(choice, ""))}
		if !c.credential.Grants.Allow(access.Operator, project) {
			option.Refusal = "deciding takes the role operator"
		}
		item.Options = append(item.Options, option)
	}
	return item
}

func (h handlers) ListRequests(ctx context.Context, r api.ListRequestsRequestObject) (api.ListRequestsResponseObject, error) {
	c := callOf(ctx)
	p := r.Params
	paths, after, err := c.listRange(p.Project, p.Cursor)
	if err != nil {
		return nil, err
	}
	if p.Run != "" {
		if err := h.locate(c, p.Run); err != nil {
			return nil, err
		}
	}
	filter := store.RequestFilter{Projects: paths, Run: c.run.ID, After: after, Limit: oneMore(p.Limit)}
	requests, err := h.Engine.Runs.Requests(ctx, filter)
	if err != nil {
		return nil, err
	}
	total, err := h.Engine.Runs.CountRequests(ctx, filter)
	if err != nil {
		return nil, err
	}
	requests, next := page(requests, p.Limit, func(last flow.OpenRequest) string { return cursorAt(store.PositionOf(last)) })
	items := make([]api.InboxItem, len(requests))
	for i, request := range requests {
		items[i] = c.inboxItem(request)
	}
	return api.ListRequests200JSONResponse{Items: items, Total: int(total), Next: next}, nil
}

func (h handlers) GetRequest(ctx context.Context, _ api.GetRequestRequestObject) (api.GetRequestResponseObject, error) {
	c := callOf(ctx)
	request, err := h.Engine.Runs.FindRequest(ctx, c.request)
	if err != nil {
		return nil, err
	}
	return api.GetRequest200JSONResponse(c.inboxItem(request)), nil
}

func (h handlers) GetRequestDiff(ctx context.Context, r api.GetRequestDiffRequestObject) (api.GetRequestDiffResponseObject, error) {
	request, err := h.Engine.Runs.FindRequest(ctx, callOf(ctx).request)
	if err != nil {
		return nil, err
	}
	diff, err := h.Engine.Diffs.OfRequest(ctx, request, cmp.Or(r.Params.Bytes, defaultPatchBytes))
	return api.GetRequestDiff200JSONResponse{OneDiffJSONResponse: api.OneDiffJSONResponse(diff)}, err
}

func (h handlers) Decide(ctx context.Context, r api.DecideRequestObject) (api.DecideResponseObject, error) {
	c := callOf(ctx)
	request, err := h.Engine.Runs.FindRequest(ctx, c.request)
	if err != nil {
		return nil, err
	}
	decision := c.decision(r.Body.Choice, r.Body.Comment)
	decision.Outputs = r.Body.Outputs
	state, err := h.Engine.Control.Decide(ctx, request, decision)
	return api.Decide200JSONResponse{Request: request.ID, State: state}, err
}
