package main

import (
	"bufio"
	"context"
	"errors"

	"github.com/spf13/cobra"

	"sluice/cmd/sluice/screen"
	"sluice/engine/flow"
	"sluice/engine/runs"
)

func (a *app) logsCommand() *cobra.Command {
	var follow bool
	cmd := &cobra.Command{
		Use:   "logs RUN [NODE]",
		Short: "Print what a run's steps printed",
		Long: "Print what a run's steps printed, each line after its node's name.\n" +
			"With NODE, print that node's logs exactly as they are.",
		Args:              arguments("RUN", "[NODE]"),
		ValidArgsFunction: a.completeRunThenNode,
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.printLogs(cmd.Context(), args[0], optionalArgument(args, 1, ""), follow)
		},
	}
	cmd.Flags().BoolVarP(&follow, "follow", "f", false, "go on printing until the run ends or waits for a person")
	return cmd
}

// printLogs prints the logs of a run, or with a node only that node's.
func (a *app) printLogs(ctx context.Context, prefix, node string, follow bool) error {
	id, err := a.openRun(ctx, prefix, followOptions{})
	if err != nil {
		return err
	}
	run, err := a.backend.Runs.Get(ctx, id)
	if err != nil {
		return err
	}
	if err := run.CheckNode(node); err != nil {
		return err
	}
	watcher, err := a.backend.Runs.Watch(ctx, id, runs.LogEvents...)
	if err != nil {
		return err
	}
	out := bufio.NewWriterSize(a.out, 64<<10)
	logs := screen.NewLogs(a.out, a.errs, out, a.newReporter().logOpener(ctx), node, a.asJSON, follow)
	a.printedJSON = a.asJSON
	visit := func(event flow.Event) error {
		log, begins, ends := watcher.LogOf(event)
		switch {
		case begins && log.IsOf(node):
			logs.Begin(log)
		case ends:
			return logs.End(log)
		}
		return nil
	}
	// What has been read is printed even after an error, so each Flush is unconditional.
	var printErr error
	if follow {
		_, err = watcher.Follow(ctx, visit, func(bool) bool {
			catchUpErr := logs.CatchUp()
			flushErr := out.Flush()
			printErr = errors.Join(catchUpErr, flushErr)
			return true
		})
	} else {
		err = watcher.Read(ctx, visit)
	}
	closeErr := logs.Close()
	flushErr := out.Flush()
	return errors.Join(err, printErr, closeErr, flushErr)
}
