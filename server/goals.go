package server

import (
	"context"

	"sluice/engine/goals"
	"sluice/server/api"
)

func (h handlers) GetBoard(ctx context.Context, r api.GetBoardRequestObject) (api.GetBoardResponseObject, error) {
	c := callOf(ctx)
	p := r.Params
	paths, err := c.scope(p.Project)
	if err != nil {
		return nil, err
	}
	query := goals.Query{Projects: paths, Feature: p.Feature, Workflow: p.Workflow, Search: p.Search, Limit: p.Limit}
	board, err := h.Engine.Goals.Board(ctx, c.caller(), query)
	return api.GetBoard200JSONResponse(board), err
}

func (h handlers) ListGoals(ctx context.Context, r api.ListGoalsRequestObject) (api.ListGoalsResponseObject, error) {
	c := callOf(ctx)
	p := r.Params
	paths, err := c.scope(p.Project)
	if err != nil {
		return nil, err
	}
	list, err := h.Engine.Goals.List(ctx, c.caller(), goals.Query{
		Projects: paths,
		State:    p.State,
		Feature:  p.Feature,
		Workflow: p.Workflow,
		Search:   p.Search,
		Cursor:   p.Cursor,
		Limit:    p.Limit,
	})
	return api.ListGoals200JSONResponse(list), err
}

func (h handlers) AddGoal(ctx context.Context, r api.AddGoalRequestObject) (api.AddGoalResponseObject, error) {
	c := callOf(ctx)
	key, err := keyOf(ctx, r.Body.Key)
	if err != nil {
		return nil, err
	}
	r.Body.Key = key
	page, isNew, err := h.Engine.Goals.Add(ctx, c.caller(), c.project.Path, *r.Body)
	if err != nil {
		return nil, err
	}
	if isNew {
		return api.AddGoal201JSONResponse(*page), nil
	}
	return api.AddGoal200JSONResponse(*page), nil
}

// For the operations below, the engine checks the caller's role in the goal's project. It must do so for each goal of a batch anyway.

func (h handlers) GetGoal(ctx context.Context, r api.GetGoalRequestObject) (api.GetGoalResponseObject, error) {
	page, err := h.Engine.Goals.Get(ctx, callOf(ctx).caller(), r.Goal)
	if err != nil {
		return nil, err
	}
	return api.GetGoal200JSONResponse(*page), nil
}

func (h handlers) ChangeGoal(ctx context.Context, r api.ChangeGoalRequestObject) (api.ChangeGoalResponseObject, error) {
	page, err := h.Engine.Goals.Change(ctx, callOf(ctx).caller(), r.Goal, *r.Body)
	if err != nil {
		return nil, err
	}
	return api.ChangeGoal200JSONResponse(*page), nil
}

func (h handlers) MoveGoal(ctx context.Context, r api.MoveGoalRequestObject) (api.MoveGoalResponseObject, error) {
	page, err := h.Engine.Goals.Move(ctx, callOf(ctx).caller(), r.Goal, *r.Body)
	if err != nil {
		return nil, err
	}
	return api.MoveGoal200JSONResponse(*page), nil
}

func (h handlers) SplitGoal(ctx context.Context, r api.SplitGoalRequestObject) (api.SplitGoalResponseObject, error) {
	page, err := h.Engine.Goals.Split(ctx, callOf(ctx).caller(), r.Goal, r.Body.Comment)
	if err != nil {
		return nil, err
	}
	return api.SplitGoal200JSONResponse(*page), nil
}

func (h handlers) ChangeGoals(ctx context.Context, r api.ChangeGoalsRequestObject) (api.ChangeGoalsResponseObject, error) {
	results, err := h.Engine.Goals.ChangeMany(ctx, callOf(ctx).caller(), *r.Body)
	return api.ChangeGoals200JSONResponse(results), err
}

func (h handlers) CancelGoals(ctx context.Context, r api.CancelGoalsRequestObject) (api.CancelGoalsResponseObject, error) {
	results, err := h.Engine.Goals.CancelMany(ctx, callOf(ctx).caller(), *r.Body)
	return api.CancelGoals200JSONResponse(results), err
}
