package flow

import (
	"encoding/json"
	"time"

	"sluice/expr"
)

// This file holds the tasks of a visit: what each is to do, and how far it has got.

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
	// Environment is where the node deploys, and Release the label that it gives.
	Environment string `json:"environment,omitempty"`
	Release     string `json:"release,omitempty"`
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
	// Fillers holds its run steps, if they had the caller's services.
	Fillers []Filler `json:"fillers,omitempty"`
	// Impact is set on a run that is a part of a deployment.
	Impact Impact `json:"impact,omitempty"`
	// ApprovedTree is the caller's tree, if an approval in it was granted on those files.
	ApprovedTree *string `json:"approved,omitempty"`
}
