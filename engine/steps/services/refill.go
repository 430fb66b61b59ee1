package services

import (
	"context"
	"sync"

	"sluice/engine/flow"
	"sluice/engine/steps"
	"sluice/expr"
	"sluice/templates"
)

// Refill is the wrapper that first runs again the earlier steps whose data an attempt's shared services have lost.
func Refill(next steps.Executor) steps.Executor {
	return steps.ExecutorFunc(func(ctx context.Context, a *steps.Attempt) (flow.Result, error) {
		if len(a.Refills) == 0 {
			return next.Run(ctx, a)
		}
		var result flow.Result
		var err error
		// Each of those steps has a time limit of its own.
		a.OffTheClock(func() { result, err = a.Services.Refill(ctx, a) })
		if err != nil || result.Outcome != templates.Success {
			return result, err
		}
		a.Logf("▸ %s", flow.StepName(a.Node.ID, a.Action.Label()))
		return next.Run(ctx, a)
	})
}

// contents knows which steps have used the services of each scope since those last stopped. It is safe for concurrent use.
type contents struct {
	lock  sync.Mutex
	users map[string]map[flow.TaskID]bool
	// refilling has room for one step. The others that lack the same data wait, and then find it there.
	refilling chan struct{}
}

// NoteUse records that a step uses the services of some runs.
func (c *contents) NoteUse(step flow.TaskID, scopes ...string) {
	c.lock.Lock()
	defer c.lock.Unlock()
	if c.users == nil {
		c.users = map[string]map[flow.TaskID]bool{}
	}
	for _, scope := range scopes {
		if c.users[scope] == nil {
			c.users[scope] = map[flow.TaskID]bool{}
		}
		c.users[scope][step] = true
	}
}

// Hold reports whether the services of a run still hold what a step gave them.
func (c *contents) Hold(scope string, step flow.TaskID) bool {
	c.lock.Lock()
	defer c.lock.Unlock()
	return c.users[scope][step]
}

func (c *contents) forget(scope string) {
	c.lock.Lock()
	defer c.lock.Unlock()
	delete(c.users, scope)
}

func (c *contents) forgetAll() {
	c.lock.Lock()
	defer c.lock.Unlock()
	clear(c.users)
}

func (c *contents) turn() chan struct{} {
	c.lock.Lock()
	defer c.lock.Unlock()
	if c.refilling == nil {
		c.refilling = make(chan struct{}, 1)
	}
	return c.refilling
}

func (v view) Refill(ctx context.Context, a *steps.Attempt) (flow.Result, error) {
	turn := v.pool.turn()
	select {
	case turn <- struct{}{}:
		defer func() { <-turn }()
	case <-ctx.Done():
		return steps.Stopped, nil
	}
	for _, refill := range a.Refills {
		if v.pool.Hold(refill.Scope, refill.TaskID) {
			continue
		}
		if refill.Launch == nil {
			a.Logf("The services have started anew, and have none of the data that %s gave them.", refill.Name)
		} else if result, err := runAgain(ctx, a, refill); err != nil || result.Outcome != templates.Success {
			return result, err
		}
		for _, scope := range v.scopes[refill.Depth:] {
			v.pool.NoteUse(refill.TaskID, scope.Run)
		}
	}
	return flow.Result{Outcome: templates.Success}, nil
}

// runAgain runs a filler as a part of an attempt, in the filler's own run and workspace.
func runAgain(ctx context.Context, a *steps.Attempt, refill flow.Refill) (flow.Result, error) {
	a.Logf("▸ %s, since the services have started anew", refill.Name)
	env := a.Enclosing[refill.Depth]
	launch := *refill.Launch
	launch.Step = a.Step
	again := a.Nested(launch, env.Origin.Inputs, a.ArtifactsDir()+".refill")
	again.Env = env
	defer a.Discard(again.ArtifactsDir())

	limit := launch.Node.AttemptTimeout()
	limited, stop := context.WithTimeout(ctx, limit)
	defer stop()
	result, err := a.Registry.Run(limited, again)
	if result.Outcome == "" && ctx.Err() == nil {
		result = steps.Failure("%s", flow.TimeoutReason(limit))
	}
	hasOtherOutputs := len(refill.Outputs)+len(result.Outputs) > 0 && expr.Text(refill.Outputs) != expr.Text(result.Outputs)
	switch {
	case result.Outcome.Failed():
		return steps.Failure("%s fails when it fills the services again: %s", refill.Name, result.Reason), err
	case result.Outcome == templates.Success && hasOtherOutputs:
		const reason = "%s gives other outputs when it fills the services again, and later steps were given the earlier ones; start a new run"
		return steps.Failure(reason, refill.Name), err
	default:
		return flow.Result{Outcome: result.Outcome}, err
	}
}
