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
	"sluice/engine/runs"
)

// followOptions says what a command does once it has set a run going.
type followOptions struct {
	detach, wait bool
	// isBackground is set in the process that a detached run is handed to.
	isBackground bool
}

func (how *followOptions) addFlags(cmd *cobra.Command) {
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
	runReporter
	control controlService
	hooks   followHooks
	how     followOptions
	signals chan os.Signal

	id      string
	watcher *runs.Watcher
	display *screen.Progress
	// atRest is set while the run has nothing to do without a person.
	atRest atomic.Bool
	// quietSince is when the last event came. It is zero once the silence since then has been looked into.
	quietSince time.Time
	// heldBy is the request that was last named as holding up a lock.
	heldBy string
}

var (
	errLeft   = errors.New("left waiting")
	errHungUp = errors.New("its terminal was closed")
)

// newFollower takes over the signals, so it comes before whatever sets the run going. The backend must be open.
func (a *app) newFollower(how followOptions) *follower {
	f := &follower{
		runReporter: a.newReporter(),
		control:     a.backend.Control,
		hooks:       a.target,
		how:         how,
		signals:     make(chan os.Signal, 4),
	}
	notifyOfStops(f.signals)
	return f
}

// watch picks the run to follow, from its first event.
func (f *follower) watch(ctx context.Context, id string) (err error) {
	f.id = id
	f.display = screen.NewProgress(f.progress(), id, f.logOpener(ctx))
	f.watcher, err = f.runs.Watch(ctx, id, screen.ProgressEvents...)
	return err
}

// watchFromNow picks the run to follow, and skips what has happened so far.
func (f *follower) watchFromNow(ctx context.Context, id string) error {
	if err := f.watch(ctx, id); err != nil {
		return err
	}
	return f.watcher.Read(ctx, func(event flow.Event) error {
		f.display.Note(f.watcher, event)
		return nil
	})
}

// followFromStart follows a run that has just been started.
func (f *follower) followFromStart(ctx context.Context, id string) error {
	if err := f.watch(ctx, id); err != nil {
		return err
	}
	return f.follow(ctx)
}

// follow shows the watched run and sums it up. Unless the run has succeeded or is detached, it returns the exit code as an error.
func (f *follower) follow(ctx context.Context) error {
	if !f.how.detach {
		if err := f.showUntilRest(ctx); err != nil {
			return err
		}
	}
	run, err := f.runs.Get(ctx, f.id)
	if err != nil {
		return err
	}
	if f.how.detach {
		return f.show(run, func() { f.out.Detached(run) })
	}
	f.summarize(ctx, f.progress(), run)
	if run.Status.IsFinal() {
		f.hooks.runEnded()
	}
	if f.asJSON {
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

// showUntilRest shows progress until the run has ended or is left to wait.
func (f *follower) showUntilRest(ctx context.Context) error {
	watching, leave := context.WithCancelCause(ctx)
	defer leave(nil)
	go f.handleSignals(watching, leave)
	dialogue := f.newPrompter(ctx)

	f.quietSince = time.Now()
	showEvent := func(event flow.Event) error {
		f.quietSince = time.Now()
		dialogue.invalidate()
		f.display.Show(f.watcher, event)
		return nil
	}
	betweenReads := func(atRest bool) (mayLeave bool) {
		f.atRest.Store(atRest)
		if atRest && dialogue.advance(watching) {
			return false
		}
		f.explainSilence(watching)
		f.display.Draw()
		return !f.how.wait
	}
	_, err := f.watcher.Follow(watching, showEvent, betweenReads)
	dialogue.dismiss()
	f.display.Clear()
	if err != nil && !errors.Is(err, errLeft) {
		return f.hooks.followError(f.id, err)
	}
	return nil
}

// explainSilence says so if the run waits for a worker, or for a request of another run that holds its lock. No event tells of either.
func (f *follower) explainSilence(ctx context.Context) {
	waitsForLock := f.display.WaitsForLock()
	isLongQuiet := !f.quietSince.IsZero() && time.Since(f.quietSince) >= time.Second
	isBusy := !f.display.IsBlank() && !waitsForLock
	if !isLongQuiet || isBusy {
		return
	}
	f.quietSince = time.Time{}
	// The step that holds the lock can be interrupted at any time, so it is looked at again.
	if waitsForLock {
		f.quietSince = time.Now()
	}
	run, err := f.runs.Get(ctx, f.id)
	if err != nil {
		return
	}
	switch {
	case run.LockHolder != nil && run.LockHolder.Request != f.heldBy:
		f.heldBy = run.LockHolder.Request
		f.display.Waits(run.LockHolder.InWords())
	case !waitsForLock && strings.HasPrefix(run.Summary, machines.WaitsForWorker):
		f.display.Waits(run.Summary)
	}
}

// handleSignals cancels a run that is at work, and only leaves a run that waits for a person.
func (f *follower) handleSignals(ctx context.Context, leave context.CancelCauseFunc) {
	for {
		select {
		case <-ctx.Done():
			return
		case received := <-f.signals:
			if err := f.handleSignal(ctx, received); err != nil {
				leave(err)
			}
		}
	}
}

// handleSignal returns the reason to stop following, or nil to go on.
func (f *follower) handleSignal(ctx context.Context, received os.Signal) error {
	if f.atRest.Load() {
		return errLeft
	}
	if received == syscall.SIGHUP {
		return errHungUp
	}
	if err := f.control.Cancel(ctx, f.id, actor(), ""); err != nil {
		return f.hooks.cancelError(err)
	}
	return nil
}
