package main

import (
	"context"

	"github.com/spf13/cobra"
)

func (a *app) artifactsCommand() *cobra.Command {
	return a.onRun("artifacts", "List the files that a run kept", func(ctx context.Context, id string) error {
		artifacts, err := a.backend.Runs.Artifacts(ctx, id)
		if err != nil {
			return err
		}
		return a.show(artifacts, func() { a.out.Artifacts(artifacts) })
	})
}
