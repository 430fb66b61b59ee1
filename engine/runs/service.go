// Package runs answers questions about runs: how a run stands, what each node did and why, and what it printed and kept.
//
// It changes nothing, but has the runner reconcile a run before it is read. Get and List read the stored state.
// Visits, Timeline and Report are built from the run's events. A Watcher follows those events while the run goes on.
package runs

import (
	"sluice/engine/blobstore"
	"sluice/engine/clock"
	"sluice/engine/home"
	"sluice/engine/limits"
	"sluice/engine/machines"
	"sluice/engine/projects"
	"sluice/engine/runner"
	"sluice/engine/store"
)

// Service reads runs.
type Service struct {
	Store    *store.Store
	Home     home.Dir
	Now      clock.Clock
	Files    *blobstore.Files
	Projects *projects.Service
	Machines *machines.Service
	Limits   *limits.Service
	Runner   *runner.Service
}
