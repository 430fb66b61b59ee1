package triggers_test

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"sluice/engine/audit/auditlog"
	"sluice/engine/enginetest"
	"sluice/engine/errs"
	"sluice/engine/flow"
	"sluice/engine/store"
	"sluice/engine/triggers"
)

var check = enginetest.Check

const passing = "workspace: none\nnodes: {a: {run: 'true'}}\n"

// firings words what became of the firings of the project's only trigger, oldest first.
func firings(t *testing.T, in *enginetest.Installation) func() any {
	return func() any {
		all, err := in.Triggers.List(t.Context(), enginetest.Name)
		check(t, err)
		var words []string
		for _, firing := range slices.Backward(all[0].Past) {
			words = append(words, strings.TrimSpace(fmt.Sprint(firing.Outcome, " ", firing.Status, firing.Reason)))
		}
		return strings.Join(words, "; ")
	}
}

// ticks words what became of the ticks of the project's only schedule, oldest first.
func ticks(t *testing.T, in *enginetest.Installation) func() any {
	return func() any {
		all, err := in.Triggers.Schedules(t.Context(), enginetest.Name)
		check(t, err)
		var words []string
		for _, tick := range slices.Backward(all[0].Past) {
			words = append(words, strings.TrimSpace(fmt.Sprint(tick.Outcome, "×", tick.Count, " ", tick.Status)))
		}
		return strings.Join(words, "; ")
	}
}

func refusals(t *testing.T, in *enginetest.Installation) []auditlog.Entry {
	entries, err := in.Audit.Entries(t.Context(), store.AuditFilter{Type: "trigger_refused", Limit: 10})
	check(t, err)
	return entries
}

func TestAPushIsStartedIgnoredOrRefused(t *testing.T) {
	t.Parallel()
	const on = "on: {push: {branches: [main]}}\n"
	in := enginetest.New(t, map[string]string{"workflows/ci.yaml": on + passing})
	in.StartLoops(t.Context(), "")

	commit := in.Commit("A change", nil)
	want := "started succeeded"
	in.Await(want, firings(t, in))
	runs, err := in.Runs.List(t.Context(), store.Filter{})
	check(t, err)
	if len(runs) != 1 || runs[0].Commit != commit || runs[0].Actor != triggers.PushActor {
		t.Fatalf("got %+v", runs)
	}

	in.Commit("A typo [skip ci]", nil)
	want += "; ignored the commit's message asks to skip its runs"
	in.Await(want, firings(t, in))

	in.Commit("Use a secret", map[string]string{"workflows/ci.yaml": on + "workspace: none\nnodes: {a: {run: 'true', secrets: TOKEN}}"})
	const reason = "ci cannot run: the secret TOKEN has no value that can be used; sluice secrets set TOKEN stores one"
	in.Await(want+"; refused "+reason, firings(t, in))
	if told := refusals(t, in); len(told) != 1 || told[0].Comment != reason || told[0].Subject != "main" {
		t.Errorf("people were told %+v", told)
	}
}

func TestTicksThatNoServerSawAreMissedOrCaughtUp(t *testing.T) {
	t.Parallel()
	for catchUp, want := range map[int]string{0: "missed×3", 2: "missed×1; started×1 succeeded; started×1 succeeded"} {
		in := enginetest.New(t, map[string]string{
			"workflows/hourly.yaml": fmt.Sprintf("on: {schedule: [{cron: '@every 1h', catch_up: %d}]}\n", catchUp) + passing,
		})
		in.Skip(3*time.Hour + 30*time.Minute)
		in.StartLoops(t.Context(), "")
		in.Await(want, ticks(t, in))
	}
}

func TestATickThatOverlapsARunFollowsItsSchedulesRule(t *testing.T) {
	t.Parallel()
	for overlap, want := range map[string]string{
		"allow":   "started×1 waiting_approval; started×1 waiting_approval",
		"skip":    "started×1 waiting_approval; skipped×1",
		"queue":   "started×1 waiting_approval; due×1",
		"replace": "started×1 cancelled; started×1 waiting_approval",
	} {
		t.Run(overlap, func(t *testing.T) {
			t.Parallel()
			in := enginetest.New(t, map[string]string{
				"workflows/hourly.yaml": "on: {schedule: [{cron: '@every 1h', overlap: " + overlap + "}]}\nworkspace: none\nnodes: {a: {approval: Go?}}",
			})
			in.StartLoops(t.Context(), "")
			in.Skip(time.Hour)
			in.Await("started×1 waiting_approval", ticks(t, in))
			in.Skip(time.Hour)
			in.Await(want, ticks(t, in))
		})
	}
}

func TestPeopleAreToldOnceOfAScheduleThatKeepsBeingRefused(t *testing.T) {
	t.Parallel()
	in := enginetest.New(t, map[string]string{
		"workflows/hourly.yaml": "on: {schedule: [{cron: '@every 1h'}]}\nworkspace: none\nnodes: {a: {run: 'true', secrets: TOKEN}}",
	})
	in.StartLoops(t.Context(), "")
	for _, want := range []string{"refused×1", "refused×1; refused×1"} {
		in.Skip(time.Hour)
		in.Await(want, ticks(t, in))
	}
	if told := refusals(t, in); len(told) != 1 {
		t.Errorf("people were told %+v", told)
	}
}

const hookSecret = "a secret of the hook"

func withWebhook(t *testing.T) *enginetest.Installation {
	in := enginetest.New(t, map[string]string{"workflows/triage.yaml": `
inputs: {title: {}}
on: {webhook: {secret: HOOK, if: 'payload.action == "opened"', params: {title: "${{ payload.title }}"}}}
` + passing})
	check(t, in.Secrets.Set(t.Context(), enginetest.Admin, in.Project.Path, "HOOK", hookSecret))
	return in
}

func deliver(t *testing.T, in *enginetest.Installation, secret, body string) (triggers.WebhookResult, error) {
	delivery := triggers.Delivery{Header: http.Header{"X-Gitlab-Token": {secret}}, Body: []byte(body)}
	return in.Triggers.ReceiveWebhook(t.Context(), enginetest.Name, "triage", delivery)
}

func TestADeliveryStartsOneRunHoweverOftenItComes(t *testing.T) {
	t.Parallel()
	in := withWebhook(t)
	const opened = `{"action": "opened", "title": "It is broken"}`
	if _, err := deliver(t, in, "another secret", opened); !errors.Is(err, triggers.ErrUnsigned) {
		t.Errorf("with the wrong secret: %v", err)
	}
	first, err := deliver(t, in, hookSecret, opened)
	check(t, err)
	if title := in.AwaitRun(first.Run, flow.Succeeded).Inputs["title"]; title != "It is broken" || first.IsRepeat {
		t.Errorf("got %v and %+v", title, first)
	}
	if again, err := deliver(t, in, hookSecret, opened); again != (triggers.WebhookResult{Run: first.Run, IsRepeat: true}) {
		t.Errorf("the second try: %+v, %v", again, err)
	}
	if closed, err := deliver(t, in, hookSecret, `{"action": "closed"}`); closed != (triggers.WebhookResult{}) || err != nil {
		t.Errorf("a delivery that the condition rules out: %+v, %v", closed, err)
	}
	_, err = deliver(t, in, hookSecret, `{"action": "opened", "title": "`+hookSecret+`"}`)
	if past := fmt.Sprint(firings(t, in)()); !errs.IsRefusal(err) || !strings.Contains(past, "holds the secret HOOK") {
		t.Errorf("a delivery with a secret in it: %v, %s", err, past)
	}
	if told := refusals(t, in); len(told) > 0 {
		t.Errorf("the sender has the answer, and yet people were told %+v", told)
	}
}

func TestADeliveryIsKeptWhileItsProjectCannotBeRead(t *testing.T) {
	t.Parallel()
	in := withWebhook(t)
	away := in.Project.Path + "-away"
	check(t, os.Rename(in.Project.Path, away))
	if result, err := deliver(t, in, hookSecret, `{"action": "opened", "title": "Later"}`); !result.IsKept {
		t.Fatalf("got %+v, %v", result, err)
	}
	check(t, os.Rename(away, in.Project.Path))
	in.StartLoops(t.Context(), "")
	in.Await("started succeeded", firings(t, in))
}
