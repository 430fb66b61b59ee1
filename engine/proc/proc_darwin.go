package proc

import (
	"fmt"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
)

// macOS cannot read another process's limits, so the mark is an environment variable, which ps shows.
const markVariable = "SLUICE_MARK="

// Start starts a command in a session of its own.
func Start(cmd *exec.Cmd, mark Mark) error {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if mark != NoMark {
		cmd.Env = append(cmd.Environ(), fmt.Sprint(markVariable, uint64(mark)))
	}
	return cmd.Start()
}

func list(func(int, Mark) bool) (map[int]process, error) {
	table, err := exec.Command("/bin/ps", "-xEww", "-o", "pid=,ppid=,state=,lstart=,command=").Output()
	all := map[int]process{}
	for line := range strings.Lines(string(table)) {
		fields := strings.Fields(line)
		if len(fields) < 9 || strings.HasPrefix(fields[2], "Z") {
			continue
		}
		pid, _ := strconv.Atoi(fields[0])
		p := process{started: strings.Join(fields[3:8], " "), isRunnable: strings.HasPrefix(fields[2], "R")}
		p.parent, _ = strconv.Atoi(fields[1])
		for _, word := range fields[8:] {
			if digits, ok := strings.CutPrefix(word, markVariable); ok {
				mark, _ := strconv.ParseUint(digits, 10, 64)
				p.mark = Mark(mark)
			}
		}
		all[pid] = p
	}
	return all, err
}
