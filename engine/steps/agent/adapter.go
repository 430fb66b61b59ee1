package agent

import (
	"context"
	"errors"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"sluice/engine/agents"
	"sluice/engine/proc"
	"sluice/engine/sandbox"
	"sluice/engine/steps"
	"sluice/engine/steps/runtimes"
	"sluice/templates"
)

// AdapterOf returns the adapter of a role's agent.
// Arguments under .sluice are replaced by the paths of their copies in pinnedDir, unless pinnedDir is "".
func AdapterOf(role *templates.Role, secretValues map[string]string, pinnedDir string) (agents.Runtime, error) {
	command := slices.Clone(role.Command)
	for i, arg := range command {
		if pinnedDir != "" && templates.IsPinnedArgument(arg) {
			command[i] = filepath.Join(pinnedDir, arg)
		}
	}
	return agents.New(agents.Settings{
		Runtime:  string(role.Runtime),
		Command:  command,
		Model:    role.Model,
		Provider: role.Provider,
		URL:      role.URL,
		Key:      secretValues[role.APIKey],
	})
}

// writePinned writes the files that a role's command names, as the run pinned them.
func writePinned(role *templates.Role, files templates.Files, dir string) error {
	for _, arg := range role.Command {
		if !templates.IsPinnedArgument(arg) {
			continue
		}
		file := filepath.Join(dir, arg)
		if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
			return err
		}
		if err := os.WriteFile(file, []byte(files[path.Clean(arg)]), 0o700); err != nil {
			return err
		}
	}
	return nil
}

// launcher starts the processes that an adapter asks for.
type launcher struct {
	session steps.Session
	// base is what those processes have in common.
	base steps.Spec
	// fault holds the errors that keep Sluice itself from going on. An adapter would take them for failures of its agent.
	fault error
}

// exec is agents.Env.Exec.
func (l *launcher) exec(ctx context.Context, wanted agents.Process) (int, error) {
	spec := l.base
	spec.Args = wanted.Args
	spec.Env = wanted.Env
	spec.Stdin = wanted.Stdin
	spec.Stdout = orDiscard(wanted.Stdout)
	spec.Stderr = orDiscard(wanted.Stderr)
	handle, err := l.session.Start(ctx, spec)
	if refused, isRefused := errors.AsType[*steps.StartError](err); isRefused {
		return 0, refused
	}
	if errors.Is(err, steps.ErrStopped) {
		return 0, context.Cause(ctx)
	}
	if err != nil {
		l.fault = errors.Join(l.fault, err)
		return 0, l.fault
	}
	result, waitErr := handle.Wait()
	// However the agent ended, nothing that it started may go on changing files after the step has been judged.
	stopErr := handle.Stop()
	l.fault = errors.Join(l.fault, waitErr, stopErr)
	switch {
	case l.fault != nil:
		return 0, l.fault
	case result.Outcome == "":
		return 0, context.Cause(ctx)
	default:
		return *result.ExitCode, nil
	}
}

func orDiscard(w io.Writer) io.Writer {
	if w == nil {
		return io.Discard
	}
	return w
}

// Discover asks a role's agent what it supports, in an empty folder and with an empty home.
func Discover(
	ctx context.Context, role *templates.Role, secretValues map[string]string, environ, inherited []string,
) (agents.Support, error) {
	adapter, err := AdapterOf(role, secretValues, "")
	if err != nil {
		return agents.Support{}, err
	}
	dir, err := os.MkdirTemp("", "sluice-probe-")
	if err != nil {
		return agents.Support{}, err
	}
	defer sandbox.RemoveAll(dir)
	program := adapter.Program()
	if program != "" {
		if _, err := proc.LookPath(program, dir, inherited); err != nil {
			return agents.Support{}, err
		}
	}
	// A program of the project's own is there only once a run has its workspace.
	isInWorkspace := strings.Contains(program, "/") && !filepath.IsAbs(program)
	if isInWorkspace || slices.ContainsFunc(role.Command, templates.IsPinnedArgument) {
		return agents.Support{Tools: true}, nil
	}
	session, err := runtimes.OpenProbe(dir, inherited)
	if err != nil {
		return agents.Support{}, err
	}
	defer session.Close()
	probe := launcher{session: session}
	return adapter.Discover(ctx, agents.Env{Environ: environ, Dir: dir, Home: session.Info().Home, Scratch: dir, Exec: probe.exec})
}
