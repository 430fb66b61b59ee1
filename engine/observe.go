package engine

import (
	"context"
	"log/slog"

	"sluice/engine/flow"
	"sluice/engine/store"
	"sluice/engine/traces"
)

// Logged returns the configuration of a server or worker, which logs what becomes of its runs.
func (c Config) Logged(log *slog.Logger) Config {
	committed := c.Committed
	c.Failed = func(stopped *Stopped) { log.Error("run stopped", "run", stopped.Run, "error", stopped.Cause.Error()) }
	c.Untraced = func(err error) { log.Warn("sending traces", "error", err.Error()) }
	c.Committed = func(root string, changes []store.RunUpdate) {
		for _, change := range changes {
			for _, e := range change.Events {
				switch p := e.Data.(type) {
				case flow.RunStarted:
					log.Info("run started", "run", e.Run, "workflow", p.Workflow, "project", p.Project, "actor", p.Actor)
				case flow.Placed:
					log.Info("run taken", "run", e.Run, "workflow", change.State.Origin.Workflow)
				case flow.RunFinished:
					log.Info("run finished", "run", e.Run, "workflow", change.State.Origin.Workflow, "status", p.Status)
				}
			}
		}
		if committed != nil {
			committed(root, changes)
		}
	}
	return c
}

// trace sends runs to a collector from here on, if the environment names one.
func (e *Engine) trace(ctx context.Context) (err error) {
	if e.config.Untraced == nil || !traces.IsWanted() {
		return nil
	}
	e.traces, err = traces.Open(ctx, e.store, e.config.Version, e.config.Untraced)
	committed := e.host.Committed
	e.host.Committed = func(root string, changes []store.RunUpdate) {
		committed(root, changes)
		e.traces.Committed(changes)
	}
	return err
}

// Pressure returns what waits and what has been spent, across all machines and projects.
func (e *Engine) Pressure(ctx context.Context) (store.QueueStats, error) {
	return e.store.QueueStats(ctx)
}
