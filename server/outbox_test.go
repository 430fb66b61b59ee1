package server

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"sluice/engine/flow"
	"sluice/engine/notify"
	"sluice/engine/notify/notifytest"
	"sluice/engine/projects"
	"sluice/engine/store"
	"sluice/engine/store/storetest"
)

const moody = `
inputs: {code: {default: "0"}}
nodes: {job: {run: exit $INPUT_CODE}}`

func (s *site) finish(project string, code int) string {
	s.t.Helper()
	run := s.start(s.admin, project, "w", map[string]any{"inputs": map[string]any{"code": fmt.Sprint(code)}})
	return s.until(run, map[bool]flow.RunStatus{true: flow.Succeeded, false: flow.Failed}[code == 0]).ID
}

func (s *site) channel(project, name string) notify.Channel {
	s.t.Helper()
	all := get[notify.Channels](s, "/projects/"+project+"/channels").Channels
	return all[slices.IndexFunc(all, func(c notify.Channel) bool { return c.Name == name })]
}

// channelOnce polls, since nothing announces a change of the outbox.
func (s *site) channelOnce(project, name string, holds func(notify.Channel) bool) notify.Channel {
	s.t.Helper()
	for deadline := time.Now().Add(45 * time.Second); ; time.Sleep(50 * time.Millisecond) {
		if channel := s.channel(project, name); holds(channel) {
			return channel
		} else if time.Now().After(deadline) {
			s.t.Fatalf("the channel stays %+v", channel)
		}
	}
}

// twin starts another server on the same state.
func (s *site) twin() *site {
	other := &site{Server: must(Open(s.t.Context(), s.config)), t: s.t, dir: s.dir, admin: s.admin}
	other.Serve()
	s.t.Cleanup(func() { must(0, other.Close(context.Background())) })
	return other
}

func answering(status int, header ...string) notifytest.Interceptor {
	return func(w http.ResponseWriter, _ *http.Request, _ func(http.ResponseWriter)) {
		for i := 0; i < len(header); i += 2 {
			w.Header().Set(header[i], header[i+1])
		}
		w.WriteHeader(status)
	}
}

// wantEveryEvent checks that a webhook has had all of a run's events once, in order.
func (s *site) wantEveryEvent(hook *notifytest.Webhook, run string) {
	s.t.Helper()
	hook.Await(`"type":"run_finished"`, run)
	var got, want []string
	for _, m := range hook.Messages() {
		var body struct{ Data json.RawMessage }
		var event flow.Event
		if must(0, json.Unmarshal([]byte(m.Text), &body)); strings.HasPrefix(m.ID, "evt_"+run) {
			must(0, json.Unmarshal(body.Data, &event))
			got = append(got, m.ID+" "+event.Type)
		}
	}
	must(0, s.Engine.Runs.Events(s.t.Context(), run, store.EventFilter{}, func(e flow.Event) error {
		want = append(want, fmt.Sprintf("evt_%s_%d %s", run, e.Seq, e.Type))
		return nil
	}))
	equal(s.t, strings.Join(got, "\n"), strings.Join(want, "\n"))
}

func TestTwoServersTellOfFailuresAndRecoveriesOnceAndInOrder(t *testing.T) {
	storetest.Each(t, func(t *testing.T, database string) {
		s, c := newSite(t, onDatabase(database)), newChats(t)
		other := s.twin()
		s.chatProject("p", c, moody)
		runs := []string{s.finish("p", 0), other.finish("p", 3), s.finish("p", 4), other.finish("p", 0), s.finish("p", 0), other.finish("p", 5)}
		c.slack.Await(runs[5])
		messages := c.slack.Messages()
		equal(t, len(messages), 4)
		contains(t, messages[0].Text, "w failed in p", "job failed", "3", runs[1])
		contains(t, messages[1].Text, "w failed in p", runs[2])
		contains(t, messages[2].Text, "w has recovered in p", runs[3])
		equal(t, c.slack.Throttled(), 0)
		for _, run := range runs {
			s.wantEveryEvent(c.hook, run)
		}
	})
}

func TestAWebhookFollowsARunAsItGoes(t *testing.T) {
	s, c := newSite(t), newChats(t)
	s.chatProject("p", c, "workspace: none\nnodes: {a: {wait: 1s}, b: {needs: a, run: 'true'}, long: {needs: b, wait: 1h}}")
	run := s.start(s.admin, "p", "w", nil)
	contains(t, c.hook.Await(`"type":"wait_started"`, `"node":"long"`).Text, `"project":"p"`, `"workflow":"w"`, s.URL()+"/runs/"+run)
	s.later(2 * time.Hour)
	s.wantEveryEvent(c.hook, run)

	s.commit("p", "workflows/w.yaml", chain(80, "run: 'true'"))
	run = s.until(s.start(s.admin, "p", "w", nil), flow.WaitingApproval).ID
	s.decide(run, flow.Approve, "")
	s.wantEveryEvent(c.hook, run)

	// What the run's own record holds unmasked is masked on the way out.
	s.secret("p", "LATE", "a-late-secret")
	c.hook.Await(`"type":"secret_set"`, "LATE")
	s.commit("p", "workflows/w.yaml", "nodes: {gate: {approval: Is a-late-secret safe?}}")
	s.start(s.admin, "p", "w", nil)
	c.hook.Await(`"type":"request_opened"`, "Is *** safe?")
	c.slack.Await("Is *** safe?")
	contains(t, fmt.Sprint(c.hook.Messages()), "!a-late-secret")
}

func TestAProjectThatIsNewToNotifyGetsOnlyItsOpenRequests(t *testing.T) {
	s, c := newSite(t), newChats(t)
	s.project("p", "workflows/w.yaml", moody, "workflows/gated.yaml", oneGate)
	s.chatSecrets("p", c)
	failed := s.finish("p", 1)
	waiting := s.until(s.start(s.admin, "p", "gated", nil), flow.WaitingApproval).ID
	// Once another project's later failure is told, the journal has been read past those.
	witness := newChats(t)
	s.chatProject("witness", witness, moody)
	witness.slack.Await(s.finish("witness", 1))
	s.commit("p", "project.yaml", c.settings())
	c.slack.Await(waiting)
	s.wantEveryEvent(c.hook, s.finish("p", 0))
	equal(t, len(c.slack.Messages()), 1)
	contains(t, fmt.Sprint(c.hook.Messages()), "!"+failed)
}

func TestMessagesWaitWhileTheProjectFileIsBroken(t *testing.T) {
	s, c := newSite(t), newChats(t)
	s.chatProject("p", c, oneGate)
	run := s.start(s.admin, "p", "w", nil)
	c.slack.Await(run)
	s.commit("p", "project.yaml", strings.Replace(c.settings(), "token: SLACK", "token: xoxb-in-plain-sight", 1))
	s.decide(run, flow.Approve, "")
	contains(t, s.want(http.StatusOK, s.admin, "GET /api/v1/projects/p/channels", nil).body, "project.yaml:4: token takes the name of a secret", "!plain-sight")
	s.commit("p", "project.yaml", c.settings())
	c.slack.Await("Approved by owner")
	s.wantEveryEvent(c.hook, run)
}

func TestADeadChannelHoldsUpNoOtherAndIsGivenUpAfterADay(t *testing.T) {
	storetest.Each(t, func(t *testing.T, database string) {
		s, c := newSite(t, onDatabase(database)), newChats(t)
		c.hook.Intercept(func(_ http.ResponseWriter, r *http.Request, _ func(http.ResponseWriter)) { <-r.Context().Done() })
		c.discord.Intercept(answering(http.StatusBadGateway))
		s.chatProject("p", c, "nodes: {a: {approval: Go?, channel: ops}, b: {approval: Go?}}")
		run := s.start(s.admin, "p", "w", nil)
		c.slack.Await(run)
		failing := s.channelOnce("p", "ops", func(c notify.Channel) bool { return !c.RetryAt.IsZero() })
		contains(t, failing.Error, "502")
		equal(t, failing.Backlog, 1)
		for failing.Dropped == 0 {
			s.later(3 * time.Hour)
			failing = s.channelOnce("p", "ops", func(c notify.Channel) bool { return c.ErrorAt.After(failing.ErrorAt) })
		}
		equal(t, failing.Backlog, 0)
	})
}

func TestABacklogGoesOutOnceItsCauseIsGone(t *testing.T) {
	s, c := newSite(t), newChats(t)
	s.chatProject("p", c, moody)
	s.secret("p", "SLACK", "xoxb-revoked")
	first, second := s.finish("p", 1), s.finish("p", 2)
	contains(t, s.channelOnce("p", "team", func(c notify.Channel) bool { return c.Backlog == 2 && c.Error != "" }).Error, "invalid_auth; check the bot token")
	contains(t, s.want(http.StatusConflict, s.admin, "POST /api/v1/projects/p/channels/team/test", nil).body, "invalid_auth")
	contains(t, s.want(http.StatusNotFound, s.admin, "POST /api/v1/projects/p/channels/taem/test", nil).body, "did you mean")
	s.secret("p", "SLACK", c.slack.Token)
	c.slack.Await(second)
	contains(t, c.slack.Messages()[0].Text, first)
	for _, name := range []string{"team", "ops", "log"} {
		s.want(http.StatusNoContent, s.admin, "POST /api/v1/projects/p/channels/"+name+"/test", nil)
	}
	c.discord.Await("A test from Sluice")
	c.hook.Await(`"type":"test"`)

	// Nothing of a secret URL is told, not even when it cannot be reached.
	gone := httptest.NewServer(nil)
	gone.Close()
	s.secret("p", "HOOK_URL", gone.URL+"/hidden-path")
	s.channelOnce("p", "log", func(c notify.Channel) bool { return c.Error != "" })
	contains(t, s.want(http.StatusOK, s.admin, "GET /api/v1/projects/p/channels", nil).body, "cannot be reached: nothing listens on that port", "!hidden-path", "!127.0.0.1", "!xoxb")
}

func TestRetryAfterIsHonouredAndARefusedMessageIsPassedOver(t *testing.T) {
	s, c := newSite(t), newChats(t)
	c.slack.Intercept(answering(http.StatusTooManyRequests, "Retry-After", "600"))
	c.hook.Intercept(func(w http.ResponseWriter, r *http.Request, take func(http.ResponseWriter)) {
		if id := r.Header.Get("webhook-id"); strings.HasPrefix(id, "evt_") && strings.HasSuffix(id, "_1") {
			w.WriteHeader(http.StatusRequestEntityTooLarge)
		} else {
			take(w)
		}
	})
	s.chatProject("p", c, moody)
	run := s.finish("p", 1)
	limited := s.channelOnce("p", "team", func(c notify.Channel) bool { return !c.RetryAt.IsZero() })
	equal(t, limited.RetryAt.Sub(limited.ErrorAt).Round(time.Minute), 10*time.Minute)
	c.slack.Intercept(nil)
	c.hook.Await(`"type":"run_finished"`)
	equal(t, s.channel("p", "log").Dropped, 1)
	equal(t, len(c.slack.Messages()), 0)
	s.later(10 * time.Minute)
	c.slack.Await(run)
}

func TestAnAnswerThatIsLostMakesNoSecondMessageInDiscord(t *testing.T) {
	s, c := newSite(t), newChats(t)
	var calls atomic.Int32
	c.discord.Intercept(func(w http.ResponseWriter, _ *http.Request, take func(http.ResponseWriter)) {
		if calls.Add(1) == 1 {
			take(httptest.NewRecorder())
			panic(http.ErrAbortHandler)
		}
		take(w)
	})
	s.chatProject("p", c, "nodes: {gate: {approval: Go?, channel: ops}}")
	run := s.start(s.admin, "p", "w", nil)
	c.discord.Await(run)
	s.decide(run, flow.Approve, "")
	c.discord.Await("Approved by owner")
	equal(t, len(c.discord.Messages()), 1)
}

func TestOneAppServesSeveralProjects(t *testing.T) {
	s, c := newSite(t), newChats(t)
	s.chatProject("one", c, oneGate)
	s.chatProject("two", c, oneGate)
	run := s.start(s.admin, "two", "w", nil)
	c.slack.Click(s.URL(), c.slack.Await(run), "Approve", "UANN")
	s.until(run, flow.Succeeded)
	s.want(http.StatusNoContent, s.admin, "DELETE /api/v1/projects/two", nil)
	s.want(http.StatusCreated, s.admin, "POST /api/v1/projects", projects.AddRequest{HostAccess: true, Path: filepath.Join(s.dir, "two")})
	equal(t, s.channel("two", "team").SentAt.IsZero(), true)
}
