package main

import (
	"bufio"
	"fmt"
	"log"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// temporalSettings take away the defaults that would hold Temporal back, and its one call to an outside host.
var temporalSettings = []string{
	"frontend.enableServerVersionCheck=false",
	// Limits on requests and queries, by default 1,200 to 9,000 a second.
	"frontend.rps=100000", "frontend.namespaceRPS=100000", "history.rps=100000", "matching.rps=100000",
	"frontend.persistenceMaxQPS=100000", "history.persistenceMaxQPS=100000", "matching.persistenceMaxQPS=100000",
	// By default a shard looks for new tasks 20 times a second, which alone would make a step take 50 ms.
	"history.transferProcessorMaxPollRPS=100000",
	// One worker needs no four partitions, and can be handed its tasks with the answer to its own call.
	"matching.numTaskqueueReadPartitions=1", "matching.numTaskqueueWritePartitions=1",
	"system.enableActivityEagerExecution=true", "system.enableEagerWorkflowStart=true",
}

// temporal measures some runs on a fresh dev server, whose start is not counted. It is slow, so it has one round.
func (b bench) temporal(runs, clients, steps, atOnce int) rival {
	if _, err := exec.LookPath("temporal"); err != nil {
		return rival{why: notMeasured}
	}
	return rival{rounds: 1, measure: func() sample {
		worker := b.temporalWorker()
		address, stop := b.serveTemporal()
		syscall.Sync()
		cmd := exec.Command(worker, address, strconv.Itoa(runs), strconv.Itoa(clients), strconv.Itoa(steps), strconv.Itoa(atOnce))
		cmd.Stderr = os.Stderr
		out, err := cmd.Output()
		stop()
		must(err)
		took, err := strconv.ParseInt(strings.TrimSpace(string(out)), 10, 64)
		must(err)
		return sample{took: time.Duration(took)}
	}}
}

func (b bench) temporalWorker() string {
	source, err := exec.Command("go", "list", "-f", "{{.Dir}}", "sluice/cmd/sluice/bench").Output()
	must(err)
	worker := filepath.Join(b.dir, "temporal-worker")
	module := filepath.Join(strings.TrimSpace(string(source)), "temporal")
	if out, err := exec.Command("go", "build", "-C", module, "-o", worker).CombinedOutput(); err != nil {
		log.Fatalf("building Temporal's worker: %v\n%s", err, out)
	}
	return worker
}

func (b bench) serveTemporal() (address string, stop func()) {
	dir, err := os.MkdirTemp(b.dir, "temporal")
	must(err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(err)
	must(listener.Close())
	// By default its SQLite syncs a rollback journal, about 30 times a step. With Sluice's own pragmas it syncs about 8 times.
	// The ports that are not named are free ones.
	args := []string{
		"server", "start-dev", "--headless", "--ip", "127.0.0.1",
		"--port", fmt.Sprint(listener.Addr().(*net.TCPAddr).Port), "--log-level", "error",
		"--db-filename", filepath.Join(dir, "temporal.db"),
		"--sqlite-pragma", "journal_mode=WAL", "--sqlite-pragma", "synchronous=FULL",
	}
	for _, setting := range temporalSettings {
		args = append(args, "--dynamic-config-value", setting)
	}
	server := exec.Command("temporal", args...)
	// No profile of the user's, and no variable that names a collector, reaches it.
	server.Env = []string{"HOME=" + dir, "TEMPORAL_VERSION_CHECK_DISABLED=1"}
	out, err := server.StdoutPipe()
	must(err)
	server.Stderr, err = os.Create(filepath.Join(dir, "log"))
	must(err)
	must(server.Start())
	for lines := bufio.NewScanner(out); lines.Scan(); {
		if strings.Contains(lines.Text(), "Server:") {
			return listener.Addr().String(), func() {
				must(server.Process.Kill())
				_ = server.Wait() // It was killed.
				must(os.RemoveAll(dir))
			}
		}
	}
	log.Fatalf("temporal did not start: %v; see %s", server.Wait(), filepath.Join(dir, "log"))
	return "", nil
}
