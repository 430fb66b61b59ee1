package services

import (
	"context"

	"sluice/engine/flow"
	"sluice/engine/steps"
)

// Provide is the wrapper that starts an attempt's services. If one does not become ready, the step fails.
func Provide(next steps.Executor) steps.Executor {
	return steps.ExecutorFunc(func(ctx context.Context, a *steps.Attempt) (flow.Result, error) {
		if len(a.Resolved.Services) == 0 {
			return next.Run(ctx, a)
		}
		var release func()
		var err error
		// Each service has a time limit of its own.
		a.OffTheClock(func() { a.Endpoints, release, err = a.Services.Start(ctx, a) })
		if err != nil && ctx.Err() != nil {
			return steps.Stopped, nil
		}
		if err != nil {
			return a.NotStarted(err), nil
		}
		defer release()
		return next.Run(ctx, a)
	})
}
