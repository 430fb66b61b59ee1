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

// RunRewound carries over what belongs to no node.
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
	run.Lineage, run.Spent = p.Lineage, p.Lineage.Spent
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

// rewinding works out what a new run takes over from a moment of an earlier one.
type rewinding struct {
	// then is the earlier run at that moment, and now the same state under the new version and inputs.
	then, now *runView
	carried   map[*templates.Node]*NodeCarried
	// causes holds why a node's part in the run no longer stands, or "".
	causes map[*templates.Node]string
	// differs is set when the version or the inputs do.
	differs, inputsDiffer bool
}

// Rewind makes a run that starts where an earlier one stood. lineage is what that run and its own lineage have spent by now.
func Rewind(definition Definition, origin Origin, then *StateMachine, lineage LineageSpend, now time.Time) (*StateMachine, Output, error) {
	if then.run().Ending != nil {
		return nil, Output{}, Refusal("the run was ending by then; choose an earlier snapshot")
	}
	r := rewinding{
		then: &then.runView, now: &runView{Definition: definition, State: &State{Origin: origin, Run: then.State.Run, Nodes: then.State.Nodes}},
		carried: map[*templates.Node]*NodeCarried{}, causes: map[*templates.Node]string{},
	}
	r.now.State.Origin.ID = then.State.Origin.ID // That the run has another id is no difference.
	r.inputsDiffer = expr.Text(origin.Inputs) != expr.Text(then.State.Origin.Inputs)
	r.differs = r.inputsDiffer || origin.Version.Digest != then.State.Origin.Version.Digest
	for _, old := range then.Workflow.Order {
		if s := then.node(old); definition.Workflow.Nodes[old.ID] == nil && (s.Unreviewed != "" || s.Judged && s.Phase != Settled) {
			return nil, Output{}, Refusal(fmt.Sprintf("the newer workflow has no node %s, whose changes had yet to be judged; choose another snapshot", old.ID))
		}
	}
	for _, n := range definition.Workflow.Order {
		if err := r.carry(n); err != nil {
			return nil, Output{}, err
		}
	}
	r.askAgain()
	m, begun := Begin(definition, origin, now)
	was := then.run()
	m.emit(nil, RunRewound{then.State.FirstRun(), was.BaseTree, was.FirstTree, was.Rebased, was.Unjudged || r.judgesOtherwise(), lineage}, fmt.Sprintf("from %s %s in run %s", origin.From.When, origin.From.Node, origin.From.Run))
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

// TooLate refuses a rewind that has to start before a node.
type TooLate struct{ Why, Node string }

// Error implements error.
func (e TooLate) Error() string { return e.Why + "; choose a snapshot from before " + e.Node }

// Unwrap makes it a Refusal.
func (e TooLate) Unwrap() error { return Refusal(e.Error()) }

// checkMergeCanPass refuses a new run whose merge would be denied, since the rewind has made a check stale that does not run again.
func (m *StateMachine) checkMergeCanPass(then *StateMachine) error {
	isMerge := func(n *templates.Node) bool { return n.Kind == templates.KindMerge }
	isUnmet := func(step PastStep) bool { return !step.IsBuild && !step.Optional && step.Finding == Stale }
	for _, n := range m.inRunningOrder(setOf(m.nodes.mayCheck)) {
		old := then.Workflow.Nodes[n.ID]
		if old == nil || m.node(n).Phase == Pending || !slices.ContainsFunc(m.evidence().stepsAt(n), isUnmet) || slices.ContainsFunc(then.evidence().stepsAt(old), isUnmet) {
			continue
		}
		for _, later := range templates.Following(n) {
			// A merge with a condition may be meant to be left out.
			if later != n && later.If == nil && m.node(later).Phase == Pending && later.IsOrCalls(isMerge) {
				return TooLate{fmt.Sprintf("the check %s passed with other inputs or another command, so %s would be denied", n.ID, later.ID), n.ID}
			}
		}
	}
	return nil
}

// judgesOtherwise reports whether the run has a change that was judged under other rules than those which now hold.
func (r *rewinding) judgesOtherwise() bool {
	rules := r.now.Policies
	return r.then.tree() != r.then.run().BaseTree && (!rules.JudgesAfterLike(r.then.Policies) || r.inputsDiffer && rules.HasAfterRules() && rules.Reads("inputs"))
}

func (r *rewinding) carry(n *templates.Node) error {
	s := r.then.State.Node(n.ID)
	carried := &NodeCarried{State: *s}
	r.carried[n] = carried
	kept := &carried.State
	kept.Inherited = s.Spent
	kept.ActedAt = 0
	kept.Request = nil
	kept.Grant = nil
	kept.Lock = ""
	kept.Tasks = nil
	kept.tally = tally{}
	for _, task := range s.Tasks {
		copied := *task
		// The new run does not know when the files were edited by hand, so a build from before then is marked.
		if task.Result != nil && hasBuiltFromSource(n, task) && r.then.builds().predatesHandEdit(task) {
			result := *task.Result
			result.IsStale, copied.Result = true, &result
		}
		if copied.From == "" {
			copied.From = r.then.State.Origin.ID
		}
		if copied.Status != TaskDone || copied.Child != nil && copied.Result.Outcome != templates.Success && s.Phase != Settled {
			copied = Task{Status: TaskDue, Action: task.Action}
		}
		carried.Tasks = append(carried.Tasks, copied)
	}
	isDone := n.Kind.HasAttempts() && s.Phase != Pending && !slices.ContainsFunc(carried.Tasks, func(task Task) bool { return task.Status != TaskDone })
	hasWorked := isDone && s.Ended != NodeSkipped && s.Ended != NodeNotReached
	hasCalled := s.Phase != Pending && s.Ended != NodeSkipped && s.Ended != NodeNotReached &&
		slices.ContainsFunc(carried.Tasks, func(task Task) bool { return task.Child != nil })
	cause := r.cause(n)
	switch {
	case cause != "" && (hasWorked || hasCalled || s.Unreviewed != "" || s.Phase != Settled && s.Judged && s.Acting && s.Before != r.then.tree()):
		return Refusal(fmt.Sprintf("%s had run by then, and %s; choose an earlier snapshot", n.ID, cause))
	case cause != "":
		kept.reopen(false)
	case s.Phase == Settled || s.Phase == Pending:
	case hasWorked:
		// The rules after it, and its transitions, are gone through again.
		kept.Phase = Active
		kept.Changed = false
		kept.EndedAt = cmp.Or(s.EndedAt, r.then.run().UpdatedAt)
	default:
		kept.Visits--
		kept.reopen(true)
		kept.Resumed = true
	}
	kept.CarriedVisits = kept.Visits
	// A call that a loop has reset still holds what its last visit proved.
	if kept.Phase == Pending && (cause != "" || n.Called != nil && r.callsOtherwise(n) != "") {
		for i, task := range carried.Tasks {
			if task.Child != nil {
				carried.Tasks[i].Child, kept.Resumed = task.Child.outdated(), false
			}
		}
	}
	isEvidence := n.Kind.Verifies() || slices.ContainsFunc(s.Tasks, func(task *Task) bool { return task.Result.isOfABuild() || hasBuiltFromSource(n, task) })
	if isEvidence && kept.Last != nil && !r.runsTheSame(n) {
		last := *kept.Last
		last.IsStale, kept.Last = true, &last
		for i, task := range carried.Tasks {
			if task.Result != nil {
				result := *task.Result
				result.IsStale, carried.Tasks[i].Result = true, &result
			}
		}
	}
	return nil
}

// reopen makes a node pending. What its attempts changed is still to be judged.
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

// cause says why the run would not have come to a node, or gone on from it, as it did.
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

// readsTheMoment reports whether an expression reads the change or the budget. Those of then are not at hand, so it cannot be worked out again.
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

// askAgain reopens each approval that lets through a node which is yet to run. With another version
// or other inputs, that is every approval before such a node, since none was given for those.
func (r *rewinding) askAgain() {
	isOpen := func(n *templates.Node) bool { return r.carried[n].State.Phase == Pending }
	var approvals []*templates.Node
	for _, n := range r.now.Workflow.Order {
		if onlyAsks(n) && r.hasPassed(n) &&
			(slices.ContainsFunc(n.After, func(edge templates.Edge) bool { return isOpen(edge.To) }) || r.differs && slices.ContainsFunc(templates.Following(n), isOpen)) {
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
			kept := &r.carried[n].State
			if !isOpen(n) || n == approval {
				continue
			}
			if slices.ContainsFunc(n.Before, func(edge templates.Edge) bool { return within[edge.From] && !isOpen(edge.From) }) {
				kept.AwaitedApprovals = append(slices.Clip(kept.AwaitedApprovals), approval.ID)
			} else {
				kept.Restarted = false
			}
		}
	}
}

// hasPassed also knows a call whose snapshot was taken just as it ended.
func (r *rewinding) hasPassed(n *templates.Node) bool {
	s := &r.carried[n].State
	return s.Ended == NodeSucceeded || s.Phase == Active && !slices.ContainsFunc(r.carried[n].Tasks, func(task Task) bool { return task.Result.Outcome != templates.Success })
}
