package steps

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"sluice/engine/flow"
	"sluice/engine/git"
	"sluice/engine/store"
)

// Each step that waits reads the whole queue, so the further back it is, the less often it looks.
const (
	queuePoll        = 40 * time.Millisecond
	slowestQueuePoll = time.Second
)

// inQueue joins the branch's queue, and returns once the change has landed, by this step or in another's batch, or cannot.
func (l *landing) inQueue(stoppable context.Context) (result flow.Result, err error) {
	ctx := context.WithoutCancel(stoppable)
	tip, err := l.look(ctx)
	if err != nil || tip.done != nil {
		return *cmp.Or(tip.done, &result), err
	}
	if err := l.scanSubmodules(ctx); err != nil {
		return result, err
	}
	l.entry = store.QueueEntry{Project: l.Origin.Project, Branch: l.branch, RunID: l.Origin.ID, Node: l.Node.ID, Visit: l.Visit, Fence: l.Lease.Fence, Change: l.offer(ctx, tip)}
	if l.entry.Change.Evidence, err = l.evidenceForQueue(ctx); err != nil {
		return result, err
	}
	if l.entry.ID, err = l.Store.JoinQueue(ctx, l.entry); err != nil {
		return result, err
	}
	// The queue gives the order. The lock keeps two of this machine from moving a checkout at once, whatever it says.
	turn := flock.New(l.Home.MergeLock(l.repo.CommonDir, l.branch))
	alive, end := context.WithCancel(ctx)
	defer func() {
		end()
		// An entry that stays behind is passed over when its signs of life end.
		_ = l.Store.LeaveQueue(ctx, l.entry, result.Outcome == "" && err == nil)
		_ = turn.Close()
	}()
	go l.stay(alive)
	var done *flow.Result
	if l.clock.aside(func() { done, err = l.awaitTurn(stoppable, turn) }); err != nil || done != nil {
		return *cmp.Or(done, &result), err
	}
	err = git.ErrMoved
	for try := 1; try <= mergeTries && errors.Is(err, git.ErrMoved); try++ {
		result, err = l.try(stoppable)
	}
	return result, err
}

func (l *landing) stay(alive context.Context) {
	beat := time.NewTicker(store.QueueGrace / 4)
	defer beat.Stop()
	for entry := l.entry; ; {
		select {
		case <-alive.Done():
			return
		case <-beat.C:
			_ = l.Store.StayInQueue(alive, entry) // The driver notices a database that is away.
		}
	}
}

// awaitTurn returns with the lock held, or with the step's result if it needs no turn.
func (l *landing) awaitTurn(stoppable context.Context, turn *flock.Flock) (*flow.Result, error) {
	ctx := context.WithoutCancel(stoppable)
	for told, wait := (store.QueueEntry{}), queuePoll; ; time.Sleep(wait) {
		queue, err := l.Store.MergeQueue(ctx, l.entry.Project, l.branch)
		place := slices.IndexFunc(queue, func(e store.QueueEntry) bool { return e.ID == l.entry.ID })
		if err != nil || place < 0 {
			if stoppable.Err() != nil {
				return &stopped, nil //nolint:nilerr // The driver stops its steps if the database stays away.
			}
			continue
		}
		own := queue[place]
		ahead := slices.DeleteFunc(slices.Clone(queue[:place]), func(e store.QueueEntry) bool { return !e.IsRecent() || e.State == store.Landed })
		wait = min(queuePoll*time.Duration(max(len(ahead), 1)), slowestQueuePoll)
		if own.State == store.Landed {
			// Git has the last word: the branch may have been rewritten since.
			if tip, err := l.look(ctx); err != nil || tip.done != nil {
				return tip.done, err
			}
			if _, err := l.Store.JoinQueue(ctx, l.entry); err != nil {
				return nil, err
			}
			continue
		}
		if stoppable.Err() != nil && l.Store.StepAside(ctx, l.entry) == nil {
			return &stopped, nil
		}
		if len(ahead) == 0 {
			if isOurs, err := turn.TryLock(); isOurs || err != nil {
				return nil, err
			}
		} else if own.Leader != told.Leader || told.ID == 0 {
			l.tell(own, ahead)
			told = own
		}
	}
}

func (l *landing) tell(own store.QueueEntry, ahead []store.QueueEntry) {
	if i := slices.IndexFunc(ahead, func(e store.QueueEntry) bool { return e.ID == own.Leader }); i >= 0 {
		l.say("This change is being checked in a batch, by run %s.", ahead[i].RunID)
	} else {
		l.say("This change is number %d in the queue for %s.", len(ahead)+1, l.branch)
	}
}
