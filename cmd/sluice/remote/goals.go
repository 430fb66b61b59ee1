package remote

import (
	"context"
	"net/http"

	"sluice/engine/auth/access"
	"sluice/engine/goals"
	"sluice/engine/goals/backlog"
	"sluice/engine/limits"
	"sluice/server/api"
)

// AddGoal is the engine's, with a project's name in place of its path.
func (c *Client) AddGoal(ctx context.Context, _ access.Caller, project string, wanted goals.AddRequest) (page *goals.Page, isNew bool, err error) {
	if err := wanted.CheckEncoding(); err != nil {
		return nil, false, err
	}
	response, err := c.api.AddGoal(ctx, project, wanted, keyInBody(wanted.Key))
	page, err = read[*goals.Page](response, err)
	return page, err == nil && isCreated(response, wanted.Key), err
}

// Goals is the engine's, with a project's name in place of its path.
func (c *Client) Goals(ctx context.Context, _ access.Caller, q goals.Query) (goals.List, error) {
	return read[goals.List](c.api.ListGoals(ctx, &api.ListGoalsParams{
		Project: first(q.Projects), State: q.State, Feature: q.Feature, Workflow: q.Workflow, Search: q.Search, Cursor: q.Cursor, Limit: q.Limit,
	}))
}

// onGoal keeps what is no id out of a path.
func onGoal(name string, call func() (*http.Response, error)) (*goals.Page, error) {
	if _, err := backlog.ParseID(name); err != nil {
		return nil, goals.UnknownID(name)
	}
	return read[*goals.Page](call())
}

// Goal is the engine's.
func (c *Client) Goal(ctx context.Context, _ access.Caller, name string) (*goals.Page, error) {
	return onGoal(name, func() (*http.Response, error) { return c.api.GetGoal(ctx, name) })
}

// ChangeGoal is the engine's.
func (c *Client) ChangeGoal(ctx context.Context, _ access.Caller, name string, change goals.Edit) (*goals.Page, error) {
	if err := change.CheckEncoding(); err != nil {
		return nil, err
	}
	return onGoal(name, func() (*http.Response, error) { return c.api.ChangeGoal(ctx, name, change) })
}

// MoveGoal is the engine's.
func (c *Client) MoveGoal(ctx context.Context, _ access.Caller, name string, move goals.Move) (*goals.Page, error) {
	return onGoal(name, func() (*http.Response, error) { return c.api.MoveGoal(ctx, name, move) })
}

// SplitGoal is the engine's.
func (c *Client) SplitGoal(ctx context.Context, _ access.Caller, name, guidance string) (*goals.Page, error) {
	return onGoal(name, func() (*http.Response, error) { return c.api.SplitGoal(ctx, name, api.SplitWish{Comment: guidance}) })
}

// ChangeGoals is the engine's.
func (c *Client) ChangeGoals(ctx context.Context, _ access.Caller, bulk goals.BulkChange) ([]goals.Result, error) {
	if err := bulk.Set.CheckEncoding(); err != nil {
		return nil, err
	}
	return read[[]goals.Result](c.api.ChangeGoals(ctx, bulk))
}

// CancelGoals is the engine's.
func (c *Client) CancelGoals(ctx context.Context, _ access.Caller, bulk goals.BulkCancel) ([]goals.Result, error) {
	return read[[]goals.Result](c.api.CancelGoals(ctx, bulk))
}

// Fleet is the engine's, with a project's name in place of its path.
func (c *Client) Fleet(ctx context.Context, projects []string) (limits.Status, error) {
	return read[limits.Status](c.api.GetFleet(ctx, &api.GetFleetParams{Project: first(projects)}))
}

// SetLimit is the engine's.
func (c *Client) SetLimit(ctx context.Context, _ access.Caller, name string, most int) error {
	return done(c.api.SetLimit(ctx, api.LimitChange{Name: name, Most: most}))
}

// PauseWork is the engine's, with a project's name in place of its path.
func (c *Client) PauseWork(ctx context.Context, _ access.Caller, scope backlog.Scope, project string, paused bool) error {
	switch {
	case scope == backlog.OneProject && paused:
		return done(c.api.PauseProject(ctx, project))
	case scope == backlog.OneProject:
		return done(c.api.ResumeProject(ctx, project))
	case paused:
		return done(c.api.PauseWork(ctx, api.PauseWish{Scope: scope}))
	default:
		return done(c.api.ResumeWork(ctx, api.PauseWish{Scope: scope}))
	}
}
