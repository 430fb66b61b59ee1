package main

import (
	"context"
	"strconv"

	"github.com/spf13/cobra"

	"sluice/engine/goals/backlog"
)

func (a *app) showLimits(ctx context.Context, scope []string, onlyPauses bool) error {
	status, err := a.backend.Limits.Status(ctx, scope)
	if err != nil {
		return err
	}
	return a.show(status, func() {
		if !onlyPauses {
			a.out.Limits(status.Limits)
		}
		a.out.Pauses(status.Pauses)
	})
}

func (a *app) goalsLimitsCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "limits [NAME NUMBER|default]",
		Short: "Show the limits and pauses, or set a limit of the installation",
		Args:  arguments("[NAME]", "[NUMBER]"),
		Long: "Show the limits and pauses, or set a limit of the installation: global, machine (each one), machine:NAME,\n" +
			"provider:NAME or review. A project's own are under limits in its project file.",
		Example: "  sluice goals limits machine 4\n  sluice goals limits provider:anthropic default",
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx := cmd.Context()
			if len(args) == 1 {
				return usageError(cmd, "NUMBER is missing")
			}
			scope, err := a.openList(ctx, false)
			if err != nil {
				return err
			}
			if len(args) > 0 {
				most, _ := strconv.Atoi(args[1]) // What is no number reads as 0, which stands for the default.
				if most < 1 && args[1] != "default" {
					return usageError(cmd, "a limit is a number from 1, or default; sluice goals pause stops all work")
				}
				if err := a.backend.Limits.SetLimit(ctx, owner(), args[0], most); err != nil {
					return err
				}
			}
			return a.showLimits(ctx, scope, false)
		},
	}
}

func (a *app) goalsPauseCommand(verb, short string) *cobra.Command {
	return &cobra.Command{
		Use:       verb + " [agents|everything]",
		Short:     short,
		Args:      arguments("[SCOPE]"),
		ValidArgs: []string{string(backlog.Agents), string(backlog.Everything)},
		RunE: func(cmd *cobra.Command, args []string) error {
			paused := verb == "pause"
			if len(args) == 0 {
				return a.pauseProject(cmd.Context(), paused)
			}
			scope := backlog.Scope(args[0])
			isKnown := scope == backlog.Agents || scope == backlog.Everything
			if !isKnown || a.flags.project != "" {
				return usageError(cmd, "name agents or everything, which hold in every project, or neither for one project")
			}
			return a.pauseEverywhere(cmd.Context(), scope, paused)
		},
	}
}

func (a *app) pauseProject(ctx context.Context, paused bool) error {
	project, err := a.openProject(ctx)
	if err != nil {
		return err
	}
	if err := a.backend.Limits.PauseWork(ctx, owner(), backlog.OneProject, project, paused); err != nil {
		return err
	}
	return a.showLimits(ctx, []string{project}, true)
}

func (a *app) pauseEverywhere(ctx context.Context, scope backlog.Scope, paused bool) error {
	shown, err := a.openList(ctx, false)
	if err != nil {
		return err
	}
	if err := a.backend.Limits.PauseWork(ctx, owner(), scope, "", paused); err != nil {
		return err
	}
	return a.showLimits(ctx, shown, true)
}
