package main

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"sluice/engine/auth/access"
	"sluice/engine/projects"
	"sluice/engine/runs"
	"sluice/engine/store/storetest"
)

// lossyProxy passes every request on, and cuts the connection in the place of every other answer that changes something.
func lossyProxy(r *rig, target string) string {
	address, err := url.Parse(target)
	r.check(err)
	onward := &httputil.ReverseProxy{Rewrite: func(out *httputil.ProxyRequest) { out.SetURL(address) }}
	var changes atomic.Int64
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body)
		request.Body = io.NopCloser(bytes.NewReader(body))
		isChange := request.Method == http.MethodPost && (request.URL.Path != "/mcp" || bytes.Contains(body, []byte("tools/call")))
		if isChange && changes.Add(1)%2 == 1 {
			onward.ServeHTTP(httptest.NewRecorder(), request)
			panic(http.ErrAbortHandler)
		}
		onward.ServeHTTP(w, request)
	}))
	r.Cleanup(proxy.Close)
	return proxy.URL
}

func TestACommandWhoseAnswerIsLostTakesEffectOnce(t *testing.T) {
	t.Parallel()
	r := newRig(t, storetest.Postgres(t), map[string]string{
		".sluice/workflows/deploy.yaml": "on: {schedule: [{cron: '@every 24h'}]}\nnodes: {deploy: {run: echo deployed >> $OUT/ledger}}",
	})
	s, err := r.launch("admin", "serve", "--listen", "127.0.0.1:0")
	r.check(err)
	_, err = s.Projects.Add(r.Context(), access.Caller{}, projects.AddRequest{HostAccess: true, Name: "shop", Path: r.dir + "/source"})
	r.check(err)
	lossy := &machine{URL: lossyProxy(r, s.URL)}

	var first runs.Run
	r.check(json.Unmarshal([]byte(r.on(lossy, "run", "deploy", "--json")), &first))
	snapshots, err := s.Runs.Snapshots(r.Context(), first.ID)
	r.check(err)
	r.on(lossy, "resume", first.ID, "--from-snapshot", snapshots[0].ID)
	r.on(lossy, "schedule", "run", "deploy")
	// A key of the user's own also holds from one command to the next, with or without a server.
	r.on(lossy, "resume", first.ID, "--from-snapshot", snapshots[0].ID, "--key", "again")
	r.run("admin", "sluice", "resume", first.ID, "--from-snapshot", snapshots[0].ID, "--key", "again")
	if count := strings.Count(r.read("ledger"), "deployed"); count != 4 {
		t.Errorf("four requests deployed %d times", count)
	}
	r.expect(r.on(lossy, "tokens", "create", "--role", "viewer", "--name", "once", "--json"), `"token": "`)

	relay := r.command("nowhere", "env", "SLUICE_TOKEN="+r.token, "sluice", "--server", lossy.URL, "mcp")
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(r.Context(), &mcp.CommandTransport{Command: relay}, nil)
	r.check(err)
	defer session.Close()
	result, err := session.CallTool(r.Context(), &mcp.CallToolParams{Name: "submit_workflow", Arguments: map[string]any{"workflow": "deploy"}})
	r.check(err)
	if runs := len(r.runIDs()); result.IsError || runs != 5 {
		t.Errorf("five requests made %d runs, and the tool said %v", runs, result.Content[0])
	}
}
