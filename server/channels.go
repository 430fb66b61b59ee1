package server

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"net/http"

	"github.com/gofiber/fiber/v2"

	"sluice/engine/errs"
	"sluice/engine/notify"
	"sluice/engine/notify/transport"
	"sluice/server/api"
	"sluice/templates"
)

func (h handlers) ListChannels(ctx context.Context, _ api.ListChannelsRequestObject) (api.ListChannelsResponseObject, error) {
	channels, err := h.Engine.Notify.Channels(ctx, callOf(ctx).project.Name)
	return api.ListChannels200JSONResponse(channels), err
}

func (h handlers) TestChannel(ctx context.Context, _ api.TestChannelRequestObject) (api.TestChannelResponseObject, error) {
	c := callOf(ctx)
	return api.TestChannel204Response{}, h.Engine.Notify.TestChannel(ctx, c.caller(), c.project.Name, c.pathValue("channel"))
}

func (h handlers) ReceiveClick(ctx context.Context, r api.ReceiveClickRequestObject) (api.ReceiveClickResponseObject, error) {
	service := templates.Service(r.Service)
	if service != templates.Slack && service != templates.Discord {
		return nil, errs.NotFound("there is no such service; choose from: slack, discord")
	}
	c := callOf(ctx)
	signed := notify.SignedCall{Service: service, Header: http.Header(c.GetReqHeaders()), Body: bytes.Clone(c.Request().Body())}
	answer, err := h.Engine.Notify.Click(ctx, signed, func(clicked notify.Clicked) { h.logClick(ctx, service, clicked) })
	if errors.Is(err, transport.ErrSignature) || errors.Is(err, transport.ErrOld) {
		h.log.Warn("click refused", "service", service, "error", err.Error())
		return nil, fiber.NewError(fiber.StatusUnauthorized, err.Error())
	}
	return acknowledgement(answer), err
}

func (h handlers) logClick(ctx context.Context, service templates.Service, clicked notify.Clicked) {
	level := slog.LevelInfo
	attributes := []any{
		"service", service,
		"user", clicked.User,
		"person", clicked.Person,
		"request", clicked.Request,
		"verdict", clicked.Verdict,
	}
	if clicked.Err != nil {
		level = slog.LevelError
		attributes = append(attributes, "error", clicked.Err.Error())
	}
	h.log.Log(ctx, level, "click", attributes...)
}

// acknowledgement is the answer that a chat service expects.
type acknowledgement []byte

func (a acknowledgement) VisitReceiveClickResponse(c *fiber.Ctx) error {
	if len(a) > 0 {
		c.Type("json")
	}
	return c.Send(a)
}
