// Command bench measures a built sluice against a floor that does the same work with no runner.
// Each round measures both, one after the other, so a slow machine slows both alike.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"
)

type sample struct {
	took   time.Duration
	peakMB int64
}

type bench struct {
	sluice, dir string
	// repository is where commands run.
	repository string
	// database is the URL of a PostgreSQL, or empty.
	database string
	rounds   int
	// contests holds the rows of the table of rivals.
	contests *strings.Builder
}

func main() {
	b := bench{contests: &strings.Builder{}}
	flag.StringVar(&b.sluice, "sluice", "bin/sluice", "the binary to measure")
	flag.IntVar(&b.rounds, "rounds", 5, "rounds of each comparison; the median is reported")
	only := flag.String("only", "",
		"measure only this part: builds, large, monorepo, engine, containers, server, postgres, waiting, agents, schedules, goals "+
			"or environments")
	flag.Parse()
	var err error
	b.sluice, err = filepath.Abs(b.sluice)
	must(err)
	// Beside the binary, since a temporary directory may be in memory, where a sync costs nothing.
	b.dir, err = os.MkdirTemp(filepath.Dir(b.sluice), "bench")
	must(err)
	defer os.RemoveAll(b.dir)
	b.repository = b.dir
	b.prepare()

	fmt.Printf("%s/%s, %d cores, median of %d rounds\n\n", runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), b.rounds)
	fmt.Println("| Work | Sluice | Against | Ratio | Goal | Peak memory |\n| --- | --- | --- | --- | --- | --- |")
	parts := []struct {
		name    string
		measure func()
	}{
		{name: "builds", measure: b.measureBuilds},
		{name: "large", measure: func() { b.in("large").measureLargeRepository() }},
		{name: "monorepo", measure: b.measureMonorepo},
		{name: "engine", measure: b.measureEngine},
		{name: "containers", measure: b.measureContainers},
		{name: "server", measure: b.measureServer},
		{name: "postgres", measure: b.measurePostgres},
		{name: "waiting", measure: b.measureWaiting},
		{name: "agents", measure: b.measureAgents},
		{name: "schedules", measure: b.measureSchedules},
		{name: "goals", measure: b.measureGoals},
		{name: "environments", measure: b.measureEnvironments},
	}
	for _, part := range parts {
		if *only == "" || *only == part.name {
			part.measure()
		}
	}
	b.printRivals()
}

func (b bench) measureEngine() {
	b.contest("A chain of 1,000 steps", "a bare loop", "1.8×", b.run("chain1000"), floor(1000, 1),
		b.goTask(b.command("task", b.task("chain1000")...)), b.temporal(1, 1, 1000, 1))
	b.compare("A chain of 1,000 steps", "a loop that syncs before each", "", b.rounds, b.run("chain1000"), b.syncedFloor(1000))
	b.contest("1,000 steps, 4 at once", "a bare loop", "1.8×", b.run("wide1000"), floor(1000, 4),
		b.goTask(b.command("task", b.task("wide1000", "--concurrency", "4")...)), b.temporal(1, 1, 1000, 4))
	b.compare("A chain of 10,000 steps", "1,000 steps", "12×, 300 MB", (b.rounds+1)/2, b.run("chain10000"), b.run("chain1000"))
	if task := b.goTask(b.command("task", b.task("chain1")...)); task.measure != nil {
		b.compare("A one-step run, whole process", "go-task", "1×", 6*b.rounds, b.run("chain1"), task.measure)
	} else {
		fmt.Println("| A one-step run, whole process | not measured: go-task is not on PATH | | | | |")
	}
	b.measureFlood()
}

func must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func (b bench) prepare() {
	workflows := filepath.Join(b.dir, ".sluice", "workflows")
	must(os.MkdirAll(workflows, 0o700))
	write := func(name string, steps int, chained bool, script string) {
		var text strings.Builder
		text.WriteString("workspace: none\nconcurrency: 4\nnodes:\n")
		for i := range steps {
			fmt.Fprintf(&text, "  s%d:\n    run: [sh, -c, %q]\n", i, script)
			if chained && i > 0 {
				fmt.Fprintf(&text, "    needs: s%d\n", i-1)
			}
		}
		must(os.WriteFile(filepath.Join(workflows, name+".yaml"), []byte(text.String()), 0o600))
	}
	for _, steps := range []int{1, 1000, 10000} {
		write(fmt.Sprint("chain", steps), steps, true, "true")
	}
	write("chain3", 3, true, "true")
	write("wide1000", 1000, false, "true")
	write("flood", 1, false, flood)
	b.prepareTasks()
	must(os.WriteFile(filepath.Join(workflows, "ticks.yaml"), []byte(ticks), 0o600))
	b.command("sh", "-c", "git init -qb main && git add .sluice && git -c user.name=b -c user.email=b@b commit -qm bench")()
	b.run("chain1")() // Makes the database.
}

func (b bench) run(workflow string) func() sample { return b.command(b.sluice, "run", workflow) }

func (b bench) process(home, program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir = b.repository
	cmd.Env = append(os.Environ(), "SLUICE_HOME="+filepath.Join(b.dir, home), "SLUICE_DATABASE_URL="+b.database, "SLUICE_SERVER=")
	return cmd
}

func (b bench) command(program string, args ...string) func() sample {
	return b.commandIn("home", program, args...)
}

func (b bench) commandIn(home, program string, args ...string) func() sample {
	return func() sample {
		out, err := os.Create(filepath.Join(b.dir, "out"))
		must(err)
		defer out.Close()
		cmd := b.process(home, program, args...)
		cmd.Stdout = out
		cmd.Stderr = out
		syscall.Sync() // So that no round pays for the writes of the one before.
		begun := time.Now()
		if err := cmd.Run(); err != nil {
			log.Fatalf("%s: %v; see %s", cmd, err, out.Name())
		}
		took := time.Since(begun)
		peak := cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss >> 10
		if runtime.GOOS == "darwin" {
			peak >>= 10
		}
		return sample{took, peak}
	}
}

func floor(steps, atOnce int) func() sample {
	return func() sample {
		sh, err := exec.LookPath("sh")
		must(err)
		var workers sync.WaitGroup
		begun := time.Now()
		for range atOnce {
			workers.Go(func() {
				for range steps / atOnce {
					must(exec.Command(sh, "-c", "true").Run())
				}
			})
		}
		workers.Wait()
		return sample{took: time.Since(begun)}
	}
}

// syncedFloor is the least that any runner pays which records each start durably: one page, overwritten in place.
func (b bench) syncedFloor(steps int) func() sample {
	return func() sample {
		sh, err := exec.LookPath("sh")
		must(err)
		file, err := os.Create(filepath.Join(b.dir, "synced"))
		must(err)
		defer file.Close()
		begun := time.Now()
		for range steps {
			_, err := file.WriteAt(make([]byte, 4096), 0)
			must(err)
			must(file.Sync())
			must(exec.Command(sh, "-c", "true").Run())
		}
		return sample{took: time.Since(begun)}
	}
}

func (b bench) compare(work, against, goal string, rounds int, ours, theirs func() sample) {
	var our, their, ratios []float64
	var peak int64
	for range rounds {
		base := theirs()
		got := ours()
		our = append(our, got.took.Seconds())
		their = append(their, base.took.Seconds())
		ratios = append(ratios, got.took.Seconds()/base.took.Seconds())
		peak = max(peak, got.peakMB)
	}
	fmt.Printf("| %s | %s | %s, %s | %.2f× | %s | %d MB |\n",
		work, seconds(median(our)), against, seconds(median(their)), median(ratios), goal, peak)
}

func median(values []float64) float64 {
	slices.Sort(values)
	return values[len(values)/2]
}

func seconds(value float64) string {
	if value < 0.1 {
		return fmt.Sprintf("%.1f ms", value*1000)
	}
	return fmt.Sprintf("%.2f s", value)
}
