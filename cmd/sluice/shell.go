package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/creack/pty"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"sluice/engine/shells"
)

func (a *app) shellCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "shell RUN [NODE] [-- COMMAND...]",
		Short: "Open a shell with a step's files, variables, tools, services and sandbox, on a copy",
		Long: "Open a shell with a step's files, variables, tools, services, container and sandbox.\n" +
			"Without NODE, the step is the first that failed, or else the last. The shell has no secrets.\n" +
			"It works on a copy, which is removed when it ends, so nothing in it changes the run.",
		Annotations:       onlyLocal,
		ValidArgsFunction: a.completeRunThenNode,
		Args: func(cmd *cobra.Command, args []string) error {
			own, _ := splitAtDash(cmd, args)
			return arguments("RUN", "[NODE]")(cmd, own)
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			if a.asJSON {
				return usageError(cmd, "a shell prints no JSON")
			}
			own, command := splitAtDash(cmd, args)
			return a.openShell(cmd.Context(), own[0], optionalArgument(own, 1, ""), command)
		},
	}
}

// splitAtDash returns the arguments before and after --.
func splitAtDash(cmd *cobra.Command, args []string) (before, after []string) {
	if at := cmd.ArgsLenAtDash(); at >= 0 {
		return args[:at], args[at:]
	}
	return args, nil
}

func (a *app) openShell(ctx context.Context, prefix, node string, command []string) error {
	ctx, stop := signal.NotifyContext(ctx, syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	e, err := a.local.openEngine(ctx, followOptions{})
	if err != nil {
		return err
	}
	id, err := e.Runs.Find(ctx, prefix)
	if err != nil {
		return err
	}
	request := shells.Request{Run: id, Node: node, Args: command, Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr, Progress: os.Stderr}
	request.Starting = a.errs.ShellOpened
	if term.IsTerminal(int(os.Stdin.Fd())) && term.IsTerminal(int(os.Stdout.Fd())) {
		terminal, err := newShellTerminal()
		if err != nil {
			return err
		}
		defer terminal.close()
		request.Terminal = terminal.far
		request.Starting = func(opened shells.Opened) {
			a.errs.ShellOpened(opened)
			terminal.attach()
		}
	}
	code, err := e.Shells.Open(ctx, request)
	if err == nil && code != 0 {
		return exit(code)
	}
	return err
}

// shellTerminal is a pseudo-terminal between the user's terminal and a shell.
// With the user's own, a sandboxed program could type commands that the user's shell would run afterwards.
type shellTerminal struct {
	near, far *os.File
	// detach is nil until the user's terminal has been connected.
	detach func()
}

func newShellTerminal() (*shellTerminal, error) {
	near, far, err := pty.Open()
	if err != nil {
		return nil, fmt.Errorf("opening a terminal: %w", err)
	}
	return &shellTerminal{near: near, far: far}, nil
}

// attach passes keys, output and changes of size between the two terminals.
func (t *shellTerminal) attach() {
	keyboard := int(os.Stdin.Fd())
	before, rawErr := term.MakeRaw(keyboard)
	resized := make(chan os.Signal, 1)
	signal.Notify(resized, syscall.SIGWINCH)
	_ = pty.InheritSize(os.Stdin, t.near) // A shell works without a size too.
	go func() {
		for range resized {
			_ = pty.InheritSize(os.Stdin, t.near)
		}
	}()
	go func() { _, _ = io.Copy(t.near, os.Stdin) }() // It ends with this process.
	printed := make(chan struct{})
	go func() {
		defer close(printed)
		_, _ = io.Copy(os.Stdout, t.near) // Reading fails once the shell has closed its end.
	}()
	t.detach = func() {
		signal.Stop(resized)
		select {
		case <-printed:
		case <-time.After(time.Second):
		}
		if rawErr == nil {
			_ = term.Restore(keyboard, before) // The terminal may have been closed.
		}
	}
}

func (t *shellTerminal) close() {
	_ = t.far.Close() // A shell that started has closed it already.
	if t.detach != nil {
		t.detach()
	}
	_ = t.near.Close() // Nothing is left to write.
}
