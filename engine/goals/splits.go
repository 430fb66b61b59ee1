package goals

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"sluice/engine/auth/access"
	"sluice/engine/errs"
	"sluice/engine/goals/backlog"
	"sluice/engine/launch"
	"sluice/engine/usertext"
)

// Split starts a run in which the project's Steward proposes smaller goals in the place of one.
// They are added when a person approves that run's request.
func (svc *Service) Split(ctx context.Context, by access.Caller, name, guidance string) (*Page, error) {
	g, brief, err := svc.findGoal(ctx, by, name, access.Operator)
	switch {
	case err != nil:
		return nil, err
	case g.Splitting != "":
		return nil, errs.Refusef("%s is being split already, in run %s", g.ID, g.Splitting)
	case !maySplit(&g):
		return nil, errs.Refusef("%s is in %s, and only a goal in backlog, todo or failed is split", g.ID, g.State)
	}
	if err := usertext.Check("the comment", guidance, usertext.MaxNoteBytes); err != nil {
		return nil, err
	}
	task := g.Task(brief)
	if strings.TrimSpace(guidance) != "" {
		task += "\n\nWhat a person asks of the split:\n" + guidance
	}
	plan, err := svc.prepareSplit(ctx, by, &g, task)
	if err != nil {
		return nil, err
	}
	_, _, err = svc.Launch.Start(ctx, plan)
	if errors.Is(err, backlog.ErrChanged) {
		return nil, errs.Refusef("%s has changed meanwhile, or was claimed; look at it again", g.ID)
	}
	if err != nil {
		return nil, err
	}
	return svc.goalPage(ctx, by, g.ID)
}

func (svc *Service) prepareSplit(ctx context.Context, by access.Caller, g *backlog.Goal, task string) (*launch.PreparedRun, error) {
	p, err := svc.Projects.AtTipByPath(ctx, g.Project)
	if err != nil {
		return nil, err
	}
	round := backlog.Round{Goal: g.ID, Project: g.Project, Machine: svc.Limits.Machine, ClaimedAt: svc.Now.Stamp()}
	plan, err := launch.Prepare(ctx, p, launch.Request{
		Workflow:    backlog.SplitWorkflow,
		Draft:       launch.DraftOf(backlog.SplitWorkflow, []byte(backlog.SplitSource)),
		Inputs:      map[string]any{"task": task},
		Key:         round.Key(),
		Actor:       by.Person,
		Meta:        fmt.Sprintf("Split of goal %s: %s", g.ID, g.Title),
		IsTriggered: true,
	})
	if err != nil {
		return nil, err
	}
	round.Run = plan.Origin.ID
	round.Demand(plan.Version.Entry.Workflow)
	plan.Claim = &backlog.Claim{Round: round, Revision: g.Revision, Actor: by.Person}
	return plan, nil
}

func maySplit(g *backlog.Goal) bool {
	return g.Splitting == "" && (g.State == backlog.Backlog || g.State == backlog.Todo || g.State == backlog.Failed)
}
