package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"
)

// rival is another tool at the same work. Without measure, its cell says why.
type rival struct {
	measure func() sample
	rounds  int
	why     string
}

const notMeasured = "not measured"

func (b bench) goTask(measure func() sample) rival {
	if _, err := exec.LookPath("task"); err != nil {
		return rival{why: notMeasured}
	}
	return rival{measure: measure, rounds: b.rounds}
}

// task runs one of the files that prepareTasks writes. go-task calls no host unless a file includes a remote one.
func (b bench) task(name string, flags ...string) []string {
	return append([]string{"--silent", "--taskfile", filepath.Join(b.dir, name+".yml")}, flags...)
}

func (b bench) prepareTasks() {
	const step = "\n      - sh -c true"
	var needs, tasks strings.Builder
	for i := range 1000 {
		fmt.Fprintf(&needs, "\n      - s%d", i)
		fmt.Fprintf(&tasks, "\n  s%d:\n    cmds:%s", i, step)
	}
	for name, text := range map[string]string{
		"chain1": "cmds:" + step, "chain3": "cmds:" + strings.Repeat(step, 3), "chain1000": "cmds:" + strings.Repeat(step, 1000),
		"wide1000": "deps:" + needs.String() + tasks.String(), "flood": "cmds: [sh flood.sh]",
	} {
		must(os.WriteFile(filepath.Join(b.dir, name+".yml"), []byte("version: '3'\ntasks:\n  default:\n    "+text+"\n"), 0o600))
	}
}

// manyTasks has a process for each run, since go-task has no server.
func (b bench) manyTasks() sample {
	syscall.Sync()
	var starters sync.WaitGroup
	begun := time.Now()
	for range clients {
		starters.Go(func() {
			for range runCount / clients {
				must(b.process("home", "task", b.task("chain3")...).Run())
			}
		})
	}
	starters.Wait()
	return sample{took: time.Since(begun)}
}

// contest is compare with rivals in the same rounds. It keeps a row for printRivals.
func (b bench) contest(work, against, goal string, ours, floor func() sample, rivals ...rival) {
	rivals = append([]rival{{measure: ours, rounds: b.rounds}}, rivals...)
	var floors []float64
	times := make([][]float64, len(rivals))
	ratios := make([][]float64, len(rivals))
	b.compare(work, against, goal, b.rounds, func() (own sample) {
		for i, r := range rivals {
			if len(times[i]) >= r.rounds {
				continue
			}
			got := r.measure()
			if i == 0 {
				own = got
			}
			times[i] = append(times[i], got.took.Seconds())
			ratios[i] = append(ratios[i], got.took.Seconds()/floors[len(floors)-1])
		}
		return own
	}, func() sample {
		base := floor()
		floors = append(floors, base.took.Seconds())
		return base
	})
	fmt.Fprintf(b.contests, "| %s | %s |", work, seconds(median(floors)))
	for i, r := range rivals {
		if r.measure != nil {
			r.why = fmt.Sprintf("%s, %.2f×", seconds(median(times[i])), median(ratios[i]))
		}
		fmt.Fprintf(b.contests, " %s |", r.why)
	}
	fmt.Fprint(b.contests, "\n")
}

func (b bench) printRivals() {
	if b.contests.Len() > 0 {
		fmt.Print("\n| Work | Floor | Sluice | go-task | Temporal, one round |\n| --- | --- | --- | --- | --- |\n", b.contests)
	}
}
