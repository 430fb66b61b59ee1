package engine

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"sluice/engine/store"
	"sluice/templates"
)

// A tick that is found later than this, as after a sleep of the machine, was missed.
const onTime = 30 * time.Second

// scheduler claims the ticks of a server's schedules.
// The database says which server fires a tick, and the key of its run that it starts once.
type scheduler struct {
	*Engine
	report func(error)
	begun  time.Time

	mutex sync.Mutex
	// watched holds the projects by path, and next is no later than the first tick of any.
	watched map[string]*watchedProject
	next    time.Time
	// firing holds the lines whose ticks are being started.
	firing map[lineKey]bool
	slots  chan struct{}
	// refusals holds, by line, why its last tick could not start.
	refusals sync.Map
}

type watchedProject struct {
	store.Project
	commit    string
	schedules map[store.ScheduleKey]*watchedSchedule
	// workflows holds those in force, and isSound says that none has mistakes.
	workflows map[string]inForce
	isSound   bool
	// isOutdated is set when another server has stored other schedules.
	isOutdated atomic.Bool
}

type watchedSchedule struct {
	*templates.Schedule
	claimed int64
	// next is zero while it is paused.
	next time.Time
}

// Follow keeps up with the projects' repositories, and starts the runs of pushes and schedules, until ctx ends.
func (e *Engine) Follow(ctx context.Context, report func(error)) {
	s := &scheduler{Engine: e, begun: e.host.Now(), watched: map[string]*watchedProject{}, firing: map[lineKey]bool{}, slots: make(chan struct{}, linesAtOnce)}
	s.report = func(err error) {
		if err != nil && ctx.Err() == nil && !errors.Is(err, ErrDraining) {
			report(err)
		}
	}
	var working sync.WaitGroup
	defer working.Wait()
	// Reading a commit with many workflows takes time, and must not hold up a tick.
	working.Go(func() { s.followAll(ctx) })
	var lookedAt time.Time
	for wait := tendEvery; pause(ctx, wait, nil) == nil; {
		claimed, until, err := s.claim(ctx)
		// Ticks that wait their turn, or that another server left, are looked for each second.
		if s.report(err); claimed || time.Since(lookedAt) >= time.Second {
			lookedAt = time.Now()
			s.report(s.fireDue(ctx, &working))
		}
		if wait = min(max(until, 0), time.Second/4); err != nil {
			wait = time.Second
		}
	}
}

// watch takes in a project's tip.
func (s *scheduler) watch(ctx context.Context, project store.Project, p *Project) (*watchedProject, error) {
	s.notifications.moved.Store(project.Path, true)
	s.fleet.tipMoved(project.Path)
	watched, err := s.takeIn(ctx, project, p)
	if err == nil {
		err = s.reload(ctx, watched)
	}
	if err == nil {
		s.put(project.Path, watched)
	}
	return watched, err
}

// put with nil stops a project's ticks.
func (s *scheduler) put(project string, watched *watchedProject) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.watched[project], s.next = watched, (time.Time{}); watched == nil {
		delete(s.watched, project)
	}
}

// takeIn stores what is in force at a project's tip, with its schedules.
func (e *Engine) takeIn(ctx context.Context, project store.Project, p *Project) (*watchedProject, error) {
	all, isSound, err := e.keepStandings(ctx, p)
	if err != nil {
		return nil, err
	}
	watched := &watchedProject{Project: project, commit: p.tip.commit, schedules: map[store.ScheduleKey]*watchedSchedule{}, workflows: all, isSound: isSound}
	lines := map[store.ScheduleKey]string{}
	for name, current := range all {
		for _, schedule := range current.Entry.Workflow.On.Schedule {
			key := store.ScheduleKey{Project: project.Path, Workflow: name, ID: schedule.ID}
			lines[key], watched.schedules[key] = schedule.Line, &watchedSchedule{Schedule: schedule}
		}
	}
	// A branch that has moved meanwhile may have been taken in by another server already.
	if now, err := e.lastSeen(ctx, project); err != nil || now.tip.commit != p.tip.commit {
		return watched, err
	}
	return watched, e.store.SetSchedules(ctx, project.Path, lines, e.host.Now())
}

// reload learns how far a project's schedules have been claimed, here or by another server.
func (s *scheduler) reload(ctx context.Context, project *watchedProject) error {
	if len(project.schedules) == 0 {
		return nil
	}
	rows, err := s.store.Schedules(ctx, project.Path)
	if err != nil {
		return err
	}
	stored := make(map[store.ScheduleKey]store.Schedule, len(rows))
	for _, row := range rows {
		stored[row.ScheduleKey] = row
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for key, schedule := range project.schedules {
		switch row, found := stored[key]; {
		case !found:
			schedule.next = time.Time{}
			project.isOutdated.Store(true)
		case row.PausedBy != "":
			schedule.next = time.Time{}
		case row.Claimed != schedule.claimed || schedule.next.IsZero():
			schedule.claimed, schedule.next = row.Claimed, schedule.Times.Next(time.UnixMilli(row.Claimed))
		}
	}
	s.next = time.Time{}
	return nil
}

// claim bids for every tick whose time has come. It reports whether there was one, and how long it is until the next.
func (s *scheduler) claim(ctx context.Context) (claimed bool, until time.Duration, err error) {
	now := s.host.Now()
	var claims []store.TickClaim
	projects := map[*watchedProject]bool{}
	s.mutex.Lock()
	if !s.next.After(now) {
		s.next = now.Add(time.Hour)
		for _, project := range s.watched {
			for key, schedule := range project.schedules {
				if next := schedule.next; !next.IsZero() && !next.After(now) {
					claims = append(claims, s.bid(key, schedule, now))
					projects[project] = true
					s.next = now
				} else if !next.IsZero() && next.Before(s.next) {
					s.next = next
				}
			}
		}
	}
	until = s.next.Sub(now)
	s.mutex.Unlock()
	if claims == nil || s.IsDraining() {
		return false, cmp.Or(until, time.Second), nil
	}
	err = s.store.ClaimTicks(ctx, claims)
	for project := range projects {
		err = errors.Join(err, s.reload(ctx, project))
	}
	return true, 0, err
}

// bid sorts a schedule's ticks up to now into those that run and those that were missed.
func (s *scheduler) bid(key store.ScheduleKey, schedule *watchedSchedule, now time.Time) store.TickClaim {
	count, first, last := schedule.Times.Between(time.UnixMilli(schedule.claimed), now, templates.MaxCatchUp)
	timely := 0
	for _, at := range last {
		if at.After(s.begun) && now.Sub(at) <= onTime {
			timely++
		}
	}
	// A tick that is on time does for one that would catch up.
	running := last[len(last)-min(len(last), max(timely, int(schedule.CatchUp))):]
	claim := store.TickClaim{ScheduleKey: key, From: schedule.claimed, To: last[len(last)-1].UnixMilli()}
	if missed := count - len(running); missed > 0 {
		claim.Ticks = append(claim.Ticks, store.Tick{At: first.UnixMilli(), Status: store.Missed, Count: missed, Reason: "no server was there to start it"})
	}
	for i, at := range running {
		claim.Ticks = append(claim.Ticks, store.Tick{At: at.UnixMilli(), Status: store.Due, Count: 1, Late: i < len(running)-timely})
	}
	return claim
}
