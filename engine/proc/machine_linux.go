package proc

import (
	"math"
	"path"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

// MachineMemory returns the bytes of memory that Sluice and its steps can have: the machine's, or its container's limit.
var MachineMemory = sync.OnceValue(func() int64 {
	var system unix.Sysinfo_t
	if unix.Sysinfo(&system) != nil {
		return 0
	}
	//nolint:unconvert // The types of the fields differ between processors.
	installed := int64(uint64(system.Totalram) * uint64(system.Unit))
	return min(installed, groupLimit("", "memory.max"), groupLimit("memory", "memory.limit_in_bytes"))
})

// roomForTasks returns how many processes and threads the system lets Sluice start, beside its own threads.
func roomForTasks() int {
	return int(taskLimit() - numberAfter(readText("/proc/self/status"), "Threads:"))
}

var taskLimit = sync.OnceValue(func() int64 {
	return min(
		int64(min(userProcessLimit().Cur, math.MaxInt32)),
		groupLimit("", "pids.max"),
		groupLimit("pids", "pids.max"),
		readLimit("/proc/sys/kernel/pid_max"),
		readLimit("/proc/sys/kernel/threads-max"),
	)
})

// userProcessLimit returns what ulimit -u shows.
var userProcessLimit = sync.OnceValue(func() unix.Rlimit {
	limit := unix.Rlimit{Cur: unix.RLIM_INFINITY, Max: unix.RLIM_INFINITY}
	_ = unix.Getrlimit(unix.RLIMIT_NPROC, &limit)
	return limit
})

// keepProcessesForSluice gives a step a lower process limit than Sluice's own.
// The limit counts all the processes of the user, so a step that reaches it would otherwise leave Sluice none.
func keepProcessesForSluice(pid int) {
	limit := userProcessLimit()
	if limit.Cur == unix.RLIM_INFINITY {
		return
	}
	limit.Cur -= limit.Cur / 10
	_ = unix.Prlimit(pid, unix.RLIMIT_NPROC, &limit, nil) // The process may have ended already.
}

var ownGroups = sync.OnceValue(func() string { return readText("/proc/self/cgroup") })

// groupLimit returns the lowest limit in a file of Sluice's control group and of the groups above it.
// The controller is "" for version 2 of control groups.
func groupLimit(controller, file string) int64 {
	lowest := int64(math.MaxInt64)
	for line := range strings.Lines(ownGroups()) {
		fields := strings.SplitN(strings.TrimSpace(line), ":", 3)
		if len(fields) < 3 || fields[1] != controller {
			continue
		}
		for group := path.Clean("/" + fields[2]); ; group = path.Dir(group) {
			lowest = min(lowest, readLimit(path.Join("/sys/fs/cgroup", controller, group, file)))
			if group == "/" {
				break
			}
		}
	}
	return lowest
}

// readLimit returns the number in a file, or the largest number if there is none.
func readLimit(file string) int64 {
	limit, err := strconv.ParseInt(strings.TrimSpace(readText(file)), 10, 64)
	if err != nil {
		return math.MaxInt64
	}
	return limit
}
