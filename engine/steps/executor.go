package steps

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"sluice/engine/flow"
	"sluice/templates"
)

// Executor does the work of one kind of node.
type Executor interface {
	// Run makes one attempt. If ctx ends first, the result has no outcome.
	Run(ctx context.Context, a *Attempt) (flow.Result, error)
}

// ExecutorFunc lets a function be an Executor.
type ExecutorFunc func(ctx context.Context, a *Attempt) (flow.Result, error)

// Run implements Executor.
func (f ExecutorFunc) Run(ctx context.Context, a *Attempt) (flow.Result, error) { return f(ctx, a) }

// Wrapper adds work before and after an executor. It may also return a result without calling the executor.
// A merge runs builds and checks again through their wrappers, with a launch that holds only the node and its action.
type Wrapper func(next Executor) Executor

// Wrap puts wrappers around an executor. The first wrapper is the outermost.
func Wrap(executor Executor, wrappers ...Wrapper) Executor {
	for _, wrap := range slices.Backward(wrappers) {
		executor = wrap(executor)
	}
	return executor
}

// Registry holds the executors and the runtimes.
type Registry struct {
	// Executors holds the executor of each kind of node that has one, inside its wrappers.
	Executors map[templates.Kind]Executor
	// Runtimes is in order of preference: a step gets the first runtime that accepts it.
	Runtimes []Runtime
}

// Run implements Executor, by calling the executor of the node's kind.
func (r *Registry) Run(ctx context.Context, a *Attempt) (flow.Result, error) {
	executor, isRegistered := r.Executors[a.Node.Kind]
	if !isRegistered {
		return flow.Result{}, fmt.Errorf("no executor is registered for %s nodes", a.Node.Kind)
	}
	if !a.Node.Kind.StartsProcess() {
		return executor.Run(ctx, a)
	}
	return a.WithinResources(ctx, a.Node.Resources, func(ctx context.Context) (flow.Result, error) { return executor.Run(ctx, a) })
}

func (r *Registry) runtimeFor(config SessionConfig) (Runtime, error) {
	for _, runtime := range r.Runtimes {
		if runtime.Accepts(config) {
			return runtime, nil
		}
	}
	return nil, errors.New("no runtime accepts this step")
}

// CheckIsolation says why a node cannot be isolated on this machine, or returns nil. A nil node stands for setup.
func (r *Registry) CheckIsolation(n *templates.Node) error {
	runtime, err := r.runtimeFor(SessionConfig{Node: n, MustIsolate: true})
	if err != nil {
		return err
	}
	return runtime.Check()
}

// WouldIsolate reports whether a node needs isolation, has not turned it off, and can have it on this machine.
// isExposed says that the workspace holds code which nobody has approved.
func (r *Registry) WouldIsolate(n *templates.Node, isExposed bool) bool {
	isTurnedOff := n.Sandbox != nil && n.Sandbox.Off
	return n.NeedsSandbox(isExposed) && !isTurnedOff && r.CheckIsolation(n) == nil
}

// Reap ends whatever some steps have left running, in any runtime.
func (r *Registry) Reap(ctx context.Context, machine Machine, ids ...StepID) error {
	var problems []error
	for _, runtime := range r.Runtimes {
		problems = append(problems, runtime.Reap(ctx, machine, ids...))
	}
	return errors.Join(problems...)
}
