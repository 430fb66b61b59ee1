package delivery

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"sluice/engine/flow"
	"sluice/engine/git"
	"sluice/engine/steps"
	"sluice/engine/store"
)

// Each step that waits reads the whole queue, so the further back it is, the less often it looks.
const (
	queuePoll        = 40 * time.Millisecond
	slowestQueuePoll = time.Second
)

// inQueue joins the branch's queue. It returns once the change has landed, by this step or in another's batch, or cannot land.
func (m *merger) inQueue(stoppable context.Context) (result flow.Result, err error) {
	ctx := context.WithoutCancel(stoppable)
	tip, err := m.readTarget(ctx)
	if err != nil {
		return result, err
	}
	if tip.done != nil {
		return *tip.done, nil
	}
	if err := m.join(ctx, tip); err != nil {
		return result, err
	}
	// The queue gives the order. The lock keeps two merges on this machine from moving a checkout at once, whatever the queue says.
	turn := flock.New(m.Home.MergeLock(cmp.Or(m.repo.Source, &m.repo.Repo).CommonDir, m.branch))
	stopHeartbeat := m.startHeartbeat(ctx)
	defer func() {
		stopHeartbeat()
		wasStopped := result.Outcome == "" && err == nil
		_ = m.Store.LeaveQueue(ctx, m.entry, wasStopped) // An entry that stays behind is passed over once its heartbeat has ended.
		_ = turn.Close()
	}()
	var done *flow.Result
	m.OffTheClock(func() { done, err = m.awaitTurn(stoppable, turn) })
	if err != nil {
		return result, err
	}
	if done != nil {
		return *done, nil
	}
	for range mergeTries {
		result, err = m.try(stoppable)
		if !errors.Is(err, git.ErrMoved) {
			break
		}
	}
	return result, err
}

func (m *merger) join(ctx context.Context, tip target) (err error) {
	if err := m.scanSubmodules(ctx); err != nil {
		return err
	}
	m.entry = store.QueueEntry{
		Project: m.Origin.Project,
		Branch:  m.branch,
		RunID:   m.Origin.ID,
		Node:    m.Node.ID,
		Visit:   m.Visit,
		Fence:   m.Lease.Fence,
		Change:  m.offer(ctx, tip),
	}
	if m.entry.Change.Evidence, err = m.evidenceForQueue(ctx); err != nil {
		return err
	}
	m.entry.ID, err = m.Store.JoinQueue(ctx, m.entry)
	return err
}

// startHeartbeat keeps the entry's place in the queue, until the function that it returns is called.
// If the heartbeat panics, other merges pass the entry over. That is safe: a branch only moves from the tip that was checked.
func (m *merger) startHeartbeat(ctx context.Context) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	entry := m.entry
	ended := make(chan error, 1)
	beat := func() error {
		ticker := time.NewTicker(store.QueueGrace / 4)
		defer ticker.Stop()
		for {
			select {
			case <-ctx.Done():
				return nil
			case <-ticker.C:
				_ = m.Store.StayInQueue(ctx, entry) // The driver notices a database that is away.
			}
		}
	}
	go func() { ended <- steps.CatchPanic(beat) }()
	return func() {
		cancel()
		if err := <-ended; err != nil {
			m.Logf("The merge stopped holding its place in the queue: %v", err)
		}
	}
}

// awaitTurn returns with the lock held, or with the step's result if it needs no turn.
func (m *merger) awaitTurn(stoppable context.Context, turn *flock.Flock) (*flow.Result, error) {
	ctx := context.WithoutCancel(stoppable)
	var logged store.QueueEntry
	for wait := queuePoll; ; time.Sleep(wait) {
		own, ahead, isListed := m.readQueue(ctx)
		if !isListed && stoppable.Err() != nil {
			return new(steps.Stopped), nil //nolint:nilerr // The driver stops its steps if the database stays away.
		}
		if !isListed {
			continue
		}
		wait = min(queuePoll*time.Duration(max(len(ahead), 1)), slowestQueuePoll)
		switch {
		case own.State == store.Landed:
			if done, err := m.confirmLanded(ctx); done != nil || err != nil {
				return done, err
			}
		case stoppable.Err() != nil && m.Store.StepAside(ctx, m.entry) == nil:
			return new(steps.Stopped), nil
		case len(ahead) == 0:
			isOurs, err := turn.TryLock()
			if err != nil {
				return nil, fmt.Errorf("locking the branch: %w", err)
			}
			if isOurs {
				return nil, nil
			}
		case own.Leader != logged.Leader || logged.ID == 0:
			m.logPlace(own, ahead)
			logged = own
		}
	}
}

// readQueue returns this merge's entry and the live entries ahead of it. isListed is false if the entry cannot be read.
func (m *merger) readQueue(ctx context.Context) (own store.QueueEntry, ahead []store.QueueEntry, isListed bool) {
	queue, err := m.Store.MergeQueue(ctx, m.entry.Project, m.branch)
	if err != nil {
		return own, nil, false
	}
	place := slices.IndexFunc(queue, func(e store.QueueEntry) bool { return e.ID == m.entry.ID })
	if place < 0 {
		return own, nil, false
	}
	isOver := func(e store.QueueEntry) bool { return !e.IsRecent() || e.State == store.Landed }
	return queue[place], slices.DeleteFunc(slices.Clone(queue[:place]), isOver), true
}

// confirmLanded asks git about a change that the queue says has landed, since the branch may have been rewritten.
// If the change is not on the branch, it joins the queue again and there is no result.
func (m *merger) confirmLanded(ctx context.Context) (*flow.Result, error) {
	tip, err := m.readTarget(ctx)
	if err != nil || tip.done != nil {
		return tip.done, err
	}
	_, err = m.Store.JoinQueue(ctx, m.entry)
	return nil, err
}

func (m *merger) logPlace(own store.QueueEntry, ahead []store.QueueEntry) {
	if i := slices.IndexFunc(ahead, func(e store.QueueEntry) bool { return e.ID == own.Leader }); i >= 0 {
		m.Logf("This change is being checked in a batch, by run %s.", ahead[i].RunID)
	} else {
		m.Logf("This change is number %d in the queue for %s.", len(ahead)+1, m.branch)
	}
}
