package server

import (
	"errors"
	"fmt"

	"github.com/gofiber/fiber/v2"

	"sluice/engine/background"
	"sluice/server/apierror"
)

func badRequest(format string, args ...any) error {
	return fiber.NewError(fiber.StatusBadRequest, fmt.Sprintf(format, args...))
}

const internalError = "the server could not do it; its log has the cause"

var errTooManyAttempts = fiber.NewError(fiber.StatusTooManyRequests, "too many failed attempts to sign in; wait a minute")

var errNoDatabase = fiber.NewError(fiber.StatusServiceUnavailable, "the database does not answer")

// answerError gives every error one shape. The cause of an internal error goes to the log alone.
func (s *Server) answerError(c *fiber.Ctx, err error) error {
	status, answer := apierror.Encode(err)
	if status == fiber.StatusInternalServerError && s.Engine.Machines.Ping(s.closing) != nil {
		s.log.Error("the database does not answer", "error", err.Error())
		status, answer = apierror.Encode(errNoDatabase)
	}
	switch status {
	case fiber.StatusUnauthorized:
		c.Set(fiber.HeaderWWWAuthenticate, "Bearer")
	case fiber.StatusTooManyRequests:
		c.Set(fiber.HeaderRetryAfter, "60")
	case fiber.StatusRequestEntityTooLarge:
		answer.Error = "the body is larger than the limit of " + sizeInWords(s.bodyLimit(&c.Request().Header))
	case fiber.StatusInternalServerError:
		s.log.Error("request failed", "method", c.Method(), "path", loggedPath(c), "error", err.Error())
		answer.Error = internalError
	}
	return c.Status(status).JSON(answer)
}

// safely calls a function. If that panics, safely logs the panic and returns it as an error.
func (s *Server) safely(do func() error) error {
	err := background.Safely(do)
	if _, isPanic := errors.AsType[*background.PanicError](err); isPanic {
		s.logError("internal error", err)
	}
	return err
}

// logError logs an error, with its stack if it was a panic.
func (s *Server) logError(message string, err error) {
	attributes := []any{"error", err.Error()}
	if caught, isPanic := errors.AsType[*background.PanicError](err); isPanic {
		attributes = append(attributes, "stack", string(caught.Stack))
	}
	s.log.Error(message, attributes...)
}
