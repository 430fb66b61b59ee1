package remote

import (
	"context"
	"strconv"

	"sluice/engine"
	"sluice/engine/flow"
	"sluice/engine/store"
	"sluice/server/api"
)

const largestPage = 500

func first(projects []string) string { return append(projects, "")[0] }

// Start starts a run of a project's workflow, or returns the earlier one with its key.
func (c *Client) Start(ctx context.Context, project string, start engine.Start) (run engine.RunSummary, isNew bool, err error) {
	body := api.NewRun{Inputs: start.Inputs, Mode: start.Mode, Ref: start.Ref, Meta: start.Meta, Key: start.Key}
	response, err := c.api.StartRun(ctx, project, start.Workflow, nil, body, keyInBody(start.Key))
	run, err = read[engine.RunSummary](response, err)
	return run, err == nil && isCreated(response, start.Key), err
}

func (c *Client) pulse(ctx context.Context, id string) (engine.Pulse, error) {
	if id == "" {
		return engine.Pulse{}, engine.Unknown(id)
	}
	return read[engine.Pulse](c.api.GetPulse(ctx, id))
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
func (c *Client) Run(ctx context.Context, id string) (*engine.Run, error) {
	return read[*engine.Run](c.api.GetRun(ctx, id, nil))
}

// Runs is the engine's, with a project's name in place of its path.
func (c *Client) Runs(ctx context.Context, filter store.Filter) ([]engine.RunSummary, error) {
	params := &api.ListRunsParams{Project: first(filter.Projects), Workflow: filter.Workflow, Status: filter.Status, Search: filter.Search, Called: filter.Called}
	for runs := []engine.RunSummary{}; ; {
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
	return engine.Feed{Events: c.events}.Each(ctx, id, filter, visit)
}

// Watch is the engine's.
func (c *Client) Watch(_ context.Context, id string, types ...string) (*engine.Watcher, error) {
	pulse := func(ctx context.Context) (engine.Pulse, error) {
		return patiently(ctx, func() (engine.Pulse, error) { return c.pulse(ctx, id) })
	}
	return engine.NewWatcher(engine.Feed{Events: c.events, Pulse: pulse}, id, types...), nil
}

// FailedLogs is the engine's.
func (c *Client) FailedLogs(ctx context.Context, id string) ([]engine.Log, error) {
	return read[[]engine.Log](c.api.ListLogs(ctx, id, &api.ListLogsParams{Failed: true}))
}

// OpenLog is the engine's.
func (c *Client) OpenLog(ctx context.Context, log engine.Log, offset, length int64) (*engine.Content, error) {
	response, err := c.api.GetLog(ctx, log.Run, log.Step, &api.GetLogParams{Offset: offset, Length: length})
	if err := check(response, err); err != nil {
		return nil, err
	}
	size, _ := strconv.ParseInt(response.Header.Get("Log-Size"), 10, 64) // Nothing depends on it.
	return &engine.Content{Reader: response.Body, Closer: response.Body, Length: response.ContentLength, Size: size}, nil
}

// Artifacts is the engine's, with each file as the address to fetch it from.
func (c *Client) Artifacts(ctx context.Context, id string) ([]engine.Artifact, error) {
	artifacts, err := read[[]engine.Artifact](c.api.ListArtifacts(ctx, id))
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
func (c *Client) Snapshots(ctx context.Context, id string) ([]engine.Snapshot, error) {
	return read[[]engine.Snapshot](c.api.ListSnapshots(ctx, id))
}

// Report is the engine's.
func (c *Client) Report(ctx context.Context, id string) (*engine.Report, error) {
	return read[*engine.Report](c.api.GetReport(ctx, id))
}

// Rewind is the engine's. The newer workflow is the tracked branch's.
func (c *Client) Rewind(ctx context.Context, id string, wanted engine.Rewind, _ func(string) (*engine.Project, error)) (engine.RunSummary, error) {
	if err := (engine.Start{Inputs: wanted.Inputs, Key: wanted.Key}).CheckTexts(); err != nil {
		return engine.RunSummary{}, err
	}
	return read[engine.RunSummary](c.api.RewindRun(ctx, id, wanted, keyInBody(wanted.Key)))
}
