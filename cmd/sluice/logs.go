package main

import (
	"bufio"
	"errors"

	"github.com/spf13/cobra"

	"sluice/cmd/sluice/screen"
	"sluice/engine/flow"
	"sluice/engine/runs"
)

func (a *app) logsCommand() *cobra.Command {
	var follow bool
	cmd := &cobra.Command{
		Use:               "logs RUN [NODE]",
		Short:             "Print what a run's steps printed",
		Long:              "Print what a run's steps printed, each line after its node's name.\nWith NODE, print that node's logs exactly as they are.",
		Args:              arguments("RUN", "[NODE]"),
		ValidArgsFunction: a.completeRunThenNode,
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx, node := cmd.Context(), append(args, "")[1]
			id, err := a.openRun(ctx, args[0], following{})
			if err != nil {
				return err
			}
			run, err := a.backend.Run(ctx, id)
			if err != nil {
				return err
			}
			if err := run.CheckNode(node); err != nil {
				return err
			}
			watcher, err := a.backend.Watch(ctx, id, runs.LogEvents...)
			if err != nil {
				return err
			}
			out := bufio.NewWriterSize(a.out, 64<<10)
			logs := screen.NewLogs(a.out, a.errs, out, a.logs(ctx), node, a.json, follow)
			a.printedJSON = a.json
			visit := func(event flow.Event) error {
				if log, begins, ends := watcher.LogOf(event); begins && log.IsOf(node) {
					logs.Begin(log)
				} else if ends {
					return logs.End(log)
				}
				return nil
			}
			var printErr error
			if follow {
				_, err = watcher.Follow(ctx, visit, func(bool) bool {
					printErr = errors.Join(logs.CatchUp(), out.Flush())
					return true
				})
			} else {
				err = watcher.Read(ctx, visit)
			}
			return errors.Join(err, printErr, logs.Close(), out.Flush())
		},
	}
	cmd.Flags().BoolVarP(&follow, "follow", "f", false, "go on printing until the run ends or waits for a person")
	return cmd
}
