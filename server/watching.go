package server

import (
	"context"
	"time"

	"github.com/gofiber/fiber/v2"

	"sluice/engine/auth/access"
	"sluice/engine/flow"
	"sluice/engine/store"
	"sluice/server/api"
)

// viewer is the socket of one client on a run's events, or on the changes to lists.
type viewer struct {
	*connection
	run string
	// sent is the last event that the client has.
	sent int
}

func (h handlers) WatchRun(ctx context.Context, r api.WatchRunRequestObject) (api.WatchRunResponseObject, error) {
	c := callOf(ctx)
	conn, err := h.connection(c, access.Viewer, c.run.Project)
	return &viewer{conn, c.run.ID, r.Params.After}, err
}

func (h handlers) WatchProjects(ctx context.Context, _ api.WatchProjectsRequestObject) (api.WatchProjectsResponseObject, error) {
	conn, err := h.connection(callOf(ctx), access.Viewer, "")
	return &viewer{conn, listsFeed, 0}, err
}

func (v *viewer) VisitWatchRunResponse(c *fiber.Ctx) error      { return v.upgrade(c, v.follow) }
func (v *viewer) VisitWatchProjectsResponse(c *fiber.Ctx) error { return v.upgrade(c, v.follow) }

func (v *viewer) follow(ctx context.Context) error {
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	go func() {
		// The client has nothing to say, but only reading notices that it has left.
		defer hangUp()
		for v.socket.SetReadLimit(256); ; {
			if _, _, err := v.socket.NextReader(); err != nil {
				return
			}
		}
	}()
	f, leave, err := v.hub.join(ctx, v.run)
	if err != nil {
		return err
	}
	defer leave()
	next := f.coming.Load()
	err = v.catchUp(ctx, next.after)
	beat, checked := time.NewTicker(beatEvery), time.Now()
	defer beat.Stop()
	for err == nil {
		var ready *bulletin
		select {
		case <-ctx.Done():
			return nil
		case <-beat.C:
		case <-next.ready:
			ready, next = next, next.next
		}
		if time.Since(checked) > checkEvery {
			checked, err = time.Now(), v.checkAccess(ctx)
		}
		if f.coming.Load().number-next.number > mostBehind {
			err = errTooSlow
		} else if err == nil {
			err = v.pass(ready)
		}
	}
	return err
}

// catchUp sends what the client lacks from before the feed's next bulletin. It sends at least one message.
func (v *viewer) catchUp(ctx context.Context, upTo int) error {
	if v.sent >= upTo {
		return v.pass(nil)
	}
	for v.sent < upTo {
		events, err := v.Engine.Runs.EventPage(ctx, v.run, store.EventFilter{After: v.sent})
		if err == nil {
			err = v.sendEvents(events)
		}
		if err != nil || len(events) == 0 {
			return err
		}
	}
	return nil
}

func (v *viewer) sendEvents(events []flow.Event) error {
	v.sent += len(events)
	return v.write(func() error { return v.socket.WriteJSON(api.RunMessage{Events: events}) })
}

// pass sends a bulletin, less what the client has already, or without one a sign of life.
func (v *viewer) pass(b *bulletin) error {
	switch {
	case b == nil && v.run == listsFeed:
		return v.write(func() error { return v.socket.WriteJSON(api.ChangeMessage{}) })
	case b == nil:
		return v.sendEvents([]flow.Event{})
	case v.sent > b.after:
		return v.sendEvents(b.events[min(v.sent-b.after, len(b.events)):])
	default:
		v.sent += len(b.events)
		return v.write(func() error { return v.socket.WritePreparedMessage(b.message) })
	}
}
