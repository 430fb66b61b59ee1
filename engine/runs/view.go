package runs

import (
	"time"

	"sluice/engine/flow"
	"sluice/expr"
	"sluice/policies"
	"sluice/templates"
)

// Overview is a run as a list shows it.
type Overview struct {
	ID       string         `json:"id"`
	Workflow string         `json:"workflow"`
	Status   flow.RunStatus `json:"status"`
	Reason   string         `json:"reason,omitempty"`
	// Interrupted says that the run lost its driver.
	Interrupted bool `json:"interrupted,omitempty"`
	// Restored says that a restore from a backup has paused the run.
	Restored bool `json:"restored,omitempty"`
	// IsRepeat says, in the answer to a rewind or to the trial of a draft, that the run is that of an earlier request with the same key.
	IsRepeat bool `json:"repeat,omitempty"`

	Project string `json:"project"`
	// ProjectName is set if the project is registered.
	ProjectName string         `json:"project_name,omitempty"`
	File        string         `json:"file"`
	Version     flow.Version   `json:"version"`
	Mode        templates.Mode `json:"mode"`
	Actor       string         `json:"actor"`
	Meta        string         `json:"meta,omitempty"`
	Key         string         `json:"key,omitempty"`
	Draft       bool           `json:"draft,omitempty"`
	Parent      *flow.Parent   `json:"parent,omitempty"`
	From        *flow.Source   `json:"from,omitempty"`
	Redeploy    *Redeploy      `json:"redeploy,omitempty"`
	Commit      string         `json:"commit,omitempty"`
	Branch      string         `json:"branch,omitempty"`
	Tag         string         `json:"tag,omitempty"`
	// Item names the legs or items that lead to a called run.
	Item string `json:"item,omitempty"`
	// Machine is where it is, or last was, if it can move.
	Machine   string    `json:"machine,omitempty"`
	StartedAt time.Time `json:"started_at"`
	EndedAt   time.Time `json:"ended_at,omitzero"`
}

// OverviewOf describes a run from its stored state. It leaves ProjectName empty.
func OverviewOf(state *flow.State) Overview {
	origin := &state.Origin
	progress := &state.Run
	overview := Overview{
		ID:          origin.ID,
		Workflow:    origin.Workflow,
		Status:      progress.Status,
		Reason:      progress.Reason,
		Interrupted: progress.Interrupted,
		Restored:    progress.Restored,
		Project:     origin.Project,
		File:        origin.File,
		Version:     origin.Version,
		Mode:        origin.Mode,
		Actor:       origin.Actor,
		Meta:        origin.Meta,
		Key:         origin.Key,
		Draft:       origin.Draft,
		Parent:      origin.Parent,
		From:        origin.From,
		Redeploy:    redeployOf(origin),
		Commit:      origin.Commit,
		Branch:      origin.Branch,
		Tag:         origin.Tag,
		Item:        origin.Item,
		Machine:     progress.Placed.Name,
		StartedAt:   progress.StartedAt,
	}
	if progress.Status.IsFinal() {
		overview.EndedAt = progress.UpdatedAt
	}
	return overview
}

// Run is a run as every surface shows it.
type Run struct {
	Overview
	// Summary says in one sentence what happened, or what the run waits for.
	Summary string `json:"summary"`
	// Seq is the last event that the view holds, and UpdatedAt its time.
	Seq       int       `json:"seq"`
	UpdatedAt time.Time `json:"updated_at"`
	// Pausing and Ending say that the run waits for steps to finish.
	Pausing bool `json:"pausing,omitempty"`
	Ending  bool `json:"ending,omitempty"`
	// Resumable says that the run has failed and that a resume would continue it.
	Resumable bool `json:"resumable,omitempty"`
	// RolledBack says, of a failed run, what its failure path did that rules a plain resume out. ResumeFrom is the node to resume it from.
	RolledBack string `json:"rolled_back,omitempty"`
	ResumeFrom string `json:"resume_from,omitempty"`
	// Queued says why the run's workspace, or one of its steps, waits for capacity on its machine.
	Queued string `json:"queued,omitempty"`
	// LockHolder is set while the run is in line for a lock that is held until a request is decided.
	LockHolder *LockHolder `json:"lock_holder,omitempty"`
	// Setup says that the project's setup runs for this run, or that caches are restored.
	Setup   bool `json:"setup,omitempty"`
	NoReuse bool `json:"no_reuse,omitempty"`
	// Services says that the workflow, or one that it calls, has services.
	Services bool `json:"services,omitempty"`

	// Base is the commit that the run's push or pull request is measured from.
	Base        string       `json:"base,omitempty"`
	IgnoredEdit *IgnoredEdit `json:"ignored_edit,omitempty"`

	Workspace string         `json:"workspace"`
	Tree      string         `json:"tree,omitempty"`
	Inputs    expr.Values    `json:"inputs"`
	Outputs   expr.Values    `json:"outputs"`
	Usage     Usage          `json:"usage"`
	Budgets   []BudgetStatus `json:"budgets,omitempty"`
	// Rewindable says that a run can be started from its snapshots. Reclaimed says that its worktree is gone, and Ref keeps its files.
	Rewindable bool   `json:"rewindable,omitempty"`
	Reclaimed  bool   `json:"reclaimed,omitempty"`
	Ref        string `json:"ref,omitempty"`
	// Repository is the git folder that has Ref and the snapshots.
	Repository string `json:"repository,omitempty"`

	// Order lists the nodes as the workflow does.
	Order    []string             `json:"order"`
	Nodes    map[string]*Node     `json:"nodes"`
	Edges    map[string]EdgeState `json:"edges"`
	Checks   policies.Checks      `json:"checks"`
	Requests []flow.OpenRequest   `json:"requests"`
	Receipts []SignedReceipt      `json:"receipts,omitempty"`
}

// Node is one node of a run. Its values are those of its latest finished visit.
type Node struct {
	Kind      templates.Kind    `json:"kind"`
	Status    flow.NodeStatus   `json:"status"`
	Visits    int               `json:"visits"`
	Attempts  int               `json:"attempts"`
	Outputs   any               `json:"outputs"`
	Optional  bool              `json:"optional,omitempty"`
	Outcome   templates.Outcome `json:"outcome,omitempty"`
	ExitCode  *int              `json:"exit_code,omitempty"`
	Reason    string            `json:"reason,omitempty"`
	Comment   string            `json:"comment,omitempty"`
	Tests     *flow.Tests       `json:"tests,omitempty"`
	Artifacts []Artifact        `json:"artifacts,omitempty"`
	// FailedTests holds the first tests that failed, also in the workflows that the node called.
	FailedTests []flow.TestResult `json:"failed_tests,omitempty"`
	// Children lists the runs that a workflow node started.
	Children  []string  `json:"children,omitempty"`
	Items     *Items    `json:"items,omitempty"`
	StartedAt time.Time `json:"started_at,omitzero"`
	EndedAt   time.Time `json:"ended_at,omitzero"`
	// Until is when a wait, an approval or a retry's delay is over, and Lock the lock that the node is in line for.
	Until time.Time `json:"until,omitzero"`
	Lock  string    `json:"lock,omitempty"`
	// Queued says why the node's next step waits for capacity on its machine.
	Queued string `json:"queued,omitempty"`
	// Hold says why it waits until then, if that is for a budget or a quota.
	Hold string `json:"hold,omitempty"`
	// Evidence is what a check says about the files as they are.
	Evidence flow.Finding `json:"evidence,omitempty"`
	Agent    *AgentInfo   `json:"agent,omitempty"`
	Usage    *Usage       `json:"usage,omitempty"`
	// Earlier is set if Status is that of an earlier visit: a loop or a resume reset the node, and the run did not come back to it.
	Earlier    bool            `json:"earlier,omitempty"`
	Deployment *NodeDeployment `json:"deployment,omitempty"`
	// From is the run that did its work, if this one was rewound from there.
	From string `json:"from,omitempty"`
	// ReusedFrom is the run whose result it took over. With items, it is set if all were reused, and names the run of the last.
	ReusedFrom string `json:"reused_from,omitempty"`
	// WhyRan says why a step with sources, and without items, was not reused.
	WhyRan string `json:"why_ran,omitempty"`
	// Question is what an approval asks, with its expressions filled in.
	Question string `json:"question,omitempty"`
	// AwaitsCallback is set on a wait for a callback.
	AwaitsCallback bool `json:"awaits_callback,omitempty"`

	// ownVisits leaves out the visits of the run that this one was rewound from.
	ownVisits int
}

// Items is the progress of a for_each.
type Items struct {
	// Done takes in those that Failed.
	Done   int `json:"done"`
	Failed int `json:"failed,omitempty"`
	Reused int `json:"reused,omitempty"`
	Total  int `json:"total"`
}
