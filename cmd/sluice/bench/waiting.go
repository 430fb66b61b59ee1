package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"path/filepath"
	"sync"
	"time"

	"sluice/engine/flow"
	"sluice/engine/home"
	"sluice/engine/runs"
	"sluice/engine/store"
)

// measureWaiting compares a server with one run that waits for approval, and one with 100,000 copies of that run.
func (b bench) measureWaiting() {
	const copies = 100_000
	var run runs.Run
	for _, name := range []string{"one waiting", "all waiting"} {
		s := b.serve(name)
		id := s.start("ticks")
		s.await(id)
		s.call(http.MethodGet, "/runs/"+id, "", &run)
		s.stop()
	}
	b.copyRun("all waiting", run, copies-1)
	start := func(name string) func() sample {
		return func() sample {
			begun := time.Now()
			s := b.serve(name)
			defer s.stop()
			s.fetch(http.MethodGet, "/healthz", "")
			took := time.Since(begun)
			s.call(http.MethodGet, "/requests", "", nil)
			time.Sleep(1500 * time.Millisecond) // Long enough for each of its rounds.
			return sample{took, s.memoryMB()}
		}
	}
	b.compare("A server's start, with 100,000 runs waiting for approval", "one run", "1×, 150 MB",
		b.rounds, start("all waiting"), start("one waiting"))
}

func (b bench) copyRun(name string, run runs.Run, copies int) {
	ctx := context.Background()
	records, err := store.OpenSQLite(ctx, home.Dir(filepath.Join(b.dir, name)).Database())
	must(err)
	defer records.Close()
	events, err := records.Events(ctx, run.ID, store.EventFilter{})
	must(err)
	log, err := json.Marshal(events)
	must(err)
	var writers sync.WaitGroup
	const atOnce = 200
	for writer := range atOnce {
		writers.Go(func() {
			for i := writer; i < copies; i += atOnce {
				id := fmt.Sprintf("%012x", i)
				text := bytes.ReplaceAll(log, []byte(run.Requests[0].ID), []byte("request"+id))
				var copied []flow.Event
				must(json.Unmarshal(bytes.ReplaceAll(text, []byte(run.ID), []byte(id)), &copied))
				update := store.RunUpdate{State: flow.Replay(copied), Events: copied}
				must(records.Create(ctx, nil, store.Lease{Root: id, Idle: true}, update, nil))
			}
		})
	}
	writers.Wait()
}
