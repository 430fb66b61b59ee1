package remote

import (
	"context"

	"sluice/engine/doctor"
)

// Doctor stands in for doctor.Service.
type Doctor service

// Check probes what a project's runs have to work with on the server's machine.
func (s Doctor) Check(ctx context.Context, project string) (*doctor.Health, error) {
	return read[*doctor.Health](s.api.GetDoctor(ctx, project))
}
