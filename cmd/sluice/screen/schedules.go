package screen

import (
	"cmp"
	"fmt"
	"net/url"
	"strings"

	"sluice/engine/triggers"
)

// Schedules lists schedules.
func (s *Screen) Schedules(all []triggers.Schedule) {
	if len(all) == 0 {
		s.Printf("The tracked branch has no schedules. A workflow gets one with: on: {schedule: [{cron: \"@daily\"}]}\n")
		return
	}
	rows := [][]string{s.heading("WORKFLOW", "ID", "WHEN", "NEXT", "LAST")}
	for _, schedule := range all {
		next := "paused by " + safe(schedule.PausedBy)
		var last string
		if len(schedule.Next) > 0 {
			next = clock(schedule.Next[0])
		}
		if len(schedule.Past) > 0 {
			tick := schedule.Past[0]
			status := cmp.Or(string(tick.Status), string(tick.Outcome))
			last = fmt.Sprintf("%s %s %s", clock(tick.Time), status, oneLine(cmp.Or(tick.Run, tick.Reason), 100))
		}
		if schedule.Backfilling > 0 {
			last += fmt.Sprintf(" (%s left to backfill)", Count(schedule.Backfilling, "tick"))
		}
		if schedule.Stale {
			last += s.paint(yellow, " (the workflow has mistakes; its last good version runs)")
		}
		rows = append(rows, []string{safe(schedule.Workflow), schedule.ID, oneLine(schedule.Words, 80), next, last})
	}
	s.table("", rows)
}

// Triggers lists pushes and webhooks, each with the last time that it fired.
func (s *Screen) Triggers(all []triggers.Trigger) {
	if len(all) == 0 {
		s.Printf("No workflow on the tracked branch has on.push, on.pull_request or on.webhook.\n")
		return
	}
	rows := [][]string{s.heading("WORKFLOW", "ON", "LAST")}
	for _, t := range all {
		on := "a " + strings.ReplaceAll(t.Kind, "_", " ") + " to " + cmp.Or(strings.Join(t.Branches, ", "), "any branch")
		last := s.paint(yellow, oneLine(t.Problem, 500))
		if t.Kind == triggers.WebhookActor {
			on = "POST /api/v1/projects/" + t.Project + "/workflows/" + url.PathEscape(t.Workflow) + "/webhook"
		} else if t.Paths != nil {
			on += " that changes " + strings.Join(t.Paths, ", ")
		}
		if t.Tags != nil && t.Branches == nil {
			on = "a new tag " + strings.Join(t.Tags, ", ")
		} else if t.Tags != nil {
			on += ", or a new tag " + strings.Join(t.Tags, ", ")
		}
		if len(t.Past) > 0 {
			f := t.Past[0]
			status := cmp.Or(string(f.Status), string(f.Outcome))
			result := oneLine(fmt.Sprintf("%s %s %s %s", clock(f.Time), f.Subject, status, cmp.Or(f.Run, f.Reason)), 200)
			if t.Problem != "" {
				result += "; " + last
			}
			last = result
		}
		rows = append(rows, []string{safe(t.Workflow), oneLine(on, 200), last})
	}
	s.table("", rows)
}
