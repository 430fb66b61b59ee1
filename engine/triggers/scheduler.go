package triggers

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"sluice/engine/background"
	"sluice/engine/projects"
	"sluice/engine/projects/projectref"
	"sluice/engine/store"
	"sluice/templates"
)

const (
	scheduleLoopName = "starting scheduled runs"
	// A tick that is found later than this, as after a sleep of the machine, was missed.
	onTime = 30 * time.Second
	// The scheduler wakes at least this often, so that it soon sees a schedule that a follower has added.
	longestSchedulerSleep = 250 * time.Millisecond
)

// StartLoops has a server follow its projects, and start the runs of their pushes, pull requests and schedules.
func (svc *Service) StartLoops(loops *background.Group) {
	s := &scheduler{
		service:   svc,
		loops:     loops,
		begun:     svc.Now(),
		watched:   map[string]*watchedProject{},
		isFiring:  map[lineKey]bool{},
		lineSlots: make(chan struct{}, linesAtOnce),
	}
	loops.Start(background.Loop{Name: scheduleLoopName, Delay: 100 * time.Millisecond, Round: s.round})
	// Reading a commit with many workflows takes time, and must not hold up a tick.
	loops.Start(newSupervisor(svc, s, loops).loop())
}

// scheduler claims the ticks of a server's schedules.
// The database decides which server fires a tick, and the key of the tick's run has it start once.
type scheduler struct {
	service *Service
	loops   *background.Group
	// begun is when this server started. Earlier ticks were missed.
	begun time.Time
	// firedAt is when the due ticks were last looked for.
	firedAt time.Time
	// lineSlots limits how many lines are worked on at once.
	lineSlots chan struct{}
	// refusals holds, by lineKey, why the line's last tick could not start.
	refusals sync.Map

	mutex sync.Mutex
	// watched holds the projects by path.
	watched map[string]*watchedProject
	// next is no later than the first tick of any schedule.
	next time.Time
	// isFiring holds the lines whose ticks are being started.
	isFiring map[lineKey]bool
}

// watchedProject is a project with what is in force at its tip.
type watchedProject struct {
	project   projectref.Project
	inForce   projects.InForce
	schedules map[store.ScheduleKey]*watchedSchedule
	// isOutdated is set when another server has stored other schedules.
	isOutdated atomic.Bool
}

type watchedSchedule struct {
	*templates.Schedule
	// claimed is the time, in milliseconds, up to which its ticks have been claimed.
	claimed int64
	// next is zero while it is paused.
	next time.Time
}

func (s *scheduler) report(err error) { s.loops.Report(scheduleLoopName, err) }

func (s *scheduler) round(ctx context.Context) (time.Duration, error) {
	bids, untilNext := s.collectBids()
	hasBids := len(bids.claims) > 0 && !s.service.Runner.IsDraining()
	wait := min(max(untilNext, 0), longestSchedulerSleep)
	var claimErr error
	if hasBids {
		claimErr = s.claim(ctx, bids)
	} else if wait == 0 {
		wait = longestSchedulerSleep
	}
	// Ticks that wait their turn, or that another server has left, are looked for each second.
	if hasBids || time.Since(s.firedAt) >= time.Second {
		s.firedAt = time.Now()
		s.report(s.fireDue(ctx))
	}
	if claimErr != nil {
		return time.Second, claimErr
	}
	return wait, nil
}

// watch records a project's new tip, and has the schedules there fire from now on.
func (s *scheduler) watch(ctx context.Context, project projectref.Project, p *projects.Project) (*watchedProject, error) {
	s.service.Projects.PublishBranchMoved(project.Path)
	inForce, err := s.service.Projects.RecordTip(ctx, project, p)
	if err != nil {
		return nil, err
	}
	watched := &watchedProject{project: project, inForce: inForce, schedules: map[store.ScheduleKey]*watchedSchedule{}}
	for name, workflow := range inForce.Workflows {
		for _, schedule := range workflow.Entry.Workflow.On.Schedule {
			key := store.ScheduleKey{Project: project.Path, Workflow: name, ID: schedule.ID}
			watched.schedules[key] = &watchedSchedule{Schedule: schedule}
		}
	}
	if err := s.reload(ctx, watched); err != nil {
		return nil, err
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.watched[project.Path] = watched
	s.next = time.Time{}
	return watched, nil
}

// unwatch stops a project's ticks.
func (s *scheduler) unwatch(project string) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	delete(s.watched, project)
}

// reload learns how far a project's schedules have been claimed, here or by another server.
func (s *scheduler) reload(ctx context.Context, watched *watchedProject) error {
	if len(watched.schedules) == 0 {
		return nil
	}
	stored, err := s.service.storedSchedules(ctx, watched.project.Path)
	if err != nil {
		return err
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for key, schedule := range watched.schedules {
		row, isStored := stored[key]
		switch {
		case !isStored:
			schedule.next = time.Time{}
			watched.isOutdated.Store(true)
		case row.PausedBy != "":
			schedule.next = time.Time{}
		case row.Claimed != schedule.claimed || schedule.next.IsZero():
			schedule.claimed = row.Claimed
			schedule.next = schedule.Times.Next(time.UnixMilli(row.Claimed))
		}
	}
	s.next = time.Time{}
	return nil
}

func (svc *Service) storedSchedules(ctx context.Context, project string) (map[store.ScheduleKey]store.Schedule, error) {
	rows, err := svc.Store.Schedules(ctx, project)
	if err != nil {
		return nil, err
	}
	stored := make(map[store.ScheduleKey]store.Schedule, len(rows))
	for _, row := range rows {
		stored[row.ScheduleKey] = row
	}
	return stored, nil
}

// bids are the claims that this server would make, and the projects that they are in.
type bids struct {
	claims   []store.TickClaim
	projects map[*watchedProject]bool
}

// collectBids finds the ticks whose time has come. It also returns how long it is until the next tick, or 0 if it found some.
func (s *scheduler) collectBids() (bids, time.Duration) {
	now := s.service.Now()
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.next.After(now) {
		return bids{}, s.next.Sub(now)
	}
	found := bids{projects: map[*watchedProject]bool{}}
	s.next = now.Add(time.Hour)
	for _, watched := range s.watched {
		for key, schedule := range watched.schedules {
			switch {
			case schedule.next.IsZero():
			case !schedule.next.After(now):
				found.claims = append(found.claims, s.bid(key, schedule, now))
				found.projects[watched] = true
				s.next = now
			case schedule.next.Before(s.next):
				s.next = schedule.next
			}
		}
	}
	return found, s.next.Sub(now)
}

// claim stores the bids that no other server has beaten. The schedules are read again in any case, to learn who won.
func (s *scheduler) claim(ctx context.Context, found bids) error {
	problems := []error{s.service.Store.ClaimTicks(ctx, found.claims)}
	for watched := range found.projects {
		problems = append(problems, s.reload(ctx, watched))
	}
	return errors.Join(problems...)
}

// bid sorts a schedule's ticks up to now into those that run and those that were missed.
func (s *scheduler) bid(key store.ScheduleKey, schedule *watchedSchedule, now time.Time) store.TickClaim {
	count, first, latest := schedule.Times.Between(time.UnixMilli(schedule.claimed), now, templates.MaxCatchUp)
	timely := 0
	for _, at := range latest {
		if at.After(s.begun) && now.Sub(at) <= onTime {
			timely++
		}
	}
	// If a tick is due now, it replaces a catch-up run.
	toRun := min(len(latest), max(timely, int(schedule.CatchUp)))
	claim := store.TickClaim{ScheduleKey: key, From: schedule.claimed, To: latest[len(latest)-1].UnixMilli()}
	if missed := count - toRun; missed > 0 {
		const reason = "no server was there to start it"
		claim.Ticks = append(claim.Ticks, store.Tick{At: first.UnixMilli(), Status: store.Missed, Count: missed, Reason: reason})
	}
	for i, at := range latest[len(latest)-toRun:] {
		claim.Ticks = append(claim.Ticks, store.Tick{At: at.UnixMilli(), Status: store.Due, Count: 1, Late: i < toRun-timely})
	}
	return claim
}
