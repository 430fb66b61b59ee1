package goals

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"sluice/engine/auth/access"
	"sluice/engine/errs"
	"sluice/engine/flow"
	"sluice/engine/goals/backlog"
	"sluice/engine/projects"
	"sluice/engine/store"
	"sluice/engine/usertext"
	"sluice/templates"
)

// Goal is a goal as a list shows it to one caller.
type Goal struct {
	backlog.Goal
	// ProjectName is set if the project is registered.
	ProjectName string `json:"project_name,omitempty"`
	// Why is set on every goal that has not ended and is not being worked on.
	Why *backlog.Why `json:"why,omitempty"`
	// Moves are those that the caller may make.
	Moves    []backlog.Move `json:"moves"`
	MaySplit bool           `json:"may_split,omitempty"`
	// Review is the request that accepts or declines it.
	Review string `json:"review,omitempty"`
	// IsLastRound says that to decline the round under way fails the goal, since the limit on rounds allows no other.
	IsLastRound bool `json:"last_round,omitempty"`
}

// Query selects goals. A zero field selects all.
type Query struct {
	// Projects holds paths. Nil selects all, and an empty list none.
	Projects                  []string
	State                     backlog.State
	Feature, Workflow, Search string
	Cursor                    string
	Limit                     int
}

// List is a page of goals. Total counts those on all its pages.
type List struct {
	Items []Goal `json:"items"`
	Total int    `json:"total"`
	Next  string `json:"next,omitempty"`
}

// Board is the first page of each state.
type Board struct {
	Columns []Column `json:"columns"`
	// Features lists those that have a goal left, for a filter.
	Features []string `json:"features"`
}

// Column is the goals in one state.
type Column struct {
	State backlog.State `json:"state"`
	List
}

const (
	goalsPerPage = 50
	mostFeatures = 500
)

func (q Query) filter() (store.GoalFilter, error) {
	filter := store.GoalFilter{Projects: q.Projects, State: q.State, Feature: q.Feature, Workflow: q.Workflow, Search: q.Search, Limit: cmp.Or(q.Limit, goalsPerPage) + 1}
	if q.Cursor != "" {
		rank, id, _ := strings.Cut(q.Cursor, "_")
		var rankErr, idErr error
		filter.After.Rank, rankErr = strconv.ParseInt(rank, 10, 64)
		if filter.After.ID, idErr = backlog.ParseID(id); rankErr != nil || idErr != nil {
			return filter, errs.Invalidf("%.80q is not a cursor from this list", q.Cursor)
		}
	}
	return filter, cmp.Or(usertext.Check("the filter", q.Feature+q.Workflow+q.Search, 4*usertext.MaxKeyBytes), checkState(cmp.Or(q.State, backlog.Todo)))
}

// pageOfGoals reads one more than it returns, which shows that another page follows.
func pageOfGoals(tx *store.GoalTx, filter store.GoalFilter, total int) List {
	list := List{Items: []Goal{}, Total: total}
	if total == 0 {
		return list
	}
	found := tx.Goals(filter)
	if len(found) == filter.Limit {
		found = found[:len(found)-1]
		last := filter.PositionOf(&found[len(found)-1])
		list.Next = fmt.Sprint(last.Rank, "_", last.ID)
	}
	for _, g := range found {
		list.Items = append(list.Items, Goal{Goal: g})
	}
	return list
}

// List returns a page of goals: those of a state that ends a goal with the latest first, and others in the order of their priority.
func (svc *Service) List(ctx context.Context, by access.Caller, query Query) (list List, err error) {
	filter, err := query.filter()
	if err != nil {
		return list, err
	}
	err = svc.showGoals(ctx, by, func(tx *store.GoalTx) ([][]Goal, error) {
		total := 0
		for _, count := range tx.CountGoals(filter) {
			total += count
		}
		list = pageOfGoals(tx, filter, total)
		return [][]Goal{list.Items}, nil
	})
	return list, err
}

// Board returns every state's first page, as of one moment.
func (svc *Service) Board(ctx context.Context, by access.Caller, query Query) (board Board, err error) {
	filter, err := query.filter()
	if err != nil {
		return board, err
	}
	err = svc.showGoals(ctx, by, func(tx *store.GoalTx) (shown [][]Goal, _ error) {
		counts := tx.CountGoals(filter)
		for _, filter.State = range backlog.States {
			column := Column{filter.State, pageOfGoals(tx, filter, counts[filter.State])}
			board.Columns, shown = append(board.Columns, column), append(shown, column.Items)
		}
		board.Features = tx.Features(filter.Projects, mostFeatures)
		return shown, nil
	})
	return board, err
}

// showGoals fills in, for the goals that read returns, why each waits and what the caller can do with it.
func (svc *Service) showGoals(ctx context.Context, by access.Caller, read func(*store.GoalTx) ([][]Goal, error)) error {
	x := explainer{service: svc, by: by, tips: map[string]*projects.Project{}, lines: map[store.Line]*backlog.Why{}}
	var lists [][]Goal
	err := svc.Runner.ReconcileAll(ctx)
	if err == nil {
		x.registry, err = svc.Projects.Registry(ctx)
	}
	if err != nil {
		return err
	}
	err = svc.Store.ReadGoals(ctx, func(tx *store.GoalTx) (err error) {
		var waiting []backlog.ID
		lists, err = read(tx)
		for _, g := range slices.Concat(lists...) {
			if g.State == backlog.Todo {
				waiting = append(waiting, g.ID)
			}
		}
		x.now, x.blockers = tx.Occupancy(), tx.Blockers(waiting...)
		return err
	})
	for _, list := range lists {
		for i := 0; i < len(list) && err == nil; i++ {
			err = x.explain(ctx, &list[i])
		}
	}
	return err
}

// explainer reads each project, and each line's limits, once for a whole list.
type explainer struct {
	service  *Service
	by       access.Caller
	registry projects.Registry
	now      backlog.Occupancy
	blockers map[backlog.ID]backlog.Blockers
	tips     map[string]*projects.Project
	lines    map[store.Line]*backlog.Why
}

func (x *explainer) explain(ctx context.Context, g *Goal) (err error) {
	g.ProjectName, g.Why = x.registry.NameOf(g.Project), x.why(ctx, &g.Goal)
	g.IsLastRound = slices.ContainsFunc(x.now.Open, func(r backlog.Round) bool { return r.Run == g.Run && r.IsLast })
	var reviews []store.OpenRequest
	if g.State == backlog.Review {
		if reviews, err = x.service.reviewsOf(ctx, &g.Goal); len(reviews) == 1 {
			g.Review, g.Why = reviews[0].ID, &backlog.Why{Cause: backlog.ByPerson, Text: "it waits for " + reviews[0].WaitsFor() + " to accept or decline it"}
		}
	}
	isOperator := x.by.Grants.Allow(access.Operator, g.ProjectName)
	g.MaySplit = isOperator && maySplit(&g.Goal)
	g.Moves = append([]backlog.Move{}, slices.DeleteFunc(g.State.Moves(), func(move backlog.Move) bool {
		if move.Action == backlog.Accept || move.Action == backlog.Decline {
			return !isOperator || g.Review == "" || reviews[0].Excludes(reviewDecision(x.by, move.Action, "")) != ""
		}
		return !isOperator || g.Splitting != "" && move.Action != backlog.Cancel
	})...)
	return err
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

func (x *explainer) whyUnclaimed(ctx context.Context, g *backlog.Goal) *backlog.Why {
	var round backlog.Round
	var limits templates.Limits
	var err error
	if x.tips[g.Project] == nil {
		x.tips[g.Project], err = x.service.Projects.AtTipByPath(ctx, g.Project)
	}
	if err == nil {
		round, limits, err = x.service.nextRound(ctx, x.tips[g.Project], g)
	}
	switch why := x.now.Obstacle(&round, limits); {
	case err != nil:
		return &backlog.Why{Cause: backlog.ByRefusal, Text: fmt.Sprintf("%.1000s", err)}
	case why != nil:
		return why
	case x.registry.NameOf(g.Project) == "":
		return &backlog.Why{Cause: backlog.ByServer, Text: "no server has its project; sluice serve registers it, and claims its goals"}
	case !x.service.Machines.AnyTakesWork(ctx):
		return &backlog.Why{Cause: backlog.ByServer, Text: "no machine is up to run it; start a worker, or a server that has slots"}
	default:
		return &backlog.Why{Cause: backlog.ByServer, Text: "nothing is in its way; a running server claims it"}
	}
}

// whyRunWaits reads a run only if its round shows that it may be waiting.
func (x *explainer) whyRunWaits(ctx context.Context, run string) *backlog.Why {
	i := slices.IndexFunc(x.now.Open, func(r backlog.Round) bool { return r.Run == run })
	if i < 0 {
		return nil
	}
	switch round := &x.now.Open[i]; {
	case round.Status == flow.Paused:
		return &backlog.Why{Cause: backlog.ByPerson, Text: "its run is paused or interrupted; sluice resume " + run + " continues it"}
	case round.Status.WaitsForPerson():
		return &backlog.Why{Cause: backlog.ByPerson, Text: "a person must decide in run " + run}
	case round.Slot == backlog.Wanted:
		return x.now.Obstacle(round, x.service.Limits.OfProject(ctx, round.Project))
	case x.now.Pauses.Over(round.Project, len(round.Providers) > 0) != nil:
		why := x.now.Pauses.Over(round.Project, len(round.Providers) > 0).Why()
		why.Text += ", so it will stop before a step"
		return why
	default:
		return nil
	}
}
