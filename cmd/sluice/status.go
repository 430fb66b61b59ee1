package main

import (
	"context"

	"github.com/spf13/cobra"
)

func (a *app) statusCommand() *cobra.Command {
	return a.onRun("status", "Show a run and its nodes", func(ctx context.Context, id string) error {
		run, err := a.backend.Runs.Get(ctx, id)
		if err != nil {
			return err
		}
		return a.show(run, func() {
			a.out.Run(run)
			a.newReporter().summarize(ctx, a.out, run)
		})
	})
}
