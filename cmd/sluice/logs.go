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
	var service string
	cmd := &cobra.Command{
		Use:   "logs RUN [NODE]",
		Short: "Print what a run's steps printed",
		Long: "Print what a run's steps printed, each line after its node's name.\n" +
			"With NODE, print that node's logs exactly as they are.",
		Args:              arguments("RUN", "[NODE]"),
		ValidArgsFunction: a.completeRunThenNode,
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.printLogs(cmd.Context(), args[0], optionalArgument(args, 1, ""), service, follow)
		},
	}
	cmd.Flags().BoolVarP(&follow, "follow", "f", false, "go on printing until the run ends or waits for a person")
	cmd.Flags().StringVar(&service, "service", "", "print the logs of the service with this `name` instead")
	return cmd
}

// printLogs prints the logs of a run, or with a node only that node's. With a service, it prints only that service's.
func (a *app) printLogs(ctx context.Context, prefix, node, service string, follow bool) error {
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
	var all []runs.Log
	visit := func(event flow.Event) error {
		log, begins, ends := watcher.LogOf(event)
		if begins {
			all = append(all, log)
		}
		switch {
		case begins && log.IsOf(node):
			logs.Begin(log)
		case ends:
			return logs.End(log)
		}
		return nil
	}
	if service != "" {
		visit = serviceLogVisitor(watcher, logs, node, service)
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
	if err == nil && service == "" {
		err = run.CheckItem(node, all)
	}
	closeErr := logs.Close()
	flushErr := out.Flush()
	return errors.Join(err, printErr, closeErr, flushErr)
}

// serviceLogVisitor begins the logs that a service has under a node, or under any. They stay open, since a service may outlast its step.
func serviceLogVisitor(watcher *runs.Watcher, logs *screen.Logs, node, service string) func(flow.Event) error {
	return func(event flow.Event) error {
		for _, log := range watcher.ServiceLogsOf(event) {
			if log.Service == service && log.IsOf(node) {
				logs.Begin(log)
			}
		}
		return nil
	}
}
