package main

import (
	"context"

	"github.com/spf13/cobra"

	"sluice/engine/projects"
)

func (a *app) validateCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "validate [WORKFLOW...]",
		Short:             "Report every mistake in workflows, policies and the project file",
		ValidArgsFunction: completeWorkflows,
		RunE: func(cmd *cobra.Command, args []string) error {
			result, err := a.validate(cmd.Context(), args)
			if err != nil {
				return err
			}
			a.printNotices(result.Notices)
			for _, name := range result.IdleInvariants {
				a.errs.Notice("The invariant " + name + " guards no node of any workflow, so it proves nothing. Check its nodes condition.")
			}
			err = a.show(result, func() {
				for _, workflow := range result.Workflows {
					a.out.Workflow(workflow)
				}
			})
			if result.Valid {
				return err
			}
			return result.Diagnostics
		},
	}
}

func (a *app) validate(ctx context.Context, workflows []string) (*projects.Validation, error) {
	if a.server != nil {
		project, err := a.servedProject(ctx)
		if err != nil {
			return nil, err
		}
		return a.server.Validate(ctx, project, servedNames(workflows))
	}
	project, err := projects.Find(ctx, ".")
	if err != nil {
		return nil, err
	}
	return project.Validate(workflows)
}
