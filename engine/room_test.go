package engine_test

import (
	"context"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"sluice/engine"
	"sluice/engine/flow"
	"sluice/engine/launch"
	"sluice/engine/projects"
	"sluice/engine/runner"
	"sluice/engine/store"
)

// A commit that waits for room can only get it from the reserve.
func TestTheReserveIsTendedWhileASweepWaitsForACommit(t *testing.T) {
	dir := newRepository(t, map[string]string{".sluice/workflows/main.yaml": "workspace: none\nnodes: {slow: {run: sleep 60}}"})
	ctx, stop := context.WithCancel(t.Context())
	waiting, room := make(chan struct{}), make(chan struct{})
	wait := sync.OnceFunc(func() { close(waiting); <-room })
	server := open(dir, engine.Config{Options: runner.Options{Serving: true}, Committed: func(string, []store.RunUpdate) { wait() }})
	defer func() { close(room); stop(); check(server.Close()) }()
	server.StartLoops(ctx, "")

	started := make(chan struct{})
	lost := open(dir, engine.Config{Committed: func(_ string, changes []store.RunUpdate) {
		for _, change := range changes {
			if change.State.Node("slow").Phase == flow.Active {
				close(started)
			}
		}
	}})
	_, _, err := lost.Launch.Start(ctx, must(launch.Prepare(ctx, must(projects.Find(ctx, filepath.Join(dir, "repo"))), launch.Request{Workflow: "main"})))
	check(err)
	<-started
	check(lost.Close())

	<-waiting
	reserve := filepath.Join(dir, "home", "reserve")
	check(os.RemoveAll(reserve))
	for end := time.Now().Add(5 * time.Second); ; time.Sleep(10 * time.Millisecond) {
		if _, err := os.Stat(reserve); err == nil {
			return
		} else if time.Now().After(end) {
			t.Fatal("nothing tends the reserve")
		}
	}
}
