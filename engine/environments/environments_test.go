package environments_test

import (
	"fmt"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"sluice/engine/auth/access"
	"sluice/engine/enginetest"
	"sluice/engine/flow"
	"sluice/engine/retention"
)

const ship = `
inputs: {fails: {default: never}}
nodes:
  build: {run: mkdir -p dist; date +%s%N > dist/app, artifacts: dist}
  deploy:
    needs: build
    environment: live
    nodes:
      apply: {run: test -s dist/app}
      verify: {needs: apply, check: test "$INPUT_FAILS" = never, transitions: [{on: failure, to: restore}]}
      restore: {run: test "$INPUT_FAILS" != twice}
`

func deploy(in *enginetest.Installation, fails string, want flow.RunStatus) string {
	in.Git("commit", "--quiet", "--allow-empty", "--message", "Change")
	return in.AwaitRun(in.Start("ship", map[string]any{"fails": fails}), want).ID
}

func TestTheFourFigures(t *testing.T) {
	t.Parallel()
	in := enginetest.New(t, map[string]string{"project.yaml": "environments: {live: {}}", "workflows/ship.yaml": ship})
	// Commits have the real time, so each hour that the engine's clock skips adds to the lead times after it.
	deploy(in, "never", flow.Succeeded)
	deploy(in, "once", flow.Failed)
	deploy(in, "twice", flow.Failed)
	in.Skip(3 * time.Hour)
	deploy(in, "never", flow.Succeeded)
	in.Skip(6 * time.Hour)
	rollback, err := in.Environments.Rollback(t.Context(), enginetest.Admin, in.Project.Path, "live", "")
	enginetest.Check(t, err)
	in.AwaitRun(rollback.ID, flow.Succeeded)

	metrics, err := in.Environments.Metrics(t.Context(), in.Project.Path, "live", 10)
	enginetest.Check(t, err)
	total := metrics.Total
	hours := func(seconds *float64) float64 { return math.Round(*seconds/360) / 10 }
	got := fmt.Sprint(total.Deployments, total.PerDay, total.Failures, *total.FailureRate, hours(total.LeadSeconds), hours(total.RestoreSeconds))
	// The three restores took no time, three hours and six hours.
	if want := "2 0.2 3 0.75 1.5 3"; got != want || len(metrics.Days) != 10 {
		t.Errorf("got %s over %d days, want %s", got, len(metrics.Days), want)
	}
}

func TestRetentionKeepsTheLastTenReleases(t *testing.T) {
	t.Parallel()
	in := enginetest.New(t, map[string]string{
		"project.yaml":        "environments: {live: {}}\nretention: {logs: 1h}",
		"workflows/ship.yaml": "nodes:\n  build: {run: date +%s%N > app, artifacts: app}\n  deploy: {needs: build, environment: live, run: test -s app}",
	})
	for range 11 {
		in.AwaitRun(in.Start("ship", nil), flow.Succeeded)
	}
	history, err := in.Environments.History(t.Context(), in.Project.Path, "live", "", 0)
	enginetest.Check(t, err)
	rollBack := func(position int) error {
		_, err := in.Environments.Rollback(t.Context(), enginetest.Admin, in.Project.Path, "live", history.Deployments[position].ID)
		return err
	}
	in.Skip(2 * time.Hour)
	for _, c := range []struct {
		keep retention.Keep
		want string
	}{
		{retention.Keep{}, "app has been removed"},
		{retention.Keep{Runs: time.Hour}, "no longer kept"},
	} {
		_, err = in.Retention.Collect(t.Context(), retention.Sweep{Keep: c.keep})
		enginetest.Check(t, err)
		if err := rollBack(10); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("the eleventh release: %v, want %q", err, c.want)
		}
	}
	enginetest.Check(t, rollBack(9))
	in.Await(history.Deployments[9].Digest, func() any {
		all, err := in.Environments.List(t.Context(), in.Project.Path)
		enginetest.Check(t, err)
		return all[0].Current.Digest
	})
}

func TestOnlyTodaysApproversDecide(t *testing.T) {
	t.Parallel()
	const settings = "approvers: {release: [%s]}\nenvironments: {live: {approvers: release}}\nsecrets: {KEY: {environments: live}}"
	in := enginetest.New(t, map[string]string{
		"project.yaml":        fmt.Sprintf(settings, "ann"),
		"policies/gated.yaml": `invariants: [{name: gated, nodes: '"deploy" in step.tags', require: approval}]`,
		"workflows/ship.yaml": `
nodes:
  accept: {approval: Go?, approvers: release}
  deploy:
    needs: accept
    environment: live
    nodes:
      apply: {run: test -n "$KEY", secrets: KEY, tags: deploy}`,
	})
	enginetest.Check(t, in.Secrets.Set(t.Context(), enginetest.Admin, in.Project.Path, "KEY", "a-rather-long-value"))
	approve := func(run, person string) error {
		request := in.AwaitRun(run, flow.WaitingApproval).Requests[0]
		_, err := in.Control.Decide(t.Context(), request, flow.Decision{Choice: flow.Approve, Actor: person})
		return err
	}
	// One answer serves the approval, the environment and its secret.
	first := in.Start("ship", nil)
	enginetest.Check(t, approve(first, "ann"))
	in.AwaitRun(first, flow.Succeeded)

	// The run has pinned the old group, and the environment asks the new one.
	in.Git("commit", "--quiet", "--allow-empty", "--message", "Change")
	second := in.Start("ship", nil)
	in.AwaitRun(second, flow.WaitingApproval)
	in.Commit("Hand over", map[string]string{"project.yaml": fmt.Sprintf(settings, "bo")})
	enginetest.Check(t, approve(second, "ann"))
	if approve(second, "ann") == nil {
		t.Fatal("a former approver let a release through")
	}
	enginetest.Check(t, approve(second, "bo"))
	in.AwaitRun(second, flow.Succeeded)

	rollback, err := in.Environments.Rollback(t.Context(), enginetest.Admin, in.Project.Path, "live", "")
	enginetest.Check(t, err)
	if approve(rollback.ID, "ann") == nil {
		t.Fatal("a former approver approved a rollback")
	}
	enginetest.Check(t, approve(rollback.ID, "bo"))
	in.AwaitRun(rollback.ID, flow.Succeeded)
	if _, err := in.Environments.LiftHold(t.Context(), access.Owner("ann"), in.Project.Path, "live", ""); err == nil {
		t.Fatal("a former approver lifted the hold")
	}
	if _, err := in.Environments.LiftHold(t.Context(), access.Owner("bo"), in.Project.Path, "live", "an-earlier-one"); err == nil {
		t.Fatal("a hold was lifted that the person had not seen")
	}
	_, err = in.Environments.LiftHold(t.Context(), access.Owner("bo"), in.Project.Path, "live", "")
	enginetest.Check(t, err)
}

func TestTheForgeHearsOfADeploymentInOrderAfterAnOutage(t *testing.T) {
	t.Parallel()
	var mutex sync.Mutex
	var heard []string
	isDown := true
	forge := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mutex.Lock()
		defer mutex.Unlock()
		if isDown || !strings.Contains(r.URL.Path, "/deployments") {
			w.WriteHeader(http.StatusNotFound)
			return
		}
		body, _ := io.ReadAll(r.Body)
		first, _, _ := strings.Cut(string(body), ",")
		heard = append(heard, first[:min(len(first), len(`{"state":"in_progress"`))])
		fmt.Fprint(w, `{"id": 7}`)
	}))
	t.Cleanup(forge.Close)
	in := enginetest.New(t, map[string]string{
		"project.yaml":        "environments: {live: {}}\nforge: {kind: github, url: '" + forge.URL + "', repository: a/b, token: FORGE}",
		"workflows/ship.yaml": ship,
	})
	enginetest.Check(t, in.Secrets.Set(t.Context(), enginetest.Admin, in.Project.Path, "FORGE", "a-rather-long-token"))
	deploy(in, "once", flow.Failed)
	problems := func() string {
		all, err := in.Environments.List(t.Context(), in.Project.Path)
		enginetest.Check(t, err)
		return strings.Join(all[0].Problems, "\n")
	}
	in.Await("true true", func() any {
		return fmt.Sprint(strings.Contains(problems(), "forge has not been told"), strings.Contains(problems(), "not on the receipts' branch"))
	})

	mutex.Lock()
	isDown = false
	mutex.Unlock()
	in.Skip(time.Hour)
	in.Await("false", func() any { return strings.Contains(problems(), "forge has not been told") })
	in.Await(`{"ref":"`+in.Git("rev-parse", "HEAD")[:14]+` {"state":"in_progress" {"state":"failure"`, func() any {
		mutex.Lock()
		defer mutex.Unlock()
		return strings.Join(heard, " ")
	})
}
