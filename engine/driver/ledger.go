package driver

import (
	"context"
	"time"

	"sluice/engine/flow"
	"sluice/engine/store"
	"sluice/templates"
)

// ReadLedger adds up what a project has spent in the periods around a moment, with some charges that are not stored yet.
func ReadLedger(
	ctx context.Context, from *store.Store, path string, project *templates.Project, now time.Time, unstored ...store.Spending,
) (flow.Ledger, error) {
	today, _ := templates.Day.Around(now)
	since := today
	for _, quota := range project.Quotas {
		if start, _ := quota.Per.Around(now); start.Before(since) {
			since = start
		}
	}
	hours, err := from.SpendingSince(ctx, path, since)
	ledger := flow.Ledger{Providers: map[string]flow.Spend{}}
	for _, hour := range append(hours, unstored...) {
		ledger.Add(project, now, hour.Hour, hour.Provider, hour.Spend)
	}
	return ledger, err
}

func (d *Driver) ledger(ctx context.Context, r *run, now time.Time) flow.Ledger {
	var unstored []store.Spending
	for _, changed := range d.changed {
		for _, event := range changed.events {
			if charge, ok := event.Data.(flow.Charged); ok && !charge.Relayed {
				unstored = append(unstored, store.Spending{Hour: event.Time, Provider: charge.Provider, Spend: charge.Spend})
			}
		}
	}
	ledger, err := ReadLedger(context.WithoutCancel(ctx), d.host.Store, r.State.Origin.Project, r.Project, now, unstored...)
	d.fail(err)
	return ledger
}

// lineageSpend returns what the runs that share a run's budget through rewinds have spent, if it can have any.
func (d *Driver) lineageSpend(ctx context.Context, r *run) *flow.LineageSpend {
	if r != d.root || r.workspace.Kind != templates.Worktree {
		return nil
	}
	others, err := d.host.Store.Lineage(context.WithoutCancel(ctx), r.State)
	if err != nil {
		d.fail(err)
		return nil
	}
	return new(flow.LineageSpendOf(others...))
}

// relay passes a charge up from a called run. The outermost caller hears first, so that each sees those above it up to date.
func (d *Driver) relay(ctx context.Context, r *run, charge flow.Charge) {
	if caller := d.callerOf(r); caller != nil {
		d.relay(ctx, caller, charge)
		charge.Node = r.State.Origin.Parent.Node
		d.feed(ctx, caller, charge)
	}
}
