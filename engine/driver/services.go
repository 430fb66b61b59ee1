package driver

import (
	"context"

	"sluice/engine/flow"
	"sluice/engine/steps"
	"sluice/engine/steps/services"
)

func (h *Host) machine() steps.Machine { return steps.Machine{Home: h.Home, Environ: h.Environ} }

// servicesOf returns the services of a run's steps, which may belong to the runs that called it.
func (d *Driver) servicesOf(r *run) steps.Services {
	var scopes []services.Scope
	for ; r != nil; r = d.callerOf(r) {
		scope := services.Scope{Run: r.id()}
		if group := r.State.Origin.Group; group == nil || group.Sources == nil {
			scope.Workspace = r.workspace.Workspace
		}
		scopes = append(scopes, scope)
	}
	return d.services.For(scopes, IsServed(&d.root.State.Origin, d.lease))
}

// useServiceWorkspaces readies the workspaces in which a step's shared services are about to start, where those are not the step's.
// After a wait, such a workspace may have given up its files.
func (d *Driver) useServiceWorkspaces(ctx context.Context, r *run, used []flow.Service) error {
	for _, service := range used {
		owner := r
		for range service.Scope - flow.WorkflowScope {
			owner = d.callerOf(owner)
		}
		if owner.workspace == r.workspace || d.services.HasRunning(owner.id()) {
			continue
		}
		isExposed := owner.State.Origin.Untrusted || owner.FollowsAgent(nil)
		if err := d.use(ctx, owner.workspace, service.Limits.IsSandboxed, isExposed); err != nil {
			return err
		}
	}
	return nil
}

// stopEndedServices stops the services of those of some runs that have ended. Whoever then sees a run as ended finds them gone.
func (d *Driver) stopEndedServices(runs []*run) {
	for _, r := range runs {
		if r.State.Run.Status.IsFinal() {
			d.services.StopScope(r.id())
		}
	}
}

// keepsServices reports whether the driver stays through a wait or a retry's delay, so that its services keep their data.
// A wait for a person may be too long for that.
func (d *Driver) keepsServices() bool { return !d.lease.Idle && d.services.IsRunning() }
