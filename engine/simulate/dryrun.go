package simulate

import (
	"slices"
	"time"

	"sluice/engine/flow"
	"sluice/policies"
	"sluice/templates"
)

// DryRun is what a run would do if every step succeeded and every request were approved.
type DryRun struct {
	Workflow string         `json:"workflow"`
	Mode     templates.Mode `json:"mode"`
	Steps    []*DryStep     `json:"steps"`
	// Elsewhere names the nodes that only another outcome leads to.
	Elsewhere []string       `json:"elsewhere"`
	Status    flow.RunStatus `json:"status"`
	Reason    string         `json:"reason,omitempty"`
	// Obstacle is why the run would be refused as things stand, such as for a secret that is missing.
	Obstacle string `json:"obstacle,omitempty"`
}

// DryStep is one visit to a node.
type DryStep struct {
	Node   string          `json:"node"`
	Kind   templates.Kind  `json:"kind"`
	Action string          `json:"action,omitempty"`
	Status flow.NodeStatus `json:"status"`
	// Reason is given unless it succeeds.
	Reason string `json:"reason,omitempty"`
	// Rule decides before it. Answered is set if that asks, and the approval before the node has answered.
	Effect   policies.Effect `json:"effect,omitempty"`
	Rule     string          `json:"rule,omitempty"`
	Answered bool            `json:"answered,omitempty"`
	Asks     []DryAsk        `json:"asks"`
}

// DryAsk is a request that a step would open.
type DryAsk struct {
	Kind     flow.RequestKind `json:"kind"`
	Stage    policies.Stage   `json:"stage,omitempty"`
	Rule     string           `json:"rule"`
	Reason   string           `json:"reason"`
	WaitsFor string           `json:"waits_for"`
	// Fields are what the approver fills in. The dry run goes on with the first choice of each, or a placeholder.
	Fields templates.Fields `json:"fields,omitempty"`
}

// Dry plays a run that has been planned and not stored.
func Dry(definition flow.Definition, origin flow.Origin, now time.Time) (*DryRun, error) {
	p := newPlayer(&Case{}, definition, origin, now)
	p.unscripted = func(request *flow.Request) *Decision {
		if slices.Contains(request.Choices, flow.Approve) {
			return &Decision{Choice: Choice(flow.Approve)}
		}
		return nil
	}
	if err := p.play(); err != nil {
		return nil, err
	}
	return p.dryRun(), nil
}

// dryRun describes the run that has been played.
func (p *player) dryRun() *DryRun {
	root := p.root().State
	dry := &DryRun{
		Workflow:  root.Origin.Workflow,
		Mode:      root.Origin.Mode,
		Steps:     []*DryStep{},
		Elsewhere: []string{},
		Status:    root.Run.Status,
		Reason:    root.Run.Reason,
	}
	type nodeOfRun struct{ run, node string }
	latest := map[nodeOfRun]*DryStep{}
	for _, entry := range p.entries {
		key := nodeOfRun{entry.Run, entry.Node}
		if step := p.stepBegunBy(entry); step != nil {
			latest[key] = step
			dry.Steps = append(dry.Steps, step)
		} else if latest[key] != nil {
			latest[key].update(entry)
		}
	}
	for _, r := range p.runs {
		for _, n := range r.Workflow.Order {
			wasVisited := latest[nodeOfRun{r.State.Origin.ID, n.ID}] != nil
			if !wasVisited && n.Planner == nil && !slices.Contains(dry.Elsewhere, r.path+n.ID) {
				dry.Elsewhere = append(dry.Elsewhere, r.path+n.ID)
			}
		}
	}
	return dry
}

// stepBegunBy returns a new step if an event starts or skips a node, and otherwise nil.
func (p *player) stepBegunBy(entry Entry) *DryStep {
	n := entry.Workflow.Nodes[entry.Node]
	begin := func(status flow.NodeStatus, action, reason string) *DryStep {
		name := p.find(entry.Run).itemPath + n.ID
		return &DryStep{Node: name, Kind: n.Form(), Action: action, Status: status, Reason: reason, Asks: []DryAsk{}}
	}
	switch event := entry.Data.(type) {
	case flow.NodeStarted:
		return begin(flow.NodeWaiting, flow.Describe(n, event.Actions), "")
	case flow.NodeSettled:
		if event.Status == flow.NodeSkipped {
			return begin(event.Status, "", entry.Reason)
		}
	}
	return nil
}

// update notes what a later event of the same visit says.
func (s *DryStep) update(entry Entry) {
	switch event := entry.Data.(type) {
	case flow.PolicyDecided:
		if event.Stage == policies.Before && s.Rule == "" {
			s.Effect = event.Effect
			s.Rule = event.Rule()
			s.Answered = event.Answer != nil
		}
	case flow.RequestOpened:
		request := event.Request
		s.Asks = append(s.Asks, DryAsk{request.Kind, request.Stage, request.Rule, request.Reason, request.WaitsFor(), request.Fields})
	case flow.LoopTaken:
		s.Status = flow.NodeSucceeded
		s.Reason = entry.Reason
	case flow.NodeSettled:
		if event.Status == flow.NodeNotReached {
			return
		}
		s.Status = event.Status
		if event.Status != flow.NodeSucceeded {
			s.Reason = entry.Reason
		}
	}
}
