package server

import (
	"context"

	"sluice/engine/triggers"
	"sluice/server/api"
)

func (h handlers) ListTriggers(ctx context.Context, _ api.ListTriggersRequestObject) (api.ListTriggersResponseObject, error) {
	all, err := h.Engine.Triggers.List(ctx, callOf(ctx).project.Name)
	return api.ListTriggers200JSONResponse(all), err
}

func (h handlers) CreatePushSecret(ctx context.Context, _ api.CreatePushSecretRequestObject) (api.CreatePushSecretResponseObject, error) {
	c := callOf(ctx)
	secret, err := h.Engine.Triggers.NewPushHook(ctx, c.caller(), c.project.Name)
	return api.CreatePushSecret201JSONResponse{Value: secret}, err
}

func (h handlers) ReceivePush(ctx context.Context, _ api.ReceivePushRequestObject) (api.ReceivePushResponseObject, error) {
	c := callOf(ctx)
	return api.ReceivePush202Response{}, h.Engine.Triggers.ReceivePush(ctx, c.pathValue("project"), c.delivery())
}

func (h handlers) ReceiveWebhook(ctx context.Context, _ api.ReceiveWebhookRequestObject) (api.ReceiveWebhookResponseObject, error) {
	c := callOf(ctx)
	receipt, err := h.Engine.Triggers.ReceiveWebhook(ctx, c.pathValue("project"), c.pathValue("workflow"), c.delivery())
	if receipt.Run == "" || receipt.IsRepeat {
		return api.ReceiveWebhook200JSONResponse(receipt), err
	}
	return api.ReceiveWebhook201JSONResponse(receipt), err
}

func (c *call) delivery() triggers.Delivery {
	return triggers.Delivery{Header: c.GetReqHeaders(), Body: c.Request().Body()}
}
