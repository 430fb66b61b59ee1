package engine

import (
	"log/slog"
	"time"

	"sluice/engine/clock"
	"sluice/engine/flow"
	"sluice/engine/home"
	"sluice/engine/retention"
	"sluice/engine/runner"
	"sluice/engine/store"
)

// Config says where an engine keeps its state, and how it drives runs.
type Config struct {
	Home home.Dir
	// DatabaseURL selects PostgreSQL. Default: SQLite, in Home.
	DatabaseURL string
	// Storage is a bucket for logs, artifacts and snapshots. Default: the database.
	Storage struct{ URL, KeyID, Secret string }
	// Environ is the environment that steps inherit their part of.
	Environ []string
	// Options says how long this process stays with its runs.
	runner.Options
	// Poll is how often a server fetches remote projects. Default: triggers.DefaultPoll.
	Poll time.Duration
	// Keep says how long history is kept. It is applied with the projects' retention.
	Keep retention.Keep

	// Machine names this machine to people, and in the claims on goals. Default: its host name.
	Machine string
	// Labels are what runs_on can ask for, beside the system and the processor.
	Labels []string
	// Role is machines.ServerRole, the default, or machines.WorkerRole.
	Role string
	// URL is set in a server. It is the address that people and callbacks use.
	URL string
	// Version is that of Sluice.
	Version string
	// Slots is how many runs the machine drives before it leaves new runs to others. Default: any number.
	Slots *int
	// MaxSteps is how many steps this process runs at once. Default: capacity.DefaultSteps, and more while they are idle.
	MaxSteps int
	// Lease is how long the machine may be silent before its runs are taken over. Default: cluster.DefaultLease.
	Lease time.Duration

	// Now is the clock. Default: time.Now.
	Now clock.Clock
	// Committed is called after each commit of a driver, before the driver acts on it. It must not block.
	Committed func(root string, updates []store.RunUpdate)
	// Log is set in a server or worker. It gets what becomes of runs, and the errors of background work.
	// Without it, no traces are sent.
	Log *slog.Logger
}

// logUpdates logs the turning points of runs.
func logUpdates(log *slog.Logger, updates []store.RunUpdate) {
	for _, update := range updates {
		workflow := update.State.Origin.Workflow
		for _, event := range update.Events {
			switch data := event.Data.(type) {
			case flow.RunStarted:
				log.Info("run started", "run", event.Run, "workflow", workflow, "project", data.Project, "actor", data.Actor)
			case flow.Placed:
				log.Info("run taken", "run", event.Run, "workflow", workflow)
			case flow.RunFinished:
				log.Info("run finished", "run", event.Run, "workflow", workflow, "status", data.Status)
			}
		}
	}
}
