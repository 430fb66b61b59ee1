package goals

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"sluice/engine/auth"
	"sluice/engine/auth/access"
	"sluice/engine/errs"
	"sluice/engine/goals/backlog"
	"sluice/engine/launch"
	"sluice/engine/phrase"
	"sluice/engine/projects"
	"sluice/engine/store"
	"sluice/engine/usertext"
	"sluice/expr"
	"sluice/templates"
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
	draft := backlog.Goal{Project: project, State: backlog.Todo, Key: wanted.Key, CreatedBy: by.Person, CreatedAt: svc.Now.Stamp(), MovedAt: svc.Now.Stamp()}
	var brief backlog.Brief
	if wanted.Apply(&draft, &brief); wanted.Backlog {
		draft.State = backlog.Backlog
	}
	if err := usertext.Check("the key", wanted.Key, usertext.MaxKeyBytes); err != nil {
		return nil, false, err
	}
	if err := svc.checkGoal(ctx, &draft, brief, true); err != nil {
		return nil, false, err
	}
	var g backlog.Goal
	err = svc.Limits.ChangeGoals(ctx, func(tx *store.GoalTx) error {
		var isKnown bool
		if g, isKnown = tx.GoalWithKey(project, wanted.Key); isKnown && g.Title != draft.Title {
			return errs.Refusef("the key %q belongs to %s, which has another title; choose another key", wanted.Key, g.ID)
		}
		if isNew = !isKnown; isKnown {
			return nil
		}
		g = draft
		if err := placeGoal(tx, &g); err != nil {
			return err
		}
		// Nothing waits for a new goal, unless it goes into the middle of a feature.
		if g.Add(tx, brief, by.Person); draft.Order != 0 && g.DependsOn != nil {
			return checkCycle(tx, &g)
		}
		return nil
	})
	if err != nil {
		return nil, false, err
	}
	page, err := svc.goalPage(ctx, by, g.ID)
	return page, isNew, err
}

// checkGoal refuses a goal that is wrong in itself, and if asked one whose workflow would not take it.
func (svc *Service) checkGoal(ctx context.Context, g *backlog.Goal, brief backlog.Brief, withWorkflow bool) error {
	if err := g.Check(brief); err != nil {
		return errs.Invalid(err.Error())
	}
	masker, err := svc.Secrets.Masker(ctx, g.Project)
	if err != nil {
		return err
	}
	if text := g.Task(backlog.Brief{Description: brief.Description, Acceptance: brief.Acceptance}) + g.Feature + g.Key + expr.Text(brief.Params); masker.ForData().Find(text) != nil {
		return errs.Invalidf("the goal holds one of the project's secrets, which would be stored as it is; name it under secrets in the workflow")
	}
	if !withWorkflow {
		return nil
	}
	p, err := svc.Projects.AtTipByPath(ctx, g.Project)
	if err == nil {
		_, err = prepareRound(ctx, p, g, brief, "")
	}
	if errors.As(err, new(templates.NoWorkflow)) {
		return fmt.Errorf("%w\nA goal's workflow is read from the last commit on %s, so commit it first", err, p.Tip.Branch)
	}
	return err
}

// prepareRound checks the start of a goal's run at the tip, in the name of whoever added the goal.
func prepareRound(ctx context.Context, p *projects.Project, g *backlog.Goal, brief backlog.Brief, key string) (*launch.PreparedRun, error) {
	current, err := p.Effective(ctx, g.Workflow)
	if err != nil {
		return nil, err
	}
	inputs, err := g.Inputs(brief, current.Entry.Workflow)
	if err != nil {
		return nil, errs.Invalid(err.Error())
	}
	return launch.Prepare(ctx, p, launch.Request{Workflow: g.Workflow, Inputs: inputs, Mode: g.Mode, Key: key, Actor: g.CreatedBy, IsTriggered: true})
}

// placeGoal finds a goal's dependencies, and gives it the last place in its feature if it has none.
func placeGoal(tx *store.GoalTx, g *backlog.Goal) error {
	for _, id := range g.DependsOn {
		if other, found := tx.Goal(id); !found || other.Project != g.Project {
			return errs.Invalidf("there is no goal %s in the project to depend on", id)
		}
	}
	if g.Feature != "" && g.Order == 0 {
		g.Order = min(tx.LastOrder(g.Project, g.Feature)+1, backlog.MaxOrder)
	}
	return nil
}

func checkCycle(tx *store.GoalTx, g *backlog.Goal) error {
	way := backlog.Cycle(tx.Unfinished(g.Project), g.ID)
	if way == nil {
		return nil
	}
	const longest = 12
	if len(way) > longest+1 {
		return errs.Refusef("%s would wait for itself, by way of %s and %d more", g.ID, backlog.Join(way[1:longest], ", "), len(way)-longest-1)
	}
	return errs.Refusef("%s would wait for itself, by dependencies or the order of a feature: %s", g.ID, backlog.Join(way, " → "))
}

// findGoal returns a goal in whose project a caller has a role. One that they may not read is not found.
func (svc *Service) findGoal(ctx context.Context, by access.Caller, name string, role access.Role) (g backlog.Goal, brief backlog.Brief, err error) {
	registry, err := svc.Projects.Registry(ctx)
	if err != nil {
		return g, brief, err
	}
	id, _ := backlog.ParseID(name) // What is no id is the id of no goal.
	err = svc.Store.ReadGoals(ctx, func(tx *store.GoalTx) error {
		var found bool
		if g, found = tx.Goal(id); !found || !by.Grants.Allow(access.Viewer, registry.NameOf(g.Project)) {
			return UnknownID(name)
		}
		brief = tx.Brief(id)
		return auth.Require(by, role, registry.NameOf(g.Project))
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

// editGoal checks a change outside the transaction, as that reads the repository, and starts over if the goal changed meanwhile.
func (svc *Service) editGoal(ctx context.Context, by access.Caller, name string, edit Edit, protect func(*backlog.Goal) error) (g backlog.Goal, err error) {
	change := edit.Patch
	for range mostTries {
		var brief backlog.Brief
		if g, brief, err = svc.findGoal(ctx, by, name, access.Operator); err != nil {
			return g, err
		}
		if err := protect(&g); err != nil {
			return g, err
		}
		if g.State == backlog.Done {
			return g, errs.Refusef("%s is done, and stays as it is", g.ID)
		}
		if overtaken := change.Overtaken(edit.Was, g, brief); len(overtaken) > 0 {
			return g, errs.Refusef("someone else has changed the %s of %s meanwhile", phrase.List(overtaken), g.ID)
		}
		before := g
		fields := change.Apply(&g, &brief)
		if fields == nil {
			return g, errs.Invalidf("the change sets no field")
		}
		if err := svc.checkGoal(ctx, &g, brief, change.TouchesTheRun()); err != nil {
			return g, err
		}
		err = svc.Limits.ChangeGoals(ctx, func(tx *store.GoalTx) error {
			if now, _ := tx.Goal(g.ID); now.Revision != before.Revision || now.Order != before.Order {
				return backlog.ErrChanged
			}
			return saveEdit(tx, g, brief, change, backlog.Act{Type: "goal_changed", Actor: by.Person, At: svc.Now.Stamp(), Result: strings.Join(fields, ", ")})
		})
		if !errors.Is(err, backlog.ErrChanged) {
			return g, err
		}
	}
	return g, errs.Refusef("%s keeps changing; try again", g.ID)
}

const mostTries = 10

func saveEdit(tx *store.GoalTx, g backlog.Goal, brief backlog.Brief, change backlog.Patch, act backlog.Act) error {
	if slices.Contains(g.DependsOn, g.ID) {
		return errs.Refusef("%s cannot depend on itself", g.ID)
	}
	if change.TouchesTheOrder() {
		if err := placeGoal(tx, &g); err != nil {
			return err
		}
	}
	g.Refusal = ""
	g.NotBefore = time.Time{}
	act.Goal = &g
	tx.Save(&g)
	tx.SaveBrief(&g, brief)
	tx.SaveDependencies(&g)
	if tx.Record(act); change.TouchesTheOrder() {
		return checkCycle(tx, &g)
	}
	return nil
}
