package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"
)

func (a *app) cancelCommand() *cobra.Command {
	var reason string
	cmd := a.onRun("cancel", "End a run and all its processes", func(ctx context.Context, id string) error {
		f := a.newFollower(followOptions{})
		if err := f.watchFromNow(ctx, id); err != nil {
			return err
		}
		if err := a.backend.Control.Cancel(ctx, id, actor(), reason); err != nil {
			return err
		}
		// A cancelled run is what this command was asked for, so it is no failure here.
		if err := f.follow(ctx); !errors.Is(err, exit(exitFailed)) {
			return err
		}
		return nil
	})
	cmd.Long = "End a run and all its processes. Its always nodes still run; cancel it again to end those too."
	cmd.Flags().StringVar(&reason, "reason", "", "a `text` to record with the cancellation")
	return cmd
}
