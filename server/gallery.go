package server

import (
	"context"

	"sluice/server/api"
)

func (h handlers) GetGallery(ctx context.Context, r api.GetGalleryRequestObject) (api.GetGalleryResponseObject, error) {
	found, err := h.Engine.Gallery.OfServed(ctx, callOf(ctx).project, r.Params.Task)
	return api.GetGallery200JSONResponse(found), err
}
