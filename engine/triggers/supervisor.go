package triggers

import (
	"context"
	"time"

	"sluice/engine/background"
	"sluice/engine/store"
)

const (
	followLoopName = "following projects"
	lookEvery      = time.Second
)

// supervisor keeps a follower for each registered project, and has each look at its repository once a second.
type supervisor struct {
	service   *Service
	scheduler *scheduler
	loops     *background.Group
	// followers holds them by the project's path.
	followers map[string]*follower
	// mark is how far the journal had come when the registry was last read. Every change of the registry is in the journal.
	mark store.JournalMark
}

func newSupervisor(service *Service, scheduler *scheduler, loops *background.Group) *supervisor {
	return &supervisor{service: service, scheduler: scheduler, loops: loops, followers: map[string]*follower{}}
}

func (s *supervisor) loop() background.Loop {
	round := func(ctx context.Context) error {
		err := s.matchRegistry(ctx)
		for _, f := range s.followers {
			f.wakeLook.Send()
		}
		return err
	}
	stopAll := func() {
		for _, f := range s.followers {
			s.stop(f)
		}
	}
	return background.Loop{Name: followLoopName, Round: background.Every(lookEvery, round), Finish: stopAll}
}

// matchRegistry starts and stops followers, if the journal has grown.
func (s *supervisor) matchRegistry(ctx context.Context) error {
	mark, err := s.service.Store.JournalMark(ctx)
	if err != nil || mark == s.mark {
		return err
	}
	registry, err := s.service.Projects.Registry(ctx)
	if err != nil {
		return err
	}
	s.mark = mark
	for _, f := range s.followers {
		if current, _ := registry.Find(f.project.Name); current != f.project {
			s.stop(f)
		}
	}
	for _, project := range registry {
		f := s.followers[project.Path]
		if f == nil {
			f = startFollower(s.service, s.scheduler, s.loops.Child(), project)
			s.followers[project.Path] = f
			s.service.followers.Store(project.Path, f)
		}
		f.hasNews.Store(true)
		f.wakeStatuses.Send()
	}
	return nil
}

func (s *supervisor) stop(f *follower) {
	f.loops.Stop(nil)
	s.scheduler.unwatch(f.project.Path)
	s.service.followers.Delete(f.project.Path)
	delete(s.followers, f.project.Path)
}
