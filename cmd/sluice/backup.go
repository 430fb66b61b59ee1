package main

import (
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"sluice/engine"
)

func (a *app) backupCommand() *cobra.Command {
	return &cobra.Command{
		Use:         "backup FILE",
		Short:       "Write the database, logs, artifacts, snapshots and keys to one file",
		Args:        arguments("FILE"),
		Annotations: onlyLocal,
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx, stop := signal.NotifyContext(cmd.Context(), syscall.SIGINT, syscall.SIGTERM)
			defer stop()
			e, err := a.local.openEngine(ctx, followOptions{})
			if err != nil {
				return err
			}
			summary, err := e.Backup.Write(ctx, args[0], version())
			if err != nil {
				return err
			}
			return a.show(summary, func() { a.out.BackedUp(summary) })
		},
	}
}

func (a *app) restoreCommand() *cobra.Command {
	return &cobra.Command{
		Use:         "restore FILE",
		Short:       "Put a backup into an empty state directory and database",
		Args:        arguments("FILE"),
		Annotations: onlyLocal,
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx, stop := signal.NotifyContext(cmd.Context(), syscall.SIGINT, syscall.SIGTERM)
			defer stop()
			config, err := engineConfig()
			if err != nil {
				return err
			}
			summary, err := engine.Restore(ctx, config, args[0])
			if err != nil {
				return err
			}
			return a.show(summary, func() { a.out.Restored(summary) })
		},
	}
}
