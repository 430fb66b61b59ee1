package remote

import (
	"context"

	"sluice/engine/audit"
	"sluice/engine/runs"
	"sluice/server/api"
)

// Receipts is the engine's.
func (c *Client) Receipts(ctx context.Context, id string) ([]runs.SignedReceipt, error) {
	return read[[]runs.SignedReceipt](c.api.ListReceipts(ctx, id))
}

// SigningKey is the server's own.
func (c *Client) SigningKey(ctx context.Context) (audit.SigningKey, error) {
	return read[audit.SigningKey](c.api.GetSigningKey(ctx))
}

// AuditChain is the engine's.
func (c *Client) AuditChain(ctx context.Context, id string) (*audit.Report, error) {
	return read[*audit.Report](c.api.AuditChain(ctx, id))
}

// AuditChains is the engine's, for one project by its name, or for all that the token may read.
func (c *Client) AuditChains(ctx context.Context, projects []string) (*audit.Report, error) {
	return read[*audit.Report](c.api.AuditChains(ctx, &api.AuditChainsParams{Project: first(projects)}))
}
