package engine_test

import (
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"sluice/engine"
	"sluice/engine/flow"
	"sluice/engine/store"
)

// A commit that waits for room can only get it from the reserve.
func TestTheReserveIsTendedWhileASweepWaitsForACommit(t *testing.T) {
	dir := newRepository(t, map[string]string{".sluice/workflows/main.yaml": "workspace: none\nnodes: {slow: {run: sleep 60}}"})
	ctx, stop := context.WithCancel(t.Context())
	waiting, room := make(chan struct{}), make(chan struct{})
	wait := sync.OnceFunc(func() { close(waiting); <-room })
	server := open(dir, engine.Config{Serving: true, Committed: func(string, []store.RunUpdate) { wait() }})
	var duties sync.WaitGroup
	defer func() { close(room); stop(); duties.Wait(); check(server.Close()) }()
	server.DriveRuns(ctx, &duties, slog.New(slog.DiscardHandler))

	started := make(chan struct{})
	lost := open(dir, engine.Config{Committed: func(_ string, changes []store.RunUpdate) {
		for _, change := range changes {
			if change.State.Node("slow").Phase == flow.Active {
				close(started)
			}
		}
	}})
	_, _, err := lost.Start(ctx, must(must(engine.FindProject(ctx, filepath.Join(dir, "repo"))).Plan(ctx, engine.Start{Workflow: "main"})))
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
