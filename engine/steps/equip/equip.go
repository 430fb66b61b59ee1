// Package equip gets a step's equipment ready: it installs the tools, and pulls the images of the step and its services.
//
// It starts nothing of the step. What it has found is left on the attempt as a [steps.Resolved], and goes into the step's result.
package equip

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"time"

	"sluice/engine/flow"
	"sluice/engine/steps"
)

// Resolve is the wrapper that gets an attempt's equipment ready. If it cannot, the step fails.
func Resolve(next steps.Executor) steps.Executor {
	return steps.ExecutorFunc(func(ctx context.Context, a *steps.Attempt) (flow.Result, error) {
		if a.Action.Equipment.IsZero() {
			return next.Run(ctx, a)
		}
		resolved, err := resolve(ctx, a.Execution, a.Action.Equipment)
		if ctx.Err() != nil {
			return steps.Stopped, nil //nolint:nilerr // A step that was stopped has no outcome.
		}
		if err != nil {
			return a.NotStarted(err), nil
		}
		a.Resolved = resolved
		result, err := next.Run(ctx, a)
		result.Used = resolved.Used()
		return result, err
	})
}

// ResolveAs is Resolve for work that must have exactly what an earlier step ran with, even if a tag has moved since.
func ResolveAs(earlier flow.Used) steps.Wrapper {
	return func(next steps.Executor) steps.Executor {
		return Resolve(steps.ExecutorFunc(func(ctx context.Context, a *steps.Attempt) (flow.Result, error) {
			// The names are tried first, since an image that was built on this machine may be known by no digest.
			if earlier.IsZero() || reflect.DeepEqual(a.Resolved.Used(), earlier) {
				return next.Run(ctx, a)
			}
			a.Action.Equipment = a.Action.Equipment.PinnedTo(earlier)
			return Resolve(next).Run(ctx, a)
		}))
	}
}

func resolve(ctx context.Context, x *steps.Execution, equipment flow.Equipment) (resolved steps.Resolved, err error) {
	resolved.Tools, err = Tools(ctx, x, equipment.Tools)
	if err != nil {
		return resolved, err
	}
	resolved.Image, err = image(ctx, x, equipment.Image)
	if err != nil {
		return resolved, err
	}
	for _, service := range equipment.Services {
		ready := steps.ResolvedService{Service: service}
		ready.Toolset, err = Tools(ctx, x, service.Tools)
		if err != nil {
			return resolved, fmt.Errorf("service %s: %w", service.Name, err)
		}
		ready.Pulled, err = image(ctx, x, service.Image)
		if err != nil {
			return resolved, fmt.Errorf("service %s: %w", service.Name, err)
		}
		resolved.Services = append(resolved.Services, ready)
	}
	return resolved, nil
}

// fetchLimit bounds one installation or pull, whose time does not count towards the step's own limit.
const fetchLimit = 30 * time.Minute

// fetch does a download off the step's clock, so that a short timeout does not fail a step on a new machine.
func fetch(ctx context.Context, x *steps.Execution, download func(context.Context) error) (err error) {
	limited, stop := context.WithTimeout(ctx, fetchLimit)
	defer stop()
	x.OffTheClock(func() { err = download(limited) })
	if err != nil && ctx.Err() == nil && limited.Err() != nil {
		return errors.New(flow.TimeoutReason(fetchLimit))
	}
	return err
}

// isRestricted reports whether what acts for the run must do without the user's own files and sign-ins.
func isRestricted(x *steps.Execution) bool {
	return x.Origin.Untrusted || x.LacksHostAccess != nil && x.LacksHostAccess()
}
