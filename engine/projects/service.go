// Package projects knows which projects there are, and what their files say.
//
// A Project is a folder with a .sluice folder. The local command line reads it as it is on disk (Find). A server reads it
// at the tip of its tracked branch (Service.AtTip), and keeps a mirror of it if it is a remote. The registry lists the projects
// that servers serve. If a workflow has mistakes at the tip, its last valid version stays in force (effective.go).
//
// A local project keeps its key when its folder moves (identify.go, move.go).
package projects

import (
	"context"
	"sync"

	"sluice/engine/blobstore"
	"sluice/engine/clock"
	"sluice/engine/home"
	"sluice/engine/secrets"
	"sluice/engine/store"
)

// Service keeps the registry of projects, their mirrors, and the versions that runs have pinned.
type Service struct {
	Store   *store.Store
	Home    home.Dir
	Now     clock.Clock
	Files   *blobstore.Files
	Secrets *secrets.Service

	versions   versionCache
	hostAccess hostAccessCache
	// tips holds a *branchWatch for each project and branch.
	tips sync.Map
	// publicBadges holds the workflows in force of each project whose badges are public, by its path.
	publicBadges sync.Map
	// subscribers are told when a tracked branch has moved.
	subscribers []func(project string)
}

// OnBranchMoved has a function called with a project's path whenever its tracked branch has moved.
// The function must not block. All subscribers are added before the engine is used.
func (svc *Service) OnBranchMoved(subscriber func(project string)) {
	svc.subscribers = append(svc.subscribers, subscriber)
}

// PublishBranchMoved tells the subscribers that a project's tracked branch has moved.
func (svc *Service) PublishBranchMoved(project string) {
	for _, subscriber := range svc.subscribers {
		subscriber(project)
	}
}

// Paths lists where the registered projects are.
func (svc *Service) Paths(ctx context.Context) ([]string, error) {
	registry, err := svc.Registry(ctx)
	return registry.Paths(), err
}
