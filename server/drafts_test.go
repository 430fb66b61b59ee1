package server

import (
	"net/http"
	"testing"

	"sluice/engine/auth/access"
	"sluice/engine/flow"
	"sluice/engine/launch"
	"sluice/engine/runs"
	"sluice/server/api"
)

func (t *tab) run() string {
	return as[runs.Overview](t.post(http.StatusCreated, "runs", api.DraftRun{Version: int(t.view.Version)})).ID
}

func TestADraftMergesInNoMode(t *testing.T) {
	s := newSite(t)
	s.project("p", "workflows/ci.yaml", "mode: autonomous\nnodes:\n  edit: {run: touch new}\n  test: {needs: edit, check: ls}\n",
		"policies/rules.yaml", `rules: [{name: anything, when: "true", then: allow}]`)
	tip, ci := s.git("p", "rev-parse", "main"), s.tab(s.admin, ciFile)
	ci.do(`{"op":"add","name":"land","value":{"needs":"test","merge":"main"}}`)
	contains(t, s.until(ci.run(), flow.Rejected).Nodes["land"].Reason, "guardrail/draft-merge")
	equal(t, s.git("p", "rev-parse", "main"), tip)
}

func TestOnlyAnAdminRewindsADraftThatWidensItsSandbox(t *testing.T) {
	s := newSite(t)
	s.project("p", "workflows/ci.yaml", "nodes:\n  look: {run: ls}\n")
	ci := s.tab(s.admin, ciFile)
	ci.set("nodes.look.sandbox", `{"read": "/srv"}`)
	run := "/runs/" + s.until(ci.run(), flow.Succeeded).ID
	rewind := launch.RewindRequest{Snapshot: get[[]runs.Snapshot](s, run+"/snapshots")[0].ID}
	s.want(http.StatusForbidden, s.token("olga", access.Operator), "POST /api/v1"+run+"/rewind", rewind)
	s.until(as[runs.Overview](s.want(http.StatusCreated, s.admin, "POST /api/v1"+run+"/rewind", rewind)).ID, flow.Succeeded)
}
