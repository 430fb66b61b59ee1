package engine

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"time"

	"sluice/engine/auth/access"
	"sluice/engine/flow"
	"sluice/engine/store"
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
		return Timetable{}, Invalid(err.Error())
	}
	if count < 1 || count > 1000 {
		return Timetable{}, invalid("the count must be from 1 to 1000")
	}
	times, err := cron.Parse(expression, zone)
	if err != nil {
		return Timetable{}, Invalid(err.Error())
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
	entry *templates.Schedule
}

// Tick is what became of one of a schedule's instants, or of Count that were missed.
type Tick struct {
	Time   time.Time           `json:"time"`
	Fate   store.TriggerStatus `json:"fate"`
	Count  int                 `json:"count"`
	Late   bool                `json:"late,omitempty"`
	Reason string              `json:"reason,omitempty"`
	Run    string              `json:"run,omitempty"`
	Status flow.RunStatus      `json:"status,omitempty"`
}

// schedulesInForce reads those of a project's tip: of one workflow, or with "" of all.
func schedulesInForce(ctx context.Context, project store.Project, p *Project, workflow string) ([]Schedule, error) {
	names, err := p.WorkflowNames()
	if workflow != "" {
		names = []string{workflow}
	}
	schedules := []Schedule{}
	for _, name := range names {
		current, loadErr := p.inForce(ctx, name)
		if current.Version == nil && (workflow != "" || !isRefusal(loadErr)) {
			return nil, loadErr
		}
		if current.Version == nil {
			continue
		}
		for _, s := range current.Entry.Workflow.On.Schedule {
			schedules = append(schedules, Schedule{
				ID: s.ID, Project: project.Name, Workflow: name, Cron: s.Cron, Timezone: s.Times.Zone().String(), Timetable: Timetable{s.Times.Words(), []time.Time{}},
				Params: s.Inputs, Overlap: s.Overlap, CatchUp: int(s.CatchUp), Stale: current.problems != nil, Past: []Tick{}, entry: s,
			})
		}
	}
	return schedules, err
}

// Schedules lists those of a served project, with their next times and what became of their last ticks.
func (e *Engine) Schedules(ctx context.Context, name string) ([]Schedule, error) {
	project, p, err := e.served(ctx, name)
	if err != nil {
		return nil, err
	}
	schedules, err := schedulesInForce(ctx, project, p, "")
	rows, rowsErr := e.store.Schedules(ctx, project.Path)
	past, pastErr := e.pastTicks(ctx, project.Path)
	stored, now := map[store.ScheduleKey]store.Schedule{}, e.host.Now()
	for _, row := range rows {
		stored[row.ScheduleKey] = row
	}
	for i := range schedules {
		s := &schedules[i]
		key := store.ScheduleKey{Project: project.Path, Workflow: s.Workflow, ID: s.ID}
		// An interval counts from its last tick.
		from := time.UnixMilli(cmp.Or(stored[key].Claimed, now.UnixMilli()))
		if s.entry.Times.Next(from).Before(now) {
			from = now
		}
		if s.PausedBy, s.Past = stored[key].PausedBy, append(s.Past, past[key]...); s.PausedBy == "" {
			s.Next = s.entry.Times.Upcoming(from, TimesShown)
		}
	}
	return schedules, errors.Join(err, rowsErr, pastErr)
}

func (e *Engine) served(ctx context.Context, name string) (store.Project, *Project, error) {
	project, err := e.registered(ctx, name)
	if err != nil {
		return project, nil, err
	}
	p, err := e.Tip(ctx, project)
	return project, p, err
}

func (e *Engine) pastTicks(ctx context.Context, project string) (map[store.ScheduleKey][]Tick, error) {
	ticks, err := e.store.Ticks(ctx, project)
	var runs []string
	for _, tick := range ticks {
		if tick.RunID != "" {
			runs = append(runs, tick.RunID)
		}
	}
	statuses, statusErr := e.store.Statuses(ctx, runs)
	past := map[store.ScheduleKey][]Tick{}
	for _, t := range ticks {
		past[t.Key()] = append(past[t.Key()], Tick{time.UnixMilli(t.At).UTC(), t.Status, t.Count, t.Late, t.Reason, t.RunID, statuses[t.RunID]})
	}
	return past, errors.Join(err, statusErr)
}

func (e *Engine) findSchedule(ctx context.Context, name, workflow, id string) (project store.Project, p *Project, schedule *templates.Schedule, err error) {
	if project, p, err = e.served(ctx, name); err != nil {
		return project, nil, nil, err
	}
	schedules, err := schedulesInForce(ctx, project, p, workflow)
	if i := slices.IndexFunc(schedules, func(s Schedule) bool { return s.ID == id }); i >= 0 {
		return project, p, schedules[i].entry, nil
	}
	return project, p, nil, cmp.Or(err, notFound("%s has no schedule %.80q; sluice schedule list lists them", workflow, id))
}

// PauseSchedule pauses a schedule, or ends its pause. Its runs are left alone.
func (e *Engine) PauseSchedule(ctx context.Context, by access.Caller, name, workflow, id string, paused bool) error {
	project, p, _, err := e.findSchedule(ctx, name, workflow, id)
	if err != nil {
		return err
	}
	key := store.ScheduleKey{Project: project.Path, Workflow: workflow, ID: id}
	pausedBy := ""
	entry := e.entry("schedule_resumed", by.Person, id, "")
	if entry.Project, entry.Workflow = project.Path, workflow; paused {
		pausedBy, entry.Type = by.Person, "schedule_paused"
	}
	// No server may have seen the schedule yet.
	if err = e.store.PauseSchedule(ctx, key, pausedBy, e.host.Now(), entry); errors.Is(err, store.ErrNotFound) {
		if _, err = e.takeIn(ctx, project, p); err == nil {
			err = e.store.PauseSchedule(ctx, key, pausedBy, e.host.Now(), entry)
		}
	}
	return err
}

// RunSchedule starts a run with a schedule's inputs now, whatever its overlap and even if it is paused. Later ticks take it for one of their own.
// If its key has been used for that schedule, it returns the earlier run instead.
func (e *Engine) RunSchedule(ctx context.Context, by access.Caller, name, workflow, id, key string) (RunSummary, error) {
	if err := checkText("the key", key, MaxKeyBytes); err != nil {
		return RunSummary{}, err
	}
	project, p, schedule, err := e.findSchedule(ctx, name, workflow, id)
	if err != nil {
		return RunSummary{}, err
	}
	// The run's key also has to name its line, and a digest leaves room for that.
	digest := sha256.Sum256([]byte(schedule.ID + "\x00" + cmp.Or(key, newRunID())))
	start := Start{Key: fmt.Sprintf("%s%.12x", lineKeys(schedule), digest), Actor: by.Person, Meta: "Started ahead of its schedule"}
	run, d, err := e.createScheduled(ctx, func() (*Project, error) { return p, nil }, workflow, schedule, start)
	if run.ProjectName = project.Name; d == nil {
		return run, err
	}
	tick := store.Tick{Project: project.Path, Workflow: workflow, Schedule: id, At: run.StartedAt.UnixMilli(), RunID: run.ID, Reason: by.Person + " ran it ahead of its schedule"}
	return run, errors.Join(e.drive(d), e.store.AddStartedTick(ctx, tick))
}
