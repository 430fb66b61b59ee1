package flow

import (
	"time"

	"sluice/expr"
)

// RunStatus is the state of a run as people see it.
type RunStatus string

// The statuses of a run.
const (
	Queued          RunStatus = "queued"
	Running         RunStatus = "running"
	Retrying        RunStatus = "retrying"
	Paused          RunStatus = "paused"
	WaitingApproval RunStatus = "waiting_approval"
	NeedsHuman      RunStatus = "needs_human"
	Succeeded       RunStatus = "succeeded"
	Failed          RunStatus = "failed"
	Rejected        RunStatus = "rejected"
	Cancelled       RunStatus = "cancelled"
)

// Choices lists every status.
func (RunStatus) Choices() []string {
	return []string{
		"queued", "running", "retrying", "paused", "waiting_approval", "needs_human",
		"succeeded", "failed", "rejected", "cancelled",
	}
}

// IsFinal reports whether the run has ended.
func (s RunStatus) IsFinal() bool {
	return s == Succeeded || s == Failed || s == Rejected || s == Cancelled
}

// WaitsForPerson reports whether it takes a person for the run to go on.
func (s RunStatus) WaitsForPerson() bool {
	return s == Paused || s == WaitingApproval || s == NeedsHuman
}

// NodeStatus is the state of a node as people see it.
type NodeStatus string

// The statuses of a node.
const (
	NodePending     NodeStatus = "pending"
	NodeRunning     NodeStatus = "running"
	NodeWaiting     NodeStatus = "waiting"
	NodeInterrupted NodeStatus = "interrupted"
	NodeSucceeded   NodeStatus = "succeeded"
	NodeFailed      NodeStatus = "failed"
	NodeRejected    NodeStatus = "rejected"
	NodeCancelled   NodeStatus = "cancelled"
	NodeSkipped     NodeStatus = "skipped"
	NodeNotReached  NodeStatus = "not_reached"
)

// State is all that is known about a run. Only events change it.
type State struct {
	Origin Origin `json:"origin"`
	Run    Run    `json:"run"`
	// Nodes leaves out those that nothing has happened to.
	Nodes map[string]*Node `json:"nodes"`
}

// Snapshot is the workspace at one moment.
type Snapshot struct {
	Tree   string `json:"tree,omitempty"`
	Commit string `json:"commit,omitempty"`
}

// Run is the part of the state that belongs to no node.
type Run struct {
	Seq       int       `json:"seq"`
	Status    RunStatus `json:"status"`
	StartedAt time.Time `json:"started_at"`
	UpdatedAt time.Time `json:"updated_at"`

	// Placed is set on a run that can move between machines, and has a workspace of its own.
	Placed Placed `json:"placed,omitzero"`

	// Queued says why the making of the workspace waits for capacity, while it does.
	Queued    string   `json:"queued,omitempty"`
	Preparing bool     `json:"preparing,omitempty"`
	Prepared  bool     `json:"prepared,omitempty"`
	BaseTree  string   `json:"base_tree,omitempty"`
	Snapshot  Snapshot `json:"snapshot,omitzero"`
	// FirstTree is the tree before any step.
	FirstTree string `json:"first_tree,omitempty"`
	// TreeSeq is the event that last changed the tree. It tells a tree that changed and changed back from one that stood still.
	TreeSeq int `json:"tree_seq,omitempty"`
	// HandEditSeq is the last such event that no step caused.
	HandEditSeq int `json:"hand_edit_seq,omitempty"`
	// BeforeHandEdits holds the trees that people have edited since a step last did.
	BeforeHandEdits []string `json:"before_hand_edits,omitempty"`
	// Rebased is the commit that a failed merge brought into the workspace, whose tree is BaseTree since.
	Rebased string `json:"rebased,omitempty"`
	// AgentRan is set once an agent has started, here or in a called workflow.
	AgentRan bool `json:"agent_ran,omitempty"`

	// Spent takes in the workflows that the run called, and its Kin. Raised holds what had been spent when a person raised a budget.
	Spent   Spend            `json:"spent,omitzero"`
	Raised  map[string]Spend `json:"raised,omitempty"`
	Lineage LineageSpend     `json:"kin,omitzero"`
	// First is the run that a chain of rewinds began with. Unjudged is set when its change was made under other rules.
	First    string `json:"first,omitempty"`
	Unjudged bool   `json:"unjudged,omitempty"`

	// Paused is set by a person, Interrupted by the loss of the driver. Either keeps nodes from starting.
	Paused      bool    `json:"paused,omitempty"`
	Interrupted bool    `json:"interrupted,omitempty"`
	Ending      *Ending `json:"ending,omitempty"`
	// Restored is set while the pause is that of a restore from a backup.
	Restored bool `json:"restored,omitempty"`

	Reason  string      `json:"reason,omitempty"`
	Outputs expr.Values `json:"outputs,omitempty"`
}

// Force says how hard an ending presses on what is under way.
type Force int

// The degrees of force.
const (
	// AwaitSteps lets started steps finish, as an end node does.
	AwaitSteps Force = iota
	// StopIdempotent stops what can safely be stopped, as a loop does.
	StopIdempotent
	// StopSteps stops every step but those of always nodes.
	StopSteps
	// StopEverything spares no node.
	StopEverything
)

// Ending is the decision to end a run, which holds while its last steps finish.
type Ending struct {
	Status RunStatus `json:"status"`
	Reason string    `json:"reason,omitempty"`
	Force  Force     `json:"force,omitempty"`
	// Fault marks an ending that the workspace caused, not the workflow. It can be resumed from.
	Fault bool `json:"fault,omitempty"`
	// ByCaller marks the cancelling of a called workflow by its caller, which can also resume it.
	ByCaller bool `json:"by_caller,omitempty"`
}

// Phase is where a node stands in its visit.
type Phase string

// The phases, in order. Most visits go from Active straight to Settled.
const (
	Pending    Phase = ""
	Active     Phase = "active"
	Inspecting Phase = "inspecting"
	Reviewing  Phase = "reviewing"
	Restoring  Phase = "restoring"
	Routing    Phase = "routing"
	Settled    Phase = "settled"
)

// Node is the state of one node.
type Node struct {
	Phase Phase `json:"phase,omitempty"`
	// Ended, Why and Way are set once the node is settled.
	Ended NodeStatus `json:"ended,omitempty"`
	Why   string     `json:"why,omitempty"`
	Route Route      `json:"way,omitzero"`

	// CarriedVisits counts those of its visits that were made in the run that this one was rewound from.
	CarriedVisits int `json:"carried_visits,omitempty"`
	// Visits counts the visits begun, and Finished those that came to an outcome.
	Visits   int     `json:"visits,omitempty"`
	Finished int     `json:"finished,omitempty"`
	Last     *Result `json:"last,omitempty"`
	// Rounds counts how often each loop was taken, by transition.
	Rounds map[int]int `json:"rounds,omitempty"`

	// Restarted is set on the target of a loop or a resume, which starts without being chosen again.
	Restarted bool `json:"restarted,omitempty"`
	// Resumed keeps the items that succeeded in the failed visit before.
	Resumed bool `json:"resumed,omitempty"`
	// Comment is what a person said when sending the node back.
	Comment string `json:"comment,omitempty"`
	// Feedback is the node whose loop restarted an agent.
	Feedback *LoopFeedback `json:"sender,omitempty"`
	// LastRound sums up the files and the result with which the node last took a loop.
	LastRound string `json:"last_round,omitempty"`
	// FirstTree is the tree that the first visit started on. It is noted when the node is first reset.
	FirstTree string `json:"first_tree,omitempty"`
	// HasLeftFiles is set once an attempt has left files outside the tree, and HasLeftOutput if those were more than caches.
	HasLeftFiles  bool `json:"has_left_files,omitempty"`
	HasLeftOutput bool `json:"has_left_output,omitempty"`
	// Dropped is that of the latest attempt, in whichever visit.
	Dropped []string `json:"dropped,omitempty"`
	// EarlierTransitions lists the transitions, numbered from 1, that earlier visits took.
	EarlierTransitions []int `json:"took,omitempty"`
	// AwaitedApprovals lists the approvals that a rewind or a resume asks for again, and that the node's needs would not wait for.
	AwaitedApprovals []string `json:"awaits,omitempty"`
	// FixedOutputs holds the values of an approval that a promotion or a rollback cannot change, since earlier steps have used them.
	FixedOutputs expr.Values `json:"fixed_outputs,omitempty"`
	// Callback is the latest address of a wait for a callback.
	Callback *Callback `json:"callback,omitempty"`
	// Endorsed is the last tree that was reviewed or approved at this node.
	Endorsed *Endorsement `json:"endorsed,omitempty"`
	// Inherited is the part of Spent from before the snapshot that the run was rewound to.
	Spent     Spend `json:"spent,omitzero"`
	Inherited Spend `json:"inherited,omitzero"`
	// Unreviewed is the tree from before changes that nobody approved and that could not be undone.
	Unreviewed string `json:"unreviewed,omitempty"`
	// Deployment is that of the latest visit which made one.
	Deployment *Deployment `json:"deployment,omitempty"`
	// ActedAt is the event at which the node last started a step or finished. An approval from before then is spent.
	ActedAt int `json:"acted_at,omitempty"`

	Visit
	TaskCount int     `json:"task_count,omitempty"`
	Tasks     []*Task `json:"-"`
	tally     tally
}

// Visit is the part of a node's state that each visit starts afresh.
type Visit struct {
	StartedAt time.Time `json:"started_at,omitzero"`
	EndedAt   time.Time `json:"ended_at,omitzero"`
	// Judged is set when an after-rule could apply to the step.
	Judged bool `json:"judged,omitempty"`
	// Acting is set once an attempt has started, a wait has begun or an approval has been asked for.
	Acting bool      `json:"acting,omitempty"`
	Until  time.Time `json:"until,omitzero"`
	Lock   LockState `json:"lock,omitempty"`
	// Queued says why the next attempt waits for capacity, while it does.
	Queued string `json:"queued,omitempty"`
	// Before is the tree that the first attempt started on, and Changed says that the step under review left another.
	Before  string `json:"before,omitempty"`
	Changed bool   `json:"changed,omitempty"`

	Request *Request `json:"request,omitempty"`
	// Grant is the approval that the visit holds.
	Grant *Grant `json:"grant,omitempty"`
	// Approvers are those whom the rules before the step named.
	Approvers [][]string `json:"approvers,omitempty"`

	// Continues is the deployment of the failed visit before, if this visit keeps some of its steps.
	Continues string `json:"continues,omitempty"`

	// MayRebuild is set once a person has let a merge's next attempt repeat the builds that are not idempotent.
	MayRebuild bool `json:"may_rebuild,omitempty"`
	// MayLackData is set once a person has let the step go on with services that lack what earlier steps gave them.
	MayLackData bool `json:"may_lack_data,omitempty"`

	// Abort ends the visit early, whatever its attempts say.
	Abort *Abort `json:"cut,omitempty"`
	// Broken is set when no way on could be worked out. That fails the run, even for an optional node.
	Broken bool `json:"broken,omitempty"`
}

// AbortOutcome is what becomes of a visit that is cut short.
type AbortOutcome string

// The outcomes of an abort, from the weakest to the strongest. An abort gives way only to a stronger one.
const (
	notAborted     AbortOutcome = ""
	AbortFailure   AbortOutcome = "failure"
	AbortRejected  AbortOutcome = "rejected"
	AbortRedo      AbortOutcome = "redo"
	AbortReset     AbortOutcome = "reset"
	AbortCancelled AbortOutcome = "cancelled"
)

// Abort is the decision to end a visit early.
type Abort struct {
	Outcome AbortOutcome `json:"fate"`
	Reason  string       `json:"reason,omitempty"`
	Comment string       `json:"comment,omitempty"`
}

// Route is how a settled node lets the run go on. The zero Route is a dead end.
type Route struct {
	// Open lets the nodes that need this one start.
	Open bool `json:"open,omitempty"`
	// To lists the nodes that a transition chose, and Via numbers that transition from 1.
	To  []string `json:"to,omitempty"`
	Via int      `json:"via,omitempty"`
}

// LockState is a node's claim on its lock.
type LockState string

// The states of a claim.
const (
	LockWanted LockState = "wanted"
	LockHeld   LockState = "held"
)

// Node returns the state of a node. It must not be changed.
func (s *State) Node(id string) *Node {
	if n, ok := s.Nodes[id]; ok {
		return n
	}
	return &untouched
}

var untouched Node

// Restore attaches the stored tasks of a node, in order. Any beyond the node's count are from an earlier visit.
func (n *Node) Restore(tasks []*Task) {
	n.Tasks, n.tally = tasks[:min(n.TaskCount, len(tasks))], tally{}
	for _, task := range n.Tasks {
		n.tally.add(task, 1)
	}
}

// Status returns the state of the node as people see it.
func (n *Node) Status() NodeStatus {
	switch {
	case n.Phase == Pending:
		return NodePending
	case n.Phase == Settled:
		return n.Ended
	case n.tally.busy > 0 || n.tally.idleChildren > 0 || n.Phase == Inspecting || n.Phase == Restoring:
		return NodeRunning
	case n.tally.interrupted > 0:
		return NodeInterrupted
	default:
		return NodeWaiting
	}
}

// EarlierStatus returns how a step's last visit ended, if a loop or a resume has reset it since and the run has not come back to it.
// To show it as not reached would hide that it ran.
func (n *Node) EarlierStatus() (status NodeStatus, ranEarlier bool) {
	if n.Ended != NodeNotReached || n.Finished == 0 || n.Attempts() == 0 {
		return "", false
	}
	return statusOf(n.Last.Outcome), true
}

// Attempts returns how many attempts the latest visit has made; with a for_each, the most for any item.
func (n *Node) Attempts() (attempts int) {
	for _, task := range n.Tasks {
		attempts = max(attempts, task.Attempts)
	}
	return attempts
}

// tally counts tasks by what they are doing, so that no question about a node or a run needs a pass over them.
type tally struct {
	due, delayed, running, interrupted, done int
	// Each running task is also in one of these.
	busy, idleChildren, askingChildren, stuckChildren, pausedChildren int
}

func (t *tally) add(task *Task, count int) {
	switch task.Status {
	case TaskDue:
		t.due += count
	case TaskDelayed:
		t.delayed += count
	case TaskInterrupted:
		t.interrupted += count
	case TaskDone:
		t.done += count
	case TaskRunning:
		t.running += count
		switch child := task.Child; {
		case child == nil || !child.BusySince.IsZero():
			t.busy += count
		case child.Status == WaitingApproval:
			t.askingChildren += count
		case child.Status == NeedsHuman:
			t.stuckChildren += count
		case child.Status == Paused:
			t.pausedChildren += count
		default:
			t.idleChildren += count
		}
	}
}

func (t *tally) merge(other tally, sign int) {
	t.due += sign * other.due
	t.delayed += sign * other.delayed
	t.running += sign * other.running
	t.interrupted += sign * other.interrupted
	t.busy += sign * other.busy
	t.idleChildren += sign * other.idleChildren
	t.askingChildren += sign * other.askingChildren
	t.stuckChildren += sign * other.stuckChildren
	t.pausedChildren += sign * other.pausedChildren
}
