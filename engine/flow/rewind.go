package flow

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"sluice/expr"
	"sluice/templates"
)

// RunRewound gives a new run the run-wide state of the run that was rewound.
type RunRewound struct {
	First     string       `json:"first"`
	BaseTree  string       `json:"base_tree"`
	FirstTree string       `json:"first_tree,omitempty"`
	Rebased   string       `json:"rebased,omitempty"`
	Unjudged  bool         `json:"unjudged,omitempty"`
	Lineage   LineageSpend `json:"kin,omitzero"`
}

func (p RunRewound) apply(s *State, _ *Node, _ *Event) {
	run := &s.Run
	run.First = p.First
	run.BaseTree = p.BaseTree
	run.FirstTree = p.FirstTree
	run.Rebased = p.Rebased
	run.Unjudged = p.Unjudged
	run.Lineage = p.Lineage
	run.Spent = p.Lineage.Spent
}

// NodeCarried gives a node the state that it had in the run that was rewound.
type NodeCarried struct {
	State Node   `json:"state"`
	Tasks []Task `json:"tasks,omitempty"`
}

func (p NodeCarried) apply(_ *State, n *Node, _ *Event) {
	*n = p.State
	n.Rounds = maps.Clone(p.State.Rounds)
	tasks := make([]*Task, len(p.Tasks))
	for i, task := range p.Tasks {
		tasks[i] = &task
	}
	n.Restore(tasks)
}

// rewinding works out what a new run takes over from a snapshot of an earlier run.
type rewinding struct {
	// then is the earlier run at the snapshot. now is the same state under the new version and inputs.
	then, now *runView
	carried   map[*templates.Node]*NodeCarried
	// causes caches the results of the method cause.
	causes map[*templates.Node]string
	// differs is set when the version or the inputs differ from those of the earlier run.
	differs      bool
	inputsDiffer bool
}

func newRewinding(definition Definition, origin Origin, then *StateMachine) *rewinding {
	earlier := &then.State.Origin
	state := &State{Origin: origin, Run: then.State.Run, Nodes: then.State.Nodes}
	state.Origin.ID = earlier.ID // The new run's id must not count as a difference.
	inputsDiffer := expr.Text(origin.Inputs) != expr.Text(earlier.Inputs)
	return &rewinding{
		then:         &then.runView,
		now:          &runView{Definition: definition, State: state},
		carried:      map[*templates.Node]*NodeCarried{},
		causes:       map[*templates.Node]string{},
		differs:      inputsDiffer || origin.Version.Digest != earlier.Version.Digest,
		inputsDiffer: inputsDiffer,
	}
}

// Rewind makes a run that starts where an earlier run stood at a snapshot.
// lineage is what the earlier run, and the runs linked to it by rewinds, have spent by now.
func Rewind(definition Definition, origin Origin, then *StateMachine, lineage LineageSpend, now time.Time) (*StateMachine, Output, error) {
	was := then.run()
	if was.Ending != nil {
		return nil, Output{}, Refusal("the run was ending by then; choose an earlier snapshot")
	}
	r := newRewinding(definition, origin, then)
	if err := r.checkRemovedNodes(); err != nil {
		return nil, Output{}, err
	}
	for _, n := range definition.Workflow.Order {
		if err := r.carry(n); err != nil {
			return nil, Output{}, err
		}
	}
	r.askAgain()

	m, begun := Begin(definition, origin, now)
	rewound := RunRewound{
		First:     then.State.FirstRun(),
		BaseTree:  was.BaseTree,
		FirstTree: was.FirstTree,
		Rebased:   was.Rebased,
		Unjudged:  was.Unjudged || r.judgesOtherwise(),
		Lineage:   lineage,
	}
	m.emit(nil, rewound, fmt.Sprintf("from %s %s in run %s", origin.From.When, origin.From.Node, origin.From.Run))
	for _, n := range definition.Workflow.Order {
		if carried := r.carried[n]; then.State.Nodes[n.ID] != nil || carried.State.AwaitedApprovals != nil {
			m.emit(n, *carried, "")
		}
	}
	if err := m.checkMergeCanPass(then); err != nil {
		return nil, Output{}, err
	}
	return m, Output{Events: append(begun.Events, m.flush().Events...)}, nil
}

// checkRemovedNodes refuses a newer workflow that lacks a node whose changes the policies had yet to judge.
func (r *rewinding) checkRemovedNodes() error {
	for _, old := range r.then.Workflow.Order {
		s := r.then.node(old)
		awaitsJudgement := s.Unreviewed != "" || s.Judged && s.Phase != Settled
		if awaitsJudgement && r.now.Workflow.Nodes[old.ID] == nil {
			const format = "the newer workflow has no node %s, whose changes had yet to be judged; choose another snapshot"
			return Refusal(fmt.Sprintf(format, old.ID))
		}
	}
	return nil
}

// TooLate refuses a rewind, and names the node before which the snapshot would have to be.
type TooLate struct{ Why, Node string }

// Error implements error.
func (e TooLate) Error() string { return e.Why + "; choose a snapshot from before " + e.Node }

// Unwrap makes it a Refusal.
func (e TooLate) Unwrap() error { return Refusal(e.Error()) }

// checkMergeCanPass refuses a new run whose merge is sure to be denied, because the rewind made a check stale that will not run again.
func (m *StateMachine) checkMergeCanPass(then *StateMachine) error {
	isMerge := func(n *templates.Node) bool { return n.Kind == templates.KindMerge }
	hasStaleCheck := func(run *StateMachine, n *templates.Node) bool {
		return slices.ContainsFunc(run.evidence().stepsAt(n), func(step PastStep) bool {
			return !step.IsBuild && !step.Optional && step.Finding == Stale
		})
	}
	for _, n := range m.inRunningOrder(setOf(m.nodes.mayCheck)) {
		old := then.Workflow.Nodes[n.ID]
		if old == nil || m.node(n).Phase == Pending || !hasStaleCheck(m, n) || hasStaleCheck(then, old) {
			continue
		}
		for _, later := range templates.Following(n) {
			// A merge with a condition may be meant to be left out.
			if later != n && later.If == nil && m.node(later).Phase == Pending && later.IsOrCalls(isMerge) {
				why := fmt.Sprintf("the check %s passed with other inputs or another command, so %s would be denied", n.ID, later.ID)
				return TooLate{Why: why, Node: n.ID}
			}
		}
	}
	return nil
}

// judgesOtherwise reports whether the run has changed files that the new run's rules might judge differently.
func (r *rewinding) judgesOtherwise() bool {
	if r.then.tree() == r.then.run().BaseTree {
		return false
	}
	rules := r.now.Policies
	if !rules.JudgesAfterLike(r.then.Policies) {
		return true
	}
	return r.inputsDiffer && rules.HasAfterRules() && rules.Reads("inputs")
}

// carry works out the state in which a node starts the new run. It refuses if the node has done work that no longer stands.
func (r *rewinding) carry(n *templates.Node) error {
	s := r.then.State.Node(n.ID)
	carried := copyNode(r.then, n, s)
	r.carried[n] = carried
	kept := &carried.State

	hasStarted := s.Phase != Pending && !s.wasPassedOver()
	hasOpenTask := slices.ContainsFunc(carried.Tasks, func(task Task) bool { return task.Status != TaskDone })
	hasWorked := hasStarted && n.Kind.HasAttempts() && !hasOpenTask
	hasCalled := hasStarted && slices.ContainsFunc(carried.Tasks, func(task Task) bool { return task.Child != nil })
	hasUnjudgedChange := s.Unreviewed != "" || s.Phase != Settled && s.Judged && s.Acting && s.Before != r.then.tree()
	cause := r.cause(n)
	switch {
	case cause != "" && (hasWorked || hasCalled || hasUnjudgedChange):
		return Refusal(fmt.Sprintf("%s had run by then, and %s; choose an earlier snapshot", n.ID, cause))
	case cause != "":
		kept.reopen(false)
	case s.Phase == Settled || s.Phase == Pending:
		// The node stays as it was.
	case hasWorked:
		// Only the node's `after` rules and transitions were unfinished. The new run evaluates them again.
		kept.Phase = Active
		kept.Changed = false
		kept.EndedAt = cmp.Or(s.EndedAt, r.then.run().UpdatedAt)
	default:
		// The unfinished visit starts over, and does not count.
		kept.Visits--
		kept.reopen(true)
		kept.Resumed = true
	}
	kept.CarriedVisits = kept.Visits

	// A call that a loop has reset still holds the evidence of its last visit.
	if kept.Phase == Pending && (cause != "" || n.Called != nil && r.callsOtherwise(n) != "") {
		carried.outdateCalls()
	}
	hasBuilt := slices.ContainsFunc(s.Tasks, func(task *Task) bool { return task.Result.isOfABuild() || hasBuiltFromSource(n, task) })
	if (n.Kind.Verifies() || hasBuilt) && kept.Last != nil && !r.runsTheSame(n) {
		carried.markStale()
	}
	return nil
}

// copyNode copies a node's state, without what belongs to the earlier run alone. Unfinished tasks become due again.
func copyNode(then *runView, n *templates.Node, s *Node) *NodeCarried {
	carried := &NodeCarried{State: *s}
	kept := &carried.State
	kept.Inherited = s.Spent
	kept.ActedAt = 0
	kept.Request = nil
	kept.Grant = nil
	kept.Deployment = nil
	kept.Lock = ""
	kept.Queued = ""
	kept.Tasks = nil
	kept.tally = tally{}
	for _, task := range s.Tasks {
		copied := *task
		// The new run does not know when the files were edited by hand, so a build from before the edit is marked now.
		if task.Result != nil && hasBuiltFromSource(n, task) && then.builds().predatesHandEdit(task) {
			copied.Result = staleCopy(task.Result)
		}
		if copied.From == "" {
			copied.From = then.State.Origin.ID
		}
		isFailedCall := task.Status == TaskDone && task.Child != nil && task.Result.Outcome != templates.Success
		if task.Status != TaskDone || isFailedCall && s.Phase != Settled {
			copied = Task{Status: TaskDue, Action: task.Action}
		}
		carried.Tasks = append(carried.Tasks, copied)
	}
	return carried
}

// outdateCalls marks the runs that the node has called as outdated, so that the new run does not resume them.
func (p *NodeCarried) outdateCalls() {
	for i, task := range p.Tasks {
		if task.Child != nil {
			p.Tasks[i].Child = task.Child.outdated()
			p.State.Resumed = false
		}
	}
}

// markStale marks all the results of the node as stale.
func (p *NodeCarried) markStale() {
	p.State.Last = staleCopy(p.State.Last)
	for i, task := range p.Tasks {
		if task.Result != nil {
			p.Tasks[i].Result = staleCopy(task.Result)
		}
	}
}

// staleCopy returns a stale copy of a result. The original still belongs to the earlier run.
func staleCopy(result *Result) *Result {
	stale := *result
	stale.IsStale = true
	return &stale
}

// reopen makes a node pending again. The policies have yet to judge what its attempts changed.
func (n *Node) reopen(restarted bool) {
	if n.Judged && n.Acting && n.Phase != Settled {
		n.Unreviewed = n.Before
	}
	n.Phase = Pending
	n.Ended = ""
	n.Why = ""
	n.Route = Route{}
	n.Visit = Visit{}
	n.Restarted = restarted
}

// cause says why the new run would not have reached a node, or left it, as the earlier run did. It returns "" if it would have.
func (r *rewinding) cause(n *templates.Node) (cause string) {
	if cause, known := r.causes[n]; known {
		return cause
	}
	defer func() { r.causes[n] = cause }()
	for _, edge := range n.Before {
		if cause := r.cause(edge.From); cause != "" {
			return cause
		}
	}
	switch old := r.then.Workflow.Nodes[n.ID]; {
	case old == nil:
		return "the newer workflow has " + n.ID + " before it"
	case shapeOf(old) != shapeOf(n):
		return "the newer workflow changes the kind, needs, condition or transitions of " + n.ID
	case r.then.State.Node(n.ID).Phase != Pending && !r.decidesTheSame(n):
		return "a condition of " + n.ID + " comes out otherwise with these inputs"
	case n.Called != nil && r.then.node(old).Phase != Pending && r.then.node(old).Acting:
		return r.callsOtherwise(n)
	default:
		return ""
	}
}

func shapeOf(n *templates.Node) string {
	shape := []any{n.Kind, n.If.String(), n.Optional, n.Always}
	for _, edge := range n.Before {
		shape = append(shape, edge.From.ID, edge.Needed)
	}
	for _, t := range n.Transitions {
		shape = append(shape, t.On, t.When.String(), t.To, t.IsLoop())
	}
	return fmt.Sprint(shape...)
}

func (r *rewinding) decidesTheSame(n *templates.Node) bool {
	conditions := []*templates.Condition{n.If}
	for _, t := range n.Transitions {
		conditions = append(conditions, t.When)
	}
	return !slices.ContainsFunc(conditions, func(condition *templates.Condition) bool {
		if condition == nil {
			return false
		}
		env := r.now.exprs().env(condition.Program)
		if s := r.now.node(n); len(s.Tasks) > 0 && s.Tasks[0].Result != nil {
			result := visitResult(n, s, r.now.tree())
			bindResult(env, &result, OutputsOf(n, &result))
		} else if s.Last != nil {
			bindResult(env, s.Last, OutputsOf(n, s.Last))
		}
		is, saw := fmt.Sprint(condition.Holds(env)), expr.Text(condition.Saw(env))
		env["inputs"] = map[string]any(r.then.State.Origin.Inputs)
		unknown := readsTheMoment(condition.Program)
		return is != fmt.Sprint(condition.Holds(env)) || unknown && saw != expr.Text(condition.Saw(env))
	})
}

// readsTheMoment reports whether an expression reads the change or the budget.
// Their values at the snapshot are not kept, so such an expression cannot be evaluated again.
func readsTheMoment(program *expr.Program) bool {
	return slices.ContainsFunc(program.Reads, func(read expr.Read) bool { return read.Path[0] == "change" || read.Path[0] == "budget" })
}

// runsTheSame reports whether a check or a build would run as it did, so that its result still stands.
func (r *rewinding) runsTheSame(n *templates.Node) bool {
	old := r.then.Workflow.Nodes[n.ID]
	// Every input is in its environment, where any script that it starts may read it.
	if old == nil || old.Kind != n.Kind || r.inputsDiffer {
		return false
	}
	was, wasErr := r.then.exprs().resolve(old)
	is, isErr := r.now.exprs().resolve(n)
	return wasErr == nil && isErr == nil && Describe(n, is) == Describe(old, was) && slices.Equal(n.Report, old.Report)
}

// askAgain reopens each approval that directly precedes a node which is yet to run. If the version or the inputs differ,
// it reopens every approval anywhere before such a node, because nobody has approved that version with those inputs.
func (r *rewinding) askAgain() {
	isOpen := func(n *templates.Node) bool { return r.carried[n].State.Phase == Pending }
	var approvals []*templates.Node
	for _, n := range r.now.Workflow.Order {
		if !onlyAsks(n) || !r.hasPassed(n) {
			continue
		}
		isNextOpen := slices.ContainsFunc(n.After, func(edge templates.Edge) bool { return isOpen(edge.To) })
		if isNextOpen || r.differs && slices.ContainsFunc(templates.Following(n), isOpen) {
			approvals = append(approvals, n)
		}
	}
	for _, approval := range approvals {
		r.carried[approval].State.reopen(true)
	}
	for _, approval := range approvals {
		later := templates.Following(approval)
		within := setOf(later)
		for _, n := range later {
			if !isOpen(n) || n == approval {
				continue
			}
			kept := &r.carried[n].State
			// With a finished node between them, the edges alone would not make n wait for the approval.
			if slices.ContainsFunc(n.Before, func(edge templates.Edge) bool { return within[edge.From] && !isOpen(edge.From) }) {
				kept.AwaitedApprovals = append(slices.Clip(kept.AwaitedApprovals), approval.ID)
			} else {
				kept.Restarted = false
			}
		}
	}
}

// hasPassed reports whether a node has succeeded. A call also counts if the snapshot was taken just as it ended in success.
func (r *rewinding) hasPassed(n *templates.Node) bool {
	carried := r.carried[n]
	if carried.State.Ended == NodeSucceeded {
		return true
	}
	hasFailed := func(task Task) bool { return task.Result.Outcome != templates.Success }
	return carried.State.Phase == Active && !slices.ContainsFunc(carried.Tasks, hasFailed)
}
