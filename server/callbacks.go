package server

import (
	"context"
	"strings"

	"github.com/gofiber/fiber/v2"

	"sluice/engine/callbacks"
	"sluice/engine/secrets"
	"sluice/server/api"
)

func (h handlers) ReceiveCallback(ctx context.Context, _ api.ReceiveCallbackRequestObject) (api.ReceiveCallbackResponseObject, error) {
	c := callOf(ctx)
	return api.ReceiveCallback204Response{}, h.Engine.Control.CallBack(ctx, c.pathValue("callback"), c.Request().Body())
}

// loggedPath returns a request's path without a callback's token, even if the token was sent to another path than its own.
func loggedPath(c *fiber.Ctx) string {
	if strings.HasPrefix(c.Path(), callbacks.Path) {
		return callbacks.Path + secrets.Mask
	}
	return callbacks.HideTokens(c.Path())
}
