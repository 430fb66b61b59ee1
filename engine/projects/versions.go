package projects

import (
	"context"
	"sync"

	"sluice/engine/flow"
	"sluice/engine/pin"
)

const versionsKept = 16

// versionCache holds parsed versions, which never change.
type versionCache struct {
	mutex sync.Mutex
	known map[[2]string]*pin.Version
}

func (c *versionCache) get(origin *flow.Origin) (*pin.Version, bool) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	version, ok := c.known[[2]string{origin.Version.Digest, origin.File}]
	return version, ok
}

func (c *versionCache) put(version *pin.Version) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.known == nil || len(c.known) >= versionsKept {
		c.known = map[[2]string]*pin.Version{}
	}
	c.known[[2]string{version.Digest, version.Entry.Workflow.Path()}] = version
}

// Version returns a run's pinned files. A list is mostly runs of a few versions, so the latest versions are cached.
func (svc *Service) Version(ctx context.Context, origin *flow.Origin) (*pin.Version, error) {
	if version, isCached := svc.versions.get(origin); isCached {
		return version, nil
	}
	files, err := svc.Store.Files(ctx, origin.Version.Digest)
	if err != nil {
		return nil, err
	}
	version, err := pin.Restore(files, origin)
	if err != nil {
		return nil, err
	}
	svc.versions.put(version)
	return version, nil
}

// Definition returns a run's pinned workflow.
func (svc *Service) Definition(ctx context.Context, origin *flow.Origin) (flow.Definition, error) {
	version, err := svc.Version(ctx, origin)
	if err != nil {
		return flow.Definition{}, err
	}
	return version.Entry, nil
}

// Pinned returns a run's origin and its pinned workflow, without loading its nodes.
func (svc *Service) Pinned(ctx context.Context, id string) (*flow.Origin, flow.Definition, error) {
	origin, err := svc.Store.Origin(ctx, id)
	if err != nil {
		return nil, flow.Definition{}, err
	}
	definition, err := svc.Definition(ctx, origin)
	return origin, definition, err
}

// Remember keeps a version that a new run has just pinned, so that reading the run need not parse it again.
func (svc *Service) Remember(version *pin.Version) { svc.versions.put(version) }
