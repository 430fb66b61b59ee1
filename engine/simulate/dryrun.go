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
	end := p.root().State.Run
	dry := &DryRun{Workflow: origin.Workflow, Mode: origin.Mode, Steps: []*DryStep{}, Elsewhere: []string{}, Status: end.Status, Reason: end.Reason}
	latest := map[[2]string]*DryStep{}
	for _, entry := range p.entries {
		n, key := entry.Workflow.Nodes[entry.Node], [2]string{entry.Run, entry.Node}
		begin := func(status flow.NodeStatus, action, reason string) {
			latest[key] = &DryStep{Node: p.find(entry.Run).itemPath + n.ID, Kind: n.Form(), Action: action, Status: status, Reason: reason, Asks: []DryAsk{}}
			dry.Steps = append(dry.Steps, latest[key])
		}
		switch step := latest[key]; event := entry.Data.(type) {
		case flow.NodeStarted:
			begin(flow.NodeWaiting, flow.Describe(n, event.Actions), "")
		case flow.PolicyDecided:
			if event.Stage == policies.Before && step.Rule == "" {
				step.Effect = event.Effect
				step.Rule = event.Rule()
				step.Answered = event.Answer != nil
			}
		case flow.RequestOpened:
			request := event.Request
			step.Asks = append(step.Asks, DryAsk{request.Kind, request.Stage, request.Rule, request.Reason, request.WaitsFor()})
		case flow.LoopTaken:
			step.Status, step.Reason = flow.NodeSucceeded, entry.Reason
		case flow.NodeSettled:
			if event.Status == flow.NodeSkipped {
				begin(event.Status, "", entry.Reason)
			} else if event.Status != flow.NodeNotReached && step != nil {
				if step.Status = event.Status; event.Status != flow.NodeSucceeded {
					step.Reason = entry.Reason
				}
			}
		}
	}
	for _, r := range p.runs {
		for _, n := range r.Workflow.Order {
			if latest[[2]string{r.State.Origin.ID, n.ID}] == nil && n.Planner == nil && !slices.Contains(dry.Elsewhere, r.path+n.ID) {
				dry.Elsewhere = append(dry.Elsewhere, r.path+n.ID)
			}
		}
	}
	return dry, nil
}
