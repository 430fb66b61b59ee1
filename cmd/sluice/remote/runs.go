package remote

import (
	"context"
	"strconv"

	"sluice/engine/flow"
	"sluice/engine/runs"
	"sluice/engine/store"
	"sluice/server/api"
)

// Runs stands in for runs.Service.
type Runs service

func (s Runs) cursor(ctx context.Context, id string) (runs.RunCursor, error) {
	if id == "" {
		return runs.RunCursor{}, runs.UnknownID(id)
	}
	return read[runs.RunCursor](s.api.GetPulse(ctx, id))
}

// Find returns the id of the run whose id starts with a prefix.
func (s Runs) Find(ctx context.Context, prefix string) (string, error) {
	cursor, err := s.cursor(ctx, prefix)
	return cursor.ID, err
}

// RootOf returns the id of the outermost run that has called a run.
func (s Runs) RootOf(ctx context.Context, id string) (string, error) {
	cursor, err := s.cursor(ctx, id)
	return cursor.Root, err
}

// Get returns a run with its nodes.
func (s Runs) Get(ctx context.Context, id string) (*runs.Run, error) {
	return read[*runs.Run](s.api.GetRun(ctx, id, nil))
}

// List returns the runs that match a filter, from as many pages as it takes.
func (s Runs) List(ctx context.Context, filter store.Filter) ([]runs.Overview, error) {
	params := &api.ListRunsParams{
		Project:  onlyProject(filter.Projects),
		Workflow: filter.Workflow,
		Status:   filter.Status,
		Search:   filter.Search,
		Called:   filter.Called,
		Limit:    largestPage,
	}
	found := []runs.Overview{}
	for {
		if filter.Limit > 0 {
			params.Limit = min(largestPage, filter.Limit-len(found))
		}
		page, err := read[api.RunPage](s.api.ListRuns(ctx, params))
		if err != nil {
			return nil, err
		}
		found = append(found, page.Items...)
		if page.Next == "" || len(found) == filter.Limit {
			return found, nil
		}
		params.Cursor = page.Next
	}
}

func (s Runs) eventPage(ctx context.Context, id string, filter store.EventFilter) ([]flow.Event, error) {
	return retryWhileUnreachable(ctx, func() ([]flow.Event, error) {
		return read[[]flow.Event](s.api.ListEvents(ctx, id, &api.ListEventsParams{After: filter.After, Type: filter.Types}))
	})
}

// Events passes each of a run's events to visit.
func (s Runs) Events(ctx context.Context, id string, filter store.EventFilter, visit func(flow.Event) error) error {
	return runs.Feed{Events: s.eventPage}.Each(ctx, id, filter, visit)
}

// Watch returns a watcher that sits out a restart of the server.
func (s Runs) Watch(_ context.Context, id string, types ...string) (*runs.Watcher, error) {
	cursor := func(ctx context.Context) (runs.RunCursor, error) {
		return retryWhileUnreachable(ctx, func() (runs.RunCursor, error) { return s.cursor(ctx, id) })
	}
	return runs.NewWatcher(runs.Feed{Events: s.eventPage, Cursor: cursor}, id, types...), nil
}

// FailedLogs lists the logs of a run's failed steps.
func (s Runs) FailedLogs(ctx context.Context, id string) ([]runs.Log, error) {
	return read[[]runs.Log](s.api.ListLogs(ctx, id, &api.ListLogsParams{Failed: true}))
}

// OpenLog streams a part of a log.
func (s Runs) OpenLog(ctx context.Context, log runs.Log, offset, length int64) (*runs.Content, error) {
	response, err := s.api.GetLog(ctx, log.Run, log.Step, &api.GetLogParams{Offset: offset, Length: length, Service: log.Service})
	if err := check(response, err); err != nil {
		return nil, err
	}
	size, _ := strconv.ParseInt(response.Header.Get("Log-Size"), 10, 64) // Nothing depends on it.
	return &runs.Content{Reader: response.Body, Closer: response.Body, Length: response.ContentLength, Size: size}, nil
}

// Artifacts lists the files that a run kept, each with the address to fetch it from.
func (s Runs) Artifacts(ctx context.Context, id string) ([]runs.Artifact, error) {
	artifacts, err := read[[]runs.Artifact](s.api.ListArtifacts(ctx, id))
	if err != nil {
		return nil, err
	}
	for i, kept := range artifacts {
		request, err := api.NewGetArtifactRequest(s.api.Server, kept.Run, kept.Step, &api.GetArtifactParams{Path: kept.Path})
		if err != nil {
			return nil, err
		}
		artifacts[i].File = request.URL.String()
	}
	return artifacts, nil
}

// TestResults lists a run's tests.
func (s Runs) TestResults(ctx context.Context, id string, filter runs.TestFilter) ([]flow.TestResult, error) {
	params := &api.ListTestResultsParams{Status: filter.Status, Search: filter.Search, Limit: filter.Limit}
	return read[[]flow.TestResult](s.api.ListTestResults(ctx, id, params))
}

// FlakyTests lists a project's flaky tests.
func (s Runs) FlakyTests(ctx context.Context, project string) ([]runs.FlakyTest, error) {
	return read[[]runs.FlakyTest](s.api.ListFlakyTests(ctx, project))
}

// Snapshots lists a run's snapshots.
func (s Runs) Snapshots(ctx context.Context, id string) ([]runs.Snapshot, error) {
	return read[[]runs.Snapshot](s.api.ListSnapshots(ctx, id))
}

// Report returns a run's report.
func (s Runs) Report(ctx context.Context, id string) (*runs.Report, error) {
	return read[*runs.Report](s.api.GetReport(ctx, id))
}

// Requests returns all the open requests that match a filter.
func (s Runs) Requests(ctx context.Context, filter store.RequestFilter) ([]flow.OpenRequest, error) {
	params := &api.ListRequestsParams{Project: onlyProject(filter.Projects), Limit: largestPage}
	requests := []flow.OpenRequest{}
	for {
		page, err := read[api.RequestPage](s.api.ListRequests(ctx, params))
		if err != nil {
			return nil, err
		}
		for _, item := range page.Items {
			requests = append(requests, item.Request)
		}
		if page.Next == "" {
			return requests, nil
		}
		params.Cursor = page.Next
	}
}

// FindRequest returns an open request, by the start of its id or of its run's id.
func (s Runs) FindRequest(ctx context.Context, prefix string) (flow.OpenRequest, error) {
	if prefix == "" {
		return flow.OpenRequest{}, runs.UnknownID(prefix)
	}
	item, err := read[api.InboxItem](s.api.GetRequest(ctx, prefix))
	return item.Request, err
}

// Receipts lists a run's signed receipts.
func (s Runs) Receipts(ctx context.Context, id string) ([]runs.SignedReceipt, error) {
	return read[[]runs.SignedReceipt](s.api.ListReceipts(ctx, id))
}

// MergeQueue lists the changes that wait to be merged.
func (s Runs) MergeQueue(ctx context.Context, project string) ([]runs.QueuedMerge, error) {
	return read[[]runs.QueuedMerge](s.api.ListQueue(ctx, project))
}
