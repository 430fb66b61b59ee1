package server

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"sluice/engine/flow"
	"sluice/engine/notify/notifytest"
	"sluice/engine/runs"
	"sluice/engine/store/storetest"
	"sluice/server/api"
)

// chats is the stand-ins of a project.
type chats struct {
	slack   *notifytest.Slack
	discord *notifytest.Discord
	hook    *notifytest.Webhook
}

func newChats(t *testing.T) chats {
	return chats{notifytest.NewSlack(t), notifytest.NewDiscord(t), notifytest.NewWebhook(t)}
}

func (c chats) settings() string {
	return fmt.Sprintf(`
approvers: {leads: [ann, bob]}
notify:
  slack: {token: SLACK, signing_secret: SIGNING, url: %q, people: {T0TEAM/UANN: ann, T0TEAM/UBOB: bob, T0TEAM/UEVE: eve, T0TEAM/UOWN: owner}}
  discord: {token: DISCORD, public_key: %q, url: %q, people: {11: ann, 22: bob, 33: eve}}
  channels: {team: {slack: CTEAM}, ops: {discord: 777}, log: {webhook: HOOK_URL, secret: HOOK_KEY}}
  requests: team
`, c.slack.URL, c.discord.PublicKey, c.discord.URL)
}

func (s *site) secret(project, name, value string) {
	s.want(http.StatusNoContent, s.admin, "PUT /api/v1/projects/"+project+"/secrets/"+name, api.SecretValue{Value: value})
}

func (s *site) chatSecrets(project string, c chats) {
	for name, value := range map[string]string{"SLACK": c.slack.Token, "SIGNING": c.slack.SigningSecret, "DISCORD": c.discord.Token, "HOOK_URL": c.hook.URL + "/hidden-path", "HOOK_KEY": c.hook.Secret} {
		s.secret(project, name, value)
	}
}

// chatProject has one workflow, w. Its secrets are there before its settings, so that no first try fails.
func (s *site) chatProject(name string, c chats, workflow string) {
	s.project(name, "workflows/w.yaml", oneGate)
	s.chatSecrets(name, c)
	s.commit(name, "project.yaml", c.settings(), "workflows/w.yaml", workflow)
}

func (s *site) decide(run string, choice flow.Choice, comment string) {
	s.want(http.StatusOK, s.admin, "POST /api/v1/requests/"+run+"/decision", api.Decision{Choice: choice, Comment: comment})
}

const twoLeads = `
nodes:
  write: {run: 'echo "+1 <!channel> @everyone $(echo aHVudGVyMi1odW50ZXIy | base64 -d)" > notes'}
  test: {needs: write, check: test -e notes}
  gate: {needs: test, approval: "Ship it, <@U1>?", approvers: leads, quorum: 2, channel: %s}
  ship: {needs: gate, run: echo shipping}`

func TestAQuorumIsReachedInChat(t *testing.T) {
	storetest.Each(t, func(t *testing.T, database string) {
		s, c := newSite(t, onDatabase(database)), newChats(t)
		for channel, service := range map[string]struct {
			chat interface {
				Await(...string) notifytest.Message
				Click(string, notifytest.Message, string, string)
			}
			ann, bob, eve, stranger string
		}{"team": {c.slack, "UANN", "UBOB", "UEVE", "TOTHER/UANN"}, "ops": {c.discord, "11", "22", "33", "44"}} {
			chat := service.chat
			s.chatProject(channel, c, fmt.Sprintf(twoLeads, channel))
			s.secret(channel, "PASSWORD", "hunter2-hunter2")
			run := s.start(s.admin, channel, "w", nil)
			asked := chat.Await("Approval needed: gate of w in " + channel)
			contains(t, asked.Text, "Ship it", "echo shipping", "passed: test", "notes | 1 +", "++1 ", "@everyone ***", "!hunter2", "Waiting for 2 of", s.URL()+"/inbox/req-")
			equal(t, len(asked.Buttons), 2)

			chat.Click(s.URL(), asked, "Approve", service.stranger)
			chat.Await("not known to Sluice", service.stranger)
			chat.Click(s.URL(), asked, "Reject", service.eve)
			equal(t, chat.Await("eve is not an approver").OnlyFor, service.eve)
			chat.Click(s.URL(), asked, "Approve", service.ann)
			equal(t, chat.Await("Approved by ann (1 of 2)").ID, asked.ID)
			chat.Click(s.URL(), asked, "Approve", service.ann)
			chat.Await("ann has approved already")
			chat.Click(s.URL(), asked, "Approve", service.bob)
			s.until(run, flow.Succeeded)
			decided := chat.Await("Approved by ann and bob", s.URL()+"/runs/"+run)
			equal(t, decided.ID, asked.ID)
			equal(t, len(decided.Buttons), 0)
			chat.Click(s.URL(), asked, "Reject", service.bob)
			chat.Await("it was approved already")
		}
		equal(t, c.slack.Throttled()+c.discord.Throttled(), 0)
	})
}

const oneGate = "nodes: {gate: {approval: Go?, timeout: 1h}}"

func TestAClickThatIsNotSoundChangesNothing(t *testing.T) {
	s, ours, theirs := newSite(t), newChats(t), newChats(t)
	s.chatProject("ours", ours, "nodes: {a: {approval: Go?, self_approval: false}, b: {approval: Go?, channel: ops}}")
	s.chatProject("theirs", theirs, oneGate)
	s.start(s.admin, "theirs", "w", nil)
	theirs.slack.Await("Go?")
	run := s.until(s.start(s.admin, "ours", "w", nil), flow.WaitingApproval)
	type chat interface {
		Await(...string) notifytest.Message
		Press(notifytest.Message, string, string, time.Time) notifytest.Call
		Send(string, notifytest.Call) int
		Click(string, notifytest.Message, string, string)
	}
	for _, c := range []struct {
		own, other, unknown chat
		ann, stranger       string
	}{{ours.slack, theirs.slack, notifytest.NewSlack(t), "UANN", "UNEW"}, {ours.discord, theirs.discord, notifytest.NewDiscord(t), "11", "44"}} {
		asked := c.own.Await("Go?")
		altered := c.own.Press(asked, "Reject", c.ann, time.Now())
		altered.Body = strings.ReplaceAll(altered.Body, "reject", "approve")
		for _, call := range []notifytest.Call{
			altered, {Path: altered.Path, Body: altered.Body, Header: http.Header{}}, c.unknown.Press(asked, "Approve", c.ann, time.Now()),
			c.own.Press(asked, "Approve", c.ann, time.Now().Add(-6*time.Minute)), c.own.Press(asked, "Approve", c.ann, time.Now().Add(6*time.Minute)),
		} {
			equal(t, c.own.Send(s.URL(), call), http.StatusUnauthorized)
		}
		c.other.Click(s.URL(), asked, "Approve", c.ann)
		c.other.Await("no project that uses this app has that request")
		value := asked.Buttons["Approve"]
		c.own.Click(s.URL(), notifytest.Message{Channel: asked.Channel, Buttons: map[string]string{"Approve": value[:len(value)-1] + "x"}}, "Approve", c.ann)
		c.own.Await("does not show what is asked now")

		// A click that was refused cannot be played again once it would count.
		early := c.own.Press(asked, "Approve", c.stranger, time.Now())
		c.own.Send(s.URL(), early)
		c.own.Await("not known to Sluice")
		s.commit("ours", "project.yaml", strings.Replace(ours.settings(), c.ann+": ann", c.stranger+": ann", 1))
		c.own.Send(s.URL(), early)
		c.own.Await("has been received before")
		c.own.Click(s.URL(), asked, "Approve", c.ann)
		c.own.Await("not known to Sluice", c.ann+" under")
	}
	equal(t, ours.discord.Send(s.URL(), ours.discord.Ping()), http.StatusOK)
	ours.slack.Await("more than five minutes")
	asked := ours.slack.Await("Go?")
	ours.slack.Click(s.URL(), asked, "Approve", "UOWN")
	ours.slack.Await("owner started this run")

	// Neither the checkout nor another branch maps anyone, and a broken file takes no click.
	s.git("ours", "checkout", "-qb", "other")
	s.commit("ours", "project.yaml", strings.Replace(ours.settings(), "UEVE", "UMAL", 1))
	ours.slack.Click(s.URL(), asked, "Approve", "UMAL")
	ours.slack.Await("not known to Sluice", "UMAL")
	s.git("ours", "checkout", "-q", "main")
	s.commit("ours", "project.yaml", ours.settings()+"mdoe: hybrid")
	ours.slack.Click(s.URL(), asked, "Approve", "UBOB")
	ours.slack.Await("cannot be used")
	equal(t, get[runs.Run](s, "/runs/"+run.ID).Seq, run.Seq)
	s.want(http.StatusNotFound, "", "POST /api/v1/chat/webhook", nil)
}

func TestAClickOnFilesThatHaveChangedIsVoid(t *testing.T) {
	s, c := newSite(t), newChats(t)
	s.chatProject("p", c, "nodes: {write: {run: echo one > file}, gate: {needs: write, approval: Go?}}")
	run := s.until(s.start(s.admin, "p", "w", nil), flow.WaitingApproval)
	asked := c.slack.Await("+one")
	must(0, os.WriteFile(filepath.Join(run.Workspace, "file"), []byte("two\n"), 0o600))
	c.slack.Click(s.URL(), asked, "Approve", "UANN")
	c.slack.Await("Nothing was decided", "it is void")
	equal(t, c.slack.Await("Void: gate").ID, asked.ID)
	c.slack.Click(s.URL(), c.slack.Await("Approval needed", "+two"), "Approve", "UANN")
	s.until(run.ID, flow.Succeeded)
}

func TestAMessageSaysWhatHappenedElsewhere(t *testing.T) {
	s, c := newSite(t), newChats(t)
	s.chatProject("p", c, oneGate)
	for status, act := range map[string]func(run string){
		"Rejected by owner": func(run string) { s.decide(run, flow.Reject, "Not today.") },
		"Withdrawn at":      func(run string) { s.want(http.StatusOK, s.admin, "POST /api/v1/runs/"+run+"/cancel", nil) },
		"Expired at":        func(string) { s.later(2 * time.Hour) },
	} {
		run := s.start(s.admin, "p", "w", nil)
		asked := c.slack.Await("Approval needed", run, "It expires at")
		act(run)
		closed := c.slack.Await(status, run)
		equal(t, closed.ID, asked.ID)
		equal(t, len(closed.Buttons), 0)
	}
	c.slack.Await("Not today.")

	// A message that someone has deleted stays away, and holds up no other.
	run := s.start(s.admin, "p", "w", nil)
	c.slack.Delete(c.slack.Await(run))
	s.decide(run, flow.Approve, "")
	c.slack.Await(s.start(s.admin, "p", "w", nil))
	equal(t, s.channel("p", "team").Error, "")
}

func TestAnExhaustedLoopOffersAnotherRound(t *testing.T) {
	s, c := newSite(t), newChats(t)
	s.chatProject("p", c, "nodes: {try: {run: date +%N > file; false, transitions: [{on: failure, to: try, max: 1}]}}")
	s.start(s.admin, "p", "w", nil)
	asked := c.slack.Await("Out of rounds")
	equal(t, asked.Buttons["Approve"], "")
	c.slack.Click(s.URL(), asked, "Retry", "UANN")
	c.slack.Await("Sent back by ann")
}

func TestASlowDecisionIsAcknowledgedInTime(t *testing.T) {
	slow, isSlow := make(chan struct{}), make(chan struct{})
	s, c := newSite(t, func(config *Config) {
		// A clock that hangs holds up the run's driver.
		config.Engine.Now = func() time.Time {
			select {
			case <-isSlow:
				<-slow
			default:
			}
			return time.Now()
		}
	}), newChats(t)
	s.chatProject("p", c, "nodes: {gate: {approval: Go?, channel: ops}}")
	run := s.start(s.admin, "p", "w", nil)
	asked := c.discord.Await("Go?")
	close(isSlow)
	func() {
		defer close(slow)
		c.discord.Click(s.URL(), asked, "Approve", "11")
	}()
	equal(t, c.discord.Await("It is approved, by you as ann").Rewrites, 1)
	s.until(run, flow.Succeeded)
}
