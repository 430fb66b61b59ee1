package main

import (
	"github.com/spf13/cobra"
)

func (a *app) validateCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "validate [WORKFLOW...]",
		Short:             "Report every mistake in workflows, policies and the project file",
		ValidArgsFunction: completeWorkflows,
		Annotations:       readsCheckout,
		RunE: func(cmd *cobra.Command, args []string) error {
			result, err := a.target.validate(cmd.Context(), args)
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
