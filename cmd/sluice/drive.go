package main

import (
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"sluice/engine/home"
	"sluice/engine/proc"
)

// The run's lock is handed over as the first descriptor after the standard three,
// so there is no moment at which the run looks as if it had lost its driver.
const lockDescriptor = 3

// startInBackground hands a run to a new process, which runs sluice drive.
func startInBackground(dir home.Dir, root string, lock *os.File) error {
	program, err := os.Executable()
	if err != nil {
		return err
	}
	log, err := os.OpenFile(dir.DriverLog(root), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	cmd := exec.Command(program, "drive", root)
	cmd.Args[0] = os.Args[0]
	cmd.Dir = "/"
	cmd.Env = append(os.Environ(), "SLUICE_HOME="+string(dir))
	cmd.Stdout = log
	cmd.Stderr = log
	cmd.ExtraFiles = []*os.File{lock}
	if err := proc.Start(cmd, proc.NoMark); err != nil {
		return fmt.Errorf("starting the background process: %w", err)
	}
	return cmd.Process.Release()
}

// driveCommand is the background process of a detached run.
func (a *app) driveCommand() *cobra.Command {
	return &cobra.Command{
		Use:         "drive RUN",
		Hidden:      true,
		Args:        arguments("RUN"),
		Annotations: onlyLocal,
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx, stop := signal.NotifyContext(cmd.Context(), syscall.SIGINT, syscall.SIGTERM)
			defer stop()
			e, err := a.local.openEngine(ctx, followOptions{isBackground: true})
			if err != nil {
				return err
			}
			if err := e.Runner.Adopt(ctx, args[0], lockDescriptor); err != nil {
				return err
			}
			if !e.Retention.ClaimTurn() {
				return nil
			}
			_, err = e.Retention.Apply(ctx)
			return err
		},
	}
}
