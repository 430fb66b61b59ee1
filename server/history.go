package server

import (
	"cmp"
	"context"

	"sluice/engine/store"
	"sluice/server/api"
)

const defaultPatchBytes = 1 << 20

func values[T any](pointers []*T) []T {
	all := make([]T, len(pointers))
	for i, pointer := range pointers {
		all[i] = *pointer
	}
	return all
}

func (h handlers) GetGraph(ctx context.Context, _ api.GetGraphRequestObject) (api.GetGraphResponseObject, error) {
	graph, err := h.Engine.Runs.Graph(ctx, callOf(ctx).run.ID)
	if err != nil {
		return nil, err
	}
	return api.GetGraph200JSONResponse(*graph), nil
}

func (h handlers) ListVisits(ctx context.Context, r api.ListVisitsRequestObject) (api.ListVisitsResponseObject, error) {
	visits, err := h.Engine.Runs.Visits(ctx, callOf(ctx).run.ID, r.Node, r.Params.At)
	return api.ListVisits200JSONResponse(values(visits)), err
}

func (h handlers) GetTimeline(ctx context.Context, _ api.GetTimelineRequestObject) (api.GetTimelineResponseObject, error) {
	spans, err := h.Engine.Runs.Timeline(ctx, callOf(ctx).run.ID)
	return api.GetTimeline200JSONResponse(values(spans)), err
}

func (h handlers) ListEvents(ctx context.Context, r api.ListEventsRequestObject) (api.ListEventsResponseObject, error) {
	events, err := h.Engine.Runs.EventPage(ctx, callOf(ctx).run.ID, store.EventFilter{After: r.Params.After, Types: r.Params.Type})
	return api.ListEvents200JSONResponse(events), err
}

func (h handlers) ListSnapshots(ctx context.Context, _ api.ListSnapshotsRequestObject) (api.ListSnapshotsResponseObject, error) {
	snapshots, err := h.Engine.Runs.Snapshots(ctx, callOf(ctx).run.ID)
	return api.ListSnapshots200JSONResponse(snapshots), err
}

func (h handlers) GetRunDiff(ctx context.Context, r api.GetRunDiffRequestObject) (api.GetRunDiffResponseObject, error) {
	diff, err := h.Engine.Diffs.OfRun(ctx, callOf(ctx).run.ID, r.Params.Step, cmp.Or(r.Params.Bytes, defaultPatchBytes))
	return api.GetRunDiff200JSONResponse{OneDiffJSONResponse: api.OneDiffJSONResponse(diff)}, err
}

func (h handlers) GetReport(ctx context.Context, _ api.GetReportRequestObject) (api.GetReportResponseObject, error) {
	report, err := h.Engine.Runs.Report(ctx, callOf(ctx).run.ID)
	if err != nil {
		return nil, err
	}
	return api.GetReport200JSONResponse(*report), nil
}
