package engine_test

import (
	"cmp"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"sluice/engine"
	"sluice/engine/audit/auditlog"
	"sluice/engine/flow"
	"sluice/engine/launch"
	"sluice/engine/projects"
	"sluice/engine/projects/projectref"
	"sluice/engine/retention"
	"sluice/engine/store"
	"sluice/engine/store/storetest"
)

// aged is an engine with one finished run.
type aged struct {
	*engine.Engine
	t      *testing.T
	origin *flow.Origin
}

func newAged(t *testing.T, config engine.Config) aged {
	dir := newRepository(t, map[string]string{".sluice/workflows/main.yaml": "workspace: none\nnodes: {make: {run: echo made}}"})
	e := open(dir, config)
	t.Cleanup(func() { check(e.Close()) })
	a, ctx := aged{Engine: e, t: t}, t.Context()
	started, _, err := a.Launch.Start(ctx, must(launch.Prepare(ctx, must(projects.Find(ctx, filepath.Join(dir, "repo"))), launch.Request{Workflow: "main"})))
	check(err)
	a.Settle()
	a.origin = must(a.Store().Origin(ctx, started.ID))
	return a
}

// expires applies retention to all that has ended, and reports whether the run is gone, and what stood in the way.
func (a aged) expires() (isGone bool, problem string) {
	for _, done := range must(a.Retention.Collect(a.t.Context(), retention.Sweep{Keep: retention.Keep{Runs: time.Nanosecond}})) {
		problem = cmp.Or(problem, done.Problem)
	}
	_, err := a.Store().Head(a.t.Context(), a.origin.ID)
	return err != nil, problem
}

func (a aged) expect(wantsGone bool, when string) {
	a.t.Helper()
	if isGone, problem := a.expires(); isGone != wantsGone || problem != "" {
		a.t.Fatalf("%s, gone is %v %s", when, isGone, problem)
	}
}

func TestRetentionSparesTheRunOfAnOpenPullRequest(t *testing.T) {
	// A run of the pull request itself is on its merge result, and one of a push to its branch is on its head.
	for name, origin := range map[string]flow.Origin{"pull": {Commit: "merged", PullRequest: &flow.PullRequest{Number: 7, Head: "head"}}, "push": {Commit: "head"}} {
		t.Run(name, func(t *testing.T) {
			storetest.Each(t, func(t *testing.T, database string) {
				t.Parallel()
				a, ctx := newAged(t, engine.Config{DatabaseURL: database}), t.Context()
				origin, records := origin, a.Store()
				origin.ID, origin.Project, origin.Version = "0123456789ab", a.origin.Project, a.origin.Version
				events := []flow.Event{
					{Run: origin.ID, Seq: 1, Time: time.Now(), Type: "run_started", Data: flow.RunStarted{Origin: origin}},
					{Run: origin.ID, Seq: 2, Time: time.Now(), Type: "run_finished", Data: flow.RunFinished{Status: flow.Succeeded}},
				}
				check(records.Create(ctx, nil, store.Lease{Root: origin.ID}, store.RunUpdate{State: flow.Replay(events), Events: events}, nil))
				check(records.AddProject(ctx, projectref.Project{Name: "shop", Path: origin.Project}, auditlog.Entry{}))
				see := func(head string) {
					seen := must(records.ObservedPulls(ctx, origin.Project))
					seen.Heads = map[string]store.PullHead{"7": {PullRequest: flow.PullRequest{Number: 7, Head: head}}}
					check(records.SaveObservedPulls(ctx, seen, nil))
				}
				see("head")
				a.expect(true, "with no part in the pull request")
				a.origin = &origin
				a.expect(false, "while its commit is the head")
				see("later")
				a.expect(true, "once the head has moved")
			})
		})
	}
}

func TestRetentionSparesARunInTheMergeQueue(t *testing.T) {
	storetest.Each(t, func(t *testing.T, database string) {
		t.Parallel()
		for _, keepsPlace := range []bool{false, true} {
			a := newAged(t, engine.Config{DatabaseURL: database})
			entry := store.QueueEntry{Project: a.origin.Project, Branch: "main", RunID: a.origin.ID, Node: "merge"}
			entry.ID = must(a.Store().JoinQueue(t.Context(), entry))
			a.expect(false, "in the queue")
			// A step that is cancelled keeps its place, which must not keep the run.
			check(a.Store().LeaveQueue(t.Context(), entry, keepsPlace))
			a.expect(true, "out of the queue")
		}
	})
}

// bucket stands in for S3. It keeps only names, and refuses one method.
type bucket struct {
	sync.Mutex
	objects map[string]bool
	refused string
}

func (b *bucket) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	_, _ = io.Copy(io.Discard, r.Body)
	b.Lock()
	defer b.Unlock()
	switch r.Method {
	case b.refused:
		w.WriteHeader(http.StatusForbidden)
	case http.MethodPut:
		b.objects[r.URL.Path] = true
	case http.MethodDelete:
		delete(b.objects, r.URL.Path)
		w.WriteHeader(http.StatusNoContent)
	}
}

// refuse returns the number of objects.
func (b *bucket) refuse(method string) int {
	b.Lock()
	defer b.Unlock()
	b.refused = method
	return len(b.objects)
}

func newBucket(t *testing.T) (b *bucket, config engine.Config) {
	b, config.DatabaseURL = &bucket{objects: map[string]bool{}}, storetest.Postgres(t)
	server := httptest.NewServer(b)
	t.Cleanup(server.Close)
	config.Storage.URL, config.Storage.KeyID, config.Storage.Secret = server.URL+"/files?region=here", "id", "secret"
	return b, config
}

func TestRetentionKeepsARunUntilItsObjectsAreRemoved(t *testing.T) {
	b, config := newBucket(t)
	a := newAged(t, config)
	without := aged{open(t.TempDir(), engine.Config{DatabaseURL: config.DatabaseURL}), t, a.origin}
	defer without.Close()
	if isGone, problem := without.expires(); isGone || !strings.Contains(problem, "SLUICE_STORAGE_URL") {
		t.Fatalf("on a machine without the bucket, gone is %v %s", isGone, problem)
	}
	b.refuse(http.MethodDelete)
	if isGone, problem := a.expires(); isGone || problem == "" || b.refuse("") != 1 {
		t.Fatalf("while the bucket refuses, gone is %v %s, with %v", isGone, problem, b.objects)
	}
	if a.expect(true, "once the bucket lets it"); b.refuse("") != 0 {
		t.Fatalf("these are left: %v", b.objects)
	}
}

func TestALogThatTheBucketRefusesIsWholeInTheDatabase(t *testing.T) {
	b, config := newBucket(t)
	b.refuse(http.MethodPut)
	a, other := newAged(t, config), open(t.TempDir(), config)
	defer other.Close()
	logs := must(other.Runs.Logs(t.Context(), a.origin.ID))
	content := must(other.Runs.OpenLog(t.Context(), logs[len(logs)-1], 0, 0))
	defer content.Close()
	if text := must(io.ReadAll(content)); string(text) != "made\n" {
		t.Fatalf("another machine reads %q", text)
	}
}
