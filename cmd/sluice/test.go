package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"sluice/engine/simulate"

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
			if err := refuseEmpty(cmd, "junit", "from-run"); err != nil {
				return err
			}
			project, err := projects.Find(cmd.Context(), ".")
			if err != nil {
				return err
			}
			switch {
			case fromRun != "" && (len(args) > 0 || junit != ""):
				return usageError(cmd, "--from-run writes a case, and plays none; give it alone")
			case fromRun != "":
				return a.recordCase(cmd.Context(), project, fromRun)
			case cmd.Flag("server").Changed || a.flags.project != "":
				return usageError(cmd, "tests are played in the checkout that you are in; --server and --project go with --from-run")
			}
			report, err := authoring.Test(project, args)
			if err != nil {
				return err
			}
			if junit != "" {
				if err := writeJUnit(junit, report); err != nil {
					return err
				}
			}
			return a.showCheck(report, report.Failed == 0, func() { a.out.Tests(report) })
		},
	}
	cmd.Flags().StringVar(&junit, "junit", "", "also write the results to this `file`, as JUnit XML")
	cmd.Flags().StringVar(&fromRun, "from-run", "", "write a case that plays this `run` again")
	return cmd
}

func writeJUnit(file string, report *simulate.Report) error {
	text, err := report.JUnit()
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(file), fs.ModePerm); err != nil {
		return err
	}
	return os.WriteFile(file, text, 0o666)
}

func (a *app) recordCase(ctx context.Context, project *projects.Project, prefix string) error {
	if !project.Exists() {
		return errors.New("this folder is in no project; go to the repository that the case is for")
	}
	id, err := a.openRun(ctx, prefix, followOptions{})
	if err != nil {
		return err
	}
	recorded, err := a.backend.Authoring.RecordCase(ctx, id)
	if err != nil {
		return err
	}
	if !filepath.IsLocal(recorded.File) {
		return fmt.Errorf("%q is not a path within the project", recorded.File)
	}
	err = createYAML(filepath.Join(project.Root, recorded.File), recorded.Text)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s exists already", recorded.File)
	}
	if err != nil {
		return err
	}
	return a.show(recorded, func() { a.out.RecordedCase(recorded) })
}
