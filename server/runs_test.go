package server

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"sluice/engine/auth/access"
	"sluice/engine/authoring"
	"sluice/engine/diffs"
	"sluice/engine/flow"
	"sluice/engine/projects"
	"sluice/engine/runs"
	"sluice/engine/store/storetest"
	"sluice/expr"
	"sluice/server/api"
	"sluice/templates"
)

const quick = "workspace: none\nnodes: {a: {wait: 0s}}"

func TestStartsWithOneKeyMakeOneRun(t *testing.T) {
	storetest.Each(t, func(t *testing.T, databaseURL string) {
		s := newSite(t, onDatabase(databaseURL))
		s.project("p", "workflows/gated.yaml", gated)
		const start = "POST /api/v1/projects/p/workflows/gated/runs"
		answers := make([]string, 8)
		var starting sync.WaitGroup
		for i := range answers {
			starting.Go(func() {
				got := s.call(s.admin, start, nil, "Idempotency-Key", "once")
				answers[i] = fmt.Sprint(got.status, as[runs.Overview](got).ID)
			})
		}
		starting.Wait()
		runs := get[api.RunPage](s, "/runs").Items
		slices.Sort(answers)
		equal(t, len(runs), 1)
		equal(t, strings.Join(answers, " "), strings.Repeat("200"+runs[0].ID+" ", 7)+"201"+runs[0].ID)
		s.want(http.StatusConflict, s.admin, start, api.NewRun{Key: "once", Inputs: expr.Values{"word": "other"}})
		s.want(http.StatusConflict, s.admin, start, api.NewRun{Key: "once", Ref: "main"})
	})
}

func TestListsArePagedAndFiltered(t *testing.T) {
	storetest.Each(t, func(t *testing.T, databaseURL string) {
		s := newSite(t, onDatabase(databaseURL))
		asks := "workspace: none\nnodes: {a: {approval: A?}, b: {approval: B?}}"
		s.project("p", "workflows/quick.yaml", quick, "workflows/asks.yaml", asks)
		s.project("q", "workflows/quick.yaml", quick, "workflows/calls.yaml", "workspace: none\nnodes: {a: {workflow: quick}}")
		for i := range 3 {
			s.until(s.start(s.admin, "p", "quick", api.NewRun{Meta: fmt.Sprint("Café 10", "%0_"[i:i+1])}), flow.Succeeded)
			s.until(s.start(s.admin, "p", "asks", nil), flow.WaitingApproval)
			s.until(s.start(s.token("Zoë", access.Operator), "q", "calls", nil), flow.Succeeded)
		}
		for query, want := range map[string]int{
			"/runs?": 9, "/runs?called=true": 12, "/runs?project=q": 3, "/runs?workflow=quick": 3, "/runs?status=waiting_approval": 3,
			"/runs?search=CAF%C3%89": 3, "/runs?search=10%25": 1, "/runs?search=zo%C3%AB&project=p": 0, "/runs?search=zo%C3%AB": 3,
			"/requests?": 6, "/requests?project=q": 0, "/audit?type=run_started": 12, "/audit?actor=Zo%C3%AB&project=q": 6,
		} {
			seen := map[string]bool{}
			for cursor, more := "", true; more; more = cursor != "" {
				page := get[struct {
					Items []map[string]any
					Next  string
				}](s, query+"&limit=2&cursor="+cursor)
				for _, item := range page.Items {
					equal(t, seen[expr.Text(item)], false)
					seen[expr.Text(item)] = true
				}
				cursor = page.Next
			}
			if len(seen) != want {
				t.Errorf("%s has %d items, want %d", query, len(seen), want)
			}
		}
	})
}

func TestWorkflowsComeFromTheTrackedBranch(t *testing.T) {
	s := newSite(t)
	s.project("p", "workflows/gated.yaml", gated, "workflows/broken.yaml", "nodes: {a: {run: x, timout: 1s}}")
	s.git("p", "checkout", "-qb", "feature")
	s.commit("p", "workflows/gated.yaml", "nodes: {write: {run: 'true'}}", "workflows/new.yaml", quick)
	describe := func() (text string) {
		for _, w := range get[[]authoring.Workflow](s, "/projects/p/workflows") {
			text += fmt.Sprint(w.Name, " ", w.Valid, " ", w.Nodes, " ", len(w.Inputs), "; ")
		}
		return text
	}
	equal(t, describe(), "broken false 0 0; gated true 2 1; ")
	contains(t, get[authoring.Workflow](s, "/projects/p/workflows/broken").Diagnostics[0].Hint, "timeout")

	// Code from outside the branch runs under the branch's workflow, in the sandbox.
	run := s.until(s.start(s.admin, "p", "gated", api.NewRun{Ref: "feature"}), flow.WaitingApproval)
	equal(t, run.Version.Commit+" "+run.Commit, s.git("p", "rev-parse", "main")+" "+s.git("p", "rev-parse", "feature"))
	equal(t, get[[]runs.Visit](s, "/runs/"+run.ID+"/nodes/write")[0].Attempts[0].Sandboxed, true)
	run = s.until(s.start(s.admin, "p", "gated", api.NewRun{Ref: "main"}), flow.WaitingApproval)
	equal(t, get[[]runs.Visit](s, "/runs/"+run.ID+"/nodes/write")[0].Attempts[0].Sandboxed, false)

	s.want(http.StatusOK, s.admin, "PATCH /api/v1/projects/p", api.ProjectChange{Branch: "feature"})
	equal(t, describe(), "broken false 0 0; gated true 1 0; new true 1 0; ")
	s.commit("p", "project.yaml", "branch: main")
	equal(t, get[[]projects.Served](s, "/projects")[0].Branch, "main")
}

func TestAQuorumCountsPeopleAndCanLeaveOutTheStarter(t *testing.T) {
	s := newSite(t)
	s.project("p", "workflows/w.yaml", "workspace: none\nnodes: {gate: {approval: Go?, quorum: 2, self_approval: false}}")
	sam := s.token("sam", access.Operator)
	run := s.until(s.start(sam, "p", "w", nil), flow.WaitingApproval)
	equal(t, run.Summary, "Waiting for 2 people (not sam, who started it) to approve “gate”: Go?")
	contains(t, as[api.InboxItem](s.want(http.StatusOK, sam, "GET /api/v1/requests/"+run.ID, nil)).Options[0].Refusal, "sam started this run")
	approve := func(status int, token string) string {
		return s.want(status, token, "POST /api/v1/requests/"+run.Requests[0].ID+"/decision", api.Decision{Choice: flow.Approve}).body
	}
	approve(http.StatusConflict, s.token("sam", access.Admin))
	contains(t, approve(http.StatusOK, s.token("ann", access.Operator)), `"open"`)
	contains(t, approve(http.StatusConflict, s.token("ann", access.Operator)), "approved already")
	contains(t, approve(http.StatusOK, s.token("bo", access.Operator)), `"approved"`)
	contains(t, approve(http.StatusConflict, s.admin), "it was approved already")
}

func TestACallCarriesItsBarAndHidesNoCheckout(t *testing.T) {
	s := newSite(t)
	s.project("p", "workflows/outer.yaml", "workspace: none\nnodes: {call: {workflow: inner, self_approval: false}}",
		"workflows/inner.yaml", "workspace: inplace\nnodes: {risky: {run: 'true', risk: high}}")
	run := s.until(s.start(s.admin, "p", "outer", nil), flow.WaitingApproval)
	contains(t, s.want(http.StatusConflict, s.admin, "POST /api/v1/requests/"+run.ID+"/decision", api.Decision{Choice: flow.Approve}).body, "owner started this run")
	equal(t, get[[]runs.Visit](s, "/runs/"+run.ID+"/nodes/call")[0].Attempts[0].Status, flow.NodeWaiting)
	s.want(http.StatusOK, s.admin, "POST /api/v1/runs/"+run.ID+"/cancel", nil)
	equal(t, s.until(run.Requests[0].Run, flow.Cancelled).Resumable, false)
	s.git("p", "checkout", "-qb", "other")
	contains(t, s.want(http.StatusConflict, s.admin, "POST /api/v1/projects/p/workflows/outer/runs", nil).body, "not on main")
}

func TestTheExportHasDigestsInPlaceOfValues(t *testing.T) {
	s := newSite(t)
	s.project("p", "workflows/gated.yaml", gated)
	run := s.until(s.start(s.admin, "p", "gated", nil), flow.WaitingApproval)
	s.want(http.StatusOK, s.admin, "POST /api/v1/requests/"+run.ID+"/decision", api.Decision{Choice: flow.Approve, Comment: "Read it."})
	s.until(run.ID, flow.Succeeded)
	digest := fmt.Sprintf("%x", sha256.Sum256([]byte(`{"word":"hunter2"}`)))
	contains(t, s.want(http.StatusOK, s.admin, "GET /api/v1/audit/export", nil).body,
		"!hunter2", `"inputs_digest":"`+digest, `"outputs_digest":"`+digest, "Read it.", run.Requests[0].Digest, "token_created", "project_added")
	contains(t, s.want(http.StatusOK, s.admin, "GET /metrics", nil).body, `sluice_steps_total{outcome="success"} 1`, `operation="decide"`)
}

const winding = `
inputs: {deep: {type: boolean, default: false}}
nodes:
  fix: {run: echo "$SLUICE_IDEMPOTENCY_KEY" >> rounds; printf 'héllo'}
  side: {wait: 0s}
  test:
    needs: [fix, side]
    check: test "$(wc -l < rounds)" -gt 1
    transitions: [{on: failure, to: fix, max: 3}, {when: inputs.deep, to: audit}]
  audit: {run: x}
  notes: {needs: test, if: len(change.files) > 5, run: x}
  ship: {needs: notes, run: x, tags: deploy}`

func TestARunExplainsItself(t *testing.T) {
	s := newSite(t)
	s.project("p", "workflows/w.yaml", winding, "policies/p.yaml", `rules: [{name: freeze, when: '"deploy" in step.tags && !inputs.deep', then: deny, reason: Not now.}]`)
	run := s.until(s.start(s.admin, "p", "w", nil), flow.Rejected)
	at := "/runs/" + run.ID
	equal(t, run.Summary, "Stopped at ship: denied by freeze: Not now.")
	equal(t, fmt.Sprint(run.Edges), "map[fix>test:{true 0} notes>ship:{true 0} side>test:{true 0} test>audit#2:{false 0} test>fix#1:{true 1} test>notes:{true 0}]")
	equal(t, len(get[templates.Graph](s, at+"/graph").Edges), len(run.Edges))
	why := func(node string) (text string) {
		for _, visit := range get[[]runs.Visit](s, at+"/nodes/"+node) {
			for _, why := range visit.Why {
				text += fmt.Sprint(why.Text, " ", why.Expression, " ", expr.Text(why.Saw), "\n")
			}
		}
		return text
	}
	contains(t, why("fix"), "It was started again: test looped back to fix.")
	contains(t, why("test"), "round 1 of 3")
	contains(t, why("audit"), `inputs.deep {"inputs.deep":false}`)
	contains(t, why("notes"), `its condition was false. len(change.files) > 5 {"change.files":["rounds"]}`)
	contains(t, why("ship"), `Policy denied it: Not now. "deploy" in step.tags && !inputs.deep {"inputs.deep":false,"step.tags":["deploy"]}`)

	var critical []string
	for _, span := range get[[]runs.Span](s, at+"/timeline") {
		if span.Critical {
			critical = append(critical, fmt.Sprint(span.Node, span.Visit))
		}
	}
	equal(t, strings.Join(critical, " "), "fix1 test1 fix2 test2 ship1")

	second := get[[]runs.Visit](s, at+"/nodes/fix")[1].Attempts[0]
	contains(t, get[diffs.Diff](s, fmt.Sprint(at, "/diff?step=", second.Step)).Patch, "\n "+run.ID+"-fix-1\n+"+run.ID+"-fix-2")
	equal(t, get[diffs.Diff](s, at+"/diff?bytes=9").Truncated, true)
	log := s.want(http.StatusOK, s.admin, fmt.Sprint("GET /api/v1", at, "/steps/", second.Step, "/log?offset=-3&length=2"), nil)
	equal(t, log.body+log.header.Get("Log-Size"), "ll6")

	// The run can be shown after any one event, and after the last it is the run as it stands.
	for seq := 1; seq <= run.Seq; seq++ {
		equal(t, get[runs.Run](s, fmt.Sprint(at, "?at=", seq)).Seq, seq)
		get[[]runs.Visit](s, fmt.Sprint(at, "/nodes/test?at=", seq))
	}
	equal(t, get[runs.Run](s, fmt.Sprint(at, "?at=", second.Step)).Nodes["fix"].Status, flow.NodeRunning)
	equal(t, expr.Text(get[any](s, fmt.Sprint(at, "?at=", run.Seq))), expr.Text(get[any](s, at)))
}

func TestAWaitingRunHoldsNoGoroutineAndWakesInTime(t *testing.T) {
	s := newSite(t)
	s.project("p", "workflows/w.yaml", `
workspace: none
nodes:
  nap: {wait: 1h}
  gate: {needs: nap, approval: Go?, timeout: 1h, transitions: [{on: timeout, to: late}]}
  late: {run: "true", transitions: [{to: done}]}
  done: {end: succeeded}`)
	id := s.start(s.admin, "p", "w", nil)
	for _, next := range []flow.RunStatus{flow.WaitingApproval, flow.Succeeded} {
		for driven, parked := s.Engine.Runner.Load(); driven != 0 || parked != 1; driven, parked = s.Engine.Runner.Load() {
			get[runs.RunCursor](s, "/runs/"+id+"/pulse")
		}
		s.later(time.Hour)
		s.until(id, next)
	}
}

func TestPauseResumeAndCancel(t *testing.T) {
	s := newSite(t)
	s.project("p", "workflows/w.yaml", "workspace: none\nnodes: {nap: {wait: 1h}}")
	id := s.start(s.admin, "p", "w", nil)
	s.until(id, flow.Running)
	act := func(verb string) string {
		return as[runs.Run](s.want(http.StatusOK, s.admin, "POST /api/v1/runs/"+id+"/"+verb, nil)).Summary
	}
	contains(t, act("pause"), "Paused")
	equal(t, len(must(s.Engine.Runner.ResumeInterrupted(t.Context()))), 0)
	contains(t, act("resume"), "Waiting for the time to pass at nap")
	equal(t, act("cancel"), "The run was cancelled by owner.")
	s.want(http.StatusConflict, s.admin, "POST /api/v1/runs/"+id+"/resume", nil)
}
