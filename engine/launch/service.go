// Package launch turns a request into a run, in two steps.
//
// Prepare checks the request, pins the workflow's version and chooses the commit. It needs no database, and stores nothing.
// Service.Start then checks that the run has what it needs (preflight.go), chooses its machine (placement.go), stores it and
// has the runner drive it. A start with a key that has been used returns the earlier run.
// Rewinds, inline workflows and pull requests each have their own way to prepare a run, and then start as any other.
package launch

import (
	"sluice/engine/blobstore"
	"sluice/engine/clock"
	"sluice/engine/doctor"
	"sluice/engine/home"
	"sluice/engine/machines"
	"sluice/engine/projects"
	"sluice/engine/runner"
	"sluice/engine/runs"
	"sluice/engine/secrets"
	"sluice/engine/store"
)

// Service starts runs.
type Service struct {
	Store    *store.Store
	Home     home.Dir
	Now      clock.Clock
	Files    *blobstore.Files
	Secrets  *secrets.Service
	Projects *projects.Service
	Machines *machines.Service
	Runner   *runner.Service
	Runs     *runs.Service
	Doctor   *doctor.Service
}
