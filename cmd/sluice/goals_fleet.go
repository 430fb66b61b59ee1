package main

import (
	"context"
	"strconv"

	"github.com/spf13/cobra"

	"sluice/engine/goals/backlog"
)

func (a *app) showFleet(ctx context.Context, projects []string, onlyPauses bool) error {
	fleet, err := a.backend.Fleet(ctx, projects)
	if err != nil {
		return err
	}
	return a.show(fleet, func() {
		if !onlyPauses {
			a.out.Limits(fleet.Limits)
		}
		a.out.Pauses(fleet.Pauses)
	})
}

func (a *app) goalsLimitsCommand() *cobra.Command {
	return &cobra.Command{
		Use: "limits [NAME NUMBER|default]", Short: "Show the limits and pauses, or set a limit of the installation", Args: arguments("[NAME]", "[NUMBER]"),
		Long: "Show the limits and pauses, or set a limit of the installation: global, machine (each one), machine:NAME,\n" +
			"provider:NAME or review. A project's own are under limits in its project file.",
		Example: "  sluice goals limits machine 4\n  sluice goals limits provider:anthropic default",
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx := cmd.Context()
			if len(args) == 1 {
				return usageError(cmd, "NUMBER is missing")
			}
			projects, err := a.openList(ctx, false)
			if err == nil && len(args) > 0 {
				most, _ := strconv.Atoi(args[1]) // What is no number is refused below, or is the word for 0.
				if most < 1 && args[1] != "default" {
					return usageError(cmd, "a limit is a number from 1, or default; sluice goals pause stops all work")
				}
				err = a.backend.SetLimit(ctx, owner(), args[0], most)
			}
			if err != nil {
				return err
			}
			return a.showFleet(ctx, projects, false)
		},
	}
}

func (a *app) goalsPauseCommand(verb, short string) *cobra.Command {
	return &cobra.Command{
		Use: verb + " [agents|everything]", Short: short, Args: arguments("[SCOPE]"), ValidArgs: []string{string(backlog.Agents), string(backlog.Everything)},
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			ctx, scope := cmd.Context(), backlog.OneProject
			var project string
			var shown []string
			switch {
			case len(args) == 0:
				project, err = a.openProject(ctx, following{})
				shown = []string{project}
			case args[0] != string(backlog.Agents) && args[0] != string(backlog.Everything) || a.project != "":
				err = usageError(cmd, "name agents or everything, which hold in every project, or neither for one project")
			default:
				scope = backlog.Scope(args[0])
				shown, err = a.openList(ctx, false)
			}
			if err == nil {
				err = a.backend.PauseWork(ctx, owner(), scope, project, verb == "pause")
			}
			if err != nil {
				return err
			}
			return a.showFleet(ctx, shown, true)
		},
	}
}
