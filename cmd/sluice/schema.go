package main

import (
	"github.com/spf13/cobra"

	"sluice/editor"
	"sluice/engine/simulate"
)

func (a *app) schemaCommand() *cobra.Command {
	names := append(editor.Kind("").Choices(), "test")
	return &cobra.Command{
		Use:         "schema [workflow|project|policy|test]",
		Short:       "Print the JSON Schema that editors complete the YAML from",
		Args:        arguments("[KIND]"),
		ValidArgs:   names,
		Annotations: onlyLocal,
		RunE: func(_ *cobra.Command, args []string) error {
			kind := optionalArgument(args, 0, "workflow")
			generate := editor.Kind(kind).Schema
			if kind == "test" {
				generate = simulate.Schema
			}
			schema, err := generate()
			if err != nil {
				return err
			}
			return a.printJSON(schema)
		},
	}
}
