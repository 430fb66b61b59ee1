package sandbox

import (
	"errors"
	"os/exec"
	"time"
)

var errNoLandlock = errors.New("the sandbox needs Linux")

// Check says why steps cannot be confined here, or returns nil.
func Check(bool) error { return errNoLandlock }

// CheckNamespaces says why the sandbox cannot use namespaces here, or returns nil.
func CheckNamespaces() error { return errNoLandlock }

// Describe says what the sandbox stands on.
func Describe() string { return "" }

// Remedy says how to let the sandbox use namespaces.
func Remedy() string { return "" }

// Confine has a command enter the sandbox as it starts. A time to start by is not kept here.
func (b *Sandbox) Confine(*exec.Cmd, time.Time, ...int) (*Supervisor, error) {
	if b == nil {
		return nil, nil
	}
	return nil, errNoLandlock
}
