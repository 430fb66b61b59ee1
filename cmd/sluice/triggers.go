package main

import "github.com/spf13/cobra"

func (a *app) triggersCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "triggers",
		Short: "List the pushes and webhooks that start workflows, with what became of the last",
		Args:  arguments(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			project, err := a.openRegistered(cmd.Context(), followOptions{})
			if err != nil {
				return err
			}
			all, err := a.backend.Triggers.List(cmd.Context(), project)
			if err != nil {
				return err
			}
			return a.show(all, func() { a.out.Triggers(all) })
		},
	}
}
