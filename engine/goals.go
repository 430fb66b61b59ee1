package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"sluice/engine/auth/access"
	"sluice/engine/goals/backlog"
	"sluice/engine/store"
	"sluice/expr"
	"sluice/templates"
)

// NewGoal is a request to add a goal.
type NewGoal struct {
	backlog.Patch
	// Backlog keeps it from being claimed until a person moves it.
	Backlog bool `json:"backlog,omitempty"`
	// Key makes the request idempotent within the project.
	Key string `json:"key,omitempty"`
}

func (e *Engine) now() time.Time { return e.host.Now().UTC().Truncate(time.Millisecond) }

// AddGoal adds a goal to the project at a path. If its key has been used, it returns the earlier goal instead.
func (e *Engine) AddGoal(ctx context.Context, by access.Caller, project string, wanted NewGoal) (_ *GoalPage, isNew bool, err error) {
	draft := backlog.Goal{Project: project, State: backlog.Todo, Key: wanted.Key, CreatedBy: by.Person, CreatedAt: e.now(), MovedAt: e.now()}
	var brief backlog.Brief
	if wanted.Apply(&draft, &brief); wanted.Backlog {
		draft.State = backlog.Backlog
	}
	if err := checkText("the key", wanted.Key, MaxKeyBytes); err != nil {
		return nil, false, err
	}
	if err := e.checkGoal(ctx, &draft, brief, true); err != nil {
		return nil, false, err
	}
	var g backlog.Goal
	err = e.changeGoals(ctx, func(book *store.GoalTx) error {
		var isKnown bool
		if g, isKnown = book.GoalWithKey(project, wanted.Key); isKnown && g.Title != draft.Title {
			return refuse("the key %q belongs to %s, which has another title; choose another key", wanted.Key, g.ID)
		}
		if isNew = !isKnown; isKnown {
			return nil
		}
		g = draft
		if err := placeGoal(book, &g); err != nil {
			return err
		}
		// Nothing waits for a new goal, unless it goes into the middle of a feature.
		if g.Add(book, brief, by.Person); draft.Order != 0 && g.DependsOn != nil {
			return checkCycle(book, &g)
		}
		return nil
	})
	if err != nil {
		return nil, false, err
	}
	page, err := e.goalPage(ctx, by, g.ID)
	return page, isNew, err
}

// checkGoal refuses a goal that is wrong in itself, and if asked one whose workflow would not take it.
func (e *Engine) checkGoal(ctx context.Context, g *backlog.Goal, brief backlog.Brief, withWorkflow bool) error {
	if err := g.Check(brief); err != nil {
		return Invalid(err.Error())
	}
	masker, err := e.masker(ctx, g.Project)
	if err != nil {
		return err
	}
	if text := g.Task(backlog.Brief{Description: brief.Description, Acceptance: brief.Acceptance}) + g.Feature + g.Key + expr.Text(brief.Params); masker.ForData().Find(text) != nil {
		return invalid("the goal holds one of the project's secrets, which would be stored as it is; name it under secrets in the workflow")
	}
	if !withWorkflow {
		return nil
	}
	p, err := e.tipAt(ctx, g.Project)
	if err == nil {
		_, err = p.planGoal(ctx, g, brief, "")
	}
	if errors.As(err, new(templates.NoWorkflow)) {
		return fmt.Errorf("%w\nA goal's workflow is read from the last commit on %s, so commit it first", err, p.tip.branch)
	}
	return err
}

// planGoal checks the start of a goal's run at the tip, in the name of whoever added the goal.
func (p *Project) planGoal(ctx context.Context, g *backlog.Goal, brief backlog.Brief, key string) (*Plan, error) {
	current, err := p.inForce(ctx, g.Workflow)
	if err != nil {
		return nil, err
	}
	inputs, err := g.Inputs(brief, current.Entry.Workflow)
	if err != nil {
		return nil, Invalid(err.Error())
	}
	return p.Plan(ctx, Start{Workflow: g.Workflow, Inputs: inputs, Mode: g.Mode, Key: key, Actor: g.CreatedBy, isTriggered: true})
}

// placeGoal finds a goal's dependencies, and gives it the last place in its feature if it has none.
func placeGoal(book *store.GoalTx, g *backlog.Goal) error {
	for _, id := range g.DependsOn {
		if other, found := book.Goal(id); !found || other.Project != g.Project {
			return invalid("there is no goal %s in the project to depend on", id)
		}
	}
	if g.Feature != "" && g.Order == 0 {
		g.Order = min(book.LastOrder(g.Project, g.Feature)+1, backlog.MaxOrder)
	}
	return nil
}

func checkCycle(book *store.GoalTx, g *backlog.Goal) error {
	way := backlog.Cycle(book.Unfinished(g.Project), g.ID)
	if way == nil {
		return nil
	}
	const longest = 12
	if len(way) > longest+1 {
		return refuse("%s would wait for itself, by way of %s and %d more", g.ID, backlog.Join(way[1:longest], ", "), len(way)-longest-1)
	}
	return refuse("%s would wait for itself, by dependencies or the order of a feature: %s", g.ID, backlog.Join(way, " → "))
}

// findGoal returns a goal in whose project a caller has a role. One that they may not read is not found.
func (e *Engine) findGoal(ctx context.Context, by access.Caller, name string, role access.Role) (g backlog.Goal, brief backlog.Brief, err error) {
	registry, err := e.Registry(ctx)
	if err != nil {
		return g, brief, err
	}
	id, _ := backlog.ParseID(name) // What is no id is the id of no goal.
	err = e.store.ReadGoals(ctx, func(book *store.GoalTx) error {
		var found bool
		if g, found = book.Goal(id); !found || !by.Grants.Allow(access.Viewer, registry.NameOf(g.Project)) {
			return UnknownGoal(name)
		}
		brief = book.Brief(id)
		return Require(by, role, registry.NameOf(g.Project))
	})
	if err != nil {
		return backlog.Goal{}, backlog.Brief{}, err
	}
	return g, brief, nil
}

// UnknownGoal returns the error of an id that stands for no goal.
func UnknownGoal(name string) error {
	return notFound("there is no goal %.80q; sluice goals list lists them", name)
}

// GoalEdit is a request to change a goal.
type GoalEdit struct {
	backlog.Patch
	// Was holds what the person saw in the fields that they change. The edit is refused if someone has changed one of those since.
	Was backlog.Patch `json:"was,omitzero"`
}

// ChangeGoal changes a goal that is not done. A round under way keeps what it started with.
func (e *Engine) ChangeGoal(ctx context.Context, by access.Caller, name string, edit GoalEdit) (*GoalPage, error) {
	g, err := e.editGoal(ctx, by, name, edit, func(*backlog.Goal) error { return nil })
	if err != nil {
		return nil, err
	}
	return e.goalPage(ctx, by, g.ID)
}

// editGoal checks a change outside the transaction, as that reads the repository, and starts over if the goal changed meanwhile.
func (e *Engine) editGoal(ctx context.Context, by access.Caller, name string, edit GoalEdit, protect func(*backlog.Goal) error) (g backlog.Goal, err error) {
	change := edit.Patch
	for range mostTries {
		var brief backlog.Brief
		if g, brief, err = e.findGoal(ctx, by, name, access.Operator); err != nil {
			return g, err
		}
		if err := protect(&g); err != nil {
			return g, err
		}
		if g.State == backlog.Done {
			return g, refuse("%s is done, and stays as it is", g.ID)
		}
		if overtaken := change.Overtaken(edit.Was, g, brief); len(overtaken) > 0 {
			return g, refuse("someone else has changed the %s of %s meanwhile", listed(overtaken), g.ID)
		}
		before := g
		fields := change.Apply(&g, &brief)
		if fields == nil {
			return g, invalid("the change sets no field")
		}
		if err := e.checkGoal(ctx, &g, brief, change.TouchesTheRun()); err != nil {
			return g, err
		}
		err = e.changeGoals(ctx, func(book *store.GoalTx) error {
			if now, _ := book.Goal(g.ID); now.Revision != before.Revision || now.Order != before.Order {
				return backlog.ErrChanged
			}
			return saveEdit(book, g, brief, change, backlog.Act{Type: "goal_changed", Actor: by.Person, At: e.now(), Result: strings.Join(fields, ", ")})
		})
		if !errors.Is(err, backlog.ErrChanged) {
			return g, err
		}
	}
	return g, refuse("%s keeps changing; try again", g.ID)
}

const mostTries = 10

func saveEdit(book *store.GoalTx, g backlog.Goal, brief backlog.Brief, change backlog.Patch, act backlog.Act) error {
	if slices.Contains(g.DependsOn, g.ID) {
		return refuse("%s cannot depend on itself", g.ID)
	}
	if change.TouchesTheOrder() {
		if err := placeGoal(book, &g); err != nil {
			return err
		}
	}
	g.Refusal = ""
	g.NotBefore = time.Time{}
	act.Goal = &g
	book.Save(&g)
	book.SaveBrief(&g, brief)
	book.SaveDependencies(&g)
	if book.Record(act); change.TouchesTheOrder() {
		return checkCycle(book, &g)
	}
	return nil
}

// checkGoalOf refuses to reopen the run of a goal that has moved on.
func (e *Engine) checkGoalOf(ctx context.Context, run string) error {
	return e.store.ReadGoals(ctx, func(book *store.GoalTx) error {
		round, isRound := book.Round(run)
		switch g, _ := book.Goal(round.Goal); {
		case !isRound || !round.Status.IsFinal() || round.MayResume(&g):
			return nil
		case round.IsSplit():
			return refuse("run %s was a split of %s; sluice goals split %[2]s starts another", run, g.ID)
		default:
			return refuse("run %s was round %d of %s, which has moved on: it is in %s", run, round.Number, g.ID, g.State)
		}
	})
}
