package server

import (
	"fmt"
	"net/http"
	"testing"

	"sluice/engine/flow"
	"sluice/engine/notify/notifytest"
	"sluice/expr"
	"sluice/server/api"
)

const typedGate = `
workspace: none
nodes:
  gate: {approval: How far?, approvers: leads, quorum: 2, channel: %s, outputs: {percent: [10, 50], replicas: number, notify: boolean}}
  ship: {needs: gate, risk: high, run: [echo, "${{ nodes.gate.outputs.percent }}"]}
outputs: {filled: "${{ nodes.gate.outputs }}"}`

func TestValuesAreFilledInInChat(t *testing.T) {
	for _, channel := range []string{"team", "ops"} {
		t.Run(channel, func(t *testing.T) {
			s, c := newSite(t), newChats(t)
			var chat interface {
				Await(...string) notifytest.Message
				Click(string, notifytest.Message, string, string)
				Fill(string, notifytest.Message, string, string, map[string]string)
			} = c.slack
			ann, bob, eve := "UANN", "UBOB", "UEVE"
			if channel == "ops" {
				chat = c.discord
				ann, bob, eve = "11", "22", "33"
			}
			s.chatProject(channel, c, fmt.Sprintf(typedGate, channel))
			run := s.start(s.admin, channel, "w", nil)
			asked := chat.Await("How far?")
			approve := func(user, percent, replicas string) {
				chat.Fill(s.URL(), asked, "Approve", user, map[string]string{"percent": percent, "replicas": replicas, "notify": "true"})
			}

			approve(ann, "50", "many")
			chat.Await("Nothing was decided: replicas takes a number")
			approve(ann, "50", "3")
			chat.Await("Approved by ann (1 of 2)", "percent = 50")
			approve(bob, "10", "3")
			chat.Await("ann approved other values")
			chat.Click(s.URL(), asked, "Reject", eve)
			chat.Await("eve is not an approver")
			approve(bob, "50", "3")
			equal(t, expr.Text(s.until(run, flow.Succeeded).Outputs["filled"]), `{"notify":true,"percent":"50","replicas":3}`)
		})
	}
}

func TestValuesAreFilledInThroughTheAPI(t *testing.T) {
	s := newSite(t)
	s.project("shop", "workflows/w.yaml", "nodes: {gate: {approval: Go?, outputs: {percent: [10, 50], note: string}}}")
	run := s.until(s.start(s.admin, "shop", "w", nil), flow.WaitingApproval)
	decide := "POST /api/v1/requests/" + run.ID + "/decision"
	for _, unfit := range []expr.Values{nil, {"percent": 50}, {"percent": 50, "note": 7}, {"percent": 50, "note": "a\x00b"}} {
		s.want(http.StatusBadRequest, s.admin, decide, api.Decision{Choice: flow.Approve, Outputs: unfit})
	}
	s.want(http.StatusOK, s.admin, decide, api.Decision{Choice: flow.Approve, Outputs: expr.Values{"percent": 50, "note": "ok"}})
	equal(t, expr.Text(s.until(run.ID, flow.Succeeded).Nodes["gate"].Outputs), `{"note":"ok","percent":"50"}`)
}
