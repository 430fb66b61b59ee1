package flow

import (
	"time"

	"sluice/expr"
	"sluice/policies"
	"sluice/templates"
)

// World is what the driver sees as it hands over a fact.
type World struct {
	Now time.Time
	// Snapshot is the workspace as it is now, and Change its difference from the run's base tree.
	Snapshot Snapshot
	Change   policies.Change
	// Pushed returns what the push that started the run changed. It is nil in any other run.
	Pushed func() policies.Change
	// Callers holds the runs that called this one, whose checks count as its own.
	Callers []*StateMachine
	// Ledger is what the project has spent in the current periods. It is read only for a metered run.
	Ledger Ledger
	// Lineage is given to a metered root run that can be rewound.
	Lineage *LineageSpend
	// Mask takes the secrets out of a text. Only the names of files need it, as steps mask all else.
	Mask func(string) string
	// CanSandbox reports whether steps in this workspace can be confined.
	CanSandbox func() bool
	// LacksNetworkLimit reports whether the sandbox is unable to hold a step to a list of hosts. It may be nil.
	LacksNetworkLimit func() bool
	// LacksHostAccess is set when every process of the run is sandboxed, because its project has no host access.
	LacksHostAccess bool
	// Reclaimed is set when the worktree of a run that had ended has been removed.
	Reclaimed bool
	// Fault says why the workspace could not be read.
	Fault string
	// Unattended is set when the driver will start nothing: it only puts the record straight, or drains.
	Unattended bool
	// Withheld steps keep their place in line, and start at the first fact that lets them.
	Withheld Withheld
	// Fits reports whether a step with some labels can run on this machine. Without it, all can.
	Fits func(labels []string) bool
	// Admit asks for capacity on this machine for one attempt of a node, or with nil for making the workspace.
	// It says what is lacking, or returns "" and sets the capacity aside. Without it, nothing waits.
	Admit func(n *templates.Node) (lacking string)
	// ServicesHold reports whether the services of a run still hold what a step gave them. Without it, they do.
	ServicesHold func(scope string, step TaskID) bool
	// Environment says what the tracked branch and the record of deployments say now. It is asked only before a node deploys.
	Environment func(EnvironmentQuery) (EnvironmentFacts, error)
	// CommittedSettings returns the project file at the tip of the tracked branch, or nil. The function may be nil too.
	CommittedSettings func() *templates.Project
	// Placed is given once, when the run has come to this machine.
	Placed *Placed
}

// Fact is something that happened outside the machine.
type Fact interface {
	handle(m *StateMachine) error
}

// Refusal is the error of an operation that the rules do not allow. It has changed nothing.
type Refusal string

// Error implements error.
func (r Refusal) Error() string { return string(r) }

// Tick says only that time has passed.
type Tick struct{}

// Prepared answers Prepare.
type Prepared struct {
	BaseTree string
	// Problem fails the run, and Note is only told.
	Problem, Note string
}

// Exited says that a step's processes have ended. A result with no outcome means that they were stopped.
type Exited struct {
	Node       string
	Item, Step int
	Result     Result
}

// ChildReport says what a called workflow is doing, or how it ended.
type ChildReport struct {
	Node    string
	Item    int
	Child   string
	Status  RunStatus
	Busy    bool
	Reason  string
	Outputs expr.Values
	// HasRejection is set when a rejection in the child was not handled, whatever else failed.
	HasRejection bool
	// Resumable is set when the child has failed and a resume would continue it.
	Resumable bool
	// Once it has ended: the log of the step that failed it, and its evidence, which with Apart is about a workspace of its own.
	Log             string
	FailedTests     []TestResult
	Steps           []PastStep
	Approvals       []ApprovalRecord
	Artifacts       []ArtifactSet
	Consumable      []Consumed
	Rollback        *Rollback
	Fillers         []Filler
	Impact          Impact
	Endorsements    []Endorsement
	HasOwnWorkspace bool
	// IsApproved is set if an approval in it was granted on the files that the caller has.
	IsApproved bool
	// ReusedFrom is set if none of its steps had to run.
	ReusedFrom string
	// Observed is set for a plan.
	Observed []Observation
}

// Inspected answers Inspect.
type Inspected struct {
	Node   string
	Change policies.Change
}

// Restored answers Restore.
type Restored struct{ Node string }

// LockGranted says that a node is first in line for its lock.
type LockGranted struct{ Node string }

// Recovered says that the last driver was lost, and that all its processes are dead.
type Recovered struct {
	// Spent holds what the agents that were at work had last reported, by step.
	Spent map[int]Spend
	// Cause says what became of it, if that is known.
	Cause string
}

// Decision is a person's answer to a request.
type Decision struct {
	Request string `json:"request"`
	Choice  Choice `json:"choice"`
	Actor   string `json:"actor"`
	Comment string `json:"comment,omitempty"`
	// Groups are the approver groups that the person signed in with.
	Groups []string `json:"groups,omitempty"`
	// Outputs holds a value, or its text, for each field of the request.
	Outputs expr.Values `json:"outputs,omitempty"`
}

// Cancel ends a run. Cancelling it again with the same force also stops its always nodes.
type Cancel struct {
	Actor  string `json:"actor"`
	Reason string `json:"reason,omitempty"`
	Force  Force  `json:"force"`
	// Once keeps it from counting as a second cancel.
	Once bool `json:"once,omitempty"`
	// ByCaller is set when a calling workflow, not a person, cancels the run.
	ByCaller bool `json:"-"`
}

// Pause lets running steps finish and starts no more.
type Pause struct {
	Actor string `json:"actor"`
}

// Resume continues a paused or interrupted run.
type Resume struct {
	Actor string `json:"actor"`
	// Reopen also continues a failed run, from its failed nodes.
	Reopen bool `json:"reopen,omitempty"`
	// From is a node of the failed run to start from, in place of the failed nodes that it leads to.
	From string `json:"from,omitempty"`
	// KeepPause ends an interruption only.
	KeepPause bool `json:"keep_pause,omitempty"`
}

// Command is work for the driver, to be carried out once the events that came with it are stored.
type Command interface{ isCommand() }

type command struct{}

func (command) isCommand() {}

// PrepareStep is the step number under which a workspace is made.
const PrepareStep = 0

// Prepare makes the workspace.
type Prepare struct{ command }

// Launch starts a step's process.
type Launch struct {
	command
	Node                       *templates.Node
	Item, Step, Visit, Attempt int
	Action                     Action
	// Tree is the tree that the step starts on.
	Tree    string
	Comment string
	// RepeatOf is set if a merge repeats the step. It is the step's path through the calls, such as call[item]/node.
	RepeatOf string
	// MayBeUndone is set on the first attempt of a visit that an after-rule could undo.
	MayBeUndone bool
	Sandboxed   bool
	// HasOpenNetwork is set if the step is sandboxed only because its project has no host access.
	HasOpenNetwork bool
	// IsAfterAgent is set if an agent may have changed the code that the step runs.
	IsAfterAgent bool
	// HasEffects is set if it would take a person to say what became of the step, were it interrupted.
	HasEffects bool
	// Allowance is what the step may spend, and Metered says that its time is to be reported.
	Allowance Allowance
	Metered   bool
	// AgentContext is set for an agent, Delivery for a merge or a pull request, and Proposal for the latter.
	AgentContext *AgentContext
	Delivery     *Delivery
	Proposal     *Proposal
	// Evidence is set for a step that gets a receipt.
	Evidence *Evidence
	// Ships is set if the step may ship artifacts, by itself or as a part of a call that ships.
	Ships bool
	// Deployment is set for a step that is a deployment, or a part of one.
	Deployment *DeploymentScope
	// Binding is set for a step that ships artifacts, or is on the way to one that does.
	Binding *Binding
	// BuildName is set for a step whose artifacts may ship. It is the same whenever that step runs in this workspace.
	BuildName string
	// Callbacks lists the addresses that the step gets in place of their placeholders.
	Callbacks []CallbackID
	// Reuse is set for a step with sources.
	Reuse *Reuse
	// Refills lists the earlier steps whose data the shared services of this step lack.
	Refills []Refill
	// TracksLeftovers is set if a merge may need to know what the step leaves outside the tree.
	TracksLeftovers bool
}

// Relay passes a charge or a raised budget on to the runs that called this one.
type Relay struct {
	command
	Charge
}

// ShareBase tells the caller, whose workspace it is too, that the files stand on another commit.
type ShareBase struct {
	command
	Rebased
}

// Stop ends a step's process tree.
type Stop struct {
	command
	Step int
}

// StartChild starts a called workflow, or with Resume continues the failed one.
type StartChild struct {
	command
	Node               *templates.Node
	Item               int
	Child              string
	Inputs             expr.Values
	Mode               templates.Mode
	Resume, AfterAgent bool
}

// StopChild cancels a called workflow.
type StopChild struct {
	command
	Child  string
	Cancel Cancel
}

// Inspect works out what changed since a tree.
type Inspect struct {
	command
	Node, Since string
}

// Restore puts the files of a tree back.
type Restore struct {
	command
	Node, Tree string
}

// PollPullRequest asks the forge what has become of the pull request that a step delivered.
type PollPullRequest struct {
	command
	Node   string
	Step   int
	Number int
}

// PullRequestPolled answers Look.
type PullRequestPolled struct {
	Node               string
	Step               int
	IsMerged, IsClosed bool
	MergeCommit        string
	// Problem says why the forge gave no answer.
	Problem string
}
