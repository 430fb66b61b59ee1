package runtimes

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"sync"
	"syscall"

	"sluice/engine/flow"
	"sluice/engine/launcher"
	"sluice/engine/proc"
	"sluice/engine/sandbox/enter"
	"sluice/engine/steps"
	"sluice/templates"
)

// Launcher starts processes side by side in one place: a container, a sandbox or the host. See package launcher.
type Launcher struct {
	*launcher.Client
	// env is added to the launcher's own environment.
	env        []string
	dir        string
	scriptFile string
	// Stop ends the launcher and all that it has started, and returns once they are dead. It may be called more than once.
	Stop func() error
}

// launching is a session in which a launcher can run. Those of all runtimes are.
type launching interface {
	startLauncher(ctx context.Context, options launcher.Options, log io.Writer) (*Launcher, error)
}

// StartLauncher starts a launcher in a session that was opened with UsesLauncher. The caller stops it before closing the session.
// log takes what the launcher itself has to say.
func StartLauncher(ctx context.Context, session steps.Session, options launcher.Options, log io.Writer) (*Launcher, error) {
	place, canLaunch := session.(launching)
	if !canLaunch {
		return nil, errors.New("this runtime cannot start a launcher")
	}
	return place.startLauncher(ctx, options, log)
}

// startLauncher starts the launcher as the session's one process, with the socket as its input.
func (s *session) startLauncher(ctx context.Context, options launcher.Options, log io.Writer) (*Launcher, error) {
	binary, err := os.Executable()
	if err != nil {
		return nil, err
	}
	client, input, err := launcher.NewPair()
	if err != nil {
		return nil, err
	}
	defer input.Close()
	if s.confinement == nil || !s.confinement.box.HasNamespaces() {
		options.Mark = s.mark
	}
	spec := steps.Spec{Args: append([]string{binary}, options.Args()...), Socket: input, Stdout: log}
	handle, err := s.Start(context.WithoutCancel(ctx), spec)
	if err != nil {
		client.Close(0)
		return nil, err
	}
	// Waiting also serves the ports in the sandbox's network, so it must begin at once.
	ended := make(chan error, 1)
	go func() {
		ended <- steps.CatchPanic(func() error {
			_, err := handle.Wait()
			return err
		})
	}()
	stop := func() error {
		if !client.Close(options.Grace + 2*proc.Grace) {
			if err := handle.Stop(); err != nil {
				return err
			}
		}
		return <-ended
	}
	return &Launcher{Client: client, dir: s.dir, scriptFile: s.scriptFile, Stop: sync.OnceValue(stop)}, nil
}

// Run starts a process and waits for it. If ctx ends first, the launcher is stopped, and the result has no outcome.
func (l *Launcher) Run(ctx context.Context, spec steps.Spec) (flow.Result, error) {
	handle, err := l.start(ctx, spec)
	if errors.Is(err, steps.ErrStopped) {
		return steps.Stopped, nil
	}
	if err != nil {
		return flow.Result{}, err
	}
	return handle.Wait()
}

// launched is a process that a launcher has started. It implements steps.Handle.
type launched struct {
	launcher *Launcher
	// process is nil if the launcher was gone already.
	process *launcher.Process
	pipes   []*pipe
	// confirmPermit and cancelStop are as in process.
	confirmPermit func() error
	cancelStop    func() bool
}

func (l *Launcher) start(ctx context.Context, spec steps.Spec) (*launched, error) {
	command, err := l.commandOf(spec)
	if err != nil {
		return nil, err
	}
	if ctx.Err() != nil || spec.Await != nil && !spec.Await(ctx) {
		return nil, steps.ErrStopped
	}
	p := &launched{launcher: l}
	command.StartBy, p.confirmPermit, err = askPermit(ctx, spec)
	if err != nil {
		return nil, err
	}
	stdin, stdout, stderr, err := p.openFiles(spec)
	if err != nil {
		p.closePipes()
		return nil, err
	}
	p.process, err = l.Start(command, stdin, stdout, stderr)
	_ = stdin.Close() // The launcher has its own copy.
	if err != nil && !errors.Is(err, launcher.ErrGone) {
		p.closePipes()
		return nil, err
	}
	for _, pipe := range p.pipes {
		pipe.startCopying()
	}
	p.cancelStop = context.AfterFunc(ctx, func() {
		_ = steps.CatchPanic(l.Stop) // Wait calls it again, and returns its error.
	})
	return p, nil
}

// pipefailIfKnown starts a script for a plain sh. It stays on the script's first line, so that line numbers hold.
const pipefailIfKnown = "if (set -o pipefail) 2>/dev/null; then set -o pipefail; fi; "

func (l *Launcher) commandOf(spec steps.Spec) (command launcher.Command, err error) {
	command = launcher.Command{Env: slices.Concat(l.env, spec.Env), Dir: l.dir, HasTerminal: spec.Terminal != nil}
	command.Args, err = commandLine(spec, l.scriptFile)
	if err != nil {
		return command, err
	}
	if spec.Args != nil || spec.Shell != nil {
		return command, nil
	}
	// Many images have no bash.
	spec.Shell = []string{"sh"}
	spec.Script = pipefailIfKnown + spec.Script
	command.Fallback, err = commandLine(spec, l.scriptFile)
	return command, err
}

// openFiles returns the process's input, output and errors. The caller closes the input.
func (p *launched) openFiles(spec steps.Spec) (stdin, stdout, stderr *os.File, err error) {
	if spec.Terminal != nil {
		return spec.Terminal, spec.Terminal, spec.Terminal, nil
	}
	for _, to := range []io.Writer{spec.Stdout, spec.Stderr} {
		if to == nil {
			continue
		}
		opened, err := newPipe(to)
		if err != nil {
			return nil, nil, nil, err
		}
		// An image's own user could otherwise not open /dev/stdout.
		_ = opened.input.Chmod(0o666) // Only Linux gives a pipe a mode, and only Linux has containers.
		p.pipes = append(p.pipes, opened)
	}
	stdin, input, err := os.Pipe()
	if err != nil {
		return nil, nil, nil, err
	}
	go func() {
		defer input.Close()
		if spec.Stdin != nil {
			_, _ = io.Copy(input, spec.Stdin) // A process need not read all of its input.
		}
	}()
	return stdin, p.pipes[0].input, p.pipes[len(p.pipes)-1].input, nil
}

func (p *launched) closePipes() {
	for _, pipe := range p.pipes {
		pipe.close()
	}
}

// awaitExit returns how the process ended. If its launcher was killed, so was the process.
func (p *launched) awaitExit() launcher.Exit {
	killed := launcher.Exit{Status: syscall.WaitStatus(syscall.SIGKILL)}
	if p.process == nil {
		return killed
	}
	exit, err := p.process.Wait()
	if err != nil {
		return killed
	}
	return exit
}

func (p *launched) Wait() (flow.Result, error) {
	defer p.closePipes()
	exit := p.awaitExit()
	result := resultOf(exit.Status)
	if exit.Problem != "" {
		result.Outcome = templates.Failure
		result.Reason = steps.Storable(fmt.Sprintf("%.500s", exit.Problem))
	}
	var problems []error
	if !p.cancelStop() {
		result = steps.Stopped
		problems = append(problems, p.Stop())
	}
	for _, pipe := range p.pipes {
		problems = append(problems, pipe.await())
	}
	if p.confirmPermit != nil && exit.Status.ExitStatus() == enter.TooLate {
		problems = append(problems, p.confirmPermit())
	}
	return result, errors.Join(problems...)
}

func (p *launched) Stop() error { return p.launcher.Stop() }
