// Package goals keeps the backlog of goals, and starts their runs.
//
// A goal is a piece of work that waits its turn. People add, edit, move and split goals. The dispatcher claims the next goal that
// its dependencies and the limits allow, and starts a round: one run of the goal's workflow. The goal's state then follows that run.
// The sub-package backlog has the states, the moves between them and the limits, and knows no database.
package goals

import (
	"sync"

	"sluice/engine/clock"
	"sluice/engine/control"
	"sluice/engine/launch"
	"sluice/engine/limits"
	"sluice/engine/machines"
	"sluice/engine/projects"
	"sluice/engine/runner"
	"sluice/engine/runs"
	"sluice/engine/secrets"
	"sluice/engine/store"
)

// Service changes and shows goals.
type Service struct {
	Store    *store.Store
	Now      clock.Clock
	Secrets  *secrets.Service
	Projects *projects.Service
	Machines *machines.Service
	Limits   *limits.Service
	Runner   *runner.Service
	Runs     *runs.Service
	Control  *control.Service
	Launch   *launch.Service

	// moved holds the paths of the projects whose tracked branch has moved since the dispatcher last looked.
	moved sync.Map
}

// BranchMoved has the dispatcher give a project's goals another try.
func (svc *Service) BranchMoved(project string) {
	svc.moved.Store(project, true)
	svc.Limits.Changed.Send()
}
