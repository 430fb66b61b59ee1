package runs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"sluice/engine/errs"
	"sluice/engine/flow"
	"sluice/engine/store"
	"sluice/expr/suggest"
)

// EventPage returns the next page of a run's own events.
func (svc *Service) EventPage(ctx context.Context, id string, filter store.EventFilter) ([]flow.Event, error) {
	for _, name := range filter.Types {
		if types := flow.EventTypes(); !slices.Contains(types, name) {
			return nil, errs.Invalidf("there is no type of event %.80q; %s", name, cmp.Or(suggest.Hint(name, types), "openapi.yaml lists them"))
		}
	}
	return svc.Store.Events(ctx, id, filter)
}

// LastEvent returns the number of a run's latest event.
func (svc *Service) LastEvent(ctx context.Context, id string) (int, error) {
	return svc.Store.LastEvent(ctx, id)
}

// Events passes on a run's own events, in order.
func (svc *Service) Events(ctx context.Context, id string, filter store.EventFilter, visit func(flow.Event) error) error {
	if _, err := svc.Runner.Reconcile(ctx, id); err != nil {
		return err
	}
	return Feed{Events: svc.Store.Events}.Each(ctx, id, filter, visit)
}

// Each passes on a run's own events, page after page.
func (f Feed) Each(ctx context.Context, id string, filter store.EventFilter, visit func(flow.Event) error) error {
	for more := true; more; {
		events, err := f.Events(ctx, id, filter)
		for i := 0; i < len(events) && err == nil; i++ {
			filter.After, err = events[i].Seq, visit(events[i])
		}
		if more = len(events) == store.EventsPerPage; err != nil {
			return err
		}
	}
	return nil
}

// errEnough ends a walk over events early.
var errEnough = errors.New("enough")

// EventsUpTo is Events, as far as the event with a number; with 0, all of them.
func (svc *Service) EventsUpTo(ctx context.Context, id string, last int, filter store.EventFilter, visit func(flow.Event)) error {
	err := svc.Events(ctx, id, filter, func(event flow.Event) error {
		if last > 0 && event.Seq > last {
			return errEnough
		}
		visit(event)
		return nil
	})
	if errors.Is(err, errEnough) {
		return nil
	}
	return err
}

// Snapshot is the workspace before or after an attempt.
type Snapshot struct {
	ID   string `json:"id"`
	Node string `json:"node"`
	When string `json:"when"`
	flow.Snapshot
	Visit   int       `json:"visit"`
	Attempt int       `json:"attempt"`
	Item    string    `json:"item,omitempty"`
	Time    time.Time `json:"time"`
}

func snapshotID(event flow.Event, at flow.Snapshot) string {
	if at.Tree == "" {
		return ""
	}
	return fmt.Sprint("s", event.Seq)
}

// Snapshots lists a run's snapshots, oldest first. A run without a workspace has none.
func (svc *Service) Snapshots(ctx context.Context, id string) ([]Snapshot, error) {
	snapshots := []Snapshot{}
	starts := map[int]flow.StepStarted{}
	add := func(event flow.Event, when string, at flow.Snapshot, start flow.StepStarted) {
		if at.Tree != "" {
			snapshots = append(snapshots, Snapshot{snapshotID(event, at), event.Node, when, at, start.Visit, start.Attempt, start.Label, event.Time})
		}
	}
	err := svc.EventsUpTo(ctx, id, 0, store.EventFilter{Types: []string{"step_started", "step_ended"}}, func(event flow.Event) {
		switch step := event.Data.(type) {
		case flow.StepStarted:
			starts[event.Seq] = step
			add(event, "before", step.Snapshot, step)
		case flow.StepEnded:
			add(event, "after", step.After, starts[step.Step])
		}
	})
	return snapshots, err
}
