package engine

import (
	"context"
	"errors"
	"log/slog"

	"sluice/engine/background"
	"sluice/engine/machines"
	"sluice/engine/notify"
	"sluice/engine/runner"
)

// StartLoops starts the background work of a server or worker, which ends with ctx or with Close.
// siteURL is the address that people use. A worker has none, and follows no project and sends no message.
func (e *Engine) StartLoops(ctx context.Context, siteURL string) {
	e.loops = background.NewGroup(ctx, e.logError)
	// This comes first, so that nobody is shown a run as interrupted that is about to go on.
	resumed, err := e.Runner.ResumeInterrupted(ctx)
	for _, run := range resumed {
		e.log().Info("run resumed", "run", run)
	}
	e.loops.Report("resuming runs", err)

	e.Runner.StartLoops(e.loops)
	e.Goals.StartLoops(e.loops)
	e.Retention.StartLoops(e.loops)
	e.Audit.StartLoops(e.loops)
	if e.config.Role != machines.WorkerRole {
		e.Triggers.StartLoops(e.loops)
		e.Environments.StartLoops(e.loops)
		e.Notify.StartLoops(e.loops, siteURL)
	}
}

func (e *Engine) log() *slog.Logger {
	if e.config.Log == nil {
		return slog.New(slog.DiscardHandler)
	}
	return e.config.Log
}

// logError logs the error of a background task or loop.
func (e *Engine) logError(name string, err error) {
	// A start that a drain has refused is made again by the next server.
	if errors.Is(err, runner.ErrDraining) {
		return
	}
	if name == notify.LoopName && !errors.As(err, new(*background.PanicError)) {
		// A message that fails is sent again, so this is only a warning.
		e.log().Warn(name, "error", err.Error())
		return
	}
	e.log().Error(name, errorAttributes(err)...)
}

// errorAttributes describes an error for the log, with its stack if it was a panic.
func errorAttributes(err error) []any {
	attributes := []any{"error", err.Error()}
	if caught, isPanic := errors.AsType[*background.PanicError](err); isPanic {
		attributes = append(attributes, "stack", string(caught.Stack))
	}
	return attributes
}
