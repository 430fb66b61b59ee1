package main

import (
	"github.com/spf13/cobra"

	"sluice/engine/gallery"
	"sluice/templates/catalog"
)

func (a *app) initCommand() *cobra.Command {
	var template string
	cmd := &cobra.Command{
		Use:         "init",
		Short:       "Write a workflow from the catalog, with its tests, to fit this repository",
		Args:        arguments(),
		Annotations: onlyLocal,
		RunE: func(cmd *cobra.Command, _ []string) error {
			project, state, err := projectAndHome(cmd.Context())
			if err != nil {
				return err
			}
			installed, err := gallery.Install(cmd.Context(), project, state, template)
			if err != nil {
				return err
			}
			return a.show(installed, func() { a.out.Installed(installed) })
		},
	}
	cmd.Flags().StringVar(&template, "template", "ci",
		"a `name` from sluice catalog list, or a language for ci: go, node, python, rust or make")
	completeFlag(cmd, "template", catalog.Names())
	return cmd
}
