package main

import (
	"context"
	"errors"
	"os"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"sluice/cmd/sluice/screen"
	"sluice/engine/flow"
	"sluice/engine/machines"
	"sluice/engine/runner"
	"sluice/engine/runs"
)

// following says what a command does once it has set a run going.
type following struct {
	detach, wait bool
	// isBackground is set in the process that a detached run is handed to.
	isBackground bool
}

func (how *following) addFlags(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&how.detach, "detach", false, "print the run and leave; it goes on in the background")
	cmd.Flags().BoolVar(&how.wait, "wait", false, "stay while the run waits for a person")
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error {
		if how.detach && how.wait {
			return usageError(cmd, "--detach leaves and --wait stays; give one")
		}
		return nil
	}
}

// follower shows a run until it ends or waits for a person.
type follower struct {
	*app
	following
	id       string
	watcher  *runs.Watcher
	display  *screen.Progress
	signals  chan os.Signal
	atRest   atomic.Bool
	prompter *prompter
	// lull is when the last event came, until the silence after it has been looked into.
	lull time.Time
	// heldBy is the request that was last named as holding up a lock.
	heldBy string
}

var (
	errLeft   = errors.New("left waiting")
	errHungUp = errors.New("its terminal was closed")
)

// newFollower takes over the signals, so it comes before whatever sets the run going.
func (a *app) newFollower(how following) *follower {
	f := &follower{app: a, following: how, signals: make(chan os.Signal, 4)}
	notifyOfStops(f.signals)
	return f
}

// watch picks the run. With fromNow, what has happened so far is not shown again.
func (f *follower) watch(ctx context.Context, id string, fromNow bool) (err error) {
	f.id, f.display = id, screen.NewProgress(f.progress(), id, f.logs(ctx))
	if f.watcher, err = f.backend.Watch(ctx, id, screen.ProgressEvents...); err != nil || !fromNow {
		return err
	}
	return f.watcher.Read(ctx, func(event flow.Event) error {
		f.display.Note(f.watcher, event)
		return nil
	})
}

func (f *follower) follow(ctx context.Context) error {
	if f.detach {
		run, err := f.backend.Run(ctx, f.id)
		if err != nil {
			return err
		}
		return f.show(run, func() { f.out.Detached(run) })
	}
	run, err := f.untilRest(ctx)
	if err != nil {
		return err
	}
	if f.report(ctx, f.progress(), run); f.engine != nil && run.Status.IsFinal() && f.engine.Retention.ClaimTurn() {
		f.retainInBackground()
	}
	if f.json {
		if err := f.printJSON(run); err != nil {
			return err
		}
	}
	switch {
	case run.Status == flow.Succeeded:
		return nil
	case run.Status.IsFinal():
		return exit(exitFailed)
	default:
		return exit(exitWaiting)
	}
}

// untilRest shows progress until the run has ended or is left to wait, and returns it.
func (f *follower) untilRest(ctx context.Context) (*runs.Run, error) {
	watching, leave := context.WithCancelCause(ctx)
	defer leave(nil)
	go f.obeySignals(watching, leave)
	if screen.CanAsk(os.Stdin) && f.progress().IsTerminal() {
		f.prompter = &prompter{follower: f, skipped: map[string]bool{}, stale: true, person: actor()}
		if f.server != nil {
			f.prompter.person, _ = f.server.Person(ctx) // If the server is away, following it says so.
		}
	}
	f.lull = time.Now()
	show := func(event flow.Event) error {
		f.lull = time.Now()
		f.prompter.notice()
		f.display.Show(f.watcher, event)
		return nil
	}
	_, err := f.watcher.Follow(watching, show, func(atRest bool) bool {
		f.atRest.Store(atRest)
		if f.prompter.beat(watching, atRest) {
			return false
		}
		f.explainLull(watching)
		f.display.Draw()
		return !f.wait
	})
	f.prompter.dismiss()
	switch f.display.Clear(); {
	case err != nil && !errors.Is(err, errLeft) && f.server != nil:
		return nil, lostServer{f.id, err}
	case errors.Is(err, errHungUp):
		return nil, &runner.Stopped{Run: f.id, Cause: err}
	case err != nil && !errors.Is(err, errLeft):
		if _, stopped := errors.AsType[*runner.Stopped](err); !stopped {
			err = &runner.Stopped{Run: f.id, Cause: err}
		}
		return nil, err
	}
	return f.backend.Run(ctx, f.id)
}

// explainLull says so if the run waits for a worker, or for a request of another run that holds its lock. No event tells of either.
func (f *follower) explainLull(ctx context.Context) {
	isInLine := f.display.IsInLine()
	if f.lull.IsZero() || time.Since(f.lull) < time.Second || !f.display.IsBlank() && !isInLine {
		return
	}
	f.lull = time.Time{}
	// The step that holds the lock can be interrupted at any time, so it is looked at again.
	if isInLine {
		f.lull = time.Now()
	}
	run, err := f.backend.Run(ctx, f.id)
	switch {
	case err != nil:
	case run.LockHolder != nil && run.LockHolder.Request != f.heldBy:
		f.heldBy = run.LockHolder.Request
		f.display.Waits(run.LockHolder.InWords())
	case !isInLine && strings.HasPrefix(run.Summary, machines.WaitsForWorker):
		f.display.Waits(run.Summary)
	}
}

// obeySignals cancels a run that is at work, and only leaves one that waits for a person.
func (f *follower) obeySignals(ctx context.Context, leave context.CancelCauseFunc) {
	for {
		select {
		case <-ctx.Done():
			return
		case received := <-f.signals:
			switch {
			case f.atRest.Load():
				leave(errLeft)
			case received == syscall.SIGHUP:
				leave(errHungUp)
			default:
				// If the run has just ended or stopped by itself, following it says so.
				if err := f.backend.Cancel(ctx, f.id, actor(), ""); err != nil && f.server != nil {
					leave(err)
				}
			}
		}
	}
}

// report sums a run up: what it waits for or why it failed, and what to type next.
func (a *app) report(ctx context.Context, out *screen.Screen, run *runs.Run) {
	var failed []runs.Log
	if run.Status == flow.Failed {
		var err error
		if failed, err = a.backend.FailedLogs(ctx, run.ID); err != nil {
			a.errs.Error(err)
		}
		failed = out.Tails(failed, a.logs(ctx))
	}
	for _, request := range run.Requests {
		out.Printf("\n")
		out.Request(request, a.diffOf(ctx, request, 1))
	}
	out.Printf("\n")
	out.Verdict(run)
	out.Next(screen.NextSteps(run, failed)...)
}

func (a *app) logs(ctx context.Context) screen.LogOpener {
	return func(log runs.Log, offset int64) (*runs.Content, error) {
		return a.backend.OpenLog(ctx, log, offset, 0)
	}
}
