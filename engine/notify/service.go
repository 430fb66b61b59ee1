// Package notify tells chat channels and webhooks what happens in runs, and takes the decisions that people click there.
//
// The notifier reads the journal, and queues messages in an outbox in the database (mailing.go). A sender for each channel then
// words and sends them (sender.go). Both only read what runs have committed, so they hold no run up.
// The sub-package transport has the formats of Slack, Discord and outgoing webhooks.
package notify

import (
	"sync"

	"sluice/engine/background"
	"sluice/engine/clock"
	"sluice/engine/control"
	"sluice/engine/diffs"
	"sluice/engine/home"
	"sluice/engine/projects"
	"sluice/engine/runs"
	"sluice/engine/secrets"
	"sluice/engine/store"
)

// Service sends a server's messages, and takes clicks.
type Service struct {
	Store    *store.Store
	Home     home.Dir
	Now      clock.Clock
	Tasks    *background.Group
	Secrets  *secrets.Service
	Projects *projects.Service
	Runs     *runs.Service
	Diffs    *diffs.Service
	Control  *control.Service

	// settings holds the *notifySettings last read for each project, by path.
	settings sync.Map
	// moved holds the paths of the projects whose tracked branch has moved since the notifier last looked.
	moved sync.Map
}

// BranchMoved has the notifier read a project's settings again.
func (svc *Service) BranchMoved(project string) { svc.moved.Store(project, true) }
