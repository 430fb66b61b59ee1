package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/gorilla/websocket"

	"sluice/engine/flow"
	"sluice/engine/home"
	"sluice/engine/runs"
	"sluice/engine/store"
	"sluice/server/api"
	"sluice/templates"
)

const (
	runCount, clients, viewers = 200, 4, 200
	// Fifty rounds of steps, far enough apart that each commit reaches the viewers by itself.
	ticks = `
workspace: none
nodes:
  gate: {approval: Are all the viewers here?}
  tick: {needs: gate, run: [sleep, "0.05"], transitions: [{to: tick, max: 50}, {on: exhausted, to: done}]}
  done: {end: succeeded}`
)

// served is a sluice serve of the benchmark's own.
type served struct {
	*exec.Cmd
	URL, token, project string
	client              *http.Client
}

func (b bench) serve(home string) *served {
	tokenFile := filepath.Join(b.dir, home+".token")
	token, err := os.ReadFile(tokenFile)
	if err != nil {
		token, err = b.process(home, b.sluice, "tokens", "create", "--role", "admin").Output()
		must(err)
		must(os.WriteFile(tokenFile, token, 0o600))
	}
	s := &served{
		Cmd:     b.process(home, b.sluice, "serve", "--json", "--listen", "127.0.0.1:0"),
		token:   strings.TrimSpace(string(token)),
		project: filepath.Base(b.repository),
	}
	s.client = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: clients}}
	out, err := s.StdoutPipe()
	must(err)
	s.Stderr, err = os.Create(filepath.Join(b.dir, home+".log"))
	must(err)
	must(s.Start())
	var announced struct{ URL string }
	must(json.NewDecoder(out).Decode(&announced))
	s.URL = announced.URL
	return s
}

func (s *served) stop() {
	s.client.CloseIdleConnections()
	must(s.Process.Signal(syscall.SIGTERM))
	must(s.Wait())
}

func (s *served) call(method, path, body string, into any) {
	data := s.fetch(method, "/api/v1"+path, body)
	if into != nil {
		must(json.Unmarshal(data, into))
	}
}

func (s *served) fetch(method, path, body string) []byte {
	request, err := http.NewRequest(method, s.URL+path, strings.NewReader(body))
	must(err)
	request.Header.Set("Authorization", "Bearer "+s.token)
	response, err := s.client.Do(request)
	must(err)
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	must(err)
	if response.StatusCode >= http.StatusMultipleChoices {
		must(errors.New(string(data)))
	}
	return data
}

func (s *served) start(workflow string) string {
	var run runs.Overview
	s.call(http.MethodPost, "/projects/"+s.project+"/workflows/"+workflow+"/runs", "", &run)
	return run.ID
}

func (s *served) await(id string) {
	for cursor := (runs.RunCursor{}); !cursor.AtRest; {
		s.call(http.MethodGet, "/runs/"+id+"/pulse", "", &cursor)
		if !cursor.AtRest {
			time.Sleep(5 * time.Millisecond)
		} else if cursor.Ended && cursor.Status != flow.Succeeded {
			must(fmt.Errorf("run %s is %s", id, cursor.Status))
		}
	}
}

func (s *served) memoryMB() int64 {
	out, err := exec.Command("ps", "-o", "rss=", "-p", strconv.Itoa(s.Process.Pid)).Output()
	must(err)
	kilobytes, err := strconv.ParseInt(strings.TrimSpace(string(out)), 10, 64)
	must(err)
	return kilobytes >> 10
}

func (b bench) measureServer() {
	s := b.serve("served")
	s.await(s.start("chain3"))
	s.call(http.MethodGet, "/runs", "", nil)
	time.Sleep(3 * time.Second)
	idle := s.memoryMB()
	b.contest("200 three-step runs through the API", "a bare loop", "2.5×",
		s.manyRuns, floor(3*runCount, clients), b.goTask(b.manyTasks), b.temporal(runCount, clients, 3, 1))
	fmt.Printf("| An event reaches 200 viewers, 95th percentile | %s | | | 50 ms | %d MB |\n", seconds(s.fanOut().Seconds()), s.memoryMB())
	fmt.Printf("| The idle server, having read workflows of 12,000 nodes | | | | 60 MB | %d MB |\n", idle)
	s.stop()

	few := b.serve(b.fill("few", 1000))
	many := b.serve(b.fill("many", 100_000))
	b.compare("Run lists, with 100,000 runs", "1,000 runs", "1×", 2*b.rounds+1, many.lists, few.lists)
	few.stop()
	many.stop()
}

// manyRuns is the time from the first start until the API has said of every run that it succeeded.
func (s *served) manyRuns() sample {
	syscall.Sync()
	var starters sync.WaitGroup
	begun := time.Now()
	for range clients {
		starters.Go(func() {
			ids := make([]string, runCount/clients)
			for i := range ids {
				ids[i] = s.start("chain3")
			}
			for _, id := range ids {
				s.await(id)
			}
		})
	}
	starters.Wait()
	return sample{took: time.Since(begun), peakMB: s.memoryMB()}
}

// fanOut measures from the moment that an event is decided, before its commit, until a viewer has read it.
func (s *served) fanOut() time.Duration {
	id := s.start("ticks")
	s.await(id)
	var run runs.Run
	s.call(http.MethodGet, "/runs/"+id, "", &run)
	delays := make([][]time.Duration, viewers)
	var watching sync.WaitGroup
	for i := range delays {
		address := fmt.Sprintf("ws%s/api/v1/runs/%s/socket?after=%d", strings.TrimPrefix(s.URL, "http"), id, run.Seq)
		socket, response, err := websocket.DefaultDialer.Dial(address, http.Header{"Authorization": {"Bearer " + s.token}})
		must(err)
		must(response.Body.Close())
		must(socket.ReadJSON(&api.RunMessage{}))
		watching.Go(func() {
			defer socket.Close()
			for last := ""; last != "run_finished"; {
				var message struct {
					Events []struct {
						Type string
						Time time.Time
					}
				}
				must(socket.ReadJSON(&message))
				for _, event := range message.Events {
					last = event.Type
					delays[i] = append(delays[i], time.Since(event.Time))
				}
			}
		})
	}
	s.call(http.MethodPost, "/requests/"+id+"/decision", `{"choice": "approve"}`, nil)
	watching.Wait()
	all := slices.Sorted(slices.Values(slices.Concat(delays...)))
	return all[len(all)*95/100]
}

// fill stores finished runs straight into a new state directory. One in twenty failed, and there are ten workflows.
func (b bench) fill(name string, count int) string {
	ctx := context.Background()
	dir := home.Dir(filepath.Join(b.dir, name))
	must(dir.Create())
	records, err := store.OpenSQLite(ctx, dir.Database())
	must(err)
	defer records.Close()
	project, err := filepath.EvalSymlinks(b.dir)
	must(err)
	var writers sync.WaitGroup
	const atOnce = 200
	for writer := range atOnce {
		writers.Go(func() {
			for i := writer; i < count; i += atOnce {
				origin := flow.Origin{
					ID:       fmt.Sprintf("%012x", i),
					Project:  project,
					Workflow: fmt.Sprint("w", i%10),
					Actor:    "ann",
					Mode:     templates.Hybrid,
				}
				at := time.Unix(int64(i), 0)
				status := flow.Succeeded
				if i%20 == 0 {
					status = flow.Failed
				}
				events := []flow.Event{
					{Run: origin.ID, Seq: 1, Time: at, Type: "run_started", Data: flow.RunStarted{Origin: origin}},
					{Run: origin.ID, Seq: 2, Time: at, Type: "run_finished", Data: flow.RunFinished{Status: status}},
				}
				update := store.RunUpdate{State: flow.Replay(events), Events: events}
				must(records.Create(ctx, nil, store.Lease{Root: origin.ID}, update, nil))
			}
		})
	}
	writers.Wait()
	return name
}

// lists is the mean time of a page of 50: the newest, by workflow, by status, by a search that finds some, and one far down.
func (s *served) lists() sample {
	queries := []string{"", "workflow=w3", "status=failed", "search=w7", "cursor=500000_0"}
	const repeats = 20
	begun := time.Now()
	for i := range repeats * len(queries) {
		s.call(http.MethodGet, "/runs?"+queries[i%len(queries)], "", nil)
	}
	return sample{took: time.Since(begun) / time.Duration(repeats*len(queries)), peakMB: s.memoryMB()}
}
