package proc

import (
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// Each look starts ps twice.
const measureEvery = time.Second

// MachineMemory returns the bytes of memory that the machine has, or 0.
var MachineMemory = sync.OnceValue(func() int64 {
	installed, _ := unix.SysctlUint64("hw.memsize")
	return int64(installed)
})

// roomForTasks returns how many processes the user may have. Threads do not count on macOS.
var roomForTasks = sync.OnceValue(func() int {
	var limit unix.Rlimit
	_ = unix.Getrlimit(unix.RLIMIT_NPROC, &limit)
	return int(min(limit.Cur, 1<<30))
})

// measure returns what the processes with each wanted mark use.
func measure(isWanted func(Mark) bool) map[Mark]*usage {
	processes, _ := list(nil) // The next look may do better.
	sizes := column("rss")
	all := map[Mark]*usage{}
	for pid, p := range processes {
		if !isWanted(p.mark) {
			continue
		}
		if all[p.mark] == nil {
			all[p.mark] = &usage{}
		}
		kilobytes, _ := strconv.ParseInt(sizes[pid], 10, 64)
		used := all[p.mark]
		used.pids = append(used.pids, pid)
		used.tasks++
		used.memory += kilobytes << 10
	}
	return all
}

// addTimes fills in the processor time of each process, which ps writes as minutes:seconds.
func addTimes(all map[int]process) {
	times := column("time")
	for pid, p := range all {
		p.cpu, _ = time.ParseDuration(strings.Replace(times[pid], ":", "m", 1) + "s")
		all[pid] = p
	}
}

// column returns one column of ps, by process id. Times include those of the children that have ended.
func column(name string) map[int]string {
	table, _ := exec.Command("/bin/ps", "-xS", "-o", "pid=,"+name+"=").Output()
	values := map[int]string{}
	for line := range strings.Lines(string(table)) {
		if fields := strings.Fields(line); len(fields) == 2 {
			pid, _ := strconv.Atoi(fields[0])
			values[pid] = fields[1]
		}
	}
	return values
}

func exactMemory(used *usage) int64 { return used.memory }

func killsForMemory() int { return 0 }

func allowedCores() []int { return nil }
