// Package shells opens a shell in the surroundings of a step that has run: its files, variables, tools, services, container and sandbox.
//
// A shell works in a workspace of its own, under an id that is no run's, and stores no event. So nothing in it can become evidence.
// It gets no secrets, since no rule or approval stands before it.
package shells

import (
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"sync"

	"sluice/engine/containers"
	"sluice/engine/driver"
	"sluice/engine/errs"
	"sluice/engine/flow"
	"sluice/engine/proc"
	"sluice/engine/projects"
	"sluice/engine/runs"
	"sluice/engine/secrets"
	"sluice/engine/steps"
	"sluice/engine/steps/artifacts"
	"sluice/engine/steps/equip"
	"sluice/engine/steps/registry"
	"sluice/engine/steps/services"
	"sluice/templates"
)

// Service opens shells on this machine.
type Service struct {
	Host     *driver.Host
	Projects *projects.Service
	Runs     *runs.Service
}

// Request says which step a shell is for, and what it is connected to.
type Request struct {
	Run string
	// Node is a path, as a log's name is. Without one, the step is the first that failed, or else the last.
	Node string
	// Args, if it is set, runs in place of an interactive shell.
	Args []string

	// Terminal is the far end of a pseudo-terminal. Without one, the shell has Stdin, Stdout and Stderr.
	Terminal       *os.File
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// Progress takes what Sluice has to say while it prepares the shell.
	Progress io.Writer
	// Starting is called when all is ready, right before the shell starts.
	Starting func(Opened)
}

// Opened describes the step whose shell is about to start.
type Opened struct {
	Name, Command string
	// Secrets names those that the step had, and the shell lacks.
	Secrets     []string
	IsSandboxed bool
	Used        flow.Used
}

// Open runs a shell, removes all that it had, and returns its exit code.
func (svc *Service) Open(ctx context.Context, request Request) (exitCode int, err error) {
	step, err := svc.findStep(ctx, request.Run, request.Node)
	if err != nil {
		return 0, err
	}
	svc.removeAbandoned(ctx)
	copied, err := svc.newCopy(step)
	if err != nil {
		return 0, err
	}
	result, err := svc.runIn(ctx, copied, step, request)
	removeErr := copied.remove(context.WithoutCancel(ctx))
	if err := errors.Join(err, removeErr); err != nil {
		return 0, err
	}
	if result.ExitCode == nil {
		return 0, errs.Refusef("there is no shell for %s: %s", step.name, result.Reason)
	}
	return *result.ExitCode, nil
}

func (svc *Service) runIn(ctx context.Context, copied *workingCopy, step *pastStep, request Request) (flow.Result, error) {
	var tidying sync.WaitGroup
	defer tidying.Wait()
	var pool services.Pool
	defer pool.StopAll()
	env, err := svc.envFor(ctx, copied, step)
	if err != nil {
		return flow.Result{}, err
	}
	env.Tidying = &tidying
	env.Echo = request.Progress
	shell := steps.Wrap(executor{step: step, request: request}, equip.ResolveAs(step.used), artifacts.Provide, services.Provide)
	env.Registry = &steps.Registry{
		Executors: map[templates.Kind]steps.Executor{step.launch.Node.Kind: shell},
		Runtimes:  registry.Default.Runtimes,
	}
	// Every service is the shell's own, whichever scope it was written in.
	scopes := slices.Repeat([]services.Scope{{Run: copied.origin.ID}}, templates.MaxCallDepth+1)
	env.Services = pool.For(scopes, step.isServed)
	if err := svc.fill(ctx, copied, step, env); err != nil {
		return flow.Result{}, err
	}
	if globs := step.launch.Action.Sources; globs != nil {
		if err := copied.workspace.Sources().KeepOnly(ctx, step.before.Tree, globs, step.state.Origin.Workspace.Owner); err != nil {
			return flow.Result{}, err
		}
	}
	return env.Run(ctx, step.launch)
}

// envFor returns what the shell works with. It has no store and no lease, so it can record nothing.
func (svc *Service) envFor(ctx context.Context, copied *workingCopy, step *pastStep) (steps.Env, error) {
	host := svc.Host
	// Only pulling an image uses them.
	values, err := host.Secrets(ctx, copied.origin.Project)
	if err != nil {
		return steps.Env{}, err
	}
	var masker *secrets.Masker
	return steps.Env{
		Origin:          copied.origin,
		Version:         step.version,
		Home:            host.Home,
		Workspace:       copied.workspace,
		Environ:         host.Environ,
		Inherited:       proc.Inherit(host.Environ, step.version.Entry.Project.InheritEnv),
		Secrets:         values,
		Masker:          masker.WithSecrets(values),
		ClosedPort:      host.Store.OpenPort,
		WritablePaths:   steps.WritablePaths(step.version),
		LacksHostAccess: func() bool { return step.lacksHostAccess },
		Images:          &containers.Cache{},
		SetupTools:      step.setupTools,
	}, nil
}
