package proc

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// The mark is the soft value of a resource limit that Linux has long ignored. Unlike an environment
// variable or an open file, it survives env -i, setsid and a daemon's closing of descriptors,
// and finding it reads nothing private from other processes.
const markLimit = unix.RLIMIT_RSS

// A child takes its limits from the whole process, so one start at a time may set the mark.
var starting sync.Mutex

// Start starts a command in a session of its own. A marked one dies with this process.
func Start(cmd *exec.Cmd, mark Mark) error {
	cmd.SysProcAttr = cmp.Or(cmd.SysProcAttr, &syscall.SysProcAttr{})
	cmd.SysProcAttr.Setsid = true
	starting.Lock()
	defer starting.Unlock()
	if mark == NoMark {
		return cmd.Start() //nolint:wrapcheck // The error names the program, and a step shows it as its reason.
	}
	cmd.SysProcAttr.Pdeathsig = syscall.SIGKILL
	var own unix.Rlimit
	if err := unix.Getrlimit(markLimit, &own); err != nil {
		return fmt.Errorf("reading the limit that marks a process: %w", err)
	}
	if err := unix.Setrlimit(markLimit, &unix.Rlimit{Cur: uint64(mark), Max: own.Max}); err != nil {
		return fmt.Errorf("marking the process, which needs ulimit -Hm to be unlimited: %w", err)
	}
	// A soft limit can always go back to what it was.
	defer func() { _ = unix.Setrlimit(markLimit, &own) }()
	if err := onCores(coresOf(mark), cmd.Start); err != nil {
		return err
	}
	keepProcessesForSluice(cmd.Process.Pid)
	return nil
}

// listMarks returns the mark of every process.
func listMarks() (map[int]Mark, error) {
	folder, err := os.Open("/proc")
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	names, err := folder.Readdirnames(0)
	if err != nil {
		return nil, err
	}
	marks := map[int]Mark{}
	for _, name := range names {
		if pid, err := strconv.Atoi(name); err == nil {
			var limit unix.Rlimit
			_ = unix.Prlimit(pid, markLimit, nil, &limit) // Another user's process has no mark of ours.
			marks[pid] = Mark(limit.Cur)
		}
	}
	return marks, nil
}

// list returns the live processes, or none if none is of interest, which is much quicker to find out.
func list(isOfInterest func(pid int, mark Mark) bool) (map[int]process, error) {
	marks, err := listMarks()
	if err != nil {
		return nil, err
	}
	isNeeded := false
	for pid, mark := range marks {
		isNeeded = isNeeded || isOfInterest(pid, mark)
	}
	if !isNeeded {
		return nil, nil
	}
	all := map[int]process{}
	for pid, mark := range marks {
		stat := readProcess(pid, "stat")
		// The fields after the name, which may itself hold anything: state, parent, from 11 four processor times, and at 19 the start time.
		fields := strings.Fields(stat[strings.LastIndexByte(stat, ')')+1:])
		if len(fields) < 20 || fields[0] == "Z" || fields[0] == "X" {
			continue
		}
		p := process{started: fields[19], mark: mark, isRunnable: fields[0] == "R"}
		p.parent, _ = strconv.Atoi(fields[1])
		for _, field := range fields[11:15] {
			ticks, _ := strconv.Atoi(field)
			p.cpu += time.Duration(ticks) * clockTick
		}
		all[pid] = p
	}
	return all, nil
}

// clockTick is the unit of the times in /proc.
const clockTick = 10 * time.Millisecond
