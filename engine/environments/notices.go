package environments

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"sluice/engine/background"
	"sluice/engine/flow"
	"sluice/engine/store"
	"sluice/engine/usertext"
)

// This file delivers the notices that the store keeps of each deployment's start and end.

const (
	noticeSending = 45 * time.Second
	// A notice that fails is tried less and less often. The forge's is given up after about a day, and a receipt never.
	firstNoticeRetry, longestNoticeRetry = 2 * time.Second, 30 * time.Minute
	mostForgeFailures                    = 60
	lookForNoticesEvery                  = 2 * time.Second

	noticeTask = "recording deployments"
)

// noticeHolds says how long a sender keeps others off a notice. The forge's outlasts the sending, so that statuses arrive in order.
// A record carries its own time and may be filed twice, so one whose sender has died is soon taken up again.
var noticeHolds = map[store.Recipient]time.Duration{store.ToForge: time.Minute, store.ToReceipts: 5 * time.Second}

var recipients = []store.Recipient{store.ToReceipts, store.ToForge}

// StartLoops has a server deliver the notices that failed, or whose process died.
func (svc *Service) StartLoops(loops *background.Group) {
	round := func(ctx context.Context) error {
		projects, err := svc.Store.ProjectsWithNotices(ctx)
		for _, project := range projects {
			svc.deliverSoon(project)
		}
		return err
	}
	loops.Start(background.Loop{Name: noticeTask, Round: background.Every(lookForNoticesEvery, round)})
}

// Committed acts on the changes to deployments that a driver has just stored.
func (svc *Service) Committed(root string, updates []store.RunUpdate) {
	for _, update := range updates {
		for _, event := range update.Events {
			change, isChange := event.Data.(flow.DeploymentChanged)
			if !isChange {
				continue
			}
			project := update.State.Origin.Project
			key := store.EnvironmentKey{Project: project, Name: change.Environment}
			// A run that is not woken finds out before it deploys.
			if err := svc.Store.WakeWaitingRuns(context.Background(), key, root, svc.Now()); err != nil {
				svc.Report(noticeTask, err)
			}
			if change.Path != nil {
				svc.deliverSoon(project)
			}
		}
	}
}

// Close waits for the deliveries under way, so that a command does not end before its deployment is on the receipts' branch.
func (svc *Service) Close() { svc.sending.Wait() }

func (svc *Service) deliverSoon(project string) {
	for _, to := range recipients {
		known, _ := svc.senders.LoadOrStore([2]string{project, string(to)}, &sender{})
		s := known.(*sender)
		if s.isQueued.Swap(true) {
			continue
		}
		svc.sending.Go(func() {
			s.turn.Lock()
			defer s.turn.Unlock()
			s.isQueued.Store(false)
			if err := background.Safely(func() error { return svc.deliverAll(context.Background(), project, to) }); err != nil {
				svc.Report(noticeTask, err)
			}
		})
	}
}

// sender lets one goroutine deliver a project's notices to a recipient, and one more wait to take up those that come meanwhile.
type sender struct {
	turn     sync.Mutex
	isQueued atomic.Bool
}

// deliverAll delivers a project's notices to a recipient in order, until one fails or another process has it.
func (svc *Service) deliverAll(ctx context.Context, project string, to store.Recipient) error {
	for {
		pending, err := svc.Store.NextNotice(ctx, project, to)
		if err != nil || pending == nil || pending.NotBefore > svc.Now().UnixMilli() {
			return err
		}
		err = svc.Store.HoldNotice(ctx, *pending, svc.Now().Add(noticeHolds[to]))
		if errors.Is(err, store.ErrTaken) {
			return nil
		}
		if err != nil {
			return err
		}
		problem := svc.deliver(ctx, *pending)
		isGivenUp := to == store.ToForge && pending.Failures >= mostForgeFailures
		if problem != nil && !isGivenUp {
			return svc.postpone(ctx, *pending, problem)
		}
		if err := svc.Store.RemoveNotice(ctx, *pending); err != nil {
			return err
		}
	}
}

func (svc *Service) deliver(ctx context.Context, pending store.PendingNotice) error {
	ctx, cancel := context.WithTimeout(ctx, noticeSending)
	defer cancel()
	notice, err := pending.Notice()
	if err != nil {
		return err
	}
	if pending.Recipient == store.ToForge {
		return svc.tellForge(ctx, pending.Project, notice)
	}
	return svc.fileRecord(ctx, notice)
}

func (svc *Service) postpone(ctx context.Context, pending store.PendingNotice, problem error) error {
	masker, err := svc.Secrets.Masker(ctx, pending.Project)
	if err != nil {
		return err
	}
	wait := min(firstNoticeRetry<<min(pending.Failures, 10), longestNoticeRetry)
	pending.NotBefore = svc.Now().Add(wait).UnixMilli()
	pending.Failures++
	pending.Problem = usertext.Reason(masker.Text(problem.Error()))
	return svc.Store.PostponeNotice(ctx, pending)
}

// noticeProblems says why a project's notices are held up. With no server, this is also what tries them again.
func (svc *Service) noticeProblems(ctx context.Context, project string) (problems []string, err error) {
	words := map[store.Recipient]string{
		store.ToReceipts: "The latest deployments are not on the receipts' branch yet: %s",
		store.ToForge:    "The forge has not been told of the latest deployments yet: %s",
	}
	for _, to := range recipients {
		pending, err := svc.Store.NextNotice(ctx, project, to)
		if err != nil {
			return nil, err
		}
		if pending == nil {
			continue
		}
		svc.deliverSoon(project)
		if pending.Problem != "" {
			problems = append(problems, fmt.Sprintf(words[to], pending.Problem))
		}
	}
	return problems, nil
}
