package main

import (
	"context"

	"github.com/spf13/cobra"

	"sluice/engine/environments"
	"sluice/engine/runs"
)

func (a *app) environmentsCommand() *cobra.Command {
	list := &cobra.Command{
		Use:     "list",
		Short:   "Say which release each environment has, since when, and who approved it",
		Example: "  sluice environments list",
		Args:    arguments(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			project, err := a.openProject(cmd.Context())
			if err != nil {
				return err
			}
			all, err := a.backend.Environments.List(cmd.Context(), project)
			if err != nil {
				return err
			}
			return a.show(all, func() { a.out.Environments(all) })
		},
	}
	parent := parentCommand("environments", "See what is deployed, promote a release, or roll one back",
		list, a.deploymentHistoryCommand(), a.environmentDiffCommand(), a.promoteCommand(), a.rollbackCommand(), a.liftHoldCommand())
	// With no subcommand, it lists them.
	refuse := parent.RunE
	parent.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) > 0 {
			return refuse(cmd, args)
		}
		return list.RunE(cmd, nil)
	}
	return parent
}

func (a *app) deploymentHistoryCommand() *cobra.Command {
	var limit int
	var before string
	cmd := &cobra.Command{
		Use:     "history ENV",
		Short:   "List an environment's deployments, newest first",
		Example: "  sluice environments history production",
		Args:    arguments("ENV"),
		RunE: func(cmd *cobra.Command, args []string) error {
			project, err := a.openProject(cmd.Context())
			if err != nil {
				return err
			}
			page, err := a.backend.Environments.History(cmd.Context(), project, args[0], before, limit)
			if err != nil {
				return err
			}
			return a.show(page.Deployments, func() { a.out.Deployments(args[0], page) })
		},
	}
	cmd.Flags().IntVar(&limit, "limit", environments.DefaultPage, "list at most this `many`")
	cmd.Flags().StringVar(&before, "before", "", "list those before the deployment with this `id`")
	return cmd
}

func (a *app) environmentDiffCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "diff ENV [OTHER]",
		Short: "List the commits that lie between two environments",
		Long: "List the commits that one environment has and the other lacks.\n" +
			"Without OTHER, that is the environment before ENV or, if there is none, the tracked branch.",
		Example: "  sluice environments diff production staging",
		Args:    arguments("ENV", "[OTHER]"),
		RunE: func(cmd *cobra.Command, args []string) error {
			project, err := a.openProject(cmd.Context())
			if err != nil {
				return err
			}
			diff, err := a.backend.Environments.Diff(cmd.Context(), project, args[0], optionalArgument(args, 1, ""))
			if err != nil {
				return err
			}
			return a.show(diff, func() { a.out.EnvironmentDiff(diff) })
		},
	}
}

func (a *app) promoteCommand() *cobra.Command {
	var how followOptions
	cmd := &cobra.Command{
		Use:   "promote FROM TO",
		Short: "Deploy the release of one environment to another, with no rebuild",
		Long: "Start a run of that release's own workflow at the node that deploys to TO, with the artifacts that were kept.\n" +
			"Today's policies apply, and the approvals before that node are asked again.",
		Example: "  sluice environments promote staging production",
		Args:    arguments("FROM", "TO"),
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx := cmd.Context()
			return a.followRedeploy(ctx, how, func(project string) (runs.Overview, error) {
				return a.backend.Environments.Promote(ctx, owner(), project, args[1], environments.Promotion{From: args[0]})
			})
		},
	}
	how.addFlags(cmd)
	return cmd
}

func (a *app) rollbackCommand() *cobra.Command {
	var how followOptions
	var to string
	cmd := &cobra.Command{
		Use:   "rollback ENV",
		Short: "Deploy an earlier release again, with no rebuild",
		Long: "Start a run of the earlier release's own workflow at the node that deployed it, with the artifacts that were kept.\n" +
			"The environment is then held: new releases wait until a person lifts the hold.",
		Example: "  sluice environments rollback production\n  sluice environments rollback production --to v1.4.0",
		Args:    arguments("ENV"),
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx := cmd.Context()
			if err := refuseEmpty(cmd, "to"); err != nil {
				return err
			}
			return a.followRedeploy(ctx, how, func(project string) (runs.Overview, error) {
				return a.backend.Environments.Rollback(ctx, owner(), project, args[0], to)
			})
		},
	}
	cmd.Flags().StringVar(&to, "to", "", "go back to this `release`, given by its label, commit or deployment; default: the one before")
	how.addFlags(cmd)
	return cmd
}

func (a *app) followRedeploy(ctx context.Context, how followOptions, start func(project string) (runs.Overview, error)) error {
	if err := a.open(ctx, how); err != nil {
		return err
	}
	project, err := a.target.project(ctx)
	if err != nil {
		return err
	}
	f := a.newFollower(how)
	run, err := start(project)
	if err != nil {
		return err
	}
	return f.followFromStart(ctx, run.ID)
}

func (a *app) liftHoldCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "lift ENV",
		Short:   "Lift the hold that a rollback has put on an environment",
		Long:    "Let new releases reach an environment again. A release that the hold has kept waiting goes on.",
		Example: "  sluice environments lift production",
		Args:    arguments("ENV"),
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx := cmd.Context()
			// The runs that go on must outlive this command.
			if err := a.open(ctx, followOptions{detach: true}); err != nil {
				return err
			}
			project, err := a.target.project(ctx)
			if err != nil {
				return err
			}
			environment, err := a.backend.Environments.LiftHold(ctx, owner(), project, args[0], "")
			if err != nil {
				return err
			}
			return a.show(environment, func() { a.out.HoldLifted(environment) })
		},
	}
}
