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

// count adds the time up to a moment to what was going on until then. It then changes the numbers of running steps and open requests.
func (c *NodeCost) count(until time.Time, running, asked int) {
	passed := max(0, until.Sub(c.counted).Seconds())
	if c.running > 0 {
		c.Working += passed
	} else if c.asked > 0 {
		c.Waiting += passed
	}
	if until.After(c.counted) {
		c.counted = until
	}
	c.running = max(0, c.running+running)
	c.asked = max(0, c.asked+asked)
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

var reportEvents = []string{
	"run_started", "run_rewound", "node_started", "node_finished", "loop_taken",
	"step_started", "step_ended", "step_interrupted", "charged", "request_opened", "request_closed",
}

// reporter builds a report from the events of a run, and of the runs that it called.
type reporter struct {
	service *Service
	report  *Report
	plans   plans
	// whole counts the time of the run, and nodes that of each node, by its path.
	whole NodeCost
	nodes map[string]*NodeCost
}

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
		Run:       id,
		Workflow:  run.Workflow,
		Status:    run.Status,
		Summary:   run.Summary,
		StoppedAt: run.stoppedAt(),
		Path:      []*PathStep{},
		Nodes:     []*NodeCost{},
		Usage:     run.Usage,
		Budgets:   append([]BudgetStatus{}, run.Budgets...),
	}
	r := &reporter{service: svc, report: report, plans: plans{service: svc}, nodes: map[string]*NodeCost{}}
	if err := watcher.Read(ctx, func(event flow.Event) error { return r.add(ctx, watcher.Path(event), event) }); err != nil {
		return nil, err
	}
	r.finish(run.StartedAt, cmp.Or(run.EndedAt, svc.Now()))
	return report, nil
}

// add takes in an event of the node at a path.
func (r *reporter) add(ctx context.Context, path string, event flow.Event) error {
	switch data := event.Data.(type) {
	case flow.RunRewound:
		r.report.Inherited = usageIfAny(data.Lineage.Spent)
	case flow.Charged:
		if data.Lineage != nil {
			r.report.Inherited = usageIfAny(data.Lineage.Spent)
		}
	case flow.StepEnded:
		r.report.Receipts = withReceipt(r.report.Receipts, event.Run, path, data.Step, &data.Result)
	}
	if err := r.plans.add(ctx, path, event); err != nil || event.Node == "" {
		return err
	}
	cost := r.nodes[path]
	if cost == nil {
		cost = &NodeCost{Node: path, visit: &PathStep{}}
		r.nodes[path] = cost
		r.report.Nodes = append(r.report.Nodes, cost)
	}
	running, asked := r.report.add(cost, event)
	if running != 0 || asked != 0 {
		at := r.service.whenItHappened(event)
		cost.count(at, running, asked)
		r.whole.count(at, running, asked)
	}
	return nil
}

func (r *reporter) finish(start, end time.Time) {
	report := r.report
	for _, cost := range report.Nodes {
		cost.count(end, 0, 0)
		cost.Usage = usageIfAny(cost.spent)
	}
	// A node that a rewind carried over has events, but did nothing in this run.
	report.Nodes = slices.DeleteFunc(report.Nodes, func(cost *NodeCost) bool { return cost.Visits == 0 && cost.Waiting == 0 })
	r.whole.count(end, 0, 0)
	report.Seconds = end.Sub(start).Seconds()
	report.Working = r.whole.Working
	report.Waiting = r.whole.Waiting
	report.Plans = r.plans.all
}

// add takes in an event of a node. It returns by how much the event changes the numbers of running steps and of open requests.
func (r *Report) add(cost *NodeCost, event flow.Event) (running, asked int) {
	switch data := event.Data.(type) {
	case flow.NodeStarted:
		cost.Visits++
		cost.visit = &PathStep{Node: cost.Node, Visit: data.Visit}
		r.Path = append(r.Path, cost.visit)
	case flow.NodeFinished:
		cost.visit.Outcome = data.Outcome
		cost.visit.Reason = data.Reason
		cost.visit.Fallback = data.Fallback
	case flow.LoopTaken:
		cost.visit.LoopsTo = data.To
	case flow.Charged:
		if !data.Relayed {
			cost.spent = cost.spent.Plus(data.Spend)
		}
	case flow.StepStarted:
		cost.Attempts++
		// A call takes no time itself: its time is that of the steps in it.
		if data.Child == "" {
			running = 1
		}
	case flow.StepEnded:
		cost.Model = cmp.Or(data.Result.Model, cost.Model)
		if data.Child == "" && cost.running > 0 {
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

// stoppedAt lists the nodes that the run is at, or that made it end.
func (r *Run) stoppedAt() []string {
	hasFailed := r.Status.IsFinal() && r.Status != flow.Succeeded
	return r.nodesWhere(func(n *Node) bool {
		switch n.Status {
		case flow.NodeFailed, flow.NodeRejected, flow.NodeCancelled:
			return hasFailed && !n.Optional
		case flow.NodeRunning, flow.NodeWaiting, flow.NodeInterrupted:
			return true
		case flow.NodeSucceeded:
			return n.Kind == templates.KindEnd
		case flow.NodePending, flow.NodeSkipped, flow.NodeNotReached:
		}
		return false
	})
}
