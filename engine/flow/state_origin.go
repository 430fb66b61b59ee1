package flow

import (
	"time"

	"sluice/expr"
	"sluice/templates"
)

// This file holds what a run was started with.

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
	// Uncommitted is set if the run's files, or those of the run that it comes from, had work in them that Commit lacks.
	Uncommitted bool `json:"uncommitted,omitempty"`
	// Deployment is set on a run that is called by a node with an environment, however indirectly.
	Deployment *DeploymentScope `json:"deployment,omitempty"`
	// Redeploy is set on a promotion or a rollback, and on the runs that it calls on the way to its node.
	Redeploy *Redeploy `json:"redeploy,omitempty"`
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
