package main

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"sluice/engine/goals"
	"sluice/engine/goals/backlog"
)

func (a *app) goalsCommand() *cobra.Command {
	return parentCommand("goals", "Keep a backlog of goals, which a server works off",
		a.goalsAddCommand(), a.goalsListCommand(), a.goalsShowCommand(), a.goalsEditCommand(), a.goalsMoveCommand(),
		a.goalsReviewCommand("accept", "Accept a goal that is in review", backlog.Done),
		a.goalsReviewCommand("decline", "Decline it, which reverts nothing and starts a new round with the comment", backlog.Todo),
		a.goalsCancelCommand(), a.goalsSplitCommand(), a.goalsLimitsCommand(),
		a.goalsPauseCommand("pause", "Pause this project, agents, or everything"),
		a.goalsPauseCommand("resume", "End such a pause"))
}

// openGoals opens the backend. A run that a command sets going is left to a process in the background.
func (a *app) openGoals(ctx context.Context) error { return a.open(ctx, followOptions{detach: true}) }

func (a *app) goalsListCommand() *cobra.Command {
	var query goals.Query
	var all bool
	var most int
	cmd := &cobra.Command{
		Use:   "list",
		Short: "List goals by priority, each with why it waits",
		Args:  arguments(),
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			ctx := cmd.Context()
			if err := refuseEmpty(cmd, "state", "feature", "workflow"); err != nil {
				return err
			}
			if most < 0 {
				return usageError(cmd, "--limit cannot be less than 0")
			}
			query.Projects, err = a.openList(ctx, all)
			if err != nil {
				return err
			}
			list, err := a.listGoals(ctx, query, most)
			if err != nil {
				return err
			}
			return a.show(list.Items, func() { a.out.Goals(list) })
		},
	}
	flags := cmd.Flags()
	flags.StringVar((*string)(&query.State), "state", "", "only those in this `state`: "+strings.Join(query.State.Choices(), ", "))
	flags.StringVar(&query.Feature, "feature", "", "only those of this `feature`")
	flags.StringVar(&query.Workflow, "workflow", "", "only those with this `workflow`")
	flags.StringVar(&query.Search, "search", "", "only those with this `text` in the id, title, feature or name of whoever added them")
	flags.IntVar(&most, "limit", 0, "list at most this many (default: all)")
	flags.BoolVar(&all, "all", false, "those of every project")
	completeFlag(cmd, "state", query.State.Choices())
	return cmd
}

// listGoals reads page after page, until it has the most goals that are wanted. A most of 0 stands for all.
func (a *app) listGoals(ctx context.Context, query goals.Query, most int) (goals.List, error) {
	list := goals.List{Items: []goals.Goal{}}
	for {
		query.Limit = backlog.MaxGoalsInOneBatch
		if most > 0 {
			query.Limit = min(query.Limit, most-len(list.Items))
		}
		page, err := a.backend.Goals.List(ctx, owner(), query)
		if err != nil {
			return goals.List{}, err
		}
		list.Items = append(list.Items, page.Items...)
		list.Total = page.Total
		if page.Next == "" || len(list.Items) == most {
			return list, nil
		}
		query.Cursor = page.Next
	}
}

// goalAction does something to one goal, and returns what the goal then is.
type goalAction func(ctx context.Context, id string) (*goals.Page, error)

// goalCommand returns a command that does something to one goal, and prints what the goal then is.
func (a *app) goalCommand(use, short string, draw func(*goals.Page), do goalAction) *cobra.Command {
	return &cobra.Command{
		Use:   use + " GOAL",
		Short: short,
		Args:  arguments("GOAL"),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := a.openGoals(cmd.Context()); err != nil {
				return err
			}
			page, err := do(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			return a.show(page, func() { draw(page) })
		},
	}
}

func (a *app) goalsShowCommand() *cobra.Command {
	const short = "Show a goal with its rounds, their evidence and their cost"
	return a.goalCommand("show", short, a.out.Goal, func(ctx context.Context, id string) (*goals.Page, error) {
		return a.backend.Goals.Get(ctx, owner(), id)
	})
}

func (a *app) goalsSplitCommand() *cobra.Command {
	var comment string
	const short = "Have the Steward propose smaller goals in its place, for a person to accept"
	cmd := a.goalCommand("split", short, a.out.Splitting, func(ctx context.Context, id string) (*goals.Page, error) {
		return a.backend.Goals.Split(ctx, owner(), id, comment)
	})
	cmd.Flags().StringVar(&comment, "comment", "", "`text` that the Steward should keep in mind")
	return cmd
}
