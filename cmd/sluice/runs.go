package main

import (
	"context"

	"github.com/spf13/cobra"

	"sluice/engine/runs"
	"sluice/engine/store"
)

const runsOnScreen = 20

func (a *app) runsCommand() *cobra.Command {
	var filter store.Filter
	var all bool
	cmd := &cobra.Command{
		Use:   "runs",
		Short: "List this project's runs, newest first",
		Args:  arguments(),
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			ctx := cmd.Context()
			if filter.Limit < 0 {
				return usageError(cmd, "--limit cannot be negative")
			}
			clipped := !cmd.Flag("limit").Changed && !a.asJSON
			if clipped {
				filter.Limit = runsOnScreen + 1
			}
			if filter.Projects, err = a.openList(ctx, all); err != nil {
				return err
			}
			found, err := a.backend.Runs.List(ctx, filter)
			if err != nil {
				return err
			}
			if a.asJSON {
				return a.printWithNodes(ctx, found)
			}
			if clipped && len(found) > runsOnScreen {
				found = found[:runsOnScreen]
				defer a.errs.Printf("These are the newest %d; --limit 0 lists all.\n", runsOnScreen)
			}
			withProjects := filter.Projects == nil && a.target.showsProjects(found)
			a.out.Runs(found, withProjects)
			return nil
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&filter.Workflow, "workflow", "", "list only the runs of this `workflow`")
	flags.StringVar((*string)(&filter.Status), "status", "", "list only the runs with this `status`")
	flags.StringVar(&filter.Search, "search", "", "list only the runs with this `text` in their id, workflow, starter or note")
	flags.IntVar(&filter.Limit, "limit", 0, "list at most `N` runs; 0 is all (default 20, and all with --json)")
	flags.BoolVar(&filter.Called, "called", false, "also list the runs of called workflows")
	flags.BoolVar(&all, "all", false, "list the runs of every project")
	completeFlag(cmd, "status", filter.Status.Choices())
	return cmd
}

// printWithNodes prints runs as JSON, each with its nodes.
func (a *app) printWithNodes(ctx context.Context, summaries []runs.Overview) (err error) {
	found := make([]*runs.Run, len(summaries))
	for i, summary := range summaries {
		if found[i], err = a.backend.Runs.Get(ctx, summary.ID); err != nil {
			// A damaged run must not hide the others.
			a.errs.Error(err)
			found[i] = &runs.Run{Overview: summary}
		}
	}
	return a.printJSON(found)
}
