package server

import (
	"context"

	"sluice/server/api"
)

func (h handlers) ListQueue(ctx context.Context, _ api.ListQueueRequestObject) (api.ListQueueResponseObject, error) {
	queue, err := h.Engine.Runs.MergeQueue(ctx, callOf(ctx).project.Path)
	return api.ListQueue200JSONResponse(queue), err
}
