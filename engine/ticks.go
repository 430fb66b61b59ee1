package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"sluice/engine/driver"
	"sluice/engine/flow"
	"sluice/engine/store"
	"sluice/templates"
)

const (
	// ScheduleActor starts the runs of schedules.
	ScheduleActor = "schedule"
	// The key of such a run holds its line, its schedule and its time.
	scheduleKeys = triggerKeys + "schedule/"
	linesAtOnce  = 64
	longestQueue = 100
	// The runs that are due together are all stored before any takes the processor for its steps, unless that takes longer than this.
	longestMuster = time.Second
)

func lineKeys(schedule *templates.Schedule) string { return scheduleKeys + schedule.Line + "/" }

// lineKey names the schedules of a workflow that have the same inputs. Their runs overlap each other.
type lineKey struct{ project, workflow, keys string }

// line is the ticks that are due in one, oldest first, and what comes of them.
type line struct {
	lineKey
	due       []store.Tick
	schedules map[string]*templates.Schedule
	// running holds the runs that have not ended.
	running []string
	settled []store.Tick
	created []*driver.Driver
}

// fireDue starts the ticks that are due.
func (s *scheduler) fireDue(ctx context.Context, working *sync.WaitGroup) error {
	due, err := s.store.DueTicks(ctx)
	lines := map[*watchedProject]map[lineKey]*line{}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for _, tick := range due {
		project := s.watched[tick.Project]
		if project == nil || project.schedules[tick.Key()] == nil {
			continue
		}
		schedule := project.schedules[tick.Key()].Schedule
		key := lineKey{tick.Project, tick.Workflow, lineKeys(schedule)}
		if lines[project] == nil {
			lines[project] = map[lineKey]*line{}
		}
		if !s.firing[key] {
			s.firing[key], lines[project][key] = true, &line{lineKey: key, schedules: map[string]*templates.Schedule{}}
		}
		if l := lines[project][key]; l != nil {
			l.due, l.schedules[tick.Schedule] = append(l.due, tick), schedule
		}
	}
	for project, own := range lines {
		if len(own) > 0 {
			working.Go(func() { s.fire(ctx, project.Project, own) })
		}
	}
	return err
}

func (s *scheduler) fire(ctx context.Context, project store.Project, lines map[lineKey]*line) {
	running, err := s.store.Unfinished(ctx, project.Path, scheduleKeys)
	for _, run := range running {
		if l := lines[lineKey{project.Path, run.Workflow, lineOf(run.StartKey)}]; l != nil {
			l.running = append(l.running, run.ID)
		}
	}
	s.report(err)
	tip := sync.OnceValues(func() (*Project, error) { return s.Tip(ctx, project) })
	done := make(chan *line, len(lines))
	for _, l := range lines {
		go func() {
			if s.slots <- struct{}{}; err == nil {
				s.report(s.workOff(ctx, l, tip))
			}
			<-s.slots
			done <- l
		}()
	}
	muster, end := context.WithTimeout(ctx, longestMuster)
	defer end()
	for left := len(lines); left > 0; {
		ready := []*line{<-done}
		for waits := true; waits && len(ready) < left; {
			select {
			case l := <-done:
				ready = append(ready, l)
			case <-muster.Done():
				waits = len(done) > 0
			}
		}
		left -= len(ready)
		s.release(ctx, ready)
	}
}

func lineOf(key string) string {
	line, _, _ := strings.Cut(strings.TrimPrefix(key, scheduleKeys), "/")
	return scheduleKeys + line + "/"
}

// release sets the new runs of some lines going, and records their ticks.
func (s *scheduler) release(ctx context.Context, lines []*line) {
	var settled []store.Tick
	for _, l := range lines {
		for _, d := range l.created {
			s.report(s.drive(d))
		}
		settled = append(settled, l.settled...)
	}
	if settled != nil {
		s.report(s.store.SettleTicks(ctx, settled))
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for _, l := range lines {
		delete(s.firing, l.lineKey)
	}
}

// workOff decides a line's ticks in order. One that has to wait stays due, and so do those of its schedule behind it.
func (s *scheduler) workOff(ctx context.Context, l *line, tip func() (*Project, error)) error {
	waiting, held := map[string]int{}, map[string]bool{}
	for _, tick := range l.due {
		waiting[tick.Schedule]++
	}
	for _, tick := range l.due {
		if held[tick.Schedule] {
			continue
		}
		if err := s.decide(ctx, l, &tick, waiting[tick.Schedule], tip); err != nil {
			return err
		}
		if held[tick.Schedule] = tick.Status == store.Due; !held[tick.Schedule] {
			l.settled = append(l.settled, tick)
		}
		waiting[tick.Schedule]--
	}
	return nil
}

// decide gives a tick its fate, and stores its run if it may start. waiting counts it and those behind it.
func (s *scheduler) decide(ctx context.Context, l *line, tick *store.Tick, waiting int, tip func() (*Project, error)) error {
	schedule, at := l.schedules[tick.Schedule], time.UnixMilli(tick.At).UTC().Format(time.RFC3339)
	key := l.keys + schedule.ID + "/" + at
	overlap := schedule.Overlap
	if tick.Late && schedule.CatchUp > 1 {
		overlap = templates.Queue
	}
	if len(l.running) > 0 && overlap != templates.Allow {
		// Its run can be there already: another server's, or this one's from before a crash.
		id, err := s.store.RunWithKey(ctx, &flow.Origin{Project: l.project, Workflow: l.workflow, Key: key})
		switch {
		case id != "" || err != nil:
			tick.Status, tick.RunID = store.Started, id
		case overlap == templates.Replace && waiting > 1:
			tick.Status, tick.Reason = store.Skipped, "a later tick took its place"
		case overlap == templates.Replace && len(l.created) == 0:
			err = s.replace(ctx, l.running)
		case overlap == templates.Skip || waiting > longestQueue:
			tick.Status, tick.Reason = store.Skipped, "run "+l.running[0]+" had not ended"
		}
		return err
	}
	run, d, err := s.createScheduled(ctx, tip, l.workflow, schedule, Start{Key: key, Actor: ScheduleActor, Meta: "The tick of " + at})
	switch {
	case errors.As(err, new(Unreadable)) && s.host.Now().Sub(time.UnixMilli(tick.At)) < onTime:
		return nil
	case isRefusal(err):
		tick.Status, tick.Reason = store.Refused, storable(fmt.Sprintf("%.500s", err))
		// A schedule can be refused every second, for one reason.
		if told, _ := s.refusals.Swap(l.lineKey, tick.Reason); told == tick.Reason {
			return nil
		}
		return s.tellOfRefusal(ctx, l.project, l.workflow, ScheduleActor, "", tick.Reason)
	case err != nil:
		return err
	}
	s.refusals.Delete(l.lineKey)
	if tick.Status, tick.RunID = store.Started, run.ID; !run.Status.IsFinal() {
		l.running = append(l.running, run.ID)
	}
	if d != nil {
		l.created = append(l.created, d)
	}
	return nil
}

// replace cancels runs, and leaves their always nodes to run. The tick starts when they have ended.
func (s *scheduler) replace(ctx context.Context, ids []string) error {
	for _, id := range ids {
		state, err := s.store.Load(ctx, id)
		if err == nil && (state.Run.Ending == nil || state.Run.Ending.Force < flow.StopSteps) {
			err = s.signal(ctx, id, store.Signal{Run: id, Cancel: &flow.Cancel{Actor: ScheduleActor, Reason: "cancelled by its schedule, for a later run", Force: flow.StopSteps, Once: true}})
		}
		if err != nil && !isRefusal(err) {
			return err
		}
	}
	return nil
}

// createScheduled stores a run with a schedule's inputs, if the workflow in force still has that schedule.
func (e *Engine) createScheduled(ctx context.Context, tip func() (*Project, error), workflow string, schedule *templates.Schedule, start Start) (RunSummary, *driver.Driver, error) {
	p, err := tip()
	if err != nil {
		return RunSummary{}, nil, err
	}
	start.Workflow = workflow
	start.Inputs = schedule.Inputs
	start.isTriggered = true
	plan, err := p.Plan(ctx, start)
	if err != nil {
		return RunSummary{}, nil, err
	}
	if !slices.ContainsFunc(plan.version.Entry.Workflow.On.Schedule, func(other *templates.Schedule) bool { return other.ID == schedule.ID }) {
		return RunSummary{}, nil, notFound("%s no longer has that schedule", workflow)
	}
	return e.create(ctx, plan)
}
