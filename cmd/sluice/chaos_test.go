package main

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"sluice/engine/flow"
	"sluice/engine/launch"
	"sluice/engine/runs"
	"sluice/engine/store"
	"sluice/server/porttest"
)

var (
	chaosRuns = flag.Int("chaos-runs", 150, "how many runs go through the workers that are killed and frozen")
	chaosSeed = flag.Uint64("chaos-seed", 1, "the seed of the order of the faults")
)

// Every step writes to the ledger, which is a file that Sluice knows nothing about.
const (
	chaosPlain = `
workspace: none
inputs: {n: {}}
nodes:
  prepare: {run: echo "prepared $INPUT_N" >> $OUT/ledger, idempotent: true}
  act: {needs: prepare, run: echo "acted $INPUT_N" >> $OUT/ledger}`
	chaosGated = `
workspace: none
inputs: {n: {}}
nodes:
  accept: {approval: "Act ${{ inputs.n }}?"}
  act: {needs: accept, run: echo "acted $INPUT_N" >> $OUT/ledger, lock: one-at-a-time}`
	chaosWithFiles = `
inputs: {n: {}}
nodes:
  prepare: {run: echo "$INPUT_N" | tee file kept, artifacts: kept, idempotent: true}
  accept: {needs: prepare, approval: "Act ${{ inputs.n }}?"}
  act: {needs: accept, consumes: prepare, run: cmp file kept && echo "acted $(cat file)" >> $OUT/ledger}`
)

func chaosWorkflow(n int) string {
	switch {
	case n%25 == 0:
		return "files"
	case n%5 == 0:
		return "gated"
	default:
		return "plain"
	}
}

func isToBeRejected(n int) bool { return chaosWorkflow(n) != "plain" && n%3 == 0 }

// database is a PostgreSQL of the test's own, since it is going to crash.
type database struct {
	*testing.T
	bin, dir, port string
}

func startDatabase(t *testing.T) database {
	initdb, _ := filepath.EvalSymlinks(need(t, "initdb", true, "/usr/lib/postgresql/*/bin/initdb"))
	dir, err := os.MkdirTemp("", "postgres") //nolint:usetesting // PostgreSQL's own user cannot enter a test's folder.
	if err == nil && os.Geteuid() == 0 {
		err = runQuietly(t.Context(), "chown", "postgres", dir)
	}
	d := database{t, filepath.Dir(initdb), dir, strconv.Itoa(porttest.Free(t))}
	t.Cleanup(func() { _ = d.run("pg_ctl", "-D", dir+"/data", "-m", "immediate", "stop"); _ = os.RemoveAll(dir) })
	if err == nil {
		err = d.run("initdb", "-A", "trust", "-U", "postgres", "-E", "UTF8", "--locale=C", "--no-sync", "-D", dir+"/data")
	}
	if err == nil {
		err = d.control("start")
	}
	if err != nil {
		t.Fatal(err)
	}
	return d
}

func (d database) run(program string, args ...string) error {
	args = append([]string{filepath.Join(d.bin, program)}, args...)
	// PostgreSQL refuses to run as root.
	if os.Geteuid() == 0 {
		args = append([]string{"runuser", "-u", "postgres", "--"}, args...)
	}
	return runQuietly(context.Background(), args...)
}

func (d database) control(args ...string) error {
	return d.run("pg_ctl", append(args, "-w", "-t", "300", "-D", d.dir+"/data", "-l", d.dir+"/log", "-o", "-h 127.0.0.1 -p "+d.port+" -k "+d.dir)...)
}

func (d database) url() string { return "postgres://postgres@127.0.0.1:" + d.port + "/postgres" }

// chaos is the state of TestChaos.
type chaos struct {
	*rig
	postgres database
	server   *machine
	workers  [3]*machine
	// ids holds the run that each start was answered with.
	ids    []string
	mutex  sync.Mutex
	faults map[string]int
}

func (c *chaos) count(what string) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.faults[what]++
}

func (c *chaos) revive(i int) {
	for err := os.ErrProcessDone; err != nil; {
		c.workers[i], err = c.launch(fmt.Sprint("worker", i), "worker", "--slots", "4")
	}
}

func rest(ctx context.Context, length time.Duration) bool {
	select {
	case <-time.After(length):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

// wreak goes through every kind of fault in a random order, again and again. isEnough is closed after the first round.
func (c *chaos) wreak(ctx context.Context, isEnough chan<- struct{}) {
	random, thawing := rand.New(rand.NewPCG(*chaosSeed, 0)), sync.WaitGroup{}
	defer thawing.Wait()
	freeze := func(i int, length time.Duration) {
		frozen := c.workers[i].Process
		_ = frozen.Signal(syscall.SIGSTOP)
		thawing.Go(func() { time.Sleep(length); _ = frozen.Signal(syscall.SIGCONT) })
	}
	faults := []struct {
		name string
		do   func(worker int)
	}{
		{"a worker is killed", func(i int) { c.workers[i].kill(); c.revive(i) }},
		{"a worker is lost with its disk", func(i int) {
			c.workers[i].kill()
			_ = os.RemoveAll(filepath.Join(c.dir, fmt.Sprint("worker", i)))
			c.revive(i)
		}},
		{"a worker is frozen past its lease", func(i int) { freeze(i, 2*rigLease) }},
		{"a worker is frozen briefly", func(i int) { freeze(i, rigLease/4) }},
		{"PostgreSQL crashes and restarts", func(int) {
			if err := c.postgres.control("restart", "-m", "immediate"); err != nil {
				c.Error(err)
			}
		}},
		{"all connections are cut", func(int) {
			_ = c.postgres.run("psql", c.postgres.url(), "-c", "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE backend_type = 'client backend' AND pid <> pg_backend_pid()")
		}},
	}
	pause := min(3*time.Second, time.Duration(*chaosRuns)*3*time.Millisecond)
	for round := 0; ; round++ {
		for _, i := range random.Perm(len(faults)) {
			if !rest(ctx, pause/2+time.Duration(random.Int64N(int64(pause)))) {
				return
			}
			faults[i].do(random.IntN(len(c.workers)))
			c.count(faults[i].name)
		}
		if round == 0 {
			close(isEnough)
		}
	}
}

// submit starts each run under a key, as often as it takes to get an answer.
func (c *chaos) submit(ctx context.Context, first, stride int) {
	for n := first; n < len(c.ids); n += stride {
		start := launch.Request{Workflow: chaosWorkflow(n), Inputs: map[string]any{"n": strconv.Itoa(n)}, Key: strconv.Itoa(n), Meta: strconv.Itoa(n)}
		for c.ids[n] == "" && ctx.Err() == nil {
			if run, _, err := c.server.Launch.Start(ctx, "shop", start); err == nil {
				c.ids[n] = run.ID
			} else {
				rest(ctx, 100*time.Millisecond)
			}
		}
	}
}

// operate is the people. About an interrupted step they ask the ledger, as they would ask the system that it acts on.
func (c *chaos) operate(ctx context.Context) {
	var deciding sync.Map
	var people sync.WaitGroup
	defer people.Wait()
	for rest(ctx, 200*time.Millisecond) {
		requests, _ := c.server.Runs.Requests(ctx, store.RequestFilter{Limit: 40})
		for _, request := range requests {
			if _, isTaken := deciding.LoadOrStore(request.ID, true); !isTaken {
				people.Go(func() {
					defer deciding.Delete(request.ID)
					c.answer(ctx, request)
				})
			}
		}
	}
}

func (c *chaos) answer(ctx context.Context, request flow.OpenRequest) {
	run, err := c.server.Runs.Get(ctx, request.Run)
	if err != nil {
		return
	}
	n, _ := strconv.Atoi(run.Meta)
	choice := flow.Approve
	switch {
	case request.Kind == flow.AskInterrupted && !strings.Contains(c.read("ledger"), fmt.Sprintf("acted %d\n", n)):
		choice = flow.Retry
	case request.Kind == flow.AskInterrupted:
	case isToBeRejected(n):
		choice = flow.Reject
	default:
		ledger, err := os.OpenFile(c.out("ledger"), os.O_WRONLY|os.O_APPEND, 0)
		if err != nil {
			return
		}
		fmt.Fprintf(ledger, "approved %d\n", n)
		_ = ledger.Close()
	}
	if _, err := c.server.Control.Decide(ctx, request, flow.Decision{Choice: choice}); err == nil && request.Kind == flow.AskInterrupted {
		c.count("an interrupted step is decided: " + string(choice))
	}
}

func (c *chaos) unfinished(ctx context.Context) (left []runs.Overview, isKnown bool) {
	for _, status := range flow.Queued.Choices() {
		if flow.RunStatus(status).IsFinal() {
			continue
		}
		runs, err := c.server.Runs.List(ctx, store.Filter{Status: flow.RunStatus(status), Limit: 5})
		if left = append(left, runs...); err != nil {
			return left, false
		}
	}
	return left, true
}

// TestChaos is make chaos with more runs.
func TestChaos(t *testing.T) {
	t.Parallel()
	postgres := startDatabase(t)
	c := &chaos{postgres: postgres, ids: make([]string, *chaosRuns), faults: map[string]int{}, rig: newRig(t, postgres.url(), map[string]string{
		".sluice/workflows/plain.yaml": chaosPlain, ".sluice/workflows/gated.yaml": chaosGated, ".sluice/workflows/files.yaml": chaosWithFiles,
	})}
	c.check(os.WriteFile(c.out("ledger"), nil, 0o600))
	c.server = c.rig.server("server")
	for i := range c.workers {
		c.revive(i)
	}
	begun, isEnough := time.Now(), make(chan struct{})
	troubled, calm := context.WithCancel(t.Context())
	attended, leave := context.WithCancel(t.Context())
	var submitters, others sync.WaitGroup
	defer others.Wait()
	defer leave()
	defer calm()
	others.Go(func() { c.wreak(troubled, isEnough) })
	others.Go(func() { c.operate(attended) })
	for first := range 2 {
		submitters.Go(func() { c.submit(attended, first, 2) })
	}
	submitters.Wait()
	<-isEnough
	// The faults go on for as long as there is a backlog.
	for size, grewAt, quiet := 0, time.Now(), 0; quiet < 3; time.Sleep(200 * time.Millisecond) {
		left, isKnown := c.unfinished(t.Context())
		if quiet++; !isKnown || len(left) > 0 {
			quiet = 0
		}
		if isKnown && len(left) < 5 {
			calm()
		}
		if now := len(c.read("ledger")); now != size {
			size, grewAt = now, time.Now()
		} else if time.Since(grewAt) > 2*time.Minute {
			t.Fatalf("runs are stuck: %+v\n%s%s", left, c.run("admin", "sluice", "workers"), c.run("admin", "sluice", "events", left[0].ID))
		}
	}
	calm()
	leave()
	others.Wait()
	t.Logf("%d runs in %s, with %v", len(c.ids), time.Since(begun).Round(time.Second), c.faults)
	c.audit()
}

// audit holds the ledger against what was asked for, and only then Sluice's record against the ledger.
func (c *chaos) audit() {
	acted, approved := make([]int, len(c.ids)), make([]bool, len(c.ids))
	for line := range strings.Lines(c.read("ledger")) {
		var verb string
		var n int
		if _, err := fmt.Sscan(line, &verb, &n); err != nil {
			c.Fatalf("the ledger has %q", line)
		}
		if approved[n] = approved[n] || verb == "approved"; verb != "acted" {
			continue
		} else if acted[n]++; chaosWorkflow(n) != "plain" && !approved[n] {
			c.Errorf("run %s passed its gate", c.ids[n])
		}
	}
	all, err := c.server.Runs.List(c.Context(), store.Filter{})
	c.check(err)
	if len(all) != len(c.ids) || len(slices.Compact(slices.Sorted(slices.Values(c.ids)))) != len(c.ids) {
		c.Errorf("there are %d runs for %d starts", len(all), len(c.ids))
	}
	statuses := map[string]runs.Overview{}
	for _, run := range all {
		statuses[run.ID] = run
	}
	for n, id := range c.ids {
		times, status := 1, flow.Succeeded
		if isToBeRejected(n) {
			times, status = 0, flow.Rejected
		}
		if run := statuses[id]; acted[n] != times || run.Status != status {
			c.Fatalf("run %s acted %d times, and is %q: %s\n%s", id, acted[n], run.Status, run.Reason, c.run("admin", "sluice", "events", id))
		}
	}
	c.run("admin", "sluice", "audit", "verify", "--all")
}
