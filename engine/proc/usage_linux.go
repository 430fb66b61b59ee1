package proc

import (
	"os"
	"strconv"
	"strings"
	"time"
)

const measureEvery = 100 * time.Millisecond

// measure returns what the processes with each wanted mark use.
// It also has the kernel prefer those processes to Sluice when it must kill one for lack of memory.
func measure(isWanted func(Mark) bool) map[Mark]*usage {
	marks, _ := listMarks() // The next look may do better.
	// Sluice has a step's mark itself while it starts the step.
	delete(marks, os.Getpid())
	all := map[Mark]*usage{}
	for pid, mark := range marks {
		if !isWanted(mark) {
			continue
		}
		status := readProcess(pid, "status")
		// Until it has started its program, a new step shares Sluice's memory.
		if status == "" || numberAfter(status, "PPid:") == int64(os.Getpid()) && isForkOfSluice(pid) {
			continue
		}
		if all[mark] == nil {
			all[mark] = &usage{}
		}
		used := all[mark]
		used.pids = append(used.pids, pid)
		used.tasks += int(numberAfter(status, "Threads:"))
		used.memory += residentMemory(status)
		preferToKill(pid)
	}
	return all
}

// isForkOfSluice reports whether a child has yet to start a program of its own.
func isForkOfSluice(pid int) bool {
	return readProcess(pid, "cmdline") == readProcess(os.Getpid(), "cmdline")
}

func preferToKill(pid int) {
	if readProcess(pid, "oom_score_adj") != "1000\n" {
		_ = os.WriteFile(processFile(pid, "oom_score_adj"), []byte("1000"), 0) // The kernel then goes by size alone.
	}
}

// residentMemory leaves out the pages of files, which the kernel can take back.
func residentMemory(status string) int64 {
	return (numberAfter(status, "RssAnon:") + numberAfter(status, "RssShmem:")) << 10
}

// exactMemory counts a page once, however many of the processes share it.
func exactMemory(used *usage) (total int64) {
	for _, pid := range used.pids {
		if shares := readProcess(pid, "smaps_rollup"); strings.Contains(shares, "Pss_Anon:") {
			total += (numberAfter(shares, "Pss_Anon:") + numberAfter(shares, "Pss_Shmem:")) << 10
		} else {
			total += residentMemory(readProcess(pid, "status"))
		}
	}
	return total
}

// killsForMemory counts the processes that the kernel has killed for lack of memory since it started.
func killsForMemory() int { return int(numberAfter(readText("/proc/vmstat"), "oom_kill ")) }

// addTimes has nothing to add: list has read the times.
func addTimes(map[int]process) {}

func processFile(pid int, name string) string { return "/proc/" + strconv.Itoa(pid) + "/" + name }

// readProcess returns "" if the process has gone.
func readProcess(pid int, name string) string { return readText(processFile(pid, name)) }

func readText(path string) string {
	text, _ := os.ReadFile(path) // Each caller takes a missing file for an empty one.
	return string(text)
}

// numberAfter returns the number that follows a label at the start of a line, or 0.
func numberAfter(text, label string) int64 {
	_, rest, _ := strings.Cut(text, "\n"+label)
	line, _, _ := strings.Cut(rest, "\n")
	number, _ := strconv.ParseInt(strings.TrimSpace(strings.TrimSuffix(line, "kB")), 10, 64)
	return number
}
