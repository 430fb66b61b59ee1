package engine_test

import (
	"errors"
	"io"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"sluice/engine"
	"sluice/engine/flow"
	"sluice/engine/launch"
	"sluice/engine/projects"
	"sluice/engine/runner"
	"sluice/engine/store/storetest"
)

// relay stands between an engine and PostgreSQL, until cut is called.
func relay(t *testing.T, databaseURL string) (through string, cut func()) {
	target := must(url.Parse(databaseURL))
	server, listener := target.Host, must(net.Listen("tcp", "127.0.0.1:0"))
	if target.Port() == "" {
		server += ":5432"
	}
	closed := make(chan struct{})
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			upstream := must(net.Dial("tcp", server))
			go func() { _, _ = io.Copy(client, upstream) }()
			go func() { _, _ = io.Copy(upstream, client) }()
			go func() { <-closed; _ = errors.Join(client.Close(), upstream.Close()) }()
		}
	}()
	cut = sync.OnceFunc(func() { _ = listener.Close(); close(closed) })
	t.Cleanup(cut)
	target.Host = listener.Addr().String()
	return target.String(), cut
}

func TestALostDatabaseStopsTheRunWithItsHistoryWhole(t *testing.T) {
	databaseURL, ctx := storetest.Postgres(t), t.Context()
	dir := newRepository(t, map[string]string{
		".sluice/project.yaml": "inherit_env: LEDGER",
		".sluice/workflows/main.yaml": `
nodes:
  first: {run: 'until test -e $LEDGER.go; do sleep 0.01; done; echo $SLUICE_IDEMPOTENCY_KEY >> $LEDGER'}
  second: {needs: first, run: 'echo $SLUICE_IDEMPOTENCY_KEY >> $LEDGER'}`,
	})
	through, cut := relay(t, databaseURL)
	e := open(dir, engine.Config{DatabaseURL: through})
	started, _, err := e.Launch.Start(ctx, must(launch.Prepare(ctx, must(projects.Find(ctx, filepath.Join(dir, "repo"))), launch.Request{Workflow: "main", Key: "once"})))
	check(err)
	id := started.ID
	_, err = must(e.Runs.Watch(ctx, id)).Follow(ctx, func(event flow.Event) error {
		if event.Type == "step_started" {
			cut()
			return os.WriteFile(filepath.Join(dir, "ledger.go"), nil, 0o600)
		}
		return nil
	}, func(bool) bool { return true })
	if _, stopped := errors.AsType[*runner.Stopped](err); !stopped {
		t.Fatalf("got %v", err)
	}
	_ = e.Close()

	e = open(dir, engine.Config{DatabaseURL: databaseURL})
	defer e.Close()
	if run := must(e.Runs.Get(ctx, id)); run.Nodes["first"].Status != flow.NodeInterrupted || run.Nodes["second"].Status != flow.NodePending {
		t.Fatalf("first is %s and second %s", run.Nodes["first"].Status, run.Nodes["second"].Status)
	}
	status := finish(e, dir).Status
	if ledger := string(must(os.ReadFile(filepath.Join(dir, "ledger")))); status != flow.Succeeded || ledger != id+"-first-1\n"+id+"-second-1\n" {
		t.Fatalf("%s with the ledger %q", status, ledger)
	}
	checkHistory(t, e, dir, databaseURL, id)
}
