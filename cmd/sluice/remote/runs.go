package remote

import (
	"context"
	"strconv"

	"sluice/engine/flow"
	"sluice/engine/launch"
	"sluice/engine/projects"
	"sluice/engine/runs"
	"sluice/engine/store"
	"sluice/server/api"
)

const largestPage = 500

func first(projects []string) string { return append(projects, "")[0] }

// Start starts a run of a project's workflow, or returns the earlier one with its key.
func (c *Client) Start(ctx context.Context, project string, start launch.Request) (run runs.Overview, isNew bool, err error) {
	body := api.NewRun{Inputs: start.Inputs, Mode: start.Mode, Ref: start.Ref, Meta: start.Meta, Key: start.Key}
	response, err := c.api.StartRun(ctx, project, start.Workflow, nil, body, keyInBody(start.Key))
	run, err = read[runs.Overview](response, err)
	return run, err == nil && isCreated(response, start.Key), err
}

func (c *Client) pulse(ctx context.Context, id string) (runs.RunCursor, error) {
	if id == "" {
		return runs.RunCursor{}, runs.UnknownID(id)
	}
	return read[runs.RunCursor](c.api.GetPulse(ctx, id))
}

// FindRun is the engine's.
func (c *Client) FindRun(ctx context.Context, prefix string) (string, error) {
	pulse, err := c.pulse(ctx, prefix)
	return pulse.ID, err
}

// RootOf is the engine's.
func (c *Client) RootOf(ctx context.Context, id string) (string, error) {
	pulse, err := c.pulse(ctx, id)
	return pulse.Root, err
}

// Run is the engine's.
func (c *Client) Run(ctx context.Context, id string) (*runs.Run, error) {
	return read[*runs.Run](c.api.GetRun(ctx, id, nil))
}

// Runs is the engine's, with a project's name in place of its path.
func (c *Client) Runs(ctx context.Context, filter store.Filter) ([]runs.Overview, error) {
	params := &api.ListRunsParams{Project: first(filter.Projects), Workflow: filter.Workflow, Status: filter.Status, Search: filter.Search, Called: filter.Called}
	for runs := []runs.Overview{}; ; {
		if params.Limit = largestPage; filter.Limit > 0 {
			params.Limit = min(largestPage, filter.Limit-len(runs))
		}
		page, err := read[api.RunPage](c.api.ListRuns(ctx, params))
		if runs, params.Cursor = append(runs, page.Items...), page.Next; err != nil || page.Next == "" || len(runs) == filter.Limit {
			return runs, err
		}
	}
}

// Cancel is the engine's.
func (c *Client) Cancel(ctx context.Context, id, _, reason string) error {
	return done(c.api.CancelRun(ctx, id, api.Cancellation{Reason: reason}))
}

// Pause is the engine's.
func (c *Client) Pause(ctx context.Context, root, _ string) error {
	return done(c.api.PauseRun(ctx, root))
}

// Resume is the engine's.
func (c *Client) Resume(ctx context.Context, root, _, from string) error {
	return done(c.api.ResumeRun(ctx, root, &api.ResumeRunParams{From: from}))
}

func (c *Client) events(ctx context.Context, id string, filter store.EventFilter) ([]flow.Event, error) {
	return patiently(ctx, func() ([]flow.Event, error) {
		return read[[]flow.Event](c.api.ListEvents(ctx, id, &api.ListEventsParams{After: filter.After, Type: filter.Types}))
	})
}

// Events is the engine's.
func (c *Client) Events(ctx context.Context, id string, filter store.EventFilter, visit func(flow.Event) error) error {
	return runs.Feed{Events: c.events}.Each(ctx, id, filter, visit)
}

// Watch is the engine's.
func (c *Client) Watch(_ context.Context, id string, types ...string) (*runs.Watcher, error) {
	pulse := func(ctx context.Context) (runs.RunCursor, error) {
		return patiently(ctx, func() (runs.RunCursor, error) { return c.pulse(ctx, id) })
	}
	return runs.NewWatcher(runs.Feed{Events: c.events, Cursor: pulse}, id, types...), nil
}

// FailedLogs is the engine's.
func (c *Client) FailedLogs(ctx context.Context, id string) ([]runs.Log, error) {
	return read[[]runs.Log](c.api.ListLogs(ctx, id, &api.ListLogsParams{Failed: true}))
}

// OpenLog is the engine's.
func (c *Client) OpenLog(ctx context.Context, log runs.Log, offset, length int64) (*runs.Content, error) {
	response, err := c.api.GetLog(ctx, log.Run, log.Step, &api.GetLogParams{Offset: offset, Length: length})
	if err := check(response, err); err != nil {
		return nil, err
	}
	size, _ := strconv.ParseInt(response.Header.Get("Log-Size"), 10, 64) // Nothing depends on it.
	return &runs.Content{Reader: response.Body, Closer: response.Body, Length: response.ContentLength, Size: size}, nil
}

// Artifacts is the engine's, with each file as the address to fetch it from.
func (c *Client) Artifacts(ctx context.Context, id string) ([]runs.Artifact, error) {
	artifacts, err := read[[]runs.Artifact](c.api.ListArtifacts(ctx, id))
	for i, kept := range artifacts {
		request, err := api.NewGetArtifactRequest(c.api.Server, kept.Run, kept.Step, &api.GetArtifactParams{Path: kept.Path})
		if err != nil {
			return nil, err
		}
		artifacts[i].File = request.URL.String()
	}
	return artifacts, err
}

// Snapshots is the engine's.
func (c *Client) Snapshots(ctx context.Context, id string) ([]runs.Snapshot, error) {
	return read[[]runs.Snapshot](c.api.ListSnapshots(ctx, id))
}

// Report is the engine's.
func (c *Client) Report(ctx context.Context, id string) (*runs.Report, error) {
	return read[*runs.Report](c.api.GetReport(ctx, id))
}

// Rewind is the engine's. The newer workflow is the tracked branch's.
func (c *Client) Rewind(ctx context.Context, id string, wanted launch.RewindRequest, _ func(string) (*projects.Project, error)) (runs.Overview, error) {
	if err := (launch.Request{Inputs: wanted.Inputs, Key: wanted.Key}).CheckTexts(); err != nil {
		return runs.Overview{}, err
	}
	return read[runs.Overview](c.api.RewindRun(ctx, id, wanted, keyInBody(wanted.Key)))
}
