package proc

import (
	"fmt"
	"runtime"
	"sync"

	"golang.org/x/sys/unix"
)

// allowedCores lists the cores that Sluice may run on.
var allowedCores = sync.OnceValue(func() (cores []int) {
	var allowed unix.CPUSet
	_ = unix.SchedGetaffinity(0, &allowed) // With no list, no step is held to any core.
	for core := 0; len(cores) < allowed.Count(); core++ {
		if allowed.IsSet(core) {
			cores = append(cores, core)
		}
	}
	return cores
})

// onCores calls start on a thread that is held to some cores, so that the process which it starts is held to them too.
func onCores(cores []int, start func() error) error {
	if len(cores) == 0 {
		return start()
	}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var own, wanted unix.CPUSet
	for _, core := range cores {
		wanted.Set(core)
	}
	if err := unix.SchedGetaffinity(0, &own); err != nil {
		return fmt.Errorf("reading which cores Sluice runs on: %w", err)
	}
	if err := unix.SchedSetaffinity(0, &wanted); err != nil {
		return fmt.Errorf("holding the step to its cores: %w", err)
	}
	// A thread can always go back to the cores that it had.
	defer func() { _ = unix.SchedSetaffinity(0, &own) }()
	return start()
}
