package steps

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
	"sluice/templates"
)

// RuntimeOf returns the runtime of a role. Arguments under .sluice name the copies in pinned, unless that is "".
func RuntimeOf(role *templates.Role, values map[string]string, pinned string) (agents.Runtime, error) {
	command := slices.Clone(role.Command)
	for i, arg := range command {
		if pinned != "" && templates.IsPinnedArgument(arg) {
			command[i] = filepath.Join(pinned, arg)
		}
	}
	return agents.New(agents.Settings{Runtime: string(role.Runtime), Command: command, Model: role.Model, Provider: role.Provider, URL: role.URL, Key: values[role.APIKey]})
}

// writePinned writes the files that a role's command names, as the run pinned them.
func writePinned(role *templates.Role, files templates.Files, dir string) (err error) {
	for _, arg := range role.Command {
		if file := filepath.Join(dir, arg); templates.IsPinnedArgument(arg) {
			err = errors.Join(err, os.MkdirAll(filepath.Dir(file), 0o700), os.WriteFile(file, []byte(files[path.Clean(arg)]), 0o700))
		}
	}
	return err
}

// executor lets a runtime start processes that are like base. broken gets an error that keeps Sluice itself from going on.
func executor(base *Process, broken *error) func(context.Context, agents.Process) (int, error) {
	return func(ctx context.Context, wanted agents.Process) (int, error) {
		p := *base
		p.Args = wanted.Args
		p.Env = slices.Concat(base.Env, wanted.Env)
		p.Stdin = wanted.Stdin
		p.Stdout = wanted.Stdout
		p.Stderr = wanted.Stderr
		for _, stream := range []*io.Writer{&p.Stdout, &p.Stderr} {
			if *stream == nil {
				*stream = io.Discard
			}
		}
		result, err := p.Run(ctx)
		// Nothing that an agent started may go on changing files once it has been judged.
		*broken = errors.Join(*broken, err, proc.End(p.Mark))
		switch {
		case *broken != nil:
			return 0, *broken
		case result.Outcome == "":
			return 0, context.Cause(ctx)
		case *result.ExitCode >= 126 && (strings.HasPrefix(result.Reason, "could not start") || strings.HasSuffix(result.Reason, "in PATH")):
			return 0, errors.New(result.Reason)
		default:
			return *result.ExitCode, nil
		}
	}
}

// Discover asks a role's runtime what it supports, in an empty folder and with an empty home.
func Discover(ctx context.Context, role *templates.Role, values map[string]string, environ, inherited []string) (agents.Support, error) {
	runtime, err := RuntimeOf(role, values, "")
	if err != nil {
		return agents.Support{}, err
	}
	scratch, err := os.MkdirTemp("", "sluice-probe-")
	if err != nil {
		return agents.Support{}, err
	}
	defer sandbox.RemoveAll(scratch)
	base := &Process{Dir: scratch, Env: inherited, Mark: proc.MarkOf(scratch, 0)}
	if program := runtime.Program(); program != "" && !strings.Contains(program, "/") {
		if _, err := base.lookPath(program); err != nil {
			return agents.Support{}, err
		}
	}
	// A program of the project's own is there only once a run has its workspace.
	if slices.ContainsFunc(role.Command, templates.IsPinnedArgument) || strings.Contains(runtime.Program(), "/") && !filepath.IsAbs(runtime.Program()) {
		return agents.Support{Tools: true}, nil
	}
	box, err := sandbox.New(sandbox.Policy{Workspace: scratch, Dir: scratch, Scratch: filepath.Join(scratch, "own"), Caches: filepath.Join(scratch, "caches")}, inherited)
	if err != nil {
		return agents.Support{}, err
	}
	base.Env = box.Env
	return runtime.Discover(ctx, agents.Env{Environ: environ, Dir: scratch, Home: box.Home, Scratch: scratch, Exec: executor(base, new(error))})
}
