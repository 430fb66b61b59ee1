package remote

import (
	"context"

	"sluice/engine/audit"
	"sluice/server/api"
)

// Audit stands in for audit.Service.
type Audit service

// SigningKey returns the server's public key.
func (s Audit) SigningKey(ctx context.Context) (audit.SigningKey, error) {
	return read[audit.SigningKey](s.api.GetSigningKey(ctx))
}

// CheckRun checks one run's event log.
func (s Audit) CheckRun(ctx context.Context, id string) (*audit.Report, error) {
	return read[*audit.Report](s.api.AuditChain(ctx, id))
}

// CheckAll checks the event logs of one project, or of all that the token may read.
func (s Audit) CheckAll(ctx context.Context, names []string) (*audit.Report, error) {
	return read[*audit.Report](s.api.AuditChains(ctx, &api.AuditChainsParams{Project: onlyProject(names)}))
}
