package main

import (
	"context"

	"github.com/spf13/cobra"

	"sluice/engine/doctor"
	"sluice/engine/projects"
)

func (a *app) doctorCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "doctor",
		Short: "Probe git, the sandbox and each role's runtime, and show what has been spent today",
		Args:  arguments(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			health, err := a.examine(cmd.Context())
			if err != nil {
				return err
			}
			return a.show(health, func() { a.out.Health(health) })
		},
	}
}

func (a *app) examine(ctx context.Context) (*doctor.Health, error) {
	if err := a.open(ctx, following{}); err != nil {
		return nil, err
	}
	if a.server != nil {
		project, err := a.servedProject(ctx)
		if err != nil {
			return nil, err
		}
		return a.server.Doctor(ctx, project)
	}
	project, err := projects.Find(ctx, ".")
	if err != nil {
		return nil, err
	}
	return a.engine.Doctor.Check(ctx, project)
}
