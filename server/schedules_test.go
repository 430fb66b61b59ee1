package server

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"sluice/engine/auth/access"
	"sluice/engine/flow"
	"sluice/engine/runs"
	"sluice/engine/store"
	"sluice/engine/store/storetest"
	"sluice/engine/triggers"
	"sluice/server/api"
)

func scheduled(schedule, node string) string {
	return "workspace: none\non: {schedule: [{" + schedule + "}]}\nnodes: {a: " + node + "}\n"
}

const passing, gate = `{run: "true"}`, "{approval: Go?}"

// fates waits until the ticks of a workflow's schedule, oldest first, have these fates or statuses.
func (s *site) fates(workflow, want string) (schedule triggers.Schedule) {
	s.t.Helper()
	await(s, "/projects/p/schedules", func(all []triggers.Schedule) bool {
		var got []string
		schedule = all[slices.IndexFunc(all, func(one triggers.Schedule) bool { return one.Workflow == workflow })]
		for _, tick := range slices.Backward(schedule.Past) {
			if got = append(got, string(tick.Outcome)); tick.Status != "" {
				got[len(got)-1] = string(tick.Status)
			}
		}
		return strings.Join(got, " ") == want
	})
	return schedule
}

func (s *site) runs() []runs.Overview { return get[api.RunPage](s, "/runs?limit=200").Items }

func (s *site) approve(run string) {
	s.want(http.StatusOK, s.admin, "POST /api/v1/requests/"+run+"/decision", api.Decision{Choice: "approve"})
}

func TestOverlap(t *testing.T) {
	s := newSite(t)
	var files []string
	for _, overlap := range []string{"skip", "queue", "replace", "allow"} {
		files = append(files, "workflows/"+overlap+".yaml", scheduled("cron: '@every 1h', overlap: "+overlap, gate))
	}
	s.project("p", files...)
	s.later(time.Hour)
	for _, overlap := range []string{"skip", "queue", "replace", "allow"} {
		s.fates(overlap, "waiting_approval")
	}
	s.later(time.Hour)
	skip := s.fates("skip", "waiting_approval skipped")
	equal(t, skip.Past[0].Reason, "run "+skip.Past[1].Run+" had not ended")
	s.fates("replace", "cancelled waiting_approval")
	s.fates("allow", "waiting_approval waiting_approval")
	s.approve(s.fates("queue", "waiting_approval due").Past[1].Run)
	s.fates("queue", "succeeded waiting_approval")
	equal(t, len(s.runs()), 7)
}

func TestDowntimeIsCaughtUpOnceAndTheRestIsRecorded(t *testing.T) {
	storetest.Each(t, func(t *testing.T, database string) {
		s := newSite(t, onDatabase(database))
		s.project("p", "workflows/one.yaml", scheduled("cron: '@every 10m'", passing), "workflows/none.yaml", scheduled("cron: '@every 10m', catch_up: false", passing),
			"workflows/three.yaml", scheduled("cron: '@every 10m', catch_up: 3", passing))
		s.stop()
		s = s.another(6*time.Hour + time.Minute)
		one := s.fates("one", "missed succeeded")
		equal(t, fmt.Sprint(one.Past[1].Count, one.Past[0].Late, one.Past[0].Time.Sub(one.Past[1].Time), one.Next[0].Sub(one.Past[0].Time)), "35 true 5h50m0s 10m0s")
		equal(t, s.fates("none", "missed").Past[0].Count, 36)
		equal(t, s.fates("three", "missed succeeded succeeded succeeded").Past[3].Count, 33)
		s.stop()
		s = s.another(9 * time.Minute)
		s.fates("one", "missed succeeded succeeded")
	})
}

func TestATickThatIsOnTimeDoesForACatchUp(t *testing.T) {
	s := newSite(t)
	s.project("p", "workflows/w.yaml", scheduled("cron: '@every 10m'", passing))
	s.later(10 * time.Minute)
	first := s.fates("w", "succeeded").Past[0].Time
	s.later(first.Add(time.Hour).Sub(s.config.Engine.Now()))
	past := s.fates("w", "succeeded missed succeeded").Past
	equal(t, fmt.Sprint(past[1].Count, past[0].Late, past[0].Time.Sub(first)), "5 false 1h0m0s")
}

func TestClockChangesNeitherSkipNorDoubleATick(t *testing.T) {
	for cron, night := range map[string][2]string{"0 2 * * *": {"2025-03-09T06:50:00Z", "2025-03-09T07:00:00Z"}, "30 1 * * *": {"2025-11-02T05:20:00Z", "2025-11-02T05:30:00Z"}} {
		t.Run(cron, func(t *testing.T) {
			s := newSite(t)
			s.later(time.Until(must(time.Parse(time.RFC3339, night[0]))))
			s.admin = s.token("owner", access.Admin)
			s.project("p", "workflows/w.yaml", scheduled("cron: '"+cron+"', timezone: America/New_York", passing), "workflows/clock.yaml", scheduled("cron: '@every 1h'", passing))
			s.later(time.Hour)
			s.fates("clock", "succeeded")
			s.later(time.Hour)
			s.fates("clock", "succeeded succeeded")
			equal(t, s.fates("w", "succeeded").Past[0].Time.Format(time.RFC3339), night[1])
		})
	}
}

func TestTwoServersFireEachTickOnce(t *testing.T) {
	storetest.Each(t, func(t *testing.T, database string) {
		const schedules, ticks = 10, 3
		a := newSite(t, onDatabase(database))
		ledger := filepath.Join(a.dir, "ledger")
		var files []string
		for i := range schedules {
			files = append(files, fmt.Sprintf("workflows/w%d.yaml", i), scheduled("cron: '@every 1h', overlap: allow", `{run: "echo x >> `+ledger+`"}`))
		}
		a.project("p", files...)
		b := a.another(0)
		for tick := 1; tick <= ticks; tick++ {
			a.later(time.Hour)
			b.later(time.Hour)
			for i := range schedules {
				b.fates(fmt.Sprint("w", i), strings.TrimSpace(strings.Repeat("succeeded ", tick)))
			}
		}
		equal(t, len(a.runs()), schedules*ticks)
		equal(t, len(must(os.ReadFile(ledger))), 2*schedules*ticks)
	})
}

func TestPauseRunNowAndRemoval(t *testing.T) {
	s := newSite(t)
	greet := "inputs: {who: {}}\n" + scheduled("cron: '@every 1h', params: {who: 010}", `{run: 'test "$INPUT_WHO" = 010'}`)
	s.project("p", "workflows/w.yaml", greet, "workflows/clock.yaml", scheduled("cron: '@every 1h'", passing), "workflows/held.yaml", scheduled("cron: '@every 1h'", gate))
	path, ann := "POST /api/v1/projects/p/workflows/w/schedules/"+s.fates("w", "").ID, s.token("ann", access.Operator)
	s.want(http.StatusNoContent, ann, path+"/pause", nil)
	s.later(time.Hour)
	s.fates("clock", "succeeded")
	paused := s.fates("w", "")
	equal(t, fmt.Sprint(paused.PausedBy, paused.Next), "ann[]")
	equal(t, s.until(as[runs.Overview](s.want(http.StatusCreated, ann, path+"/runs", nil)).ID, flow.Succeeded).Actor, "ann")
	equal(t, s.fates("w", "succeeded").Past[0].Reason, "ann ran it ahead of its schedule")

	// What fell within the pause is not caught up, and a workflow that goes takes its schedule along but not its run.
	s.want(http.StatusNoContent, ann, path+"/resume", nil)
	held := s.fates("held", "waiting_approval").Past[0].Run
	s.git("p", "rm", "-q", ".sluice/workflows/held.yaml")
	s.commit("p")
	s.later(time.Hour)
	s.fates("w", "succeeded succeeded")
	s.approve(held)
	s.until(held, flow.Succeeded)
	equal(t, len(get[api.RunPage](s, "/runs?workflow=held").Items), 1)
	equal(t, len(get[[]triggers.Schedule](s, "/projects/p/schedules")), 2)
	contains(t, s.want(http.StatusOK, ann, "GET /api/v1/audit", nil).body, "schedule_paused", "schedule_resumed")
	contains(t, s.want(http.StatusBadRequest, ann, "POST /api/v1/projects/p/workflows/clock/runs", api.NewRun{Key: "on/schedule/x"}).body, "belong to goals and triggers")
}

func TestATickThatCannotStartSaysWhy(t *testing.T) {
	s := newSite(t)
	s.project("p", "workflows/w.yaml", scheduled("cron: '@every 1h'", `{run: "true", secrets: KEY}`))
	s.later(time.Hour)
	contains(t, s.fates("w", string(store.Refused)).Past[0].Reason, "the secret KEY has no value")
}

func TestAPauseFollowsItsOwnScheduleThroughAChange(t *testing.T) {
	s := newSite(t)
	both := func(zone string) string {
		return "inputs: {to: {}}\n" + scheduled("cron: '@daily', params: {to: staging}"+zone+"}, {cron: '@daily', params: {to: prod}"+zone, passing)
	}
	s.project("p", "workflows/w.yaml", both(""))
	s.want(http.StatusNoContent, s.admin, "POST /api/v1/projects/p/workflows/w/schedules/"+s.fates("w", "").ID+"/pause", nil)
	s.commit("p", "workflows/w.yaml", both(", timezone: Asia/Tokyo"))
	equal(t, await(s, "/projects/p/schedules", func(all []triggers.Schedule) bool { return all[0].PausedBy != "" })[1].PausedBy, "")
}

func TestTroubleThatNobodyIsWatchingReachesChat(t *testing.T) {
	s, c := newSite(t), newChats(t)
	s.chatProject("p", c, scheduled("cron: '@every 1h'", `{run: "true", secrets: KEY}`))
	s.commit("p", "workflows/denied.yaml", "nodes: {a: {run: curl}}", "policies/p.yaml", `rules: [{name: no-curl, when: 'step.command == "curl"', then: deny}]`,
		"workflows/gated.yaml", "nodes: {a: "+gate+"}")
	c.slack.Await(s.start(s.admin, "p", "gated", nil))
	s.start(s.admin, "p", "denied", nil)
	c.slack.Await("denied failed", "no-curl")
	s.want(http.StatusNoContent, s.admin, "POST /api/v1/projects/p/workflows/w/schedules/"+s.fates("w", "").ID+"/resume", nil) // It is stored by then.
	s.later(time.Hour)
	c.slack.Await("w could not start in p", "the secret KEY has no value")
	s.commit("p", "workflows/gated.yaml", "nodes: {a: {rn: x}}")
	c.slack.Await("p has mistakes", ".sluice/workflows/gated.yaml")
}
