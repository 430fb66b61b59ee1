package main

import (
	"github.com/spf13/cobra"

	"sluice/engine/authoring"
	"sluice/engine/projects"
)

func (a *app) importCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "import FILE",
		Short: "Print the workflow for an agent-spine file or a GitHub Actions workflow",
		Long: "Print the workflow for an agent-spine file or a GitHub Actions workflow.\n\n" +
			"What is left out, or means something else, is named with its line on standard error.",
		Example:     "  sluice import .github/workflows/ci.yml > .sluice/workflows/ci.yaml",
		Args:        arguments("FILE"),
		Annotations: onlyLocal,
		RunE: func(cmd *cobra.Command, args []string) error {
			project, err := projects.Find(cmd.Context(), ".")
			if err != nil {
				return err
			}
			imported, err := authoring.Import(project, args[0])
			if err != nil {
				return err
			}
			a.printNotices(imported.Notices)
			if a.asJSON {
				return a.printJSON(imported)
			}
			_, err = a.out.WriteString(imported.Text)
			return err
		},
	}
}
