package server

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gorilla/websocket"

	"sluice/engine/audit"
	"sluice/engine/background"
	"sluice/engine/flow"
	"sluice/engine/runs"
	"sluice/engine/store"
	"sluice/server/api"
)

// pollEvery is how soon viewers see what another process has done. This process's commits wake them at once.
const pollEvery = 100 * time.Millisecond

// batch is what a feed has read in one round. Batches form a linked list, which each viewer follows at its own pace.
// So nothing that a viewer does can hold up the feed, another viewer or a run.
type batch struct {
	// number counts the feed's batches.
	number int
	// after is the last event before this batch.
	after int
	// ready is closed once the fields below it are set.
	ready   chan struct{}
	events  []flow.Event
	message *websocket.PreparedMessage
	next    *batch
}

// feed reads one run's events, or the changes to lists, once for all its viewers.
type feed struct {
	// viewers is guarded by the hub's mutex.
	viewers int
	// isClosed is set when the last viewer has left.
	isClosed atomic.Bool
	wake     background.Signal
	// pending is the batch that is not ready yet.
	pending atomic.Pointer[batch]
}

// publish completes the pending batch, and begins the next.
func (f *feed) publish(events []flow.Event, message any) error {
	data, err := json.Marshal(message)
	if err != nil {
		return fmt.Errorf("encoding a message: %w", err)
	}
	prepared, err := websocket.NewPreparedMessage(websocket.TextMessage, data)
	if err != nil {
		return fmt.Errorf("preparing a message: %w", err)
	}
	b := f.pending.Load()
	b.message = prepared
	b.events = events
	b.next = &batch{number: b.number + 1, after: b.after + len(events), ready: make(chan struct{})}
	f.pending.Store(b.next)
	close(b.ready)
	return nil
}

// listsFeed is the key of the feed that says when lists have changed. Every other key is a run's id.
const listsFeed = ""

// feedReader publishes what is new, if anything is.
type feedReader func(context.Context, *feed) error

// hub keeps a feed for each thing that has viewers.
type hub struct {
	runs  *runs.Service
	audit *audit.Service
	tasks *background.Group

	mutex sync.Mutex
	feeds map[string]*feed
}

// wake makes a run's feed read now, if the run has a feed.
func (h *hub) wake(run string) {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	if f := h.feeds[run]; f != nil {
		f.wake.Send()
	}
}

func (h *hub) countViewers() (count int) {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	for _, f := range h.feeds {
		count += f.viewers
	}
	return count
}

// join returns the feed with a key. The feed runs until its last viewer has called leave.
func (h *hub) join(ctx context.Context, key string) (*feed, error) {
	read, after, err := h.newReader(ctx, key)
	if err != nil {
		return nil, err
	}
	h.mutex.Lock()
	defer h.mutex.Unlock()
	f := h.feeds[key]
	if f == nil {
		f = h.startFeed(read, after)
		h.feeds[key] = f
	}
	f.viewers++
	return f, nil
}

func (h *hub) leave(key string) {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	f := h.feeds[key]
	f.viewers--
	if f.viewers == 0 {
		delete(h.feeds, key)
		f.isClosed.Store(true)
		f.wake.Send()
	}
}

func (h *hub) startFeed(read feedReader, after int) *feed {
	f := &feed{wake: background.NewSignal()}
	f.pending.Store(&batch{after: after, ready: make(chan struct{})})
	h.tasks.Start(background.Loop{
		Name:  "reading for viewers",
		Delay: pollEvery,
		Wake:  f.wake,
		Round: func(ctx context.Context) (time.Duration, error) {
			if f.isClosed.Load() {
				return background.Done, nil
			}
			// What could not be read is read in the next round. To report it would fill the log during an outage.
			_ = read(ctx, f)
			return pollEvery, nil
		},
	})
	return f
}

// newReader returns a reader that starts from how things stand now, and the last event that it will not read.
func (h *hub) newReader(ctx context.Context, key string) (read feedReader, after int, err error) {
	if key == listsFeed {
		mark, err := h.audit.ChangeMark(ctx)
		if err != nil {
			return nil, 0, err
		}
		return func(ctx context.Context, f *feed) error {
			latest, err := h.audit.ChangeMark(ctx)
			if err != nil || latest == mark {
				return err
			}
			mark = latest
			return f.publish(nil, api.ChangeMessage{Changed: true})
		}, 0, nil
	}
	after, err = h.runs.LastEvent(ctx, key)
	if err != nil {
		return nil, 0, err
	}
	return func(ctx context.Context, f *feed) error {
		events, err := h.runs.EventPage(ctx, key, store.EventFilter{After: f.pending.Load().after})
		if err != nil || len(events) == 0 {
			return err
		}
		return f.publish(events, api.RunMessage{Events: events})
	}, after, nil
}
