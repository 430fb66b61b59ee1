package runs

import (
	"context"
	"time"

	"sluice/engine/flow"
	"sluice/engine/store"
	"sluice/templates"
)

// Interval is a length of time in which something went on. It has no end while that still goes on.
type Interval struct {
	Status    flow.NodeStatus `json:"status"`
	StartedAt time.Time       `json:"started_at,omitzero"`
	EndedAt   time.Time       `json:"ended_at,omitzero"`
}

// end sets the status. It keeps an end that is set already, and never puts the end before the start, as a clock that is set back would.
func (i *Interval) end(status flow.NodeStatus, at time.Time) {
	i.Status = status
	if !i.EndedAt.IsZero() || i.StartedAt.IsZero() {
		return
	}
	i.EndedAt = at
	if at.Before(i.StartedAt) {
		i.EndedAt = i.StartedAt
	}
}

func statusOf(outcome templates.Outcome) flow.NodeStatus {
	switch {
	case outcome == templates.Success:
		return flow.NodeSucceeded
	case outcome == templates.Rejected:
		return flow.NodeRejected
	case len(outcome) == 0: // The step was stopped.
		return flow.NodeCancelled
	default:
		return flow.NodeFailed
	}
}

var timelineEvents = []string{
	"node_carried", "node_started", "node_finished", "node_settled", "node_reset", "step_started", "step_ended", "step_interrupted",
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
	t := &timeline{
		workflow: definition.Workflow,
		spans:    []*Span{},
		open:     map[string]*Span{},
		causes:   map[string]*Span{},
		steps:    map[int]*Interval{},
	}
	err = svc.EventsUpTo(ctx, id, 0, store.EventFilter{Types: timelineEvents}, func(event flow.Event) {
		event.Time = svc.whenItHappened(event)
		t.add(event)
	})
	if err != nil {
		return nil, err
	}
	// While the run goes on, the critical path leads to its newest visit that is not over.
	for _, span := range t.spans {
		if span.EndedAt.IsZero() {
			t.last = span
		}
	}
	for span := t.last; span != nil; span = span.cause {
		span.Critical = true
	}
	return t.spans, nil
}

func (t *timeline) add(e flow.Event) {
	span := t.open[e.Node]
	switch data := e.Data.(type) {
	case flow.NodeStarted:
		t.begin(e, data.Visit).cause = t.causes[e.Node]
	case flow.NodeCarried:
		if data.State.Phase == flow.Active {
			t.begin(e, data.State.Visits)
		}
	case flow.StepStarted:
		t.steps[e.Seq] = &Interval{Status: flow.NodeRunning, StartedAt: e.Time}
		span.Status = flow.NodeRunning
		span.Work = append(span.Work, t.steps[e.Seq])
	case flow.StepEnded:
		t.endStep(e, data.Step, statusOf(data.Result.Outcome))
	case flow.StepInterrupted:
		t.endStep(e, data.Step, flow.NodeInterrupted)
	case flow.NodeFinished:
		span.end(statusOf(data.Outcome), e.Time)
		t.last = span
	case flow.NodeSettled:
		t.settle(e, data.Status)
	case flow.NodeReset:
		t.reset(e, data)
	}
}

func (t *timeline) begin(e flow.Event, visit int) *Span {
	span := &Span{Node: e.Node, Visit: visit, Interval: Interval{Status: flow.NodeWaiting, StartedAt: e.Time}, Work: []*Interval{}}
	t.spans = append(t.spans, span)
	t.open[e.Node] = span
	return span
}

func (t *timeline) endStep(e flow.Event, step int, status flow.NodeStatus) {
	// An interrupted step ends a second time if a person says that it took effect.
	if t.steps[step] == nil {
		return
	}
	t.steps[step].end(status, e.Time)
	delete(t.steps, step)
	if span := t.open[e.Node]; !hasWork(span) {
		span.Status = flow.NodeWaiting
	}
}

// settle makes a node's visit the cause of what follows it. A node that was skipped passes its own cause on.
func (t *timeline) settle(e flow.Event, status flow.NodeStatus) {
	if span := t.open[e.Node]; span != nil {
		span.end(status, e.Time)
		t.causes[e.Node] = span
		t.last = span
		delete(t.open, e.Node)
	}
	cause := t.causes[e.Node]
	if status == flow.NodeNotReached || cause == nil {
		return
	}
	for _, edge := range t.workflow.Nodes[e.Node].After {
		t.causes[edge.To.ID] = cause
	}
}

func (t *timeline) reset(e flow.Event, reset flow.NodeReset) {
	if reset.Restarted {
		t.causes[e.Node] = t.last
	}
	span := t.open[e.Node]
	if span == nil || reset.Later {
		return
	}
	if span.EndedAt.IsZero() {
		span.end(flow.NodeCancelled, e.Time)
	}
	delete(t.open, e.Node)
}

// hasWork reports whether an attempt of a visit is running. Only the latest attempts can be.
func hasWork(span *Span) bool {
	for i := len(span.Work) - 1; i >= max(0, len(span.Work)-templates.MaxConcurrency); i-- {
		if span.Work[i].EndedAt.IsZero() {
			return true
		}
	}
	return false
}
