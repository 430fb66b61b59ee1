package engine

import (
	"context"

	"sluice/engine/driver"
	"sluice/engine/store"
)

// These let the simulation take turns with the engine, so that nothing is left to the scheduler.

func (e *Engine) Store() *store.Store { return e.store }

// Settle waits until no driver is at work.
func (e *Engine) Settle() { e.tasks.Wait() }

// Deliver has a driver take all of a run's signals, as it does when their senders race.
func (e *Engine) Deliver(ctx context.Context, root string) error {
	if e.Runner.Wake(root) {
		return nil
	}
	claimed, err := driver.Claim(ctx, e.host, root)
	if err != nil {
		return err
	}
	d, err := claimed.Open(ctx)
	if err != nil {
		return err
	}
	return e.Runner.Drive(d)
}
