package goals

import (
	"context"

	"sluice/engine/auth/access"
	"sluice/engine/errs"
	"sluice/engine/goals/backlog"
	"sluice/engine/store"
	"sluice/engine/usertext"
)

// AddRequest is a request to add a goal.
type AddRequest struct {
	backlog.Patch
	// Backlog keeps it from being claimed until a person moves it.
	Backlog bool `json:"backlog,omitempty"`
	// Key makes the request idempotent within the project.
	Key string `json:"key,omitempty"`
}

// Add adds a goal to the project at a path. If its key has been used, it returns the earlier goal instead.
func (svc *Service) Add(ctx context.Context, by access.Caller, project string, wanted AddRequest) (_ *Page, isNew bool, err error) {
	if err := usertext.Check("the key", wanted.Key, usertext.MaxKeyBytes); err != nil {
		return nil, false, err
	}
	now := svc.Now.Stamp()
	draft := backlog.Goal{Project: project, State: backlog.Todo, Key: wanted.Key, CreatedBy: by.Person, CreatedAt: now, MovedAt: now}
	var brief backlog.Brief
	wanted.Apply(&draft, &brief)
	if wanted.Backlog {
		draft.State = backlog.Backlog
	}
	if err := svc.checkGoal(ctx, &draft, brief); err != nil {
		return nil, false, err
	}
	if err := svc.checkWorkflow(ctx, &draft, brief); err != nil {
		return nil, false, err
	}
	var id backlog.ID
	err = svc.Limits.ChangeGoals(ctx, func(tx *store.GoalTx) (err error) {
		id, isNew, err = addGoal(tx, draft, brief)
		return err
	})
	if err != nil {
		return nil, false, err
	}
	page, err := svc.goalPage(ctx, by, id)
	return page, isNew, err
}

func addGoal(tx *store.GoalTx, g backlog.Goal, brief backlog.Brief) (_ backlog.ID, isNew bool, err error) {
	earlier, isKnown := tx.GoalWithKey(g.Project, g.Key)
	if isKnown && earlier.Title != g.Title {
		return 0, false, errs.Refusef("the key %q belongs to %s, which has another title; choose another key", g.Key, earlier.ID)
	}
	if isKnown {
		return earlier.ID, false, nil
	}
	// No goal waits for a new goal, unless that goes into the middle of a feature.
	mayCloseCycle := g.Order != 0 && g.DependsOn != nil
	if err := placeGoal(tx, &g); err != nil {
		return 0, false, err
	}
	g.Add(tx, brief, g.CreatedBy)
	if mayCloseCycle {
		return g.ID, true, checkCycle(tx, &g)
	}
	return g.ID, true, nil
}
