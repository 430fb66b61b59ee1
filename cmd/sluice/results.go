package main

import (
	"context"

	"github.com/spf13/cobra"

	"sluice/engine/runs"
)

func (a *app) resultsCommand() *cobra.Command {
	var filter runs.TestFilter
	var isFlaky bool
	cmd := &cobra.Command{
		Use:               "results [RUN]",
		Short:             "List a run's test results, or the project's flaky tests",
		Example:           "  sluice results 3f9a\n  sluice results 3f9a --status failed\n  sluice results --flaky",
		ValidArgsFunction: a.completeRuns,
		RunE: func(cmd *cobra.Command, args []string) error {
			switch {
			case isFlaky && (len(args) > 0 || filter != runs.TestFilter{}):
				return usageError(cmd, "--flaky compares all the project's runs, so it takes no run, --status or --search")
			case isFlaky:
				return a.showFlakyTests(cmd.Context())
			case len(args) != 1:
				return usageError(cmd, "name one run, or give --flaky")
			default:
				return a.showTestResults(cmd.Context(), args[0], filter)
			}
		},
	}
	flags := cmd.Flags()
	flags.BoolVar(&isFlaky, "flaky", false, "list the tests that both passed and failed on the same content")
	flags.StringVar((*string)(&filter.Status), "status", "", "list only the tests with this `status`")
	flags.StringVar(&filter.Search, "search", "", "list only the tests with this `text` in their name, suite or node")
	completeFlag(cmd, "status", filter.Status.Choices())
	return cmd
}

func (a *app) showTestResults(ctx context.Context, run string, filter runs.TestFilter) error {
	id, err := a.openRun(ctx, run, followOptions{})
	if err != nil {
		return err
	}
	tests, err := a.backend.Runs.TestResults(ctx, id, filter)
	if err != nil {
		return err
	}
	return a.show(tests, func() { a.out.TestResults(tests, filter != runs.TestFilter{}) })
}

func (a *app) showFlakyTests(ctx context.Context) error {
	project, err := a.openProject(ctx)
	if err != nil {
		return err
	}
	tests, err := a.backend.Runs.FlakyTests(ctx, project)
	if err != nil {
		return err
	}
	return a.show(tests, func() { a.out.FlakyTests(tests) })
}
