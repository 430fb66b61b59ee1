package launch

import (
	"context"
	"fmt"
	"strings"

	"sluice/engine/cluster"
	"sluice/engine/store"
)

// isPortable reports whether any machine may drive a run. That holds for the runs that a server on PostgreSQL starts.
func (svc *Service) isPortable(plan *PreparedRun) bool {
	return svc.Store.IsShared() && plan.project.Tip != nil && svc.Machines.Member.IsServer
}

// placement says whether a new run is driven here, or is queued for any machine.
func (svc *Service) placement(ctx context.Context, plan *PreparedRun) (store.Placement, error) {
	if !svc.isPortable(plan) {
		return store.Placement{State: store.LeaseDriven, Machine: svc.Store.Machine}, nil
	}
	required, hasKey, err := svc.Machines.Requirements(ctx, plan.Origin.Project, plan.Version.Entry.Workflow.FirstLabels())
	if err != nil {
		return store.Placement{}, err
	}
	canDriveHere := svc.Machines.Member.TakesWork && hasKey && svc.Machines.HasLabels(required) && svc.Runner.HasFreeSlot()
	// A goal's claim counts against this machine's limit, so its run stays here.
	if plan.Claim != nil || canDriveHere && !svc.Machines.OthersCanDrive(required) {
		return store.Placement{State: store.LeaseDriven, Machine: svc.Store.Machine, Requirements: &required}, nil
	}
	return store.Placement{State: store.LeaseQueued, Requirements: &required}, nil
}

// lackingLabels names a step that is for another kind of machine, in a run that cannot move.
func (svc *Service) lackingLabels(plan *PreparedRun) (problems []string) {
	if svc.isPortable(plan) {
		return nil
	}
	const problem = "%s runs on %s, which this machine is not; add that to SLUICE_LABELS, or start it on a server that has such workers"
	for n := range plan.Version.Nodes() {
		if lacking := cluster.Lacking(store.RequirementsOf(n.RunsOn...), svc.Machines.Member.Labels); lacking != nil {
			return []string{fmt.Sprintf(problem, n.ID, strings.Join(lacking, ", "))}
		}
	}
	return nil
}
