// Package apierror carries the kind of an error across HTTP.
//
// One table says which status and code each kind has. The server reads the table to answer with an error.
// The command line reads it backwards, so that a server's error has the same kind as the local engine's.
package apierror

import (
	"errors"
	"net/http"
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

// kind is one row of the table.
type kind struct {
	status int
	code   api.ErrorCode
	// matches recognises the engine's errors of this kind. It is nil for a status that only the server itself gives.
	matches func(error) bool
	// decode makes the engine's error again. It is nil where the engine has no one type for the kind.
	decode func(api.Error) error
}

// kinds is searched in order, so an error that wraps several kinds has the first.
var kinds = []kind{
	{
		status: http.StatusUnauthorized,
		code:   api.ErrorCodeUnauthenticated,
		matches: func(err error) bool {
			return errors.Is(err, auth.ErrBadCredential) || errors.Is(err, triggers.ErrUnsigned)
		},
	},
	{
		status:  http.StatusForbidden,
		code:    api.ErrorCodeForbidden,
		matches: func(err error) bool { return is[errs.Forbidden](err) || is[editor.Forbidden](err) },
		decode:  func(body api.Error) error { return errs.Forbidden(body.Error) },
	},
	{
		status: http.StatusNotFound,
		code:   api.ErrorCodeNotFound,
		matches: func(err error) bool {
			return is[errs.NotFound](err) || is[templates.NoWorkflow](err) || errors.Is(err, store.ErrNotFound)
		},
		decode: func(body api.Error) error { return errs.NotFound(body.Error) },
	},
	{
		status:  http.StatusBadRequest,
		code:    api.ErrorCodeBadRequest,
		matches: is[errs.Invalid],
		decode:  func(body api.Error) error { return errs.Invalid(body.Error) },
	},
	{
		status: http.StatusConflict,
		code:   api.ErrorCodeRefused,
		matches: func(err error) bool {
			return is[errs.Refusal](err) || is[editor.Refusal](err) || errors.Is(err, store.ErrElsewhere)
		},
		decode: decodeRefusal,
	},
	{
		status:  http.StatusUnprocessableEntity,
		code:    api.ErrorCodeInvalidFiles,
		matches: is[yamldoc.Diagnostics],
		decode:  func(body api.Error) error { return yamldoc.Diagnostics(body.Diagnostics) },
	},
	{
		status: http.StatusServiceUnavailable,
		code:   api.ErrorCodeUnavailable,
		matches: func(err error) bool {
			isDiskFull := store.IsFull(err) || home.IsFull(err)
			return isDiskFull || errors.Is(err, runner.ErrDraining) || errors.Is(err, triggers.ErrTryLater)
		},
	},
	{status: http.StatusRequestEntityTooLarge, code: api.ErrorCodeTooLarge},
	{status: http.StatusRequestHeaderFieldsTooLarge, code: api.ErrorCodeTooLarge},
	{status: http.StatusTooManyRequests, code: api.ErrorCodeTooManyAttempts},
	{status: http.StatusInternalServerError, code: api.ErrorCodeInternal},
}

func is[E error](err error) bool {
	_, found := errors.AsType[E](err)
	return found
}

// Status returns the HTTP status of an error. An error of no known kind is an internal one.
func Status(err error) int {
	if own, hasStatus := errors.AsType[*fiber.Error](err); hasStatus {
		return own.Code
	}
	for _, k := range kinds {
		if k.matches != nil && k.matches(err) {
			return k.status
		}
	}
	return http.StatusInternalServerError
}

// Encode returns the status and the body with which a server answers an error.
func Encode(err error) (status int, body api.Error) {
	status = Status(err)
	body = api.Error{Code: codeOf(status), Error: err.Error()}
	switch status {
	case http.StatusUnprocessableEntity:
		body.Diagnostics, _ = errors.AsType[yamldoc.Diagnostics](err)
	case http.StatusConflict:
		tooLate, _ := errors.AsType[flow.TooLate](err)
		body.RewindBefore = tooLate.Node
	}
	return status, body
}

func codeOf(status int) api.ErrorCode {
	for _, k := range kinds {
		if k.status == status {
			return k.code
		}
	}
	return api.ErrorCodeBadRequest
}

// Decode returns the error that a server's answer stands for. Where the engine has no type for its code, it is a refusal.
func Decode(body api.Error) error {
	for _, k := range kinds {
		if k.code == body.Code && k.decode != nil {
			return k.decode(body)
		}
	}
	return errs.Refusal(body.Error)
}

func decodeRefusal(body api.Error) error {
	advice := flow.TooLate{Node: body.RewindBefore}.Error()
	why, hasAdvice := strings.CutSuffix(body.Error, advice)
	if body.RewindBefore != "" && hasAdvice {
		return flow.TooLate{Why: why, Node: body.RewindBefore}
	}
	return errs.Refusal(body.Error)
}
