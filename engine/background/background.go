// Package background runs the work that no caller waits for: one-off tasks, and loops that repeat until they are stopped.
//
// All such work belongs to a Group. The group gives it a context, reports its errors, and waits for it when it stops.
// A panic is reported as an error and never ends the process. A loop that has panicked starts again after a moment.
package background

import (
	"context"
	"fmt"
	"runtime/debug"
	"time"
)

// Sleep waits for a duration, or until wake delivers. It returns the context's error if that has ended.
func Sleep(ctx context.Context, duration time.Duration, wake <-chan struct{}) error {
	select {
	case <-time.After(duration):
	case <-wake:
	case <-ctx.Done():
	}
	return context.Cause(ctx)
}

// Signal wakes a sleeper. Several signals that come before the sleeper wakes count as one.
type Signal chan struct{}

// NewSignal returns a signal that has not been sent.
func NewSignal() Signal { return make(Signal, 1) }

// Send never blocks.
func (s Signal) Send() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// PanicError is a panic that Safely has caught.
type PanicError struct {
	Value any
	Stack []byte
}

// Error implements error.
func (p *PanicError) Error() string { return fmt.Sprintf("internal error: %v", p.Value) }

// Safely calls a function, and returns its panic as a *PanicError.
func Safely(do func() error) (err error) {
	defer func() {
		if value := recover(); value != nil {
			err = &PanicError{Value: value, Stack: debug.Stack()}
		}
	}()
	return do()
}
