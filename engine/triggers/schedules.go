package triggers

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"time"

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
	entry *templates.Schedule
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
}

// schedulesInForce reads those of a project's tip: of one workflow, or with "" of all.
func schedulesInForce(ctx context.Context, project store.Project, p *projects.Project, workflow string) ([]Schedule, error) {
	names, err := p.WorkflowNames()
	if workflow != "" {
		names = []string{workflow}
	}
	schedules := []Schedule{}
	for _, name := range names {
		current, loadErr := p.Effective(ctx, name)
		if current.Version == nil && (workflow != "" || !errs.IsRefusal(loadErr)) {
			return nil, loadErr
		}
		if current.Version == nil {
			continue
		}
		for _, s := range current.Entry.Workflow.On.Schedule {
			schedules = append(schedules, Schedule{
				ID: s.ID, Project: project.Name, Workflow: name, Cron: s.Cron, Timezone: s.Times.Zone().String(), Timetable: Timetable{s.Times.Words(), []time.Time{}},
				Params: s.Inputs, Overlap: s.Overlap, CatchUp: int(s.CatchUp), Stale: current.Problems != nil, Past: []Tick{}, entry: s,
			})
		}
	}
	return schedules, err
}

// Schedules lists those of a served project, with their next times and what became of their last ticks.
func (svc *Service) Schedules(ctx context.Context, name string) ([]Schedule, error) {
	project, p, err := svc.Projects.AtTipByName(ctx, name)
	if err != nil {
		return nil, err
	}
	schedules, err := schedulesInForce(ctx, project, p, "")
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
	return schedules, nil
}

func (svc *Service) pastTicks(ctx context.Context, project string) (map[store.ScheduleKey][]Tick, error) {
	ticks, err := svc.Store.Ticks(ctx, project)
	var runs []string
	for _, tick := range ticks {
		if tick.RunID != "" {
			runs = append(runs, tick.RunID)
		}
	}
	statuses, statusErr := svc.Store.Statuses(ctx, runs)
	past := map[store.ScheduleKey][]Tick{}
	for _, t := range ticks {
		past[t.Key()] = append(past[t.Key()], Tick{time.UnixMilli(t.At).UTC(), t.Status, t.Count, t.Late, t.Reason, t.RunID, statuses[t.RunID]})
	}
	return past, errors.Join(err, statusErr)
}

func (svc *Service) findSchedule(ctx context.Context, name, workflow, id string) (project store.Project, p *projects.Project, schedule *templates.Schedule, err error) {
	if project, p, err = svc.Projects.AtTipByName(ctx, name); err != nil {
		return project, nil, nil, err
	}
	schedules, err := schedulesInForce(ctx, project, p, workflow)
	if i := slices.IndexFunc(schedules, func(s Schedule) bool { return s.ID == id }); i >= 0 {
		return project, p, schedules[i].entry, nil
	}
	return project, p, nil, cmp.Or(err, errs.NotFoundf("%s has no schedule %.80q; sluice schedule list lists them", workflow, id))
}

// PauseSchedule pauses a schedule, or ends its pause. Its runs are left alone.
func (svc *Service) PauseSchedule(ctx context.Context, by access.Caller, name, workflow, id string, paused bool) error {
	project, p, _, err := svc.findSchedule(ctx, name, workflow, id)
	if err != nil {
		return err
	}
	key := store.ScheduleKey{Project: project.Path, Workflow: workflow, ID: id}
	pausedBy := ""
	entry := store.NewEntry(svc.Now.Stamp(), "schedule_resumed", by.Person, id, "")
	if entry.Project, entry.Workflow = project.Path, workflow; paused {
		pausedBy, entry.Type = by.Person, "schedule_paused"
	}
	// No server may have seen the schedule yet.
	if err = svc.Store.PauseSchedule(ctx, key, pausedBy, svc.Now(), entry); errors.Is(err, store.ErrNotFound) {
		if _, err = svc.Projects.RecordTip(ctx, project, p); err == nil {
			err = svc.Store.PauseSchedule(ctx, key, pausedBy, svc.Now(), entry)
		}
	}
	return err
}

// RunSchedule starts a run with a schedule's inputs now, whatever its overlap and even if it is paused. Later ticks take it for one of their own.
// If its key has been used for that schedule, it returns the earlier run instead.
func (svc *Service) RunSchedule(ctx context.Context, by access.Caller, name, workflow, id, key string) (runs.Overview, error) {
	if err := usertext.Check("the key", key, usertext.MaxKeyBytes); err != nil {
		return runs.Overview{}, err
	}
	project, p, schedule, err := svc.findSchedule(ctx, name, workflow, id)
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
