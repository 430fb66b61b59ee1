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
	// FailedTests holds the first tests that failed.
	FailedTests []flow.TestResult `json:"failed_tests,omitempty"`
	// Sandboxed, Usage, Model and Trouble describe an agent's attempt; the first also that of a step after one.
	Sandboxed bool              `json:"sandboxed,omitempty"`
	Usage     *Usage            `json:"usage,omitempty"`
	Model     string            `json:"model,omitempty"`
	Trouble   flow.FailureClass `json:"trouble,omitempty"`
	Fallback  bool              `json:"fallback,omitempty"`
	// Dropped lists the ignored files that an agent had made or changed, and that were put back as they were.
	Dropped []string `json:"dropped,omitempty"`
	// ReusedFrom is the run whose result it took over, and WhyRan says why a step with sources took none.
	ReusedFrom string `json:"reused_from,omitempty"`
	WhyRan     string `json:"why_ran,omitempty"`
	// Used holds the exact tools and images that it ran with.
	Used flow.Used `json:"used,omitzero"`
	// Hosts lists what it reached through the sandbox's proxy. AllowWith is the line of YAML that would allow BlockedHosts.
	Hosts        []string `json:"hosts,omitempty"`
	BlockedHosts []string `json:"blocked_hosts,omitempty"`
	AllowWith    string   `json:"allow_with,omitempty"`
	// Tree is what a check saw. Before and After name the snapshots that a run can be rewound to.
	Tree   string `json:"tree,omitempty"`
	Before string `json:"before,omitempty"`
	After  string `json:"after,omitempty"`
	before string
}

// nodeHistory builds the visits of a node from its events, and from those of the nodes that lead to it.
type nodeHistory struct {
	service *Service
	flow.Definition
	origin *flow.Origin
	node   *templates.Node
	visits []*Visit

	// current is the visit that is not yet over, and actions holds what each of its items is to do.
	current *Visit
	actions []flow.Action
	// attempts holds them by step, and calls by the id of the run that they started.
	attempts map[int]*Attempt
	calls    map[string]*Attempt
	// running holds the steps that are at work.
	running map[int]bool
	// settled holds the event with which each node before this one was settled.
	settled map[string]flow.Event
	// restart is the event that sent the run back to this node, if one did.
	restart *flow.Event
}

// Past this many nodes, it is quicker to read all of a run's events than to name the nodes in a query.
const mostNodesInAFilter = 200

// Visits lists a node's visits, oldest first, as they stood after an event. With 0, it lists them as they stand.
func (svc *Service) Visits(ctx context.Context, id, node string, at int) ([]*Visit, error) {
	origin, definition, err := svc.Projects.Pinned(ctx, id)
	if err != nil {
		return nil, err
	}
	n := definition.Workflow.Nodes[node]
	if n == nil {
		hint := suggest.Clause(node, slices.Collect(maps.Keys(definition.Workflow.Nodes)))
		return nil, errs.NotFoundf("%s has no node %.80q%s", origin.Workflow, node, hint)
	}
	var filter store.EventFilter
	if len(n.Before) < mostNodesInAFilter {
		filter.Nodes = []string{node}
		for _, edge := range n.Before {
			filter.Nodes = append(filter.Nodes, edge.From.ID)
		}
	}
	h := &nodeHistory{
		service:    svc,
		Definition: definition,
		origin:     origin,
		node:       n,
		attempts:   map[int]*Attempt{},
		calls:      map[string]*Attempt{},
		running:    map[int]bool{},
		settled:    map[string]flow.Event{},
	}
	if err := svc.EventsUpTo(ctx, id, at, filter, h.add); err != nil {
		return nil, err
	}
	if h.current == nil {
		h.begin(flow.NodePending).Why = []Why{h.whyPending()}
	}
	return h.visits, nil
}

func (h *nodeHistory) begin(status flow.NodeStatus) *Visit {
	h.current = &Visit{Interval: Interval{Status: status}, Why: []Why{}, Attempts: []*Attempt{}}
	h.visits = append(h.visits, h.current)
	return h.current
}

func (h *nodeHistory) add(e flow.Event) {
	if e.Node != h.node.ID {
		h.addOfEarlierNode(e)
		return
	}
	h.updateVisit(e)
	if h.current != nil {
		for _, why := range h.explain(e) {
			why.Time = e.Time
			h.current.Why = append(h.current.Why, why)
		}
	}
	if reset, isReset := e.Data.(flow.NodeReset); isReset && !reset.Later {
		h.reset(e, reset)
	}
}

// addOfEarlierNode keeps track of which nodes are settled, and how.
func (h *nodeHistory) addOfEarlierNode(e flow.Event) {
	switch data := e.Data.(type) {
	case flow.NodeSettled:
		h.settled[e.Node] = e
	case flow.NodeReset:
		delete(h.settled, e.Node)
	case flow.NodeCarried:
		if data.State.Phase == flow.Settled {
			e.Data = flow.NodeSettled{Status: data.State.Ended, Route: data.State.Route}
			h.settled[e.Node] = e
		}
	}
}

// updateVisit begins or ends a visit, or adds to the current one.
func (h *nodeHistory) updateVisit(e flow.Event) {
	switch data := e.Data.(type) {
	case flow.NodeCarried:
		if state := data.State; state.Phase != flow.Pending {
			visit := h.begin(cmp.Or(state.Ended, flow.NodeWaiting))
			visit.Number = state.Visits
			visit.StartedAt = state.StartedAt
			visit.EndedAt = state.EndedAt
			visit.Reason = state.Why
		}
	case flow.NodeStarted:
		visit := h.begin(flow.NodeWaiting)
		visit.Number = data.Visit
		visit.StartedAt = e.Time
		h.actions = data.Actions
		if len(data.Actions) > 0 {
			visit.Message = data.Actions[0].Message
		}
	case flow.NodeSettled:
		if h.current == nil {
			h.begin(data.Status)
		}
		h.current.end(data.Status, e.Time)
		h.current.Reason = e.Reason
	case flow.NodeFinished:
		h.current.end(statusOf(data.Outcome), e.Time)
		h.current.Reason = e.Reason
	case flow.StepStarted, flow.StepEnded, flow.StepInterrupted, flow.ChildChanged:
		h.addStep(e)
	}
}

func (h *nodeHistory) reset(e flow.Event, reset flow.NodeReset) {
	h.restart = nil
	if reset.Restarted {
		h.restart = &e
	}
	visit := h.current
	h.current = nil
	switch {
	case visit == nil:
	case visit.Status == flow.NodeNotReached:
		h.visits = h.visits[:len(h.visits)-1]
	case visit.Number > 0 && visit.EndedAt.IsZero():
		visit.end(flow.NodeCancelled, e.Time)
	}
}

func (h *nodeHistory) addStep(e flow.Event) {
	idleStatus := flow.NodeWaiting
	switch data := e.Data.(type) {
	case flow.StepStarted:
		h.startAttempt(e, data)
	case flow.StepEnded:
		h.endAttempt(e, data)
	case flow.ChildChanged:
		attempt := h.calls[data.Child.ID]
		if data.Child.Status.WaitsForPerson() {
			attempt.Status = flow.NodeWaiting
			delete(h.running, attempt.Step)
		} else {
			attempt.Status = flow.NodeRunning
			h.running[attempt.Step] = true
		}
	case flow.StepInterrupted:
		h.attempts[data.Step].end(flow.NodeInterrupted, e.Time)
		h.attempts[data.Step].Reason = e.Reason
		delete(h.running, data.Step)
		idleStatus = flow.NodeInterrupted
	}
	h.current.Status = idleStatus
	if len(h.running) > 0 {
		h.current.Status = flow.NodeRunning
	}
}

func (h *nodeHistory) startAttempt(e flow.Event, started flow.StepStarted) {
	action := h.actions[started.Item]
	attempt := &Attempt{
		Step:      e.Seq,
		Number:    started.Attempt,
		Item:      started.Label,
		Interval:  Interval{Status: flow.NodeRunning, StartedAt: e.Time},
		Command:   flow.CommandText(h.node, action),
		Inputs:    orEmpty(action.With),
		Child:     started.Child,
		Sandboxed: started.Sandboxed,
		Before:    snapshotID(e, started.Snapshot),
		before:    started.Tree,
	}
	if started.Child != "" {
		h.calls[started.Child] = attempt
	} else {
		// Only a command gets the run's inputs as variables.
		var inputs expr.Values
		if h.node.Kind.Builds() || h.node.Kind.Verifies() {
			inputs = h.origin.Inputs
		}
		for name, value := range action.Variables(inputs) {
			attempt.Inputs[name] = value
		}
	}
	h.attempts[e.Seq] = attempt
	h.running[e.Seq] = true
	h.current.Attempts = append(h.current.Attempts, attempt)
}

// endAttempt is called a second time for an interrupted attempt, if a person says that it took effect.
func (h *nodeHistory) endAttempt(e flow.Event, ended flow.StepEnded) {
	attempt := h.attempts[ended.Step]
	result := &ended.Result
	attempt.end(statusOf(result.Outcome), e.Time)
	attempt.Reason = result.Reason
	attempt.ExitCode = result.ExitCode
	attempt.Outputs = result.Outputs
	attempt.Tests = result.Tests
	attempt.FailedTests = flow.TestsAt(flow.StepName(e.Node, attempt.Item), result.FailedTests)
	attempt.Artifacts = h.service.artifacts(e.Run, e.Node, ended.Step, result)
	attempt.Changed = ended.After.Tree != attempt.before
	attempt.Usage = usageIfAny(result.Spend)
	attempt.Model = result.Model
	attempt.Fallback = result.Fallback
	attempt.Dropped = result.Dropped
	attempt.Used = result.Used
	attempt.ReusedFrom = result.ReusedFrom
	attempt.WhyRan = result.WhyRan
	attempt.Hosts = result.Hosts
	attempt.BlockedHosts = result.BlockedHosts
	if result.BlockedHosts != nil {
		attempt.AllowWith = templates.SandboxLine(result.BlockedHosts)
	}
	attempt.Tree = result.Tree
	attempt.After = snapshotID(e, ended.After)
	// The field is about agents. What blocks a merge is in the reason.
	if result.FailureClass != flow.FailureBlocked {
		attempt.Trouble = result.FailureClass
	}
	delete(h.running, ended.Step)
}
