package goals

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"

	"sluice/engine/auth/access"
	"sluice/engine/errs"
	"sluice/engine/goals/backlog"
	"sluice/engine/store"
	"sluice/engine/usertext"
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
	after, err := parseCursor(q.Cursor)
	if err != nil {
		return store.GoalFilter{}, err
	}
	if err := usertext.Check("the filter", q.Feature+q.Workflow+q.Search, 4*usertext.MaxKeyBytes); err != nil {
		return store.GoalFilter{}, err
	}
	if q.State != "" {
		if err := checkState(q.State); err != nil {
			return store.GoalFilter{}, err
		}
	}
	return store.GoalFilter{
		Projects: q.Projects,
		State:    q.State,
		Feature:  q.Feature,
		Workflow: q.Workflow,
		Search:   q.Search,
		After:    after,
		// One goal more than the page holds shows that another page follows.
		Limit: cmp.Or(q.Limit, goalsPerPage) + 1,
	}, nil
}

func parseCursor(cursor string) (store.GoalPosition, error) {
	if cursor == "" {
		return store.GoalPosition{}, nil
	}
	rankText, idText, _ := strings.Cut(cursor, "_")
	rank, rankErr := strconv.ParseInt(rankText, 10, 64)
	id, idErr := backlog.ParseID(idText)
	if rankErr != nil || idErr != nil {
		return store.GoalPosition{}, errs.Invalidf("%.80q is not a cursor from this list", cursor)
	}
	return store.GoalPosition{Rank: rank, ID: id}, nil
}

// pageOfGoals returns one goal fewer than the filter's limit. If that goal is there, the page has a cursor to the next.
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
