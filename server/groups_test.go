package server

import (
	"fmt"
	"net/http"
	"testing"

	"sluice/engine/auth/access"
	"sluice/engine/flow"
	"sluice/engine/runs"
	"sluice/server/api"
)

// Every answer is held against openapi.yaml, so reading each part of these runs shows that the new fields are described.
func TestTheAPIDescribesGroupsServicesTestsAndReuse(t *testing.T) {
	s := newSite(t)
	s.project("p", "report.xml", "<testsuite><testcase name='TestOne'><flakyFailure message='late'/></testcase></testsuite>", "workflows/ci.yaml", `
on: {push: {tags: v*}}
mode: autonomous
nodes:
  api:
    matrix: {db: [15]}
    services:
      db: {run: 'echo "the service speaks"; exec git daemon --listen=127.0.0.1 --port="$PORT"'}
    nodes:
      test: {check: echo "the step speaks"}
  lint: {check: cp .sluice/report.xml out.xml, report: out.xml, sources: .sluice/report.xml}
  ship: {needs: [api, lint], run: "true", tags: deploy}`)
	first := s.until(s.start(s.admin, "p", "ci", nil), flow.Succeeded)
	s.git("p", "tag", "v1")
	run := s.latestPush("ci", "v1:succeeded")
	equal(t, run.Nodes["lint"].ReusedFrom, first.ID)
	leg := run.Nodes["api"].Children[0]
	for _, id := range []string{first.ID, run.ID, leg} {
		for _, part := range []string{"", "/report", "/results", "/receipts", "/graph", "/timeline", "/events", "/logs", "/snapshots"} {
			get[any](s, "/runs/"+id+part)
		}
	}
	equal(t, get[[]runs.Visit](s, "/runs/"+run.ID+"/nodes/api")[0].Attempts[0].Item, "db=15")
	equal(t, get[[]runs.Visit](s, "/runs/"+run.ID+"/nodes/lint")[0].Attempts[0].ReusedFrom, first.ID)
	equal(t, get[[]runs.FlakyTest](s, "/projects/p/flaky-tests")[0].Passes, 1)
	evidence := get[[]runs.SignedReceipt](s, "/runs/"+run.ID+"/receipts")[0].Evidence
	equal(t, fmt.Sprint(evidence.Run.Tag, evidence.Run.Commit), "v1"+s.git("p", "rev-parse", "HEAD"))

	logs := get[[]runs.Log](s, "/runs/"+leg+"/logs")
	service := logs[len(logs)-1]
	log := fmt.Sprintf("GET /api/v1/runs/%s/steps/%d/log?service=", leg, service.Step)
	contains(t, s.want(http.StatusOK, s.admin, log+service.Service, nil).body, "the service speaks", "!the step speaks")
	s.want(http.StatusConflict, s.admin, log+"../1", nil)

	a := s.agent(access.Operator)
	contains(t, a.use("get_logs", args{"run": run.ID}), "the step speaks", "!the service speaks")
	contains(t, a.use("get_logs", args{"run": run.ID, "service": "db"}), "the service speaks", "!the step speaks")
	contains(t, a.await(run.ID), `"reused_from":"`+first.ID)
	contains(t, a.await(a.submit(args{"workflow": "ci", "no_reuse": true, "key": "once"})), "started without reuse", "!reused_from")
	s.start(s.admin, "p", "ci", api.NewRun{Key: "reusing"})
	again := api.NewRun{Key: "reusing", NoReuse: true}
	contains(t, s.want(http.StatusConflict, s.admin, "POST /api/v1/projects/p/workflows/ci/runs", again).body, "started with reuse")
}
