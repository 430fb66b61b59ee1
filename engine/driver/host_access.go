package driver

import (
	"context"
	"strings"

	"sluice/engine/flow"
	"sluice/engine/home"
	"sluice/engine/store"
)

// IsServed reports whether a project's host access decides what the steps of a root run reach. It is false for the local command line.
// Runs that were stored before Origin.Served existed are known by what only a server does.
func IsServed(origin *flow.Origin, lease store.Lease) bool {
	return origin.Served || lease.IsPortable() || home.IsRemote(origin.Project) || strings.HasPrefix(origin.Key, store.TriggerKeyPrefix)
}

// hostAccessCheck returns a function that reports whether the run's project lacks host access at that moment. Any goroutine may call it.
func (d *Driver) hostAccessCheck(ctx context.Context) func() bool {
	origin := &d.root.State.Origin
	if !IsServed(origin, d.lease) {
		return func() bool { return false }
	}
	return func() bool {
		// While the database is away, the last answer holds, or else the stricter one.
		hasAccess, _ := d.host.HasHostAccess(context.WithoutCancel(ctx), origin.Project)
		return !hasAccess
	}
}
