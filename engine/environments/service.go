// Package environments says what is deployed where, and promotes and rolls back releases.
//
// The state machine decides whether a node may deploy, on the facts from package admission, and the store keeps the record
// with the run's events. This package reads that record (list.go, history.go, diff.go, metrics.go), starts runs that
// deploy a kept release again (redeploy.go), and tells the receipts' branch and the forge of each change (notices.go).
package environments

import (
	"context"
	"slices"
	"sync"

	"sluice/engine/admission"
	"sluice/engine/clock"
	"sluice/engine/errs"
	"sluice/engine/home"
	"sluice/engine/launch"
	"sluice/engine/projects"
	"sluice/engine/runner"
	"sluice/engine/secrets"
	"sluice/engine/store"
	"sluice/templates"
)

// Service is the operations on environments. Each takes the key of a project: its path, or the URL of its remote.
type Service struct {
	Store     *store.Store
	Home      home.Dir
	Now       clock.Clock
	Secrets   *secrets.Service
	Projects  *projects.Service
	Admission *admission.Service
	Runner    *runner.Service
	Launch    *launch.Service
	// Report is given the errors of work that nobody waits for.
	Report func(name string, err error)

	// sending counts the deliveries that a commit has set off. senders holds a *sync.Mutex for each project and recipient.
	sending sync.WaitGroup
	senders sync.Map
}

// site is a project at the tip of its tracked branch, with its environments.
type site struct {
	*projects.Project
	settings *templates.Project
	// names holds the declared environments in the order of the project file, and then those that only the record still has.
	names []string
}

func (svc *Service) siteOf(ctx context.Context, project string) (site, error) {
	p, settings, err := svc.Admission.Committed(ctx, project)
	if err != nil {
		return site{}, err
	}
	recorded, err := svc.Store.EnvironmentNames(ctx, project)
	if err != nil {
		return site{}, err
	}
	s := site{Project: p, settings: settings, names: settings.EnvironmentNames()}
	for _, name := range recorded {
		if settings.Environments[name] == nil {
			s.names = append(s.names, name)
		}
	}
	return s, nil
}

// siteWith is siteOf for a project that must have, or have had, some environments.
func (svc *Service) siteWith(ctx context.Context, project string, names ...string) (site, error) {
	s, err := svc.siteOf(ctx, project)
	if err != nil {
		return s, err
	}
	for _, name := range names {
		if !slices.Contains(s.names, name) {
			problem, hint := s.settings.UnknownEnvironment(name)
			return s, errs.NotFoundf("%s on %s; %s", problem, s.Tip.Branch, hint)
		}
	}
	return s, nil
}

func (s site) key(name string) store.EnvironmentKey {
	return store.EnvironmentKey{Project: s.Key(), Name: name}
}
