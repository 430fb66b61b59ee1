package main

import "github.com/spf13/cobra"

func (a *app) queueCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "queue",
		Short: "List the changes that wait to be merged",
		Args:  arguments(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			project, err := a.openProject(cmd.Context())
			if err != nil {
				return err
			}
			queue, err := a.backend.Runs.MergeQueue(cmd.Context(), project)
			if err != nil {
				return err
			}
			return a.show(queue, func() { a.out.Queue(queue) })
		},
	}
}
