package server

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"sluice/editor"
	"sluice/engine/auth/access"
	"sluice/engine/authoring"
	"sluice/engine/flow"
	"sluice/engine/home"
	"sluice/engine/projects"
	"sluice/engine/runs"
	"sluice/engine/store/storetest"
	"sluice/engine/triggers"
	"sluice/server/api"
)

func (s *site) served() projects.Served { return get[[]projects.Served](s, "/projects")[0] }

// pushes waits until a workflow's pushes, oldest first, have these branches with their statuses or fates.
func (s *site) pushes(workflow, want string) (past []triggers.Firing) {
	s.t.Helper()
	await(s, "/projects/p/triggers", func(all []triggers.Trigger) bool {
		i := slices.IndexFunc(all, func(one triggers.Trigger) bool { return one.Workflow == workflow })
		if i < 0 {
			return false
		}
		var got []string
		past = all[i].Past
		for _, firing := range slices.Backward(past) {
			if got = append(got, firing.Subject+":"+string(firing.Outcome)); firing.Status != "" {
				got[len(got)-1] = firing.Subject + ":" + string(firing.Status)
			}
		}
		return strings.Join(got, " ") == want
	})
	return past
}

// change commits a file of the repository, and returns the commit.
func (s *site) change(project, file, text string) string {
	must(0, os.MkdirAll(filepath.Dir(filepath.Join(s.dir, project, file)), 0o700))
	s.write(project+"/"+file, text)
	s.commit(project)
	return s.git(project, "rev-parse", "HEAD")
}

func TestABrokenWorkflowKeepsItsLastGoodVersion(t *testing.T) {
	s := newSite(t)
	s.project("p", "workflows/w.yaml", scheduled("cron: '@every 1h'", passing), "workflows/other.yaml", "nodes: {a: "+passing+"}")
	good := s.served().Commit
	s.commit("p", "workflows/w.yaml", scheduled("cron: '@every 1h'", `{run: "false", timout: 5m}`))
	s.stop()
	s = s.another(0)
	project, w := s.served(), get[authoring.Workflow](s, "/projects/p/workflows/w")
	equal(t, fmt.Sprint(project.Commit == good, project.InForce == good, project.Broken, w.Valid, w.InForce == good), "false true [w] false true")
	contains(t, w.Diagnostics.Error(), ".sluice/workflows/w.yaml:3:27:", `did you mean "timeout"?`)
	s.later(time.Hour)
	schedule := s.fates("w", "succeeded")
	run := get[runs.Run](s, "/runs/"+schedule.Past[0].Run)
	equal(t, fmt.Sprint(schedule.Stale, run.Version.Commit == good, run.Commit == project.Commit), "true true true")
	equal(t, s.until(s.start(s.admin, "p", "other", nil), flow.Succeeded).Version.Commit, project.Commit)

	s.commit("p", "workflows/w.yaml", scheduled("cron: '@every 1h'", gate))
	project = s.served()
	equal(t, fmt.Sprint(project.InForce == project.Commit, project.Broken), "true []")
}

func TestAMistakeNeverLoosensARule(t *testing.T) {
	const ask, plain = "rules: [{name: ask, when: true, then: ask, reason: Look.}]", "workspace: none\nnodes: {a: " + passing + "}"
	s := newSite(t)
	s.project("p", "workflows/w.yaml", plain, "policies/rules.yaml", ask)
	s.commit("p", "policies/rules.yaml", "rules: [{name: ask, wehn: true", "workflows/new.yaml", plain)
	s.until(s.start(s.admin, "p", "w", nil), flow.WaitingApproval)
	contains(t, s.want(http.StatusUnprocessableEntity, s.admin, "POST /api/v1/projects/p/workflows/new/runs", nil).body, "rules.yaml")

	// A workflow that is held at its last good version is still under newer rules.
	s.commit("p", "policies/rules.yaml", strings.Replace(ask, "then: ask", "then: deny", 1), "workflows/w.yaml", plain+"\nmod: x")
	s.until(s.start(s.admin, "p", "w", nil), flow.Rejected)

	// If it does not fit a newer project file, it does not run under the older one.
	s.project("r", "workflows/w.yaml", "nodes: {a: {agent: clerk, prompt: x, fallback: y}}", "project.yaml", "agents: {clerk: {}}")
	s.commit("r", "project.yaml", "mode: supervised")
	contains(t, s.want(http.StatusUnprocessableEntity, s.admin, "POST /api/v1/projects/r/workflows/w/runs", nil).body, "unknown role")

	// A project file that cannot be read does not give up the branch that it named.
	s.project("q", "workflows/w.yaml", "on: {push: {branches: live}}\n"+plain, "policies/rules.yaml", ask)
	s.commit("q", "project.yaml", "branch: live")
	s.git("q", "branch", "live")
	await(s, "/projects/q/triggers", func(all []triggers.Trigger) bool { return len(all[0].Past) > 0 })
	s.commit("q", "project.yaml", "branch: [live", "policies/rules.yaml", "rules: []")
	equal(t, s.until(s.start(s.admin, "q", "w", nil), flow.WaitingApproval).Branch, "live")
}

func TestAPushRunsItsCommitUnderTheTrackedBranchsRules(t *testing.T) {
	s := newSite(t)
	const show = "nodes: {a: {run: 'echo \"text=$(cat src/a)\" > $SLUICE_OUTPUT', outputs: {text: string}}}\noutputs: {text: '${{ run.branch }} ${{ nodes.a.outputs.text }}'}"
	s.commit("p", "workflows/ci.yaml", "on: {push: {branches: ['!wip/**'], paths: [src, '!**/*.md']}}\n"+show,
		"workflows/all.yaml", "on: {push: {}}\nworkspace: none\nnodes: {a: "+passing+"}",
		"workflows/ship.yaml", "on: {push: {branches: feature}}\nnodes: {a: {run: 'true', secrets: KEY}}")
	s.change("p", "src/a", "zero")
	s.want(http.StatusCreated, s.admin, "POST /api/v1/projects", projects.AddRequest{HostAccess: true, Path: filepath.Join(s.dir, "p")})
	s.want(http.StatusNoContent, s.admin, "PUT /api/v1/projects/p/secrets/KEY", api.SecretValue{Value: "a-long-secret"})
	first := s.change("p", "src/a", "one")
	run := get[runs.Run](s, "/runs/"+s.pushes("ci", "main:succeeded")[0].Run)
	equal(t, fmt.Sprint(run.Outputs["text"], " ", run.Actor, run.Commit == first), "main one pushtrue")
	s.change("p", "src/notes.md", "words")
	s.pushes("all", "main:succeeded main:succeeded")

	// Another branch's own workflow counts for nothing, and its code gets no secret.
	s.git("p", "checkout", "-q", "--detach")
	s.write("p/.sluice/workflows/ci.yaml", "on: {push: {}}\nnodes: {a: {run: 'false'}}")
	s.change("p", "src/a", "two")
	s.git("p", "branch", "feature")
	run = get[runs.Run](s, "/runs/"+s.pushes("ci", "main:succeeded feature:succeeded")[0].Run)
	equal(t, fmt.Sprint(run.Outputs["text"], run.Version.Commit == s.git("p", "rev-parse", "main")), "feature twotrue")
	contains(t, s.want(http.StatusOK, s.admin, "GET /api/v1/runs/"+run.ID+"/events", nil).body, `"sandboxed":true`)
	await(s, "/projects/p/triggers", func(all []triggers.Trigger) bool {
		return len(all[2].Past) > 0 && strings.Contains(all[2].Past[0].Reason, "only for code that is on main")
	})

	// What is pushed while no server is up runs when one is, once.
	s.stop()
	s.git("p", "branch", "wip/x")
	s.git("p", "checkout", "-q", "main")
	s.change("p", "src/a", "three")
	s = s.another(0)
	s.another(0)
	s.pushes("ci", "main:succeeded feature:succeeded main:succeeded")
	equal(t, len(get[api.RunPage](s, "/runs?workflow=ci").Items), 3)
}

func TestRunsThatMergeWhatStartsThemComeToAnEnd(t *testing.T) {
	s := newSite(t)
	s.project("p", "workflows/bump.yaml", "on: {push: {branches: main}}\nmode: autonomous\nnodes:\n  bump: {run: echo x >> count}\n  test: {needs: bump, check: 'true'}\n  land: {needs: test, merge: main}")
	s.change("p", "count", "")
	contains(t, s.pushes("bump", strings.Repeat("main:succeeded ", 5)+"main:refused")[0].Reason, "a chain of 5 runs")
}

func TestRunsThatPushWhatStartsThemComeToAnEnd(t *testing.T) {
	s := newSite(t, polling(100*time.Millisecond))
	s.forge("workflows/bump.yaml", "on: {push: {branches: main}}\nnodes: {bump: {run: sh .sluice/bump.sh}}",
		"bump.sh", "git -c user.name=b -c user.email=b@b commit -q --allow-empty -m bump; git push -q origin HEAD:main")
	s.want(http.StatusCreated, s.admin, "POST /api/v1/projects", projects.AddRequest{HostAccess: true, Path: "file://" + filepath.Join(s.dir, "remote.git"), Name: "p"})
	s.git("other", "commit", "-q", "--allow-empty", "-m", "Quietly [skip ci]")
	s.push("main", "main:refs/heads/caf\xe9")
	s.pushes("bump", "main:ignored")
	s.change("other", "file", "")
	s.push("main")
	s.pushes("bump", "main:ignored "+strings.Repeat("main:succeeded ", 5)+"main:refused")
	contains(t, s.want(http.StatusOK, s.admin, "GET /api/v1/audit?type=trigger_refused", nil).body, "a chain of 5 runs")
}

func TestAStepsOwnBranchesAreNotTheRemotes(t *testing.T) {
	s := newSite(t, polling(100*time.Millisecond))
	f := s.forge("workflows/ci.yaml", "on: {push: {}}\nnodes: {a: "+passing+"}",
		"workflows/own.yaml", "nodes: {a: {run: 'git checkout -q main; git -c user.name=b -c user.email=b@b commit -q --allow-empty -m own; git branch release'}}")
	s.register(f)
	s.until(s.start(s.admin, "p", "own", nil), flow.Succeeded)
	pushed := s.change("other", "file", "")
	s.push("main")
	equal(t, s.pushes("ci", "main:succeeded")[0].Commit, pushed)
}

// forge serves remote.git over HTTP to whoever has its token, unless it is away. Its checkout is in the folder other.
type forge struct {
	url    string
	token  atomic.Value
	isAway atomic.Bool
}

func (s *site) forge(files ...string) *forge {
	s.commit("other", files...)
	s.git(".", "clone", "-q", "--bare", "other", "remote.git")
	s.git("other", "remote", "add", "origin", filepath.Join(s.dir, "remote.git"))
	f := &forge{}
	f.token.Store("the-first-token")
	// It sheds the mark that it inherits if a step starts at the same moment, or it would be ended with that step.
	backend := &cgi.Handler{Path: must(exec.LookPath("sh")), Args: []string{"-c", "ulimit -Sm unlimited; exec git http-backend"}, Env: []string{"GIT_PROJECT_ROOT=" + s.dir, "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=x"}}
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); f.isAway.Load() {
			w.WriteHeader(http.StatusBadGateway)
		} else if password != f.token.Load() {
			w.Header().Set("WWW-Authenticate", "Basic")
			w.WriteHeader(http.StatusUnauthorized)
		} else {
			backend.ServeHTTP(w, r)
		}
	}))
	s.t.Cleanup(web.Close)
	f.url = web.URL + "/remote.git"
	return f
}

func (s *site) register(f *forge) {
	s.want(http.StatusCreated, s.admin, "POST /api/v1/projects", projects.AddRequest{HostAccess: true, Path: f.url, Name: "p", Credential: "the-first-token\r\n"})
}

func (s *site) push(args ...string) {
	s.git("other", append([]string{"push", "-q", "origin"}, args...)...)
}

func polling(every time.Duration) func(*Config) { return func(c *Config) { c.Engine.Poll = every } }

func TestARemoteIsFollowedThroughOutagesAndForcePushes(t *testing.T) {
	s := newSite(t, polling(100*time.Millisecond))
	f := s.forge("workflows/ci.yaml", "on: {push: {}}\nnodes: {a: "+gate+", b: {needs: a, run: test $(cat file) = one}}", "workflows/tick.yaml", scheduled("cron: '@every 1h'", passing))
	refuses := func(status int, wanted projects.AddRequest, message string) {
		t.Helper()
		contains(t, s.want(status, s.admin, "POST /api/v1/projects", wanted).body, message, "!hunter2")
	}
	refuses(http.StatusConflict, projects.AddRequest{Path: f.url}, "wants a token")
	refuses(http.StatusConflict, projects.AddRequest{Path: f.url, Credential: "hunter2-hunter2"}, "does not take the token")
	refuses(http.StatusBadRequest, projects.AddRequest{Path: strings.Replace(f.url, "//", "//me:hunter2@", 1)}, "give that as the credential")
	refuses(http.StatusBadRequest, projects.AddRequest{Path: "ext::sh -c x://y/z"}, "not the URL of a repository")
	refuses(http.StatusBadRequest, projects.AddRequest{Path: "ssh://git@127.0.0.1:1/x", Credential: "ssh-ed25519 hunter2"}, "without .pub")
	s.register(f)
	contains(t, s.want(http.StatusOK, s.admin, "GET /api/v1/projects/p/secrets", nil).body+s.want(http.StatusOK, s.admin, "GET /api/v1/projects", nil).body,
		"!SLUICE", "!first-token", `"has_credential":true`)
	first := s.change("other", "file", "one")
	s.push("main")
	waiting := s.pushes("ci", "main:waiting_approval")[0].Run

	f.isAway.Store(true)
	await(s, "/projects", func(all []projects.Served) bool { return strings.Contains(all[0].Remote.Problem, "502") })
	s.stop()
	s = s.another(time.Hour, polling(100*time.Millisecond))
	s.fates("tick", "succeeded")
	equal(t, s.served().InForce, first)

	s.git("other", "reset", "-q", "--hard", "HEAD^")
	second := s.change("other", "file", "two")
	s.push("--force", "main")
	f.token.Store("the-second-token")
	f.isAway.Store(false)
	s.want(http.StatusConflict, s.admin, "PUT /api/v1/projects/p/credential", api.SecretValue{Value: "a-wrong-token"})
	s.want(http.StatusOK, s.admin, "PUT /api/v1/projects/p/credential", api.SecretValue{Value: "the-second-token"})
	equal(t, s.pushes("ci", "main:waiting_approval main:waiting_approval")[0].Commit, second)
	s.approve(waiting)
	equal(t, s.until(waiting, flow.Succeeded).Commit, first)
	contains(t, s.want(http.StatusOK, s.admin, "GET /api/v1/audit?type=branch_rewritten", nil).body, first, second)
	// A poll that began with the old token may be the last to have ended.
	await(s, "/projects", func(all []projects.Served) bool { return all[0].Remote.Problem == "" })
}

func TestAPushWebhookReachesEveryServerAndRunsOnce(t *testing.T) {
	a := newSite(t, onDatabase(storetest.Postgres(t)), polling(time.Hour))
	f := a.forge("workflows/ci.yaml", "on: {push: {}}\nnodes: {a: "+passing+"}")
	a.register(f)
	elsewhere := filepath.Join(a.dir, "elsewhere")
	must(0, errors.Join(os.Mkdir(elsewhere, 0o700), os.Link(a.config.Engine.Home.SecretsKey(), home.Dir(elsewhere).SecretsKey())))
	b := a.another(0, polling(time.Hour), func(c *Config) { c.Engine.Home = home.Dir(elsewhere) })
	await(b, "/projects", func(all []projects.Served) bool { return all[0].Problem == "" })
	const hook = "POST /api/v1/projects/p/push"
	a.want(http.StatusUnauthorized, a.admin, hook, "{}", "X-Gitlab-Token", "")
	secret := as[api.SecretValue](a.want(http.StatusCreated, a.admin, "POST /api/v1/projects/p/push-secret", nil)).Value
	a.want(http.StatusUnauthorized, "", hook, "{}", "X-Gitlab-Token", secret+"x")
	for i, receiver := range []*site{a, b, a} {
		commit := a.change("other", "file", fmt.Sprint(i))
		a.push("main")
		receiver.want(http.StatusAccepted, "", hook, "{}", "X-Gitlab-Token", secret)
		for _, s := range []*site{a, b} {
			await(s, "/projects", func(all []projects.Served) bool { return all[0].Commit == commit })
		}
		a.pushes("ci", strings.TrimSpace(strings.Repeat("main:succeeded ", i+1)))
	}
	equal(t, len(a.runs()), 3)

	// Either server takes the decision on a run of the other's.
	a.commit("other", "workflows/gated.yaml", "nodes: {a: "+gate+"}")
	a.push("main")
	a.want(http.StatusOK, a.admin, "POST /api/v1/projects/p/fetch", nil)
	run := a.until(a.start(a.admin, "p", "gated", nil), flow.WaitingApproval).ID
	b.approve(run)
	a.until(run, flow.Succeeded)

	// One that cannot fetch what the other has seen starts nothing under the older rules.
	// It catches up first, or a fetch that is still under way could bring the next commit too.
	gated := a.git("other", "rev-parse", "HEAD")
	await(b, "/projects", func(all []projects.Served) bool { return all[0].Commit == gated })
	must(0, os.Remove(home.Dir(elsewhere).SecretsKey()))
	newest := a.change("other", "file", "newest")
	a.push("main")
	a.want(http.StatusOK, a.admin, "POST /api/v1/projects/p/fetch", nil)
	await(a, "/projects/p/triggers", func(all []triggers.Trigger) bool { return all[0].Past[0].Commit == newest })
	contains(t, b.want(http.StatusConflict, b.admin, "POST /api/v1/projects/p/workflows/gated/runs", nil).body, "newer commits than this server could fetch")
}

func TestARemoteProjectIsChangedOnItsRemoteOrNotAtAll(t *testing.T) {
	s := newSite(t, polling(time.Hour))
	f := s.forge("workflows/ci.yaml", commented, "workflows/here.yaml", "workspace: inplace\nnodes: {a: "+passing+"}",
		"workflows/land.yaml", "nodes:\n  write: {run: echo mine > mine}\n  test: {needs: write, check: git log -1, sandbox: true}\n  land: {needs: test, merge: main}")
	s.register(f)
	contains(t, s.want(http.StatusConflict, s.admin, "POST /api/v1/projects/p/workflows/here/runs", nil).body, "has no checkout")
	hook := filepath.Join(s.dir, "remote.git/hooks/pre-receive")
	must(0, errors.Join(os.MkdirAll(filepath.Dir(hook), 0o700), os.WriteFile(hook, []byte("#!/bin/sh\necho closed today; exit 1"), 0o700)))
	before, ann := s.served().Commit, s.tab(s.token("ann", access.Editor), ciFile)
	ann.set("description", `"New"`)
	contains(t, ann.commitTo(http.StatusConflict, "").body, `did not take the commit: closed today"`)
	equal(t, fmt.Sprint(ann.view.Changed, s.served().Commit == before), "true true")

	must(0, os.Remove(hook))
	run := s.until(s.start(s.admin, "p", "land", nil), flow.WaitingApproval)
	contains(t, s.want(http.StatusOK, s.admin, "GET /api/v1/runs/"+run.ID+"/diff", nil).body, "+mine")
	s.change("other", "theirs", "theirs")
	s.push("main", "main:taken")
	s.approve(run.ID)
	s.until(run.ID, flow.Succeeded)
	contains(t, ann.commitTo(http.StatusConflict, "taken").body, "there is a branch taken already")
	equal(t, as[editor.Committed](ann.commitTo(http.StatusOK, "")).Pushed, true)
	contains(t, s.git("remote.git", "show", "main:mine", "main:theirs", "main:"+ciFile), "mine", "theirs", "description: New")
	equal(t, s.served().Commit, s.git("remote.git", "rev-parse", "main"))
}
