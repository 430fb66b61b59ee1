package server

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"

	"github.com/gofiber/fiber/v2"

	"sluice/engine/idempotency"
)

// KeyHeader holds the idempotency key of a request.
const KeyHeader = "Idempotency-Key"

// storedAnswer is what a repeated request gets.
type storedAnswer struct {
	Status      int    `json:"status"`
	ContentType string `json:"content_type"`
	Body        []byte `json:"body"`
}

// idempotent makes a request with a key take effect once, however often it is sent. It comes after the guard.
func (s *Server) idempotent(ctx *fiber.Ctx) error {
	c := callOf(ctx.UserContext())
	key := ctx.Get(KeyHeader)
	needsStoredAnswer := c.op.method != fiber.MethodGet && !c.op.Repeatable && !c.op.isPublic()
	if key == "" || !needsStoredAnswer {
		return ctx.Next()
	}
	request := idempotency.Request{
		Credential: c.secret,
		Key:        key,
		Content:    fmt.Appendf(nil, "%s %s\n%s", ctx.Method(), ctx.OriginalURL(), ctx.Request().Body()),
	}
	stored, err := s.Engine.Idempotency.Do(ctx.UserContext(), request, func() ([]byte, error) { return recordAnswer(ctx) })
	if err != nil {
		return err
	}
	var answer storedAnswer
	if err := json.Unmarshal(stored, &answer); err != nil {
		return fmt.Errorf("reading a stored answer: %w", err)
	}
	ctx.Set(fiber.HeaderContentType, answer.ContentType)
	return ctx.Status(answer.Status).Send(answer.Body)
}

// recordAnswer passes a request on to its handler, and returns the answer in the form in which it is stored.
func recordAnswer(ctx *fiber.Ctx) ([]byte, error) {
	if err := ctx.Next(); err != nil {
		return nil, err
	}
	response := ctx.Response()
	data, err := json.Marshal(storedAnswer{
		Status:      response.StatusCode(),
		ContentType: string(response.Header.ContentType()),
		Body:        response.Body(),
	})
	if err != nil {
		return nil, fmt.Errorf("encoding an answer to store: %w", err)
	}
	return data, nil
}

// keyOf returns the key of an operation that stores it with the run or goal that it creates. It may be in the body or the header.
func keyOf(ctx context.Context, inBody string) (string, error) {
	inHeader := callOf(ctx).Get(KeyHeader)
	if inBody != "" && inHeader != "" && inBody != inHeader {
		return "", badRequest("the key in the body and the one in the header differ")
	}
	return cmp.Or(inBody, inHeader), nil
}
