package server

import (
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	collector "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	otlp "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"sluice/engine/flow"
	"sluice/engine/store/storetest"
	"sluice/server/api"
)

func TestARunIsOneTraceAcrossARestartAndItsWaitAndSpendAreMetrics(t *testing.T) {
	storetest.Each(t, func(t *testing.T, databaseURL string) {
		var mutex sync.Mutex
		var spans []*otlp.Span
		receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
			var export collector.ExportTraceServiceRequest
			body := must(io.ReadAll(r.Body))
			if err := proto.Unmarshal(body, &export); err != nil || r.URL.Path != "/v1/traces" || strings.Contains(string(body), "private") {
				t.Errorf("%s got %q: %v", r.URL.Path, body, err)
			}
			mutex.Lock()
			defer mutex.Unlock()
			for _, resource := range export.ResourceSpans {
				spans = append(spans, resource.ScopeSpans[0].Spans...)
			}
		}))
		defer receiver.Close()
		t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", receiver.URL)

		s := openSite(&site{t: t, dir: must(filepath.EvalSymlinks(t.TempDir()))}, onDatabase(databaseURL))
		s.project("p", "project.yaml", `agents: {default: {runtime: command, provider: acme, command: [sh, -c, 'echo "{\"usd\": 0.25, \"tokens\": 900}" > $SLUICE_USAGE; echo private']}}`,
			"workflows/inner.yaml", "nodes: {think: {agent: steward, prompt: private}}", "workflows/w.yaml", `
nodes:
  call: {workflow: inner}
  gate: {needs: call, approval: private}
  last: {needs: gate, check: 'exit 1 # private'}`)
		id := s.until(s.start(s.admin, "p", "w", nil), flow.WaitingApproval).ID
		contains(t, s.want(http.StatusOK, s.admin, "GET /metrics", nil).body, `sluice_queue_depth{queue="requests"} 1`, `sluice_queue_depth{queue="merges"} 0`,
			`sluice_queue_wait_seconds{queue="goals"} 0`, `sluice_spend_usd_total{provider="acme"} 0.25`, `sluice_spend_tokens_total{provider="acme"} 900`)
		s.stop()
		s = s.another(0)
		s.want(http.StatusOK, s.admin, "POST /api/v1/requests/"+id+"/decision", api.Decision{Choice: flow.Approve})
		s.until(id, flow.Failed)
		must(0, s.Engine.Control.Resume(t.Context(), id, "ann", ""))
		s.want(http.StatusOK, s.admin, "POST /api/v1/requests/"+s.until(id, flow.WaitingApproval).ID+"/decision", api.Decision{Choice: flow.Approve})
		s.until(id, flow.Failed)
		s.stop()

		names := map[string]string{}
		for _, span := range spans {
			names[string(span.SpanId)] = span.Name
		}
		var tree []string
		for _, span := range spans {
			equal(t, string(span.TraceId), string(spans[0].TraceId))
			equal(t, span.StartTimeUnixNano <= span.EndTimeUnixNano, true)
			line := names[string(span.ParentSpanId)] + " > " + span.Name
			if span.Status.Code == otlp.Status_STATUS_CODE_ERROR {
				line += " failed"
			}
			tree = append(tree, strings.TrimSpace(line))
		}
		slices.Sort(tree)
		equal(t, len(names), len(spans))
		equal(t, strings.Join(tree, "\n"), `> run w failed
> run w failed
run inner > step think
run w > request gate
run w > request gate
run w > step call
run w > step last failed
run w > step last failed
step call > run inner`)
	})
}
