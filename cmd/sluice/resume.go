package main

import (
	"context"

	"github.com/spf13/cobra"

	"sluice/engine/launch"
	"sluice/engine/projects"
)

func (a *app) resumeCommand() *cobra.Command {
	var how followOptions
	var rewind launch.RewindRequest
	var params []string
	var from string
	cmd := &cobra.Command{
		Use:   "resume RUN",
		Short: "Continue an interrupted or paused run, or a failed one from its failed nodes",
		Long: "Continue an interrupted or paused run, or a failed one from its failed nodes.\n" +
			"With --from, a failed run goes on from an earlier node, and the approval before that is asked again.\n" +
			"With --from-snapshot, start a new, linked run from before or after any of its steps.",
		Example: "  sluice resume 3f9a\n" +
			"  sluice resume 3f9a --from deploy\n" +
			"  sluice resume 3f9a --from-snapshot s12 --latest --param task='Fix it another way'",
		Args:              arguments("RUN"),
		ValidArgsFunction: a.completeRuns,
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx := cmd.Context()
			if err := refuseEmpty(cmd, "key", "from", "from-snapshot"); err != nil {
				return err
			}
			inputs, err := parseParams(cmd, params)
			if err != nil {
				return err
			}
			if rewind.Snapshot == "" && (rewind.Latest || len(params) > 0) {
				return usageError(cmd, "a run keeps its version and inputs; --latest and --param take --from-snapshot")
			}
			if rewind.Snapshot != "" && from != "" {
				return usageError(cmd, "--from continues this run, and --from-snapshot starts another; give one")
			}
			if rewind.Snapshot == "" && rewind.Key != "" {
				return usageError(cmd, "--key names the new run of a rewind, so it takes --from-snapshot")
			}
			id, err := a.openRun(ctx, args[0], how)
			if err != nil {
				return err
			}
			if rewind.Snapshot == "" {
				return a.resume(ctx, id, from, how)
			}
			rewind.Inputs = inputs
			rewind.Actor = actor()
			return a.rewind(ctx, id, rewind, how)
		},
	}
	cmd.Flags().StringVar(&rewind.Snapshot, "from-snapshot", "",
		"start a linked run from this `snapshot`; sluice snapshots list lists them")
	cmd.Flags().StringVar(&from, "from", "", "run this `node` of a failed run again, with all that follows it")
	cmd.Flags().BoolVar(&rewind.Latest, "latest", false, "give that run the workflow as it is now")
	cmd.Flags().StringArrayVarP(&params, "param", "p", nil, "give that run another input, as `NAME=VALUE`")
	cmd.Flags().StringVar(&rewind.Key, "key", "", "rewind once: a second rewind with this `key` follows the first one's run")
	how.addFlags(cmd)
	return cmd
}

func (a *app) resume(ctx context.Context, id, from string, how followOptions) error {
	root, err := a.backend.Runs.RootOf(ctx, id)
	if err != nil {
		return err
	}
	f := a.newFollower(how)
	if err := f.watchFromNow(ctx, root); err != nil {
		return err
	}
	if err := a.backend.Control.Resume(ctx, root, actor(), from); err != nil {
		return err
	}
	return f.follow(ctx)
}

func (a *app) rewind(ctx context.Context, id string, wanted launch.RewindRequest, how followOptions) error {
	f := a.newFollower(how)
	checkoutAt := func(path string) (*projects.Project, error) { return projects.Find(ctx, path) }
	run, err := a.backend.Launch.Rewind(ctx, id, wanted, checkoutAt)
	if err != nil {
		return err
	}
	return f.followFromStart(ctx, run.ID)
}
