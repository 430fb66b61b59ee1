package triggers

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"sluice/engine/errs"
	"sluice/engine/launch"
	"sluice/engine/projects"
	"sluice/engine/projects/projectref"
	"sluice/engine/store"
	"sluice/templates"
)

const (
	// ScheduleActor starts the runs of schedules.
	ScheduleActor = "schedule"
	linesAtOnce   = 64
	// longestQueue is how many ticks of one schedule, or pushes to one branch, may wait for an earlier run to end.
	longestQueue = 100
	// Runs that are due together are all stored before any of them begins, since their steps would slow the storing down.
	// The first ones wait for the others no longer than this.
	longestBatchWait = time.Second
)

// A line is the schedules of one workflow that have the same inputs. The overlap rule applies among the runs of a line.
// The key of such a run holds its line, its schedule and its time.
type lineKey struct{ project, workflow, keyPrefix string }

func lineKeyPrefix(line string) string { return store.ScheduleKeyPrefix + line + "/" }

// lineOfKey returns the line that the key of a scheduled run names.
func lineOfKey(key string) string {
	line, _, _ := strings.Cut(strings.TrimPrefix(key, store.ScheduleKeyPrefix), "/")
	return line
}

// line holds the ticks that are due in a line, and what comes of them.
type line struct {
	lineKey
	// due has the oldest first.
	due       []store.Tick
	schedules map[string]*templates.Schedule
	// running holds the ids of the line's runs that have not ended.
	running []string
	settled []store.Tick
	// created holds the new runs, which have yet to be set going.
	created []launch.Created
}

// tipReader reads a project's tip once, for all its lines.
type tipReader func() (*projects.Project, error)

// fireDue begins to start the ticks that are due. It leaves out the lines that are being worked on already.
func (s *scheduler) fireDue(ctx context.Context) error {
	due, err := s.service.Store.DueTicks(ctx)
	if err != nil {
		return err
	}
	for watched, lines := range s.sortIntoLines(due) {
		s.loops.Go(scheduleLoopName, func(ctx context.Context) error { return s.fire(ctx, watched.project, lines) })
	}
	return nil
}

// sortIntoLines marks the lines that it returns as firing.
func (s *scheduler) sortIntoLines(due []store.Tick) map[*watchedProject]map[lineKey]*line {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	byProject := map[*watchedProject]map[lineKey]*line{}
	for _, tick := range due {
		watched := s.watched[tick.Project]
		if watched == nil || watched.schedules[tick.Key()] == nil {
			continue
		}
		schedule := watched.schedules[tick.Key()].Schedule
		key := lineKey{project: tick.Project, workflow: tick.Workflow, keyPrefix: lineKeyPrefix(schedule.Line)}
		if !s.isFiring[key] {
			s.isFiring[key] = true
			if byProject[watched] == nil {
				byProject[watched] = map[lineKey]*line{}
			}
			byProject[watched][key] = &line{lineKey: key, schedules: map[string]*templates.Schedule{}}
		}
		if l := byProject[watched][key]; l != nil {
			l.due = append(l.due, tick)
			l.schedules[tick.Schedule] = schedule
		}
	}
	return byProject
}

// fire works on the lines of one project side by side.
func (s *scheduler) fire(ctx context.Context, project projectref.Project, lines map[lineKey]*line) error {
	if err := s.service.findRunning(ctx, project.Path, lines); err != nil {
		for key := range lines {
			s.endFiring(key)
		}
		return err
	}
	tip := sync.OnceValues(func() (*projects.Project, error) { return s.service.Projects.AtTip(ctx, project) })
	decided := make(chan *line, len(lines))
	for _, l := range lines {
		s.loops.Go(scheduleLoopName, func(ctx context.Context) error {
			s.lineSlots <- struct{}{}
			defer func() {
				<-s.lineSlots
				decided <- l
			}()
			return s.decideLine(ctx, l, tip)
		})
	}
	batching, stop := context.WithTimeout(ctx, longestBatchWait)
	defer stop()
	for left := len(lines); left > 0; {
		batch := nextBatch(batching, decided, left)
		left -= len(batch)
		s.release(ctx, batch)
	}
	return nil
}

// findRunning tells some lines of a project which of their runs have not ended.
func (svc *Service) findRunning(ctx context.Context, project string, lines map[lineKey]*line) error {
	running, err := svc.Store.Unfinished(ctx, project, store.ScheduleKeyPrefix)
	for _, run := range running {
		key := lineKey{project: project, workflow: run.Workflow, keyPrefix: lineKeyPrefix(lineOfKey(run.StartKey))}
		if l := lines[key]; l != nil {
			l.running = append(l.running, run.ID)
		}
	}
	return err
}

// nextBatch waits for one line, and then for up to most in all. Once ctx has ended, it takes only those that are ready.
func nextBatch(ctx context.Context, decided <-chan *line, most int) []*line {
	batch := []*line{<-decided}
	for len(batch) < most {
		select {
		case l := <-decided:
			batch = append(batch, l)
		case <-ctx.Done():
			if len(decided) == 0 {
				return batch
			}
		}
	}
	return batch
}

// release sets the new runs of some lines going, and settles their ticks.
func (s *scheduler) release(ctx context.Context, lines []*line) {
	var settled []store.Tick
	for _, l := range lines {
		defer s.endFiring(l.lineKey)
		for _, created := range l.created {
			s.report(s.service.Launch.Drive(created))
		}
		settled = append(settled, l.settled...)
	}
	if len(settled) > 0 {
		s.report(s.service.Store.SettleTicks(ctx, settled))
	}
}

func (s *scheduler) endFiring(key lineKey) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	delete(s.isFiring, key)
}

// decideLine decides a line's ticks. The schedules' own go first, so that a long backfill does not hold up the present.
func (s *scheduler) decideLine(ctx context.Context, l *line, tip tipReader) error {
	var own, backfilled []store.Tick
	for _, tick := range l.due {
		if tick.BackfilledBy == "" {
			own = append(own, tick)
		} else {
			backfilled = append(backfilled, tick)
		}
	}
	if err := s.decideOwn(ctx, l, own, tip); err != nil {
		return err
	}
	// A tick of a backfill is never skipped and replaces nothing. It waits for its turn.
	for _, tick := range backfilled {
		if len(l.running) >= backfillLimit(l.schedules[tick.Schedule]) {
			break
		}
		if err := s.startTick(ctx, l, &tick, s.eventOfTick(ctx, l, tick, tip)); err != nil || tick.Status == store.Due {
			return err
		}
		l.settled = append(l.settled, tick)
	}
	return nil
}

// decideOwn decides ticks in order. A tick that has to wait stays due, and so do the later ticks of its schedule.
func (s *scheduler) decideOwn(ctx context.Context, l *line, due []store.Tick, tip tipReader) error {
	waiting := map[string]int{}
	for _, tick := range due {
		waiting[tick.Schedule]++
	}
	isHeld := map[string]bool{}
	for _, tick := range due {
		if isHeld[tick.Schedule] {
			continue
		}
		if err := s.decideTick(ctx, l, &tick, waiting[tick.Schedule], tip); err != nil {
			return err
		}
		waiting[tick.Schedule]--
		if tick.Status == store.Due {
			isHeld[tick.Schedule] = true
		} else {
			l.settled = append(l.settled, tick)
		}
	}
	return nil
}

// errNotYet leaves a tick due, for a project that may be readable again in a moment.
var errNotYet = errors.New("the project cannot be read just now")

// decideTick sets a tick's status, and stores its run if that may start. waiting counts the tick and those behind it.
func (s *scheduler) decideTick(ctx context.Context, l *line, tick *store.Tick, waiting int, tip tipReader) error {
	e := s.eventOfTick(ctx, l, *tick, tip)
	schedule := l.schedules[tick.Schedule]
	overlap := schedule.Overlap
	if tick.Late && schedule.CatchUp > 1 {
		overlap = templates.Queue
	}
	if len(l.running) == 0 || overlap == templates.Allow {
		return s.startTick(ctx, l, tick, e)
	}
	// A backfill's run costs the schedule no tick, and is not cancelled for one.
	isBackfilling, err := s.service.anyIsBackfilled(ctx, l.running)
	if err != nil {
		return err
	}
	if isBackfilling {
		overlap = templates.Queue
	}
	return s.decideOverlap(ctx, l, tick, e, overlap, waiting)
}

// anyIsBackfilled reports whether one of some runs is that of a tick, and was started in a person's name.
func (svc *Service) anyIsBackfilled(ctx context.Context, runs []string) (bool, error) {
	for _, id := range runs {
		origin, err := svc.Store.Origin(ctx, id)
		if err != nil {
			return false, err
		}
		if !origin.ScheduledAt.IsZero() && origin.Actor != ScheduleActor {
			return true, nil
		}
	}
	return false, nil
}

// startTick stores a tick's run, and sets the tick's status. It leaves the tick due if the project cannot be read just now.
func (s *scheduler) startTick(ctx context.Context, l *line, tick *store.Tick, e event) error {
	result, err := s.service.create(ctx, e)
	if errors.Is(err, errNotYet) {
		return nil
	}
	if err != nil {
		return err
	}
	tick.Status = result.status
	tick.RunID = result.runID
	tick.Reason = result.reason
	if result.status != store.Started {
		return nil
	}
	s.refusals.Delete(l.lineKey)
	if !result.created.Run.Status.IsFinal() {
		l.running = append(l.running, result.runID)
	}
	if result.created.IsNew() {
		l.created = append(l.created, result.created)
	}
	return nil
}

func (s *scheduler) eventOfTick(ctx context.Context, l *line, tick store.Tick, tip tipReader) event {
	schedule := l.schedules[tick.Schedule]
	at := time.UnixMilli(tick.At).UTC()
	e := event{project: l.project, workflow: l.workflow, actor: ScheduleActor}
	e.key = l.keyPrefix + schedule.ID + "/" + at.Format(time.RFC3339)
	e.prepare = func(request launch.Request) (*launch.PreparedRun, error) {
		p, err := tip()
		if errors.As(err, new(projects.Unreadable)) && s.service.Now().Sub(at) < onTime {
			return nil, errNotYet
		}
		if err != nil {
			return nil, err
		}
		request.Meta = "The tick of " + at.Format(time.RFC3339)
		request.ScheduledAt = at
		if tick.BackfilledBy != "" {
			request.Meta = "A backfill of the tick of " + at.Format(time.RFC3339)
			request.Actor = tick.BackfilledBy
		}
		return prepareScheduled(ctx, p, schedule, request)
	}
	// A schedule can be refused every second for the same reason. People are told once.
	e.shouldAnnounce = func(reason string) bool {
		last, _ := s.refusals.Swap(l.lineKey, reason)
		return last != reason
	}
	return e
}

// decideOverlap decides a tick that comes while an earlier run of its line has not ended. It leaves a tick due that is to wait.
func (s *scheduler) decideOverlap(ctx context.Context, l *line, tick *store.Tick, e event, overlap templates.Overlap, waiting int) error {
	// That run can be the tick's own: another server's, or this one's from before a crash.
	own, err := s.service.runOf(ctx, e)
	switch {
	case err != nil:
		return err
	case own != "":
		tick.Status = store.Started
		tick.RunID = own
	case overlap == templates.Replace && waiting > 1:
		tick.Status = store.Skipped
		tick.Reason = "a later tick took its place"
	case overlap == templates.Replace && len(l.created) == 0:
		return s.service.cancelReplaced(ctx, l.running, ScheduleActor, "cancelled by its schedule, for a later run")
	case overlap == templates.Skip || waiting > longestQueue:
		tick.Status = store.Skipped
		tick.Reason = "run " + l.running[0] + " had not ended"
	}
	return nil
}

// prepareScheduled prepares a run with a schedule's inputs, if the workflow in force still has that schedule.
func prepareScheduled(
	ctx context.Context, p *projects.Project, schedule *templates.Schedule, request launch.Request,
) (*launch.PreparedRun, error) {
	request.Inputs = schedule.Inputs
	plan, err := launch.Prepare(ctx, p, request)
	if err != nil {
		return nil, err
	}
	isSame := func(other *templates.Schedule) bool { return other.ID == schedule.ID }
	if !slices.ContainsFunc(plan.Version.Entry.Workflow.On.Schedule, isSame) {
		return nil, errs.NotFoundf("%s no longer has that schedule", request.Workflow)
	}
	return plan, nil
}
