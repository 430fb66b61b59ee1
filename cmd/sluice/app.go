package main

import (
	"context"
	"errors"
	"os"
	"os/user"
	"strconv"

	"github.com/spf13/cobra"

	"sluice/cmd/sluice/screen"
	"sluice/engine/auth/access"
)

// app is what the commands share. It reaches the engine only through the target and the backend.
type app struct {
	*output
	flags globalFlags
	// target is local, unless chooseTarget has found a server.
	target target
	// local is for the commands that are only local.
	local *localTarget
	// backend is set by open.
	backend backend
}

// globalFlags holds the flags of every command that say where it acts.
type globalFlags struct {
	server, project string
}

func newApp() *app {
	a := &app{output: &output{out: screen.New(os.Stdout), errs: screen.New(os.Stderr)}}
	a.local = &localTarget{flags: &a.flags, output: a.output}
	a.target = a.local
	return a
}

// open opens the backend. A command calls it as late as it can, so that a usage error makes no state directory.
func (a *app) open(ctx context.Context, how followOptions) (err error) {
	a.backend, err = a.target.open(ctx, how)
	return err
}

// openRun opens the backend and finds a run by the start of its id.
func (a *app) openRun(ctx context.Context, prefix string, how followOptions) (string, error) {
	if err := a.open(ctx, how); err != nil {
		return "", err
	}
	return a.backend.Runs.Find(ctx, prefix)
}

// openList opens the backend, and returns the projects that a list is limited to, or nil for all.
func (a *app) openList(ctx context.Context, all bool) ([]string, error) {
	if all && a.flags.project != "" {
		return nil, errors.New("--all and --project exclude each other")
	}
	if a.flags.project != "" {
		project, err := a.openProject(ctx)
		return []string{project}, err
	}
	if err := a.open(ctx, followOptions{}); err != nil || all {
		return nil, err
	}
	return a.target.defaultScope(ctx)
}

// openProject opens the backend, and returns the one project that a command is about, as the backend knows it.
func (a *app) openProject(ctx context.Context) (string, error) {
	if err := a.open(ctx, followOptions{}); err != nil {
		return "", err
	}
	return a.target.project(ctx)
}

// openRegistered is openProject for what only a registered project has, such as schedules. It returns the project's name.
func (a *app) openRegistered(ctx context.Context, how followOptions) (string, error) {
	if err := a.open(ctx, how); err != nil {
		return "", err
	}
	return a.target.projectName(ctx)
}

// onRun returns a command that acts on one run, which it finds by the start of its id.
func (a *app) onRun(name, short string, do func(ctx context.Context, id string) error) *cobra.Command {
	return &cobra.Command{
		Use:               name + " RUN",
		Short:             short,
		Args:              arguments("RUN"),
		ValidArgsFunction: a.completeRuns,
		RunE: func(cmd *cobra.Command, args []string) error {
			id, err := a.openRun(cmd.Context(), args[0], followOptions{})
			if err != nil {
				return err
			}
			return do(cmd.Context(), id)
		},
	}
}

// actor returns the name of the operating system's user.
func actor() string {
	if account, err := user.Current(); err == nil {
		return account.Username
	}
	return "uid:" + strconv.Itoa(os.Getuid())
}

// owner returns the local user as a caller, who may do everything. A server goes by the token instead.
func owner() access.Caller { return access.Owner(actor()) }
