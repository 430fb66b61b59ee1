package main

import (
	"context"

	"github.com/spf13/cobra"

	"sluice/cmd/sluice/screen"
)

func (a *app) pauseCommand() *cobra.Command {
	return a.onRun("pause", "Let a run's running steps finish, and start no more", func(ctx context.Context, id string) error {
		root, err := a.backend.Runs.RootOf(ctx, id)
		if err != nil {
			return err
		}
		if err := a.backend.Control.Pause(ctx, root, actor()); err != nil {
			return err
		}
		run, err := a.backend.Runs.Get(ctx, root)
		if err != nil {
			return err
		}
		return a.show(run, func() {
			a.out.Verdict(run)
			a.out.Next(screen.Suggestion{Command: "sluice resume " + root, Purpose: "go on"})
		})
	})
}
