// Package steps carries out the nodes that do work: run, check, agent and merge.
package steps

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"sluice/engine/flow"
	"sluice/engine/proc"
	"sluice/engine/sandbox"
	"sluice/engine/sandbox/enter"
	"sluice/templates"
)

// Process is one run of a command.
type Process struct {
	// Name is what the shell calls itself in its messages.
	Name string
	// Script is run by Shell, through ScriptFile if it cannot be an argument. Without one, Args are run as they are.
	Script, ScriptFile string
	Shell, Args        []string
	Dir                string
	Env                []string
	// With no Stderr, that goes to Stdout.
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	Mark           proc.Mark
	Box            *sandbox.Sandbox
	// Await, if it is set, is called when all is ready, and reports whether to go on.
	Await func(context.Context) bool
	// Permit, if it is set, returns until when the process may start, or zero for any time.
	Permit func(context.Context) (time.Time, error)
}

// Run runs the process to its end, or until ctx ends, and then it has no outcome. An error
// means that Sluice itself could not go on, so that nobody knows the result.
func (p *Process) Run(ctx context.Context) (flow.Result, error) {
	args, err := p.arguments()
	if err != nil || ctx.Err() != nil {
		return flow.Result{Reason: "stopped"}, err
	}
	program, err := p.lookPath(args[0])
	if err != nil {
		return flow.Result{Outcome: templates.Failure, Reason: err.Error(), ExitCode: new(127)}, nil
	}
	cmd := &exec.Cmd{Path: program, Args: args, Dir: p.Dir, Env: p.Env}
	var pipes []*pipe
	for _, to := range slices.DeleteFunc([]io.Writer{p.Stdout, p.Stderr}, func(w io.Writer) bool { return w == nil }) {
		pipe, err := newPipe(to)
		if err != nil {
			return flow.Result{}, err
		}
		defer pipe.close()
		pipes = append(pipes, pipe)
		cmd.Stdout, cmd.Stderr = pipes[0].input, pipe.input
	}
	if p.Await != nil && !p.Await(ctx) {
		return flow.Result{Reason: "stopped"}, nil
	}
	var startBy time.Time
	if p.Permit != nil {
		if startBy, err = p.Permit(ctx); err != nil {
			return flow.Result{}, err
		}
	}
	err = p.start(cmd, startBy)
	for _, pipe := range pipes {
		pipe.begin()
	}
	if err != nil {
		return flow.Result{Outcome: templates.Failure, Reason: "could not start: " + err.Error(), ExitCode: new(126)}, nil
	}
	ended := make(chan error, 1)
	spare := context.AfterFunc(ctx, func() {
		ended <- proc.End(p.Mark)
		proc.EndGroup(cmd.Process.Pid)
	})
	_ = cmd.Wait() // How it ended is in ProcessState.
	result := resultOf(cmd.ProcessState)
	if !spare() {
		result, err = flow.Result{Reason: "stopped"}, <-ended
	}
	for _, pipe := range pipes {
		err = errors.Join(err, pipe.await())
	}
	proc.EndGroup(cmd.Process.Pid)
	// Then the run is another machine's, or else the step failed, whatever its reason was.
	if err == nil && !startBy.IsZero() && cmd.ProcessState.ExitCode() == enter.TooLate {
		_, err = p.Permit(ctx)
	}
	return result, err
}

func (p *Process) start(cmd *exec.Cmd, startBy time.Time) (err error) {
	var input io.WriteCloser
	if p.Stdin != nil {
		// Waiting for the command closes this pipe, and does not wait for a reader that has nothing more to give.
		input, err = cmd.StdinPipe()
	}
	if err == nil && (p.Box != nil || !startBy.IsZero()) {
		err = p.Box.Confine(cmd, startBy)
	}
	if err == nil {
		err = proc.Start(cmd, p.Mark)
	}
	for _, file := range cmd.ExtraFiles {
		err = errors.Join(err, file.Close())
	}
	if err == nil && input != nil {
		go func() {
			defer input.Close()
			_, _ = io.Copy(input, p.Stdin) // A process need not read all of it.
		}()
	}
	return err
}

// Linux takes at most 128 KB in one argument.
const longestInlineScript = 100 << 10

func (p *Process) arguments() ([]string, error) {
	if p.Args != nil {
		return p.Args, nil
	}
	shell := p.Shell
	if shell == nil {
		shell = []string{"bash"}
	}
	// A shell that is only named stops at the first error. One with flags runs as it is written.
	isPlainShell := len(shell) == 1 && templates.IsShell(shell[0])
	if name := filepath.Base(shell[0]); isPlainShell && (name == "bash" || name == "zsh") {
		shell = []string{shell[0], "-eo", "pipefail"}
	} else if isPlainShell {
		shell = []string{shell[0], "-e"}
	}
	switch {
	case templates.InlineScript(append(slices.Clip(shell), "script")) == len(shell):
		return append(slices.Clip(shell), p.Script), nil
	case isPlainShell && len(p.Script) <= longestInlineScript:
		return append(shell, "-c", "--", p.Script, p.Name), nil
	default:
		return append(slices.Clip(shell), p.ScriptFile), os.WriteFile(p.ScriptFile, []byte(p.Script), 0o600)
	}
}

// lookPath searches the step's own PATH, which exec.LookPath cannot.
func (p *Process) lookPath(program string) (string, error) {
	if strings.Contains(program, "/") {
		return program, nil
	}
	path := "/usr/local/bin:/usr/bin:/bin"
	for _, variable := range p.Env {
		if value, ok := strings.CutPrefix(variable, "PATH="); ok {
			path = value
		}
	}
	for _, dir := range filepath.SplitList(path) {
		if !filepath.IsAbs(dir) {
			dir = filepath.Join(p.Dir, dir)
		}
		candidate := filepath.Join(dir, program)
		if info, err := os.Stat(candidate); err == nil && !info.IsDir() && info.Mode()&0o111 != 0 {
			return candidate, nil
		}
	}
	return "", fmt.Errorf("%.200q was not found in PATH", program)
}
