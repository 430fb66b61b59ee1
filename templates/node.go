package templates

import (
	"slices"

	"sluice/expr"
	"sluice/templates/yamldoc"
)

// This file defines the nodes of the language. A new kind needs a constant, a row in the table, and a field of Node for its key.
// If the kind does work, it also needs an executor: see package engine/steps/registry.

// Kind is what a node does.
type Kind string

// The kinds of node. Each but the decision and the group is also the key that selects it.
const (
	KindRun      Kind = "run"
	KindCheck    Kind = "check"
	KindAgent    Kind = "agent"
	KindMerge    Kind = "merge"
	KindApproval Kind = "approval"
	KindWait     Kind = "wait"
	KindWorkflow Kind = "workflow"
	KindEnd      Kind = "end"
	KindDecision Kind = "decision"
	// KindPullRequest is also GitLab's merge request.
	KindPullRequest Kind = "pull_request"
	// KindCapability is only ever a node's Form. The checker turns such a node into a run node.
	KindCapability Kind = "capability"
	// KindPlan is only ever a node's Form. The checker turns such a node into a workflow node.
	KindPlan Kind = "plan"
	// KindGroup is only ever a node's Form, and its key is nodes. The checker turns such a node into a workflow node.
	KindGroup Kind = "group"
)

// Groups of keys that several kinds take. A key that no row of the table lists works on every kind.
var (
	attemptKeys    = []string{"retry", "timeout", "lock", "transitions"}
	spendingKeys   = []string{"budget", "preconditions"}
	artifactKeys   = []string{"artifacts", "consumes"}
	fanOutKeys     = []string{"for_each", "matrix"}
	folderKeys     = []string{"dir", "sources"}
	deploymentKeys = []string{"environment", "release"}
	promptKeys     = []string{"prompt", "prompt_file"}
	deliveryKeys   = slices.Concat(attemptKeys, []string{"runs_on", "message"})
	processKeys    = slices.Concat(attemptKeys, spendingKeys, artifactKeys,
		[]string{"runs_on", "resources", "tools", "services", "env", "secrets", "sandbox", "idempotent", "outputs"})
)

// describeKinds returns the table that says what each kind of node is and may do. Messages list the kinds in this order.
func describeKinds() []kindSpec {
	return []kindSpec{
		{
			kind:          KindRun,
			hasExecutor:   true,
			startsProcess: true,
			builds:        true,
			risk:          RiskMedium,
			keys:          slices.Concat(processKeys, fanOutKeys, folderKeys, deploymentKeys, []string{"image", "shell"}),
			command:       func(n *Node) *Command { return n.Run },
		},
		{
			kind:          KindCheck,
			hasExecutor:   true,
			startsProcess: true,
			verifies:      true,
			isGate:        true,
			isIdempotent:  true,
			keys:          slices.Concat(processKeys, fanOutKeys, folderKeys, []string{"image", "shell", "report"}),
			command:       func(n *Node) *Command { return n.Check },
		},
		{
			kind:            KindAgent,
			hasExecutor:     true,
			startsProcess:   true,
			usesCredentials: true,
			isIdempotent:    true,
			keys:            slices.Concat(processKeys, promptKeys, []string{"fallback", "dir"}),
			outputs:         map[string]*expr.Type{OpenQuestions: expr.Strings},
			check:           (*checker).checkAgent,
		},
		{
			kind:   KindApproval,
			isGate: true,
			keys:   []string{"approvers", "quorum", "channel", "outputs", "timeout", "lock", "transitions"},
			check:  (*checker).checkApproval,
		},
		{
			kind:  KindWait,
			keys:  []string{"outputs", "timeout", "lock", "transitions"},
			check: (*checker).checkWait,
		},
		{
			kind:  KindWorkflow,
			calls: true,
			keys:  slices.Concat(attemptKeys, spendingKeys, fanOutKeys, deploymentKeys, []string{"with", "outputs", "consumes", "workspace"}),
			check: (*checker).checkCall,
		},
		{
			kind:  KindGroup,
			keys:  slices.Concat(attemptKeys, fanOutKeys, folderKeys, deploymentKeys, []string{"preconditions", "consumes", "workspace"}),
			check: (*checker).checkGroup,
		},
		{
			kind: KindCapability,
			keys: slices.Concat(attemptKeys, spendingKeys, artifactKeys, fanOutKeys, folderKeys, deploymentKeys,
				[]string{"runs_on", "resources", "tools", "image", "services", "with"}),
			check: (*checker).checkCapabilityNode,
		},
		{
			kind:  KindPlan,
			keys:  slices.Concat(attemptKeys, spendingKeys, promptKeys, []string{"capabilities", "intent", "max_plans", "corrections"}),
			check: (*checker).checkPlan,
		},
		{
			kind:            KindMerge,
			hasExecutor:     true,
			delivers:        true,
			rechecks:        true,
			usesCredentials: true,
			isIdempotent:    true,
			risk:            RiskMedium,
			verb:            "merge",
			keys:            deliveryKeys,
			outputs:         map[string]*expr.Type{"commit": expr.String, "tree": expr.String},
			check:           (*checker).checkTarget,
		},
		{
			kind:            KindPullRequest,
			hasExecutor:     true,
			delivers:        true,
			usesCredentials: true,
			isIdempotent:    true,
			risk:            RiskMedium,
			verb:            "open a pull request",
			keys:            slices.Concat(deliveryKeys, []string{"on_top_of", "wait_for_merge"}),
			outputs: map[string]*expr.Type{
				"number":       expr.Number,
				"url":          expr.String,
				"branch":       expr.String,
				"commit":       expr.String,
				"merged":       expr.Boolean,
				"merge_commit": expr.String,
			},
			check: (*checker).checkTarget,
		},
		{
			kind: KindEnd,
			keys: []string{"message"},
		},
		{
			kind: KindDecision,
			keys: []string{"transitions"},
		},
	}
}

// Node is one step of a workflow. Its first group of keys selects its kind: a node has one of them, or is a decision.
//
//nolint:lll // A struct tag cannot be wrapped.
type Node struct {
	yamldoc.Origin
	Description string `json:"description,omitempty" jsonschema:"What the node is for."`

	Run        *Command `json:"run,omitempty" jsonschema:"A bash script, or a list of arguments run without a shell."`
	Check      *Command `json:"check,omitempty" jsonschema:"As run, and recorded as evidence for the files that it ran on."`
	Agent      string   `json:"agent,omitempty" jsonschema:"A role: steward, builder, reviewer, or one of the project's own."`
	Approval   *Text    `json:"approval,omitempty" jsonschema:"A question that people must approve."`
	Wait       *Wait    `json:"wait,omitempty" jsonschema:"How long to wait, or callback to wait for a POST to the address callbacks.NODE. It is kept across restarts."`
	Workflow   string   `json:"workflow,omitempty" jsonschema:"The name of another workflow to run."`
	Capability string   `json:"capability,omitempty" jsonschema:"The name of one of the project's capabilities, to run."`
	Plan       string   `json:"plan,omitempty" jsonschema:"A role, whose agent composes steps from the project's capabilities."`
	Merge      string   `json:"merge,omitempty" jsonschema:"The branch that the workspace's change is delivered to."`
	End        Ending   `json:"end,omitempty" jsonschema:"Ends the run with this status."`

	PullRequest  string    `json:"pull_request,omitempty" jsonschema:"The branch on the project's forge that the workspace's change is proposed for."`
	OnTopOf      string    `json:"on_top_of,omitempty" jsonschema:"An earlier pull_request node. This one is then opened for that one's branch, and holds only what has changed since."`
	WaitForMerge *Duration `json:"wait_for_merge,omitempty" jsonschema:"Waits up to this long for the pull request to be merged. Default: it does not wait."`

	Needs       Names         `json:"needs,omitempty" jsonschema:"Nodes that must all open the way first."`
	If          *Condition    `json:"if,omitempty" jsonschema:"The node is skipped unless this is true."`
	Transitions []*Transition `json:"transitions,omitempty" jsonschema:"Where to go next. The first match is the only way on."`
	Optional    bool          `json:"optional,omitempty" jsonschema:"A failure or timeout neither stops what follows nor fails the run."`
	Always      bool          `json:"always,omitempty" jsonschema:"Starts once its needs are settled, whatever their outcome, even after an end or a cancel."`

	Prompt     *Text  `json:"prompt,omitempty" jsonschema:"What the agent is to do."`
	PromptFile string `json:"prompt_file,omitempty" jsonschema:"A file that holds the prompt, pinned with the run."`
	Fallback   *Value `json:"fallback,omitempty" jsonschema:"The answer that stands in when no runtime is configured."`

	Capabilities Names  `json:"capabilities,omitempty" jsonschema:"Those that a plan may use. Default: all the project's."`
	Intent       Intent `json:"intent,omitempty" jsonschema:"With inspect a plan can only observe, and with act it must do something about a fault. Default: the agent reads that from the prompt."`
	MaxPlans     int    `json:"max_plans,omitempty" jsonschema:"How many plans may run, one after another. Default: 3."`
	Corrections  int    `json:"corrections,omitempty" jsonschema:"How often a plan that is refused is handed back. Default: 2."`

	Shell      Words              `json:"shell,omitempty" jsonschema:"The program that runs the script. Default: bash -eo pipefail."`
	Env        map[string]*Text   `json:"env,omitempty" jsonschema:"Environment variables for this step."`
	With       map[string]*Value  `json:"with,omitempty" jsonschema:"Inputs for the workflow or capability that this node runs."`
	ForEach    *Value             `json:"for_each,omitempty" jsonschema:"A list. The step runs once for each item."`
	Matrix     *Value             `json:"matrix,omitempty" jsonschema:"Lists of values by name, with include and exclude. The step runs once for each combination."`
	Dir        *Text              `json:"dir,omitempty" jsonschema:"The working directory, from the project's folder."`
	Sources    Texts              `json:"sources,omitempty" jsonschema:"The files that the step depends on, as globs from the project's folder. It gets only those, and its result can be reused."`
	Workspace  NodeWorkspace      `json:"workspace,omitempty" jsonschema:"With own, the group or call gets a workspace of its own, made from its parent's files."`
	Outputs    map[string]*Output `json:"outputs,omitempty" jsonschema:"The values that the step writes to $SLUICE_OUTPUT, the agent answers, the approver fills in or the callback sends, with their types."`
	Artifacts  Names              `json:"artifacts,omitempty" jsonschema:"Files, folders or globs to keep after the step."`
	Consumes   Names              `json:"consumes,omitempty" jsonschema:"Earlier nodes whose artifacts the step gets, exactly as they were kept."`
	Report     Names              `json:"report,omitempty" jsonschema:"JUnit files. A failed test, or none that ran, fails the check."`
	Retry      *Retry             `json:"retry,omitempty" jsonschema:"Tries again after a failure or timeout."`
	Timeout    *Duration          `json:"timeout,omitempty" jsonschema:"The limit for one attempt, or for a callback to come. Default: 1h, and none for an approval."`
	Lock       string             `json:"lock,omitempty" jsonschema:"A name that one node at a time holds, across the project's runs. It may hold ${{ }}."`
	Idempotent *bool              `json:"idempotent,omitempty" jsonschema:"Whether the step may run again without asking, after a crash or when a merge builds again. Default: false for run, true for the others."`
	Approvers  Names              `json:"approvers,omitempty" jsonschema:"People or groups who may decide. Default: anyone."`
	Quorum     int                `json:"quorum,omitempty" jsonschema:"How many distinct people must approve. Default: 1."`
	Channel    string             `json:"channel,omitempty" jsonschema:"The chat channel that is asked, from notify in the project file. Default: the one for requests."`
	Message    *Text              `json:"message,omitempty" jsonschema:"Why the run ends, or the message of the commit, whose first line is a pull request's title."`

	Secrets       Names                         `json:"secrets,omitempty" jsonschema:"Secrets that the step gets, each as a variable."`
	Sandbox       *Sandbox                      `json:"sandbox,omitempty" jsonschema:"Widens or narrows what the step may reach. Agents, and steps after one, have a sandbox by default."`
	Budget        *Budget                       `json:"budget,omitempty" jsonschema:"The most that the node may spend, over all its visits."`
	Preconditions yamldoc.OneOrMore[*Condition] `json:"preconditions,omitempty" jsonschema:"Conditions on the day's budget or a quota. The step waits until they hold."`

	RunsOn    Names     `json:"runs_on,omitempty" jsonschema:"Labels that the machine must have. Default: the workflow's."`
	Resources Resources `json:"resources,omitzero" jsonschema:"The cores and memory that the step gets, and may not go over. Default: the workflow's."`

	Tools    Tools    `json:"tools,omitempty" jsonschema:"Toolchains by name and version, first on PATH. They add to the workflow's and the project's."`
	Image    *Text    `json:"image,omitempty" jsonschema:"The container image that the step runs in. Default: the workflow's. Empty text means none."`
	Services Services `json:"services,omitempty" jsonschema:"Processes or containers that run beside each attempt of the step, by name."`

	Environment *Text `json:"environment,omitempty" jsonschema:"The environment that the node deploys to, from the project file. The node holds it alone until it ends."`
	Release     *Text `json:"release,omitempty" jsonschema:"The label that people see for what it deploys. Default: the tag, else the short commit."`

	SelfApproval *bool `json:"self_approval,omitempty" jsonschema:"Whether the person who started the run may approve this node. Default: true."`

	Mode Mode  `json:"mode,omitempty" jsonschema:"Overrides the workflow's mode for this node."`
	Risk Risk  `json:"risk,omitempty" jsonschema:"Default: medium for run, merge, pull_request and an agent that writes, low for the rest. A high-risk step always asks."`
	Tags Names `json:"tags,omitempty" jsonschema:"Labels that policy rules can match."`

	GoalState GoalState `json:"goal_state,omitempty" jsonschema:"The state that a goal shows while this node is active. Default: in-progress."`

	ID   string `json:"-"`
	Kind Kind   `json:"-"`
	// Owner is the workflow or the group that the node is in.
	Owner *Workflow `json:"-"`
	// Called is the workflow that a workflow node runs.
	Called *Workflow `json:"-"`
	// Offered is the capability that the node runs.
	Offered *Capability `json:"-"`
	// Planner is set on a plan node, and on the nodes of the workflow that a plan node calls.
	Planner *Planner `json:"-"`
	// Role is set on an agent node.
	Role *Role `json:"-"`
	// AfterAgent is set when a path leads to the node from an agent.
	AfterAgent bool `json:"-"`
	// Uses lists the earlier nodes whose values go into this node's action.
	Uses []*Node `json:"-"`
	// OutputReaders lists the later nodes whose actions read this node's outputs.
	OutputReaders []*Node `json:"-"`
	// OutputUses lists each place that reads this node's outputs, in an action or in a condition.
	OutputUses []OutputUse `json:"-"`
	// CommentReaders lists the later nodes whose actions read what a person said at this node.
	CommentReaders []*Node `json:"-"`
	// Callbacks lists the waits beside it whose addresses the node reads. On such a wait, AddressReaders leads back.
	Callbacks, AddressReaders []*Node `json:"-"`
	// Consumed holds what its consumes names. PassedIn holds what the nodes of a group consume from around the group.
	Consumed, PassedIn []Producer `json:"-"`
	// Producers are the nodes beside it that both those lists lead to. IsConsumed is set on such a node.
	Producers  []*Node `json:"-"`
	IsConsumed bool    `json:"-"`
	// OuterReads names the nodes around a group that the group's expressions read.
	OuterReads []string `json:"-"`
	// ComputedLock is set if Lock holds an expression.
	ComputedLock *Text `json:"-"`
	// LeadsToShipping is set when a path leads from the node to a step that ships artifacts.
	LeadsToShipping bool `json:"-"`
	// IsShippedByName is set when a step that ships artifacts consumes the node.
	IsShippedByName bool `json:"-"`
	// LogIsRead is set when an expression reads the node's log, whose tail must then be kept with its result.
	LogIsRead  bool `json:"-"`
	Links      `json:"-"`
	key        *yamldoc.Node
	promptFile *yamldoc.File
	// body holds the keys of a group that make its workflow. Source holds the others.
	body *yamldoc.Node
	// matrixTypes describes the variables of its matrix, if their names are known.
	matrixTypes map[string]*expr.Type
}
