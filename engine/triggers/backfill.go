package triggers

import (
	"context"
	"errors"
	"path"
	"slices"
	"strings"
	"time"

	"sluice/engine/audit/auditlog"
	"sluice/engine/auth/access"
	"sluice/engine/launch"
	"sluice/engine/projects"
	"sluice/engine/projects/projectref"
	"sluice/engine/store"
	"sluice/templates"
)

// This file lets people run the past ticks of a schedule. A backfill only makes ticks due. The scheduler then starts each
// under the key that the tick would have had on time, and a key starts one run whoever asks, and however often.

// MaxBackfillTicks bounds the range of one backfill.
const MaxBackfillTicks = 1000

// backfillsAtOnce is how many runs a line that allows overlap may have before a backfill adds no more.
const backfillsAtOnce = 4

// Range is a stretch of time as a person wrote it. It includes both ends.
type Range struct {
	From string `json:"from"`
	To   string `json:"to"`
}

// Backfill is the ticks of a schedule within a range, oldest first. A tick of which nothing is known counts as missed.
type Backfill struct {
	Workflow string `json:"workflow"`
	Schedule string `json:"schedule"`
	Timezone string `json:"timezone"`
	Ticks    []Tick `json:"ticks"`
	// Queued counts the ticks that this very request has made due.
	Queued int `json:"queued"`
	// IsUnderWay is set while a run of the range is at work, or a tick is to start with no person's help.
	IsUnderWay bool `json:"under_way"`
	// HeldBy is the run that waits for a person, if the ticks that are due wait for that run.
	HeldBy string `json:"held_by,omitempty"`
}

// NeedsRun reports whether a backfill would start a run for the tick.
func (t Tick) NeedsRun() bool { return t.Outcome != store.Started && t.Outcome != store.Due }

// scheduleInForce is a schedule at the tip of its project.
type scheduleInForce struct {
	*templates.Schedule
	key     store.ScheduleKey
	project projectref.Project
	tip     *projects.Project
}

func (svc *Service) scheduleInForce(ctx context.Context, name, workflow, id string) (scheduleInForce, error) {
	project, p, err := svc.Projects.AtTipByName(ctx, name)
	if err != nil {
		return scheduleInForce{}, err
	}
	schedule, err := findSchedule(ctx, p, workflow, id)
	key := store.ScheduleKey{Project: project.Path, Workflow: workflow, ID: id}
	return scheduleInForce{Schedule: schedule, key: key, project: project, tip: p}, err
}

// TicksIn says what has become of each tick of a schedule within a range. It starts nothing.
func (svc *Service) TicksIn(ctx context.Context, name, workflow, id string, within Range) (Backfill, error) {
	schedule, err := svc.scheduleInForce(ctx, name, workflow, id)
	if err != nil {
		return Backfill{}, err
	}
	return svc.ticksIn(ctx, schedule, within)
}

// Backfill queues a run for each tick within a range that has had none, even if the schedule is paused.
func (svc *Service) Backfill(ctx context.Context, by access.Caller, name, workflow, id string, within Range) (Backfill, error) {
	schedule, err := svc.scheduleInForce(ctx, name, workflow, id)
	if err != nil {
		return Backfill{}, err
	}
	// If no server has seen the schedule yet, this gives it the row from which an interval counts.
	if _, err := svc.Projects.RecordTip(ctx, schedule.project, schedule.tip); err != nil {
		return Backfill{}, err
	}
	before, err := svc.ticksIn(ctx, schedule, within)
	if err != nil {
		return Backfill{}, err
	}
	var instants []time.Time
	for _, tick := range before.Ticks {
		if tick.NeedsRun() {
			instants = append(instants, tick.Time)
		}
	}
	if instants == nil {
		return before, nil
	}
	// One refusal now says more than one for each tick later.
	request := launch.Request{Workflow: workflow, Actor: by.Person, IsTriggered: true}
	plan, err := prepareScheduled(ctx, schedule.tip, schedule.Schedule, request)
	if err != nil {
		return Backfill{}, err
	}
	if err := svc.Launch.Check(ctx, plan); err != nil {
		return Backfill{}, err
	}
	entry := auditlog.NewEntry(svc.Now.Stamp(), "schedule_backfilled", by.Person, id, "")
	entry.Project = schedule.project.Path
	entry.Workflow = workflow
	entry.Comment = instants[0].Format(time.RFC3339) + " to " + instants[len(instants)-1].Format(time.RFC3339)
	if err := svc.Store.QueueBackfill(ctx, schedule.key, instants, entry); err != nil {
		return Backfill{}, err
	}
	after, err := svc.ticksIn(ctx, schedule, within)
	after.Queued = len(instants)
	return after, err
}

func (svc *Service) ticksIn(ctx context.Context, schedule scheduleInForce, within Range) (Backfill, error) {
	stored, err := svc.storedSchedules(ctx, schedule.project.Path)
	if err != nil {
		return Backfill{}, err
	}
	now := svc.Now()
	anchor := now
	if row, isStored := stored[schedule.key]; isStored {
		anchor = time.UnixMilli(row.Claimed)
	}
	instants, err := within.instants(schedule.Times, anchor, now)
	if err != nil {
		return Backfill{}, err
	}
	backfill := Backfill{Workflow: schedule.key.Workflow, Schedule: schedule.ID, Timezone: schedule.Times.Zone().String(), Ticks: []Tick{}}
	if len(instants) == 0 {
		return backfill, nil
	}
	for _, at := range instants {
		backfill.Ticks = append(backfill.Ticks, Tick{Time: at.UTC(), Outcome: store.Missed, Count: 1})
	}
	// A run is stored before its tick is settled, so in this order no tick can seem to have neither.
	if err := svc.addStoredTicks(ctx, schedule, backfill.Ticks); err != nil {
		return Backfill{}, err
	}
	if err := svc.addRuns(ctx, schedule, stored, backfill.Ticks); err != nil {
		return Backfill{}, err
	}
	return backfill, svc.addProgress(ctx, schedule, &backfill)
}

// tickAt returns the tick that an instant falls to, or nil. An interval starts anew after a pause, so its earlier ticks lie between these.
func (s scheduleInForce) tickAt(ticks []Tick, at time.Time) *Tick {
	i, isExact := slices.BinarySearchFunc(ticks, at, func(tick Tick, at time.Time) int { return tick.Time.Compare(at) })
	switch {
	case isExact:
		return &ticks[i]
	case i > 0 && at.Sub(ticks[i-1].Time) < s.Times.Interval():
		return &ticks[i-1]
	default:
		return nil
	}
}

// span returns the first and the last instant that can fall to some ticks.
func (s scheduleInForce) span(ticks []Tick) (from, to time.Time) {
	return ticks[0].Time, ticks[len(ticks)-1].Time.Add(s.Times.Interval())
}

func (svc *Service) addStoredTicks(ctx context.Context, schedule scheduleInForce, ticks []Tick) error {
	from, to := schedule.span(ticks)
	rows, err := svc.Store.TicksBetween(ctx, schedule.key, from, to)
	if err != nil {
		return err
	}
	for _, row := range rows {
		// A run that a person started ahead of the schedule is no tick's, and is the only one that started with a reason.
		isAhead := row.Status == store.Started && row.Reason != ""
		if tick := schedule.tickAt(ticks, time.UnixMilli(row.At)); tick != nil && tick.NeedsRun() && !isAhead {
			tick.Outcome = row.Status
			tick.Reason = row.Reason
			tick.BackfilledBy = row.BackfilledBy
		}
	}
	return nil
}

// addRuns gives each tick its run. An edit of a schedule changes its id, so the runs of a line's former schedules count too.
func (svc *Service) addRuns(
	ctx context.Context, schedule scheduleInForce, inForce map[store.ScheduleKey]store.Schedule, ticks []Tick,
) error {
	prefix := lineKeyPrefix(schedule.Line)
	from, to := schedule.span(ticks)
	found, err := svc.Store.RunsOfTicks(ctx, schedule.key.Project, schedule.key.Workflow, prefix, from, to)
	if err != nil {
		return err
	}
	for _, run := range found {
		owner := schedule.key
		owner.ID, _, _ = strings.Cut(strings.TrimPrefix(run.StartKey, prefix), "/")
		_, isInForce := inForce[owner]
		at, _ := time.Parse(time.RFC3339, path.Base(run.StartKey)) // A key without a time falls to no tick.
		if tick := schedule.tickAt(ticks, at); tick != nil && (owner == schedule.key || !isInForce) {
			tick.Outcome = store.Started
			tick.Reason = ""
			tick.Run = run.ID
			tick.Status = run.Status
		}
	}
	return nil
}

// addProgress says whether a backfill moves on by itself.
func (svc *Service) addProgress(ctx context.Context, schedule scheduleInForce, backfill *Backfill) error {
	isAtWork := func(tick Tick) bool { return tick.Run != "" && !tick.Status.IsFinal() && !tick.Status.WaitsForPerson() }
	backfill.IsUnderWay = slices.ContainsFunc(backfill.Ticks, isAtWork)
	if !slices.ContainsFunc(backfill.Ticks, func(tick Tick) bool { return tick.Outcome == store.Due }) {
		return nil
	}
	unfinished, err := svc.Store.Unfinished(ctx, schedule.project.Path, lineKeyPrefix(schedule.Line))
	if err != nil {
		return err
	}
	stuck := slices.DeleteFunc(unfinished, func(run store.KeyedRun) bool {
		return run.Workflow != schedule.key.Workflow || !run.Status.WaitsForPerson()
	})
	if len(stuck) >= backfillLimit(schedule.Schedule) {
		backfill.HeldBy = stuck[0].ID
	} else {
		backfill.IsUnderWay = true
	}
	return nil
}

// backfillLimit returns how many unfinished runs in its line make a tick of a backfill wait.
func backfillLimit(schedule *templates.Schedule) int {
	if schedule.Overlap == templates.Allow {
		return backfillsAtOnce
	}
	return 1
}

// StartBackfilled starts, in this process, those ticks of a schedule's backfills whose turn has come. It stands in for a server.
func (svc *Service) StartBackfilled(ctx context.Context, name, workflow, id string) error {
	schedule, err := svc.scheduleInForce(ctx, name, workflow, id)
	if err != nil {
		return err
	}
	// A run whose process was killed must not seem to be at work for ever.
	if err := svc.Runner.ReconcileAll(ctx); err != nil {
		return err
	}
	due, err := svc.Store.DueTicks(ctx)
	if err != nil {
		return err
	}
	l := &line{
		lineKey:   lineKey{project: schedule.project.Path, workflow: workflow, keyPrefix: lineKeyPrefix(schedule.Line)},
		due:       slices.DeleteFunc(due, func(tick store.Tick) bool { return tick.Key() != schedule.key || tick.BackfilledBy == "" }),
		schedules: map[string]*templates.Schedule{id: schedule.Schedule},
	}
	if err := svc.findRunning(ctx, l.project, map[lineKey]*line{l.lineKey: l}); err != nil {
		return err
	}
	s := &scheduler{service: svc}
	problems := []error{s.decideLine(ctx, l, func() (*projects.Project, error) { return schedule.tip, nil })}
	for _, created := range l.created {
		problems = append(problems, svc.Launch.Drive(created))
	}
	if len(l.settled) > 0 {
		problems = append(problems, svc.Store.SettleTicks(ctx, l.settled))
	}
	return errors.Join(problems...)
}
