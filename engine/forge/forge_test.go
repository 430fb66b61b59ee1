package forge

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"sluice/templates"
)

// exchange is a request as the API's documentation has it, and its answer.
type exchange struct {
	request, body string
	status        int
	answer        string
	// header is one of the answer's, as "Name: value".
	header string
}

// standIn expects some exchanges, in order, and no others.
func standIn(t *testing.T, kind templates.ForgeKind, repository string, script ...exchange) Forge {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		got := strings.TrimSpace(r.Method + " " + r.RequestURI + " " + string(body))
		if len(script) == 0 || got != strings.TrimSpace(script[0].request+" "+script[0].body) {
			t.Errorf("unexpected: %s", got)
			w.WriteHeader(http.StatusTeapot)
			return
		}
		signed := map[templates.ForgeKind]bool{
			templates.GitHub: r.Header.Get("Authorization") == "Bearer the-token", templates.GitLab: r.Header.Get("Private-Token") == "the-token", templates.Gitea: r.Header.Get("Authorization") == "token the-token",
		}
		if !signed[kind] {
			t.Errorf("%s has no token", got)
		}
		next := script[0]
		script = script[1:]
		if name, value, found := strings.Cut(next.header, ": "); found {
			w.Header().Set(name, value)
		}
		w.WriteHeader(next.status)
		fmt.Fprint(w, next.answer)
	}))
	t.Cleanup(func() {
		if server.Close(); len(script) > 0 {
			t.Errorf("never sent: %s", script[0].request)
		}
	})
	host, err := New(&templates.Forge{Kind: kind, URL: server.URL + "/", Repository: repository, Token: "T"}, map[string]string{"T": "the-token"})
	if err != nil {
		t.Fatal(err)
	}
	return host
}

// expect returns a check of a call's results, in which an error is given by a part of it.
func expect(t *testing.T, want string) func(...any) {
	return func(results ...any) {
		t.Helper()
		var words []string
		for _, result := range results {
			if found, _ := result.(*PullRequest); found != nil {
				result = *found
			}
			if pull, ok := result.(PullRequest); ok {
				result = []PullRequest{pull}
			}
			pulls, isList := result.([]PullRequest)
			for _, p := range pulls {
				words = append(words, fmt.Sprintf("#%d %s %s %s→%s by %s fork=%v %s;", p.Number, p.State, p.Head, p.Branch, p.Base, p.Author, p.IsFork, p.MergeCommit))
			}
			if !isList {
				words = append(words, fmt.Sprint(result))
			}
		}
		if got := strings.Join(words, " "); !strings.Contains(got, want) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

var text = Text{"Title", "Body"}

func TestGitHub(t *testing.T) {
	const repo = "/api/v3/repos/team/shop"
	pull := func(number int, source, more string) string {
		return fmt.Sprintf(`{"number": %d, "html_url": "u", "user": {"login": "ann"}, "head": {"ref": "b", "sha": "abc", "repo": %s}, "base": {"ref": "main", "repo": {"id": 1}}, %s}`, number, source, more)
	}
	queued := func(name string) string {
		return fmt.Sprintf(`{"ref": "refs/heads/gh-readonly-queue/%s", "object": {"type": "commit", "sha": "fed"}}`, name)
	}
	const own, open = `{"id": 1}`, `"state": "open", "merged_at": null`
	merged := pull(1, own, `"state": "closed", "merged_at": "2026-01-02T03:04:05Z", "merge_commit_sha": "def"`)
	host := standIn(t, templates.GitHub, "team/shop",
		exchange{"GET " + repo + "/pulls?page=1&per_page=50&state=open", "", 200, "[" + pull(3, `{"id": 2}`, open) + "," + pull(2, "null", open) + "]", `Link: <http://127.0.0.1/pulls?page=2>; rel="next"`},
		exchange{"GET " + repo + "/pulls?page=2&per_page=50&state=open", "", 200, "[" + pull(1, own, open) + "]", ""},
		exchange{"GET " + repo + "/git/matching-refs/heads/gh-readonly-queue", "", 200, "[" + queued("main/pr-3-a1") + "," + queued("main/pr-9-a1") + "," + queued("x") + "]", ""},
		exchange{"GET " + repo + "/pulls?head=team%3Ab&page=1&per_page=50&state=all", "", 200, "[" + merged + "," + pull(0, `{"id": 2}`, open) + "]", ""},
		exchange{"GET " + repo + "/pulls/4", "", 200, pull(4, own, `"state": "closed", "merged_at": null`), ""},
		exchange{"POST " + repo + "/pulls", `{"title":"Title","head":"b","base":"main","body":"Body"}`, 201, pull(5, own, open), ""},
		exchange{"PATCH " + repo + "/pulls/5", `{"title":"Title","body":"Body"}`, 200, pull(5, own, open), ""},
		exchange{"POST " + repo + "/statuses/abc", `{"state":"error","target_url":"l","description":"? ` + strings.Repeat("é", 138) + `","context":"n"}`, 201, "{}", ""},
		exchange{"GET " + repo + "/pulls/6", "", 401, `{"message": "Bad credentials"}`, ""},
	)
	ctx := t.Context()
	expect(t, "#3 open abc b→main by ann fork=true ; #2 open abc b→main by ann fork=true ; #1 open abc b→main by ann fork=false ; "+
		"#3 open fed gh-readonly-queue/main/pr-3-a1→main by ann fork=false ; <nil>")(host.Open(ctx))
	expect(t, "#1 merged abc b→main by ann fork=false def; <nil>")(host.Find(ctx, "b", time.Time{}))
	expect(t, "#4 closed")(host.Get(ctx, 4))
	expect(t, "#5 open")(host.Create(ctx, "b", "main", text))
	expect(t, "<nil>")(host.Update(ctx, 5, text))
	expect(t, "<nil>")(host.SetStatus(ctx, "abc", Status{Name: "n", Link: "l", Verdict: Error, Description: "🎉\n" + strings.Repeat("é", 200)}))
	expect(t, "401 Bad credentials")(host.Get(ctx, 6))
	expect(t, "refs/pull/6/head https://api.github.com/ https://api.team.ghe.com/ https://example.com/api/v3/")(
		host.HeadRef(6), gitHubAPI("https://GitHub.com"), gitHubAPI("https://team.ghe.com"), gitHubAPI("https://example.com"))
}

func TestGitLab(t *testing.T) {
	const project = "/api/v4/projects/team%2Fweb%2Fshop"
	request := func(number, source int, more string) string {
		return fmt.Sprintf(`{"id": 900, "iid": %d, "web_url": "u", "author": {"username": "ann"}, "sha": "abc", "source_branch": "b", "target_branch": "main", "source_project_id": %d, "target_project_id": 1, %s}`, number, source, more)
	}
	const open = `"state": "opened"`
	host := standIn(t, templates.GitLab, "team/web/shop",
		exchange{"GET " + project + "/merge_requests?page=1&per_page=50&state=opened", "", 200, "[" + request(2, 7, open) + "]", "X-Next-Page: 2"},
		exchange{"GET " + project + "/merge_requests?page=2&per_page=50&state=opened", "", 200, "[" + request(1, 1, open) + "]", ""},
		exchange{"GET " + project + "/merge_requests?page=1&per_page=50&source_branch=b", "", 200, "[" + request(2, 7, open) + "]", ""},
		exchange{"GET " + project + "/merge_requests/3", "", 200, request(3, 1, `"state": "merged", "merge_commit_sha": null, "squash_commit_sha": "def"`), ""},
		exchange{"GET " + project + "/merge_requests/4", "", 200, request(4, 1, `"state": "locked"`), ""},
		exchange{"POST " + project + "/merge_requests", `{"title":"Title","description":"Body","source_branch":"b","target_branch":"main"}`, 201, request(5, 1, open), ""},
		exchange{"PUT " + project + "/merge_requests/5", `{"title":"Title","description":"Body"}`, 200, request(5, 1, open), ""},
	)
	ctx := t.Context()
	expect(t, "#2 open abc b→main by ann fork=true abc; #1 open abc b→main by ann fork=false abc; <nil>")(host.Open(ctx))
	expect(t, "<nil> <nil>")(host.Find(ctx, "b", time.Time{}))
	expect(t, "#3 merged abc b→main by ann fork=false def")(host.Get(ctx, 3))
	expect(t, "#4 open")(host.Get(ctx, 4))
	expect(t, "#5 open")(host.Create(ctx, "b", "main", text))
	expect(t, "<nil>")(host.Update(ctx, 5, text))
	expect(t, "refs/merge-requests/6/head")(host.HeadRef(6))
}

func TestAStatusJoinsThePipelineThatGitLabShows(t *testing.T) {
	const project, fork = "/api/v4/projects/a%2Fb", "/api/v4/projects/7"
	pipelines := func(project, answer string) exchange {
		return exchange{"GET " + project + "/pipelines?per_page=50&sha=abc", "", 200, answer, ""}
	}
	sent := func(project, answer string) exchange {
		return exchange{"GET " + project + "/repository/commits/abc/statuses?all=true&name=n&per_page=50", "", 200, answer, ""}
	}
	post := func(project, state, ref, more string, status int, answer string) exchange {
		body := fmt.Sprintf(`{"state":%q,"ref":%q,"name":"n","target_url":"l","description":"d"%s}`, state, ref, more)
		return exchange{"POST " + project + "/statuses/abc", body, status, answer, ""}
	}
	const both = `[{"id": 3, "ref": "b"}, {"id": 2, "ref": "refs/merge-requests/5/head"}, {"id": 1, "ref": "b"}]`
	request := exchange{"GET " + project + "/merge_requests/5", "", 200,
		`{"id": 900, "iid": 5, "state": "opened", "source_branch": "b", "source_project_id": 1, "target_project_id": 1}`, ""}

	for name, c := range map[string]struct {
		verdict Verdict
		branch  string
		fork    int64
		script  []exchange
		want    string
	}{
		"there is none yet": {Pending, "b", 0, []exchange{pipelines(project, "[]"), post(project, "pending", "b", "", 201, "{}")}, "<nil>"},
		"the branch's newest, where it is pending already": {Pending, "b", 0, []exchange{
			pipelines(project, `[{"id": 4, "ref": "other"}, {"id": 3, "ref": "b"}, {"id": 1, "ref": "b"}]`),
			post(project, "pending", "b", `,"pipeline_id":3`, 400, `{"message": "Cannot transition status via :enqueue from :pending"}`),
		}, "<nil>"},
		"the merge request's, and an older one that still waits": {Failure, "b", 0, []exchange{
			pipelines(project, both), request,
			sent(project, `[{"status": "pending", "pipeline_id": 1, "ref": "b"}, {"status": "success", "pipeline_id": 3, "ref": "b"}]`),
			post(project, "failed", "b", `,"pipeline_id":1`, 201, "{}"),
			post(project, "failed", "refs/merge-requests/5/head", `,"pipeline_id":2`, 201, "{}"),
		}, "<nil>"},
		"a protected branch, which the merge request is not from": {Pending, "main", 0, []exchange{
			pipelines(project, both), request, post(project, "pending", "main", "", 403, `{"message": "403 Forbidden"}`),
		}, "give the token the Maintainer role"},
		"a fork that the token may not write to": {Success, "b", 7, []exchange{
			pipelines(fork, "[]"), sent(fork, "[]"), post(fork, "success", "b", "", 403, `{"message": "403 Forbidden"}`),
			pipelines(project, `[{"id": 3, "ref": "b"}]`), sent(project, "[]"), post(project, "success", "fork-7/b", "", 201, "{}"),
		}, "<nil>"},
		"a fork that it may not read": {Pending, "b", 7, []exchange{
			{"GET " + fork + "/pipelines?per_page=50&sha=abc", "", 404, `{"message": "404 Project Not Found"}`, ""},
			pipelines(project, "[]"), post(project, "pending", "fork-7/b", "", 500, "{}"),
		}, "500"},
	} {
		t.Run(name, func(t *testing.T) {
			host := standIn(t, templates.GitLab, "a/b", c.script...)
			expect(t, c.want)(host.SetStatus(t.Context(), "abc", Status{"n", "d", "l", c.verdict, c.branch, c.fork}))
		})
	}
}

func TestDeploymentsAreReported(t *testing.T) {
	report := func(id string, verdict Verdict) Deployment {
		return Deployment{ID: id, Environment: "production", URL: "u", Commit: "abc", Status: Status{Verdict: verdict, Description: "d", Link: "l", Branch: "main"}}
	}
	ctx := t.Context()
	const hub = "POST /api/v3/repos/team/shop/deployments"
	host := standIn(t, templates.GitHub, "team/shop",
		exchange{hub, `{"ref":"abc","auto_merge":false,"required_contexts":[],"environment":"production"}`, 201, `{"id": 7}`, ""},
		exchange{hub + "/7/statuses", `{"state":"in_progress","log_url":"l","description":"d","environment_url":"u"}`, 422, `{"message": "No"}`, ""},
		exchange{hub + "/7/statuses", `{"state":"success","log_url":"l","description":"d","environment_url":"u"}`, 201, "{}", ""},
	)
	expect(t, "7 posting the deployment's status")(host.ReportDeployment(ctx, report("", Pending)))
	expect(t, "7 <nil>")(host.ReportDeployment(ctx, report("7", Success)))

	const lab = "/api/v4/projects/team%2Fshop/deployments"
	host = standIn(t, templates.GitLab, "team/shop",
		exchange{"POST " + lab, `{"environment":"production","ref":"main","sha":"abc","tag":false,"status":"running"}`, 201, `{"id": 8}`, ""},
		exchange{"PUT " + lab + "/8", `{"status":"failed"}`, 200, `{"id": 8}`, ""},
	)
	expect(t, "8 <nil>")(host.ReportDeployment(ctx, report("", Pending)))
	expect(t, "8 <nil>")(host.ReportDeployment(ctx, report("8", Failure)))

	host = standIn(t, templates.Gitea, "team/shop",
		exchange{"POST /api/v1/repos/team/shop/statuses/abc", `{"state":"success","target_url":"l","description":"d","context":"sluice/deploy/production"}`, 201, "{}", ""},
	)
	expect(t, "<nil>")(host.ReportDeployment(ctx, report("", Success)))
}

func TestNoRedirectIsFollowed(t *testing.T) {
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the redirect was followed") }))
	defer elsewhere.Close()
	for kind, path := range map[templates.ForgeKind]string{
		templates.GitHub: "/api/v3/repos/a/b/pulls/1", templates.GitLab: "/api/v4/projects/a%2Fb/merge_requests/1", templates.Gitea: "/api/v1/repos/a/b/pulls/1",
	} {
		expect(t, "the forge redirects to")(standIn(t, kind, "a/b", exchange{"GET " + path, "", 307, "", "Location: " + elsewhere.URL}).Get(t.Context(), 1))
	}
}

func TestQuotedTextCanDoNothing(t *testing.T) {
	acts := regexp.MustCompile(`(?m)(^|\W)@\w|[#!]\d|/issues/|^\s*/|(?i:\[skip ci)|[Ff]ixes SHOP-1|` + "```")
	parts := []string{"@", "ann", "#", "!", "1", "/", "close", "issues", "\n", "\r", " ", "`", "```", "\x00", "[skip ci]", " fixes SHOP-1", "é", "_", strings.Repeat("x", 99)}
	rapid.Check(t, func(t *rapid.T) {
		quoted := Quote(strings.Join(rapid.SliceOf(rapid.SampledFrom(parts)).Draw(t, "parts"), ""))
		if found := acts.FindString(strings.TrimSuffix(strings.TrimPrefix(quoted, "```text\n"), "\n```\n")); found != "" {
			t.Fatalf("%q is left in %q", found, quoted)
		}
	})
	expect(t, "GH-"+joiner+"1")(Defuse("GH-1"))
	const plain = "Mail ann@example.com about UTF-8 in src/main.go! # Done"
	expect(t, plain)(Defuse(plain))
}
