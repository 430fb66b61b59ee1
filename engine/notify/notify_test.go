package notify_test

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"sluice/engine/enginetest"
	"sluice/engine/flow"
	"sluice/engine/notify"
	"sluice/engine/notify/notifytest"
	"sluice/engine/notify/transport"
	"sluice/templates"
)

var check = enginetest.Check

// withSlack returns a project whose requests and failures go to one channel. Only UANN may click.
func withSlack(t *testing.T) (*enginetest.Installation, *notifytest.Slack) {
	slack := notifytest.NewSlack(t)
	in := enginetest.New(t, map[string]string{
		"project.yaml": fmt.Sprintf(`
notify:
  slack: {token: SLACK, signing_secret: SIGNING, url: %q, people: {T0TEAM/UANN: ann}}
  channels: {team: {slack: CTEAM}}
  failures: team`, slack.URL),
		"workflows/ship.yaml": "workspace: none\nnodes: {gate: {approval: Ship it?}}",
		"workflows/ci.yaml":   "inputs: {code: {}}\nworkspace: none\nnodes: {test: {run: 'exit $INPUT_CODE'}}",
	})
	check(t, in.Secrets.Set(t.Context(), enginetest.Admin, in.Project.Path, "SLACK", slack.Token))
	check(t, in.Secrets.Set(t.Context(), enginetest.Admin, in.Project.Path, "SIGNING", slack.SigningSecret))
	in.StartLoops(t.Context(), "https://sluice.example.com")
	return in, slack
}

// click returns what the person who pressed a button is told.
func click(t *testing.T, in *enginetest.Installation, call notifytest.Call) (string, error) {
	done := make(chan notify.Clicked, 1)
	signed := notify.SignedCall{Service: templates.Slack, Header: call.Header, Body: []byte(call.Body)}
	if _, err := in.Notify.Click(t.Context(), signed, func(clicked notify.Clicked) { done <- clicked }); err != nil {
		return "", err
	}
	clicked := <-done
	return clicked.Verdict, clicked.Err
}

func TestARequestIsPostedDecidedByAClickAndRewritten(t *testing.T) {
	t.Parallel()
	in, slack := withSlack(t)
	run := in.Start("ship", nil)
	message := slack.Await("Ship it?")

	forged := slack.Press(message, "Approve", "UANN", time.Now())
	forged.Body += " "
	if _, err := click(t, in, forged); !errors.Is(err, transport.ErrSignature) {
		t.Errorf("a click that was altered: %v", err)
	}
	if verdict, err := click(t, in, slack.Press(message, "Approve", "UBOB", time.Now())); !strings.Contains(verdict, "you are not known") {
		t.Errorf("a stranger's click: %q, %v", verdict, err)
	}
	in.AwaitRun(run, flow.WaitingApproval)

	genuine := slack.Press(message, "Approve", "UANN", time.Now())
	if verdict, err := click(t, in, genuine); verdict != "It is approved, by you as ann." {
		t.Errorf("ann's click: %q, %v", verdict, err)
	}
	in.AwaitRun(run, flow.Succeeded)
	if rewritten := slack.Await("Approved by ann"); rewritten.ID != message.ID {
		t.Errorf("a second message was posted: %+v", rewritten)
	}
	if verdict, err := click(t, in, genuine); !strings.Contains(verdict, "received before") {
		t.Errorf("the same click again: %q, %v", verdict, err)
	}
}

func TestAFailureIsToldAndSoIsTheFirstSuccessAfterIt(t *testing.T) {
	t.Parallel()
	in, slack := withSlack(t)
	// A server tells only of what happens after its first look, and this message shows that it has looked.
	in.Start("ship", nil)
	slack.Await("Ship it?")
	for _, code := range []string{"0", "1", "0", "0"} {
		status := flow.Succeeded
		if code != "0" {
			status = flow.Failed
		}
		in.AwaitRun(in.Start("ci", map[string]any{"code": code}), status)
	}
	last := in.Start("ship", nil)
	slack.Await("ci failed")
	slack.Await("ci has recovered")
	slack.Await("Ship it?", last)
	if messages := slack.Messages(); len(messages) != 4 {
		t.Errorf("got %d messages: %+v", len(messages), messages)
	}
}

func TestAMessageThatTheServiceFailsToTakeIsSentAgain(t *testing.T) {
	t.Parallel()
	in, slack := withSlack(t)
	var calls atomic.Int32
	slack.Intercept(func(w http.ResponseWriter, _ *http.Request, take func(http.ResponseWriter)) {
		if calls.Add(1) == 1 {
			http.Error(w, "down", http.StatusServiceUnavailable)
			return
		}
		take(w)
	})
	in.Start("ship", nil)
	slack.Await("Ship it?")
	in.Await("0 true", func() any {
		status, err := in.Notify.Channels(t.Context(), enginetest.Name)
		check(t, err)
		return fmt.Sprint(status.Channels[0].Backlog, strings.Contains(status.Channels[0].Error, "503"))
	})
	if messages := slack.Messages(); len(messages) != 1 {
		t.Errorf("got %+v", messages)
	}
}
