package main

import "github.com/spf13/cobra"

func (a *app) receiptsCommand() *cobra.Command {
	var asBundle bool
	cmd := &cobra.Command{
		Use:               "receipts RUN",
		Short:             "Show the signed receipts of a run's merges, pull requests and deploys",
		Args:              arguments("RUN"),
		ValidArgsFunction: a.completeRuns,
		RunE: func(cmd *cobra.Command, args []string) error {
			if asBundle && a.asJSON {
				return usageError(cmd, "--bundle and --json exclude each other")
			}
			id, err := a.openRun(cmd.Context(), args[0], followOptions{})
			if err != nil {
				return err
			}
			signed, err := a.backend.Runs.Receipts(cmd.Context(), id)
			if err != nil {
				return err
			}
			if !asBundle {
				return a.show(signed, func() { a.out.Receipts(signed) })
			}
			for _, receipt := range signed {
				a.out.Printf("%s\n", receipt.Envelope)
			}
			return nil
		},
	}
	cmd.Flags().BoolVar(&asBundle, "bundle", false, "print the signed envelopes, one a line, for sluice verify --receipts")
	return cmd
}
