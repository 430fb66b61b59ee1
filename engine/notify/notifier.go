package notify

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"sluice/engine/background"
	"sluice/engine/projects"
	"sluice/engine/projects/projectref"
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

// notifier turns the journal into messages in the outbox, and sends those.
// It only reads what runs have committed, so it does not matter which process drove them, or when.
type notifier struct {
	service *Service
	loops   *background.Group
	// site is the address that people use.
	site string
	// begun is the journal's last entry when this server started, or -1 before the first round.
	begun int64
	// settled is the entry up to which the last round could read the journal.
	settled int64
	// served holds, by project, the commit for which its channels were last put in order.
	served map[string]string
	// due holds, by project, when it is next looked at.
	due map[string]time.Time
	// busyAt is when a project with channels last had something new.
	busyAt time.Time
	// forgotAt is when the record of old messages was last trimmed.
	forgotAt time.Time
	// sending holds the channels that have a sender here.
	sending sync.Map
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
	settled, changed, err := n.news(ctx)
	if err != nil {
		return err
	}
	now := time.Now()
	for path := range n.service.moved.Range {
		n.service.moved.Delete(path)
		n.due[path.(string)] = now
	}
	for _, path := range changed {
		if _, isWaiting := n.due[path]; !isWaiting {
			n.due[path] = now
		}
	}
	if len(n.due) > 0 {
		registry, err := n.service.Projects.Registry(ctx)
		if err != nil {
			return err
		}
		n.forgetRemoved(registry)
		for _, project := range registry {
			if at, isDue := n.due[project.Path]; isDue && !at.After(now) {
				n.collectProject(ctx, project, settled, now)
			}
		}
	}
	n.settled = settled
	return nil
}

func (n *notifier) forgetRemoved(registry projects.Registry) {
	for path := range n.due {
		if registry.NameOf(path) == "" {
			n.service.settings.Delete(path)
			delete(n.served, path)
			delete(n.due, path)
		}
	}
}

// collectProject queues some of a project's messages, and decides when the project is looked at again.
func (n *notifier) collectProject(ctx context.Context, project projectref.Project, settled int64, now time.Time) {
	settings := n.service.readNotify(ctx, project)
	if settings.Notify != nil && settings.problem == nil {
		n.busyAt = now
	}
	hasMore, err := n.collect(ctx, settings, max(n.begun, n.settled), settled)
	switch {
	case hasMore || errors.Is(err, store.ErrOvertaken):
		n.due[project.Path] = now
	case err != nil:
		n.due[project.Path] = now.Add(recollectAfter)
		n.report(fmt.Errorf("queueing the messages of project %s: %w", project.Name, err))
	case settings.problem != nil:
		n.due[project.Path] = now.Add(recollectAfter)
	default:
		delete(n.due, project.Path)
	}
}

// news returns how far the journal can be read, and the paths of the projects that have something new.
func (n *notifier) news(ctx context.Context) (settled int64, paths []string, err error) {
	records := n.service.Store
	if n.begun < 0 {
		mark, err := records.JournalMark(ctx)
		if err != nil {
			return 0, nil, err
		}
		n.begun = mark.Last
	}
	settled, err = records.SettledJournal(ctx, n.settled)
	if err != nil {
		return 0, nil, err
	}
	switch {
	case settled <= n.settled:
	case n.settled == 0: // The first round looks at every project, from its bookmark on.
		paths, err = n.service.Projects.Paths(ctx)
	default:
		paths, err = records.JournalProjects(ctx, n.settled, settled)
	}
	if err != nil || !n.anyHas(templates.Webhook) {
		return settled, paths, err
	}
	// A webhook also gets the events that are not in the journal.
	behind, err := records.ProjectsBehind(ctx)
	return settled, append(paths, behind...), err
}
