package main

import (
	"errors"
	"os"
	"os/exec"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"sluice/engine/proc"
	"sluice/engine/retention"
	"sluice/templates"
)

func (a *app) gcCommand() *cobra.Command {
	var sweep retention.Sweep
	var all bool
	var olderThan string
	cmd := &cobra.Command{
		Use:   "gc",
		Short: "Remove the workspaces of finished runs, with their caches; their snapshots stay",
		Args:  arguments(),
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			age, isDuration := templates.ParseDuration(olderThan)
			if !isDuration {
				return usageError(cmd, "--older-than must be a duration, such as 12h or 2d")
			}
			sweep.OlderThan = age
			if err := a.target.checkSweep(sweep); err != nil {
				return usageError(cmd, err.Error())
			}
			sweep.Projects, err = a.openList(cmd.Context(), all)
			if err != nil {
				return err
			}
			reclaimed, err := a.backend.Retention.Collect(cmd.Context(), sweep)
			if err != nil {
				return err
			}
			hasProblems := slices.ContainsFunc(reclaimed, func(r retention.Reclaimed) bool { return r.Problem != "" })
			return a.showCheck(reclaimed, !hasProblems, func() { a.out.Reclaimed(reclaimed, sweep.DryRun) })
		},
	}
	cmd.Flags().BoolVar(&all, "all", false, "in every project, not only this one")
	cmd.Flags().StringVar(&olderThan, "older-than", "0", "spare the runs that ended within this `duration`")
	cmd.Flags().BoolVar(&sweep.DryRun, "dry-run", false, "only say what would be removed")
	addKeepFlags(cmd, &sweep.Keep)
	return cmd
}

func addKeepFlags(cmd *cobra.Command, keep *retention.Keep) {
	into := func(age *time.Duration) func(string) error {
		return func(text string) error {
			*age, _ = templates.ParseDuration(text) // What is no duration reads as zero.
			if *age <= 0 {
				return errors.New("it must be a duration above zero, such as 90d")
			}
			return nil
		}
	}
	cmd.Flags().Func("keep-runs",
		"remove for good the runs and goals that ended more than this `duration` ago (default: none)", into(&keep.Runs))
	cmd.Flags().Func("keep-audit",
		"remove for good the entries of the audit log that are older than this `duration` (default: none)", into(&keep.Audit))
}

// retainCommand applies retention, in a process of its own so that no run waits for it.
func (a *app) retainCommand() *cobra.Command {
	return &cobra.Command{
		Use:         "retain",
		Hidden:      true,
		Args:        arguments(),
		Annotations: onlyLocal,
		RunE: func(cmd *cobra.Command, _ []string) error {
			e, err := a.local.openEngine(cmd.Context(), followOptions{isBackground: true})
			if err != nil {
				return err
			}
			_, err = e.Retention.Apply(cmd.Context())
			return err
		},
	}
}

// retainInBackground says nothing if it fails: the run is not the worse for it, and sluice gc says what is wrong.
func retainInBackground() {
	program, _ := os.Executable()
	cmd := exec.Command(program, "retain")
	cmd.Args[0] = os.Args[0]
	if proc.Start(cmd, proc.NoMark) == nil {
		_ = cmd.Process.Release()
	}
}
