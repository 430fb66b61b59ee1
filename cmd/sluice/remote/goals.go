package remote

import (
	"context"
	"net/http"

	"sluice/engine/auth/access"
	"sluice/engine/goals"
	"sluice/engine/goals/backlog"
	"sluice/server/api"
)

// Goals stands in for goals.Service.
type Goals service

// Add adds a goal, or returns the earlier goal with the same key.
func (s Goals) Add(ctx context.Context, _ access.Caller, project string, wanted goals.AddRequest) (*goals.Page, bool, error) {
	if err := wanted.CheckEncoding(); err != nil {
		return nil, false, err
	}
	response, err := s.api.AddGoal(ctx, project, wanted, keyInBody(wanted.Key))
	page, err := read[*goals.Page](response, err)
	if err != nil {
		return nil, false, err
	}
	return page, isCreated(response, wanted.Key), nil
}

// List returns one page of goals.
func (s Goals) List(ctx context.Context, _ access.Caller, q goals.Query) (goals.List, error) {
	return read[goals.List](s.api.ListGoals(ctx, &api.ListGoalsParams{
		Project:  onlyProject(q.Projects),
		State:    q.State,
		Feature:  q.Feature,
		Workflow: q.Workflow,
		Search:   q.Search,
		Cursor:   q.Cursor,
		Limit:    q.Limit,
	}))
}

// Get returns a goal with its rounds.
func (s Goals) Get(ctx context.Context, _ access.Caller, name string) (*goals.Page, error) {
	return onGoal(name, func() (*http.Response, error) { return s.api.GetGoal(ctx, name) })
}

// Change edits a goal.
func (s Goals) Change(ctx context.Context, _ access.Caller, name string, change goals.Edit) (*goals.Page, error) {
	if err := change.CheckEncoding(); err != nil {
		return nil, err
	}
	return onGoal(name, func() (*http.Response, error) { return s.api.ChangeGoal(ctx, name, change) })
}

// Move moves a goal to another state.
func (s Goals) Move(ctx context.Context, _ access.Caller, name string, move goals.Move) (*goals.Page, error) {
	return onGoal(name, func() (*http.Response, error) { return s.api.MoveGoal(ctx, name, move) })
}

// Split starts a run that proposes smaller goals.
func (s Goals) Split(ctx context.Context, _ access.Caller, name, guidance string) (*goals.Page, error) {
	return onGoal(name, func() (*http.Response, error) { return s.api.SplitGoal(ctx, name, api.SplitWish{Comment: guidance}) })
}

// ChangeMany edits or moves several goals.
func (s Goals) ChangeMany(ctx context.Context, _ access.Caller, bulk goals.BulkChange) ([]goals.Result, error) {
	if err := bulk.Set.CheckEncoding(); err != nil {
		return nil, err
	}
	return read[[]goals.Result](s.api.ChangeGoals(ctx, bulk))
}

// CancelMany cancels several goals.
func (s Goals) CancelMany(ctx context.Context, _ access.Caller, bulk goals.BulkCancel) ([]goals.Result, error) {
	return read[[]goals.Result](s.api.CancelGoals(ctx, bulk))
}

// onGoal makes a call about one goal. A name that is no goal's id is refused first, so that it never gets into a URL's path.
func onGoal(name string, call func() (*http.Response, error)) (*goals.Page, error) {
	if _, err := backlog.ParseID(name); err != nil {
		return nil, goals.UnknownID(name)
	}
	return read[*goals.Page](call())
}
