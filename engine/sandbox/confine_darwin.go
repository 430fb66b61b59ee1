package sandbox

import (
	"errors"
	"os/exec"
	"time"
)

var errNoLandlock = errors.New("the sandbox needs Linux")

// Check says why steps cannot be confined here, or returns nil.
func Check(bool) error { return errNoLandlock }

// Describe says what the sandbox stands on.
func Describe() string { return "" }

// Confine has a command enter the sandbox as it starts. A time to start by is not kept here.
func (b *Sandbox) Confine(*exec.Cmd, time.Time) error {
	if b == nil {
		return nil
	}
	return errNoLandlock
}
