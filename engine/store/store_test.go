package store

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"sluice/engine/flow"
	"sluice/engine/pin"
	"sluice/engine/store/storetest"
	"sluice/templates"
)

type fixture struct {
	*testing.T
	*Store
	open func() (*Store, error)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func each(t *testing.T, test func(f fixture)) {
	storetest.Each(t, func(t *testing.T, databaseURL string) {
		t.Parallel()
		// The name holds what a URL would give a meaning to.
		file := filepath.Join(t.TempDir(), "a b?c#d%20é.db")
		open := func() (*Store, error) {
			if databaseURL != "" {
				return OpenPostgres(t.Context(), databaseURL)
			}
			return OpenSQLite(t.Context(), file)
		}
		// Several open the fresh database at once, as commands in two terminals do.
		var opening sync.WaitGroup
		for range 2 {
			opening.Go(func() { _ = must(open()).Close() })
		}
		opening.Wait()
		s := must(open())
		t.Cleanup(func() { _ = s.Close() })
		test(fixture{t, s, open})
	})
}

func (f fixture) check(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f fixture) equal(got, want any) {
	f.Helper()
	if !reflect.DeepEqual(got, want) {
		f.Fatalf("got  %v\nwant %v", got, want)
	}
}

// driven is a stored run with its machine.
type driven struct {
	fixture
	*flow.StateMachine
	lease Lease
}

func (f fixture) create(id, key, nodes string) (*driven, error) {
	version := must(pin.Load(templates.Files{".sluice/workflows/w.yaml": "nodes: " + nodes}, "w", false))
	origin := flow.Origin{ID: id, Project: "/p", Workflow: "w", Key: key, Mode: templates.Hybrid, Version: flow.Version{Digest: version.Digest}}
	machine, out := flow.Begin(version.Entry, origin, time.Now())
	d := &driven{f, machine, Lease{Root: id, Fence: 1, Placement: Placement{State: LeaseDriven}}}
	return d, f.Create(f.Context(), version.Files, d.lease, RunUpdate{State: machine.State, Events: out.Events}, nil)
}

func (f fixture) start(id, nodes string) *driven {
	d := must(f.create(id, "", nodes))
	f.check(d.feed(flow.Tick{}))
	f.check(d.feed(flow.Prepared{}))
	return d
}

func (d *driven) feed(fact flow.Fact) error {
	out := must(d.Step(flow.World{Now: time.Now()}, fact))
	return d.Commit(d.Context(), Batch{Lease: d.lease, Updates: []RunUpdate{{State: d.State, Events: out.Events}}})
}

func (d *driven) exit(id string, item int, result flow.Result) error {
	return d.feed(flow.Exited{Node: id, Item: item, Step: d.State.Node(id).Tasks[item].Step, Result: result})
}

func whole(state *flow.State) string {
	tasks := map[string][]*flow.Task{}
	for id, n := range state.Nodes {
		tasks[id] = append([]*flow.Task{}, n.Tasks...)
	}
	return string(must(json.Marshal([]any{state, tasks})))
}

func TestStoredStateEqualsTheMachineAndTheReplay(t *testing.T) {
	each(t, func(f fixture) {
		d := f.start("r1", `{a: {run: x, for_each: "${{ nodes.a.visits == 0 ? 1..3 : [9] }}", transitions: [{on: failure, to: a, max: 1}]}, b: {needs: a, approval: ok}}`)
		agree := func() {
			f.equal(whole(must(f.Load(f.Context(), "r1"))), whole(d.State))
			f.equal(whole(flow.Replay(must(f.Events(f.Context(), "r1", EventFilter{})))), whole(d.State))
		}
		for item := range 3 {
			f.check(d.exit("a", item, flow.Result{Outcome: templates.Failure, Reason: "NUL \x00 and é"}))
			agree()
		}
		f.check(d.exit("a", 0, flow.Result{Outcome: templates.Success}))
		agree()
		f.equal(must(f.Files(f.Context(), d.State.Origin.Version.Digest))[".sluice/workflows/w.yaml"][:7], "nodes: ")
		f.equal(len(must(f.Events(f.Context(), "r1", EventFilter{Types: []string{"step_started"}}))), 4)

		open := must(f.OpenRequests(f.Context(), RequestFilter{Projects: []string{"/p"}}))
		f.equal(open[0].Node, "b")
		f.equal(len(must(f.OpenRequests(f.Context(), RequestFilter{Projects: []string{"/other"}}))), 0)
		f.check(d.feed(flow.Decision{Request: open[0].ID, Choice: flow.Approve, Actor: "ann"}))
		_, state, err := f.RequestState(f.Context(), open[0].ID)
		f.equal([]any{state, err, len(must(f.OpenRequests(f.Context(), RequestFilter{Run: "r1"})))}, []any{flow.RequestApproved, nil, 0})
		agree()
	})
}

func TestAFencedDriverWritesNothing(t *testing.T) {
	each(t, func(f fixture) {
		d := f.start("r1", "{a: {run: x}}")
		before := whole(must(f.Load(f.Context(), "r1")))
		f.equal(must(f.TakeLease(f.Context(), "r1")), Lease{Root: "r1", Fence: 2, Placement: Placement{State: LeaseDriven}})
		f.equal(d.exit("a", 0, flow.Result{Outcome: templates.Success}), ErrFenced)
		f.equal(whole(must(f.Load(f.Context(), "r1"))), before)
	})
}

func TestABatchIsWrittenWholeOrNotAtAll(t *testing.T) {
	each(t, func(f fixture) {
		d := f.start("r1", "{a: {run: x}}")
		before := whole(must(f.Load(f.Context(), "r1")))
		out := must(d.Step(flow.World{Now: time.Now()}, flow.Cancel{Actor: "ann", Force: flow.StopSteps}))
		if f.Commit(f.Context(), Batch{Lease: d.lease, Updates: []RunUpdate{{State: d.State, Events: append(out.Events, out.Events[0])}}}) == nil {
			f.Fatal("an event was stored twice")
		}
		f.equal(whole(must(f.Load(f.Context(), "r1"))), before)
	})
}

func TestTheLogIsAppendOnly(t *testing.T) {
	each(t, func(f fixture) {
		f.start("r1", "{a: {run: x}}")
		for _, statement := range []string{"UPDATE events SET actor = 'eve'", "DELETE FROM events"} {
			if err := f.db.Exec(statement).Error; err == nil || !strings.Contains(err.Error(), "append-only") {
				f.Errorf("%s: %v", statement, err)
			}
		}
	})
}

func TestAKeyStartsOneRun(t *testing.T) {
	each(t, func(f fixture) {
		var starts sync.WaitGroup
		var taken atomic.Int32
		for i := range 6 {
			starts.Go(func() {
				if _, err := f.create(fmt.Sprint("r", i), "once", "{a: {run: x}}"); errors.Is(err, ErrTaken) {
					taken.Add(1)
				}
			})
		}
		starts.Wait()
		f.equal([]int{int(taken.Load()), len(must(f.Runs(f.Context(), Filter{})))}, []int{5, 1})
	})
}

func TestLocksGoToTheFirstInLine(t *testing.T) {
	each(t, func(f fixture) {
		const nodes = "{a: {run: x, lock: prod}}"
		first, _, _ := f.start("r1", nodes), f.start("r2", nodes), f.start("r3", nodes)
		front := func(asker string) string {
			claim := must(f.Fronts(f.Context(), asker))[0]
			return fmt.Sprint(claim.RunID, " ", claim.Held)
		}
		f.equal([]string{front("r3"), front("r1"), front("r2")}, []string{"r1 false", "r1 true", "r1 true"})
		f.check(first.feed(flow.LockGranted{Node: "a"}))
		f.check(first.exit("a", 0, flow.Result{Outcome: templates.Failure}))
		f.equal([]string{front("r3"), front("r2")}, []string{"r2 false", "r2 true"})
	})
}

func TestSignalsAreAnsweredWithTheirEffect(t *testing.T) {
	each(t, func(f fixture) {
		d := f.start("r1", "{a: {run: x}}")
		sent := Signal{Run: "r1", Pause: &flow.Pause{Actor: "ann"}}
		sent.ID = must(f.Send(f.Context(), "r1", sent))
		f.equal(must(f.Signals(f.Context(), "r1")), []Signal{sent})
		f.equal(must(f.Answer(f.Context(), sent.ID)), (*string)(nil))
		f.check(f.Commit(f.Context(), Batch{Lease: d.lease, Answers: map[int64]string{sent.ID: "no"}}))
		f.equal([]any{*must(f.Answer(f.Context(), sent.ID)), len(must(f.Signals(f.Context(), "r1")))}, []any{"no", 0})
	})
}

func TestRunsAreFoundByTheStartOfTheirID(t *testing.T) {
	each(t, func(f fixture) {
		for _, id := range []string{"ab12", "ab34", "b_00"} {
			f.start(id, "{a: {run: x}}")
		}
		for prefix, want := range map[string]int{"ab": 2, "ab3": 1, "ab34": 1, "a%": 0, "_": 0, "c": 0} {
			f.equal(len(must(f.RunsStartingWith(f.Context(), prefix, nil))), want)
		}
	})
}

func TestANewerDatabaseIsLeftAlone(t *testing.T) {
	each(t, func(f fixture) {
		f.check(f.db.Exec("INSERT INTO goose_db_version (version_id, is_applied) VALUES (999, TRUE)").Error)
		if _, err := f.open(); err == nil || !strings.Contains(err.Error(), "upgrade Sluice") {
			f.Fatalf("got %v", err)
		}
	})
}

func TestSQLiteSyncsFullyAndNoticesALostFile(t *testing.T) {
	s := must(OpenSQLite(t.Context(), filepath.Join(t.TempDir(), "db")))
	defer s.Close()
	f := fixture{T: t, Store: s}
	var settings string
	f.check(s.db.Raw("SELECT journal_mode || ' ' || synchronous FROM pragma_journal_mode, pragma_synchronous").Scan(&settings).Error)
	f.equal(settings, "wal 2")
	d := f.start("r1", "{a: {run: x}}")
	f.check(os.Remove(s.path))
	if err := d.exit("a", 0, flow.Result{Outcome: templates.Success}); err == nil || !strings.Contains(err.Error(), "was removed") {
		t.Fatalf("got %v", err)
	}
}
