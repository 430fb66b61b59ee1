package runs

import (
	"context"
	"time"

	"sluice/engine/flow"
	"sluice/engine/store"
	"sluice/templates"
)

// Interval is a length of time in which something went on. It has no end while it still does.
type Interval struct {
	Status    flow.NodeStatus `json:"status"`
	StartedAt time.Time       `json:"started_at,omitzero"`
	EndedAt   time.Time       `json:"ended_at,omitzero"`
}

func (s *Interval) end(status flow.NodeStatus, at time.Time) {
	if s.Status = status; s.EndedAt.IsZero() && !s.StartedAt.IsZero() {
		s.EndedAt = at
		if at.Before(s.StartedAt) {
			s.EndedAt = s.StartedAt
		}
	}
}

func statusOf(outcome templates.Outcome) flow.NodeStatus {
	switch outcome {
	case templates.Success:
		return flow.NodeSucceeded
	case templates.Rejected:
		return flow.NodeRejected
	case "":
		return flow.NodeCancelled
	default:
		return flow.NodeFailed
	}
}

// Span is one visit on a run's timeline.
type Span struct {
	Node  string `json:"node"`
	Visit int    `json:"visit"`
	Interval
	// Critical marks the chain of visits that led to the one which ended last.
	Critical bool        `json:"critical"`
	Work     []*Interval `json:"work"`
	cause    *Span
}

// timeline is built from a run's events, in order.
type timeline struct {
	workflow *templates.Workflow
	spans    []*Span
	// open holds each node's visit until it is settled or reset, and causes the visit that last moved a node on.
	open, causes map[string]*Span
	steps        map[int]*Interval
	last         *Span
}

// Timeline lists a run's visits in the order that they began.
func (svc *Service) Timeline(ctx context.Context, id string) ([]*Span, error) {
	_, definition, err := svc.Projects.Pinned(ctx, id)
	if err != nil {
		return nil, err
	}
	t := &timeline{workflow: definition.Workflow, spans: []*Span{}, open: map[string]*Span{}, causes: map[string]*Span{}, steps: map[int]*Interval{}}
	types := []string{"node_carried", "node_started", "node_finished", "node_settled", "node_reset", "step_started", "step_ended", "step_interrupted"}
	err = svc.EventsUpTo(ctx, id, 0, store.EventFilter{Types: types}, func(event flow.Event) {
		event.Time = svc.whenItHappened(event)
		t.add(event)
	})
	for _, span := range t.spans {
		if span.EndedAt.IsZero() {
			t.last = span
		}
	}
	for span := t.last; span != nil; span = span.cause {
		span.Critical = true
	}
	return t.spans, err
}

func (t *timeline) add(e flow.Event) {
	span := t.open[e.Node]
	endStep := func(step int, status flow.NodeStatus) {
		t.steps[step].end(status, e.Time)
		if delete(t.steps, step); !hasWork(span) {
			span.Status = flow.NodeWaiting
		}
	}
	switch p := e.Data.(type) {
	case flow.NodeStarted:
		span = &Span{Node: e.Node, Visit: p.Visit, Interval: Interval{Status: flow.NodeWaiting, StartedAt: e.Time}, Work: []*Interval{}, cause: t.causes[e.Node]}
		t.spans, t.open[e.Node] = append(t.spans, span), span
	case flow.NodeCarried:
		if p.State.Phase == flow.Active {
			span = &Span{Node: e.Node, Visit: p.State.Visits, Interval: Interval{Status: flow.NodeWaiting, StartedAt: e.Time}, Work: []*Interval{}}
			t.spans, t.open[e.Node] = append(t.spans, span), span
		}
	case flow.StepStarted:
		t.steps[e.Seq] = &Interval{Status: flow.NodeRunning, StartedAt: e.Time}
		span.Status, span.Work = flow.NodeRunning, append(span.Work, t.steps[e.Seq])
	case flow.StepEnded:
		if t.steps[p.Step] != nil {
			endStep(p.Step, statusOf(p.Result.Outcome))
		}
	case flow.StepInterrupted:
		endStep(p.Step, flow.NodeInterrupted)
	case flow.NodeFinished:
		span.end(statusOf(p.Outcome), e.Time)
		t.last = span
	case flow.NodeSettled:
		if span != nil {
			span.end(p.Status, e.Time)
			t.causes[e.Node], t.last = span, span
		}
		for _, edge := range t.workflow.Nodes[e.Node].After {
			if p.Status != flow.NodeNotReached && t.causes[e.Node] != nil {
				t.causes[edge.To.ID] = t.causes[e.Node]
			}
		}
		delete(t.open, e.Node)
	case flow.NodeReset:
		if p.Restarted {
			t.causes[e.Node] = t.last
		}
		if span != nil && !p.Later {
			if span.EndedAt.IsZero() {
				span.end(flow.NodeCancelled, e.Time)
			}
			delete(t.open, e.Node)
		}
	}
}

// hasWork looks from the end, where the running attempts are.
func hasWork(span *Span) bool {
	for i := len(span.Work) - 1; i >= max(0, len(span.Work)-templates.MaxConcurrency); i-- {
		if span.Work[i].EndedAt.IsZero() {
			return true
		}
	}
	return false
}
