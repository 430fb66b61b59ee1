// Package runner decides which runs this process drives.
//
// Each root run has at most one driver, which holds the run's lease. The runner gives a driver a goroutine while the run has
// work. In a server, it parks a driver whose run only waits for a time, and wakes it when that time comes.
// What people ask of a run reaches its driver as a signal (signals.go). The record of a run whose driver has died is
// reconciled before anyone reads it (reconcile.go). On PostgreSQL, runs also arrive through a queue (queue.go).
package runner

import (
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"sluice/engine/background"
	"sluice/engine/driver"
	"sluice/engine/machines"
	"sluice/engine/projects"
	"sluice/engine/store"
)

// Options says how long this process stays with its runs.
type Options struct {
	// Serving is set in a server or worker, which must call StartLoops. A run that only waits for a time then holds no goroutine.
	Serving bool
	// Stay keeps a driver in this process for as long as its run has any timer.
	Stay bool
	// Background starts a process that calls Adopt with the lock. That process takes the runs that this one does not stay for.
	Background func(root string, lock *os.File) error
	// Detach hands every run to Background at once.
	Detach bool
	// DrainGrace is how long Drain waits for idempotent steps, which can run again. With zero, it waits for them as for the others.
	DrainGrace time.Duration
	// Failed, if it is set, is called when a run has to stop.
	Failed func(*Stopped)
}

// Service holds the drivers of this process. It is safe for concurrent use.
type Service struct {
	options  Options
	host     *driver.Host
	store    *store.Store
	projects *projects.Service
	machines *machines.Service
	// tasks runs the drivers. It stops when the engine closes.
	tasks *background.Group
	// drainBegun is closed by the first call of Drain.
	drainBegun chan struct{}

	mutex sync.Mutex
	// active holds the drivers that have a goroutine, by the id of the root run.
	active map[string]*driver.Driver
	// parked holds the drivers that keep their lease without a goroutine.
	parked map[string]*driver.Driver
	// arriving counts the runs that have been taken from the queue, and have no driver yet.
	arriving int
	// failures holds why the last driver of a run stopped, if that was an error.
	failures   map[string]error
	isDraining bool
	// driverEnded is closed, and replaced, whenever an active driver ends.
	driverEnded chan struct{}
}

// New returns a runner that drives nothing yet.
func New(options Options, host *driver.Host, tasks *background.Group, projects *projects.Service, machines *machines.Service) *Service {
	return &Service{
		options:     options,
		host:        host,
		store:       host.Store,
		projects:    projects,
		machines:    machines,
		tasks:       tasks,
		drainBegun:  make(chan struct{}),
		active:      map[string]*driver.Driver{},
		parked:      map[string]*driver.Driver{},
		failures:    map[string]error{},
		driverEnded: make(chan struct{}),
	}
}

// Close gives up the leases of the parked drivers. The runner's tasks must have stopped.
func (svc *Service) Close() {
	svc.host.Tidying.Wait()
	for _, d := range svc.parked {
		_ = d.Abandon() // The lock goes with the process in any case.
	}
}

// ErrDraining refuses a start on a server that is about to stop.
var ErrDraining = errors.New("the server is shutting down; try again in a moment")

// Stopped is the error of a run that could not go on for a reason outside it, such as a full disk.
// Its steps are dead, its history is whole, and it can be resumed.
type Stopped struct {
	Run   string
	Cause error
}

// Error implements error.
func (s *Stopped) Error() string { return fmt.Sprintf("run %s stopped: %v", s.Run, s.Cause) }

// Unwrap returns the cause.
func (s *Stopped) Unwrap() error { return s.Cause }
