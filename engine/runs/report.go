package runs

import (
	"cmp"
	"context"
	"os"
	"slices"
	"time"

	"sluice/engine/flow"
	"sluice/templates"
)

// Report answers what a run did: the path that it took, why it stopped and where, and where time and money went.
type Report struct {
	Run      string         `json:"run"`
	Workflow string         `json:"workflow"`
	Status   flow.RunStatus `json:"status"`
	// Summary says why it stopped, and StoppedAt at which nodes, if not at its end.
	Summary   string   `json:"summary"`
	StoppedAt []string `json:"stopped_at"`
	// Path holds every visit, those of called workflows too, in the order that they began.
	Path  []*PathStep `json:"path"`
	Nodes []*NodeCost `json:"nodes"`
	// Plans sets the answer of each plan node beside what ran.
	Plans []*Planning `json:"plans,omitempty"`
	// Receipts are those of every attempt.
	Receipts []SignedReceipt `json:"receipts,omitempty"`
	// Usage takes in Inherited, which was spent in the runs that rewinds link to this one.
	Usage     Usage          `json:"usage"`
	Inherited *Usage         `json:"inherited,omitempty"`
	Budgets   []BudgetStatus `json:"budgets"`
	// Seconds is the time from start to end. In Working some step ran, and in Waiting none did and a request was open.
	Seconds float64 `json:"seconds"`
	Working float64 `json:"working_seconds"`
	Waiting float64 `json:"waiting_seconds"`
}

// PathStep is one visit. Outcome is empty if it has none yet, or was given up.
type PathStep struct {
	Node     string            `json:"node"`
	Visit    int               `json:"visit"`
	Outcome  templates.Outcome `json:"outcome,omitempty"`
	Reason   string            `json:"reason,omitempty"`
	Fallback bool              `json:"fallback,omitempty"`
	// LoopsTo lists where it sent the run back to.
	LoopsTo []string `json:"loops_to,omitempty"`
}

// NodeCost is what one node took, over all its visits.
type NodeCost struct {
	Node     string  `json:"node"`
	Visits   int     `json:"visits"`
	Attempts int     `json:"attempts"`
	Working  float64 `json:"working_seconds"`
	Waiting  float64 `json:"waiting_seconds"`
	Model    string  `json:"model,omitempty"`
	Usage    *Usage  `json:"usage,omitempty"`

	spent          flow.Spend
	running, asked int
	counted        time.Time
	visit          *PathStep
}

// count adds the time up to a moment to what was going on in it.
func (c *NodeCost) count(until time.Time, running, asked int) {
	if passed := max(0, until.Sub(c.counted).Seconds()); c.running > 0 {
		c.Working += passed
	} else if c.asked > 0 {
		c.Waiting += passed
	}
	if until.After(c.counted) {
		c.counted = until
	}
	c.running, c.asked = max(0, c.running+running), max(0, c.asked+asked)
}

// whenItHappened returns the time of an event. A step that was lost with its driver is taken to have worked until it last printed,
// so that the downtime is not counted as work. Without a log, that is the zero time.
func (svc *Service) whenItHappened(event flow.Event) time.Time {
	lost, ok := event.Data.(flow.StepInterrupted)
	if !ok || event.Reason != flow.DriverLost {
		return event.Time
	}
	log, err := os.Stat(svc.Home.Step(event.Run, lost.Step).Log())
	if err != nil || log.ModTime().After(event.Time) {
		return time.Time{}
	}
	return log.ModTime().UTC().Truncate(time.Millisecond)
}

var reportEvents = []string{"run_started", "run_rewound", "node_started", "node_finished", "loop_taken", "step_started", "step_ended", "step_interrupted", "charged", "request_opened", "request_closed"}

// Report sums a run up.
func (svc *Service) Report(ctx context.Context, id string) (*Report, error) {
	run, err := svc.Get(ctx, id)
	if err != nil {
		return nil, err
	}
	watcher, err := svc.Watch(ctx, id, reportEvents...)
	if err != nil {
		return nil, err
	}
	report := &Report{
		Run: id, Workflow: run.Workflow, Status: run.Status, Summary: run.Summary, StoppedAt: run.stoppedAt(),
		Path: []*PathStep{}, Nodes: []*NodeCost{}, Usage: run.Usage, Budgets: append([]BudgetStatus{}, run.Budgets...),
	}
	whole := &NodeCost{}
	nodes := map[string]*NodeCost{}
	planned := &plans{service: svc}
	err = watcher.Read(ctx, func(event flow.Event) error {
		name := watcher.Path(event)
		if rewound, ok := event.Data.(flow.RunRewound); ok {
			report.Inherited = usageIfAny(rewound.Lineage.Spent)
		} else if charge, ok := event.Data.(flow.Charged); ok && charge.Lineage != nil {
			report.Inherited = usageIfAny(charge.Lineage.Spent)
		} else if step, ok := event.Data.(flow.StepEnded); ok {
			report.Receipts = withReceipt(report.Receipts, event.Run, name, step.Step, &step.Result)
		}
		if err := planned.add(ctx, name, event); err != nil || event.Node == "" {
			return err
		}
		if nodes[name] == nil {
			nodes[name] = &NodeCost{Node: name, visit: &PathStep{}}
			report.Nodes = append(report.Nodes, nodes[name])
		}
		running, asked := report.add(nodes[name], event)
		if running != 0 || asked != 0 {
			at := svc.whenItHappened(event)
			nodes[name].count(at, running, asked)
			whole.count(at, running, asked)
		}
		return nil
	})
	report.Plans = planned.all
	end := cmp.Or(run.EndedAt, svc.Now())
	for _, cost := range append(slices.Clip(report.Nodes), whole) {
		cost.count(end, 0, 0)
		cost.Usage = usageIfAny(cost.spent)
	}
	// A node that a rewind carried over may only have had its way on worked out.
	report.Nodes = slices.DeleteFunc(report.Nodes, func(cost *NodeCost) bool { return cost.Visits == 0 && cost.Waiting == 0 })
	report.Seconds = end.Sub(run.StartedAt).Seconds()
	report.Working = whole.Working
	report.Waiting = whole.Waiting
	return report, err
}

// add takes in an event of a node, and returns by how much it changes the steps that run and the requests that are open.
func (r *Report) add(cost *NodeCost, event flow.Event) (running, asked int) {
	switch p := event.Data.(type) {
	case flow.NodeStarted:
		cost.Visits, cost.visit = cost.Visits+1, &PathStep{Node: cost.Node, Visit: p.Visit}
		r.Path = append(r.Path, cost.visit)
	case flow.NodeFinished:
		cost.visit.Outcome = p.Outcome
		cost.visit.Reason = p.Reason
		cost.visit.Fallback = p.Fallback
	case flow.LoopTaken:
		cost.visit.LoopsTo = p.To
	case flow.Charged:
		if !p.Relayed {
			cost.spent = cost.spent.Plus(p.Spend)
		}
	case flow.StepStarted:
		// The time of a call is that of the steps in it.
		if cost.Attempts++; p.Child == "" {
			running = 1
		}
	case flow.StepEnded:
		if cost.Model = cmp.Or(p.Result.Model, cost.Model); p.Child == "" && cost.running > 0 {
			running = -1
		}
	case flow.StepInterrupted:
		running = -1
	case flow.RequestOpened:
		asked = 1
	case flow.RequestClosed:
		asked = -cost.asked
	}
	return running, asked
}

func (r *Run) stoppedAt() []string {
	return r.nodesWhere(func(n *Node) bool {
		switch n.Status {
		case flow.NodeFailed, flow.NodeRejected, flow.NodeCancelled:
			return r.Status.IsFinal() && r.Status != flow.Succeeded && !n.Optional
		case flow.NodeRunning, flow.NodeWaiting, flow.NodeInterrupted:
			return true
		default:
			return n.Kind == templates.KindEnd && n.Status == flow.NodeSucceeded
		}
	})
}
