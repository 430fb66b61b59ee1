package engine_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"sluice/engine"
	"sluice/engine/flow"
	"sluice/engine/home"
	"sluice/engine/launch"
	"sluice/engine/proc"
	"sluice/engine/projects"
	"sluice/engine/runner"
	"sluice/engine/runs"
	"sluice/engine/store"
	"sluice/engine/store/storetest"
)

// The test binary doubles as the process that is killed.
const killVariable = "KILL_AT_POINT"

func TestMain(m *testing.M) {
	if point, err := strconv.Atoi(os.Getenv(killVariable)); err == nil {
		os.Exit(driveUntilKilled(int32(point)))
	}
	os.Exit(m.Run())
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(err error) { must(0, err) }

// Each step appends its name to a ledger outside the workspace. The ledger is the effect that must not happen twice.
var crashProject = map[string]string{
	".sluice/project.yaml": "inherit_env: LEDGER\nsetup: echo ready > installed",
	".sluice/policies/p.yaml": `
rules:
  - {name: undo, stage: after, when: 'step.id == "spoil"', then: deny}`,
	".sluice/workflows/main.yaml": `
concurrency: 1
nodes:
  build: {run: 'echo $SLUICE_IDEMPOTENCY_KEY >> $LEDGER; echo x >> built'}
  test:
    needs: build
    check: test -e installed && test -e built && test "$FIRST" = false
    env: {FIRST: "${{ nodes.test.visits == 0 }}"}
    transitions: [{on: failure, to: build, max: 1}]
  spoil: {needs: test, run: touch spoiled, idempotent: true, transitions: [{on: rejected, to: call}]}
  call: {workflow: child}
  gate: {needs: call, approval: Go?}
  deploy: {needs: gate, lock: prod, run: 'test ! -e spoiled; echo $SLUICE_IDEMPOTENCY_KEY >> $LEDGER'}
  done: {needs: deploy, end: succeeded}`,
	".sluice/workflows/child.yaml": "nodes: {inner: {run: 'echo $SLUICE_IDEMPOTENCY_KEY >> $LEDGER'}}",
}

func open(dir string, config engine.Config) *engine.Engine {
	config.Home, config.Environ = home.Dir(filepath.Join(dir, "home")), append(os.Environ(), "LEDGER="+filepath.Join(dir, "ledger"))
	return must(engine.Open(context.Background(), config))
}

// driveUntilKilled dies at a numbered point. There is one right after each commit, and one at the
// next reading of the clock, which is when a fact is in hand and not yet committed.
func driveUntilKilled(point int32) int {
	var passed atomic.Int32
	var committed atomic.Bool
	pass := func() {
		if passed.Add(1) == point {
			_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
			select {}
		}
	}
	dir := must(os.Getwd())
	e := open(dir, engine.Config{
		DatabaseURL: os.Getenv("DATABASE"), Committed: func(string, []store.RunUpdate) { pass(); committed.Store(true) },
		Now: func() time.Time {
			if committed.Swap(false) {
				pass()
			}
			return time.Now()
		},
	})
	defer e.Close()
	finish(e, dir)
	return 0
}

// finish plays a person who sees a run through, and who looks at the ledger to decide about an interrupted step.
func finish(e *engine.Engine, dir string) *runs.Run {
	ctx := context.Background()
	plan := must(launch.Prepare(ctx, must(projects.Find(ctx, filepath.Join(dir, "repo"))), launch.Request{Workflow: "main", Key: "once", Actor: "ann"}))
	started, _, err := e.Launch.Start(ctx, plan)
	id := started.ID
	check(err)
	for range 10 {
		must(must(e.Runs.Watch(ctx, id)).Follow(ctx, func(flow.Event) error { return nil }, func(bool) bool { return true }))
		switch run := must(e.Runs.Get(ctx, id)); {
		case run.Status.IsFinal():
			return run
		case len(run.Requests) == 0:
			check(e.Control.Resume(ctx, id, "ann", ""))
		default:
			request, choice := run.Requests[0], flow.Approve
			ledger, _ := os.ReadFile(filepath.Join(dir, "ledger"))
			key := fmt.Sprintf("%s-%s-%d\n", request.Run, request.Node, must(e.Runs.Get(ctx, request.Run)).Nodes[request.Node].Visits)
			if request.Kind == flow.AskInterrupted && !strings.Contains(string(ledger), key) {
				choice = flow.Retry
			}
			must(e.Control.Decide(ctx, request, flow.Decision{Choice: choice, Actor: "ann"}))
		}
	}
	panic("the run does not end")
}

func newRepository(t testing.TB, files map[string]string) string {
	dir := t.TempDir()
	for name, text := range files {
		file := filepath.Join(dir, "repo", name)
		check(errors.Join(os.MkdirAll(filepath.Dir(file), 0o700), os.WriteFile(file, []byte(text), 0o600)))
	}
	// Started in any other way, it could inherit the mark of a step that starts at that moment.
	git := exec.Command("git", "init", "--quiet", filepath.Join(dir, "repo"))
	check(errors.Join(proc.Start(git, proc.NoMark), git.Wait()))
	return dir
}

func TestAKillAtEveryCommitPointRepeatsNoEffect(t *testing.T) {
	storetest.Each(t, func(t *testing.T, databaseURL string) {
		t.Parallel()
		for point := 1; ; point++ {
			dir := newRepository(t, crashProject)
			victim := exec.Command(must(os.Executable()))
			victim.Dir, victim.Env = dir, append(os.Environ(), fmt.Sprint(killVariable, "=", point), "DATABASE="+databaseURL)
			output, err := victim.CombinedOutput()
			if err == nil && point > 20 {
				t.Logf("survived a kill at each of %d points", point-1)
				return
			} else if victim.ProcessState.Sys().(syscall.WaitStatus).Signal() != syscall.SIGKILL {
				t.Fatalf("point %d: %v\n%s", point, err, output)
			}
			e := open(dir, engine.Config{DatabaseURL: databaseURL})
			run := finish(e, dir)
			var effects []string
			for _, key := range strings.Fields(string(must(os.ReadFile(filepath.Join(dir, "ledger"))))) {
				effects = append(effects, key[strings.Index(key, "-")+1:])
			}
			if got := fmt.Sprint(run.Status, effects); got != "succeeded[build-1 build-2 inner-1 deploy-1]" {
				t.Fatalf("point %d: %s: %s", point, got, run.Reason)
			}
			checkHistory(t, e, dir, databaseURL, run.ID)
			check(e.Close())
		}
	})
}

func checkHistory(t *testing.T, e *engine.Engine, dir, databaseURL, id string) {
	var events []flow.Event
	check(e.Runs.Events(t.Context(), id, store.EventFilter{}, func(event flow.Event) error {
		if events = append(events, event); event.Seq != len(events) {
			return fmt.Errorf("event %d is number %d", len(events), event.Seq)
		}
		return nil
	}))
	s, err := store.OpenSQLite(t.Context(), home.Dir(filepath.Join(dir, "home")).Database())
	if databaseURL != "" {
		check(s.Close())
		s, err = store.OpenPostgres(t.Context(), databaseURL)
	}
	defer must(s, err).Close()
	if stored, replayed := must(json.Marshal(must(s.Load(t.Context(), id)))), must(json.Marshal(flow.Replay(events))); string(stored) != string(replayed) {
		t.Fatalf("the stored state is\n%s\nbut the log gives\n%s", stored, replayed)
	}
}

func TestAStepWhoseStartCannotBeStoredNeverRuns(t *testing.T) {
	dir := newRepository(t, map[string]string{
		".sluice/project.yaml":        "inherit_env: LEDGER",
		".sluice/workflows/main.yaml": "workspace: none\nnodes: {first: {run: 'echo first >> $LEDGER'}, second: {needs: first, run: 'echo second >> $LEDGER'}}",
	})
	var stopped error
	e := open(dir, engine.Config{Options: runner.Options{Failed: func(s *runner.Stopped) { stopped = s }}})
	defer e.Close()
	// The commit takes far longer to fail than a process to start.
	check(storetest.Tamper("", home.Dir(filepath.Join(dir, "home")).Database(), `CREATE TRIGGER refusal BEFORE INSERT ON events WHEN NEW.node = 'second'
		BEGIN SELECT RAISE(ABORT, 'not stored') WHERE length(hex(randomblob(20000000))) > 0; END`, false))
	_, _, err := e.Launch.Start(t.Context(), must(launch.Prepare(t.Context(), must(projects.Find(t.Context(), filepath.Join(dir, "repo"))), launch.Request{Workflow: "main", Actor: "ann"})))
	check(err)
	e.Settle()
	if ledger := string(must(os.ReadFile(filepath.Join(dir, "ledger")))); ledger != "first\n" || !strings.Contains(fmt.Sprint(stopped), "not stored") {
		t.Errorf("the ledger has %q, and the run was stopped by %v", ledger, stopped)
	}
}
