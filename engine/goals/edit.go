package goals

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"sluice/engine/auth"
	"sluice/engine/auth/access"
	"sluice/engine/errs"
	"sluice/engine/goals/backlog"
	"sluice/engine/phrase"
	"sluice/engine/store"
)

// findGoal returns a goal in whose project a caller has a role. A goal that they may not read is not found.
func (svc *Service) findGoal(ctx context.Context, by access.Caller, name string, role access.Role) (backlog.Goal, backlog.Brief, error) {
	registry, err := svc.Projects.Registry(ctx)
	if err != nil {
		return backlog.Goal{}, backlog.Brief{}, err
	}
	id, _ := backlog.ParseID(name) // A name that is no id gives 0, which no goal has.
	var g backlog.Goal
	var brief backlog.Brief
	err = svc.Store.ReadGoals(ctx, func(tx *store.GoalTx) error {
		var isFound bool
		g, isFound = tx.Goal(id)
		project := registry.NameOf(g.Project)
		if !isFound || !by.Grants.Allow(access.Viewer, project) {
			return UnknownID(name)
		}
		brief = tx.Brief(id)
		return auth.Require(by, role, project)
	})
	if err != nil {
		return backlog.Goal{}, backlog.Brief{}, err
	}
	return g, brief, nil
}

// UnknownID returns the error of an id that stands for no goal.
func UnknownID(name string) error {
	return errs.NotFoundf("there is no goal %.80q; sluice goals list lists them", name)
}

// Edit is a request to change a goal.
type Edit struct {
	backlog.Patch
	// Was holds what the person saw in the fields that they change. The edit is refused if someone has changed one of those since.
	Was backlog.Patch `json:"was,omitzero"`
}

// Change changes a goal that is not done. A round under way keeps what it started with.
func (svc *Service) Change(ctx context.Context, by access.Caller, name string, edit Edit) (*Page, error) {
	g, err := svc.editGoal(ctx, by, name, edit, func(*backlog.Goal) error { return nil })
	if err != nil {
		return nil, err
	}
	return svc.goalPage(ctx, by, g.ID)
}

// editGoal changes a goal, unless protect refuses it.
func (svc *Service) editGoal(
	ctx context.Context, by access.Caller, name string, edit Edit, protect func(*backlog.Goal) error,
) (backlog.Goal, error) {
	return retryIfChanged(func() (backlog.Goal, error) {
		g, brief, err := svc.findGoal(ctx, by, name, access.Operator)
		if err != nil {
			return g, err
		}
		if err := protect(&g); err != nil {
			return g, err
		}
		err = svc.applyEdit(ctx, by, &g, brief, edit)
		return g, err
	})
}

// retryIfChanged starts an operation over if its goal has changed since the operation read it.
func retryIfChanged(try func() (backlog.Goal, error)) (g backlog.Goal, err error) {
	const mostTries = 10
	for range mostTries {
		g, err = try()
		if !errors.Is(err, backlog.ErrChanged) {
			return g, err
		}
	}
	return g, errs.Refusef("%s keeps changing; try again", g.ID)
}

// applyEdit checks an edit outside the transaction, since that reads the repository. It returns ErrChanged if the goal changed meanwhile.
func (svc *Service) applyEdit(ctx context.Context, by access.Caller, g *backlog.Goal, brief backlog.Brief, edit Edit) error {
	if g.State == backlog.Done {
		return errs.Refusef("%s is done, and stays as it is", g.ID)
	}
	if overtaken := edit.Overtaken(edit.Was, *g, brief); len(overtaken) > 0 {
		return errs.Refusef("someone else has changed the %s of %s meanwhile", phrase.List(overtaken), g.ID)
	}
	before := *g
	fields := edit.Apply(g, &brief)
	if fields == nil {
		return errs.Invalid("the change sets no field")
	}
	if err := svc.checkGoal(ctx, g, brief); err != nil {
		return err
	}
	if edit.TouchesTheRun() {
		if err := svc.checkWorkflow(ctx, g, brief); err != nil {
			return err
		}
	}
	return svc.Limits.ChangeGoals(ctx, func(tx *store.GoalTx) error {
		if stored, _ := tx.Goal(g.ID); stored.Revision != before.Revision || stored.Order != before.Order {
			return backlog.ErrChanged
		}
		act := backlog.Act{Type: "goal_changed", Actor: by.Person, At: svc.Now.Stamp(), Result: strings.Join(fields, ", ")}
		return saveEdit(tx, *g, brief, edit.Patch, act)
	})
}

func saveEdit(tx *store.GoalTx, g backlog.Goal, brief backlog.Brief, patch backlog.Patch, act backlog.Act) error {
	if slices.Contains(g.DependsOn, g.ID) {
		return errs.Refusef("%s cannot depend on itself", g.ID)
	}
	if patch.TouchesTheOrder() {
		if err := placeGoal(tx, &g); err != nil {
			return err
		}
	}
	// The edit may have removed the reason why the goal could not start.
	g.Refusal = ""
	g.NotBefore = time.Time{}
	act.Goal = &g
	tx.Save(&g)
	tx.SaveBrief(&g, brief)
	tx.SaveDependencies(&g)
	tx.Record(act)
	if patch.TouchesTheOrder() {
		return checkCycle(tx, &g)
	}
	return nil
}
