package main

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"sluice/cmd/sluice/screen"
	"sluice/engine/triggers"
)

func (a *app) scheduleCommand() *cobra.Command {
	list := &cobra.Command{
		Use:   "list",
		Short: "List the schedules on the tracked branch, with their next and last times",
		Args:  arguments(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			schedules, err := a.schedules(cmd.Context(), followOptions{})
			if err != nil {
				return err
			}
			return a.show(schedules, func() { a.out.Schedules(schedules) })
		},
	}
	return parentCommand("schedule", "Look at schedules, pause them, and run them now or for the past",
		a.scheduleNextCommand(),
		list,
		a.schedulePauseCommand("pause", "Pause a workflow's schedules, or one of them"),
		a.schedulePauseCommand("resume", "End their pause"),
		a.scheduleRunCommand(),
		a.scheduleBackfillCommand())
}

func (a *app) scheduleNextCommand() *cobra.Command {
	var timezone, after string
	var count int
	cmd := &cobra.Command{
		Use:         "next EXPRESSION",
		Short:       "Print the next times of a cron expression",
		Example:     `  sluice schedule next "0 2 * * mon-fri" --timezone Europe/Paris`,
		Args:        arguments("EXPRESSION"),
		Annotations: onlyLocal,
		RunE: func(cmd *cobra.Command, args []string) error {
			from, err := time.Parse(time.RFC3339, after)
			if !cmd.Flag("after").Changed {
				from = time.Now()
			} else if err != nil {
				return usageError(cmd, "--after must be an RFC 3339 time, such as 2027-03-14T00:00:00Z")
			}
			timetable, err := triggers.Preview(args[0], timezone, from, count)
			if err != nil {
				return err
			}
			return a.show(timetable.Next, func() {
				for _, instant := range timetable.Next {
					a.out.Printf("%s\n", instant.Format(time.RFC3339))
				}
			})
		},
	}
	cmd.Flags().StringVar(&timezone, "timezone", "UTC", "an IANA `zone`, such as Europe/Paris")
	cmd.Flags().StringVar(&after, "after", "", "start after this RFC 3339 `time` (default: now)")
	cmd.Flags().IntVar(&count, "count", triggers.TimesShown, "how many times to print")
	return cmd
}

// schedules opens the backend, and lists the schedules of the project that a command is about.
// If args name a workflow, and perhaps an id, it lists only the schedules that match.
func (a *app) schedules(ctx context.Context, how followOptions, args ...string) ([]triggers.Schedule, error) {
	project, err := a.openRegistered(ctx, how)
	if err != nil {
		return nil, err
	}
	schedules, err := a.backend.Triggers.Schedules(ctx, project)
	if len(args) == 0 || err != nil {
		return schedules, err
	}
	schedules = slices.DeleteFunc(schedules, func(s triggers.Schedule) bool {
		hasOtherID := len(args) > 1 && s.ID != args[1]
		return s.Workflow != args[0] || hasOtherID
	})
	if len(schedules) == 0 {
		return nil, fmt.Errorf("the tracked branch has no such schedule of %q; sluice schedule list lists them", args[0])
	}
	return schedules, nil
}

func (a *app) schedulePauseCommand(verb, short string) *cobra.Command {
	return &cobra.Command{
		Use:               verb + " WORKFLOW [ID]",
		Short:             short,
		Args:              arguments("WORKFLOW", "[ID]"),
		ValidArgsFunction: completeWorkflows,
		RunE: func(cmd *cobra.Command, args []string) error {
			schedules, err := a.schedules(cmd.Context(), followOptions{}, args...)
			if err != nil {
				return err
			}
			ids := []string{}
			for _, s := range schedules {
				err := a.backend.Triggers.PauseSchedule(cmd.Context(), owner(), s.Project, s.Workflow, s.ID, verb == "pause")
				if err != nil {
					return err
				}
				ids = append(ids, s.ID)
			}
			return a.show(ids, func() { a.out.Printf("%s of %s %sd.\n", screen.Count(len(ids), "schedule"), args[0], verb) })
		},
	}
}

func (a *app) scheduleRunCommand() *cobra.Command {
	var key string
	var how followOptions
	cmd := &cobra.Command{
		Use:               "run WORKFLOW [ID]",
		Short:             "Start a run with a schedule's inputs now",
		Args:              arguments("WORKFLOW", "[ID]"),
		ValidArgsFunction: completeWorkflows,
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := refuseEmpty(cmd, "key"); err != nil {
				return err
			}
			ctx := cmd.Context()
			schedules, err := a.schedules(ctx, how, args...)
			if err != nil {
				return err
			}
			if len(schedules) > 1 {
				return usageError(cmd, args[0]+" has several schedules; give the id of one")
			}
			f := a.newFollower(how)
			run, err := a.backend.Triggers.RunSchedule(ctx, owner(), schedules[0].Project, args[0], schedules[0].ID, key)
			if err != nil {
				return err
			}
			return f.followFromStart(ctx, run.ID)
		},
	}
	cmd.Flags().StringVar(&key, "key", "", "start once: a second start with this `key` follows the first run")
	how.addFlags(cmd)
	return cmd
}
