package projects

import (
	"context"
	"slices"
	"sync"
	"time"

	"sluice/engine/audit/auditlog"
	"sluice/engine/auth/access"
	"sluice/engine/errs"
	"sluice/engine/projects/projectref"
)

// hostAccessLasts is how soon this process sees that another has granted or withdrawn host access.
const hostAccessLasts = 250 * time.Millisecond

// hostAccessCache spares the database a query for each step.
type hostAccessCache struct {
	mutex    sync.Mutex
	registry Registry
	readAt   time.Time
}

func (c *hostAccessCache) forget() {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.readAt = time.Time{}
}

// HasHostAccess reports whether the project at a path is registered, and has host access.
// With an error, it answers from the registry as it was last read.
func (svc *Service) HasHostAccess(ctx context.Context, path string) (bool, error) {
	cache := &svc.hostAccess
	cache.mutex.Lock()
	defer cache.mutex.Unlock()
	if now := time.Now(); now.Sub(cache.readAt) > hostAccessLasts {
		registry, err := svc.Registry(ctx)
		if err != nil {
			return cache.registry.HasHostAccess(path), err
		}
		cache.registry = registry
		cache.readAt = now
	}
	return cache.registry.HasHostAccess(path), nil
}

// HasHostAccess reports whether the project at a path is registered, and has host access.
func (r Registry) HasHostAccess(path string) bool {
	return slices.ContainsFunc(r, func(p projectref.Project) bool { return p.Path == path && p.HostAccess })
}

// SetHostAccess grants or withdraws a project's host access. That holds for every process that starts later, also in unfinished runs.
func (svc *Service) SetHostAccess(ctx context.Context, by access.Caller, name string, isGranted bool) (Served, error) {
	if !by.Grants.Allow(access.Admin, "") {
		return Served{}, errs.Forbidden("only an admin of every project may grant or withdraw host access")
	}
	project, err := svc.ByName(ctx, name)
	if err != nil {
		return Served{}, err
	}
	project.HostAccess = isGranted
	if err := svc.Store.ChooseHostAccess(ctx, project, svc.hostAccessEntry(by, project)); err != nil {
		return Served{}, err
	}
	svc.hostAccess.forget()
	return svc.describe(ctx, project), nil
}

// AddOwn registers the repository in which the owner starts a server, and gives it host access unless an admin has turned that off.
// It does nothing for a folder that is no repository, or is a clone of a registered remote.
func (svc *Service) AddOwn(ctx context.Context, owner access.Caller, dir, name string) error {
	found, err := svc.Checkout(ctx, dir)
	if err != nil || !found.IsRepository() {
		return err
	}
	registry, err := svc.Registry(ctx)
	if err != nil {
		return err
	}
	if known := registry.NameOf(found.Key()); known != "" {
		project := projectref.Project{Name: known, Path: found.Key(), HostAccess: true}
		defer svc.hostAccess.forget()
		return svc.Store.DefaultToHostAccess(ctx, project, svc.hostAccessEntry(owner, project))
	}
	if registry.CloneOf(ctx, found) != "" {
		return nil
	}
	_, err = svc.Add(ctx, owner, AddRequest{Path: found.Root, Name: name, HostAccess: true})
	return err
}

func (svc *Service) hostAccessEntry(by access.Caller, project projectref.Project) auditlog.Entry {
	kind := "host_access_withdrawn"
	if project.HostAccess {
		kind = "host_access_granted"
	}
	entry := svc.AuditEntry(kind, by, project)
	entry.Result = ""
	return entry
}

// HowToGrantHostAccess names the command that gives a project host access.
func HowToGrantHostAccess(name string) string {
	return "an admin of the server can grant it with sluice projects host-access " + name + " on"
}
