// Package clock gives the engine's services the time, so that a test can set it.
package clock

import "time"

// Clock returns the present time.
type Clock func() time.Time

// Stamp returns the present time as the database keeps it: in UTC, to the millisecond.
func (c Clock) Stamp() time.Time { return c().UTC().Truncate(time.Millisecond) }
