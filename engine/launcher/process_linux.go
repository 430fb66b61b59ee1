package launcher

import (
	"fmt"

	"golang.org/x/sys/unix"
)

// prepareProcess must be called on the main thread, as init is.
func prepareProcess() error {
	settings := map[int]uintptr{
		// The launcher must outlive Sluice, to end the commands.
		unix.PR_SET_PDEATHSIG: 0,
		// A command must not be able to trace the launcher, and so take over its socket.
		unix.PR_SET_DUMPABLE: 0,
		// Orphans come to the launcher, which collects them at once. Until then they would count as alive.
		unix.PR_SET_CHILD_SUBREAPER: 1,
	}
	for option, value := range settings {
		if err := unix.Prctl(option, value, 0, 0, 0); err != nil {
			return fmt.Errorf("preparing the launcher: %w", err)
		}
	}
	return forbidCoreFiles()
}
