// Package retention deletes what has expired: the workspaces, logs and caches of runs that have ended (files.go),
// and whole runs, goals and audit entries (history.go). It signs a record of each run that it removes, for the audit.
package retention

import (
	"context"
	"time"

	"sluice/engine/audit"
	"sluice/engine/background"
	"sluice/engine/blobstore"
	"sluice/engine/clock"
	"sluice/engine/home"
	"sluice/engine/projects"
	"sluice/engine/store"
)

// Service applies retention.
type Service struct {
	Store *store.Store
	Home  home.Dir
	Now   clock.Clock
	Files *blobstore.Files
	// Keep says how long this installation keeps its history.
	Keep     Keep
	Projects *projects.Service
	Audit    *audit.Service
}

// checkEvery is how often a server asks whether retention is due.
const checkEvery = 30 * time.Second

// StartLoops has a server or worker apply retention whenever that is due.
func (svc *Service) StartLoops(loops *background.Group) {
	round := func(ctx context.Context) error {
		if !svc.ClaimTurn() {
			return nil
		}
		_, err := svc.Apply(ctx)
		return err
	}
	loops.Start(background.Loop{Name: "applying retention", Delay: checkEvery, Round: background.Every(checkEvery, round)})
}
