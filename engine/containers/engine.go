// Package containers runs the commands of the container engine that is installed: Podman or Docker.
//
// It builds each command line from fixed options, and from values that cannot pass for options. No step ever reaches the engine.
// A container starts only Sluice's launcher (package launcher), which gets the step's command and variables over a socket.
package containers

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"sluice/engine/proc"
)

// EngineVariable chooses the engine on a machine that has both.
const EngineVariable = "SLUICE_CONTAINER_ENGINE"

// The engines, by the names of their programs.
const (
	podman = "podman"
	docker = "docker"
)

// Engine is the command line program of a container engine.
type Engine struct {
	Program string
	// environ is the operator's. Nothing of a workflow is ever added to it.
	environ []string
}

// Find returns the engine on the PATH of Sluice's environment. Podman comes first, as it needs no daemon to be running.
func Find(environ []string) (Engine, error) {
	if runtime.GOOS != "linux" {
		return Engine{}, errors.New("images need Linux, since Sluice's own program runs in the container")
	}
	names := []string{podman, docker}
	if chosen := proc.Variables(environ)[EngineVariable]; chosen != "" {
		if !slices.Contains(names, chosen) {
			return Engine{}, fmt.Errorf("%s is %.80q, and must be podman or docker", EngineVariable, chosen)
		}
		names = []string{chosen}
	}
	for _, name := range names {
		if program, isFound := proc.FindInstalled(name, environ); isFound {
			return engineAt(program, environ), nil
		}
	}
	return Engine{}, fmt.Errorf("no container engine is on PATH; install %s", strings.Join(names, " or "))
}

func engineAt(program string, environ []string) Engine {
	isSluices := func(variable string) bool { return strings.HasPrefix(variable, "SLUICE_") }
	return Engine{Program: program, environ: slices.DeleteFunc(slices.Clone(environ), isSluices)}
}

// Name returns podman or docker.
func (e Engine) Name() string { return filepath.Base(e.Program) }

// Check says why the engine does not work, or returns nil.
func (e Engine) Check(ctx context.Context) error {
	_, err := e.ask(ctx, "version")
	return err
}

// with returns the engine with more variables.
func (e Engine) with(variables ...string) Engine {
	e.environ = slices.Concat(e.environ, variables)
	return e
}

// command returns a call of the engine. It runs in the root folder, so that no image's name can be read as a path in a repository.
func (e Engine) command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, e.Program, args...)
	cmd.Dir = "/"
	cmd.Env = e.environ
	// Asked to end, an engine removes what it has half made.
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = time.Second
	return cmd
}

// ask runs the engine, and returns what it printed.
func (e Engine) ask(ctx context.Context, args ...string) ([]byte, error) {
	var answer bytes.Buffer
	err := e.run(ctx, &answer, args...)
	return answer.Bytes(), err
}

func (e Engine) run(ctx context.Context, stdout io.Writer, args ...string) error {
	var complaints bytes.Buffer
	cmd := e.command(ctx, args...)
	cmd.Stdout = stdout
	cmd.Stderr = &complaints
	if err := proc.Start(cmd, proc.NoMark); err != nil {
		return err
	}
	return e.explain(cmd.Wait(), complaints.String())
}

// explain turns the failure of a call into what the engine said about it.
func (e Engine) explain(err error, complaints string) error {
	if err == nil || errors.Is(err, exec.ErrWaitDelay) {
		return nil
	}
	const longest = 1000
	words := strings.Join(strings.Fields(complaints), " ")
	return fmt.Errorf("%s: %s", e.Name(), cmp.Or(words[max(0, len(words)-longest):], err.Error()))
}
