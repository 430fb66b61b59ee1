package server

import (
	"errors"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"sluice/engine/flow"
	"sluice/engine/goals/backlog"
	"sluice/engine/home"
	"sluice/engine/projects"
	"sluice/engine/runs"
	"sluice/engine/sandbox"
	"sluice/engine/store/storetest"
	"sluice/engine/triggers"
	"sluice/server/api"
)

// hosted is the project p, whose checkout is in the folder other, with a repository of its own on Gitea.
type hosted struct {
	*site
	g    *gitea
	repo string
	// Sluice reaches Gitea's API through a proxy. It refuses requests that start with refused, and loses the answer to those with lost.
	refused, lost atomic.Value
}

type giteaPull struct {
	Number             int
	Title, Body, State string
	MergeCommit        string `json:"merge_commit_sha"`
	Head               struct{ Sha string }
}

func host(s *site, shared *gitea, settings string, files ...string) *hosted {
	name, g := strings.ToLower(filepath.Base(s.t.Name())), *shared
	g.t = s.t
	h := &hosted{site: s, g: &g, repo: "/repos/ann/" + name}
	h.refused.Store("nothing")
	h.lost.Store("nothing")
	g.post("/user/repos", args{"name": name, "default_branch": "main"})
	onward := httputil.NewSingleHostReverseProxy(must(url.Parse(g.url)))
	onward.ErrorLog = log.New(s.t.Output(), "", 0)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		line := r.Method + " " + strings.TrimPrefix(r.URL.Path, "/api/v1"+h.repo)
		if strings.HasPrefix(line, h.lost.Load().(string)) {
			onward.ServeHTTP(httptest.NewRecorder(), r)
		} else if !strings.HasPrefix(line, h.refused.Load().(string)) {
			onward.ServeHTTP(w, r)
			return
		}
		w.WriteHeader(http.StatusBadGateway)
	}))
	s.t.Cleanup(proxy.Close)
	s.commit("other", append(files, "project.yaml", fmt.Sprintf("forge: {kind: gitea, url: %s, repository: ann/%s, token: FORGE}\n%s", proxy.URL, name, settings))...)
	s.git("other", "remote", "add", "origin", g.as("ann")+"/ann/"+name+".git")
	s.push("main")
	h.eventually("200", func() string { return fmt.Sprint(g.call("GET "+h.repo+"/pulls", nil).status) })
	return h
}

func (g *gitea) as(user string) string {
	return strings.Replace(g.url, "//", "//"+user+":"+g.token+"@", 1)
}

func (h *hosted) serve(path string) {
	h.want(http.StatusCreated, h.admin, "POST /api/v1/projects", projects.AddRequest{HostAccess: true, Path: path, Name: "p"})
	h.want(http.StatusNoContent, h.admin, "PUT /api/v1/projects/p/secrets/FORGE", api.SecretValue{Value: h.g.token})
	h.want(http.StatusNoContent, h.admin, "PUT /api/v1/projects/p/secrets/KEY", api.SecretValue{Value: "hunter2-hunter2"})
}

func (h *hosted) serveRemote() { h.serve(h.g.url + strings.TrimPrefix(h.repo, "/repos") + ".git") }

// eventually waits for what Gitea does in the background.
func (h *hosted) eventually(want string, read func() string) {
	h.t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(100 * time.Millisecond) {
		if got := read(); got == want {
			return
		} else if time.Now().After(deadline) {
			h.t.Fatalf("got %q, want %q", got, want)
		}
	}
}

func (h *hosted) pulls() []giteaPull {
	return as[[]giteaPull](h.g.want("GET "+h.repo+"/pulls?state=all", nil))
}

func (h *hosted) open(by *gitea, head string) {
	h.t.Helper()
	h.eventually("201", func() string {
		return fmt.Sprint(by.call("POST "+h.repo+"/pulls", args{"head": head, "base": "main", "title": head}).status)
	})
}

func (h *hosted) setState(number int, state string) {
	h.g.want(fmt.Sprintf("PATCH %s/pulls/%d", h.repo, number), args{"state": state})
}

func (h *hosted) merge(number int) {
	h.t.Helper()
	h.eventually("200", func() string {
		return fmt.Sprint(h.g.call(fmt.Sprintf("POST %s/pulls/%d/merge", h.repo, number), args{"Do": "merge", "delete_branch_after_merge": true}).status)
	})
}

// propose commits a file to a branch, which starts from main if it is new, and pushes that.
func (h *hosted) propose(remote, branch, file, text string) string {
	if h.git("other", "branch", "--list", branch) == "" {
		h.git("other", "branch", branch, "main")
	}
	h.git("other", "checkout", "-q", branch)
	defer h.git("other", "checkout", "-q", "main")
	commit := h.change("other", file, text)
	h.git("other", "push", "-q", remote, branch)
	return commit
}

type giteaStatus struct {
	ID                           int
	Status, Context, Description string
	Link                         string `json:"target_url"`
}

// statuses waits until a commit has had some verdicts under a name, and returns the last.
func (h *hosted) statuses(commit, name, want string) (last giteaStatus) {
	h.t.Helper()
	h.eventually(want, func() string {
		all := as[[]giteaStatus](h.g.want("GET "+h.repo+"/statuses/"+commit, nil))
		slices.SortFunc(all, func(a, b giteaStatus) int { return a.ID - b.ID })
		var verdicts []string
		for _, status := range all {
			if status.Context == name {
				verdicts, last = append(verdicts, status.Status), status
			}
		}
		return strings.Join(slices.Compact(verdicts), " ")
	})
	return last
}

func (h *hosted) run(id string, isReady func(runs.Run) bool) runs.Run {
	h.t.Helper()
	return await(h.site, "/runs/"+id, isReady)
}

func awaitsMerge(visit int) func(runs.Run) bool {
	return func(run runs.Run) bool { return run.Nodes["pr"].Visits == visit && !run.Nodes["pr"].Until.IsZero() }
}

func hasEnded(run runs.Run) bool { return run.Status.IsFinal() }

func TestWithGitea(t *testing.T) {
	t.Parallel()
	g := startGitea(t)
	if err := sandbox.Check(false); err != nil {
		t.Skip("SKIPPED: ", err)
	}
	for name, story := range map[string]func(*testing.T, *gitea){
		"opening": opensOnePullRequest, "updating": updatesAndOverwritesNothing, "local": proposesFromALocalRepository,
		"testing": testsTheMergeResult, "forks": asksAboutForks, "servers": startsOnceWithTwoServers, "goals": deliversGoalsInTurn,
		"receipts": verifiesWhatTheForgeMerged, "stacks": stacksTheCatalogsPullRequests,
	} {
		t.Run(name, func(t *testing.T) { story(t, g) })
	}
}

func opensOnePullRequest(t *testing.T, g *gitea) {
	h := host(newSite(t), g, `agents:
  steward: {runtime: command, command: [echo, '{"brief": "Closes #1, says @ann.\n/close\n`+"```"+`\nCloses #1"}']}
  reviewer: {runtime: command, command: [echo, '{"verdict": "accept"}']}`, "workflows/ship.yaml", `
inputs: {task: {}}
nodes:
  plan: {agent: steward, prompt: Plan it., outputs: {brief: string}}
  build: {needs: plan, run: 'echo new > file; env > env.txt'}
  test: {needs: build, check: test -f file}
  review: {needs: test, agent: reviewer, prompt: Review it., outputs: {verdict: string}}
  pr: {needs: review, pull_request: main, wait_for_merge: 7d}
outputs: {merged: '${{ nodes.pr.outputs.number }} ${{ nodes.pr.outputs.merged }} ${{ nodes.pr.outputs.merge_commit }}'}`)
	h.g.post(h.repo+"/issues", args{"title": "It stays open"})
	h.want(http.StatusCreated, h.admin, "POST /api/v1/projects", projects.AddRequest{HostAccess: true, Path: g.url + "/ann/opening.git", Name: "p"})
	inputs := args{"inputs": args{"task": "Fixes #1 for @ann"}}
	contains(t, h.want(http.StatusConflict, h.admin, "POST /api/v1/projects/p/workflows/ship/runs", inputs).body, "sluice secrets set FORGE")
	h.want(http.StatusNoContent, h.admin, "PUT /api/v1/projects/p/secrets/FORGE", api.SecretValue{Value: g.token})
	id := h.start(h.admin, "p", "ship", inputs)
	tested := h.until(id, flow.WaitingApproval)
	equal(t, fmt.Sprint(tested.Requests[0].Rule, len(h.pulls())), "mode/delivery0")

	// Gitea opens it, and its answer is lost.
	h.lost.Store("POST /pulls")
	h.approve(id)
	contains(t, h.until(id, flow.Failed).Summary, "did not open the pull request", "502")
	h.want(http.StatusOK, h.admin, "POST /api/v1/runs/"+id+"/resume", nil)
	h.run(id, func(run runs.Run) bool { return run.Status == flow.WaitingApproval })
	h.approve(id)
	waiting := h.run(id, awaitsMerge(2))
	contains(t, string(waiting.Status)+waiting.Summary, "runningWaiting for the pull request of pr to be merged")
	pulls := h.pulls()
	equal(t, len(pulls), 1)
	contains(t, strings.ReplaceAll(pulls[0].Title+pulls[0].Body, "\u2060", ""), "Fixes #1 for @ann", "brief: Closes #1, says @ann.", "`test` passed", "`review` accepted", "`owner` approved", h.URL()+"/runs/"+id)
	h.git("other", "fetch", "-q")
	equal(t, h.git("other", "rev-parse", pulls[0].Head.Sha+"^{tree}", pulls[0].Head.Sha+"^"), tested.Tree+"\n"+tested.Commit)
	contains(t, h.git("other", "show", pulls[0].Head.Sha+":env.txt"), "SLUICE_RUN", "!"+g.token)
	h.eventually("0 1", func() string { return fmt.Sprint(h.Engine.Runner.Load()) })

	// It is merged, and its time runs out, while no server is up.
	h.stop()
	h.merge(2)
	h.site = h.another(8 * 24 * time.Hour)
	equal(t, h.run(id, hasEnded).Outputs["merged"], any("2 true "+h.pulls()[0].MergeCommit))
	equal(t, as[giteaPull](h.g.want("GET "+h.repo+"/issues/1", nil)).State, "open")
	equal(t, strings.TrimSpace(h.g.want("GET "+h.repo+"/issues/1/timeline", nil).body), "null")
}

func deliversGoalsInTurn(t *testing.T, g *gitea) {
	h := host(newSite(t, polling(time.Hour)), g, "mode: autonomous", "workflows/w.yaml", `
inputs: {title: {}}
nodes:
  build: {run: 'touch "$INPUT_TITLE"'}
  pr: {needs: build, pull_request: main, wait_for_merge: 7d, goal_state: ready-merge}`)
	h.serveRemote()
	base := h.addGoal("p", `"title": "base", "workflow": "w"`)
	top := h.addGoal("p", `"title": "top", "workflow": "w", "depends_on": ["`+base+`"]`)
	h.run(h.goalIn(base, backlog.ReadyMerge).Run, awaitsMerge(1))
	equal(t, h.goal(top).State, backlog.Todo)
	contains(t, fmt.Sprint(h.goal(base).Rounds[0].PullRequests), "/ann/goals/pulls/1]")

	// No poll and no webhook tells of the merge, so only the claim's own fetch can bring it.
	h.merge(1)
	h.later(time.Minute)
	merged := h.pulls()[0].MergeCommit
	equal(t, fmt.Sprint(h.goalIn(base, backlog.Done).Rounds[0].Merged), "["+merged+"]")
	equal(t, h.run(h.goalIn(top, backlog.ReadyMerge).Run, awaitsMerge(1)).Commit, merged)

	h.setState(2, "closed")
	h.later(time.Minute)
	contains(t, h.goalIn(top, backlog.Failed).Reason, "pull request #2 was closed")
}

func updatesAndOverwritesNothing(t *testing.T, g *gitea) {
	h := host(newSite(t), g, "mode: autonomous", "workflows/round.yaml", `
nodes:
  build: {run: echo more >> file}
  pr: {needs: build, pull_request: main}`, "workflows/ship.yaml", `
nodes:
  round: {workflow: round}
  again: {needs: round, approval: Done?, transitions: [{on: rejected, to: round, max: 5}]}`, "workflows/wait.yaml", `
nodes:
  build: {run: echo more >> file}
  pr: {needs: build, pull_request: main, wait_for_merge: 1h}`,
		"workflows/leak.yaml", "nodes: {a: {run: echo aHVudGVyMi1odW50ZXIy | base64 -d > file}, pr: {needs: a, pull_request: main}}",
		"workflows/idle.yaml", "nodes: {pr: {pull_request: main, wait_for_merge: 1h}}")
	h.serveRemote()
	contains(t, h.until(h.start(h.admin, "p", "leak", nil), flow.Failed).Summary, "would commit a secret, in file")
	equal(t, h.until(h.start(h.admin, "p", "idle", nil), flow.Succeeded).Nodes["pr"].Reason, "there was nothing to deliver")
	contains(t, h.git("other", "ls-remote", "origin"), "!sluice/")

	id := h.start(h.admin, "p", "ship", nil)
	branch := "sluice/" + id + "-main"
	h.until(id, flow.WaitingApproval)
	h.decide(id, flow.Reject, "")
	h.run(id, func(run runs.Run) bool { return run.Nodes["again"].Visits == 2 })
	h.git("other", "fetch", "-q", "origin", branch+":"+branch)
	equal(t, fmt.Sprint(len(h.pulls()), h.git("other", "rev-list", "--count", "main.."+branch), h.git("other", "show", branch+":file")), "12more\nmore")
	theirs := h.propose("origin", branch, "theirs", "mine")
	h.decide(id, flow.Reject, "")
	contains(t, h.run(id, hasEnded).Summary, "has commits that are not this run's")
	contains(t, h.git("other", "ls-remote", "origin", branch), theirs)

	id = h.start(h.admin, "p", "wait", nil)
	h.run(id, awaitsMerge(1))
	h.setState(2, "closed")
	h.later(time.Minute)
	contains(t, h.run(id, hasEnded).Summary, "pull request #2 was closed")
	h.setState(2, "open")
	h.want(http.StatusOK, h.admin, "POST /api/v1/runs/"+id+"/resume", nil)
	h.run(id, awaitsMerge(2))
	h.later(time.Hour)
	contains(t, h.run(id, hasEnded).Summary, "pull request #2 was not merged within 1h")
	equal(t, len(h.pulls()), 2)
}

func proposesFromALocalRepository(t *testing.T, g *gitea) {
	h := host(newSite(t, polling(200*time.Millisecond)), g, "", "workflows/ship.yaml", "nodes: {build: {run: echo new > file}, pr: {needs: build, pull_request: main}}",
		"workflows/ci.yaml", "on: {pull_request: {}, push: {branches: main, tags: v*}}\nnodes: {a: "+passing+"}")
	h.serve(filepath.Join(h.dir, "other"))
	await(h.site, "/projects", func(all []projects.Served) bool { return all[0].InForce != "" })
	unpushed := h.change("other", "unpushed", "work")
	id := h.start(h.admin, "p", "ship", nil)
	waiting := h.until(id, flow.WaitingApproval)
	request, own := waiting.Requests[0], waiting.Repository
	equal(t, h.git("other", "--git-dir", own, "diff", "--name-only", request.Since, request.Tree), "file\nunpushed")
	h.approve(id)
	h.until(id, flow.Succeeded)
	h.statuses(h.pulls()[0].Head.Sha, "sluice/ci (pull request to main)", "pending success")
	equal(t, h.git("other", "for-each-ref", "--format=%(refname)", "refs/heads", "refs/remotes", "refs/sluice/fetching"), "refs/heads/main\nrefs/remotes/origin/main")

	// A commit gets its status once the forge has it.
	await(h.site, "/projects/p/triggers", func(all []triggers.Trigger) bool { return strings.Contains(all[0].Problem, "did not take the status") })
	h.push("main")
	h.later(time.Hour)
	h.statuses(unpushed, "sluice/ci (push)", "pending success")
	h.git("other", "tag", "v1")
	h.statuses(unpushed, "sluice/ci (tag v1)", "pending success")
}

func testsTheMergeResult(t *testing.T, g *gitea) {
	const name = "sluice/ci (pull request to main)"
	h := host(newSite(t, polling(time.Hour)), g, "mode: autonomous\nsecrets: {KEY: {routine: true, branches: 'trusted/*'}}", "workflows/ci.yaml", `
on: {pull_request: {branches: main, paths: src}}
nodes:
  test: {check: 'test -f src/base && ! grep -r bad src && ! touch ../escaped && while grep -rq slow src; do sleep 1; done'}
  key: {needs: test, if: '"src/key" in change.files', run: test -n "$KEY", secrets: KEY}
  land: {needs: key, if: '"src/land" in change.files', merge: main}`)
	h.serveRemote()
	secret := as[api.SecretValue](h.want(http.StatusCreated, h.admin, "POST /api/v1/projects/p/push-secret", nil)).Value
	h.g.post(h.repo+"/hooks", args{"type": "gitea", "active": true, "events": []string{"push", "pull_request", "pull_request_sync"},
		"config": args{"url": h.URL() + "/api/v1/projects/p/push", "secret": secret, "content_type": "json"}})

	// Nothing polls. The head lacks src/base, which main gains after the branch has left it.
	slow, clash := h.propose("origin", "feature", "src/a", "slow"), h.propose("origin", "clash", "src/base", "mine")
	main := h.propose("origin", "main", "src/base", "theirs")
	h.open(h.g, "feature")
	h.statuses(slow, name, "pending")
	bad := h.propose("origin", "feature", "src/a", "bad")
	h.statuses(slow, name, "pending error")
	h.statuses(bad, name, "pending failure")

	// What the forge would not take is sent after a restart.
	h.refused.Store("POST /statuses")
	good := h.propose("origin", "feature", "src/a", "good")
	past := h.pushes("ci", "#1:cancelled #1:failed #1:succeeded")
	tested := get[runs.Run](h.site, "/runs/"+past[0].Run)
	equal(t, tested.Branch+tested.Base, "pull/1"+main)
	h.stop()
	h.refused.Store("nothing")
	h.site = h.another(time.Hour, polling(200*time.Millisecond))
	equal(t, h.statuses(good, name, "pending success").Link, h.URL()+"/runs/"+past[0].Run)

	h.open(h.g, "clash")
	equal(t, h.statuses(clash, name, "error").Description, "Not run: it conflicts with main in src/base")
	history := "#1:cancelled #1:failed #1:succeeded #2:refused"
	for i, next := range [][4]string{
		{"docs", "README", "text", "ignored"}, {"lands", "src/land", "text", "rejected"}, {"wants", "src/key", "text", "rejected"},
		{"trusted/a", "src/key", "text", "succeeded"}, {"closes", "src/a", "slow", "running"},
	} {
		h.propose("origin", next[0], next[1], next[2])
		h.open(h.g, next[0])
		history += fmt.Sprintf(" #%d:%s", i+3, next[3])
		past = h.pushes("ci", history)
	}
	contains(t, get[runs.Run](h.site, "/runs/"+past[3].Run).Summary, "guardrail/pull-request-delivery")
	contains(t, get[runs.Run](h.site, "/runs/"+past[2].Run).Summary, "may not have the secret KEY")
	h.setState(7, "closed")
	h.until(past[0].Run, flow.Cancelled)
	contains(t, h.git("other", "ls-remote", "origin", "main"), main)
}

func asksAboutForks(t *testing.T, g *gitea) {
	const name = "sluice/ci (pull request to main)"
	h := host(newSite(t, polling(200*time.Millisecond)), g, "mode: autonomous\nsetup: cat file > set-up\nsecrets: {KEY: {routine: true, branches: '**'}}", "workflows/ci.yaml", `
on: {pull_request: {approvers: owner}}
nodes:
  test: {check: test -f set-up}
  ship: {needs: test, if: run.branch == "main" || !run.fork, run: "false", secrets: KEY}
  key: {needs: test, if: '"key" in change.files', run: "true", secrets: KEY}`)
	bob := *h.g
	bob.token = g.addUser("bob")
	bob.post(h.repo+"/forks", args{})
	h.serveRemote()
	h.git("other", "remote", "add", "bob", bob.as("bob")+"/bob/forks.git")
	first := h.propose("bob", "main", "file", "one")
	h.open(&bob, "bob:main")
	asking := h.until(h.pushes("ci", "#1:waiting_approval")[0].Run, flow.WaitingApproval)
	contains(t, asking.Requests[0].Reason, "comes from a fork", "#1 to main, by bob")
	equal(t, fmt.Sprint(asking.Requests[0].Approvers), "[[owner]]")
	contains(t, h.want(http.StatusOK, h.admin, "GET /api/v1/requests/"+asking.Requests[0].ID+"/diff", nil).body, "+one")
	equal(t, fmt.Sprint(filepath.Glob(filepath.Join(h.config.Engine.Home.Workspaces(), "*", "set-up"))), "[] <nil>")
	h.statuses(first, name, "pending")
	h.approve(asking.ID)
	h.statuses(first, name, "pending success")
	contains(t, h.want(http.StatusConflict, h.admin, "POST /api/v1/runs/"+asking.ID+"/rewind", args{"snapshot": "b1"}).body, "of a fork's pull request")

	h.propose("bob", "main", "file", "two")
	h.pushes("ci", "#1:succeeded #1:waiting_approval")
	third := h.propose("bob", "main", "key", "please")
	id := h.pushes("ci", "#1:succeeded #1:cancelled #1:waiting_approval")[0].Run
	h.approve(id)
	contains(t, h.run(id, hasEnded).Summary, "may not have the secret KEY")
	h.statuses(third, name, "pending failure")

	// By AGit, a stranger's pull request has its head in the repository itself.
	h.git("other", "push", "-q", bob.as("bob")+"/ann/forks.git", first+":refs/for/main/main")
	h.pushes("ci", "#1:succeeded #1:cancelled #1:rejected #2:waiting_approval")
}

func startsOnceWithTwoServers(t *testing.T, g *gitea) {
	h := host(newSite(t, onDatabase(storetest.Postgres(t)), polling(100*time.Millisecond)), g, "", "workflows/ci.yaml", "on: {pull_request: {}}\nnodes: {a: {approval: Go?}}")
	h.serveRemote()
	elsewhere := filepath.Join(h.dir, "elsewhere")
	must(0, errors.Join(os.Mkdir(elsewhere, 0o700), os.Link(h.config.Engine.Home.SecretsKey(), home.Dir(elsewhere).SecretsKey())))
	h.another(0, polling(100*time.Millisecond), func(c *Config) { c.Engine.Home = home.Dir(elsewhere) })
	var heads []string
	for i := range 3 {
		if heads = append(heads, h.propose("origin", "feature", "file", fmt.Sprint(i))); i == 0 {
			h.open(h.g, "feature")
		}
		h.pushes("ci", strings.Repeat("#1:cancelled ", i)+"#1:waiting_approval")
	}
	// A head that comes back is tested again, and the run that was cancelled no longer speaks for it.
	h.statuses(heads[0], "sluice/ci (pull request to main)", "pending error")
	h.push("--force", heads[0]+":feature")
	h.pushes("ci", strings.Repeat("#1:cancelled ", 3)+"#1:waiting_approval")
	h.statuses(heads[0], "sluice/ci (pull request to main)", "pending error pending")
	equal(t, len(h.runs()), 4)
}
