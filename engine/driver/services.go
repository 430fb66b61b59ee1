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
		owner := d.enclosing(r, service.Scope-flow.WorkflowScope)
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

// enclosing returns the run that lies some groups further out than r.
func (d *Driver) enclosing(r *run, depth int) *run {
	for range depth {
		r = d.callerOf(r)
	}
	return r
}

// noteServiceUse records that a step may leave data in the services that it shares.
func (d *Driver) noteServiceUse(r *run, c flow.Launch) {
	step := flow.TaskID{Run: r.id(), Node: c.Node.ID, Item: c.Item}
	for _, service := range c.Action.Equipment.Services {
		if service.Scope != flow.NodeScope {
			d.services.NoteUse(step, d.enclosing(r, service.Scope-flow.WorkflowScope).id())
		}
	}
}

// envsOfRefills returns what the steps work with that run again before a step, by their depth.
func (d *Driver) envsOfRefills(ctx context.Context, r *run, refills []flow.Refill) (envs map[int]steps.Env) {
	for _, refill := range refills {
		if envs == nil {
			envs = map[int]steps.Env{}
		}
		envs[refill.Depth] = d.stepEnv(ctx, d.enclosing(r, refill.Depth), false)
	}
	return envs
}

// useRefillWorkspaces readies the workspaces in which earlier steps are about to run again.
func (d *Driver) useRefillWorkspaces(ctx context.Context, r *run, refills []flow.Refill) error {
	for _, refill := range refills {
		if refill.Launch == nil {
			continue
		}
		owner := d.enclosing(r, refill.Depth)
		isExposed := owner.State.Origin.Untrusted || owner.FollowsAgent(nil)
		if err := d.use(ctx, owner.workspace, refill.Launch.Sandboxed, isExposed); err != nil {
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
