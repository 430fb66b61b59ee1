package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"sluice/cmd/sluice/screen"
	"sluice/engine/flow"
	"sluice/engine/store"
)

func (a *app) eventsCommand() *cobra.Command {
	return a.onRun("events", "Print a run's event log: who, what, which rule and why", func(ctx context.Context, id string) error {
		out := bufio.NewWriter(a.out)
		list := screen.JSONList{Writer: out}
		err := a.backend.Runs.Events(ctx, id, store.EventFilter{}, func(event flow.Event) error {
			if a.asJSON {
				a.printedJSON = true
				return list.Add(event)
			}
			if _, err := out.WriteString(a.out.EventLine(event)); err != nil {
				return fmt.Errorf("printing an event: %w", err)
			}
			return nil
		})
		if a.printedJSON {
			list.Close()
		}
		// The events before an error are printed too.
		flushErr := out.Flush()
		return errors.Join(err, flushErr)
	})
}
