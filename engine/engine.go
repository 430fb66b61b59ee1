// Package engine holds the operations that every surface calls: start, decide, resume, cancel and watch.
package engine

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"sluice/engine/driver"
	"sluice/engine/home"
	"sluice/engine/store"
	"sluice/engine/traces"
)

// Config says where an engine keeps its state, and how it drives runs.
type Config struct {
	// DrainGrace is how long Drain waits for idempotent steps, which can run again. With zero, it waits for them as for the others.
	DrainGrace time.Duration
	Home       home.Dir
	// DatabaseURL selects PostgreSQL.
	DatabaseURL string
	// Environ is the environment that steps inherit their part of.
	Environ []string
	// Stay keeps a driver in this process for as long as its run has any timer.
	Stay bool
	// Background starts a process that calls Adopt with the lock. It takes the runs that this process
	// does not stay for, and with Detach all of them.
	Background func(root string, lock *os.File) error
	Detach     bool
	// Serving is set in a server, which must call Tend. A run that only waits for a time then holds no goroutine.
	Serving bool
	// Poll is how often a server fetches remote projects. Default: DefaultPoll.
	Poll time.Duration
	// Machine names this machine to people, and in the claims on goals. Default: its host name.
	Machine string
	// Labels are what runs_on can ask for, beside the system and the processor.
	Labels []string
	// Role, Version, Slots and Lease are for a machine that takes work. Default: a server, with no limit and cluster.DefaultLease.
	Role, Version string
	Slots         *int
	Lease         time.Duration
	// Storage is a bucket for logs, artifacts and snapshots. Default: the database.
	Storage struct{ URL, KeyID, Secret string }
	// Keep is applied with the projects' retention.
	Keep Keep
	// Now is the clock. Default: time.Now.
	Now func() time.Time
	// Committed is called after each commit of a driver, before the driver acts on it. It must not block.
	Committed func(root string, changes []store.RunUpdate)
	// Untraced is told what could not be sent to an OpenTelemetry collector. Without it, nothing is sent.
	Untraced func(error)
	// Failed is called when a run has to stop.
	Failed func(*Stopped)
}

// Engine runs workflows and answers for their records. It is safe for concurrent use.
type Engine struct {
	config Config
	host   *driver.Host
	store  *store.Store
	// life ends when the engine closes, and with it every driver.
	life     context.Context
	close    context.CancelCauseFunc
	working  sync.WaitGroup
	versions versionCache
	// tips holds the last look at each tracked branch.
	tips sync.Map
	// probes holds what runtimes were found to support.
	probes sync.Map
	// fetchers holds, for each remote project that is followed, a channel that has it fetched at once.
	fetchers sync.Map
	// pullers holds the same for each project's pull requests.
	pullers       sync.Map
	notifications notifications
	fleet         *fleet
	traces        *traces.Sender
	openedAt      time.Time
	// others holds the other machines, as last seen.
	others     atomic.Pointer[[]store.Machine]
	drainBegun chan struct{}

	mutex   sync.Mutex
	drivers map[string]*driver.Driver
	// parked holds drivers that keep their lease while nothing runs them.
	parked   map[string]*driver.Driver
	draining bool
	// arriving counts the runs that have been taken from the queue, and have no driver yet.
	arriving int
	failures map[string]error
	// rested is closed, and replaced, whenever a driver of this process ends.
	rested chan struct{}
}

// Open opens the state directory and the database.
func Open(ctx context.Context, config Config) (*Engine, error) {
	if err := config.Home.Create(); err != nil {
		return nil, fmt.Errorf("making the state directory: %w", err)
	}
	if _, err := os.Stat(config.Home.Restoring()); err == nil {
		return nil, refuse("a restore into %s has not finished; if it was killed, empty that folder and restore again", config.Home)
	}
	return open(ctx, config)
}

// open is Open for a state directory that exists, also while a backup is restored into it.
func open(ctx context.Context, config Config) (*Engine, error) {
	e := &Engine{
		config: config, drivers: map[string]*driver.Driver{}, parked: map[string]*driver.Driver{},
		failures: map[string]error{}, rested: make(chan struct{}), drainBegun: make(chan struct{}),
	}
	// Another process may make the file while this one migrates the database, and would leave the baseline to this one.
	hasWitness := witnessOf(config).exists()
	var err error
	if config.DatabaseURL != "" {
		e.store, err = store.OpenPostgres(ctx, config.DatabaseURL)
	} else {
		e.store, err = store.OpenSQLite(ctx, config.Home.Database())
	}
	if err != nil {
		return nil, err
	}
	e.host = &driver.Host{Store: e.store, Home: config.Home, Environ: config.Environ, Now: config.Now, Committed: config.Committed, Secrets: e.secretValues, WaitsForRoom: config.Serving}
	e.fleet = newFleet(e)
	e.host.Limiter = e.fleet
	if config.Now == nil {
		e.host.Now = time.Now
	}
	if config.Committed == nil {
		e.host.Committed = func(string, []store.RunUpdate) {}
	}
	e.store.Started = func(runs []store.Registered) {
		_ = witnessOf(config).add(runs, nil) // The runs are stored, and must go on. The next audit adds them.
	}
	err = e.join()
	if err == nil && !hasWitness {
		err = e.beginWitness(ctx)
	}
	if err == nil {
		err = e.trace(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, e.store.Close())
	}
	e.openedAt = e.now()
	e.life, e.close = context.WithCancelCause(context.WithoutCancel(ctx))
	return e, nil
}

// Close ends the steps of the runs that this process still drives, which leaves those runs interrupted.
func (e *Engine) Close() error {
	e.close(errors.New("its process was told to end"))
	e.working.Wait()
	e.host.Tidying.Wait()
	for _, d := range e.parked {
		_ = d.Abandon() // The lock goes with the process in any case.
	}
	if e.traces != nil {
		e.traces.Close()
	}
	e.host.Member.Close(e.life)
	return e.store.Close()
}

// Ping reports whether the database answers.
func (e *Engine) Ping(ctx context.Context) error { return e.store.Ping(ctx) }

// Advertise records a server's URL, for the links that other processes on this state give.
func (e *Engine) Advertise(url string) error {
	return os.WriteFile(e.config.Home.Address(), []byte(url), 0o600)
}

// Advertised returns the URL of the server that last started on this state, or "".
func (e *Engine) Advertised() string {
	url, _ := os.ReadFile(e.config.Home.Address()) // Before the first server there is none.
	return string(url)
}

// pause waits a moment, or less if something happens first.
func pause(ctx context.Context, moment time.Duration, sooner <-chan struct{}) error {
	select {
	case <-time.After(moment):
	case <-sooner:
	case <-ctx.Done():
	}
	return context.Cause(ctx)
}
