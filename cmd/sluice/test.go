package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"sluice/engine/authoring"
	"sluice/engine/projects"
)

func (a *app) testCommand() *cobra.Command {
	var junit, fromRun string
	cmd := &cobra.Command{
		Use:     "test [FILE...]",
		Short:   "Play the cases in .sluice/tests, with no side effects",
		Example: "  sluice test\n  sluice test release --junit report.xml\n  sluice test --from-run 3f9a",
		RunE: func(cmd *cobra.Command, args []string) error {
			project, err := projects.Find(cmd.Context(), ".")
			switch err = errors.Join(err, refuseEmpty(cmd, "junit", "from-run")); {
			case err != nil:
				return err
			case fromRun != "" && (len(args) > 0 || junit != ""):
				return usageError(cmd, "--from-run writes a case, and plays none; give it alone")
			case fromRun != "":
				return a.recordCase(cmd.Context(), project, fromRun)
			case cmd.Flag("server").Changed || a.project != "":
				return usageError(cmd, "tests are played in the checkout that you are in; --server and --project go with --from-run")
			}
			report, err := authoring.Test(project, args)
			if err == nil && junit != "" {
				var text []byte
				if text, err = report.JUnit(); err == nil {
					err = errors.Join(os.MkdirAll(filepath.Dir(junit), fs.ModePerm), os.WriteFile(junit, text, 0o666))
				}
			}
			if err == nil {
				err = a.show(report, func() { a.out.Tests(report) })
			}
			if err == nil && report.Failed > 0 {
				return exit(exitFailed)
			}
			return err
		},
	}
	cmd.Flags().StringVar(&junit, "junit", "", "also write the results to this `file`, as JUnit XML")
	cmd.Flags().StringVar(&fromRun, "from-run", "", "write a case that plays this `run` again")
	return cmd
}

func (a *app) recordCase(ctx context.Context, project *projects.Project, prefix string) error {
	if !project.Exists() {
		return errors.New("this folder is in no project; go to the repository that the case is for")
	}
	id, err := a.openRun(ctx, prefix, following{})
	if err != nil {
		return err
	}
	recorded, err := a.backend.RecordCase(ctx, id)
	if err != nil {
		return err
	}
	if !filepath.IsLocal(recorded.File) {
		return fmt.Errorf("%q is not a path within the project", recorded.File)
	}
	if err := create(filepath.Join(project.Root, recorded.File), recorded.Text); errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s exists already", recorded.File)
	} else if err != nil {
		return err
	}
	return a.show(recorded, func() { a.out.RecordedCase(recorded) })
}
