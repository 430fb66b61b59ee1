package server

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"sluice/engine"
	"sluice/engine/flow"
	"sluice/engine/launch"
	"sluice/engine/projects"
	"sluice/engine/runs"
	"sluice/engine/store/storetest"
	"sluice/server/api"
)

func chain(steps int, node string) string {
	text := "workspace: none\nnodes:\n  n0: {approval: Go?}\n"
	for i := 1; i < steps; i++ {
		text += fmt.Sprintf("  n%d: {needs: n%d, %s}\n", i, i-1, node)
	}
	return text
}

// follow reads a run's socket to the end, hanging up now and then, and fails on a gap or a repeat.
func (s *site) follow(id string, random *rand.Rand) {
	for last := 0; ; {
		socket, _ := s.dial(s.admin, fmt.Sprint("/api/v1/runs/", id, "/socket?after=", last), nil)
		for range 1 + random.IntN(12) {
			for _, event := range receive(socket) {
				if last++; event.Seq != last {
					s.t.Errorf("got event %d, want %d", event.Seq, last)
					return
				} else if event.Type == "run_finished" {
					return
				}
			}
		}
		_ = socket.Close()
	}
}

func TestViewersWhoReconnectSeeEachEventOnce(t *testing.T) {
	storetest.Each(t, func(t *testing.T, databaseURL string) {
		s := newSite(t, onDatabase(databaseURL))
		s.project("p", "workflows/w.yaml", chain(400, `run: ["true"]`))
		id := s.until(s.start(s.admin, "p", "w", nil), flow.WaitingApproval).ID
		var viewers sync.WaitGroup
		for seed := range uint64(4) {
			viewers.Go(func() { s.follow(id, rand.New(rand.NewPCG(seed, 1))) })
		}
		s.call(s.admin, "POST /api/v1/requests/"+id+"/decision", api.Decision{Choice: flow.Approve})
		viewers.Wait()
		// One who comes late gets more than a page.
		s.follow(id, rand.New(rand.NewPCG(0, 0)))
	})
}

func TestAViewerWhoReadsNothingHoldsNobodyUp(t *testing.T) {
	s := newSite(t)
	// Far more than the system's buffers take.
	s.project("p", "workflows/w.yaml", "x-big: &big "+strings.Repeat("x", 100_000)+"\n"+chain(100, `run: ["true", *big]`))
	id := s.until(s.start(s.admin, "p", "w", nil), flow.WaitingApproval).ID
	stalled, _ := s.dial(s.admin, "/api/v1/runs/"+id+"/socket", nil)
	s.call(s.admin, "POST /api/v1/requests/"+id+"/decision", api.Decision{Choice: flow.Approve})
	s.follow(id, rand.New(rand.NewPCG(0, 0)))
	equal(t, receive(stalled)[0].Seq, 1)
}

func TestARunOfAnotherProcessShowsUpLive(t *testing.T) {
	storetest.Each(t, func(t *testing.T, databaseURL string) {
		s := newSite(t, onDatabase(databaseURL))
		s.project("p", "workflows/w.yaml", chain(3, `run: ["true"]`))
		lists, _ := s.dial(s.admin, "/api/v1/socket", nil)
		var message api.ChangeMessage
		must(0, lists.ReadJSON(&message))

		other := must(engine.Open(t.Context(), s.config.Engine))
		defer other.Close()
		plan := must(launch.Prepare(t.Context(), must(projects.Find(t.Context(), filepath.Join(s.dir, "p"))), launch.Request{Workflow: "w", Actor: "ann"}))
		started, _, err := other.Launch.Start(t.Context(), plan)
		for must(0, err); !message.Changed; {
			must(0, lists.ReadJSON(&message))
		}
		run := s.until(started.ID, flow.WaitingApproval)
		socket, _ := s.dial(s.admin, fmt.Sprint("/api/v1/runs/", run.ID, "/socket?after=", run.Seq), nil)
		equal(t, len(receive(socket)), 0)
		must(other.Control.Decide(t.Context(), run.Requests[0], flow.Decision{Choice: flow.Approve, Actor: "ann"}))
		equal(t, receive(socket)[0].Type, "request_answered")
	})
}

func TestTheServerKeepsADeadlineThatAnotherProcessLeft(t *testing.T) {
	s := newSite(t)
	s.project("p", "workflows/w.yaml", "workspace: none\nnodes: {gate: {approval: Go?, timeout: 1h, transitions: [{on: timeout, to: late}]}, late: {run: 'true'}}")
	config := s.config.Engine
	config.Background = func(string, *os.File) error { return errors.New("a deadline needs no process") }
	other := must(engine.Open(t.Context(), config))
	plan := must(launch.Prepare(t.Context(), must(projects.Find(t.Context(), filepath.Join(s.dir, "p"))), launch.Request{Workflow: "w", Actor: "ann"}))
	run, _, err := other.Launch.Start(t.Context(), plan)
	must(must(other.Runs.Watch(t.Context(), must(run.ID, err))).Follow(t.Context(), func(flow.Event) error { return nil }, func(bool) bool { return true }))
	must(0, other.Close())
	s.later(time.Hour)
	s.follow(run.ID, rand.New(rand.NewPCG(0, 0)))
	equal(t, get[runs.Run](s, "/runs/"+run.ID).Nodes["late"].Status, flow.NodeSucceeded)
}
