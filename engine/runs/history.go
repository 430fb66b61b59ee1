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
		if known := flow.EventTypes(); !slices.Contains(known, name) {
			hint := cmp.Or(suggest.Hint(name, known), "openapi.yaml lists them")
			return nil, errs.Invalidf("there is no type of event %.80q; %s", name, hint)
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
	for {
		events, err := f.Events(ctx, id, filter)
		if err != nil {
			return err
		}
		for _, event := range events {
			if err := visit(event); err != nil {
				return err
			}
			filter.After = event.Seq
		}
		if len(events) != store.EventsPerPage {
			return nil
		}
	}
}

// errEnough ends a walk over events early.
var errEnough = errors.New("enough")

// EventsUpTo is Events, as far as the event with a number. With 0, it passes on all of them.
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
	add := func(event flow.Event, when string, files flow.Snapshot, start flow.StepStarted) {
		if files.Tree == "" {
			return
		}
		snapshots = append(snapshots, Snapshot{
			ID:       snapshotID(event, files),
			Node:     event.Node,
			When:     when,
			Snapshot: files,
			Visit:    start.Visit,
			Attempt:  start.Attempt,
			Item:     start.Label,
			Time:     event.Time,
		})
	}
	starts := map[int]flow.StepStarted{}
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
