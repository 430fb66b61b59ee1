package notify

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"sluice/engine/background"
	"sluice/engine/projects"
	"sluice/engine/store"
	"sluice/templates"
)

const (
	// Rounds slow down once there has been nothing to do for a while.
	notifyEvery, notifyIdleEvery, idleAfter = 250 * time.Millisecond, time.Second, 5 * time.Second
	// A project whose messages could not be queued is tried again after this long.
	recollectAfter = 5 * time.Second
	// What is kept about a run or request that is over goes after a week.
	forgetEvery, sentKept = time.Hour, 7 * 24 * time.Hour
)

// notifier turns history into messages in the outbox, and sends those. It only reads what runs have
// committed, so it holds none up, and it does not matter which process drove them, or when.
type notifier struct {
	service *Service
	// site is the address that people use.
	site  string
	loops *background.Group
	// begun and settled are the journal's last entry at the start, and at the last round.
	begun, settled int64
	// served holds the commit for which each project's channels were last put in order, and due when a project is next looked at.
	served map[string]string
	due    map[string]time.Time
	// busyAt is when a project with notify last had something new.
	busyAt time.Time
	// sending holds the channels that have a sender here.
	sending sync.Map
	// forgotAt is when the record of old messages was last trimmed.
	forgotAt time.Time
}

// LoopName is what the log calls the sending of messages.
const LoopName = "sending messages"

// StartLoops has a server send the messages of the registered projects. Their links start with siteURL.
func (svc *Service) StartLoops(loops *background.Group, siteURL string) {
	n := &notifier{
		service:  svc,
		site:     siteURL,
		loops:    loops,
		begun:    -1,
		served:   map[string]string{},
		due:      map[string]time.Time{},
		forgotAt: time.Now(),
	}
	loops.Start(background.Loop{Name: LoopName, Round: n.round})
}

func (n *notifier) report(err error) { n.loops.Report(LoopName, err) }

// round does each of its parts even if another fails: what is queued already can still be sent.
func (n *notifier) round(ctx context.Context) (time.Duration, error) {
	collectErr := n.collectAll(ctx)
	sendErr := n.sendAll(ctx)
	forgetErr := n.forgetOldMessages(ctx)
	if err := errors.Join(collectErr, sendErr, forgetErr); err != nil {
		return 2 * time.Second, err
	}
	if time.Since(n.busyAt) > idleAfter {
		return notifyIdleEvery, nil
	}
	return notifyEvery, nil
}

func (n *notifier) forgetOldMessages(ctx context.Context) error {
	if time.Since(n.forgotAt) <= forgetEvery {
		return nil
	}
	n.forgotAt = time.Now()
	return n.service.Store.ForgetSent(ctx, n.service.Now().Add(-sentKept))
}

// anyHas reports whether some project has a channel of some services. If none has, a round costs one query.
func (n *notifier) anyHas(services ...templates.Service) (found bool) {
	n.service.settings.Range(func(_, settings any) bool {
		found = len(settings.(*notifySettings).Names(services...)) > 0
		return !found
	})
	return found
}

// collectAll queues the messages of the projects in which something has happened.
func (n *notifier) collectAll(ctx context.Context) error {
	settled, news, err := n.news(ctx)
	if err != nil {
		return err
	}
	now := time.Now()
	n.service.moved.Range(func(path, _ any) bool {
		n.service.moved.Delete(path)
		n.due[path.(string)] = now
		return true
	})
	for _, path := range news {
		if _, isWaiting := n.due[path]; !isWaiting {
			n.due[path] = now
		}
	}
	if len(n.due) == 0 {
		n.settled = settled
		return nil
	}
	registry, err := n.service.Projects.Registry(ctx)
	if err != nil {
		return err
	}
	for path := range n.due {
		if registry.NameOf(path) == "" {
			n.service.settings.Delete(path)
			delete(n.served, path)
			delete(n.due, path)
		}
	}
	for _, project := range registry {
		if at, isDue := n.due[project.Path]; !isDue || at.After(now) {
			continue
		}
		settings := n.service.readNotify(ctx, project)
		if settings.Notify != nil && settings.problem == nil {
			n.busyAt = now
		}
		switch more, err := n.collect(ctx, settings, max(n.begun, n.settled), settled); {
		case more || errors.Is(err, store.ErrOvertaken):
			n.due[project.Path] = now
		case err != nil || settings.problem != nil:
			if n.due[project.Path] = now.Add(recollectAfter); err != nil {
				n.report(fmt.Errorf("queueing the messages of project %s: %w", project.Name, err))
			}
		default:
			delete(n.due, project.Path)
		}
	}
	n.settled = settled
	return nil
}

// news returns how far the journal can be read, and the projects that have something new.
func (n *notifier) news(ctx context.Context) (settled int64, paths []string, err error) {
	if n.begun < 0 {
		mark, err := n.service.Store.JournalMark(ctx)
		if err != nil {
			return 0, nil, err
		}
		n.begun = mark.Last
	}
	if settled, err = n.service.Store.SettledJournal(ctx, n.settled); err == nil && settled > n.settled && n.settled > 0 {
		paths, err = n.service.Store.JournalProjects(ctx, n.settled, settled)
	} else if err == nil && settled > n.settled {
		// The first round looks at every project, from its bookmark on.
		var registry projects.Registry
		registry, err = n.service.Projects.Registry(ctx)
		paths = registry.Paths()
	}
	if err == nil && n.anyHas(templates.Webhook) {
		var behind []string
		behind, err = n.service.Store.ProjectsBehind(ctx)
		paths = append(paths, behind...)
	}
	return settled, paths, err
}
