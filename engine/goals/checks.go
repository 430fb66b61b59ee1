package goals

import (
	"context"
	"errors"
	"fmt"

	"sluice/engine/errs"
	"sluice/engine/goals/backlog"
	"sluice/engine/launch"
	"sluice/engine/projects"
	"sluice/engine/store"
	"sluice/expr"
	"sluice/templates"
)

// checkGoal refuses a goal that is wrong in itself, or that holds a secret.
func (svc *Service) checkGoal(ctx context.Context, g *backlog.Goal, brief backlog.Brief) error {
	if err := g.Check(brief); err != nil {
		return errs.Invalid(err.Error())
	}
	masker, err := svc.Secrets.Masker(ctx, g.Project)
	if err != nil {
		return err
	}
	task := g.Task(backlog.Brief{Description: brief.Description, Acceptance: brief.Acceptance})
	if masker.ForData().Find(task+g.Feature+g.Key+expr.Text(brief.Params)) != nil {
		return errs.Invalid("the goal holds one of the project's secrets, which would be stored as it is; " +
			"name it under secrets in the workflow")
	}
	return nil
}

// checkWorkflow refuses a goal that its workflow would not take.
func (svc *Service) checkWorkflow(ctx context.Context, g *backlog.Goal, brief backlog.Brief) error {
	p, err := svc.Projects.AtTipByPath(ctx, g.Project)
	if err != nil {
		return err
	}
	_, err = prepareRound(ctx, p, g, brief, "")
	if errors.As(err, new(templates.NoWorkflow)) {
		return fmt.Errorf("%w\nA goal's workflow is read from the last commit on %s, so commit it first", err, p.Tip.Branch)
	}
	return err
}

// prepareRound prepares a goal's run at the tip, in the name of whoever added the goal.
func prepareRound(ctx context.Context, p *projects.Project, g *backlog.Goal, brief backlog.Brief, key string) (*launch.PreparedRun, error) {
	workflow, err := p.Effective(ctx, g.Workflow)
	if err != nil {
		return nil, err
	}
	inputs, err := g.Inputs(brief, workflow.Entry.Workflow)
	if err != nil {
		return nil, errs.Invalid(err.Error())
	}
	request := launch.Request{Workflow: g.Workflow, Inputs: inputs, Mode: g.Mode, Key: key, Actor: g.CreatedBy, IsTriggered: true}
	return launch.Prepare(ctx, p, request)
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

// checkCycle refuses a goal that would wait for itself.
func checkCycle(tx *store.GoalTx, g *backlog.Goal) error {
	cycle := backlog.Cycle(tx.Unfinished(g.Project), g.ID)
	if cycle == nil {
		return nil
	}
	const longest = 12
	if len(cycle) > longest+1 {
		named := backlog.Join(cycle[1:longest], ", ")
		return errs.Refusef("%s would wait for itself, by way of %s and %d more", g.ID, named, len(cycle)-longest-1)
	}
	return errs.Refusef("%s would wait for itself, by dependencies or the order of a feature: %s", g.ID, backlog.Join(cycle, " → "))
}
