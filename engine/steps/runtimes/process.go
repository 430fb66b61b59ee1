package runtimes

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"syscall"
	"time"

	"sluice/engine/flow"
	"sluice/engine/proc"
	"sluice/engine/sandbox"
	"sluice/engine/sandbox/enter"
	"sluice/engine/steps"
)

// A shell exits with these codes when it cannot run a command.
const (
	exitCannotStart = 126
	exitNotFound    = 127
)

// process is a local process of a step. It implements steps.Handle.
type process struct {
	cmd   *exec.Cmd
	mark  proc.Mark
	pipes []*pipe
	// confinement is nil on the host. supervisor is set if cmd is the first process of the sandbox's namespaces, and not the step's own.
	confinement *confinement
	supervisor  *sandbox.Supervisor
	// confirmPermit is set if the process had a time to start by. It fails if the run has gone to another machine.
	confirmPermit func() error
	// cancelStop keeps the end of the context from stopping the process. It returns false if that has begun.
	cancelStop func() bool
	// stopErr gets one value once the end of the context has stopped the process.
	stopErr chan error
	// inputErr gets a panic from reading the process's input. It is nil if there is no input.
	inputErr chan error
}

func (s *session) Start(ctx context.Context, spec steps.Spec) (steps.Handle, error) {
	args, err := commandLine(spec, s.scriptFile)
	if err != nil {
		return nil, err
	}
	if ctx.Err() != nil {
		return nil, steps.ErrStopped
	}
	env := slices.Concat(s.env, spec.Env)
	if s.workspace != nil {
		env = s.workspace.AwayFromCheckout(env)
	}
	program, err := proc.LookPath(args[0], s.dir, env)
	if err != nil {
		return nil, &steps.StartError{Reason: err.Error(), ExitCode: exitNotFound}
	}
	p := &process{cmd: &exec.Cmd{Path: program, Args: args, Dir: s.dir, Env: env}, mark: s.mark, confinement: s.confinement}
	if err := p.start(ctx, spec); err != nil {
		if p.supervisor != nil {
			p.supervisor.Close()
		}
		p.closePipes()
		return nil, err
	}
	return p, nil
}

func (p *process) start(ctx context.Context, spec steps.Spec) error {
	if err := p.openPipes(spec); err != nil {
		return err
	}
	if spec.Await != nil && !spec.Await(ctx) {
		return steps.ErrStopped
	}
	startBy, confirmPermit, err := askPermit(ctx, spec)
	if err != nil {
		return err
	}
	p.confirmPermit = confirmPermit
	if spec.Socket != nil {
		p.cmd.Stdin = spec.Socket
	}
	if err := p.spawn(spec.Stdin, startBy); err != nil {
		return &steps.StartError{Reason: "could not start: " + err.Error(), ExitCode: exitCannotStart}
	}
	for _, pipe := range p.pipes {
		pipe.startCopying()
	}
	p.stopErr = make(chan error, 1)
	p.cancelStop = context.AfterFunc(ctx, func() {
		p.stopErr <- steps.CatchPanic(func() error {
			// A supervisor takes all of its processes with it.
			if p.supervisor == nil {
				defer proc.EndGroup(p.cmd.Process.Pid)
			}
			return p.Stop()
		})
	})
	return nil
}

// openPipes connects the process's output. With one writer, both streams share a pipe and so keep their order.
func (p *process) openPipes(spec steps.Spec) error {
	for _, to := range []io.Writer{spec.Stdout, spec.Stderr} {
		if to == nil {
			continue
		}
		opened, err := newPipe(to)
		if err != nil {
			return err
		}
		p.pipes = append(p.pipes, opened)
		p.cmd.Stdout = p.pipes[0].input
		p.cmd.Stderr = opened.input
	}
	return nil
}

func (p *process) closePipes() {
	for _, pipe := range p.pipes {
		pipe.close()
	}
}

// askPermit returns the time by which a process must start, or zero for any time. With a time, confirm asks again.
func askPermit(ctx context.Context, spec steps.Spec) (startBy time.Time, confirm func() error, err error) {
	if spec.Permit == nil {
		return time.Time{}, nil, nil
	}
	startBy, err = spec.Permit(ctx)
	if err != nil || startBy.IsZero() {
		return time.Time{}, nil, err
	}
	confirm = func() error {
		_, err := spec.Permit(ctx)
		return err
	}
	return startBy, confirm, nil
}

func (p *process) spawn(stdin io.Reader, startBy time.Time) error {
	// The process has its own copies of these files once it has started.
	defer func() {
		for _, file := range p.cmd.ExtraFiles {
			_ = file.Close()
		}
	}()
	if err := p.confine(startBy); err != nil {
		return err
	}
	if stdin == nil {
		return proc.Start(p.cmd, p.mark)
	}
	// Waiting for the command closes this pipe, and does not wait for a reader that has nothing more to give.
	input, err := p.cmd.StdinPipe()
	if err != nil {
		return fmt.Errorf("opening its input: %w", err)
	}
	if err := proc.Start(p.cmd, p.mark); err != nil {
		return err
	}
	p.inputErr = make(chan error, 1)
	go func() {
		defer input.Close()
		p.inputErr <- steps.CatchPanic(func() error {
			_, _ = io.Copy(input, stdin) // A process need not read all of its input.
			return nil
		})
	}()
	return nil
}

func (p *process) confine(startBy time.Time) (err error) {
	switch {
	case p.confinement != nil:
		p.supervisor, err = p.confinement.box.Confine(p.cmd, startBy, p.confinement.ports()...)
	case !startBy.IsZero():
		_, err = (*sandbox.Sandbox)(nil).Confine(p.cmd, startBy)
	}
	return err
}

// awaitExit waits for the step's own process.
func (p *process) awaitExit() syscall.WaitStatus {
	if p.supervisor != nil {
		return p.supervisor.Wait(p.confinement.proxy.Serve)
	}
	_ = p.cmd.Wait() // How the process ended is in ProcessState.
	return p.cmd.ProcessState.Sys().(syscall.WaitStatus)
}

// endLeftovers kills what the step's process has left in the background.
func (p *process) endLeftovers() {
	if p.supervisor != nil {
		p.supervisor.Close()
		return
	}
	proc.EndGroup(p.cmd.Process.Pid)
}

func (p *process) Wait() (flow.Result, error) {
	defer p.closePipes()
	status := p.awaitExit()
	result := resultOf(status)
	var problems []error
	if !p.cancelStop() {
		result = steps.Stopped
		problems = append(problems, <-p.stopErr)
	}
	for _, pipe := range p.pipes {
		if err := pipe.await(); err != nil {
			problems = append(problems, err)
		}
	}
	select {
	case err := <-p.inputErr:
		problems = append(problems, err)
	default:
	}
	p.endLeftovers()
	if p.confinement != nil {
		p.confinement.endProcess(result, result.Outcome != "" && !status.Signaled())
	}
	if err := errors.Join(problems...); err != nil {
		return result, err
	}
	// A process that found its time to start had passed exits so. If the run is still this machine's, the step has simply failed.
	if p.confirmPermit != nil && status.ExitStatus() == enter.TooLate {
		return result, p.confirmPermit()
	}
	return result, nil
}

func (p *process) Stop() error { return proc.End(p.mark) }
