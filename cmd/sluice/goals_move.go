package main

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"sluice/engine/goals"
	"sluice/engine/goals/backlog"
)

// someGoals takes one or more goals, and then some other arguments.
func someGoals(after ...string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		// Further arguments are further goals, so only too few can be wrong.
		names := append([]string{"GOAL"}, after...)
		return arguments(names...)(cmd, args[:min(len(args), len(names))])
	}
}

func (a *app) showGoal(page *goals.Page, err error) error {
	if err != nil {
		return err
	}
	return a.show(page, func() { a.out.GoalLine(page) })
}

// showResults prints the result for each goal. If any goal was refused, the command exits as a refused operation does.
func (a *app) showResults(results []goals.Result, err error) error {
	if err != nil {
		return err
	}
	if err := a.show(results, func() { a.out.GoalResults(results) }); err != nil {
		return err
	}
	if slices.ContainsFunc(results, func(r goals.Result) bool { return r.Result == goals.ResultRefused }) {
		return exit(exitRefused)
	}
	return nil
}

func (a *app) goalsMoveCommand() *cobra.Command {
	var comment string
	cmd := &cobra.Command{
		Use:   "move GOAL... STATE",
		Short: "Move goals, as from backlog or failed to todo",
		Args:  someGoals("STATE"),
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx := cmd.Context()
			ids := args[:len(args)-1]
			to := backlog.State(args[len(args)-1])
			if len(ids) > 1 && comment != "" {
				return usageError(cmd, "--comment goes with one goal")
			}
			if err := a.openGoals(ctx); err != nil {
				return err
			}
			if len(ids) > 1 {
				return a.showResults(a.backend.Goals.ChangeMany(ctx, owner(), goals.BulkChange{Goals: ids, To: to}))
			}
			return a.showGoal(a.backend.Goals.Move(ctx, owner(), ids[0], goals.Move{To: to, Comment: comment}))
		},
	}
	cmd.Flags().StringVar(&comment, "comment", "", "`text` for the audit log, and for the next round of a goal that has had one")
	return cmd
}

func (a *app) goalsReviewCommand(verb, short string, to backlog.State) *cobra.Command {
	move := goals.Move{From: backlog.Review, To: to}
	cmd := a.goalCommand(verb, short, a.out.GoalLine, func(ctx context.Context, id string) (*goals.Page, error) {
		return a.backend.Goals.Move(ctx, owner(), id, move)
	})
	cmd.Flags().StringVar(&move.Comment, "comment", "", "what you have to say, as `text`")
	return cmd
}

func (a *app) goalsCancelCommand() *cobra.Command {
	var reason string
	cmd := &cobra.Command{
		Use:   "cancel GOAL...",
		Short: "Cancel goals and their runs; those that are done are left alone",
		Args:  someGoals(),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := a.openGoals(cmd.Context()); err != nil {
				return err
			}
			return a.showResults(a.backend.Goals.CancelMany(cmd.Context(), owner(), goals.BulkCancel{Goals: args, Reason: reason}))
		},
	}
	cmd.Flags().StringVar(&reason, "reason", "", "why, as `text`")
	return cmd
}
