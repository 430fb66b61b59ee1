package server

import (
	"encoding/json"
	"testing"

	"sluice/engine/auth/access"
	"sluice/engine/environments"
	"sluice/engine/flow"
)

func TestAnAgentReadsWhatIsDeployedWhere(t *testing.T) {
	s := newSite(t)
	s.project("theirs", "project.yaml", "environments: {staging: {}}")
	s.project("p", "project.yaml", "environments: {staging: {}, production: {after: staging}}", "workflows/release.yaml", `nodes:
  build: {run: echo bytes > app, artifacts: app}
  staging: {needs: build, consumes: build, environment: staging, run: "true"}
  accept: {needs: staging, approval: Ship it?}
  production: {needs: accept, consumes: build, environment: production, run: "true"}`)
	viewer := s.agent(access.Viewer, "p")
	contains(t, viewer.use("list_environments", nil), `"current":null,"name":"staging","status":"empty"`)
	contains(t, viewer.use("compare_environments", args{"environment": "production"}), "error: nothing has been deployed to production")

	first := s.start(s.admin, "p", "release", nil)
	s.until(first, flow.WaitingApproval)
	s.approve(first)
	s.until(first, flow.Succeeded)
	s.commit("p", "note", "A second commit")
	second := s.start(s.admin, "p", "release", nil)
	s.until(second, flow.WaitingApproval)

	var list struct{ Environments []environments.Environment }
	must(0, json.Unmarshal([]byte(viewer.use("list_environments", nil)), &list))
	staging := list.Environments[0].Current
	production := list.Environments[1].Current
	equal(t, staging.Run, second)
	equal(t, production.Run, first)
	equal(t, len(production.ApprovedBy), 1)
	equal(t, production.Artifacts[0].Path, "app")

	newest := viewer.use("list_deployments", args{"environment": "staging", "limit": 1})
	contains(t, newest, second, "!"+first, `"next":"`+staging.Deployment+`"`)
	contains(t, viewer.use("list_deployments", args{"environment": "staging", "cursor": staging.Deployment}), first, "!"+second)
	contains(t, viewer.use("compare_environments", args{"environment": "production"}), `"count":1,"name":"staging"`, `"subject":"change"`)
	contains(t, viewer.use("compare_environments", args{"environment": "staging", "other": "production"}), `"count":0,"name":"production"`)

	contains(t, viewer.use("list_deployments", args{"environment": "prod"}), "error: ", "production")
	contains(t, viewer.use("list_deployments", args{"environment": "staging", "limit": 201}), "error: the limit must be")
	for _, tool := range []string{"list_deployments", "compare_environments"} {
		contains(t, viewer.use(tool, args{"project": "theirs", "environment": "staging"}), "error: there is no project")
	}
	contains(t, viewer.use("list_environments", args{"project": "theirs"}), "error: there is no project")
}
