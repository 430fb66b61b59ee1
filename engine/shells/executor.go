package shells

import (
	"context"
	"errors"
	"syscall"
	"time"

	"sluice/engine/flow"
	"sluice/engine/launcher"
	"sluice/engine/proc"
	"sluice/engine/steps"
	"sluice/engine/steps/runtimes"
)

// interactive starts a shell that reads no settings, which could put another version of a tool first on PATH.
const interactive = `export PS1='sluice $SLUICE_NODE \$ ' HISTFILE=/dev/null ENV=
if command -v bash >/dev/null; then exec bash --norc; fi
exec sh`

// executor runs the shell in the place of a step's command.
type executor struct {
	step    *pastStep
	request Request
}

// Run implements steps.Executor.
func (e executor) Run(ctx context.Context, a *steps.Attempt) (flow.Result, error) {
	config, err := a.SessionConfig(e.step.inputs())
	if err != nil {
		return steps.Failure("%v", err), nil
	}
	config.UsesLauncher = true
	config.ReadOnly = a.Node.IsAgent() && !a.Node.Role.Writes()
	session, err := a.OpenSession(config)
	if err != nil {
		return steps.Failure("%v", err), nil
	}
	defer session.Close()
	// An interactive shell ignores SIGTERM.
	options := launcher.Options{Signal: syscall.SIGHUP, Grace: time.Second}
	place, err := runtimes.StartLauncher(ctx, session, options, a.Log)
	if err != nil {
		return steps.Failure("%v", err), nil
	}
	e.request.Starting(Opened{
		Name:        e.step.name,
		Command:     flow.CommandText(a.Node, a.Action),
		Secrets:     e.step.secrets,
		IsSandboxed: a.Sandboxed || e.step.lacksHostAccess,
		Used:        a.Resolved.Used(),
	})
	result, err := place.Run(ctx, e.spec(a, session))
	stopErr := place.Stop()
	return result, errors.Join(err, stopErr)
}

func (e executor) spec(a *steps.Attempt, session steps.Session) steps.Spec {
	request := e.request
	spec := steps.Spec{Args: request.Args, Terminal: request.Terminal, Stdin: request.Stdin, Stdout: request.Stdout, Stderr: request.Stderr}
	if len(spec.Args) == 0 {
		spec.Args = []string{"sh", "-c", interactive}
	}
	// A container does not inherit TERM.
	spec.Env = append(proc.Matching(a.Environ, []string{"TERM"}), "SLUICE_OUTPUT="+session.Info().OutputFile)
	return spec
}
