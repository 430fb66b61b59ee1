package main

import (
	"context"
	"crypto/rand"
	"fmt"
	mathrand "math/rand/v2"
	"strconv"
	"strings"
	"sync"
	"time"

	"sluice/engine/audit/auditlog"
	"sluice/engine/flow"
	"sluice/engine/pin"
	"sluice/engine/store"
	"sluice/templates"
)

// load is runs that commit steps as fast as the store takes them, with no process behind the steps.
type load struct {
	machines, runsEach, steps int
	// logBytes is what each step prints.
	logBytes int
}

func (b bench) measureStore() {
	for _, l := range []load{
		{machines: 4, runsEach: 12, steps: 200},
		{machines: 4, runsEach: 12, steps: 100, logBytes: 10_000},
	} {
		work := fmt.Sprintf("The store alone, %d runs at once, steps that print %d kB", l.machines*l.runsEach, l.logBytes/1000)
		var rates, wal, growth []float64
		for range (b.rounds + 1) / 2 {
			r, w, g := l.carry(b.database)
			rates = append(rates, r)
			wal = append(wal, w)
			growth = append(growth, g)
		}
		fmt.Printf("| %s | %.0f steps a second; for each, %.1f kB of WAL and %.1f kB of tables | | | | |\n",
			work, median(rates), median(wal)/1000, median(growth)/1000)
	}
}

// carry returns the steps a second, and the bytes of WAL and of tables and indexes for each. The runs' starts are not counted.
func (l load) carry(address string) (rate, wal, growth float64) {
	var text strings.Builder
	text.WriteString("workspace: none\nnodes:\n  s0: {run: make}\n")
	for i := 1; i <= l.steps; i++ {
		fmt.Fprintf(&text, "  s%d: {needs: s%d, run: make}\n", i, i-1)
	}
	version, err := pin.Load(templates.Files{".sluice/workflows/w.yaml": text.String()}, "w", false)
	must(err)
	var runs []*storedRun
	for range l.machines {
		records, err := store.OpenPostgres(context.Background(), address)
		must(err)
		defer records.Close()
		for range l.runsEach {
			runs = append(runs, startStored(records, version))
		}
	}
	read := func(query string) float64 {
		value, err := strconv.ParseFloat(psql(address, query), 64)
		must(err)
		return value
	}
	const (
		walBytes   = "SELECT pg_current_wal_lsn() - '0/0'"
		tableBytes = "SELECT sum(pg_total_relation_size(oid)) FROM pg_class " +
			"WHERE relkind = 'r' AND relnamespace = current_schema()::regnamespace"
	)
	var drivers sync.WaitGroup
	wal = read(walBytes)
	growth = read(tableBytes)
	begun := time.Now()
	log := sampleLog(l.logBytes)
	for _, run := range runs {
		drivers.Go(func() {
			for i := range l.steps {
				run.finish(fmt.Sprint("s", i), log)
			}
		})
	}
	drivers.Wait()
	steps := float64(len(runs) * l.steps)
	return steps / time.Since(begun).Seconds(), (read(walBytes) - wal) / steps, (read(tableBytes) - growth) / steps
}

// sampleLog has lines that are about half random, since PostgreSQL compresses what it stores.
func sampleLog(size int) string {
	var text strings.Builder
	for text.Len() < size {
		fmt.Fprintf(&text, "ok  example.com/shop/%s  0.012s\n", rand.Text())
	}
	return text.String()[:size]
}

// storedRun does to the store what a driver does.
type storedRun struct {
	*flow.StateMachine
	records   *store.Store
	lease     store.Lease
	head      auditlog.Link
	unapplied store.UnappliedEvents
}

func startStored(records *store.Store, version *pin.Version) *storedRun {
	id := fmt.Sprintf("%012x", mathrand.Int64N(1<<48))
	machine, out := flow.Begin(version.Entry, flow.Origin{
		ID: id, Project: "/shop", Workflow: "w", Actor: "ann", Mode: templates.Hybrid, Version: flow.Version{Digest: version.Digest},
		Workspace: flow.Workspace{Kind: templates.NoWorkspace, Owner: id},
	}, time.Now())
	lease := store.Lease{Root: id, Fence: 1, Placement: store.Placement{State: store.LeaseDriven}}
	r := &storedRun{StateMachine: machine, records: records, lease: lease}
	update := store.RunUpdate{State: r.State, Events: out.Events, Head: &r.head}
	must(records.Create(context.Background(), version.Files, r.lease, update, nil))
	r.feed(flow.Tick{})
	r.feed(flow.Prepared{})
	return r
}

func (r *storedRun) feed(fact flow.Fact) {
	out, err := r.Step(flow.World{Now: time.Now()}, fact)
	must(err)
	change := store.RunUpdate{State: r.State, Events: out.Events, Head: &r.head}
	r.unapplied.Admit(&change)
	must(r.records.Commit(context.Background(), store.Batch{Lease: r.lease, KeepsLease: true, Updates: []store.RunUpdate{change}}))
}

// finish sends a step's log, and commits its result with the next step's start.
func (r *storedRun) finish(node, log string) {
	const tailBytes = 32 << 10
	step := r.State.Node(node).Tasks[0].Step
	if log != "" {
		chunk := store.Chunk{RunID: r.lease.Root, Name: fmt.Sprint(step, ".log"), Size: int64(len(log)), Data: []byte(log)}
		must(r.records.PutChunk(context.Background(), r.lease, chunk))
	}
	r.feed(flow.Exited{Node: node, Step: step, Result: flow.Result{Outcome: templates.Success, Log: log[max(0, len(log)-tailBytes):]}})
}
