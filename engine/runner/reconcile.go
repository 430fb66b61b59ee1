package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"sluice/engine/background"
	"sluice/engine/driver"
	"sluice/engine/errs"
	"sluice/engine/flow"
	"sluice/engine/store"
)

// reconcileTimeout keeps a workspace in which git is stuck from holding up every read of its run.
const reconcileTimeout = 15 * time.Second

// Reconcile makes a run's record true before it is read, and returns its head.
// It marks the steps of a driver that has died as interrupted, and lets overdue approvals expire. It starts nothing.
func (svc *Service) Reconcile(ctx context.Context, id string) (store.Head, error) {
	head, err := svc.store.Head(ctx, id)
	if err != nil || head.Status.IsFinal() || svc.holdsLease(head.Lease.Root) {
		return head, err
	}
	if err := svc.reconcileRoot(ctx, head.Lease.Root); err != nil {
		return head, fmt.Errorf("run %s has lost its driver, and that could not be recorded: %w", id, err)
	}
	return svc.store.Head(ctx, id)
}

// ReconcileAll reconciles every run, before a list is read.
func (svc *Service) ReconcileAll(ctx context.Context) error {
	roots, err := svc.store.RunsToReconcile(ctx, svc.host.Now())
	if err != nil {
		return err
	}
	for _, root := range roots {
		if !svc.holdsLease(root) {
			_ = svc.reconcileRoot(ctx, root) // A damaged run must not hide the others.
		}
	}
	return nil
}

// reconcileRoot gives up waiting after reconcileTimeout, and leaves the record to be read as it is.
func (svc *Service) reconcileRoot(ctx context.Context, root string) error {
	done := make(chan error, 1)
	// It is none of the runner's tasks, since closing must not wait for it either.
	go func() {
		done <- background.Safely(func() error { return driver.Reconcile(ctx, svc.host, root) })
	}()
	select {
	case err := <-done:
		return err
	case <-time.After(reconcileTimeout):
		return nil
	}
}

// ResumeInterrupted continues the runs of the registered projects that have lost their driver. It passes no pause and no gate.
func (svc *Service) ResumeInterrupted(ctx context.Context) (resumed []string, err error) {
	if err := svc.ReconcileAll(ctx); err != nil {
		return nil, err
	}
	held, err := svc.store.RunsToReconcile(ctx, svc.host.Now())
	if err != nil {
		return nil, err
	}
	roots, err := svc.interruptedRoots(ctx)
	if err != nil {
		return nil, err
	}
	svc.tasks.Go("resuming runs", func(ctx context.Context) error { return svc.resumeOnceReleased(ctx, held) })
	return svc.resumeAll(ctx, roots)
}

// resumeOnceReleased is for runs whose lock another process has. That may be a command which is just marking them as interrupted.
func (svc *Service) resumeOnceReleased(ctx context.Context, held []string) error {
	for begun := time.Now(); len(held) > 0 && time.Since(begun) < reconcileTimeout; {
		if background.Sleep(ctx, maintainEvery, svc.drainBegun) != nil || svc.IsDraining() {
			return nil //nolint:nilerr // The next server resumes them.
		}
		stillHeld, err := svc.store.RunsToReconcile(ctx, svc.host.Now())
		if err != nil {
			return err
		}
		released := without(held, stillHeld)
		if len(released) == 0 {
			continue
		}
		held = without(held, released)
		interrupted, err := svc.interruptedRoots(ctx)
		if err != nil {
			return err
		}
		released = slices.DeleteFunc(released, func(root string) bool { return !slices.Contains(interrupted, root) })
		if _, err := svc.resumeAll(ctx, released); err != nil {
			return err
		}
	}
	return nil
}

func without(roots, others []string) []string {
	return slices.DeleteFunc(slices.Clone(roots), func(root string) bool { return slices.Contains(others, root) })
}

func (svc *Service) resumeAll(ctx context.Context, roots []string) (resumed []string, err error) {
	var problems []error
	for _, root := range roots {
		head, err := svc.store.Head(ctx, root)
		if err == nil && !head.Lease.IsAt(svc.store.Machine) {
			continue
		}
		err = svc.resumeInterrupted(ctx, root)
		if err == nil {
			resumed = append(resumed, root)
		} else if !errors.As(err, new(errs.Refusal)) && !errors.Is(err, store.ErrElsewhere) {
			problems = append(problems, fmt.Errorf("run %s: %w", root, err))
		}
	}
	return resumed, errors.Join(problems...)
}

func (svc *Service) interruptedRoots(ctx context.Context) (roots []string, err error) {
	registry, err := svc.projects.Registry(ctx)
	if err != nil {
		return nil, err
	}
	isListed := map[string]bool{}
	for _, status := range []flow.RunStatus{flow.Paused, flow.NeedsHuman} {
		states, err := svc.store.Runs(ctx, store.Filter{Projects: registry.Paths(), Status: status, Called: true})
		if err != nil {
			return nil, err
		}
		for _, state := range states {
			root := state.Origin.Root()
			if state.Run.Interrupted && !isListed[root] {
				isListed[root] = true
				roots = append(roots, root)
			}
		}
	}
	return roots, nil
}

// resumeInterrupted ends a run's interruption, but not a pause that a person asked for.
func (svc *Service) resumeInterrupted(ctx context.Context, root string) error {
	return svc.Signal(ctx, root, store.Signal{Run: root, Resume: &flow.Resume{Actor: flow.EngineActor, KeepPause: true}})
}

// Observe is Local for someone who follows a run. If this process stays with its runs, it first takes on the run's deadline.
func (svc *Service) Observe(ctx context.Context, root string) LocalStatus {
	local := svc.Local(root)
	if local.IsActive || local.Failure != nil || !svc.options.Stay {
		return local
	}
	head, err := svc.store.Head(ctx, root)
	if err == nil && !head.Lease.State.HasDriver() && head.Lease.ExpiresAt.After(svc.host.Now()) {
		local.Failure = svc.ensureDriver(ctx, root, 0)
	}
	return local
}

// HandsOverIdleRuns reports whether a driver ends soon after its run has come to rest, by passing it to a background process.
func (svc *Service) HandsOverIdleRuns() bool {
	return !svc.options.Stay && svc.options.Background != nil
}
