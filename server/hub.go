package server

import (
	"context"
	"encoding/json"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gorilla/websocket"

	"sluice/engine/flow"
	"sluice/engine/store"
	"sluice/server/api"
)

// pollEvery is how soon viewers see what another process has done. This process's commits wake them at once.
const pollEvery = 100 * time.Millisecond

// bulletin is a link in the chain of what a feed has read. Each viewer follows the chain at its own pace,
// so nothing that a viewer does can hold up the feed, another viewer or a run.
type bulletin struct {
	// number counts bulletins, and after is the last event before this one.
	number, after int
	// The rest is set when ready is closed.
	ready   chan struct{}
	events  []flow.Event
	message *websocket.PreparedMessage
	next    *bulletin
}

// feed reads one run's events, or the changes to lists, once for all its viewers.
type feed struct {
	viewers int
	stop    context.CancelFunc
	poked   chan struct{}
	// coming is the bulletin that is not ready yet.
	coming atomic.Pointer[bulletin]
}

func (f *feed) publish(events []flow.Event, message any) error {
	data, err := json.Marshal(message)
	if err != nil {
		return err
	}
	b := f.coming.Load()
	if b.message, err = websocket.NewPreparedMessage(websocket.TextMessage, data); err != nil {
		return err
	}
	b.events, b.next = events, &bulletin{number: b.number + 1, after: b.after + len(events), ready: make(chan struct{})}
	f.coming.Store(b.next)
	close(b.ready)
	return nil
}

// listsFeed is the key of the feed that is no run's.
const listsFeed = ""

type hub struct {
	server  *Server
	mutex   sync.Mutex
	feeds   map[string]*feed
	reading sync.WaitGroup
}

func newHub(s *Server) *hub { return &hub{server: s, feeds: map[string]*feed{}} }

func (h *hub) wait() { h.reading.Wait() }

// poke has a run's feed, if it has one, read now.
func (h *hub) poke(run string) {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	if f := h.feeds[run]; f != nil {
		select {
		case f.poked <- struct{}{}:
		default:
		}
	}
}

func (h *hub) viewers() (count int) {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	for _, f := range h.feeds {
		count += f.viewers
	}
	return count
}

// join returns a feed, which runs until its last viewer leaves.
func (h *hub) join(ctx context.Context, key string) (f *feed, leave func(), err error) {
	read, after, err := h.reader(ctx, key)
	if err != nil {
		return nil, nil, err
	}
	h.mutex.Lock()
	defer h.mutex.Unlock()
	if f = h.feeds[key]; f == nil {
		life, stop := context.WithCancel(h.server.closing)
		f = &feed{stop: stop, poked: make(chan struct{}, 1)}
		f.coming.Store(&bulletin{after: after, ready: make(chan struct{})})
		h.feeds[key] = f
		h.reading.Go(func() { f.run(life, read) })
	}
	f.viewers++
	return f, func() {
		h.mutex.Lock()
		defer h.mutex.Unlock()
		if f.viewers--; f.viewers == 0 {
			f.stop()
			delete(h.feeds, key)
		}
	}, nil
}

func (f *feed) run(ctx context.Context, read func(context.Context, *feed) error) {
	poll := time.NewTicker(pollEvery)
	defer poll.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-poll.C:
		case <-f.poked:
		}
		_ = read(ctx, f) // What could not be read is read next time.
	}
}

// reader returns how a feed reads, starting from how things stand now.
func (h *hub) reader(ctx context.Context, key string) (read func(context.Context, *feed) error, after int, err error) {
	e := h.server.Engine
	if key != listsFeed {
		after, err = e.Runs.LastEvent(ctx, key)
		return func(ctx context.Context, f *feed) error {
			events, err := e.Runs.EventPage(ctx, key, store.EventFilter{After: f.coming.Load().after})
			if err != nil || len(events) == 0 {
				return err
			}
			return f.publish(events, api.RunMessage{Events: events})
		}, after, err
	}
	known, err := e.Audit.ChangeMark(ctx)
	return func(ctx context.Context, f *feed) error {
		mark, err := e.Audit.ChangeMark(ctx)
		if err != nil || mark == known {
			return err
		}
		known = mark
		return f.publish(nil, api.ChangeMessage{Changed: true})
	}, 0, err
}
