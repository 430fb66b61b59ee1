package server

import (
	"bytes"
	"fmt"
	"io/fs"
	"log/slog"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"sluice/engine"
	"sluice/engine/flow"
	"sluice/engine/home"
	"sluice/engine/machines"
	"sluice/engine/runs"
	"sluice/engine/store/storetest"
	"sluice/expr"
	"sluice/server/api"
)

// handsOut is a step that adds the address of scan to a file outside the run, and prints it.
func (s *site) handsOut() string {
	return fmt.Sprintf(`env: {URL: "${{ callbacks.scan }}"}, run: 'echo "$URL" | tee -a %s/addresses'`, s.dir)
}

// addresses returns the paths of the addresses that steps have been given, in order.
func (s *site) addresses() (paths []string) {
	for _, address := range strings.Fields(string(must(os.ReadFile(filepath.Join(s.dir, "addresses"))))) {
		paths = append(paths, must(url.Parse(address)).Path)
	}
	return paths
}

func (s *site) callBack(status int, path string, body any) {
	s.t.Helper()
	s.want(status, "", "POST "+path, body)
}

func (s *site) untilWaiting(run, node string, visit int) {
	await(s, "/runs/"+run, func(r runs.Run) bool { return r.Nodes[node].Visits == visit && !r.Nodes[node].Until.IsZero() })
}

// lockedBuffer takes a server's log.
type lockedBuffer struct {
	sync.Mutex
	bytes.Buffer
}

func (b *lockedBuffer) Write(data []byte) (int, error) {
	b.Lock()
	defer b.Unlock()
	return b.Buffer.Write(data)
}

func TestACallbackWorksOnceAndItsAddressIsKeptNowhere(t *testing.T) {
	storetest.Each(t, func(t *testing.T, database string) {
		var log lockedBuffer
		logging := func(c *Config) {
			c.Log = slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelDebug}))
		}
		s := newSite(t, onDatabase(database), logging)
		s.project("p", "workflows/w.yaml", fmt.Sprintf(`
workspace: none
nodes:
  gate: {approval: Scan it?}
  ask: {needs: gate, risk: high, %s}
  scan: {needs: ask, wait: callback, timeout: 1h, outputs: {score: number, note: string}}
  tell: {needs: scan, run: [cat, %s/addresses]}
  leak: {needs: tell, optional: true, run: 'echo "url=$(cat %[2]s/addresses)" > "$SLUICE_OUTPUT"', outputs: {url: string}}`, s.handsOut(), s.dir))
		run := s.until(s.start(s.admin, "p", "w", nil), flow.WaitingApproval)
		contains(t, run.Requests[0].Next[0].Action, "[callback scan of run "+run.ID+"]")
		s.decide(run.ID, flow.Approve, "")
		s.untilWaiting(run.ID, "scan", 1)
		equal(t, get[runs.Run](s, "/runs/"+run.ID).Summary, "Waiting for the callback of scan.")
		address := s.addresses()[0]
		token := filepath.Base(address)

		s.callBack(http.StatusNotFound, address+"0", expr.Values{"score": 9, "note": ""})
		s.want(http.StatusUnauthorized, token, "GET /api/v1/runs/"+run.ID, nil)
		for _, unfit := range []any{nil, []int{1}, expr.Values{"score": "9", "note": ""}, expr.Values{"score": 9}, expr.Values{"score": 9, "note": "", "more": 1}, expr.Values{"score": 9, "note": address}} {
			s.callBack(http.StatusBadRequest, address, unfit)
		}
		s.callBack(http.StatusRequestEntityTooLarge, address, expr.Values{"score": 9, "note": strings.Repeat("x", 64<<10)})

		s.stop()
		s = s.another(0, logging)
		statuses := make(chan int, 4)
		for score := range cap(statuses) {
			go func() { statuses <- s.call("", "POST "+address, expr.Values{"score": score, "note": "ok"}).status }()
		}
		equal(t, <-statuses+<-statuses+<-statuses+<-statuses, http.StatusNoContent+3*http.StatusConflict)
		ended := s.until(run.ID, flow.Succeeded)
		contains(t, expr.Text(ended.Nodes["scan"].Outputs), `"note":"ok"`)
		contains(t, ended.Nodes["leak"].Reason, "the output url holds the secret callbacks.scan")
		events := s.want(http.StatusOK, s.admin, "GET /api/v1/runs/"+run.ID+"/events", nil).body
		equal(t, strings.Count(events, `"callback_received"`), 1)
		logs := s.want(http.StatusOK, s.admin, "GET /api/v1/runs/"+run.ID+"/logs", nil).body
		contains(t, events+logs, "!"+token)

		s.stop()
		contains(t, log.String(), "/api/v1/callbacks/***", "!"+token)
		masked := 0
		must(0, filepath.WalkDir(string(s.config.Engine.Home), func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Type().IsRegular() {
				content := must(os.ReadFile(path))
				masked += bytes.Count(content, []byte("/api/v1/callbacks/***"))
				if bytes.Contains(content, []byte(token)) {
					t.Errorf("%s holds the address", path)
				}
			}
			return err
		}))
		equal(t, masked >= 2, true)
	})
}

func TestEachVisitHasANewAddress(t *testing.T) {
	s := newSite(t)
	s.project("p", "workflows/w.yaml", fmt.Sprintf(`
workspace: none
nodes:
  ask: {%s}
  gate: {needs: ask, approval: Go on?}
  scan:
    needs: gate
    wait: callback
    outputs: {score: number}
    transitions: [{when: outputs.score < 5, to: ask, max: 1}, {to: done}]
  done: {run: 'false'}`, s.handsOut()))
	run := s.until(s.start(s.admin, "p", "w", nil), flow.WaitingApproval).ID
	untilAsked := func(visit int) {
		await(s, "/runs/"+run, func(r runs.Run) bool { return r.Nodes["gate"].Visits == visit && len(r.Requests) == 1 })
	}

	// An early callback is dropped with the work that it was about.
	s.callBack(http.StatusNoContent, s.addresses()[0], expr.Values{"score": 9})
	s.decide(run, flow.Retry, "")
	untilAsked(2)
	s.callBack(http.StatusConflict, s.addresses()[0], expr.Values{"score": 9})

	// An early callback counts once, and takes the loop.
	s.callBack(http.StatusNoContent, s.addresses()[1], expr.Values{"score": 1})
	s.callBack(http.StatusConflict, s.addresses()[1], expr.Values{"score": 9})
	s.decide(run, flow.Approve, "")
	untilAsked(3)
	s.decide(run, flow.Approve, "")
	s.untilWaiting(run, "scan", 2)
	s.callBack(http.StatusConflict, s.addresses()[1], expr.Values{"score": 9})
	s.callBack(http.StatusNoContent, s.addresses()[2], expr.Values{"score": 9})
	s.until(run, flow.Failed)

	s.want(http.StatusOK, s.admin, "POST /api/v1/runs/"+run+"/resume?from=ask", nil)
	untilAsked(4)
	s.callBack(http.StatusConflict, s.addresses()[2], expr.Values{"score": 9})
	s.callBack(http.StatusNoContent, s.addresses()[3], expr.Values{"score": 9})
}

func TestLegsGroupsAndCallsGetTheirOwnAddresses(t *testing.T) {
	s := newSite(t)
	s.project("p", "workflows/tell.yaml", fmt.Sprintf(`{inputs: {url: {}}, nodes: {tell: {run: 'echo "$INPUT_URL" >> %s/addresses'}}}`, s.dir),
		"workflows/w.yaml", fmt.Sprintf(`
workspace: none
nodes:
  legs:
    matrix: {os: [a, b]}
    nodes:
      ask: {%s}
      scan: {needs: ask, wait: callback}
  group:
    needs: legs
    nodes:
      ask: {%[1]s}
      flaky: {needs: ask, run: 'test -e %[2]s/again || { touch %[2]s/again; false; }'}
  call: {needs: group, workflow: tell, with: {url: "${{ callbacks.scan }}"}}
  scan: {needs: call, wait: callback}`, s.handsOut(), s.dir))
	run := s.start(s.admin, "p", "w", nil)
	legs := await(s, "/runs/"+run, func(r runs.Run) bool { return len(r.Nodes["legs"].Children) == 2 }).Nodes["legs"].Children
	s.untilWaiting(legs[0], "scan", 1)
	s.untilWaiting(legs[1], "scan", 1)
	s.callBack(http.StatusNoContent, s.addresses()[0], nil)
	s.callBack(http.StatusNoContent, s.addresses()[1], "any body will do")
	s.until(run, flow.Failed)

	// The resumed group does not hand its address out again, so that address stays.
	s.want(http.StatusOK, s.admin, "POST /api/v1/runs/"+run+"/resume", nil)
	s.untilWaiting(run, "scan", 1)
	equal(t, s.addresses()[2], s.addresses()[3])
	s.callBack(http.StatusNoContent, s.addresses()[2], nil)
	s.until(run, flow.Succeeded)
}

func TestAWorkerHandsOutTheServersAddress(t *testing.T) {
	s := newSite(t, onDatabase(storetest.Postgres(t)), func(c *Config) { c.Engine.Slots = new(0) })
	s.project("p", "workflows/w.yaml", fmt.Sprintf("nodes: {ask: {%s}, scan: {needs: ask, wait: callback}}", s.handsOut()))
	s.worker(t)
	run := s.start(s.admin, "p", "w", nil)
	s.untilWaiting(run, "scan", 1)
	equal(t, strings.TrimSpace(string(must(os.ReadFile(filepath.Join(s.dir, "addresses"))))), s.URL()+s.addresses()[0])
	s.callBack(http.StatusNoContent, s.addresses()[0], nil)
	s.until(run, flow.Succeeded)
}

// worker starts a machine with a state directory of its own, which only drives runs.
func (s *site) worker(t *testing.T) {
	config := s.config.Engine
	config.Home = home.Dir(filepath.Join(s.dir, "worker"))
	config.Role = machines.WorkerRole
	config.Slots = nil
	config.Serving = true
	worker := must(engine.Open(t.Context(), config))
	t.Cleanup(func() { must(0, worker.Close()) })
	must(0, worker.Machines.Announce(t.Context()))
	worker.StartLoops(t.Context(), "")
}

func TestAnotherBranchsCodeGetsNoAddress(t *testing.T) {
	s := newSite(t)
	s.project("p", "workflows/w.yaml", fmt.Sprintf("nodes: {ask: {%s}, scan: {needs: ask, wait: callback}}", s.handsOut()))
	s.git("p", "checkout", "-qb", "other")
	s.git("p", "commit", "-q", "--allow-empty", "-m", "other")
	s.git("p", "checkout", "-q", "-")
	run := s.until(s.start(s.admin, "p", "w", api.NewRun{Ref: "other"}), flow.Rejected)
	contains(t, run.Nodes["ask"].Reason, "guardrail/callback-address")
}
