package main

import (
	"os"
	"strings"
	"testing"

	"sluice/engine/auth/access"
	"sluice/engine/environments"
	"sluice/engine/flow"
	"sluice/engine/store/storetest"
	"sluice/expr"
)

// The smoke test waits for a file, so that the test decides when a deployment ends.
const racingRelease = `
on: {push: {tags: ["v*"]}}
nodes:
  build:
    run: mkdir -p dist; (cat version; date +%s%N) > dist/app; cat version >> "$OUT/builds"
    artifacts: dist
  staging: {needs: build, consumes: build, environment: staging, workflow: rollout}
  accept: {needs: staging, approval: Ship it?, outputs: {percent: [10, 100]}}
  production: {needs: accept, consumes: build, environment: production, workflow: rollout}
`

const racingRollout = `
nodes:
  deploy:
    run: cp dist/app "$OUT/$SLUICE_ENVIRONMENT"; echo "deploy $SLUICE_RELEASE" >> "$OUT/$SLUICE_ENVIRONMENT.log"
  smoke:
    needs: deploy
    check: |
      touch "$OUT/$SLUICE_ENVIRONMENT.smoking"
      while test -e "$OUT/$SLUICE_ENVIRONMENT.wait"; do sleep 0.05; done
      cmp dist/app "$OUT/$SLUICE_ENVIRONMENT"
      echo "smoke $SLUICE_RELEASE" >> "$OUT/$SLUICE_ENVIRONMENT.log"
`

func TestTwoReleasesRaceWhileTheirMachinesAreKilled(t *testing.T) {
	t.Parallel()
	r := newRig(t, storetest.Postgres(t), map[string]string{
		".sluice/project.yaml":           "environments: {staging: {}, production: {after: staging, tags: ['v*']}}",
		".sluice/workflows/release.yaml": racingRelease,
		".sluice/workflows/rollout.yaml": racingRollout,
	})
	s := r.server("server")
	worker := r.worker("one")
	environment := func(i int) environments.Environment {
		all, err := s.Environments.List(t.Context(), "shop")
		r.check(err)
		return all[i]
	}
	staging := func() environments.Environment { return environment(0) }
	production := func() environments.Environment { return environment(1) }
	release := func(tag string) (run string) {
		r.run("admin", "sh", "-ec", `cd source; echo $0 > version; git add version; git commit -qm $0; git tag $0; git push -q ../remote.git main $0`, tag)
		_, err := s.Projects.FetchByName(t.Context(), "shop")
		r.check(err)
		r.await(tag+" is in staging", func() bool { return staging().Current != nil && staging().Current.Release == tag })
		return staging().Current.Run
	}
	approve := func(run string) {
		request := r.until(s, run, flow.WaitingApproval).Requests[0]
		_, err := s.Control.Decide(t.Context(), request, flow.Decision{Choice: flow.Approve, Outputs: expr.Values{"percent": "100"}})
		r.check(err)
	}
	r.await("the server has looked at the tags", func() bool { return strings.Contains(r.on(s, "triggers"), "release") })

	first := release("v1")
	approve(first)
	r.until(s, first, flow.Succeeded)
	oldBytes := r.read("production")
	older, newer := release("v2"), release("v3")

	// The older release arrives in the middle of the newer one's smoke test, and every process is then killed.
	r.check(os.Remove(r.out("production.smoking")))
	r.check(os.WriteFile(r.out("production.wait"), nil, 0o600))
	approve(newer)
	r.await("v3 is being tested", func() bool { _, err := os.Stat(r.out("production.smoking")); return err == nil })
	s.kill()
	worker.kill()
	s = r.server("server")
	r.worker("one")
	approve(older)
	if reason := r.until(s, older, flow.Rejected).Reason; !strings.Contains(reason, "superseded by v3") {
		t.Errorf("v2 ended with %q", reason)
	}
	r.check(os.Remove(r.out("production.wait")))
	r.until(s, newer, flow.Succeeded)

	// Another worker has neither the files nor the artifacts of the first release.
	r.worker("two")
	rollback, err := s.Environments.Rollback(t.Context(), access.Caller{}, "shop", "production", "")
	r.check(err)
	approve(rollback.ID)
	r.until(s, rollback.ID, flow.Succeeded)
	if got := r.read("production"); got != oldBytes {
		t.Errorf("production has %q after the rollback, want %q", got, oldBytes)
	}
	if got, want := r.read("production.log"), "deploy v1\nsmoke v1\ndeploy v3\nsmoke v3\ndeploy v1\nsmoke v1\n"; got != want {
		t.Errorf("production saw:\n%swant:\n%s", got, want)
	}
	if got := r.read("builds"); got != "v1\nv2\nv3\n" {
		t.Errorf("these were built:\n%s", got)
	}
	if now := production(); now.Current.Release != "v1" || now.Hold == nil || now.Status != environments.Deployed {
		t.Errorf("production is %+v", now)
	}

	// The records are on the remote, signed by whichever machine delivered them.
	keys := r.run("server", "sluice", "key") + r.run("one", "sluice", "key") + r.run("two", "sluice", "key")
	r.check(os.WriteFile(r.out("keys.pem"), []byte(keys), 0o600))
	r.await("the remote has the last record", func() bool {
		out, _ := r.command("nowhere", "sh", "-c", `cd remote.git; sluice verify --environment production --key "$OUT/keys.pem"`).Output()
		return strings.Contains(string(out), "production has v1") && strings.Contains(string(out), rollback.ID)
	})
}
