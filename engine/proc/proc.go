// Package proc starts processes so that their whole tree can be found and ended later, even by another Sluice.
// It also holds that tree to its limits on cores, memory and processes.
package proc

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"maps"
	"os"
	"slices"
	"syscall"
	"time"
)

// Mark is carried by a process and by all that it starts. It follows from the step's name alone,
// so there is no moment at which a process runs and nothing stored can find it.
type Mark uint64

// NoMark starts a process that belongs to no step.
const NoMark Mark = 0

// MarkOf returns the mark of a step of a run.
func MarkOf(run string, step int) Mark {
	sum := sha256.Sum256(fmt.Appendf(nil, "%s/%d", run, step))
	return Mark(binary.BigEndian.Uint64(sum[:])>>2 | 1<<62)
}

const (
	// Grace is how long processes have to end by themselves after SIGTERM.
	Grace       = 3 * time.Second
	giveUpAfter = 30 * time.Second
)

// process is a live process. started tells it from a later one with the same id.
type process struct {
	parent  int
	started string
	mark    Mark
	// cpu is the processor time that it has used, with the children that it has waited for.
	cpu        time.Duration
	isRunnable bool
}

// End ends every process with one of the marks, and its descendants. It returns once all are dead.
func End(marks ...Mark) error {
	targets := map[int]process{}
	begun := time.Now()
	for pause := time.Millisecond; ; pause = min(2*pause, 50*time.Millisecond) {
		all, err := list(func(pid int, mark Mark) bool { return targets[pid].started != "" || slices.Contains(marks, mark) })
		if err != nil {
			return fmt.Errorf("listing processes: %w", err)
		}
		delete(all, os.Getpid())
		maps.DeleteFunc(targets, func(pid int, p process) bool { return all[pid].started != p.started })
		found := gather(all, targets, marks)
		switch waited := time.Since(begun); {
		case len(targets) == 0:
			return nil
		case waited > giveUpAfter:
			return fmt.Errorf("processes %v could not be ended", slices.Sorted(maps.Keys(targets)))
		case waited > Grace:
			send(slices.Collect(maps.Keys(targets)), syscall.SIGKILL)
		case pause == time.Millisecond:
			// Later arrivals are left in peace until the grace is over: they are what a trap runs to clean up.
			send(found, syscall.SIGTERM)
			send(found, syscall.SIGCONT)
		}
		time.Sleep(pause)
	}
}

// gather adds to targets the marked processes and all descendants, and returns those that are new, parents first.
func gather(all, targets map[int]process, marks []Mark) (found []int) {
	var add func(pid int) bool
	add = func(pid int) bool {
		p, alive := all[pid]
		if _, known := targets[pid]; known || !alive {
			return known
		}
		if p.parent != pid && add(p.parent) || p.mark != NoMark && slices.Contains(marks, p.mark) {
			targets[pid] = p
			found = append(found, pid)
			return true
		}
		return false
	}
	for pid := range all {
		add(pid)
	}
	return found
}

// send ignores errors: a process that is gone needs no signal, and one that refuses it is reported by End.
func send(pids []int, signal syscall.Signal) {
	for _, pid := range pids {
		_ = syscall.Kill(pid, signal)
	}
}

// EndGroup kills what a step that has exited left in its process group. A daemon gets a moment in which to leave the group.
func EndGroup(leader int) {
	for pause := time.Millisecond; pause < 200*time.Millisecond; pause *= 2 {
		if syscall.Kill(-leader, 0) != nil {
			return
		}
		time.Sleep(pause)
	}
	send([]int{-leader}, syscall.SIGKILL)
}
