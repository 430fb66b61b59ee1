package server

import (
	"net/http"
	"testing"

	"sluice/engine/auth/access"
	"sluice/engine/flow"
	"sluice/server/api"
)

func TestABadgeIsPrivateUntilItsProjectSaysOtherwise(t *testing.T) {
	s := newSite(t)
	const workflow = `{inputs: {code: {default: "0"}}, nodes: {a: {run: 'exit "$INPUT_CODE"'}}}`
	s.project("p", "workflows/w.yaml", workflow)
	s.project("other", "workflows/w.yaml", workflow)
	badge := func(token, project, workflow string) answer {
		return s.call(token, "GET /api/v1/projects/"+project+"/workflows/"+workflow+"/badge.svg", nil)
	}
	for token, status := range map[string]int{"": http.StatusUnauthorized, s.token("vic", access.Viewer, "other"): http.StatusNotFound} {
		private, missing := badge(token, "p", "w"), badge(token, "none", "w")
		equal(t, private.status, status)
		equal(t, missing.status, status)
		equal(t, private.body, missing.body)
	}
	equal(t, badge(s.admin, "p", "none").status, http.StatusNotFound)
	contains(t, badge(s.admin, "p", "w").body, "w: no status")
	s.until(s.start(s.admin, "p", "w", api.NewRun{Inputs: map[string]any{"code": "1"}}), flow.Failed)
	contains(t, badge(s.admin, "p", "w").body, "w: failing")

	// Runs of another branch say nothing about the tracked one, however many there are.
	s.git("p", "branch", "side")
	for range 11 {
		s.until(s.start(s.admin, "p", "w", api.NewRun{Ref: "side"}), flow.Succeeded)
	}
	contains(t, badge(s.admin, "p", "w").body, "w: failing")
	s.git("p", "tag", "v1")
	s.until(s.start(s.admin, "p", "w", api.NewRun{Ref: "v1"}), flow.Succeeded)
	contains(t, badge(s.admin, "p", "w").body, "w: passing")

	untilStrangersGet := func(status int) {
		await(s, "/session", func(api.Session) bool { return badge("", "p", "w").status == status })
	}
	s.commit("p", "project.yaml", "public_badges: true")
	untilStrangersGet(http.StatusOK)
	shown := badge("", "p", "w")
	contains(t, shown.body+shown.header.Get("Content-Type")+shown.header.Get("Cross-Origin-Resource-Policy"), "w: passing", "image/svg+xml", "cross-origin")
	equal(t, badge("", "p", "none").status, http.StatusUnauthorized)
	equal(t, badge("", "other", "w").status, http.StatusUnauthorized)
	s.commit("p", "project.yaml", "public_badges: false")
	untilStrangersGet(http.StatusUnauthorized)
}
