// Package errs has the kinds of error that the engine's operations return.
// The server turns each kind into an HTTP status, and the command line into an exit code.
package errs

import (
	"errors"
	"fmt"

	"sluice/engine/flow"
	"sluice/templates"
	"sluice/templates/yamldoc"
)

// Refusal is the error of an operation that is not allowed as things stand. The operation has changed nothing.
type Refusal = flow.Refusal

// Refusef formats a Refusal.
func Refusef(format string, args ...any) error { return Refusal(fmt.Sprintf(format, args...)) }

// Invalid is the error of a value that is wrong whatever the state of things.
type Invalid string

// Error implements error.
func (e Invalid) Error() string { return string(e) }

// Invalidf formats an Invalid.
func Invalidf(format string, args ...any) error { return Invalid(fmt.Sprintf(format, args...)) }

// NotFound is the error of a name that stands for nothing, or for nothing that the caller may see.
type NotFound string

// Error implements error.
func (e NotFound) Error() string { return string(e) }

// NotFoundf formats a NotFound.
func NotFoundf(format string, args ...any) error { return NotFound(fmt.Sprintf(format, args...)) }

// Forbidden is the error of an operation that takes a role which the caller lacks.
type Forbidden string

// Error implements error.
func (e Forbidden) Error() string { return string(e) }

// IsRefusal reports whether an error lies in the request or in the project's files, so that trying again would not help.
func IsRefusal(err error) bool {
	return errors.As(err, new(Refusal)) ||
		errors.As(err, new(Invalid)) ||
		errors.As(err, new(NotFound)) ||
		errors.As(err, new(templates.NoWorkflow)) ||
		errors.As(err, new(yamldoc.Diagnostics))
}
