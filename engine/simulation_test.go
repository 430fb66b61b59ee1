package engine_test

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"sluice/engine"
	"sluice/engine/auth/access"
	"sluice/engine/errs"
	"sluice/engine/flow"
	"sluice/engine/launch"
	"sluice/engine/projects"
	"sluice/engine/runner"
	"sluice/engine/runs"
	"sluice/engine/store"
)

var seedRange = flag.String("seeds", "1-200", "the seeds that the simulation plays, as FIRST-LAST")

const (
	simulatedSecret = "s3cret-of-the-simulation"
	// A shell that was handed this as script would write to the ledger.
	simulatedInput  = `$(echo spliced >> $LEDGER)'"`
	approvalTimeout = time.Hour
)

var simulatedProject = map[string]string{
	".sluice/project.yaml":    "inherit_env: LEDGER",
	".sluice/policies/p.yaml": `rules: [{name: never, when: '"denied" in step.tags', then: deny}]`,
	"state":                   "",
}

// A stage is what seeds share, one after another, since making it costs more than a seed.
type stage struct {
	dir string
	// Only the seeds with a worktree pay for git.
	repository, folder *projects.Project
	engine             *engine.Engine
	// other is a second process on the same state, such as a command beside a server.
	other *engine.Engine
	world *world
}

func newStage(t *testing.T) *stage {
	s := &stage{dir: newRepository(t, simulatedProject), world: &world{}}
	check(os.CopyFS(filepath.Join(s.dir, "folder", ".sluice"), os.DirFS(filepath.Join(s.dir, "repo", ".sluice"))))
	s.repository, s.folder = must(projects.Find(t.Context(), filepath.Join(s.dir, "repo"))), must(projects.Find(t.Context(), filepath.Join(s.dir, "folder")))
	s.engine, s.other = s.open(), s.open()
	t.Cleanup(func() { check(errors.Join(s.engine.Close(), s.other.Close())) })
	for _, project := range []*projects.Project{s.repository, s.folder} {
		check(s.engine.Secrets.Set(t.Context(), access.Owner("ann"), project.Root, "TOKEN", simulatedSecret))
	}
	return s
}

func (s *stage) open() *engine.Engine {
	return open(s.dir, engine.Config{
		Options:   runner.Options{Serving: true},
		Committed: func(_ string, changes []store.RunUpdate) { s.world.committed(changes) },
		Now:       func() time.Time { return s.world.readClock() },
	})
}

// A simulatedNode is what the simulation knows of a node, apart from the engine.
type simulatedNode struct{ id, kind, needs string }

// A world is one seed: a random workflow, a real engine on SQLite with real processes, and all that befalls them.
// The world and the engine take turns, and one step runs at a time, so a seed always gives the same trace.
type world struct {
	*testing.T
	*rand.Rand
	witness
	*stage
	project *projects.Project
	root    string
	clock   atomic.Int64
	// fuse counts down the points at which the engine can die. It is 0 while no crash is planned.
	fuse, hasCrashed atomic.Int32
	hasCommitted     atomic.Bool
	hasWorktree      bool
	nodes            []simulatedNode
	// sent holds every decision, and leases every lease, for delivering them again.
	sent   []store.Signal
	leases []store.Lease
	trace  []string
}

func (w *world) oneIn(n int) bool { return w.IntN(n) == 0 }

func pick[T any](w *world, choices ...T) T { return choices[w.IntN(len(choices))] }

func (w *world) now() time.Time { return time.UnixMilli(w.clock.Load()).UTC() }

func (w *world) note(format string, args ...any) {
	w.trace = append(w.trace, fmt.Sprintf(format, args...))
}

func isWithin(function string) bool {
	stack := make([]uintptr, 64)
	for frames := runtime.CallersFrames(stack[:runtime.Callers(2, stack)]); ; {
		if frame, more := frames.Next(); strings.HasSuffix(frame.Function, function) {
			return true
		} else if !more {
			return false
		}
	}
}

// pass kills the driver if the fuse has burnt down. Elsewhere than in its loop, the panic would take the test with it.
func (w *world) pass() {
	if w.fuse.Load() > 0 && isWithin("(*Driver).Drive") && w.fuse.Add(-1) == 0 {
		w.hasCrashed.Store(1)
		panic("a simulated crash")
	}
}

// committed is where the engine dies with a decision stored and not carried out.
func (w *world) committed(changes []store.RunUpdate) {
	if w.hasCommitted.Store(true); len(changes) > 0 {
		w.pass()
	}
}

// readClock is where it dies with a step's effect made and its result not stored.
func (w *world) readClock() time.Time {
	if w.fuse.Load() > 0 && isWithin("(*Driver).collect") && w.hasCommitted.Swap(false) {
		w.pass()
	}
	return w.now()
}

func (w *world) writeWorkflows(marker string) {
	script := func(id, ending string) string {
		text := fmt.Sprintf(`read -r state 2>/dev/null < state || true; echo "%s%s|$state|$INPUT_TEXT" >> $LEDGER`, marker, id)
		if w.hasWorktree {
			text += "; printf " + id + " >> state"
		}
		return fmt.Sprintf("shell: sh, run: %q", text+ending)
	}
	const inputs = "inputs: {text: {type: string}, none: {type: list, default: []}}\n"
	text := inputs + "concurrency: 1\nnodes:\n"
	if !w.hasWorktree {
		text = "workspace: none\n" + text
	}
	for _, n := range w.nodes {
		action := map[string]string{
			"plain":      script(n.id, ""),
			"idempotent": script(n.id, "") + ", idempotent: true",
			"risky":      script(n.id, "") + ", risk: high",
			"failing":    script(n.id, "; exit 1") + ", retry: {max: 2, delay: 1m}",
			"optional":   script(n.id, "; exit 1") + ", retry: {max: 2, delay: 1m}, optional: true",
			"denied":     script(n.id, "") + ", tags: denied",
			"erring":     script(n.id, "") + ", if: 'inputs.none[3] == 1'",
			"approval":   "approval: Go?, timeout: " + approvalTimeout.String(),
			"wait":       "wait: 5m",
			"call":       "workflow: " + n.id + ", with: {text: '${{ inputs.text }}'}",
		}[n.kind]
		text += fmt.Sprintf("  %s: {needs: [%s], %s}\n", n.id, n.needs, action)
		if n.kind == "call" {
			w.write(".sluice/workflows/"+n.id+".yaml", inputs+"nodes: {"+n.id+": {"+script(n.id, "")+"}}")
		}
	}
	w.write(".sluice/workflows/main.yaml", text)
}

func (w *world) write(name, text string) {
	file := filepath.Join(w.project.Root, name)
	check(errors.Join(os.MkdirAll(filepath.Dir(file), 0o700), os.WriteFile(file, []byte(text), 0o600)))
}

func (w *world) start(seed int) {
	plan := must(launch.Prepare(w.Context(), w.project,
		launch.Request{Workflow: "main", Key: fmt.Sprint(seed), Actor: "ann", Inputs: map[string]any{"text": simulatedInput}}))
	run, isNew, err := w.engine.Launch.Start(w.Context(), plan)
	check(err)
	w.promise(2, isNew == (w.root == "") && (isNew || run.ID == w.root), "a start that was repeated made another run")
	w.root = run.ID
}

// perilously lets the engine work until it rests, or perhaps dies.
func (w *world) perilously(work func()) {
	if w.oneIn(3) {
		w.fuse.Store(1 + w.Int32N(5))
	}
	work()
	w.engine.Settle()
	if w.fuse.Store(0); w.hasCrashed.Swap(0) == 1 {
		w.note("crash")
		w.restart()
	}
}

func (w *world) restart() {
	check(w.engine.Close())
	w.engine = w.open()
}

// deliver hands the signals to one driver, in a random order.
func (w *world) deliver(signals ...store.Signal) {
	w.Shuffle(len(signals), func(i, j int) { signals[i], signals[j] = signals[j], signals[i] })
	for i := range signals {
		signals[i].ID = must(w.engine.Store().Send(w.Context(), w.root, signals[i]))
	}
	w.perilously(func() { check(w.engine.Deliver(w.Context(), w.root)) })
	for _, signal := range signals {
		answer := must(w.engine.Store().Answer(w.Context(), signal.ID))
		check(w.engine.Store().Forget(w.Context(), signal.ID))
		if signal.Decision != nil {
			w.decided(*signal.Decision, answer != nil && *answer == "")
		}
	}
}

func (w *world) decision(request flow.OpenRequest) store.Signal {
	choice := flow.Approve
	if w.oneIn(4) || request.Kind == flow.AskInterrupted {
		choice = pick(w, request.Choices...)
	}
	w.sent = append(w.sent, store.Signal{Run: request.Run, Decision: &flow.Decision{Request: request.ID, Choice: choice, Actor: pick(w, "ann", "bob")}})
	return w.sent[len(w.sent)-1]
}

// progress does what a run waits for.
func (w *world) progress(run *runs.Run) {
	switch {
	case len(run.Requests) > 0 && w.oneIn(3):
		// Through the operation that every surface calls, in whichever process.
		request := pick(w, run.Requests...)
		decision, through := *w.decision(request).Decision, w.engine
		if _, parked := w.engine.Runner.Load(); parked == 0 && w.oneIn(2) {
			through = w.other
		}
		decision.Comment = "with " + simulatedSecret
		_, err := through.Control.Decide(w.Context(), request, decision)
		if _, isRefused := errors.AsType[errs.Refusal](err); !isRefused {
			check(err)
		}
		through.Settle()
		// It must not keep the run, or the next move would depend on which process had the last.
		if _, parked := w.other.Runner.Load(); parked > 0 {
			check(w.other.Close())
			w.other = w.open()
		}
		w.decided(decision, err == nil)
	case len(run.Requests) > 0:
		signals := []store.Signal{w.decision(pick(w, run.Requests...))}
		for w.oneIn(2) {
			signals = append(signals, w.decision(pick(w, run.Requests...)), pick(w, w.sent...))
		}
		w.deliver(signals...)
	case run.Status.WaitsForPerson() || run.Status == flow.Paused || run.Pausing:
		w.note("resume")
		w.deliver(store.Signal{Run: w.root, Resume: &flow.Resume{Actor: "ann"}})
	default:
		w.jump(5 * time.Minute)
	}
}

func (w *world) jump(by time.Duration) {
	w.note("clock %+v", by)
	w.clock.Add(by.Milliseconds())
	w.perilously(func() { check(w.engine.Runner.WakeDrivers(w.Context())) })
}

func (w *world) mishap(seed int, run *runs.Run) {
	switch kind := pick(w, "jump", "jump", "unseen jump", "sweep", "restart", "edit", "tamper", "tamper", "old decision", "old lease", "old start", "resume", "pause", "pause", "cancel"); kind {
	case "jump":
		w.jump(pick(w, -3*time.Hour, -time.Minute, time.Minute, 2*time.Hour, 400*time.Hour))
	case "unseen jump":
		w.note("%s", kind)
		w.clock.Add((2 * approvalTimeout).Milliseconds())
	default:
		w.note("%s", kind)
		w.befall(kind, seed, run)
	}
}

func (w *world) befall(kind string, seed int, run *runs.Run) {
	switch kind {
	case "sweep":
		check(w.engine.Runner.Sweep(w.Context()))
	case "restart":
		w.restart()
	case "edit":
		w.writeWorkflows("edited ")
	case "tamper":
		if _, err := os.Stat(filepath.Join(run.Workspace, "state")); err == nil {
			check(os.WriteFile(filepath.Join(run.Workspace, "state"), fmt.Append(nil, "tampered", len(w.trace)), 0o600))
		}
	case "old decision":
		if len(w.sent) > 0 {
			w.deliver(pick(w, w.sent...))
		}
	case "old lease":
		if old := pick(w, w.leases...); old.Fence != w.leases[len(w.leases)-1].Fence {
			w.promise(2, errors.Is(w.engine.Store().Commit(w.Context(), store.Batch{Lease: old}), store.ErrFenced), "a driver that had lost the run could write")
		}
	case "old start":
		w.start(seed)
	case "resume":
		w.deliver(store.Signal{Run: w.root, Resume: &flow.Resume{Actor: "ann"}})
	case "pause":
		w.deliver(store.Signal{Run: w.root, Pause: &flow.Pause{Actor: "ann"}})
	case "cancel":
		signals := []store.Signal{{Run: w.root, Cancel: &flow.Cancel{Actor: "ann", Force: flow.StopSteps}}}
		for _, request := range run.Requests {
			signals = append(signals, w.decision(request))
		}
		w.deliver(signals...)
	}
}

// play returns what happened, with nothing in it that differs between two plays of a seed.
func play(t *testing.T, on *stage, seed int) []string {
	w := &world{T: t, Rand: rand.New(rand.NewPCG(uint64(seed), 0)), stage: on, project: on.folder, witness: newWitness()}
	on.world = w
	w.clock.Store(time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC).UnixMilli())
	if w.hasWorktree = w.oneIn(6); w.hasWorktree {
		w.project = on.repository
	}
	for i := range 3 + w.IntN(4) {
		n := simulatedNode{id: fmt.Sprint("n", i), kind: pick(w, "plain", "plain", "idempotent", "risky", "risky", "approval", "approval", "wait", "call", "optional")}
		if w.oneIn(12) {
			n.kind = pick(w, "failing", "denied", "erring")
		}
		if i > 0 {
			n.needs = w.nodes[pick(w, i-1, i-1, i-1, w.IntN(i))].id
		}
		w.nodes = append(w.nodes, n)
	}
	w.note("%v, worktree %v", w.nodes, w.hasWorktree)
	w.writeWorkflows("")
	check(os.WriteFile(filepath.Join(w.dir, "ledger"), nil, 0o600))
	w.perilously(func() { w.start(seed) })
	for moves, mishaps := 0, 6; ; moves++ {
		run := w.inspect()
		switch w.promise(5, moves < 300, "the run does not end"); {
		case run.Resumable && w.reopened == 0 && w.oneIn(2):
			w.reopened++
			w.note("reopen")
			w.deliver(store.Signal{Run: w.root, Resume: &flow.Resume{Actor: "ann", Reopen: true}})
		case run.Status.IsFinal():
			w.inspectEnd(run)
			return w.trace
		case mishaps > 0 && w.oneIn(2):
			mishaps--
			w.mishap(seed, run)
		default:
			w.progress(run)
		}
		w.engine.Settle()
	}
}

func TestSimulation(t *testing.T) {
	var first, last int
	if _, err := fmt.Sscanf(*seedRange, "%d-%d", &first, &last); err != nil || first > last {
		t.Fatalf("-seeds %q is not a range such as 1-200", *seedRange)
	}
	const batch, mostFailures = 100, 10
	var failures atomic.Int32
	for from := first; from <= last; from += batch {
		t.Run(fmt.Sprint("from", from), func(t *testing.T) {
			t.Parallel()
			var on *stage
			for seed := from; seed <= min(from+batch-1, last) && failures.Load() < mostFailures; seed++ {
				if on == nil {
					on = newStage(t)
				}
				if !t.Run(fmt.Sprint("seed", seed), func(t *testing.T) { play(t, on, seed) }) {
					on = nil
					failures.Add(1)
					t.Errorf("make soak SEEDS=%d-%[1]d replays it", seed)
				}
			}
		})
	}
}

func TestASeedReplaysExactlyAndTheSeedsMeetEveryFault(t *testing.T) {
	t.Parallel()
	one, another := newStage(t), newStage(t)
	var all []string
	for seed := range 25 {
		first, second := play(t, one, seed), play(t, another, seed)
		if all = append(all, first...); !slices.Equal(first, second) {
			t.Fatalf("seed %d gave\n%s\n\nand then\n%s", seed, strings.Join(first, "\n"), strings.Join(second, "\n"))
		}
	}
	for _, fault := range []string{"crash", "step_interrupted", "old decision", "accepted false", "clock -", "edit", "tamper"} {
		if !slices.ContainsFunc(all, func(line string) bool { return strings.Contains(line, fault) }) {
			t.Errorf("no seed came to %q", fault)
		}
	}
}
