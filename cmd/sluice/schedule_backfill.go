package main

import (
	"context"
	"errors"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"sluice/engine/flow"
	"sluice/engine/store"
	"sluice/engine/triggers"
)

// backfillPoll is how often the command looks at a backfill that is under way.
const backfillPoll = 200 * time.Millisecond

func (a *app) scheduleBackfillCommand() *cobra.Command {
	var within triggers.Range
	var isDry, detach bool
	cmd := &cobra.Command{
		Use:   "backfill WORKFLOW [ID] --from TIME --to TIME",
		Short: "Run each past tick of a workflow's schedules, or of one, that has had no run",
		Long: "Run each past tick of a workflow's schedules, or of one, that has had no run.\n" +
			"A time without an offset is in the schedule's time zone, and a date stands for the whole day.\n" +
			"If no server is running, this command drives the runs. The same command goes on where it was stopped.",
		Example:           "  sluice schedule backfill nightly --from 2027-01-01 --to 2027-01-03",
		Args:              arguments("WORKFLOW", "[ID]"),
		ValidArgsFunction: completeWorkflows,
		RunE: func(cmd *cobra.Command, args []string) error {
			if within.From == "" || within.To == "" {
				return usageError(cmd, "give the range with --from and --to")
			}
			ctx, stop := signal.NotifyContext(cmd.Context(), syscall.SIGINT, syscall.SIGTERM)
			defer stop()
			schedules, err := a.schedules(ctx, followOptions{}, args...)
			if err != nil {
				return err
			}
			// A range that one schedule refuses must not have been queued for another.
			b := &backfiller{app: a, schedules: schedules, within: within, latest: make([]triggers.Backfill, len(schedules))}
			if err := b.look(ctx); err != nil {
				return err
			}
			if isDry {
				return a.show(b.latest, func() { a.out.BackfillPlan(b.latest) })
			}
			if err := b.queue(ctx); err != nil {
				return err
			}
			if detach {
				return a.show(b.latest, func() { a.out.BackfillQueued(b.latest) })
			}
			return b.follow(ctx)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&within.From, "from", "", "the first `time` of the range, as 2027-01-04, 2027-01-04T09:00 or in RFC 3339")
	flags.StringVar(&within.To, "to", "", "the last `time` of the range")
	flags.BoolVar(&isDry, "dry-run", false, "list the ticks, and start nothing")
	flags.BoolVar(&detach, "detach", false, "only queue the ticks, for a server to start")
	return cmd
}

// backfiller backfills some schedules over one range.
type backfiller struct {
	*app
	schedules []triggers.Schedule
	within    triggers.Range
	// latest holds how the backfill of each schedule stands.
	latest []triggers.Backfill
}

func (b *backfiller) look(ctx context.Context) error {
	for i, s := range b.schedules {
		now, err := b.backend.Triggers.TicksIn(ctx, s.Project, s.Workflow, s.ID, b.within)
		if err != nil {
			return err
		}
		now.Queued = b.latest[i].Queued
		// A range that ends today gains ticks as time passes. Those are the schedule's own.
		if known := b.latest[i].Ticks; known != nil {
			now.Ticks = now.Ticks[:min(len(now.Ticks), len(known))]
		}
		b.latest[i] = now
	}
	return nil
}

func (b *backfiller) queue(ctx context.Context) (err error) {
	for i, s := range b.schedules {
		if b.latest[i], err = b.backend.Triggers.Backfill(ctx, owner(), s.Project, s.Workflow, s.ID, b.within); err != nil {
			return err
		}
	}
	return nil
}

// follow shows each tick as its run ends, until nothing more happens without a person. It returns the exit code as an error.
func (b *backfiller) follow(ctx context.Context) error {
	progress := b.progress().BackfillProgress(b.latest)
	for slices.ContainsFunc(b.latest, func(backfill triggers.Backfill) bool { return backfill.IsUnderWay }) {
		err := b.advance(ctx)
		if ctx.Err() != nil {
			return errors.New("stopped; the other ticks stay queued, and sluice schedule pause drops them")
		}
		if err != nil {
			return err
		}
		progress.Update(b.latest)
	}
	if err := b.show(b.latest, func() { b.out.BackfillSummary(b.latest) }); err != nil {
		return err
	}
	return exitOfBackfills(b.latest)
}

func (b *backfiller) advance(ctx context.Context) error {
	for _, schedule := range b.schedules {
		if err := b.target.advanceBackfill(ctx, schedule); err != nil {
			return err
		}
	}
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(backfillPoll):
		return b.look(ctx)
	}
}

func exitOfBackfills(all []triggers.Backfill) (code error) {
	for _, backfill := range all {
		for _, tick := range backfill.Ticks {
			switch {
			case tick.NeedsRun(), tick.Status.IsFinal() && tick.Status != flow.Succeeded:
				return exit(exitFailed)
			case tick.Outcome == store.Due, tick.Status.WaitsForPerson():
				code = exit(exitWaiting)
			}
		}
	}
	return code
}
