package server

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"sluice/engine/auth"
	"sluice/engine/auth/access"
	"sluice/engine/flow"
	"sluice/engine/projects"
	"sluice/engine/runs"
	"sluice/engine/triggers"
	"sluice/server/api"
)

const gated = `
inputs: {word: {default: hunter2}}
nodes:
  write: {run: echo "$INPUT_WORD" | tee kept file, artifacts: kept}
  gate: {needs: write, approval: "Ship ${{ inputs.word }}?"}
outputs: {word: "${{ inputs.word }}"}`

var public = []string{
	"GET /healthz", "GET /api/v1/openapi.json", "GET /api/v1/session", "POST /api/v1/session", "DELETE /api/v1/session",
	"GET /api/v1/session/link", "GET /api/v1/session/oidc", "GET /api/v1/session/oidc/callback", "POST /api/v1/chat/:service",
	"POST /api/v1/projects/:project/push", "POST /api/v1/projects/:project/workflows/:workflow/webhook",
	"POST /api/v1/callbacks/:callback", "GET /api/v1/projects/:project/workflows/:workflow/badge.svg",
}

// reachesTheHost reports whether a route can give a project more of the server's machine.
func reachesTheHost(route string) bool {
	return strings.HasSuffix(route, "/host-access") || strings.HasSuffix(route, "/folder")
}

// leastRole is written apart from openapi.yaml, so that a slip in either shows.
func leastRole(method, route string) access.Role {
	switch isRead := method == http.MethodGet; {
	case strings.Contains(route, "/tokens"), reachesTheHost(route), !isRead && (route == "/api/v1/projects" || route == "/api/v1/projects/:project"):
		return access.Admin
	case route == "/api/v1/fleet/limits":
		return access.Admin
	case strings.Contains(route, "/secrets/"), strings.HasSuffix(route, "/gc"), strings.HasSuffix(route, "/credential"), strings.HasSuffix(route, "/push-secret"):
		return access.Admin
	case strings.Contains(route, "/draft/"), strings.HasSuffix(route, "/secrets"), strings.HasSuffix(route, "/bundle"):
		return access.Editor
	case isRead && !strings.HasSuffix(route, "/doctor"), route == MCPPath:
		return access.Viewer
	default:
		return access.Operator
	}
}

func TestNoRouteServesAnAnonymousCallerOrALesserRole(t *testing.T) {
	s := newSite(t)
	s.project("ours", "workflows/gated.yaml", gated+"\non: {schedule: [{cron: '@yearly'}]}", "project.yaml", "environments: {staging: {}}")
	schedule := get[[]triggers.Schedule](s, "/projects/ours/schedules")[0].ID
	s.project("theirs", "workflows/gated.yaml", gated)
	run := s.until(s.start(s.admin, "ours", "gated", nil), flow.WaitingApproval)
	victim := must(s.Engine.Auth.CreateToken(t.Context(), owner, auth.TokenRequest{Role: access.Viewer, Projects: []string{"ours"}}))
	goal := s.addGoal("ours", `"title": "Of ours", "workflow": "gated", "backlog": true`)
	names := strings.NewReplacer(":goal", goal, ":project", "ours", ":workflow", "gated", ":run", run.ID, ":request", run.Requests[0].ID, ":node", "write",
		":step", fmt.Sprint(run.Nodes["write"].Artifacts[0].Step), ":kind", "policy", ":secret", "KEY", ":channel", "none", ":schedule", schedule, ":environment", "staging", ":token", victim.ID)
	tokens := map[access.Role]string{}
	for _, role := range access.Role("").Choices() {
		tokens[access.Role(role)] = s.token("insider", access.Role(role), "ours")
	}
	outsider := s.token("outsider", access.Admin, "theirs")
	agent := must(s.Engine.Auth.CreateToken(t.Context(), owner, auth.TokenRequest{Role: access.Admin, OnlyMCP: true})).Secret
	s.want(http.StatusForbidden, "", "POST /api/v1/session", api.SignIn{Token: agent})
	var routes []string
	for _, route := range s.app.GetRoutes(true) {
		if line := route.Method + " " + route.Path; route.Method != http.MethodHead && !slices.Contains(routes, line) && !slices.Contains(public, line) {
			routes = append(routes, line)
		}
	}
	equal(t, len(routes)+len(public), len(s.spec.operations))
	for _, line := range routes {
		method, route, _ := strings.Cut(line, " ")
		path, least := names.Replace(route), leastRole(method, route)
		path += map[string]string{"artifact": "?path=kept", "timetable": "?cron=@daily", "backfill": "?from=2026-01-01&to=2026-01-02"}[filepath.Base(path)]
		if strings.Contains(path, "/draft/") || strings.Contains(path, "/history") {
			path += "?file=.sluice/workflows/gated.yaml" + map[string]string{"socket": "&client=c", "change": "&commit=" + run.Commit}[filepath.Base(path)]
		}
		try := func(token, method string) (int, string) {
			if strings.HasSuffix(route, "/socket") && method == http.MethodGet {
				_, status := s.dial(token, path, nil)
				return status, ""
			}
			got := s.call(token, method+" "+path, nil)
			return got.status, got.body
		}
		refuses := func(who, token, method string, allowed ...int) {
			if status, body := try(token, method); !slices.Contains(allowed, status) {
				t.Errorf("%s %s answers %s with %d: %.200s", method, route, who, status, body)
			}
		}
		refuses("nobody", "", method, http.StatusUnauthorized)
		if route != MCPPath {
			refuses("an agent", agent, method, http.StatusForbidden)
		}
		if method == http.MethodGet {
			refuses("nobody", "", http.MethodHead, http.StatusUnauthorized)
		}
		for role, token := range tokens {
			switch {
			case !role.Includes(least) || route == "/metrics" || strings.Contains(route, "/fleet/") || line == "POST /api/v1/projects" || reachesTheHost(route):
				refuses(string(role), token, method, http.StatusForbidden)
			case strings.HasSuffix(route, "/:environment/diff"):
				refuses(string(role), token, method, http.StatusConflict) // Nothing has been deployed.
			case method == http.MethodGet:
				refuses(string(role), token, method, http.StatusOK, http.StatusSwitchingProtocols)
			}
		}
		// A route that takes a role in every project refuses before it looks for the project.
		if reachesTheHost(route) {
			refuses("another project's admin", outsider, method, http.StatusForbidden)
		} else if strings.Contains(route, ":") && !strings.Contains(route, "/schemas/") {
			refuses("another project's admin", outsider, method, http.StatusNotFound)
		} else if _, body := try(outsider, method); method == http.MethodGet {
			contains(t, body, "!ours", "!"+run.ID, "!insider")
		}
	}
	equal(t, get[runs.Run](s, "/runs/"+run.ID).Seq, run.Seq)
	s.want(http.StatusNotFound, s.admin, "GET /api/v1/runs/"+run.ID+"/steps/1/log", nil)
	s.want(http.StatusBadRequest, s.admin, "POST /api/v1/requests/"+run.ID+"/decision", api.Decision{Choice: "maybe"})
	s.want(http.StatusNotFound, outsider, "GET /api/v1/requests?run="+run.ID, nil)
	s.want(http.StatusNotFound, outsider, "GET /api/v1/runs?project=ours", nil)
	for _, batch := range []string{"cancel", "change"} {
		body := `{"goals": ["` + goal + `"]` + map[string]string{"change": `, "to": "todo"`}[batch] + "}"
		contains(t, s.want(http.StatusOK, outsider, "POST /api/v1/goal-batches/"+batch, body).body, "there is no goal", "!backlog")
	}
	s.want(http.StatusNotFound, outsider, "POST /api/v1/tokens", auth.TokenRequest{Role: access.Viewer, Projects: []string{"ours"}})
	s.want(http.StatusForbidden, outsider, "POST /api/v1/tokens", auth.TokenRequest{Role: access.Viewer})
	s.want(http.StatusCreated, outsider, "POST /api/v1/tokens", auth.TokenRequest{Role: access.Viewer, Projects: []string{"theirs"}})
}

func TestARoleHoldsInItsOwnProjectOnly(t *testing.T) {
	s := newSite(t)
	s.project("ours", "workflows/gated.yaml", gated)
	s.project("theirs", "workflows/gated.yaml", gated)
	session := must(s.Engine.Auth.CreateSession(t.Context(), access.Caller{Person: "mixed", Grants: access.Grants{"*": access.Viewer, "ours": access.Operator}}))
	cookie := s.cookieName(sessionCookie) + "=" + session.Secret
	s.want(http.StatusCreated, "", "POST /api/v1/projects/ours/workflows/gated/runs", nil, "Cookie", cookie)
	s.want(http.StatusForbidden, "", "POST /api/v1/projects/theirs/workflows/gated/runs", nil, "Cookie", cookie)

	// Once a project is removed, its runs are private to the machine, and its name gives nobody a role.
	id, scoped, everywhere := s.start(s.admin, "theirs", "gated", nil), s.token("a", access.Admin, "theirs"), s.token("b", access.Editor)
	s.want(http.StatusNoContent, scoped, "DELETE /api/v1/projects/theirs", nil)
	s.want(http.StatusNotFound, everywhere, "GET /api/v1/runs/"+id, nil)
	contains(t, s.want(http.StatusOK, everywhere, "GET /api/v1/runs", nil).body, "!"+id)
	s.want(http.StatusOK, s.admin, "GET /api/v1/runs/"+id, nil)
	s.want(http.StatusCreated, s.admin, "POST /api/v1/projects", projects.AddRequest{Path: filepath.Join(s.dir, "theirs")})
	s.want(http.StatusUnauthorized, scoped, "GET /api/v1/runs", nil)
}

func TestOtherSitesAreKeptOut(t *testing.T) {
	s := newSite(t)
	for _, path := range []string{"/", "/healthz", "/api/v1/runs"} {
		s.want(http.StatusForbidden, s.admin, "GET "+path, nil, "Host", "rebound.example:7420")
		s.want(http.StatusForbidden, s.admin, "GET "+path, nil, "Host", "rebound.example", "X-Forwarded-Host", "localhost")
		s.want(http.StatusOK, s.admin, "GET "+path, nil, "Host", "localhost:1", "Origin", "http://localhost:1")
	}
	for _, origin := range []string{"https://other.example", "null", "http://127.0.0.1:1"} {
		s.want(http.StatusForbidden, s.admin, "POST /api/v1/tokens", auth.TokenRequest{Role: access.Admin}, "Origin", origin)
		s.want(http.StatusForbidden, "", "POST /api/v1/session", api.SignIn{Token: s.admin}, "Origin", origin)
		_, status := s.dial(s.admin, "/api/v1/socket", http.Header{"Origin": {origin}})
		equal(t, status, http.StatusForbidden)
	}
	s.want(http.StatusForbidden, s.admin, "POST /api/v1/tokens", auth.TokenRequest{Role: access.Admin}, "Sec-Fetch-Site", "same-site")
	first, second := s.want(http.StatusOK, "", "GET /runs/abc", nil), s.want(http.StatusOK, "", "GET /", nil)
	policy := first.header.Get("Content-Security-Policy")
	contains(t, policy, "default-src 'none'", "script-src 'self';", "frame-ancestors 'none'", "!unsafe")
	nonce := strings.TrimSuffix(policy[strings.Index(policy, "'nonce-")+len("'nonce-"):], "'")
	contains(t, first.body, nonce)
	contains(t, second.body, "!"+nonce)
}

func TestAMissingBranchOrFolderIsNamedAsSuch(t *testing.T) {
	s := newSite(t)
	s.project("p", "workflows/gated.yaml", gated)
	contains(t, s.want(http.StatusConflict, s.admin, "PATCH /api/v1/projects/p", `{"branch": "nope"}`).body, "no branch", "!cannot be read", "!sluice projects")
	must(0, os.RemoveAll(filepath.Join(s.dir, "p")))
	await(s, "/projects", func(projects []projects.Served) bool { return strings.Contains(projects[0].Problem, "is gone") })
}

func TestBadRequestsAreRefusedInOneShape(t *testing.T) {
	s := newSite(t)
	s.project("p", "workflows/gated.yaml", gated)
	closed := httptest.NewServer(nil)
	closed.Close()
	const start = "POST /api/v1/projects/p/workflows/gated/runs"
	for _, c := range []struct {
		line, body string
		code       api.ErrorCode
		cause      string
	}{
		{start, `{"inputs": {"wrd": 1}}`, "bad_request", `did you mean "word"`},
		{start, `{"input": {}}`, "bad_request", `unknown field "input"`},
		{start, `{} {}`, "bad_request", "follows"},
		{start, `{}}`, "bad_request", "follows"},
		{start, `{"mode": "fast"}`, "bad_request", "no mode"},
		{start, `{"mode": "autonomous"}`, "forbidden", "tightened"},
		{start, `{"ref": "--upload-pack=x"}`, "bad_request", "not a branch"},
		{start, `{"meta": "a\u0000b"}`, "bad_request", "not UTF-8"},
		{start, strings.Repeat("[", 100_000), "bad_request", "JSON"},
		{start, `{"ref": 1}`, "bad_request", "ref must be text"},
		{"POST /api/v1/projects/p/goals", `{"priority": 1.5}`, "bad_request", "priority must be a whole number"},
		{"PUT /api/v1/fleet/limits", `{"most": 1e+30}`, "bad_request", "most is out of range"},
		{"POST /api/v1/projects", `{"path": "` + filepath.Join(s.dir, "p/.git/HEAD") + `"}`, "bad_request", "has no folder"},
		{"POST /api/v1/projects", `{"path": "` + filepath.Join(s.dir, "p/.git") + `"}`, "bad_request", "give its URL"},
		{"POST /api/v1/projects", `{"path": "file://` + filepath.Join(s.dir, "nope") + `"}`, "refused", "there is no git repository at that address"},
		{"POST /api/v1/projects", `{"path": "` + closed.URL + `/shop.git"}`, "refused", "no server answers at that host and port"},
		{"POST /api/v1/projects", `{"path": "relative"}`, "bad_request", "absolute"},
		{"POST /api/v1/projects", `{"path": "` + filepath.Join(s.dir, "p") + `"}`, "refused", "already"},
		{"PATCH /api/v1/projects/p", `{"branch": "nope"}`, "refused", "no branch"},
		{"POST /api/v1/tokens", `{"role": "root"}`, "bad_request", "no role"},
		{"POST /api/v1/tokens", `{"role": "viewer", "person": "group:dba"}`, "bad_request", "not a valid name"},
		{"GET /api/v1/runs?limt=1", "", "bad_request", `did you mean "limit"`},
		{"GET /api/v1/runs?limit=501", "", "bad_request", "500"},
		{"GET /api/v1/runs?limit=x", "", "bad_request", "limit"},
		{"GET /api/v1/runs?status=done", "", "bad_request", "no status"},
		{"GET /api/v1/runs?cursor=x", "", "bad_request", "cursor"},
		{"GET /api/v1/runs?search=%00", "", "bad_request", "UTF-8"},
		{"GET /api/v1/audit?type=signin", "", "bad_request", "signed_in"},
		{"GET /api/v1/runs/ffff", "", "not_found", "no run"},
		{"GET /api/v1/nothing", "", "not_found", "no such operation"},
		{"PUT /api/v1/runs", "", "not_found", "no such operation"},
	} {
		problem := as[api.Error](s.call(s.admin, c.line, c.body))
		equal(t, problem.Code, c.code)
		contains(t, problem.Error, c.cause)
	}
	equal(t, len(get[api.RunPage](s, "/runs").Items), 0)
}

// The body is never sent: the server hangs up with its answer, and a client that is still writing may not get to read that.
func TestABodyPastTheLimitIsRefusedByItsLength(t *testing.T) {
	s := newSite(t)
	connection := must(new(net.Dialer).DialContext(t.Context(), "tcp", strings.TrimPrefix(s.URL(), "http://")))
	defer connection.Close()
	must(fmt.Fprintf(connection, "POST /api/v1/projects HTTP/1.1\r\nHost: %s\r\nAuthorization: Bearer %s\r\nContent-Length: %d\r\n\r\n", connection.RemoteAddr(), s.admin, MaxBodyBytes+1))
	response, err := http.ReadResponse(bufio.NewReader(connection), nil)
	must(0, err)
	defer response.Body.Close()
	equal(t, response.StatusCode, http.StatusRequestEntityTooLarge)
	contains(t, string(must(io.ReadAll(response.Body))), `"too_large"`, "1 MB")
}

func TestNamesStayInTheirFolder(t *testing.T) {
	s := newSite(t)
	secret := filepath.Join(s.dir, "secret.yaml")
	must(0, os.WriteFile(secret, []byte("nodes: {top-secret: {run: x}}"), 0o600))
	s.project("p", "workflows/gated.yaml", gated, "outside.yaml", gated)
	must(0, os.Symlink(secret, filepath.Join(s.dir, "p/.sluice/workflows/linked.yaml")))
	s.commit("p")
	run := s.until(s.start(s.admin, "p", "gated", nil), flow.WaitingApproval)
	kept := run.Nodes["write"].Artifacts[0]
	step := fmt.Sprintf("/api/v1/runs/%s/steps/%d", run.ID, kept.Step)
	got := s.want(http.StatusOK, s.admin, "GET "+step+"/artifact?path=kept", nil)
	contains(t, got.body+got.header.Get("Content-Disposition")+got.header.Get("Content-Security-Policy"), "hunter2", "attachment", "sandbox")
	for _, path := range []string{
		step + "/artifact?path=../../../../secret.yaml", step + "/artifact?path=" + secret, "/api/v1/runs/..%2f..%2fsluice.db/steps/1/log",
		"/api/v1/projects/p/workflows/..%2foutside", "/api/v1/projects/p/workflows/..%2foutside.yaml", "/api/v1/projects/p/validation?workflow=" + secret,
		"/api/v1/projects/..%2fp/workflows", "/assets/..%2f..%2fembed.go",
	} {
		s.want(http.StatusNotFound, s.admin, "GET "+path, nil)
	}
	contains(t, s.want(http.StatusOK, s.admin, "GET /api/v1/projects/p/workflows/linked", nil).body, "leads out of the repository", "!top-secret")
	contains(t, s.want(http.StatusUnprocessableEntity, s.admin, "POST /api/v1/projects/p/workflows/linked/runs", nil).body, "leads out of the repository")
	must(0, os.Remove(kept.File))
	must(0, os.Symlink(secret, kept.File))
	contains(t, s.call(s.admin, "GET "+step+"/artifact?path=kept", nil).body, "!top-secret")
}
