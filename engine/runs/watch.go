package runs

import (
	"cmp"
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

// Watch returns a watcher of one of the engine's runs.
func (svc *Service) Watch(ctx context.Context, id string, types ...string) (*Watcher, error) {
	root, err := svc.RootOf(ctx, id)
	pulse := func(ctx context.Context) (RunCursor, error) { return svc.ownCursor(ctx, id, root) }
	return NewWatcher(Feed{svc.Store.Events, pulse}, id, types...), err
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

// follow keeps track of called runs. One is read to its end before its caller hears that it has ended.
func (w *Watcher) follow(ctx context.Context, e flow.Event, visit func(flow.Event) error) error {
	switch step := e.Data.(type) {
	case flow.StepStarted:
		if step.Child != "" {
			w.after[step.Child] += 0
			w.resting[step.Child], w.paths[step.Child] = false, flow.StepName(w.Path(e), step.Label)+"/"
		}
	case flow.StepEnded:
		if step.Child != "" {
			defer func() { w.resting[step.Child] = true }()
			return w.read(ctx, step.Child, visit)
		}
	}
	return nil
}

// Follow passes on events until the run ends or has nothing to do without a person, and returns its status.
// beat is called between reads. When the run is at rest, beat decides whether to leave it there.
func (w *Watcher) Follow(ctx context.Context, visit func(flow.Event) error, beat func(atRest bool) (leave bool)) (flow.RunStatus, error) {
	for {
		// The pulse is read first, so that every event up to it is read below.
		pulse, err := w.feed.Cursor(ctx)
		if _, stopped := errors.AsType[*runner.Stopped](err); err == nil || stopped {
			err = cmp.Or(err, w.Read(ctx, visit))
		}
		switch {
		case err != nil && !pulse.isOwn:
			return pulse.Status, err
		case err != nil: // The driver sits out a short outage.
		case pulse.Ended, beat(pulse.AtRest) && pulse.AtRest:
			return pulse.Status, nil
		}
		if err := background.Sleep(ctx, WatchEvery, pulse.sooner); err != nil {
			return pulse.Status, err
		}
	}
}

// Cursor returns a run's pulse as it is stored.
func (svc *Service) Cursor(ctx context.Context, id string) (RunCursor, error) {
	own, err := svc.Runner.Reconcile(ctx, id)
	root := own
	if err == nil && id != own.Lease.Root {
		root, err = svc.Store.Head(ctx, own.Lease.Root)
	}
	// A run that a drain has stopped goes on with the next server.
	return RunCursor{ID: id, Root: root.ID, Status: own.Status, Ended: own.Status.IsFinal(), AtRest: root.Lease.Idle && !svc.Runner.IsDraining()}, err
}

// ownCursor also waits for a driver of this process to let go, and notices one that has died.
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
