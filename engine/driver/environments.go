package driver

import (
	"context"
	"slices"
	"time"

	"sluice/engine/flow"
	"sluice/engine/store"
	"sluice/templates"
)

// reviewEvery is how often a run whose deployment waits looks at its environment again.
const reviewEvery = time.Second

// Admission reads a project's environments as they are now.
type Admission interface {
	Look(ctx context.Context, project string, query flow.EnvironmentQuery) (flow.EnvironmentFacts, error)
	Settings(ctx context.Context, project string) *templates.Project
}

// lookAtEnvironment answers a state machine. The record lacks the events that this driver has yet to store, so those go with the query.
func (d *Driver) lookAtEnvironment(ctx context.Context, query flow.EnvironmentQuery) (flow.EnvironmentFacts, error) {
	var unstored []flow.Event
	for _, r := range d.changed {
		unstored = append(unstored, r.events...)
	}
	query.Unstored = slices.Concat(unstored, query.Unstored)
	facts, err := d.host.Admission.Look(context.WithoutCancel(ctx), d.root.State.Origin.Project, query)
	// A lost database stops the driver, so that it does not fail the deployment.
	if store.IsOutage(err) {
		d.fail(err)
	}
	return facts, err
}

// reviewDeployments lets the runs whose deployments wait find out what has happened in their environments.
func (d *Driver) reviewDeployments(ctx context.Context) {
	if time.Since(d.lastReview) < reviewEvery {
		return
	}
	for _, r := range d.live() {
		if r.HasWaitingDeployment() {
			d.feed(ctx, r, flow.Tick{})
		}
	}
	d.lastReview = time.Now()
}

// beginChild makes a called run. On the way to the node of a promotion or a rollback, it takes over from the earlier run's call.
func (d *Driver) beginChild(ctx context.Context, definition flow.Definition, origin flow.Origin) (*flow.StateMachine, flow.Output, error) {
	if origin.Redeploy == nil {
		machine, out := flow.Begin(definition, origin, d.host.Now())
		return machine, out, nil
	}
	then := &flow.State{}
	if moment := origin.Redeploy.Path[0]; moment.Run != "" {
		stored, err := d.host.Store.StateAt(ctx, moment.Run, moment.Seq)
		if err != nil {
			return nil, flow.Output{}, err
		}
		then = stored
	}
	machine, out := flow.BeginRedeploy(definition, origin, then, flow.LineageSpend{}, d.host.Now())
	return machine, out, nil
}
