package flow

import (
	"encoding/json"
	"time"

	"sluice/expr"
	"sluice/templates"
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

// Version names the pinned files of a run.
type Version struct {
	Digest string `json:"digest"`
	// Commit is where the checkout stood, and Dirty says that the pinned files differed from it.
	Commit string `json:"commit"`
	Dirty  bool   `json:"dirty,omitempty"`
}

// Origin is what a run was started with. It never changes.
type Origin struct {
	ID       string      `json:"id"`
	Project  string      `json:"project"`
	Workflow string      `json:"workflow"`
	File     string      `json:"file"`
	Version  Version     `json:"version"`
	Inputs   expr.Values `json:"inputs"`
	Actor    string      `json:"actor"`
	Meta     string      `json:"meta,omitempty"`
	Key      string      `json:"key,omitempty"`
	Ref      string      `json:"ref,omitempty"`
	// BarsStarter is set when a calling node forbids that whoever started the run approves.
	BarsStarter bool `json:"bars_starter,omitempty"`
	// Mode is the mode of nodes that name none. No node's mode is looser than Floor.
	Mode  templates.Mode `json:"mode"`
	Floor templates.Mode `json:"floor,omitempty"`

	Workspace     Workspace `json:"workspace"`
	Commit        string    `json:"commit,omitempty"`
	Branch        string    `json:"branch,omitempty"`
	TrackedBranch string    `json:"tracked_branch,omitempty"`
	// Tag is the tag whose push started the run, or that its ref names. Branch is then "".
	Tag string `json:"tag,omitempty"`
	// Base is the commit that a push or a pull request is measured from.
	Base        string       `json:"base,omitempty"`
	Push        *Push        `json:"push,omitempty"`
	IgnoredEdit *IgnoredEdit `json:"ignored_edit,omitempty"`
	// ScheduledAt is the time of the tick that started the run.
	ScheduledAt time.Time `json:"scheduled_at,omitzero"`
	// NoReuse has every step with sources run, whatever earlier results there are.
	NoReuse bool `json:"no_reuse,omitempty"`
	// Draft is set when the workflow is a draft from the editor.
	Draft bool `json:"draft,omitempty"`
	// Served is set when the run was started for a registered project, whose host access then decides what its steps reach.
	Served bool `json:"served,omitempty"`
	// Untrusted is set when a server runs code from outside the tracked branch.
	Untrusted bool `json:"untrusted,omitempty"`
	// PullRequest is set when Commit is the merge result of one.
	PullRequest *PullRequest `json:"pull_request,omitempty"`
	// Item names the items of the for_each calls that lead to this run, outermost first.
	Item   string  `json:"item,omitempty"`
	Parent *Parent `json:"parent,omitempty"`
	// Group is set on the run of a group, and Consumes on a run whose every step gets the artifacts that its call consumes.
	Group    *Group       `json:"group,omitempty"`
	Consumes *ArtifactSet `json:"consumes,omitempty"`
	// Equipment is what a group or a plan takes over from the workflow around it. Any other called workflow has only its own.
	Equipment Equipment `json:"equipment,omitzero"`
	// AfterAgent is set when the workspace starts out with an agent's work in it.
	AfterAgent bool `json:"after_agent,omitempty"`
	// Fork is where Commit left the branch that the run merges into. The run's change is measured from there.
	Fork string `json:"fork,omitempty"`
	// From is set on a run that was rewound from another.
	From *Source `json:"from,omitempty"`
}

// Source is the moment of an earlier run that a run starts from.
type Source struct {
	Run      string `json:"run"`
	Snapshot string `json:"snapshot"`
	Node     string `json:"node"`
	When     string `json:"when"`
}

// Workspace says where a run works.
type Workspace struct {
	Kind templates.Workspace `json:"kind"`
	// Owner is the run that made it; a called workflow may share its caller's.
	Owner string `json:"owner"`
	// Base is the commit that a worktree starts at.
	Base string `json:"base,omitempty"`
	// Prefix is the project's folder within its repository.
	Prefix string `json:"prefix,omitempty"`
}

// Parent is the step that started a called workflow.
type Parent struct {
	Root string `json:"root"`
	Run  string `json:"run"`
	Node string `json:"node"`
	Item int    `json:"item"`
}

// Root returns the outermost run, whose driver drives this one too.
func (o *Origin) Root() string {
	if o.Parent != nil {
		return o.Parent.Root
	}
	return o.ID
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
	// Endorsed is the last tree that was reviewed or approved at this node.
	Endorsed *Endorsement `json:"endorsed,omitempty"`
	// Inherited is the part of Spent from before the snapshot that the run was rewound to.
	Spent     Spend `json:"spent,omitzero"`
	Inherited Spend `json:"inherited,omitzero"`
	// Unreviewed is the tree from before changes that nobody approved and that could not be undone.
	Unreviewed string `json:"unreviewed,omitempty"`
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

	// MayRebuild is set once a person has let a merge's next attempt repeat the builds that are not idempotent.
	MayRebuild bool `json:"may_rebuild,omitempty"`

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

// Result is how an attempt or a visit ended.
type Result struct {
	Outcome  templates.Outcome `json:"outcome,omitempty"`
	Reason   string            `json:"reason,omitempty"`
	ExitCode *int              `json:"exit_code,omitempty"`
	Outputs  expr.Values       `json:"outputs,omitempty"`
	// Items holds the outputs of each item of a for_each.
	Items    []expr.Values `json:"items,omitempty"`
	Log      string        `json:"log,omitempty"`
	Comment  string        `json:"comment,omitempty"`
	Attempts int           `json:"attempts,omitempty"`
	// Tree is what a check or an approval saw, or a build left. Unsteady says that the result is not about that tree after all.
	Tree    string `json:"tree,omitempty"`
	IsStale bool   `json:"unsteady,omitempty"`

	// OnOldBuild says that a check had artifacts or ignored files that were built from other files or inputs than its own.
	OnOldBuild bool `json:"on_old_build,omitempty"`
	// LeftFiles says that the step changed files outside the tree, and Edited that it changed the tree as well.
	LeftFiles bool `json:"left_files,omitempty"`
	// MayHaveBuilt says that a step which left no file is taken for a build all the same.
	MayHaveBuilt bool `json:"may_have_built,omitempty"`
	// LeftOnlyCaches says that all those files lie in cache paths, which are meant to be used with other trees too.
	LeftOnlyCaches bool `json:"left_only_caches,omitempty"`
	Edited         bool `json:"edited,omitempty"`

	Artifacts []Artifact `json:"artifacts,omitempty"`
	// KeptAt is when the copying of the artifacts began. Of two steps that keep one folder, the later has all that both wrote.
	KeptAt  time.Time `json:"kept_at,omitzero"`
	Tests   *Tests    `json:"tests,omitempty"`
	Receipt *Receipt  `json:"receipt,omitempty"`
	// FailedTests holds the first tests that failed. TestReport is the id under which the store has all the tests.
	FailedTests []TestResult `json:"failed_tests,omitempty"`
	TestReport  string       `json:"test_report,omitempty"`

	// ReusedFrom is the run whose result a step with sources took over. WhyRan says why such a step took none.
	ReusedFrom string `json:"reused_from,omitempty"`
	WhyRan     string `json:"why_ran,omitempty"`

	// Hosts lists what the step reached through the sandbox's proxy, and BlockedHosts what the proxy refused it.
	Hosts        []string `json:"hosts,omitempty"`
	BlockedHosts []string `json:"blocked_hosts,omitempty"`

	// Used holds the exact tools and images that the step ran with.
	Used Used `json:"used,omitzero"`

	Spend Spend  `json:"spend,omitzero"`
	Model string `json:"model,omitempty"`
	// FailureClass is why an agent gave no answer, and RetryAfter when its quota returns, if that is known.
	FailureClass FailureClass  `json:"trouble,omitempty"`
	RetryAfter   time.Duration `json:"retry_after,omitempty"`
	// Fallback is set when no agent ran, and the outputs are the node's fallback.
	Fallback bool `json:"fallback,omitempty"`
	// Dropped lists the files outside the tree that an agent had made or changed, and that were put back as they were.
	Dropped []string `json:"dropped,omitempty"`
	// Rebase is set when a failed merge has left the combined files in the workspace, to be put right.
	Rebase *Rebased `json:"rebase,omitempty"`
}

// WasKilled reports whether a signal ended the step's process.
func (r Result) WasKilled() bool {
	const signalled = 128
	return r.ExitCode != nil && *r.ExitCode > signalled
}

// FailureClass is a reason for failing that the machine treats in its own way.
type FailureClass string

// The troubles that it knows. An agent can report others.
const (
	FailureSignIn FailureClass = "sign_in"
	FailureQuota  FailureClass = "quota"
	FailureBudget FailureClass = "budget"
	// FailureBlocked is a merge's, when it takes a person to let the branch move.
	FailureBlocked FailureClass = "blocked"
	// FailureRebuild is a merge's, when it would have to repeat a build that is not idempotent.
	FailureRebuild FailureClass = "rebuild"
)

// Artifact is a file that was kept after a step.
type Artifact struct {
	Path   string `json:"path"`
	Size   int64  `json:"size"`
	SHA256 string `json:"sha256"`
	// Link is the target of a symbolic link. The kept file then holds that text.
	Link string `json:"link,omitempty"`
	// Masked says in words what is masked in the kept copy, if anything. Size and SHA256 are those of the file as the step made it.
	Masked string `json:"masked,omitempty"`
}

// Tests counts the cases in a check's reports.
type Tests struct {
	Total   int `json:"total"`
	Failed  int `json:"failed"`
	Skipped int `json:"skipped"`
}

// Action is what a node does, with every expression filled in. A script stays in the pinned workflow.
type Action struct {
	Args    []string          `json:"args,omitempty"`
	Env     map[string]string `json:"env,omitempty"`
	With    expr.Values       `json:"with,omitempty"`
	Message string            `json:"message,omitempty"`
	Prompt  string            `json:"prompt,omitempty"`
	Item    json.RawMessage   `json:"item,omitempty"`
	// Leg names a combination of a matrix. Item then holds its variables.
	Leg string `json:"leg,omitempty"`
	// Dir is the working directory, from the project's folder.
	Dir     string   `json:"dir,omitempty"`
	Sources []string `json:"sources,omitempty"`
	// Lock is set if the node's lock is an expression.
	Lock string `json:"lock,omitempty"`
	// Consumes is part of the action, so that an approval is for these very bytes.
	Consumes []Consumed `json:"consumes,omitempty"`
	// Outer holds the values that a group reads from around it, and PassedIn the artifacts that its nodes consume from there.
	Outer     expr.Values           `json:"outer,omitempty"`
	PassedIn  map[string][]Consumed `json:"passed_in,omitempty"`
	Equipment Equipment             `json:"equipment,omitzero"`
}

// TaskStatus is where a task stands.
type TaskStatus string

// The statuses of a task.
const (
	TaskDue         TaskStatus = "due"
	TaskDelayed     TaskStatus = "delayed"
	TaskRunning     TaskStatus = "running"
	TaskInterrupted TaskStatus = "interrupted"
	TaskDone        TaskStatus = "done"
)

// Task is the work of one visit, or of one item of a for_each, across its attempts.
type Task struct {
	Status TaskStatus `json:"status"`
	Action Action     `json:"action"`
	// Step numbers the latest attempt within the run: it is the number of the event that started it.
	Step     int `json:"step,omitempty"`
	Attempts int `json:"attempts,omitempty"`
	// Retries counts the attempts that retry granted; an interruption uses none.
	Retries int       `json:"retries,omitempty"`
	RetryAt time.Time `json:"retry_at,omitzero"`
	// Hold says what a delayed task waits for, if not a retry. Waits counts the tries that found the quota used up.
	Hold  string `json:"hold,omitempty"`
	Waits int    `json:"waits,omitempty"`
	// From is the earlier run that made the attempt, in one that was rewound.
	From   string  `json:"from,omitempty"`
	Result *Result `json:"result,omitempty"`
	Child  *Child  `json:"child,omitempty"`
}

// Child is the run of a called workflow.
type Child struct {
	ID     string    `json:"id"`
	Status RunStatus `json:"status,omitempty"`
	// Spent is the working time before BusySince, which is zero while the child only waits.
	Spent     time.Duration `json:"spent,omitempty"`
	BusySince time.Time     `json:"busy_since,omitzero"`
	TimedOut  bool          `json:"timed_out,omitempty"`
	Resumable bool          `json:"resumable,omitempty"`
	// Steps holds the checks and builds that it ended with, Endorsements its reviews, and Consents its latest approvals.
	Steps        []PastStep       `json:"proofs,omitempty"`
	Endorsements []Endorsement    `json:"endorsements,omitempty"`
	Approvals    []ApprovalRecord `json:"consents,omitempty"`
	// Artifacts holds what its steps kept, if they worked in the caller's workspace.
	Artifacts []ArtifactSet `json:"artifacts,omitempty"`
	// Consumable holds what its successful steps kept in any workspace, if a node may consume that.
	Consumable []Consumed `json:"consumable,omitempty"`
	Rollback   *Rollback  `json:"rollback,omitempty"`
	// ApprovedTree is the caller's tree, if an approval in it was granted on those files.
	ApprovedTree *string `json:"approved,omitempty"`
}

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
