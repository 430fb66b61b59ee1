package server

import (
	"context"
	"fmt"
	"time"

	"github.com/gofiber/fiber/v2"

	"sluice/engine/auth/access"
	"sluice/engine/flow"
	"sluice/engine/store"
	"sluice/server/api"
)

// maxBatchesBehind is how far a viewer may fall behind its feed before it is dropped. It can catch up from the store.
const maxBatchesBehind = 2000

// viewer is the socket of one client on a run's events, or on the changes to lists.
type viewer struct {
	*connection
	// key is a run's id, or listsFeed.
	key string
	// sent is the last event that the client has.
	sent int
}

func (h handlers) WatchRun(ctx context.Context, r api.WatchRunRequestObject) (api.WatchRunResponseObject, error) {
	c := callOf(ctx)
	conn, err := h.newConnection(c, access.Viewer, c.run.Project)
	return &viewer{connection: conn, key: c.run.ID, sent: r.Params.After}, err
}

func (h handlers) WatchProjects(ctx context.Context, _ api.WatchProjectsRequestObject) (api.WatchProjectsResponseObject, error) {
	conn, err := h.newConnection(callOf(ctx), access.Viewer, "")
	return &viewer{connection: conn, key: listsFeed}, err
}

func (v *viewer) VisitWatchRunResponse(c *fiber.Ctx) error      { return v.upgrade(c, v.follow) }
func (v *viewer) VisitWatchProjectsResponse(c *fiber.Ctx) error { return v.upgrade(c, v.follow) }

// follow sends what the client lacks, and then each batch of the feed, until the client leaves.
func (v *viewer) follow(ctx context.Context) error {
	ctx, hangUp := context.WithCancelCause(ctx)
	defer hangUp(nil)
	go func() { hangUp(v.server.safely(v.awaitHangUp)) }()

	f, err := v.server.hub.join(ctx, v.key)
	if err != nil {
		return err
	}
	defer v.server.hub.leave(v.key)
	next := f.pending.Load()
	if err := v.catchUp(ctx, next.after); err != nil {
		return err
	}

	heartbeat := time.NewTicker(heartbeatEvery)
	defer heartbeat.Stop()
	for {
		var ready *batch
		select {
		case <-ctx.Done():
			return nil
		case <-heartbeat.C:
		case <-next.ready:
			ready = next
			next = next.next
		}
		if err := v.checkAccessIfDue(ctx); err != nil {
			return err
		}
		if f.pending.Load().number-next.number > maxBatchesBehind {
			return errTooSlow
		}
		if err := v.send(ready); err != nil {
			return err
		}
	}
}

// awaitHangUp returns once the client has left. The client has nothing to say, but only a read notices that it is gone.
func (v *viewer) awaitHangUp() error {
	v.socket.SetReadLimit(256)
	for {
		if _, _, err := v.socket.NextReader(); err != nil {
			return fmt.Errorf("reading from the socket: %w", err)
		}
	}
}

// catchUp sends from the store what the client lacks, up to an event. It sends at least one message.
func (v *viewer) catchUp(ctx context.Context, upTo int) error {
	if v.sent >= upTo {
		return v.sendHeartbeat()
	}
	for v.sent < upTo {
		events, err := v.server.Engine.Runs.EventPage(ctx, v.key, store.EventFilter{After: v.sent})
		if err != nil {
			return err
		}
		if err := v.sendEvents(events); err != nil {
			return err
		}
		if len(events) == 0 {
			break
		}
	}
	return nil
}

// send sends a batch, less the events that the client has already. Without a batch, it sends a heartbeat.
func (v *viewer) send(b *batch) error {
	if b == nil {
		return v.sendHeartbeat()
	}
	if v.sent > b.after {
		alreadySent := min(v.sent-b.after, len(b.events))
		return v.sendEvents(b.events[alreadySent:])
	}
	v.sent += len(b.events)
	return v.writePrepared(b.message)
}

func (v *viewer) sendEvents(events []flow.Event) error {
	v.sent += len(events)
	return v.writeJSON(api.RunMessage{Events: events})
}

// sendHeartbeat sends an empty message, which shows that the socket is alive.
func (v *viewer) sendHeartbeat() error {
	if v.key == listsFeed {
		return v.writeJSON(api.ChangeMessage{})
	}
	return v.sendEvents([]flow.Event{})
}
