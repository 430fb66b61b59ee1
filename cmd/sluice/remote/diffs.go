package remote

import (
	"context"

	"sluice/engine/diffs"
	"sluice/engine/flow"
	"sluice/server/api"
)

// Diffs stands in for diffs.Service.
type Diffs service

// OfRequest returns the changes that a request is about.
func (s Diffs) OfRequest(ctx context.Context, request flow.OpenRequest, limit int) (diffs.Diff, error) {
	return read[diffs.Diff](s.api.GetRequestDiff(ctx, request.ID, &api.GetRequestDiffParams{Bytes: limit}))
}
