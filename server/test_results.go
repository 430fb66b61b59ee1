package server

import (
	"context"

	"sluice/engine/runs"
	"sluice/server/api"
)

func (h handlers) ListTestResults(ctx context.Context, r api.ListTestResultsRequestObject) (api.ListTestResultsResponseObject, error) {
	filter := runs.TestFilter{Status: r.Params.Status, Search: r.Params.Search, Limit: r.Params.Limit}
	tests, err := h.Engine.Runs.TestResults(ctx, callOf(ctx).run.ID, filter)
	return api.ListTestResults200JSONResponse(tests), err
}

func (h handlers) ListFlakyTests(ctx context.Context, _ api.ListFlakyTestsRequestObject) (api.ListFlakyTestsResponseObject, error) {
	tests, err := h.Engine.Runs.FlakyTests(ctx, callOf(ctx).project.Path)
	return api.ListFlakyTests200JSONResponse(tests), err
}
