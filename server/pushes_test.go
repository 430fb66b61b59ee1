package server

import (
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"testing"
	"time"

	"sluice/engine/authoring"
	"sluice/engine/flow"
	"sluice/engine/projects"
	"sluice/engine/runs"
	"sluice/engine/store"
	"sluice/engine/store/storetest"
	"sluice/engine/triggers"
	"sluice/server/api"
)

// showsPush has a run return what it knows of its push.
const showsPush = "\noutputs: {files: '${{ change.files }}', base: '${{ run.base }}', tag: '${{ run.tag }}', branch: '${{ run.branch }}'}"

func (s *site) latestPush(workflow, want string) runs.Run {
	s.t.Helper()
	return get[runs.Run](s, "/runs/"+s.pushes(workflow, want)[0].Run)
}

func TestANewTagRunsItsCommit(t *testing.T) {
	s := newSite(t)
	s.commit("p", "workflows/release.yaml", "on: {push: {tags: ['v*', '!v*-rc']}}\nnodes: {a: {run: 'test $(cat file) = one && git describe --exact-match'}}"+showsPush,
		"workflows/ship.yaml", "on: {push: {tags: ship/*}}\nworkspace: none\nnodes: {a: {run: 'true', secrets: KEY}}",
		"workflows/ci.yaml", "on: {push: {}}\nworkspace: none\nnodes: {a: "+passing+"}")
	s.git("p", "tag", "v0")
	s.want(http.StatusCreated, s.admin, "POST /api/v1/projects", projects.AddRequest{HostAccess: true, Path: filepath.Join(s.dir, "p")})
	s.want(http.StatusNoContent, s.admin, "PUT /api/v1/projects/p/secrets/KEY", api.SecretValue{Value: "a-long-secret"})
	s.write("p/file", "one")
	s.git("p", "add", "file")
	s.git("p", "commit", "-qm", "Release [skip ci]")
	tagged := s.git("p", "rev-parse", "HEAD")
	s.pushes("ci", "main:ignored")
	s.change("p", "file", "two")
	s.pushes("ci", "main:ignored main:succeeded")

	// A moved tag, one that is left out, and the tag of a file start nothing.
	s.git("p", "tag", "-f", "v0")
	s.git("p", "tag", "v1-rc")
	s.git("p", "tag", "v-of-a-file", "HEAD:file")
	s.git("p", "-c", "tag.gpgsign=false", "tag", "-am", "One", "v1", tagged)
	run := s.latestPush("release", "v1:succeeded")
	equal(t, fmt.Sprint(run.Commit, run.Tag, run.Outputs), fmt.Sprint(tagged, "v1", map[string]any{"base": tagged, "branch": "", "files": []any{}, "tag": "v1"}))
	contains(t, s.want(http.StatusOK, s.admin, "GET /api/v1/runs/"+run.ID+"/events", nil).body, `!"untrusted":true`)
	for ref, tag := range map[string]string{"v1": "v1", "v1^0": ""} {
		equal(t, s.until(s.start(s.admin, "p", "release", api.NewRun{Ref: ref}), flow.Succeeded).Tag, tag)
	}

	// A tag outside the tracked branch gets no secret, even in a run that has none of its files.
	s.git("p", "tag", "ship/good")
	s.pushes("ship", "ship/good:waiting_approval")
	s.git("p", "checkout", "-q", "--detach")
	s.change("p", "file", "one")
	s.git("p", "tag", "ship/bad")
	contains(t, s.pushes("ship", "ship/good:waiting_approval ship/bad:refused")[0].Reason, "only for code that is on main")
	s.git("p", "-c", "tag.gpgsign=false", "tag", "-am", "Two", "v2")
	run = s.latestPush("release", "v1:succeeded v2:succeeded")
	contains(t, s.want(http.StatusOK, s.admin, "GET /api/v1/runs/"+run.ID+"/events", nil).body, `"untrusted":true`, `"sandboxed":true`)
	s.pushes("ci", "main:ignored main:succeeded")
}

func TestTagsFromBeforeAnUpgradeStartNothing(t *testing.T) {
	s := newSite(t)
	s.project("p", "workflows/ci.yaml", "on: {push: {branches: main, tags: 'v*'}}\nworkspace: none\nnodes: {a: "+passing+"}")
	project := s.served().Path
	s.stop()
	// An earlier release stored the branches, and never looked for tags.
	records := must(store.OpenSQLite(t.Context(), s.config.Engine.Home.Database()))
	observed := must(records.ObservedRefs(t.Context(), project))
	observed.Tags = nil
	must(0, errors.Join(records.SaveObservedRefs(t.Context(), observed, nil, nil), records.Close()))
	s.git("p", "tag", "v1")
	s.change("p", "file", "")
	s = s.another(0)
	s.pushes("ci", "main:succeeded")
	s.git("p", "tag", "v2")
	s.pushes("ci", "main:succeeded v2:succeeded")
}

func TestATagOfARemoteRunsOnceOnItsWebhook(t *testing.T) {
	a := newSite(t, onDatabase(storetest.Postgres(t)), polling(time.Hour))
	f := a.forge("workflows/ci.yaml", "on: {push: {branches: main, tags: '*'}}\nnodes: {a: "+passing+"}"+showsPush)
	a.register(f)
	a.another(0, polling(time.Hour))
	secret := as[api.SecretValue](a.want(http.StatusCreated, a.admin, "POST /api/v1/projects/p/push-secret", nil)).Value
	push := func(args ...string) {
		a.push(args...)
		a.want(http.StatusAccepted, "", "POST /api/v1/projects/p/push", "{}", "X-Gitlab-Token", secret)
	}
	first := a.git("other", "rev-parse", "HEAD")
	commit := a.change("other", "dropped", "")
	push("main")
	equal(t, fmt.Sprint(a.latestPush("ci", "main:succeeded").Outputs["files"]), "[dropped]")
	// The tag is named like the branch, and is not taken for it.
	a.git("other", "-c", "tag.gpgsign=false", "tag", "-am", "A tag", "main")
	push("refs/tags/main")
	run := a.latestPush("ci", "main:succeeded main:succeeded")
	equal(t, fmt.Sprint(run.Commit, run.Tag, "/", run.Branch), commit+"main/")

	a.git("other", "reset", "-q", "--hard", first)
	a.change("other", "kept", "")
	push("--force", "refs/heads/main")
	run = a.latestPush("ci", "main:succeeded main:succeeded main:succeeded")
	equal(t, fmt.Sprint(run.Base, run.Outputs["files"]), first+"[dropped kept]")
	equal(t, len(a.runs()), 3)
}

func TestRunsThatTagTheirOwnCommitComeToAnEnd(t *testing.T) {
	s := newSite(t, polling(100*time.Millisecond))
	s.forge("workflows/tag.yaml", "on: {push: {tags: 'v*'}}\nnodes: {a: {env: {TAG: '${{ run.tag }}'}, run: sh .sluice/tag.sh}}",
		"tag.sh", "git push -q origin HEAD:refs/tags/${TAG}x")
	s.want(http.StatusCreated, s.admin, "POST /api/v1/projects", projects.AddRequest{HostAccess: true, Path: "file://" + filepath.Join(s.dir, "remote.git"), Name: "p"})
	s.push("main:refs/tags/v")
	past := s.pushes("tag", "v:succeeded vx:succeeded vxx:succeeded vxxx:succeeded vxxxx:succeeded vxxxxx:refused")
	contains(t, past[0].Reason, "5 times in turn")
}

func TestPushesOverlapForEachBranch(t *testing.T) { pushesOverlap(t, newSite(t)) }

func TestPushesOverlapAlikeWithTwoServers(t *testing.T) {
	s := newSite(t, onDatabase(storetest.Postgres(t)))
	s.another(0)
	pushesOverlap(t, s)
}

func pushesOverlap(t *testing.T, s *site) {
	waits := func(overlap string) string {
		return "on: {push: {overlap: " + overlap + "}}\nworkspace: none\nnodes: {a: " + gate + "}" + showsPush
	}
	s.project("p", "workflows/skip.yaml", waits("skip"), "workflows/queue.yaml", waits("queue"), "workflows/replace.yaml", waits("replace"),
		"workflows/allow.yaml", "on: {push: {}}\nworkspace: none\nnodes: {a: "+gate+"}")
	const waiting = "main:waiting_approval"
	start := s.served().Commit
	first := s.change("p", "one", "")
	skipFirst, queueFirst := s.pushes("skip", waiting)[0].Run, s.pushes("queue", waiting)[0].Run
	s.pushes("replace", waiting)
	s.change("p", "two", "")
	s.pushes("allow", waiting+" "+waiting)
	contains(t, s.pushes("skip", waiting+" main:skipped")[0].Reason, skipFirst)
	s.pushes("queue", waiting+" main:due")
	replacing := s.pushes("replace", "main:cancelled "+waiting)[0].Run

	// Another branch neither waits nor cancels, and nor does a commit that asks for no run.
	s.git("p", "branch", "other")
	s.pushes("queue", waiting+" main:due other:waiting_approval")
	s.git("p", "commit", "-q", "--allow-empty", "-m", "[skip ci]")
	s.pushes("replace", "main:cancelled "+waiting+" other:waiting_approval main:ignored")
	s.pushes("skip", waiting+" main:skipped other:waiting_approval main:ignored")

	// What a replaced or skipped push changed goes to the next run.
	s.approve(replacing)
	run := s.until(replacing, flow.Succeeded)
	equal(t, fmt.Sprint(run.Outputs["base"], run.Outputs["files"]), start+"[one two]")
	s.approve(queueFirst)
	queued := s.pushes("queue", "main:succeeded "+waiting+" other:waiting_approval main:due")[2].Run
	s.approve(queued)
	equal(t, fmt.Sprint(s.until(queued, flow.Succeeded).Outputs["files"]), "[two]")
	s.approve(skipFirst)
	s.until(skipFirst, flow.Succeeded)
	s.change("p", "three", "")
	next := s.pushes("skip", "main:succeeded main:skipped other:waiting_approval main:ignored "+waiting)[0].Run
	s.approve(next)
	run = s.until(next, flow.Succeeded)
	equal(t, fmt.Sprint(run.Outputs["base"], run.Outputs["files"]), first+"[three two]")
}

func TestAPushsRunStartsWithWhatThePushChanged(t *testing.T) {
	s := newSite(t)
	const ci = `on: {push: {}}
nodes:
  diff: {env: {BASE: "${{ run.base }}"}, run: 'git diff --quiet "$BASE" HEAD || echo made > made'}
  docs: {needs: diff, if: '"docs/a" in change.files', workflow: called}`
	s.project("p", "workflows/ci.yaml", ci+showsPush, "workflows/called.yaml", "nodes: {a: {if: '\"docs/a\" not in change.files', run: 'false'}}")
	start := s.served().Commit
	pushed := s.change("p", "docs/a", "")
	run := s.latestPush("ci", "main:succeeded")
	equal(t, fmt.Sprint(run.Base, run.Outputs["files"], run.Nodes["docs"].Status), start+"[docs/a made]succeeded")
	recorded := get[authoring.RecordedCase](s, "/runs/"+run.ID+"/case")
	contains(t, fmt.Sprint(recorded.Passes, recorded.Text), "true", "docs/a")

	s.git("p", "checkout", "-q", "--detach")
	s.change("p", "src/a", "")
	s.change("p", "src/b", "")
	s.git("p", "branch", "feature")
	run = s.latestPush("ci", "main:succeeded feature:succeeded")
	equal(t, fmt.Sprint(run.Base, run.Outputs["files"], run.Nodes["docs"].Status), pushed+"[made src/a src/b]skipped")

	s.git("p", "reset", "-q", "--hard", "HEAD^")
	shared := s.git("p", "rev-parse", "HEAD")
	s.change("p", "src/c", "")
	s.git("p", "branch", "-f", "feature")
	run = s.latestPush("ci", "main:succeeded feature:succeeded feature:succeeded")
	equal(t, fmt.Sprint(run.Base, run.Outputs["files"]), shared+"[made src/b src/c]")
}

func TestAMergeIsNotJudgedByWhatItsPushChanged(t *testing.T) {
	s := newSite(t)
	s.project("p", "policies/rules.yaml", `rules: [{name: schema, when: '"schema" in change.files && step.id != "bump" && step.id != "test"', then: deny}]`,
		"workflows/bump.yaml", "on: {push: {paths: schema}}\nmode: autonomous\nnodes:\n  bump: {run: echo x >> count}\n  test: {needs: bump, check: 'true'}\n  land: {needs: test, merge: main}",
		"workflows/migrate.yaml", "on: {push: {paths: schema}}\nnodes: {migrate: "+passing+"}")
	pushed := s.change("p", "schema", "")
	s.pushes("migrate", "main:rejected")
	s.pushes("bump", "main:succeeded")
	equal(t, s.git("p", "diff", "--name-only", pushed, "main"), "count")
}

func TestARunSaysThatItIgnoredItsBranchsEdit(t *testing.T) {
	s := newSite(t)
	const ci = "on: {push: {branches: '!main'}}\nnodes: {a: " + passing + "}"
	s.project("p", "workflows/ci.yaml", ci, "workflows/other.yaml", "nodes: {a: "+passing+"}")
	s.want(http.StatusNoContent, s.admin, "PUT /api/v1/projects/p/secrets/KEY", api.SecretValue{Value: "a-long-secret"})
	s.commit("p", "workflows/ci.yaml", ci+"\ndescription: Newer")

	// A branch that is behind, and edits another workflow, has not edited this one.
	s.git("p", "checkout", "-q", "--detach", "HEAD^")
	s.commit("p", "workflows/other.yaml", "broken: [")
	s.git("p", "branch", "behind")
	equal(t, s.latestPush("ci", "behind:succeeded").IgnoredEdit, nil)

	s.commit("p", "workflows/ci.yaml", "nodes: {a: {run: 'false'}}")
	s.git("p", "branch", "edits")
	edit := s.latestPush("ci", "behind:succeeded edits:succeeded").IgnoredEdit
	contains(t, edit.Summary, "from the tracked branch, main", ".sluice/workflows/ci.yaml", "!mistakes", "!other.yaml")

	s.commit("p", "workflows/ci.yaml", "nodes: {a: {run: echo a-long-secret, timout: 5m}}")
	s.git("p", "branch", "-f", "edits")
	edit = s.latestPush("ci", "behind:succeeded edits:succeeded edits:succeeded").IgnoredEdit
	contains(t, edit.Summary+edit.Mistakes.Error(), "has mistakes", `did you mean "timeout"?`, "!a-long-secret")
}

func TestAScheduledRunKnowsItsTick(t *testing.T) {
	s := newSite(t)
	s.project("p", "workflows/w.yaml", scheduled("cron: '@every 1h'", passing)+"\noutputs: {at: '${{ run.scheduled_at }}'}")
	await(s, "/projects/p/schedules", func(all []triggers.Schedule) bool { return len(all) == 1 })
	s.later(time.Hour)
	tick := s.fates("w", "succeeded").Past[0]
	equal(t, get[runs.Run](s, "/runs/"+tick.Run).Outputs["at"], any(tick.Time.UTC().Format(time.RFC3339)))
}
