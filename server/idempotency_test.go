package server

import (
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"sluice/engine/auth/access"
	"sluice/engine/flow"
	"sluice/engine/idempotency"
	"sluice/engine/projects"
	"sluice/engine/runs"
	"sluice/engine/store/storetest"
	"sluice/engine/triggers"
)

// thrice sends one request three times at once, and returns the answer that all of them must get.
func (s *site) thrice(status int, line string, body any, key string) answer {
	s.t.Helper()
	answers := make([]answer, 3)
	var all sync.WaitGroup
	for i := range answers {
		all.Go(func() { answers[i] = s.call(s.admin, line, body, KeyHeader, key) })
	}
	all.Wait()
	for _, got := range answers {
		equal(s.t, got.status, status)
		equal(s.t, as[struct{ ID string }](got), as[struct{ ID string }](answers[0]))
	}
	return answers[0]
}

func TestARequestWithAKeyTakesEffectOnce(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, database string) {
		s := newSite(t, onDatabase(database))
		s.project("p", "workflows/ci.yaml", "nodes: {deploy: {run: 'false'}}", "workflows/tick.yaml", scheduled("cron: '@every 1h'", passing),
			"workflows/gates.yaml", "nodes: {first: {approval: 'One?'}, second: {needs: first, approval: 'Two?'}}")
		failed := s.until(s.start(s.admin, "p", "ci", nil), flow.Failed).ID

		snapshots := get[[]runs.Snapshot](s, "/runs/"+failed+"/snapshots")
		rewind := "POST /api/v1/runs/" + failed + "/rewind"
		s.thrice(http.StatusCreated, rewind, args{"snapshot": snapshots[0].ID}, "rewind")
		contains(t, s.want(http.StatusConflict, s.admin, rewind, args{"snapshot": snapshots[1].ID, "key": "rewind"}).body, "same snapshot")
		s.want(http.StatusConflict, s.admin, "POST /api/v1/projects/p/workflows/ci/runs", args{"key": "rewind"})
		s.want(http.StatusBadRequest, s.admin, rewind, args{"snapshot": snapshots[0].ID, "key": "on/goal/1"})
		schedule := get[[]triggers.Schedule](s, "/projects/p/schedules")[0].ID
		s.thrice(http.StatusCreated, "POST /api/v1/projects/p/workflows/tick/schedules/"+schedule+"/runs", nil, "tick")
		s.thrice(http.StatusCreated, "POST /api/v1/projects/p/draft/runs?file="+ciFile, args{"version": s.tab(s.admin, ciFile).view.Version}, "draft")
		equal(t, len(s.runs()), 4)

		// The run fails again, and the repeated resume does not deploy a third time.
		resume := "POST /api/v1/runs/" + failed + "/resume"
		s.want(http.StatusOK, s.admin, resume, nil, KeyHeader, "resume")
		ended := s.until(failed, flow.Failed)
		s.want(http.StatusOK, s.admin, resume, nil, KeyHeader, "resume")
		equal(t, get[runs.Run](s, "/runs/"+failed).Seq, ended.Seq)

		// A repeated decision that names only the run does not pass its next gate.
		gated := s.until(s.start(s.admin, "p", "gates", nil), flow.WaitingApproval).ID
		s.thrice(http.StatusOK, "POST /api/v1/requests/"+gated+"/decision", args{"choice": "approve"}, "decision")
		equal(t, s.until(gated, flow.WaitingApproval).Requests[0].Node, "second")

		// A new token comes back to its maker alone.
		before := len(get[[]access.Credential](s, "/tokens"))
		token := as[access.Credential](s.thrice(http.StatusCreated, "POST /api/v1/tokens", args{"role": "admin"}, "token"))
		equal(t, len(get[[]access.Credential](s, "/tokens")), before+1)
		contains(t, s.want(http.StatusConflict, s.admin, "POST /api/v1/tokens", args{"role": "viewer"}, KeyHeader, "token").body, "another request")
		contains(t, s.want(http.StatusCreated, token.Secret, "POST /api/v1/tokens", args{"role": "admin"}, KeyHeader, "token").body, "!"+token.Secret)

		// A request that was refused leaves its key free.
		add := projects.AddRequest{Path: filepath.Join(s.dir, "q")}
		equal(t, s.call(s.admin, "POST /api/v1/projects", add, KeyHeader, "project").status/100, 4)
		s.commit("q", "workflows/ci.yaml", "nodes: {a: "+passing+"}")
		s.thrice(http.StatusCreated, "POST /api/v1/projects", add, "project")
	})
}

func TestARequestThatACrashCutOffIsNotCarriedOutAgain(t *testing.T) {
	s := newSite(t)
	request := idempotency.Request{Credential: s.admin, Key: "k"}
	func() {
		defer func() { _ = recover() }()
		_, _ = s.Engine.Idempotency.Do(t.Context(), request, func() ([]byte, error) { panic("killed") })
	}()
	s.later(time.Minute)
	_, err := s.Engine.Idempotency.Do(t.Context(), request, func() ([]byte, error) { return nil, errors.New("it ran again") })
	contains(t, fmt.Sprint(err), "may or may not have taken effect")
}
