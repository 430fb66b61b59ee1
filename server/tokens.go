package server

import (
	"context"

	"sluice/server/api"
)

func (h handlers) ListTokens(ctx context.Context, _ api.ListTokensRequestObject) (api.ListTokensResponseObject, error) {
	tokens, err := h.Engine.Auth.Tokens(ctx, callOf(ctx).caller())
	return api.ListTokens200JSONResponse(tokens), err
}

func (h handlers) CreateToken(ctx context.Context, r api.CreateTokenRequestObject) (api.CreateTokenResponseObject, error) {
	token, err := h.Engine.Auth.CreateToken(ctx, callOf(ctx).caller(), *r.Body)
	return api.CreateToken201JSONResponse(token), err
}

func (h handlers) RevokeToken(ctx context.Context, r api.RevokeTokenRequestObject) (api.RevokeTokenResponseObject, error) {
	token, err := h.Engine.Auth.RevokeToken(ctx, callOf(ctx).caller(), r.Token)
	return api.RevokeToken200JSONResponse(token), err
}
