package runs

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"sluice/engine/background"
	"sluice/engine/flow"
	"sluice/engine/runner"
	"sluice/engine/store"
)

// WatchEvery is how often someone who waits for a run in another process looks at it.
const WatchEvery = 80 * time.Millisecond

// RunCursor is the little that following a run needs to know.
type RunCursor struct {
	ID     string         `json:"id"`
	Root   string         `json:"root"`
	Status flow.RunStatus `json:"status"`
	Ended  bool           `json:"ended"`
	// AtRest says that nothing will happen soon without a person.
	AtRest bool `json:"at_rest"`
	// sooner signals a change, and isOwn says that a driver of this process has the last word on an outage.
	sooner <-chan struct{}
	isOwn  bool
}

// Feed is where a Watcher reads from: an engine, or a server.
type Feed struct {
	Events func(ctx context.Context, id string, filter store.EventFilter) ([]flow.Event, error)
	Cursor func(ctx context.Context) (RunCursor, error)
}

// Watcher reads the events of a run and of the workflows that it calls, each once and in order.
type Watcher struct {
	feed  Feed
	id    string
	types []string
	// after holds the last event read of each run, and resting the called runs that have ended.
	after   map[string]int
	resting map[string]bool
	paths   map[string]string
}

// NewWatcher returns a watcher that starts at a run's first event. With types, it reads only those.
func NewWatcher(feed Feed, id string, types ...string) *Watcher {
	if len(types) > 0 {
		types = append(slices.Clip(types), "step_started", "step_ended")
	}
	return &Watcher{feed: feed, id: id, types: types, after: map[string]int{id: 0}, resting: map[string]bool{}, paths: map[string]string{}}
}

// Watch returns a watcher of a run. With types, it reads only the events of those types.
func (svc *Service) Watch(ctx context.Context, id string, types ...string) (*Watcher, error) {
	root, err := svc.RootOf(ctx, id)
	if err != nil {
		return nil, err
	}
	cursor := func(ctx context.Context) (RunCursor, error) { return svc.ownCursor(ctx, id, root) }
	return NewWatcher(Feed{Events: svc.Store.Events, Cursor: cursor}, id, types...), nil
}

// Path names an event's node from the watched run: "deploy", or "release[eu]/deploy" within a called workflow.
func (w *Watcher) Path(e flow.Event) string { return w.paths[e.Run] + e.Node }

// Read passes on the events that have not been read yet.
func (w *Watcher) Read(ctx context.Context, visit func(flow.Event) error) error {
	if err := w.read(ctx, w.id, visit); err != nil {
		return err
	}
	for _, id := range slices.Sorted(maps.Keys(w.after)) {
		if id != w.id {
			if err := w.read(ctx, id, visit); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *Watcher) read(ctx context.Context, id string, visit func(flow.Event) error) error {
	if w.resting[id] {
		return nil
	}
	return w.feed.Each(ctx, id, store.EventFilter{After: w.after[id], Types: w.types}, func(e flow.Event) error {
		w.after[id] = e.Seq
		if err := w.follow(ctx, e, visit); err != nil {
			return err
		}
		return visit(e)
	})
}

// follow keeps track of called runs. A called run is read to its end before its caller's event of that end is passed on.
func (w *Watcher) follow(ctx context.Context, e flow.Event, visit func(flow.Event) error) error {
	switch step := e.Data.(type) {
	case flow.StepStarted:
		if step.Child == "" {
			return nil
		}
		// A call that is resumed starts again, and is read on from where it was.
		if _, isKnown := w.after[step.Child]; !isKnown {
			w.after[step.Child] = 0
		}
		w.resting[step.Child] = false
		w.paths[step.Child] = flow.StepName(w.Path(e), step.Label) + "/"
	case flow.StepEnded:
		if step.Child == "" {
			return nil
		}
		err := w.read(ctx, step.Child, visit)
		w.resting[step.Child] = true
		return err
	}
	return nil
}

// Follow passes on events until the run ends or has nothing to do without a person, and returns its status.
// beat is called between reads. When the run is at rest, beat decides whether to leave it there.
func (w *Watcher) Follow(ctx context.Context, visit func(flow.Event) error, beat func(atRest bool) (leave bool)) (flow.RunStatus, error) {
	for {
		cursor, err := w.readUpToCursor(ctx, visit)
		switch {
		case err != nil && !cursor.isOwn:
			return cursor.Status, err
		case err != nil: // This process's driver sits out a short outage, and says so if it has to give up.
		case cursor.Ended:
			return cursor.Status, nil
		default:
			if leave := beat(cursor.AtRest); leave && cursor.AtRest {
				return cursor.Status, nil
			}
		}
		if err := background.Sleep(ctx, WatchEvery, cursor.sooner); err != nil {
			return cursor.Status, err
		}
	}
}

// readUpToCursor reads the cursor before the events, so that it passes on every event that led to that cursor.
func (w *Watcher) readUpToCursor(ctx context.Context, visit func(flow.Event) error) (RunCursor, error) {
	cursor, err := w.feed.Cursor(ctx)
	if errors.As(err, new(*runner.Stopped)) {
		_ = w.Read(ctx, visit) // What the run did before it stopped is worth showing, but why it stopped is the error.
	}
	if err != nil {
		return cursor, err
	}
	return cursor, w.Read(ctx, visit)
}

// Cursor returns how a run stands, as that is stored.
func (svc *Service) Cursor(ctx context.Context, id string) (RunCursor, error) {
	own, err := svc.Runner.Reconcile(ctx, id)
	if err != nil {
		return RunCursor{}, err
	}
	root := own
	if id != own.Lease.Root {
		if root, err = svc.Store.Head(ctx, own.Lease.Root); err != nil {
			return RunCursor{}, err
		}
	}
	// A run that a drain has stopped is not at rest: it goes on with the next server.
	atRest := root.Lease.Idle && !svc.Runner.IsDraining()
	return RunCursor{ID: id, Root: root.ID, Status: own.Status, Ended: own.Status.IsFinal(), AtRest: atRest}, nil
}

// ownCursor is Cursor, but also waits for a driver of this process to let go, and notices a driver that has died.
func (svc *Service) ownCursor(ctx context.Context, id, root string) (RunCursor, error) {
	local := svc.Runner.Observe(ctx, root)
	if local.Failure != nil {
		return RunCursor{}, local.Failure
	}
	cursor, err := svc.Cursor(ctx, id)
	cursor.sooner = local.Changed
	cursor.isOwn = local.IsActive
	if local.IsActive {
		cursor.Ended = cursor.Ended && id == root
		cursor.AtRest = cursor.AtRest && !svc.Runner.HandsOverIdleRuns()
	}
	return cursor, err
}
