package server

import (
	"context"

	"sluice/server/api"
)

func (h handlers) ListSecrets(ctx context.Context, _ api.ListSecretsRequestObject) (api.ListSecretsResponseObject, error) {
	all, err := h.Engine.Secrets.List(ctx, callOf(ctx).project.Path)
	return api.ListSecrets200JSONResponse(all), err
}

func (h handlers) SetSecret(ctx context.Context, r api.SetSecretRequestObject) (api.SetSecretResponseObject, error) {
	c := callOf(ctx)
	return api.SetSecret204Response{}, h.Engine.Secrets.Set(ctx, c.caller(), c.project.Path, r.Secret, r.Body.Value)
}

func (h handlers) RemoveSecret(ctx context.Context, r api.RemoveSecretRequestObject) (api.RemoveSecretResponseObject, error) {
	c := callOf(ctx)
	return api.RemoveSecret204Response{}, h.Engine.Secrets.Remove(ctx, c.caller(), c.project.Path, r.Secret)
}
