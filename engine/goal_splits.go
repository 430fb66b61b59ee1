package engine

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"sluice/engine/auth/access"
	"sluice/engine/goals/backlog"
)

// SplitGoal starts a run in which the project's Steward proposes smaller goals in the place of one.
// They are added when a person approves that run's request.
func (e *Engine) SplitGoal(ctx context.Context, by access.Caller, name, guidance string) (*GoalPage, error) {
	g, brief, err := e.findGoal(ctx, by, name, access.Operator)
	switch {
	case err != nil:
		return nil, err
	case g.Splitting != "":
		return nil, refuse("%s is being split already, in run %s", g.ID, g.Splitting)
	case !maySplit(&g):
		return nil, refuse("%s is in %s, and only a goal in backlog, todo or failed is split", g.ID, g.State)
	}
	if err := checkText("the comment", guidance, MaxNoteBytes); err != nil {
		return nil, err
	}
	task := g.Task(brief)
	if strings.TrimSpace(guidance) != "" {
		task += "\n\nWhat a person asks of the split:\n" + guidance
	}
	p, err := e.tipAt(ctx, g.Project)
	if err != nil {
		return nil, err
	}
	round := backlog.Round{Goal: g.ID, Project: g.Project, Machine: e.fleet.machine, ClaimedAt: e.now()}
	plan, err := p.Plan(ctx, Start{
		Workflow: backlog.SplitWorkflow, Draft: inlineFiles(backlog.SplitWorkflow, []byte(backlog.SplitSource), map[string][]byte{}), Inputs: map[string]any{"task": task},
		Key: round.Key(), Actor: by.Person, Meta: fmt.Sprintf("Split of goal %s: %s", g.ID, g.Title), isTriggered: true,
	})
	if err != nil {
		return nil, err
	}
	round.Run = plan.origin.ID
	round.Demand(plan.version.Entry.Workflow)
	plan.claim = &backlog.Claim{Round: round, Revision: g.Revision, Actor: by.Person}
	if _, _, err = e.Start(ctx, plan); errors.Is(err, backlog.ErrChanged) {
		return nil, refuse("%s has changed meanwhile, or was claimed; look at it again", g.ID)
	}
	if err != nil {
		return nil, err
	}
	return e.goalPage(ctx, by, g.ID)
}

func maySplit(g *backlog.Goal) bool {
	return g.Splitting == "" && (g.State == backlog.Backlog || g.State == backlog.Todo || g.State == backlog.Failed)
}
