package retention

import (
	"context"
	"errors"

	"sluice/engine/flow"
	"sluice/engine/store"
)

// releasesKept is how many of each environment's latest releases can always be rolled back to.
const releasesKept = 10

// runsOfReleases returns the root runs that a project's kept releases need: their own, and those that rewinds or promotions link to them.
func (svc *Service) runsOfReleases(ctx context.Context, project string) (map[string]bool, error) {
	names, err := svc.Store.EnvironmentNames(ctx, project)
	if err != nil {
		return nil, err
	}
	isNeeded := map[string]bool{}
	for _, name := range names {
		roots, err := svc.rootsOfReleases(ctx, store.EnvironmentKey{Project: project, Name: name})
		if err != nil {
			return nil, err
		}
		for _, root := range roots {
			if err := svc.addLineage(ctx, isNeeded, root); err != nil {
				return nil, err
			}
		}
	}
	return isNeeded, nil
}

// rootsOfReleases returns the run of the latest deployment of each kept release.
func (svc *Service) rootsOfReleases(ctx context.Context, key store.EnvironmentKey) (roots []string, err error) {
	isSeen := map[string]bool{}
	err = svc.Store.EachSuccess(ctx, key, func(d store.Deployment) bool {
		if digest := d.Release.Digest(); !isSeen[digest] {
			isSeen[digest] = true
			roots = append(roots, d.Root)
		}
		return len(roots) < releasesKept
	})
	return roots, err
}

func (svc *Service) addLineage(ctx context.Context, isNeeded map[string]bool, root string) error {
	if isNeeded[root] {
		return nil
	}
	run, err := svc.Store.Load(ctx, root)
	if errors.Is(err, store.ErrNotFound) {
		return nil
	}
	if err != nil {
		return err
	}
	others, err := svc.Store.Lineage(ctx, run)
	for _, state := range append([]*flow.State{run}, others...) {
		isNeeded[state.Origin.ID] = true
	}
	return err
}
