package triggers

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"time"

	"sluice/engine/audit/auditlog"
	"sluice/engine/auth/access"
	"sluice/engine/errs"
	"sluice/engine/flow"
	"sluice/engine/launch"
	"sluice/engine/projects"
	"sluice/engine/runs"
	"sluice/engine/store"
	"sluice/engine/usertext"
	"sluice/expr"
	"sluice/templates"
	"sluice/templates/cron"
)

// Timetable says when a schedule fires.
type Timetable struct {
	Words string      `json:"words"`
	Next  []time.Time `json:"next"`
}

// TimesShown is how many instants a timetable has, unless more are asked for.
const TimesShown = 5

// Preview returns the timetable of an expression.
func Preview(expression, timezone string, after time.Time, count int) (Timetable, error) {
	zone, err := cron.Zone(timezone)
	if err != nil {
		return Timetable{}, errs.Invalid(err.Error())
	}
	if count < 1 || count > 1000 {
		return Timetable{}, errs.Invalidf("the count must be from 1 to 1000")
	}
	times, err := cron.Parse(expression, zone)
	if err != nil {
		return Timetable{}, errs.Invalid(err.Error())
	}
	return Timetable{times.Words(), times.Upcoming(after, count)}, nil
}

// Schedule is a schedule that is in force. A paused one has no next times.
type Schedule struct {
	ID       string `json:"id"`
	Project  string `json:"project"`
	Workflow string `json:"workflow"`
	Cron     string `json:"cron"`
	Timezone string `json:"timezone"`
	Timetable
	Params   expr.Values       `json:"params"`
	Overlap  templates.Overlap `json:"overlap"`
	CatchUp  int               `json:"catch_up"`
	PausedBy string            `json:"paused_by,omitempty"`
	// Stale says that the workflow has mistakes at the tip, and this is its last good version's.
	Stale bool   `json:"stale,omitempty"`
	Past  []Tick `json:"past"`
	// Backfilling counts the ticks of backfills that have yet to start. Past leaves them out.
	Backfilling int `json:"backfilling,omitempty"`
}

// Tick is what became of one of a schedule's instants, or of Count that were missed.
type Tick struct {
	Time    time.Time           `json:"time"`
	Outcome store.TriggerStatus `json:"fate"`
	Count   int                 `json:"count"`
	Late    bool                `json:"late,omitempty"`
	Reason  string              `json:"reason,omitempty"`
	Run     string              `json:"run,omitempty"`
	Status  flow.RunStatus      `json:"status,omitempty"`
	// BackfilledBy is the person who asked for it, if it is of a backfill.
	BackfilledBy string `json:"backfilled_by,omitempty"`
}

// Schedules lists the schedules of a served project, with their next times and what became of their last ticks.
func (svc *Service) Schedules(ctx context.Context, name string) ([]Schedule, error) {
	project, p, err := svc.Projects.AtTipByName(ctx, name)
	if err != nil {
		return nil, err
	}
	workflows, err := workflowsInForce(ctx, p)
	if err != nil {
		return nil, err
	}
	stored, err := svc.storedSchedules(ctx, project.Path)
	if err != nil {
		return nil, err
	}
	past, err := svc.pastTicks(ctx, project.Path)
	if err != nil {
		return nil, err
	}
	now := svc.Now()
	all := []Schedule{}
	for _, workflow := range workflows {
		for _, entry := range workflow.Entry.Workflow.On.Schedule {
			key := store.ScheduleKey{Project: project.Path, Workflow: workflow.name, ID: entry.ID}
			isQueued := func(tick Tick) bool { return tick.BackfilledBy != "" && tick.Outcome == store.Due }
			shown := slices.DeleteFunc(append([]Tick{}, past[key]...), isQueued)
			all = append(all, Schedule{
				ID:        entry.ID,
				Project:   project.Name,
				Workflow:  workflow.name,
				Cron:      entry.Cron,
				Timezone:  entry.Times.Zone().String(),
				Timetable: Timetable{Words: entry.Times.Words(), Next: nextTimes(entry, stored[key], now)},
				Params:    entry.Inputs,
				Overlap:   entry.Overlap,
				CatchUp:   int(entry.CatchUp),
				PausedBy:  stored[key].PausedBy,
				Stale:     workflow.Problems != nil,
				Past:      shown,

				Backfilling: len(past[key]) - len(shown),
			})
		}
	}
	return all, nil
}

func nextTimes(schedule *templates.Schedule, stored store.Schedule, now time.Time) []time.Time {
	if stored.PausedBy != "" {
		return []time.Time{}
	}
	// An interval counts from its last tick, unless the next is overdue.
	from := time.UnixMilli(cmp.Or(stored.Claimed, now.UnixMilli()))
	if schedule.Times.Next(from).Before(now) {
		from = now
	}
	return schedule.Times.Upcoming(from, TimesShown)
}

func (svc *Service) pastTicks(ctx context.Context, project string) (map[store.ScheduleKey][]Tick, error) {
	rows, err := svc.Store.Ticks(ctx, project)
	if err != nil {
		return nil, err
	}
	statuses, err := statusesOf(ctx, svc.Store, rows, func(row store.Tick) string { return row.RunID })
	if err != nil {
		return nil, err
	}
	past := map[store.ScheduleKey][]Tick{}
	for _, row := range rows {
		past[row.Key()] = append(past[row.Key()], Tick{
			Time: time.UnixMilli(row.At).UTC(), Count: row.Count, Late: row.Late,
			Outcome: row.Status, Reason: row.Reason, Run: row.RunID, Status: statuses[row.RunID], BackfilledBy: row.BackfilledBy,
		})
	}
	return past, nil
}

// findSchedule returns a schedule of the workflow in force.
func findSchedule(ctx context.Context, p *projects.Project, workflow, id string) (*templates.Schedule, error) {
	effective, err := p.Effective(ctx, workflow)
	if err != nil {
		return nil, err
	}
	for _, schedule := range effective.Entry.Workflow.On.Schedule {
		if schedule.ID == id {
			return schedule, nil
		}
	}
	return nil, errs.NotFoundf("%s has no schedule %.80q; sluice schedule list lists them", workflow, id)
}

// PauseSchedule pauses a schedule, or ends its pause. Its runs are left alone.
func (svc *Service) PauseSchedule(ctx context.Context, by access.Caller, name, workflow, id string, paused bool) error {
	project, p, err := svc.Projects.AtTipByName(ctx, name)
	if err != nil {
		return err
	}
	if _, err := findSchedule(ctx, p, workflow, id); err != nil {
		return err
	}
	entry := auditlog.NewEntry(svc.Now.Stamp(), "schedule_resumed", by.Person, id, "")
	entry.Project = project.Path
	entry.Workflow = workflow
	pausedBy := ""
	if paused {
		pausedBy = by.Person
		entry.Type = "schedule_paused"
	}
	key := store.ScheduleKey{Project: project.Path, Workflow: workflow, ID: id}
	err = svc.Store.PauseSchedule(ctx, key, pausedBy, svc.Now(), entry)
	if !errors.Is(err, store.ErrNotFound) {
		return err
	}
	// No server has seen the schedule yet, so it has no row.
	if _, err := svc.Projects.RecordTip(ctx, project, p); err != nil {
		return err
	}
	return svc.Store.PauseSchedule(ctx, key, pausedBy, svc.Now(), entry)
}

// RunSchedule starts a run with a schedule's inputs now, whatever its overlap and even if it is paused.
// Later ticks take that run for one of their own. If the key has been used for that schedule, it returns the earlier run.
func (svc *Service) RunSchedule(ctx context.Context, by access.Caller, name, workflow, id, key string) (runs.Overview, error) {
	if err := usertext.Check("the key", key, usertext.MaxKeyBytes); err != nil {
		return runs.Overview{}, err
	}
	project, p, err := svc.Projects.AtTipByName(ctx, name)
	if err != nil {
		return runs.Overview{}, err
	}
	schedule, err := findSchedule(ctx, p, workflow, id)
	if err != nil {
		return runs.Overview{}, err
	}
	// The run's key also has to name its line, and a digest leaves room for that.
	digest := sha256.Sum256([]byte(schedule.ID + "\x00" + cmp.Or(key, launch.NewRunID())))
	plan, err := prepareScheduled(ctx, p, schedule, launch.Request{
		Workflow:    workflow,
		Key:         fmt.Sprintf("%s%.12x", lineKeyPrefix(schedule.Line), digest),
		Actor:       by.Person,
		Meta:        "Started ahead of its schedule",
		IsTriggered: true,
	})
	if err != nil {
		return runs.Overview{}, err
	}
	run, isNew, err := svc.Launch.Start(ctx, plan)
	run.ProjectName = project.Name
	if err != nil || !isNew {
		return run, err
	}
	return run, svc.Store.AddStartedTick(ctx, store.Tick{
		Project:  project.Path,
		Workflow: workflow,
		Schedule: id,
		At:       run.StartedAt.UnixMilli(),
		RunID:    run.ID,
		Reason:   by.Person + " ran it ahead of its schedule",
	})
}
