package main

import "github.com/spf13/cobra"

func (a *app) snapshotsCommand() *cobra.Command {
	var prefix string
	list := &cobra.Command{
		Use:   "list --run-id RUN",
		Short: "List the state of the files before and after each step",
		Args:  arguments(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if prefix == "" {
				return usageError(cmd, "--run-id is missing")
			}
			id, err := a.openRun(cmd.Context(), prefix, followOptions{})
			if err != nil {
				return err
			}
			snapshots, err := a.backend.Runs.Snapshots(cmd.Context(), id)
			if err != nil {
				return err
			}
			return a.show(snapshots, func() { a.out.Snapshots(snapshots) })
		},
	}
	list.Flags().StringVar(&prefix, "run-id", "", "the `run`")
	_ = list.RegisterFlagCompletionFunc("run-id", a.completeRuns) // The flag is defined on the line above.
	return parentCommand("snapshots", "Look at the snapshots of a run's workspace", list)
}
