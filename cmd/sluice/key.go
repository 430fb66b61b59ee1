package main

import "github.com/spf13/cobra"

func (a *app) keyCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "key",
		Short:   "Print the public key that others need to verify this installation's receipts",
		Example: "  sluice key > ci.pem",
		Args:    arguments(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := a.open(cmd.Context(), followOptions{}); err != nil {
				return err
			}
			key, err := a.backend.Audit.SigningKey(cmd.Context())
			if err != nil {
				return err
			}
			return a.show(key, func() { a.out.SigningKey(key) })
		},
	}
}
