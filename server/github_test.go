package server

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"sluice/engine/flow"
	"sluice/engine/projects"
	"sluice/engine/sandbox"
	"sluice/server/api"
)

// A merge queue requires, on a commit of its own, the same status as it did on the pull request.
func TestGitHubsMergeQueueGetsThePullRequestsStatus(t *testing.T) {
	if err := sandbox.Check(false); err != nil {
		t.Skip("SKIPPED: ", err)
	}
	s := newSite(t, polling(50*time.Millisecond))
	var pulls, queue atomic.Value
	pulls.Store("[]")
	queue.Store("[]")
	statuses := make(chan string, 100)
	routes := http.NewServeMux()
	routes.HandleFunc("GET /api/v3/repos/a/b/pulls", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, pulls.Load()) })
	routes.HandleFunc("GET /api/v3/repos/a/b/git/matching-refs/heads/gh-readonly-queue", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, queue.Load())
	})
	routes.HandleFunc("POST /api/v3/repos/a/b/statuses/{commit}", func(w http.ResponseWriter, r *http.Request) {
		var status struct{ State, Context string }
		must(0, json.NewDecoder(r.Body).Decode(&status))
		if status.State != "pending" {
			statuses <- r.PathValue("commit") + " " + status.Context + " " + status.State
		}
		fmt.Fprint(w, "{}")
	})
	routes.Handle("/a/b.git/", &cgi.Handler{
		Path: must(exec.LookPath("sh")), Args: []string{"-c", "ulimit -Sm unlimited; exec git http-backend"},
		Env: []string{"GIT_PROJECT_ROOT=" + s.dir, "GIT_HTTP_EXPORT_ALL=1"},
	})
	gitHub := httptest.NewServer(routes)
	t.Cleanup(gitHub.Close)
	nextStatus := func() string {
		select {
		case status := <-statuses:
			return status
		case <-time.After(time.Minute):
			return "none"
		}
	}

	// The checkout on the forge has the branches. The server's own has never seen them.
	s.commit("other", "project.yaml", "forge: {kind: github, url: "+gitHub.URL+", repository: a/b, token: FORGE}",
		"workflows/ci.yaml", "on: {pull_request: {branches: main}}\nnodes: {a: {check: test ! -e ahead}}")
	s.git(".", "clone", "-q", "other", "p")
	const entry = "gh-readonly-queue/main/pr-7-0123abc"
	s.git("other", "checkout", "-qb", "feature")
	head := s.change("other", "file", "changed")
	s.git("other", "checkout", "-qb", entry)
	queued := s.change("other", "ahead", "from the pull request ahead of it")
	s.git(".", "clone", "-q", "--bare", "other", "a/b.git")
	s.git("a/b.git", "update-ref", "refs/pull/7/head", head)
	s.want(http.StatusCreated, s.admin, "POST /api/v1/projects", projects.AddRequest{HostAccess: true, Path: filepath.Join(s.dir, "p")})
	s.want(http.StatusNoContent, s.admin, "PUT /api/v1/projects/p/secrets/FORGE", api.SecretValue{Value: "the-forges-token"})

	pulls.Store(fmt.Sprintf(`[{"number": 7, "state": "open", "updated_at": %q, "head": {"ref": "feature", "sha": %q, "repo": {"id": 1}},
		"base": {"ref": "main", "repo": {"id": 1}}}]`, time.Now().Format(time.RFC3339), head))
	equal(t, nextStatus(), head+" sluice/ci (pull request to main) success")

	queue.Store(fmt.Sprintf(`[{"ref": "refs/heads/%s", "object": {"sha": %q}}]`, entry, queued))
	equal(t, nextStatus(), queued+" sluice/ci (pull request to main) failure")
	past := s.pushes("ci", "#7:succeeded #7 in the merge queue:failed")
	equal(t, s.until(past[0].Run, flow.Failed).Branch, "pull/7")
}
