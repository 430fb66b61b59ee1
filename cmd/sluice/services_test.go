package main

import (
	"os"
	"strings"
	"testing"

	"sluice/engine/flow"
	"sluice/engine/store/storetest"
)

const withAService = `
runs_on: first
services:
  cache: {run: 'redis-server --port "$PORT"'}
nodes:
  write: {idempotent: true, run: 'redis-cli -p "$SERVICE_CACHE_PORT" incr count'}
  nap: {needs: write, wait: 2500ms}
  read: {needs: nap, check: 'echo "count=$(redis-cli -p "$SERVICE_CACHE_PORT" incr count)"; until [ -e "$OUT/go" ]; do sleep 0.02; done'}
  elsewhere: {needs: read, runs_on: second, check: 'test "$(redis-cli -p "$SERVICE_CACHE_PORT" incr count)" = 2'}
`

// A worker would otherwise leave a run that has nothing to do for more than two seconds.
func TestAServiceOutlastsAWaitAndIsFilledAgainOnTheNextWorker(t *testing.T) {
	need(t, "redis-server", true, "")
	t.Parallel()
	r := newRig(t, storetest.Postgres(t), map[string]string{".sluice/workflows/w.yaml": withAService})
	s := r.server("server")
	r.worker("one", "--labels", "first")
	id := r.start(s, "w", nil)
	r.await("the service has kept its data", func() bool { return strings.Contains(r.on(s, "logs", id), "count=2") })
	starts := func() int { return strings.Count(r.on(s, "logs", id, "--service", "cache"), "Ready to accept") }
	r.await("the server has the log of a service that is running", func() bool { return starts() == 1 })
	r.worker("two", "--labels", "second")
	r.check(os.WriteFile(r.out("go"), nil, 0o600))
	r.until(s, id, flow.Succeeded)
	if got := starts(); got != 2 {
		t.Fatalf("the logs show %d starts", got)
	}
}
