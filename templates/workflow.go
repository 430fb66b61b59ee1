package templates

import (
	"cmp"
	"slices"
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
//
//nolint:lll // A struct tag cannot be wrapped.
type Workflow struct {
	yamldoc.Origin
	Description string            `json:"description,omitempty" jsonschema:"What the workflow is for."`
	Inputs      map[string]*Input `json:"inputs,omitempty" jsonschema:"Values that a run is started with. Scripts get each as INPUT_NAME."`
	On          Triggers          `json:"on,omitzero" jsonschema:"What starts it without a person."`
	Mode        Mode              `json:"mode,omitempty" jsonschema:"How much runs without asking. Default: the project's mode, else hybrid."`
	Workspace   Workspace         `json:"workspace,omitempty" jsonschema:"Where steps run: a fresh worktree (default), the checkout itself (inplace), or an empty directory (none)."`
	Concurrency int               `json:"concurrency,omitempty" jsonschema:"How many steps run at once. Default: 4."`
	RunsOn      Names             `json:"runs_on,omitempty" jsonschema:"Labels that a machine must have, for the steps that name none."`
	Resources   Resources         `json:"resources,omitzero" jsonschema:"The cores and memory of each step that names none."`
	Budget      *Budget           `json:"budget,omitempty" jsonschema:"The most that a run may spend, with the workflows that it calls."`
	Env         map[string]*Text  `json:"env,omitempty" jsonschema:"Environment variables for every step."`
	Tools       Tools             `json:"tools,omitempty" jsonschema:"Toolchains by name and version, first on the PATH of setup and of every step."`
	Image       *Text             `json:"image,omitempty" jsonschema:"The container image of each command that names none."`
	Services    Services          `json:"services,omitempty" jsonschema:"Processes or containers that all steps share, by name."`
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
	// Group is the node that a group's workflow is written in, and Outer the workflow that has that node.
	Group *Node     `json:"-"`
	Outer *Workflow `json:"-"`
	// IsPlan is set if an agent wrote it.
	IsPlan bool `json:"-"`
	// Breaches holds the paths that break an invariant. They are no mistakes of a workflow that calls this one, which is proved by itself.
	Breaches          yamldoc.Diagnostics `json:"-"`
	callDepth         int
	hasStepOnAllFiles bool
	// ancestors returns, by rank, the nodes that lead to each node.
	ancestors func() []nodeSet
	// scope holds the names that its expressions can read.
	scope *expr.Type
}

// InlineSteps is the name that a workflow has when it is given as text.
const InlineSteps = "inline-steps"

// Form returns the node's kind as it is written.
func (n *Node) Form() Kind {
	switch {
	case n.IsGroup():
		return KindGroup
	case n.Has("capability"), n.Offered != nil:
		return KindCapability
	case n.Has("plan"):
		return KindPlan
	default:
		return n.Kind
	}
}

// Command returns the script or arguments that the node executes, or nil if its kind has none.
func (n *Node) Command() *Command {
	if commandOf := n.Kind.spec().command; commandOf != nil {
		return commandOf(n)
	}
	return nil
}

// Arguments returns the texts that become the Args of the node's action: its command's arguments, or what its kind's key holds.
func (n *Node) Arguments() []*Text {
	if command := n.Command(); command != nil {
		return command.Args
	}
	if argumentsOf := n.Kind.spec().arguments; argumentsOf != nil {
		return argumentsOf(n)
	}
	return nil
}

// IsIdempotent reports whether the node may be stopped, or run again, without asking.
func (n *Node) IsIdempotent() bool {
	if n.Idempotent != nil {
		return *n.Idempotent
	}
	return n.Kind.spec().isIdempotent
}

// WorksOnACopy reports whether what a node calls gets a workspace of its own, made from the caller's files.
// The legs of a group with sources need none, since each has a folder of its own.
func (n *Node) WorksOnACopy() bool {
	return n.Workspace == OwnWorkspace || n.FansOut() && n.Sources == nil
}

// CalledWorkspace returns the kind of workspace that the workflow which a node calls has, given the caller's.
func (n *Node) CalledWorkspace(own Workspace) Workspace {
	if n.WorksOnACopy() && own == InPlace {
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
	case n.IsWritingAgent():
		return RiskMedium
	default:
		return cmp.Or(n.Kind.spec().risk, RiskLow)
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
//
//nolint:lll // A struct tag cannot be wrapped.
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
	delay := float64(r.Delay)
	longest := float64(max(time.Duration(r.Delay), time.Hour))
	for range attempt - 1 {
		delay = min(delay*max(r.Backoff, 1), longest)
	}
	return time.Duration(delay)
}
