package main

import (
	"github.com/spf13/cobra"
)

func (a *app) doctorCommand() *cobra.Command {
	return &cobra.Command{
		Use:         "doctor",
		Short:       "Probe git, the sandbox and each role's runtime, and show what has been spent today",
		Args:        arguments(),
		Annotations: readsCheckout,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := a.open(cmd.Context(), followOptions{}); err != nil {
				return err
			}
			health, err := a.target.checkHealth(cmd.Context())
			if err != nil {
				return err
			}
			return a.show(health, func() { a.out.Health(health) })
		},
	}
}
