package remote

import (
	"context"

	"sluice/engine/machines"
)

// Machines stands in for machines.Service.
type Machines service

// List returns the servers and workers.
func (s Machines) List(ctx context.Context) (machines.Workers, error) {
	return read[machines.Workers](s.api.ListWorkers(ctx))
}
