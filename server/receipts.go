package server

import (
	"context"

	"sluice/server/api"
)

func (h handlers) ListReceipts(ctx context.Context, _ api.ListReceiptsRequestObject) (api.ListReceiptsResponseObject, error) {
	signed, err := h.Engine.Runs.Receipts(ctx, callOf(ctx).run.ID)
	return api.ListReceipts200JSONResponse(signed), err
}

func (h handlers) GetSigningKey(ctx context.Context, _ api.GetSigningKeyRequestObject) (api.GetSigningKeyResponseObject, error) {
	key, err := h.Engine.Audit.SigningKey(ctx)
	return api.GetSigningKey200JSONResponse(key), err
}

func (h handlers) AuditChain(ctx context.Context, _ api.AuditChainRequestObject) (api.AuditChainResponseObject, error) {
	report, err := h.Engine.Audit.CheckRun(ctx, callOf(ctx).run.ID)
	if err != nil {
		return nil, err
	}
	return api.AuditChain200JSONResponse(*report), nil
}

func (h handlers) AuditChains(ctx context.Context, r api.AuditChainsRequestObject) (api.AuditChainsResponseObject, error) {
	paths, err := callOf(ctx).scope(r.Params.Project)
	if err != nil {
		return nil, err
	}
	report, err := h.Engine.Audit.CheckAll(ctx, paths)
	if err != nil {
		return nil, err
	}
	return api.AuditChains200JSONResponse(*report), nil
}
