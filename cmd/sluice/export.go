package main

import (
	"github.com/spf13/cobra"

	"sluice/engine/authoring"
	"sluice/engine/projects"
)

func (a *app) exportCommand() *cobra.Command {
	var asSteps bool
	cmd := &cobra.Command{
		Use:               "export --steps WORKFLOW",
		Short:             "Print a workflow as a checklist that an agent can follow where no Sluice runs",
		Args:              arguments("WORKFLOW"),
		ValidArgsFunction: completeWorkflows,
		Annotations:       onlyLocal,
		RunE: func(cmd *cobra.Command, args []string) error {
			if !asSteps {
				return usageError(cmd, "the form is missing; give --steps")
			}
			project, err := projects.Find(cmd.Context(), ".")
			if err != nil {
				return err
			}
			checklist, err := authoring.WriteChecklist(project, args[0])
			if err != nil {
				return err
			}
			return a.show(checklist, func() { a.out.Checklist(checklist) })
		},
	}
	cmd.Flags().BoolVar(&asSteps, "steps", false, "as an ordered Markdown checklist")
	return cmd
}
