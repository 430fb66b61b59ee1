// Package triggers turns outside events into runs: the ticks of schedules, pushes, pull requests and webhooks.
//
// Every trigger takes the same three steps. It is claimed: stored as due, by compare-and-swap, so that one server gets it.
// It is started, under a key that follows from it, so that a crash in between starts it once (start.go).
// It is settled: its row records what became of it. A follower watches each project's repository and forge (follow.go),
// and the scheduler watches the clock (scheduler.go).
package triggers

import (
	"sync"
	"time"

	"sluice/engine/clock"
	"sluice/engine/home"
	"sluice/engine/launch"
	"sluice/engine/projects"
	"sluice/engine/runner"
	"sluice/engine/secrets"
	"sluice/engine/store"
)

// Service starts the runs of triggers, and says what became of each.
type Service struct {
	Store *store.Store
	Home  home.Dir
	Now   clock.Clock
	// Poll is how often a remote is fetched, and a forge is asked, without a webhook.
	Poll     time.Duration
	Secrets  *secrets.Service
	Projects *projects.Service
	Runner   *runner.Service
	Launch   *launch.Service

	// followers holds the *follower of each project, by path, while the loops run.
	followers sync.Map
}
