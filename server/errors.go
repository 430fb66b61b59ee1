package server

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"reflect"
	"strconv"
	"strings"

	"github.com/gofiber/fiber/v2"

	"sluice/editor"
	"sluice/engine/auth"
	"sluice/engine/errs"
	"sluice/engine/flow"
	"sluice/engine/home"
	"sluice/engine/runner"
	"sluice/engine/store"
	"sluice/engine/triggers"
	"sluice/server/api"
	"sluice/templates"
	"sluice/templates/yamldoc"
)

func badRequest(format string, args ...any) error {
	return fiber.NewError(fiber.StatusBadRequest, fmt.Sprintf(format, args...))
}

// explainMismatch says what a field of a body takes, without the names of Go's types.
func explainMismatch(mismatch *json.UnmarshalTypeError) error {
	field := cmp.Or(mismatch.Field[strings.LastIndex(mismatch.Field, ".")+1:], "the body")
	number, isNumber := strings.CutPrefix(mismatch.Value, "number ")
	if isNumber {
		value, _ := strconv.ParseFloat(number, 64) // One that is out of range reads as infinite.
		if math.Abs(value) > math.MaxInt32 {
			return fmt.Errorf("%s is out of range: %.40s has too many digits", field, number)
		}
	}
	wanted := "a whole number"
	switch mismatch.Type.Kind() {
	case reflect.String:
		wanted = "text"
	case reflect.Bool:
		wanted = "true or false"
	case reflect.Float64:
		wanted = "a number"
	case reflect.Slice:
		wanted = "a list"
	case reflect.Map, reflect.Struct:
		wanted = "an object"
	default:
	}
	return fmt.Errorf("%s must be %s", field, wanted)
}

const internalError = "the server could not do it; its log has the cause"

var errTooManyAttempts = fiber.NewError(fiber.StatusTooManyRequests, "too many failed attempts to sign in; wait a minute")

var codes = map[int]api.ErrorCode{
	fiber.StatusUnauthorized:                api.ErrorCodeUnauthenticated,
	fiber.StatusForbidden:                   api.ErrorCodeForbidden,
	fiber.StatusNotFound:                    api.ErrorCodeNotFound,
	fiber.StatusConflict:                    api.ErrorCodeRefused,
	fiber.StatusUnprocessableEntity:         api.ErrorCodeInvalidFiles,
	fiber.StatusRequestEntityTooLarge:       api.ErrorCodeTooLarge,
	fiber.StatusRequestHeaderFieldsTooLarge: api.ErrorCodeTooLarge,
	fiber.StatusTooManyRequests:             api.ErrorCodeTooManyAttempts,
	fiber.StatusServiceUnavailable:          api.ErrorCodeUnavailable,
	fiber.StatusInternalServerError:         api.ErrorCodeInternal,
}

func is[E error](err error) bool {
	_, found := errors.AsType[E](err)
	return found
}

func statusOf(err error) int {
	switch own, isOwn := errors.AsType[*fiber.Error](err); {
	case isOwn:
		return own.Code
	case errors.Is(err, auth.ErrBadCredential), errors.Is(err, triggers.ErrUnsigned):
		return fiber.StatusUnauthorized
	case is[errs.Forbidden](err), is[editor.Forbidden](err):
		return fiber.StatusForbidden
	case is[errs.NotFound](err), is[templates.NoWorkflow](err), errors.Is(err, store.ErrNotFound):
		return fiber.StatusNotFound
	case is[errs.Invalid](err):
		return fiber.StatusBadRequest
	case is[errs.Refusal](err), is[editor.Refusal](err), errors.Is(err, store.ErrElsewhere):
		return fiber.StatusConflict
	case is[yamldoc.Diagnostics](err):
		return fiber.StatusUnprocessableEntity
	case errors.Is(err, runner.ErrDraining), errors.Is(err, triggers.ErrTryLater), store.IsFull(err), home.IsFull(err):
		return fiber.StatusServiceUnavailable
	default:
		return fiber.StatusInternalServerError
	}
}

// answerError gives every error one shape. The cause of an internal one goes to the log alone.
func (s *Server) answerError(c *fiber.Ctx, err error) error {
	status := statusOf(err)
	if status == fiber.StatusInternalServerError && s.Engine.Machines.Ping(s.closing) != nil {
		s.log.Error("the database does not answer", "error", err.Error())
		status, err = fiber.StatusServiceUnavailable, errors.New("the database does not answer")
	}
	answer := api.Error{Code: api.ErrorCodeBadRequest, Error: err.Error()}
	if code, known := codes[status]; known {
		answer.Code = code
	}
	switch status {
	case fiber.StatusUnprocessableEntity:
		answer.Diagnostics, _ = errors.AsType[yamldoc.Diagnostics](err)
	case fiber.StatusConflict:
		tooLate, _ := errors.AsType[flow.TooLate](err)
		answer.RewindBefore = tooLate.Node
	case fiber.StatusUnauthorized:
		c.Set(fiber.HeaderWWWAuthenticate, "Bearer")
	case fiber.StatusTooManyRequests:
		c.Set(fiber.HeaderRetryAfter, "60")
	case fiber.StatusRequestEntityTooLarge:
		answer.Error = fmt.Sprintf("the body is larger than the limit of %d MB", s.bodyLimit(&c.Request().Header)>>20)
	case fiber.StatusInternalServerError:
		s.log.Error("request failed", "method", c.Method(), "path", c.Path(), "error", err.Error())
		answer.Error = internalError
	}
	return c.Status(status).JSON(answer)
}
