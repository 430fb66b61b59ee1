package remote

import (
	"context"

	"sluice/engine/diffs"
	"sluice/engine/flow"
	"sluice/engine/runs"
	"sluice/engine/store"
	"sluice/server/api"
)

// Requests is the engine's, with a project's name in place of its path.
func (c *Client) Requests(ctx context.Context, filter store.RequestFilter) ([]store.OpenRequest, error) {
	params := &api.ListRequestsParams{Project: first(filter.Projects), Limit: largestPage}
	for requests := []store.OpenRequest{}; ; {
		page, err := read[api.RequestPage](c.api.ListRequests(ctx, params))
		for _, item := range page.Items {
			requests = append(requests, item.Request)
		}
		if params.Cursor = page.Next; err != nil || page.Next == "" {
			return requests, err
		}
	}
}

// FindRequest is the engine's.
func (c *Client) FindRequest(ctx context.Context, prefix string) (store.OpenRequest, error) {
	if prefix == "" {
		return store.OpenRequest{}, runs.UnknownID(prefix)
	}
	item, err := read[api.InboxItem](c.api.GetRequest(ctx, prefix))
	return item.Request, err
}

// RequestDiff is the engine's.
func (c *Client) RequestDiff(ctx context.Context, request store.OpenRequest, limit int) (diffs.Diff, error) {
	return read[diffs.Diff](c.api.GetRequestDiff(ctx, request.ID, &api.GetRequestDiffParams{Bytes: limit}))
}

// Decide is the engine's.
func (c *Client) Decide(ctx context.Context, request store.OpenRequest, decision flow.Decision) (flow.RequestState, error) {
	decided, err := read[api.Decided](c.api.Decide(ctx, request.ID, api.Decision{Choice: decision.Choice, Comment: decision.Comment}))
	return decided.State, err
}
