// Package templates is the workflow language: its types, parsing, diagnostics, graph analysis and JSON Schema.
package templates

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"sluice/expr"
	"sluice/templates/convert"
	"sluice/templates/yamldoc"
)

// Limits and defaults of the language.
const (
	MaxNodes           = 20_000
	MaxExpressions     = 100_000
	MaxItems           = 10_000
	MaxConcurrency     = 1000
	MaxRepeats         = 1000
	MaxCallDepth       = 8
	DefaultConcurrency = 4
	DefaultTimeout     = time.Hour

	defaultBackoffDelay = time.Second
)

// Workflow is one workflow file. The jsonschema tags are what editors show.
type Workflow struct {
	yamldoc.Origin
	Description string            `json:"description,omitempty" jsonschema:"What the workflow is for."`
	Inputs      map[string]*Input `json:"inputs,omitempty" jsonschema:"Values that a run is started with. Scripts get each as INPUT_NAME."`
	On          Triggers          `json:"on,omitzero" jsonschema:"What starts it without a person."`
	Mode        Mode              `json:"mode,omitempty" jsonschema:"How much runs without asking. Default: the project's mode, else hybrid."`
	Workspace   Workspace         `json:"workspace,omitempty" jsonschema:"Where steps run: a fresh worktree (default), the checkout itself (inplace), or an empty directory (none)."`
	Concurrency int               `json:"concurrency,omitempty" jsonschema:"How many steps run at once. Default: 4."`
	RunsOn      Names             `json:"runs_on,omitempty" jsonschema:"Labels that a machine must have, for the steps that name none."`
	Budget      *Budget           `json:"budget,omitempty" jsonschema:"The most that a run may spend, with the workflows that it calls."`
	Env         map[string]*Text  `json:"env,omitempty" jsonschema:"Environment variables for every step."`
	Cache       *Cache            `json:"cache,omitempty" jsonschema:"What a new worktree gets from an earlier run on the tracked branch, such as its dependencies."`
	Nodes       map[string]*Node  `json:"nodes" jsonschema:"The steps, by name."`
	Outputs     map[string]*Value `json:"outputs,omitempty" jsonschema:"Values that a successful run returns."`

	Name string        `json:"-"`
	File *yamldoc.File `json:"-"`
	// Notices tell what means something else than it did in the file, if that is agent-spine's.
	Notices []convert.Notice `json:"-"`
	// Order holds the nodes as the file lists them.
	Order []*Node `json:"-"`
	// HasAgent and Target take in the workflows that it calls. Target is the branch of the first delivery, or "".
	HasAgent bool   `json:"-"`
	Target   string `json:"-"`
	// IsPlan is set if an agent wrote it.
	IsPlan bool `json:"-"`
	// Breaches holds the paths that break an invariant. They are no mistakes of a workflow that calls this one, which is proved by itself.
	Breaches  yamldoc.Diagnostics `json:"-"`
	callDepth int
	// ancestors returns, by rank, the nodes that lead to each node.
	ancestors func() []nodeSet
	// scope holds the names that its expressions can read.
	scope *expr.Type
}

// AdviseKey implements yamldoc.KeyAdvisor.
func (*Workflow) AdviseKey(key string) (string, bool) {
	switch key {
	case "name":
		return "a workflow is named after its file; use description for a title", false
	case "jobs", "steps", "tasks":
		return `did you mean "nodes"?`, false
	case "schedule", "cron":
		return `write on: {schedule: [{cron: "0 2 * * *"}]}`, false
	}
	return "", strings.HasPrefix(key, "x-") // A place to define anchors.
}

// InlineSteps is the name that a workflow has when it is given as text.
const InlineSteps = "inline-steps"

// Node is one step of a workflow.
type Node struct {
	yamldoc.Origin
	Description string `json:"description,omitempty" jsonschema:"What the node is for."`

	Run        *Command  `json:"run,omitempty" jsonschema:"A bash script, or a list of arguments run without a shell."`
	Check      *Command  `json:"check,omitempty" jsonschema:"As run, and recorded as evidence for the files that it ran on."`
	Agent      string    `json:"agent,omitempty" jsonschema:"A role: steward, builder, reviewer, or one of the project's own."`
	Approval   *Text     `json:"approval,omitempty" jsonschema:"A question that people must approve."`
	Wait       *Duration `json:"wait,omitempty" jsonschema:"How long to wait. It is kept across restarts."`
	Workflow   string    `json:"workflow,omitempty" jsonschema:"The name of another workflow to run."`
	Capability string    `json:"capability,omitempty" jsonschema:"The name of one of the project's capabilities, to run."`
	Plan       string    `json:"plan,omitempty" jsonschema:"A role, whose agent composes steps from the project's capabilities."`
	Merge      string    `json:"merge,omitempty" jsonschema:"The branch that the workspace's change is delivered to."`
	End        Ending    `json:"end,omitempty" jsonschema:"Ends the run with this status."`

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
	Outputs    map[string]*Output `json:"outputs,omitempty" jsonschema:"The values that the step writes to $SLUICE_OUTPUT, or the agent answers, with their types."`
	Artifacts  Names              `json:"artifacts,omitempty" jsonschema:"Files, folders or globs to keep after the step."`
	Consumes   Names              `json:"consumes,omitempty" jsonschema:"Earlier nodes whose artifacts the step gets, exactly as they were kept."`
	Report     Names              `json:"report,omitempty" jsonschema:"JUnit files. A failed test, or none that ran, fails the check."`
	Retry      *Retry             `json:"retry,omitempty" jsonschema:"Tries again after a failure or timeout."`
	Timeout    *Duration          `json:"timeout,omitempty" jsonschema:"The limit for one attempt. Default: 1h, and none for an approval."`
	Lock       string             `json:"lock,omitempty" jsonschema:"A name that one node at a time holds, across the project's runs."`
	Idempotent *bool              `json:"idempotent,omitempty" jsonschema:"Whether the step may run again without asking, after a crash or when a merge builds again. Default: false for run, true for the others."`
	Approvers  Names              `json:"approvers,omitempty" jsonschema:"People or groups who may decide. Default: anyone."`
	Quorum     int                `json:"quorum,omitempty" jsonschema:"How many distinct people must approve. Default: 1."`
	Channel    string             `json:"channel,omitempty" jsonschema:"The chat channel that is asked, from notify in the project file. Default: the one for requests."`
	Message    *Text              `json:"message,omitempty" jsonschema:"Why the run ends, or the message of the commit, whose first line is a pull request's title."`

	Secrets       Names                         `json:"secrets,omitempty" jsonschema:"Secrets that the step gets, each as a variable."`
	Sandbox       *Sandbox                      `json:"sandbox,omitempty" jsonschema:"Widens or narrows what the step may reach. Agents, and steps after one, have a sandbox by default."`
	Budget        *Budget                       `json:"budget,omitempty" jsonschema:"The most that the node may spend, over all its visits."`
	Preconditions yamldoc.OneOrMore[*Condition] `json:"preconditions,omitempty" jsonschema:"Conditions on the day's budget or a quota. The step waits until they hold."`

	RunsOn Names `json:"runs_on,omitempty" jsonschema:"Labels that the machine must have. Default: the workflow's."`

	SelfApproval *bool `json:"self_approval,omitempty" jsonschema:"Whether the person who started the run may approve this node. Default: true."`

	Mode Mode  `json:"mode,omitempty" jsonschema:"Overrides the workflow's mode for this node."`
	Risk Risk  `json:"risk,omitempty" jsonschema:"Default: medium for run, merge, pull_request and an agent that writes, low for the rest. A high-risk step always asks."`
	Tags Names `json:"tags,omitempty" jsonschema:"Labels that policy rules can match."`

	GoalState GoalState `json:"goal_state,omitempty" jsonschema:"The state that a goal shows while this node is active. Default: in-progress."`

	ID   string `json:"-"`
	Kind Kind   `json:"-"`
	// Called is the workflow that a workflow node runs.
	Called *Workflow `json:"-"`
	// Offered is the capability that the node runs. Planner is set on a plan node, and on those of the workflow that it calls.
	Offered *Capability `json:"-"`
	Planner *Planner    `json:"-"`
	// Role is that of an agent.
	Role *Role `json:"-"`
	// AfterAgent is set when a path leads to the node from an agent.
	AfterAgent bool `json:"-"`
	// Uses lists the earlier nodes whose values go into this node's action.
	Uses []*Node `json:"-"`
	// OutputReaders lists the later nodes whose actions read this node's outputs.
	OutputReaders []*Node `json:"-"`
	// Producers are the nodes that it consumes.
	Producers []*Node `json:"-"`
	// LeadsToShipping is set when a path leads from the node to a step that ships artifacts.
	LeadsToShipping bool `json:"-"`
	// IsShippedByName is set when such a step consumes the node.
	IsShippedByName bool `json:"-"`
	// LogIsRead is set when an expression reads the node's log, whose tail must then be kept with its result.
	LogIsRead  bool `json:"-"`
	Links      `json:"-"`
	key        *yamldoc.Node
	promptFile *yamldoc.File
}

// AdviseKey implements yamldoc.KeyAdvisor.
func (*Node) AdviseKey(key string) (string, bool) {
	switch key {
	case "runs-on":
		return `did you mean "runs_on"?`, false
	case "depends", "depends_on", "after":
		return `did you mean "needs"?`, false
	case "command", "script", "cmd":
		return `did you mean "run"?`, false
	case "cache":
		return "a cache belongs to the whole workflow; move it beside nodes", false
	case "when":
		return `did you mean "if"?`, false
	case "retries":
		return `did you mean "retry"?`, false
	}
	return "", false
}

// Form returns the node's kind as it is written.
func (n *Node) Form() Kind {
	switch {
	case n.Has("capability"), n.Offered != nil:
		return KindCapability
	case n.Has("plan"):
		return KindPlan
	default:
		return n.Kind
	}
}

// Command returns what a run or check node executes, and nil for the other kinds.
func (n *Node) Command() *Command {
	if n.Check != nil {
		return n.Check
	}
	return n.Run
}

// IsIdempotent reports whether the node may be stopped, or run again, without asking.
func (n *Node) IsIdempotent() bool {
	if n.Idempotent != nil {
		return *n.Idempotent
	}
	return n.Kind == KindCheck || n.Kind == KindAgent || n.Kind.Delivers()
}

// CalledWorkspace returns the kind of workspace that the workflow which a node calls has, given the caller's.
func (n *Node) CalledWorkspace(own Workspace) Workspace {
	if n.ForEach != nil && own == InPlace {
		own = Worktree
	}
	return cmp.Or(n.Called.Workspace, own)
}

// BarsStarter reports whether the person who started the run may not approve the node.
func (n *Node) BarsStarter() bool { return n.SelfApproval != nil && !*n.SelfApproval }

// EffectiveRisk returns the declared risk, or that of the node's kind.
func (n *Node) EffectiveRisk() Risk {
	switch {
	case n.Risk != "":
		return n.Risk
	case n.Kind == KindRun || n.Kind.Delivers() || n.IsWritingAgent():
		return RiskMedium
	default:
		return RiskLow
	}
}

// AttemptTimeout returns the limit for one attempt of a step.
func (n *Node) AttemptTimeout() time.Duration {
	if n.Timeout != nil {
		return time.Duration(*n.Timeout)
	}
	return DefaultTimeout
}

// Transition is a way on from a node.
type Transition struct {
	yamldoc.Origin
	On   yamldoc.OneOrMore[Outcome] `json:"on,omitempty" jsonschema:"The outcomes that it matches. Default: success. A failure includes a timeout, never a rejection."`
	When *Condition                 `json:"when,omitempty" jsonschema:"A condition that must hold too."`
	To   Names                      `json:"to" jsonschema:"The node or nodes to start."`
	Max  int                        `json:"max,omitempty" jsonschema:"Makes it a loop, to this node or one before it, taken at most this many times."`

	Targets []*Node `json:"-"`
}

// IsLoop reports whether the transition leads back.
func (t *Transition) IsLoop() bool { return t.Max > 0 }

// LeadsTo reports whether a node is one of the transition's targets.
func (t *Transition) LeadsTo(n *Node) bool { return slices.Contains(t.Targets, n) }

// Matches reports whether the transition's on covers an outcome.
func (t *Transition) Matches(outcome Outcome) bool {
	if len(t.On) == 0 {
		return outcome == Success
	}
	return slices.Contains(t.On, outcome) || outcome == Timeout && slices.Contains(t.On, Failure)
}

// IsPlain reports whether a skipped node takes the transition.
func (t *Transition) IsPlain() bool { return t.Matches(Success) && t.When == nil && !t.IsLoop() }

// Retry says when and how often a step is tried again.
type Retry struct {
	yamldoc.Origin
	Max     int        `json:"max" jsonschema:"How many extra attempts."`
	Delay   Duration   `json:"delay,omitempty" jsonschema:"The wait before the first extra attempt. Default: 1s with backoff, else none."`
	Backoff float64    `json:"backoff,omitempty" jsonschema:"Multiplies the delay after each attempt, up to an hour. Default: 1."`
	When    *Condition `json:"when,omitempty" jsonschema:"Retries only if this is true."`
}

// DelayAfter returns the wait that follows the given failed attempt, counted from 1.
func (r *Retry) DelayAfter(attempt int) time.Duration {
	delay, longest := float64(r.Delay), float64(max(time.Duration(r.Delay), time.Hour))
	for range attempt - 1 {
		delay = min(delay*max(r.Backoff, 1), longest)
	}
	return time.Duration(delay)
}
