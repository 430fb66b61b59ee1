package server

import (
	"net/http"
	"sync"
	"testing"
	"time"

	"sluice/engine/auth/access"
	"sluice/engine/flow"
	"sluice/engine/store/storetest"
	"sluice/engine/triggers"
)

func (s *site) backfill(token string, schedule triggers.Schedule, from, to time.Time) answer {
	within := triggers.Range{From: from.Format(time.RFC3339), To: to.Format(time.RFC3339)}
	return s.call(token, "POST /api/v1/projects/p/workflows/"+schedule.Workflow+"/schedules/"+schedule.ID+"/backfill", within)
}

func TestABackfillRunsEachTickOnce(t *testing.T) {
	storetest.Each(t, func(t *testing.T, database string) {
		s := newSite(t, onDatabase(database))
		s.project("p", "workflows/w.yaml", scheduled("cron: '@every 1h', overlap: allow", passing))
		s.later(time.Hour)
		schedule := s.fates("w", "succeeded")
		last := schedule.Past[0].Time
		from := last.Add(-200 * time.Minute)
		equal(t, s.backfill(s.token("vic", access.Viewer), schedule, from, last).status, http.StatusForbidden)

		var asking sync.WaitGroup
		for _, token := range []string{s.token("ann", access.Operator), s.token("bob", access.Operator)} {
			asking.Go(func() { equal(t, len(as[triggers.Backfill](s.backfill(token, schedule, from, last)).Ticks), 4) })
		}
		asking.Wait()
		s.fates("w", "succeeded succeeded succeeded succeeded")
		again := as[triggers.Backfill](s.backfill(s.admin, schedule, from, last))
		equal(t, again.Queued, 0)
		equal(t, again.Ticks[3].Run, schedule.Past[0].Run)
		equal(t, len(s.runs()), 4)
	})
}

func TestABackfillAndItsScheduleTakeTurns(t *testing.T) {
	for _, overlap := range []string{"skip", "replace"} {
		t.Run(overlap, func(t *testing.T) {
			s := newSite(t)
			s.project("p", "workflows/w.yaml", scheduled("cron: '@every 1h', overlap: "+overlap, gate))
			schedule := s.fates("w", "")
			next := schedule.Next[0]
			equal(t, as[triggers.Backfill](s.backfill(s.admin, schedule, next.Add(-3*time.Hour), next.Add(-2*time.Hour))).Queued, 2)
			first := s.fates("w", "waiting_approval").Past[0].Run

			// The schedule's own tick neither is skipped nor cancels the backfill's run, and goes before the rest of the backfill.
			s.later(time.Hour)
			s.fates("w", "waiting_approval due")
			s.approve(first)
			schedule = s.fates("w", "succeeded waiting_approval")
			equal(t, schedule.Past[0].Time, next.UTC())
			equal(t, schedule.Backfilling, 1)
			s.approve(schedule.Past[0].Run)
			second := s.fates("w", "succeeded waiting_approval succeeded").Past[1]
			equal(t, s.until(second.Run, flow.WaitingApproval).Actor, "owner")
		})
	}
}
