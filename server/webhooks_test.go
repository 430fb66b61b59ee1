package server

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	standard "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"sluice/engine/flow"
	"sluice/engine/runs"
	"sluice/engine/store/storetest"
	"sluice/engine/triggers"
	"sluice/expr"
	"sluice/server/api"
)

const hookSecret = "whsec_c2x1aWNlLXRlc3Qtc2VjcmV0LTAxMjM0"

func hexSignature(secret, body string) string {
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write([]byte(body))
	return fmt.Sprintf("%x", mac.Sum(nil))
}

func signedAt(at time.Time, secret, id, body string) []string {
	signature := must(must(standard.NewWebhook(secret)).Sign(id, at, []byte(body)))
	return []string{"webhook-id", id, "webhook-timestamp", strconv.FormatInt(at.Unix(), 10), "webhook-signature", "v1,AAAA " + signature}
}

var senders = map[string]func(secret, id, event, body string) []string{
	"github": func(secret, id, event, body string) []string {
		return []string{"X-Hub-Signature-256", "sha256=" + hexSignature(secret, body), "X-GitHub-Delivery", id, "X-GitHub-Event", event}
	},
	"gitea": func(secret, id, event, body string) []string {
		return []string{"X-Gitea-Signature", hexSignature(secret, body), "X-Gitea-Delivery", id, "X-Gitea-Event", event}
	},
	"gitlab": func(secret, id, event, _ string) []string {
		return []string{"X-Gitlab-Token", secret, "Idempotency-Key", id, "X-Gitlab-Event", event}
	},
	"standard": func(secret, id, _, body string) []string { return signedAt(time.Now(), secret, id, body) },
}

func (s *site) hooked(workflow string) {
	s.project("p", "workflows/w.yaml", "workspace: none\n"+workflow, "workflows/plain.yaml", "nodes: {a: "+passing+"}")
	s.want(http.StatusNoContent, s.admin, "PUT /api/v1/projects/p/secrets/HOOK", api.SecretValue{Value: hookSecret})
}

const deliver = "POST /api/v1/projects/p/workflows/w/webhook"

func TestEachSignedDeliveryStartsOneRun(t *testing.T) {
	storetest.Each(t, func(t *testing.T, database string) {
		s := newSite(t, onDatabase(database))
		s.hooked("inputs: {text: {}, count: {type: number, default: 1}}\non: {webhook: {secret: HOOK}}\nnodes: {a: {run: 'cd " + s.dir + "; echo \"$INPUT_TEXT\"'}}")
		const body = `{"text": "it's $(touch x) ${{ run.id }} é", "count": "2", "other": {"mode": "autonomous"}}`
		for name, sign := range senders {
			var tries sync.WaitGroup
			answers := make([]answer, 4)
			for i := range answers {
				tries.Go(func() { answers[i] = s.call("", deliver, body, sign(hookSecret, name, "e", body)...) })
			}
			tries.Wait()
			sum := 0
			for _, got := range answers {
				sum += got.status
				equal(t, as[triggers.WebhookResult](got).Run, as[triggers.WebhookResult](answers[0]).Run)
			}
			equal(t, sum, 3*http.StatusOK+http.StatusCreated)
			run := s.until(as[triggers.WebhookResult](answers[0]).Run, flow.Succeeded)
			equal(t, run.Actor+expr.Text(run.Inputs), `webhook{"count":2,"text":"it's $(touch x) ${{ run.id }} é"}`)
			s.want(http.StatusUnauthorized, "", deliver, body, sign("whsec_YW5vdGhlcg==", name+"2", "e", body)...)
			if name != "gitlab" {
				s.want(http.StatusUnauthorized, "", deliver, body+" ", sign(hookSecret, name+"3", "e", body)...)
			}
		}
		s.want(http.StatusUnauthorized, "", deliver, body, signedAt(time.Now().Add(-6*time.Minute), hookSecret, "old", body)...)
		equal(t, len(s.runs()), len(senders))
		_, err := os.Stat(filepath.Join(s.dir, "x"))
		equal(t, os.IsNotExist(err), true)

		// Without the secret, nothing tells a webhook that exists from one that does not. A secret with no value signs nothing.
		refusal := s.want(http.StatusUnauthorized, s.admin, deliver, body).body
		s.want(http.StatusNoContent, s.admin, "DELETE /api/v1/projects/p/secrets/HOOK", nil)
		for _, path := range []string{"p/workflows/w", "p/workflows/plain", "p/workflows/%00", "none/workflows/w"} {
			equal(t, s.want(http.StatusUnauthorized, "", "POST /api/v1/projects/"+path+"/webhook", body, senders["github"]("", "id", "e", body)...).body, refusal)
		}
		contains(t, get[[]triggers.Trigger](s, "/projects/p/triggers")[0].Problem, "HOOK has no value")
	})
}

func TestAPayloadIsOnlyEverTypedInput(t *testing.T) {
	s := newSite(t)
	s.hooked(`inputs: {tag: {}, target: {choices: [dev, prod], default: dev}, force: {type: boolean, default: false}}
on:
  webhook:
    secret: HOOK
    if: event == "release" && payload.action == "published"
    params: {tag: "${{ payload.release.tag }}", target: "${{ payload.release.target }}"}
nodes: {a: ` + passing + "}")
	for i, c := range []struct {
		event, body string
		status      int
		want        string
	}{
		{"release", `{"action": "published", "release": {"tag": 7}, "force": true}`, 201, `{"force":false,"tag":"7","target":"dev"}`},
		{"release", "payload=" + url.QueryEscape(`{"action": "published", "release": {"tag": "a&b", "target": "prod"}}`), 201, `"tag":"a&b","target":"prod"`},
		{"release", "\uFEFF{\"action\": \"published\",\r\n\"release\": {\"tag\": \"é\"}}", 201, `"tag":"é"`},
		{"release", `{"action": "created"}`, 200, "{}"},
		{"ping", `{}`, 200, "{}"},
		{"release", `{"action": "published", "release": {"tag": {}}}`, 400, "is not a string"},
		{"release", `{"action": "published", "release": {"tag": "a", "target": "all"}}`, 400, "not one of dev, prod"},
		{"release", `{"action": "published", "release": {}}`, 400, "no value for the input"},
		{"release", `{"action": "published"}`, 400, "payload.release.tag"},
		{"release", `{"action": "published", "release": {"tag": "\u0000"}}`, 400, "not UTF-8 text"},
		{"release", `[]`, 400, "not a JSON object"},
		{"release", "{\"a\": \"\xe9\"}", 400, "not UTF-8 text"},
		{"release", `{"action": "published", "release": {"tag": "` + hookSecret + `"}}`, 409, "holds the secret HOOK"},
	} {
		got := s.want(c.status, "", deliver, c.body, append(senders["github"](hookSecret, fmt.Sprint(i), c.event, c.body), "Content-Type", "application/x-www-form-urlencoded")...)
		if c.status == http.StatusCreated {
			got.body = expr.Text(get[runs.Run](s, "/runs/"+as[triggers.WebhookResult](got).Run).Inputs)
		}
		contains(t, got.body, c.want)
	}
	contains(t, s.want(http.StatusOK, s.admin, "GET /api/v1/projects/p/triggers", nil).body, `"ignored"`, `"refused"`, "not one of dev, prod", "!"+hookSecret)
	equal(t, len(s.runs()), 3)
}

func TestADeliveryMayBeAsLargeAsGitHubs(t *testing.T) {
	s := newSite(t)
	s.hooked("inputs: {tag: {}}\non: {webhook: {secret: HOOK}}\nnodes: {a: " + passing + "}")
	body := `{"tag": "v1", "commits": "` + strings.Repeat("x", 3*MaxBodyBytes) + `"}`
	s.want(http.StatusCreated, "", deliver, body, senders["github"](hookSecret, "1", "push", body)...)

	for path, limit := range map[string]int{"workflows/w/webhook": MaxDeliveryBytes, "push": MaxDeliveryBytes, "workflows/w/runs": MaxBodyBytes} {
		connection := must(net.Dial("tcp", s.listener.Addr().String()))
		const head = "POST /api/v1/projects/p/%s HTTP/1.1\r\nHost: %s\r\nContent-Length: %d\r\n\r\n"
		must(fmt.Fprintf(connection, head, path, connection.RemoteAddr(), limit+1))
		contains(t, string(must(io.ReadAll(connection))), "413", fmt.Sprintf("the limit of %d MB", limit>>20))
		must(0, connection.Close())
	}
}

// receive hands a delivery from GitHub to the engine.
func (s *site) receive(secret, id, body string) (triggers.WebhookResult, error) {
	header := http.Header{}
	for pair := range slices.Chunk(senders["github"](secret, id, "release", body), 2) {
		header.Set(pair[0], pair[1])
	}
	return s.Engine.Triggers.ReceiveWebhook(s.t.Context(), "p", "w", triggers.Delivery{Header: header, Body: []byte(body)})
}

func TestADeliveryThatCannotStartYetIsKept(t *testing.T) {
	storetest.Each(t, func(t *testing.T, database string) {
		s := newSite(t, onDatabase(database))
		s.hooked("inputs: {tag: {}}\non: {webhook: {secret: HOOK}, schedule: [{cron: '@yearly', params: {tag: x}}]}\nnodes: {a: " + passing + "}")
		// A server that has taken up the schedule has also stored the workflow.
		await(s, "/projects/p/schedules", func(all []triggers.Schedule) bool { return len(all) == 1 })

		// The project cannot be read.
		s.git("p", "branch", "-m", "main", "away")
		for range 2 {
			equal(t, must(s.receive(hookSecret, "1", `{"tag": "v1"}`)), triggers.WebhookResult{IsKept: true})
		}
		for body, want := range map[string]string{`{"tag": "` + hookSecret + `"}`: "holds the secret HOOK", `{"tag": {}}`: "is not a string"} {
			_, err := s.receive(hookSecret, body, body)
			contains(t, fmt.Sprint(err), want)
		}
		_, err := s.receive("another secret", "2", `{"tag": "v2"}`)
		equal(t, err, triggers.ErrTryLater)
		s.git("p", "branch", "-m", "away", "main")
		inputsOnceThereAre := func(count int) string {
			await(s, "/projects/p/triggers", func(all []triggers.Trigger) bool {
				started := slices.DeleteFunc(all[0].Past, func(firing triggers.Firing) bool { return firing.Status != flow.Succeeded })
				return len(started) == count
			})
			equal(t, len(s.runs()), count)
			return expr.Text(get[runs.Run](s, "/runs/"+s.runs()[0].ID).Inputs)
		}
		equal(t, inputsOnceThereAre(1), `{"tag":"v1"}`)

		// The server is about to stop.
		must(0, s.Engine.Runner.Drain(t.Context()))
		equal(t, must(s.receive(hookSecret, "3", `{"tag": "v3"}`)), triggers.WebhookResult{IsKept: true})
		s.stop()
		s = s.another(0)
		equal(t, inputsOnceThereAre(2), `{"tag":"v3"}`)
		equal(t, must(s.receive(hookSecret, "3", `{"tag": "v3"}`)).IsRepeat, true)
	})
}

func TestAnIgnoredDeliverySaysWhy(t *testing.T) {
	s := newSite(t)
	s.hooked("on: {webhook: {secret: HOOK, if: event == 'release'}}\nnodes: {a: {run: 'true'}}")
	for event, reason := range map[string]string{"ping": "a ping only tests", "star": "does not hold: event == 'release'"} {
		s.call("", deliver, "{}", senders["github"](hookSecret, event, event, "{}")...)
		contains(t, s.want(http.StatusOK, s.admin, "GET /api/v1/projects/p/triggers", nil).body, reason)
	}
}
