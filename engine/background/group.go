package background

import (
	"context"
	"sync"
	"time"
)

// Group is a set of tasks and loops that stop together.
type Group struct {
	ctx     context.Context
	cancel  context.CancelCauseFunc
	report  func(name string, err error)
	running sync.WaitGroup
}

// NewGroup returns a group whose work ends with ctx, or with Stop. It calls report with the name of the work that has failed.
func NewGroup(ctx context.Context, report func(name string, err error)) *Group {
	ctx, cancel := context.WithCancelCause(ctx)
	return &Group{ctx: ctx, cancel: cancel, report: report}
}

// Child returns a group that can be stopped by itself. It ends with its parent too, but the parent does not wait for it.
func (g *Group) Child() *Group { return NewGroup(g.ctx, g.report) }

// Context returns the context that the group's work gets.
func (g *Group) Context() context.Context { return g.ctx }

// Report passes an error on. It drops nil, and the errors of work that is being stopped.
func (g *Group) Report(name string, err error) {
	if err != nil && g.ctx.Err() == nil {
		g.report(name, err)
	}
}

// Go runs a task once, in a goroutine.
func (g *Group) Go(name string, task func(context.Context) error) {
	g.running.Go(func() {
		g.Report(name, Safely(func() error { return task(g.ctx) }))
	})
}

// Wait returns once no task or loop of the group is running.
func (g *Group) Wait() { g.running.Wait() }

// Stop ends the group's context with a cause, which may be nil, and waits for its work.
func (g *Group) Stop(cause error) {
	g.cancel(cause)
	g.Wait()
}

// Loop is work that is done in rounds.
type Loop struct {
	// Name says in the log what the loop does, as in "claiming goals".
	Name string
	// Delay is the wait before the first round.
	Delay time.Duration
	// Wake, if it is set, starts the next round early.
	Wake <-chan struct{}
	// Round does the work once. It returns the wait before the next round, or Done. An error is reported, and ends nothing.
	Round func(context.Context) (time.Duration, error)
	// Finish, if it is set, is called after the last round.
	Finish func()
}

// Done is the wait with which a round ends its loop.
const Done time.Duration = -1

// restartDelay keeps a loop that panics in every round from filling the log.
const restartDelay = time.Second

// Start runs a loop in a goroutine, until the group stops or a round returns Done.
func (g *Group) Start(loop Loop) {
	g.Go(loop.Name, func(ctx context.Context) error {
		if loop.Finish != nil {
			defer loop.Finish()
		}
		wait := loop.Delay
		for wait != Done && Sleep(ctx, wait, loop.Wake) == nil {
			wait = g.runRound(loop)
		}
		return nil
	})
}

// runRound returns the wait before the next round.
func (g *Group) runRound(loop Loop) time.Duration {
	wait := restartDelay
	err := Safely(func() (err error) {
		wait, err = loop.Round(g.ctx)
		return err
	})
	g.Report(loop.Name, err)
	return wait
}

// Every makes the Round of a loop whose rounds are evenly spaced.
func Every(interval time.Duration, do func(context.Context) error) func(context.Context) (time.Duration, error) {
	return func(ctx context.Context) (time.Duration, error) { return interval, do(ctx) }
}
