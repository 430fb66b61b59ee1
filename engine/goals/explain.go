package goals

import (
	"context"
	"fmt"
	"slices"

	"sluice/engine/auth/access"
	"sluice/engine/flow"
	"sluice/engine/goals/backlog"
	"sluice/engine/projects"
	"sluice/engine/store"
)

// showGoals calls read in a transaction. For the goals that read returns, it then fills in why each waits and what the caller can do.
func (svc *Service) showGoals(ctx context.Context, by access.Caller, read func(*store.GoalTx) ([][]Goal, error)) error {
	if err := svc.Runner.ReconcileAll(ctx); err != nil {
		return err
	}
	registry, err := svc.Projects.Registry(ctx)
	if err != nil {
		return err
	}
	x := explainer{service: svc, by: by, registry: registry, tips: map[string]*projects.Project{}, lines: map[store.Line]*backlog.Why{}}
	var lists [][]Goal
	err = svc.Store.ReadGoals(ctx, func(tx *store.GoalTx) (err error) {
		if lists, err = read(tx); err != nil {
			return err
		}
		x.occupancy = tx.Occupancy()
		x.blockers = tx.Blockers(idsInTodo(lists)...)
		return nil
	})
	if err != nil {
		return err
	}
	for _, list := range lists {
		for i := range list {
			if err := x.explain(ctx, &list[i]); err != nil {
				return err
			}
		}
	}
	return nil
}

func idsInTodo(lists [][]Goal) (ids []backlog.ID) {
	for _, g := range slices.Concat(lists...) {
		if g.State == backlog.Todo {
			ids = append(ids, g.ID)
		}
	}
	return ids
}

// explainer says why goals wait. It reads each project, and the limits of each of its workflows, once for a whole list.
type explainer struct {
	service   *Service
	by        access.Caller
	registry  projects.Registry
	occupancy backlog.Occupancy
	blockers  map[backlog.ID]backlog.Blockers
	tips      map[string]*projects.Project
	lines     map[store.Line]*backlog.Why
}

func (x *explainer) explain(ctx context.Context, g *Goal) error {
	g.ProjectName = x.registry.NameOf(g.Project)
	g.Why = x.why(ctx, &g.Goal)
	g.IsLastRound = slices.ContainsFunc(x.occupancy.Open, func(r backlog.Round) bool { return r.Run == g.Run && r.IsLast })
	var review *flow.OpenRequest
	if g.State == backlog.Review {
		reviews, err := x.service.reviewsOf(ctx, &g.Goal)
		if err != nil {
			return err
		}
		if len(reviews) == 1 {
			review = &reviews[0]
			g.Review = review.ID
			g.Why = &backlog.Why{Cause: backlog.ByPerson, Text: "it waits for " + review.WaitsFor() + " to accept or decline it"}
		}
	}
	g.Moves = []backlog.Move{}
	if !x.by.Grants.Allow(access.Operator, g.ProjectName) {
		return nil
	}
	g.MaySplit = maySplit(&g.Goal)
	for _, move := range g.State.Moves() {
		if x.mayMake(move, &g.Goal, review) {
			g.Moves = append(g.Moves, move)
		}
	}
	return nil
}

// mayMake reports whether an operator may make a move. review is the goal's only open review, or nil.
func (x *explainer) mayMake(move backlog.Move, g *backlog.Goal, review *flow.OpenRequest) bool {
	if move.Action == backlog.Accept || move.Action == backlog.Decline {
		return review != nil && review.Excludes(reviewDecision(x.by, move.Action, "")) == ""
	}
	return g.Splitting == "" || move.Action == backlog.Cancel
}

func (x *explainer) why(ctx context.Context, g *backlog.Goal) *backlog.Why {
	switch {
	case g.Splitting != "":
		if why := x.whyRunWaits(ctx, g.Splitting); why != nil {
			return &backlog.Why{Cause: backlog.BySplit, Text: "its split waits: " + why.Text}
		}
		return &backlog.Why{Cause: backlog.BySplit, Text: "a Steward is splitting it"}
	case g.State == backlog.Backlog:
		return &backlog.Why{Cause: backlog.ByBacklog, Text: "it is in the backlog until someone moves it to todo"}
	case g.State.IsClaimed():
		return x.whyRunWaits(ctx, g.Run)
	case g.State != backlog.Todo:
		return nil
	case x.blockers[g.ID].Why() != nil:
		return x.blockers[g.ID].Why()
	case g.Refusal != "":
		return &backlog.Why{Cause: backlog.ByRefusal, Text: g.Refusal}
	}
	line := store.Line{Project: g.Project, Workflow: g.Workflow}
	if x.lines[line] == nil {
		x.lines[line] = x.whyUnclaimed(ctx, g)
	}
	return x.lines[line]
}

// whyUnclaimed says why a goal whose turn it is has not been claimed.
func (x *explainer) whyUnclaimed(ctx context.Context, g *backlog.Goal) *backlog.Why {
	obstacle, err := x.obstacleTo(ctx, g)
	switch {
	case err != nil:
		return &backlog.Why{Cause: backlog.ByRefusal, Text: fmt.Sprintf("%.1000s", err)}
	case obstacle != nil:
		return obstacle
	case x.registry.NameOf(g.Project) == "":
		return &backlog.Why{Cause: backlog.ByServer, Text: "no server has its project; sluice serve registers it, and claims its goals"}
	case !x.service.Machines.AnyTakesWork(ctx):
		return &backlog.Why{Cause: backlog.ByServer, Text: "no machine is up to run it; start a worker, or a server that has slots"}
	default:
		return &backlog.Why{Cause: backlog.ByServer, Text: "nothing is in its way; a running server claims it"}
	}
}

// obstacleTo returns the limit or pause that keeps a goal's next round from starting, or nil.
func (x *explainer) obstacleTo(ctx context.Context, g *backlog.Goal) (*backlog.Why, error) {
	if x.tips[g.Project] == nil {
		p, err := x.service.Projects.AtTipByPath(ctx, g.Project)
		if err != nil {
			return nil, err
		}
		x.tips[g.Project] = p
	}
	round, projectLimits, err := x.service.nextRound(ctx, x.tips[g.Project], g)
	if err != nil {
		return nil, err
	}
	return x.occupancy.Obstacle(&round, projectLimits), nil
}

// whyRunWaits says why the run of a round or a split waits, or returns nil. It reads only the round, and not the run.
func (x *explainer) whyRunWaits(ctx context.Context, run string) *backlog.Why {
	i := slices.IndexFunc(x.occupancy.Open, func(r backlog.Round) bool { return r.Run == run })
	if i < 0 {
		return nil
	}
	round := &x.occupancy.Open[i]
	pause := x.occupancy.Pauses.Over(round.Project, len(round.Providers) > 0)
	switch {
	case round.Status == flow.Paused:
		return &backlog.Why{Cause: backlog.ByPerson, Text: "its run is paused or interrupted; sluice resume " + run + " continues it"}
	case round.Status.WaitsForPerson():
		return &backlog.Why{Cause: backlog.ByPerson, Text: "a person must decide in run " + run}
	case round.Slot == backlog.Wanted:
		return x.occupancy.Obstacle(round, x.service.Limits.OfProject(ctx, round.Project))
	case pause != nil:
		why := pause.Why()
		why.Text += ", so it will stop before a step"
		return why
	default:
		return nil
	}
}
