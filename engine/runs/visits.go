package runs

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"sluice/engine/errs"
	"sluice/engine/flow"
	"sluice/engine/store"
	"sluice/expr"
	"sluice/expr/suggest"
	"sluice/templates"
)

// Visit is one pass of a run through a node, or past it.
type Visit struct {
	// Number is 0 where the node was skipped, not reached, or has yet to start.
	Number int `json:"number"`
	Interval
	Reason   string     `json:"reason,omitempty"`
	Message  string     `json:"message,omitempty"`
	Why      []Why      `json:"why"`
	Attempts []*Attempt `json:"attempts"`
}

// Attempt is one try of a step, or of one of its items.
type Attempt struct {
	Step   int    `json:"step"`
	Number int    `json:"number"`
	Item   string `json:"item,omitempty"`
	Interval
	Reason   string `json:"reason,omitempty"`
	ExitCode *int   `json:"exit_code,omitempty"`
	Command  string `json:"command,omitempty"`
	// Inputs holds the variables that the workflow gave the step, or the inputs of a called workflow.
	Inputs    expr.Values `json:"inputs"`
	Outputs   expr.Values `json:"outputs,omitempty"`
	Tests     *flow.Tests `json:"tests,omitempty"`
	Artifacts []Artifact  `json:"artifacts,omitempty"`
	Changed   bool        `json:"changed,omitempty"`
	Child     string      `json:"child,omitempty"`
	// Sandboxed, Usage, Model and Trouble describe an agent's attempt; the first also that of a step after one.
	Sandboxed bool              `json:"sandboxed,omitempty"`
	Usage     *Usage            `json:"usage,omitempty"`
	Model     string            `json:"model,omitempty"`
	Trouble   flow.FailureClass `json:"trouble,omitempty"`
	Fallback  bool              `json:"fallback,omitempty"`
	// Tree is what a check saw. Before and After name the snapshots that a run can be rewound to.
	Tree   string `json:"tree,omitempty"`
	Before string `json:"before,omitempty"`
	After  string `json:"after,omitempty"`
	before string
}

// nodeHistory is built from the events of a node and of those that lead to it.
type nodeHistory struct {
	service *Service
	flow.Definition
	origin *flow.Origin
	node   *templates.Node
	visits []*Visit
	// current is the visit that is not yet over, and actions what it resolved.
	current  *Visit
	actions  []flow.Action
	attempts map[int]*Attempt
	calls    map[string]*Attempt
	running  map[int]bool
	// settled holds how the nodes before this one stand, and restart the event that sent the run back to it.
	settled map[string]flow.Event
	restart *flow.Event
}

// More nodes than this are not worth naming in a query.
const mostNodesInAFilter = 200

// Visits lists a node's visits, oldest first, as they stood after an event; with 0, as they stand.
func (svc *Service) Visits(ctx context.Context, id, node string, at int) ([]*Visit, error) {
	origin, definition, err := svc.Projects.Pinned(ctx, id)
	if err != nil {
		return nil, err
	}
	n := definition.Workflow.Nodes[node]
	if n == nil {
		return nil, errs.NotFoundf("%s has no node %.80q%s", origin.Workflow, node, suggest.Clause(node, slices.Collect(maps.Keys(definition.Workflow.Nodes))))
	}
	var filter store.EventFilter
	if len(n.Before) < mostNodesInAFilter {
		filter.Nodes = []string{node}
		for _, edge := range n.Before {
			filter.Nodes = append(filter.Nodes, edge.From.ID)
		}
	}
	b := &nodeHistory{
		service: svc, Definition: definition, origin: origin, node: n,
		attempts: map[int]*Attempt{}, calls: map[string]*Attempt{}, running: map[int]bool{}, settled: map[string]flow.Event{},
	}
	err = svc.EventsUpTo(ctx, id, at, filter, b.add)
	if b.current == nil {
		b.begin(flow.NodePending).Why = []Why{b.whyPending()}
	}
	return b.visits, err
}

func (b *nodeHistory) begin(status flow.NodeStatus) *Visit {
	b.current = &Visit{Interval: Interval{Status: status}, Why: []Why{}, Attempts: []*Attempt{}}
	b.visits = append(b.visits, b.current)
	return b.current
}

func (b *nodeHistory) add(e flow.Event) {
	if e.Node != b.node.ID {
		switch p := e.Data.(type) {
		case flow.NodeSettled:
			b.settled[e.Node] = e
		case flow.NodeReset:
			delete(b.settled, e.Node)
		case flow.NodeCarried:
			if e.Data = (flow.NodeSettled{Status: p.State.Ended, Route: p.State.Route}); p.State.Phase == flow.Settled {
				b.settled[e.Node] = e
			}
		}
		return
	}
	switch p := e.Data.(type) {
	case flow.NodeCarried:
		if s := p.State; s.Phase != flow.Pending {
			visit := b.begin(cmp.Or(s.Ended, flow.NodeWaiting))
			visit.Number = s.Visits
			visit.StartedAt = s.StartedAt
			visit.EndedAt = s.EndedAt
			visit.Reason = s.Why
		}
	case flow.NodeStarted:
		visit := b.begin(flow.NodeWaiting)
		if visit.Number, visit.StartedAt, b.actions = p.Visit, e.Time, p.Actions; len(p.Actions) > 0 {
			visit.Message = p.Actions[0].Message
		}
	case flow.NodeSettled:
		if b.current == nil {
			b.begin(p.Status)
		}
		b.current.end(p.Status, e.Time)
		b.current.Reason = e.Reason
	case flow.NodeFinished:
		b.current.end(statusOf(p.Outcome), e.Time)
		b.current.Reason = e.Reason
	case flow.StepStarted, flow.StepEnded, flow.StepInterrupted, flow.ChildChanged:
		b.addStep(e)
	}
	if b.current != nil {
		for _, why := range b.explain(e) {
			if why.Time.IsZero() {
				why.Time = e.Time
			}
			b.current.Why = append(b.current.Why, why)
		}
	}
	if reset, ok := e.Data.(flow.NodeReset); ok && !reset.Later {
		b.reset(e, reset)
	}
}

func (b *nodeHistory) reset(e flow.Event, reset flow.NodeReset) {
	if b.restart = nil; reset.Restarted {
		b.restart = &e
	}
	switch visit := b.current; {
	case visit == nil:
	case visit.Status == flow.NodeNotReached:
		b.visits = b.visits[:len(b.visits)-1]
	case visit.Number > 0 && visit.EndedAt.IsZero():
		visit.end(flow.NodeCancelled, e.Time)
	}
	b.current = nil
}

func (b *nodeHistory) addStep(e flow.Event) {
	switch p := e.Data.(type) {
	case flow.StepStarted:
		action := b.actions[p.Item]
		attempt := &Attempt{
			Step: e.Seq, Number: p.Attempt, Item: p.Label, Interval: Interval{Status: flow.NodeRunning, StartedAt: e.Time},
			Command: flow.CommandText(b.node, action), Inputs: OrEmpty(action.With), Child: p.Child, before: p.Tree, Sandboxed: p.Sandboxed,
			Before: snapshotID(e, p.Snapshot),
		}
		inputs := b.origin.Inputs
		if !slices.Contains([]templates.Kind{templates.KindRun, templates.KindCheck}, b.node.Kind) {
			inputs = nil
		}
		if b.calls[p.Child] = attempt; p.Child == "" {
			for name, value := range action.Variables(inputs) {
				attempt.Inputs[name] = value
			}
		}
		b.attempts[e.Seq] = attempt
		b.running[e.Seq] = true
		b.current.Attempts = append(b.current.Attempts, attempt)
	case flow.StepEnded:
		// An interrupted attempt ends a second time when a person says that it took effect.
		attempt := b.attempts[p.Step]
		attempt.end(statusOf(p.Result.Outcome), e.Time)
		attempt.Reason = p.Result.Reason
		attempt.ExitCode = p.Result.ExitCode
		attempt.Outputs = p.Result.Outputs
		attempt.Tests = p.Result.Tests
		attempt.Artifacts, attempt.Changed = b.service.artifacts(e.Run, e.Node, p.Step, &p.Result), p.After.Tree != attempt.before
		attempt.Usage = usageIfAny(p.Result.Spend)
		attempt.Model = p.Result.Model
		attempt.Trouble = p.Result.FailureClass
		attempt.Fallback = p.Result.Fallback
		if attempt.Trouble == flow.FailureBlocked {
			attempt.Trouble = "" // It is a merge's, and the reason tells it.
		}
		attempt.Tree, attempt.After = p.Result.Tree, snapshotID(e, p.After)
		delete(b.running, p.Step)
	case flow.ChildChanged:
		attempt := b.calls[p.Child.ID]
		if attempt.Status, b.running[attempt.Step] = flow.NodeRunning, true; p.Child.Status.WaitsForPerson() {
			attempt.Status = flow.NodeWaiting
			delete(b.running, attempt.Step)
		}
	case flow.StepInterrupted:
		b.attempts[p.Step].end(flow.NodeInterrupted, e.Time)
		b.attempts[p.Step].Reason = e.Reason
		delete(b.running, p.Step)
	}
	if b.current.Status = flow.NodeWaiting; len(b.running) > 0 {
		b.current.Status = flow.NodeRunning
	} else if e.Type == "step_interrupted" {
		b.current.Status = flow.NodeInterrupted
	}
}
