package main

import (
	"context"

	"github.com/spf13/cobra"
)

func (a *app) reportCommand() *cobra.Command {
	const short = "Say which path a run took, why it stopped, and where time and money went"
	return a.onRun("report", short, func(ctx context.Context, id string) error {
		report, err := a.backend.Runs.Report(ctx, id)
		if err != nil {
			return err
		}
		return a.show(report, func() { a.out.Report(report) })
	})
}
